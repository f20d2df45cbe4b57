"""A packet that can bear an ECN mark gets one in place of spilling."""

from adaptive_test import AdaptiveTest, packets
from frames import ETHERNET, IPV4, SIZE, frame
from scapy.contrib.mpls import MPLS
from scapy.layers.inet import IP, IPOption_NOP
from scapy.layers.inet6 import IPv6
from titrator_test import bmv2_only

CONGESTED = 3


def with_checksum(ecn, checksum):
    """The fields of an IPv4 header whose checksum comes out so."""
    fields = {"src": IPV4.src, "dst": IPV4.dst}
    at_zero = int.from_bytes(frame(b"", ip=IP(**fields, tos=ecn, id=0))[24:26])
    return fields | {"id": (at_zero - checksum) % 0xFFFF}


@bmv2_only
class MarksEndAtTheirOwnLevel(AdaptiveTest):
    def runTest(self):
        self.fill_modem()
        self.set_levels(spill_bytes=10 * SIZE, mark_bytes=14 * SIZE)
        sent, marked = packets(7, tos=2), packets(7, tos=CONGESTED)
        self.assert_lanes(sent, marked=2, spilled=1)
        self.assertEqual(sorted(self.drain()), sorted(sent[:4] + marked[4:6] + sent[6:]))


@bmv2_only
class AMarkChangesOnlyItsFieldAndTheChecksum(AdaptiveTest):
    def runTest(self):
        self.fill_modem()
        self.send(first := packets(1))
        self.set_levels(spill_bytes=1)
        headers = [(ecn, with_checksum(ecn, checksum)) for ecn in (1, 2) for checksum in (0, 1, 2)]
        plain = {"src": IPV4.src, "dst": IPV4.dst}
        headers += [(CONGESTED, plain), (1 | 10 << 2, plain | {"options": [IPOption_NOP()] * 4})]
        sent = [frame(b"", ip=IP(**fields, tos=tos)) for tos, fields in headers]
        marked = [frame(b"", ip=IP(**fields, tos=tos | CONGESTED)) for tos, fields in headers]
        for tc, frames in ((0x29, sent), (0x2B, marked)):
            frames.append(frame(b"", ip=IPv6(src="2001:db8::1", dst="2001:db8::2", tc=tc, fl=7)))
        self.assertEqual([int.from_bytes(each[24:26]) for each in sent[:6]], [0, 1, 2] * 2)
        self.assert_lanes(sent, marked=len(sent))
        self.assertEqual(sorted(self.drain()), sorted(first + marked))


@bmv2_only
class NothingBehindMplsIsMarked(AdaptiveTest):
    def runTest(self):
        self.fill_modem()
        self.set_levels(spill_bytes=1)
        self.assert_lanes(packets(2, link=ETHERNET / MPLS(), tos=2), spilled=1)
