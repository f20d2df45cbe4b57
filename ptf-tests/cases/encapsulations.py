"""Flows and subscribers are told apart inside what an ISP wraps them in."""

from itertools import count

from adaptive_test import FAR, AdaptiveTest
from frames import ETHERNET
from scapy.contrib.gtp import GTP_U_Header, GTPPDUSessionContainer
from scapy.contrib.mpls import MPLS
from scapy.layers.inet import IP, TCP, UDP, IPOption_NOP
from scapy.layers.inet6 import IPv6
from scapy.layers.ipsec import ESP
from scapy.layers.l2 import GRE, Dot1AD, Dot1Q
from scapy.layers.ppp import PPP, PPPoE
from scapy.layers.vxlan import VXLAN
from titrator_test import bmv2_only

OUTER = ETHERNET / IP(src="203.0.113.1", dst="203.0.113.2")
OUTER_6 = ETHERNET / IPv6(src="2001:db8:ffff::1", dst="2001:db8:ffff::2")
GTP = OUTER / UDP(sport=2152, dport=2152)
WRAPPINGS = [
    ETHERNET,
    ETHERNET / Dot1AD() / Dot1Q(),
    ETHERNET / Dot1Q() / PPPoE(),
    ETHERNET / MPLS(s=0) / MPLS(s=0) / MPLS(),
    OUTER,
    OUTER_6,
    OUTER / GRE(),
    OUTER / GRE(key_present=1),
    OUTER / GRE(key_present=1, seqnum_present=1),
    OUTER_6 / GRE(chksum_present=1, key_present=1, seqnum_present=1),
    GTP / GTP_U_Header(gtp_type=255),
    GTP / GTP_U_Header(gtp_type=255, S=1),
    GTP / GTP_U_Header(gtp_type=255, E=1, next_ex=0x85) / GTPPDUSessionContainer(),
    OUTER / UDP(sport=1, dport=4789) / VXLAN() / ETHERNET,
]
SIZE = 500  # on the link
_numbers = count(1)


def ipv4(subscriber, host=1):
    return IP(src="192.0.2.1", dst=f"10.{host}.{subscriber >> 8}.{subscriber & 255}")


def ipv6(subscriber, host=1):
    return IPv6(src="2001:db8::1", dst=f"2001:db8:1:{subscriber:x}::{host}")


def wrapped(wrapping, packet):
    if PPPoE in wrapping:
        # Scapy would shorten the protocol's number to a byte.
        wrapping = wrapping / bytes(PPP(proto=0x21 if IP in packet else 0x57)).rjust(2, b"\0")
    return bytes(wrapping / packet / bytes(14 + SIZE - len(wrapping / packet)))


@bmv2_only
class FlowsAreToldApartInEveryWrapping(AdaptiveTest):
    def runTest(self):
        self.open()
        # Only a flow's first packet is light enough.
        self.set_levels(express_bytes=SIZE // 2, budget_bytes=FAR, sparse_bytes=4 * SIZE)
        forms = [(wrapping, ip, TCP) for wrapping in WRAPPINGS for ip in (ipv4, ipv6)]
        forms += [(wrapping, ipv4, UDP) for wrapping in (ETHERNET, OUTER)]
        for wrapping, ip, transport in forms:
            header = ip(next(_numbers))
            frames = [wrapped(wrapping, header / transport(sport=n, dport=1)) for n in (1, 1, 2)]
            self.assert_first_of_each(frames)
        with_options = IP(src="192.0.2.1", dst="10.0.0.1", options=[IPOption_NOP()] * 4)
        self.assert_first_of_each([wrapped(ETHERNET, with_options / ESP(spi=n)) for n in (1, 1, 2)])

    def assert_first_of_each(self, frames):
        for frame, expressed in zip(frames, (1, 0, 1), strict=True):
            self.assert_lanes([frame], expressed=expressed)
            self.assert_out([frame])


@bmv2_only
class ASubscriberIsTheInnerAddressOrItsPrefix(AdaptiveTest):
    def runTest(self):
        self.open()
        carried = 0
        for wrapping in (ETHERNET, GTP / GTP_U_Header(gtp_type=255)):
            for ip, is_another in ((ipv4, 1), (ipv6, 0)):
                # Room for two more packets, unless the second is of the first one's subscriber.
                budget = (carried + 2) * SIZE
                self.set_levels(express_bytes=FAR, budget_bytes=budget, sparse_bytes=FAR)
                subscriber = next(_numbers)
                frames = [wrapped(wrapping, ip(subscriber, host) / TCP()) for host in (1, 2)]
                self.assert_lanes(frames, expressed=1 + is_another)
                carried += 1 + is_another
