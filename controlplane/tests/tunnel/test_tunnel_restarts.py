"""Restarts, new keys and new addresses, across a round trip of 600 ms."""

import pytest
from support import MS
from virtual_tunnel import INITIATION, ISLAND, REPAIR, SECOND, SOURCE, WORLD, packet, packets

START_UP_NS = 600 * MS  # from running the command until its dataplane starts


@pytest.mark.parametrize("victims", ["world", "island", "world island", "island world"])
@pytest.mark.parametrize(("down_ms", "world_knows_peer"), [(0, True), (0, False), (70_000, False)])
def test_traffic_resumes_within_three_seconds_of_a_restart(
    link, victims, down_ms, world_knows_peer
):
    peers = {"world": ISLAND if world_knows_peer else None, "island": WORLD}
    for name, peer in peers.items():
        getattr(link, name).start(peer=peer)
    link.exchange(range(40), 50 * MS)
    for name in victims.split():
        getattr(link, name).stop()
    link.run(down_ms * MS)
    deadline_ns = link.now_ns + 3 * SECOND
    link.run(START_UP_NS)
    for name in victims.split():
        getattr(link, name).start(peer=peers[name])
        link.run(10 * MS)
    link.exchange(range(100, 200), 40 * MS)
    link.run(SECOND)

    for end in (link.world, link.island):
        first = next(n for n in range(100, 200) if packet(n) in end.delivered)
        at = end.delivered.index(packet(first))
        assert end.delivery_times[at] <= deadline_ns
        assert end.delivered[at:] == packets(range(first, 200))


def test_a_restarted_peer_may_reuse_its_generation_numbers(link, monkeypatch):
    monkeypatch.setattr("secrets.randbits", lambda bits: 5)
    link.connect()
    link.island.send(packets(range(10)))
    link.run(SECOND)
    link.island.start(peer=WORLD)
    link.run(SECOND)
    link.island.send(packets(range(10, 20)))
    link.run(SECOND)
    assert link.world.delivered == packets(range(20))
    assert link.world["decoder.delivered_packets"] == 20


def test_repair_does_not_repeat_what_the_peer_delivered_before_its_restart(link):
    link.connect(world=["coding.timeout=5s"])
    link.world.send([packet(1)])
    link.run(SECOND)
    link.island.start(peer=WORLD)
    link.run(6 * SECOND)
    assert link.island.delivered == [packet(1)]
    assert link.world["channel.dropped_old_repair"] == 1


@pytest.mark.parametrize("delay_ms", [1, 300, 2000])
def test_new_keys_cost_no_packet_and_no_order(link, delay_ms):
    link.delay_ns = delay_ms * MS
    settings = ["tunnel.rekey=1s", "coding.delivery=in-order", "coding.generation=4"]
    link.connect(settings, settings)
    sources = iter(range(10**6))
    link.loses = lambda _, datagram: datagram[0] == SOURCE and next(sources) % 17 == 3
    link.exchange(range(600), 30 * MS)
    link.run(link.delay_ns + SECOND)
    for end in (link.world, link.island):
        assert end["channel.handshakes"] >= 4
        assert end["channel.dropped_forged"] == 0
        assert end.delivered == packets(range(600))


def test_an_idle_tunnel_settles_on_one_set_of_keys_after_crossed_handshakes(link):
    link.world.start(peer=ISLAND)
    link.island.start(peer=WORLD)
    link.run(200 * SECOND)
    link.exchange([1], SECOND)
    for end in (link.world, link.island):
        assert len(set(end.datagrams(INITIATION))) == 1
        assert end.delivered == [packet(1)]


def test_the_generation_wraps_without_loss(link):
    link.connect(world=[f"tunnel.first_generation={2**24 - 3}", "coding.generation=2"])
    link.loses = lambda _, datagram: datagram[:2] == bytes([SOURCE, 1])
    link.world.send(packets(range(12)))
    link.run(SECOND)
    generations = {int.from_bytes(datagram[5:8]) for datagram in link.world.datagrams(REPAIR)}
    assert generations == {2**24 - 3, 2**24 - 2, 2**24 - 1, 0, 1, 2}
    assert link.island.delivered == packets(range(12))


@pytest.mark.parametrize("moved", ["192.0.2.2/50000", "198.51.100.7/7373"])
def test_traffic_follows_the_island_on_its_first_authentic_packet(link, moved):
    link.connect()
    link.run(50 * MS)
    link.island.address = moved
    link.island.send([packet(1)])
    link.run(link.delay_ns)
    link.world.send([packet(2)])
    link.run(link.delay_ns)
    assert (link.world.delivered, link.island.delivered) == ([packet(1)], [packet(2)])


def test_a_long_outage_ends_with_new_keys(link):
    link.connect()
    link.loses = lambda *_: True
    link.run(100 * SECOND)
    assert link.world.peer is None
    link.loses = lambda *_: False
    link.run(2300 * MS)  # with no traffic waiting, it calls only every 1.3 s
    link.exchange([1], SECOND)
    assert link.world.delivered == link.island.delivered == [packet(1)]
