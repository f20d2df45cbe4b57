"""Which frames are source, repair and other traffic, and that all leave as they came."""

from frames import CODED_PORT, ETHERNET, IPV4, frame, header, others, repairs, sources
from scapy.layers.inet import IP, TCP, UDP, IPOption_NOP
from scapy.layers.inet6 import IPv6, IPv6ExtHdrFragment, IPv6ExtHdrHopByHop
from scapy.layers.l2 import Dot1AD, Dot1Q
from titrator_test import TitratorTest, bmv2_only

IPV6 = IPv6(src="2001:db8::1", dst="2001:db8::2")
TAGGED = ETHERNET / Dot1Q(vlan=5, prio=3)

# After one source packet of generation 0, this would be refused if it were taken for repair.
SURPLUS = header(1, 1)


def ipv4(**fields):
    return IP(src=IPV4.src, dst=IPV4.dst, **fields)


class OtherTrafficTest(TitratorTest):
    def assert_other(self, frames):
        self.open()
        self.assert_passes(sources(1))
        self.assert_passes(frames)
        self.await_counts(other_forwarded=len(frames), source_received=1, repair_received=0)


class EachClassIsKnownInEveryEncapsulation(TitratorTest):
    def runTest(self):
        self.open()
        forms = [
            {},
            {"ip": IPV6},
            {"link": TAGGED},
            {"link": TAGGED, "ip": IPV6},
            {"link": ETHERNET / Dot1AD(vlan=5)},
            {"ip": ipv4(flags="DF")},
            {"ip": ipv4(options=[IPOption_NOP()] * 4)},
            {"ip": ipv4(options=[IPOption_NOP()] * 40), "link": TAGGED},
            {"udp": UDP(sport=50_000, dport=CODED_PORT)},
            {"udp": UDP(sport=CODED_PORT, dport=50_000)},
        ]
        for done, layers in enumerate(forms, start=1):
            needed, surplus = repairs(2, of=2, generation=done, **layers)
            control = frame(header(2, 2, generation=done), **layers)
            self.assert_passes([*sources(1, generation=done, **layers), control, needed])
            self.send([surplus])
            self.await_counts(
                source_forwarded=done,
                other_forwarded=done,
                repair_forwarded=done,
                repair_dropped_refused=done,
            )


class TheCodedPortIsASetting(TitratorTest):
    def runTest(self):
        self.configure(coded_port=9000)
        self.assert_passes(sources(1, udp=UDP(sport=1, dport=9000)) + sources(2))
        self.await_counts(source_forwarded=1, other_forwarded=2)


class ForeignTrafficIsOther(OtherTrafficTest):
    def runTest(self):
        self.assert_other(
            [
                *others(1),
                frame(SURPLUS, udp=UDP(sport=CODED_PORT - 1, dport=CODED_PORT + 1)),
                frame(SURPLUS, ip=ipv4(proto=136)),
                frame(SURPLUS, udp=TCP(sport=CODED_PORT, dport=CODED_PORT)),
                frame(SURPLUS, link=TAGGED / Dot1Q(vlan=6)),
                bytes(ETHERNET)[:12] + b"\x08\x06" + frame(SURPLUS)[14:],
            ]
        )


class UnknownCodingHeadersAreOther(OtherTrafficTest):
    def runTest(self):
        versions = [header(1, 1, version=version) for version in (0, 2, 15)]
        types = [header(packet_type, 1) for packet_type in (2, 3, 9, 15)]
        empty_generation = header(1, 0)
        self.assert_other([frame(each) for each in (*versions, *types, empty_generation)])


class FragmentsAreOther(OtherTrafficTest):
    def runTest(self):
        layers = [
            ipv4(flags="MF"),
            ipv4(frag=185, proto=17),
            ipv4(flags="MF", frag=1, proto=17),
            IPV6 / IPv6ExtHdrFragment(m=1),
            IPV6 / IPv6ExtHdrFragment(offset=185, nh=17),
        ]
        self.assert_other([frame(SURPLUS, ip=ip) for ip in layers])


class OptionsAreNotTakenForUdp(OtherTrafficTest):
    def runTest(self):
        # Options that read as UDP and coding headers to a parser that ignores the header length.
        disguised = [frame(SURPLUS, ip=ipv4(ihl=words)) for words in (0, 4, 9)]
        self.assert_other([*disguised, frame(SURPLUS, ip=IPV6 / IPv6ExtHdrHopByHop())])


@bmv2_only
class TruncatedHeadersAreOther(OtherTrafficTest):
    def runTest(self):
        layers = (IPV4, IPV6, ipv4(options=[IPOption_NOP()] * 8))
        shortest = [frame(SURPLUS, size=0, ip=ip) for ip in layers]
        cut = [whole[:end] for whole in shortest for end in range(14, len(whole))]
        padded = frame(SURPLUS[:7], size=35).ljust(60, b"\0")
        self.assert_other([*cut, padded])
        self.send(shortest)
        self.await_counts(repair_dropped_refused=len(shortest))
