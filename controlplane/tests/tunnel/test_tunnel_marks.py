"""ECN and DSCP between the inner and the outer header, in virtual time."""

import pytest
from scapy.layers.inet import IP, UDP
from scapy.layers.inet6 import IPv6
from support import MS
from virtual_tunnel import REPAIR, SECOND, SOURCE

NOT_ECT, ECT1, ECT0, CE = range(4)
EF = 46 << 2
# Figure 4 of RFC 6040: for each inner field, the result under each outer one. None is a drop.
DECAPSULATION = {
    NOT_ECT: {NOT_ECT: NOT_ECT, ECT0: NOT_ECT, ECT1: NOT_ECT, CE: None},
    ECT0: {NOT_ECT: ECT0, ECT0: ECT0, ECT1: ECT1, CE: CE},
    ECT1: {NOT_ECT: ECT1, ECT0: ECT1, ECT1: ECT1, CE: CE},
    CE: {NOT_ECT: CE, ECT0: CE, ECT1: CE, CE: CE},
}


def inner(version, traffic_class, number=0, size=100):
    header = IPv6(tc=traffic_class, fl=0xFFFFF, src="fd73::1", dst="fd73::2")
    if version == 4:
        header = IP(tos=traffic_class, id=4099 * number % 2**16, src="10.0.0.1", dst="10.0.0.2")
    return bytes(header / UDP(sport=number, dport=9) / bytes(size))


@pytest.mark.parametrize("version", [4, 6])
@pytest.mark.parametrize(("copy_dscp", "dscp"), [("false", 0), ("true", EF)])
def test_ecn_is_copied_outward_and_dscp_if_asked_for(link, version, copy_dscp, dscp):
    link.connect([f"tunnel.copy_dscp={copy_dscp}"])
    link.world.send([inner(version, EF | ecn) for ecn in range(4)])
    link.run(SECOND)
    classes = link.world.classes
    assert [classes[each] for each in link.world.datagrams(SOURCE)] == [dscp | e for e in range(4)]
    assert {classes[each] for each in link.world.datagrams(REPAIR)} == {0}


@pytest.mark.parametrize("version", [4, 6])
@pytest.mark.parametrize("size", [100, 2000], ids=["whole", "in pieces"])
def test_every_pair_of_fields_gives_what_the_rfc_says(link, version, size):
    link.connect(["coding.repair=0"])
    expected = []
    cases = [(own, *case) for own, row in DECAPSULATION.items() for case in row.items()]
    for number, (own, outer, result) in enumerate(cases):
        link.marks = lambda datagram, outer=outer: 0xA0 | outer
        link.world.send([inner(version, EF | own, number, size)], 400 * MS)
        expected += [] if result is None else [inner(version, EF | result, number, size)]
    assert link.island.delivered == expected
    assert (link.island["inner.marked_packets"], link.island["inner.dropped_congested"]) == (2, 1)


def test_a_mark_waits_with_its_packet_and_spoils_no_repair(link):
    link.connect(island=["coding.delivery=in-order"])
    link.world.send([inner(4, ECT0, 9)], SECOND)
    doomed = iter([True])
    link.loses = lambda _, datagram: datagram[0] == SOURCE and next(doomed, False)
    link.marks = lambda datagram: CE
    link.world.send([inner(4, ECT0, number) for number in range(3)], MS)
    link.run(SECOND)
    assert link.island.delivered[1:] == [inner(4, ECT0, 0), inner(4, CE, 1), inner(4, CE, 2)]
