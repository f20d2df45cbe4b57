"""Coding, titration and the MTU inside a tunnel, in virtual time."""

from itertools import pairwise

import pytest
from scapy.layers.inet import IP, TCP
from scapy.layers.inet6 import IPv6
from support import MS
from virtual_tunnel import MTU, REPAIR, SECOND, SOURCE, packet, packets

IP_AND_UDP_BYTES = 28


def test_a_lone_packet_does_not_wait_for_its_generation(link):
    link.connect(island=["coding.delivery=in-order"])
    start_ns = link.now_ns
    link.world.send(packets(range(3), size=40), SECOND)
    assert link.island.delivery_times == [start_ns + link.delay_ns + n * SECOND for n in range(3)]


def test_the_ends_may_use_different_codes(link):
    link.connect(["coding.generation=10", "coding.repair=3"], ["coding.generation=255"])
    link.loses = lambda _, datagram: datagram[:2] == bytes([SOURCE, 4])
    link.exchange(range(510), 0)
    link.run(SECOND)
    assert sorted(link.island.delivered) == sorted(link.world.delivered) == packets(range(510))
    assert link.island["decoder.recovered_packets"] == 51
    assert link.world["decoder.recovered_packets"] == 2


def test_loss_beyond_the_repair_is_counted(link):
    link.connect(world=["coding.generation=10", "coding.repair=2"])
    link.loses = lambda _, datagram: datagram[0] == SOURCE and datagram[1] in (3, 4, 5)
    link.world.send(packets(range(30)))
    link.run(SECOND)
    assert len(link.island.delivered) == 21
    assert link.island["decoder.unrecovered_packets"] == 9


def test_repair_that_was_held_for_ten_seconds_still_recovers(link):
    link.connect(world=["coding.generation=2", "coding.repair=1"])
    link.loses = lambda _, datagram: datagram[:2] in (bytes([SOURCE, 0]), bytes([REPAIR, 2]))
    link.world.send(packets(range(2)))
    (held,) = link.world.datagrams(REPAIR)
    link.loses = lambda *_: False
    link.world.send(packets(range(2, 2002), size=24), 5 * MS)
    link.island.receive(held)
    assert link.island.delivered[-1] == packet(0)


def test_interleaved_deferred_and_uncoded_packets_all_pass_the_replay_window(link):
    code = ["generation=8", "repair=2", "interleave=4", "threshold=100B", "defer_generations=3"]
    link.connect(world=[f"coding.{setting}" for setting in code])
    link.loses = lambda _, datagram: datagram[:2] == bytes([SOURCE, 5])
    sent = [packet(number, 200 if number % 2 else 40) for number in range(640)]
    link.world.send(sent)
    link.run(2 * SECOND)
    assert sorted(link.island.delivered) == sorted(sent)
    assert link.island["decoder.recovered_packets"] == 40
    assert link.island["decoder.uncoded_packets"] == 320


def test_the_longest_datagram_just_fills_the_link(link):
    link.connect()
    link.world.send([packet(1, MTU), packet(2, MTU + 1)])
    link.run(SECOND)
    assert max(map(len, link.world.datagrams())) + IP_AND_UDP_BYTES == 1500
    assert link.island.delivered == [packet(1, MTU), packet(2, MTU + 1)]
    assert link.world["channel.split_packets"] > 0


def burst_gaps_ns(link, numbers):
    link.run(SECOND)
    before = len(link.world.sent)
    link.world.send(packets(numbers, size=948))  # 1,000 bytes on the link
    link.run(100 * MS)
    times = [at for at, _, datagram in link.world.sent[before:] if datagram[0] == SOURCE]
    assert len(times) == len(numbers)
    return {later - earlier for earlier, later in pairwise(times)}


def test_the_titrator_paces_by_the_size_on_the_link_and_takes_new_settings(link):
    link.connect(world=["link.rate=8Mb/s"])
    assert burst_gaps_ns(link, range(20)) == {MS}
    link.world.change("link.rate=4Mb/s")
    assert burst_gaps_ns(link, range(20, 40)) == {2 * MS}
    link.world.change("link.rate=4Mb/s", "link.overhead=500B")
    assert burst_gaps_ns(link, range(40, 60)) == {3 * MS}
    link.run(SECOND)
    assert link.island.delivered == packets(range(60), size=948)
    assert link.world["titrator.source_forwarded_packets"] == 60
    assert link.world.datagrams(REPAIR) == []


def test_a_new_queue_loses_nothing_that_the_old_one_held(link):
    link.connect(world=["link.rate=1Mb/s"])
    link.world.send(packets(range(50)))
    link.world.change("link.rate=1Mb/s", "link.queue=50kB")
    link.run(SECOND)
    assert link.island.delivered == packets(range(50))


def test_repair_makes_up_for_overflow_and_no_more_is_sealed(link):
    link.connect(world=["link.rate=8Mb/s", "link.queue=40kB", "coding.repair=30"])
    link.world.send(packets(range(60), size=948))
    link.run(SECOND)
    overflow = link.world["titrator.source_dropped_overflow_packets"]
    assert overflow >= 60 - 41
    assert len(link.world.datagrams(REPAIR)) == overflow
    assert sorted(link.island.delivered) == packets(range(60), size=948)


def test_the_code_changes_without_a_loss(link):
    link.connect(world=["coding.generation=10", "coding.repair=1"])
    link.loses = lambda _, datagram: datagram[:2] == bytes([SOURCE, 2])
    link.world.send(packets(range(20)))
    link.world.change("coding.generation=4", "coding.repair=3")
    link.world.send(packets(range(20, 28)))
    link.run(SECOND)
    assert [datagram[1] for datagram in link.world.datagrams(REPAIR)] == [10] * 2 + [4] * 6
    assert sorted(link.island.delivered) == packets(range(28))


@pytest.mark.parametrize("padding", [0, 1])
@pytest.mark.parametrize("flags", ["S", "SA"])
@pytest.mark.parametrize(
    ("ip", "headers_bytes"),
    [(IP(src="10.0.0.1", dst="10.0.0.2"), 40), (IPv6(src="fd00::1", dst="fd00::2"), 60)],
)
def test_the_mss_is_clamped_to_the_narrower_end(link, ip, headers_bytes, flags, padding):
    def syn(mss):
        return bytes(ip / TCP(flags=flags, options=[*[("NOP", None)] * padding, ("MSS", mss)]))

    link.connect()
    link.island.program.set_mtu(1300)
    for end in (link.world, link.island):
        end.send([syn(1460), syn(536)])
    link.run(SECOND)
    assert link.island.delivered == link.world.delivered == [syn(1300 - headers_bytes), syn(536)]
