"""The code with memory under the tunnel's seal, in virtual time."""

import random

import pytest
from support import MS
from virtual_tunnel import SECOND, STRANGER, WINDOW_REPAIR, WINDOW_SOURCE, WORLD, packet, packets

from burette.settings.modes import Mode

SLIDING = ["coding.generation=5", "coding.repair=1", "coding.window=60", "coding.delivery=in-order"]


def lose_sources(link, share):
    chance = random.Random(1)
    link.loses = lambda _, datagram: datagram[0] in (0x10, 0x14) and chance.random() < share


def test_no_header_is_sealed_twice_through_the_wrap_and_changes_of_code(link):
    link.connect([*SLIDING, f"tunnel.first_generation={2**24 - 100}"], SLIDING)
    lose_sources(link, 0.03)
    codes = [("coding.window=0",), ("coding.window=255", "coding.repair=255"), SLIDING]
    for turn, code in enumerate(codes):
        link.world.send(packets(range(200 * turn, 200 * turn + 200), size=60), MS)
        link.world.change(*code)
    link.world.send(packets(range(600, 800), size=60), MS)
    link.run(SECOND)
    headers = [datagram[:8] for datagram in link.world.datagrams() if datagram[0] != 0x12]
    assert len(set(headers)) == len(headers) > 10_000
    assert link.world["channel.dropped_nonce"] == 0
    assert sorted(link.island.delivered) == sorted(packets(range(800), size=60))


@pytest.mark.parametrize("kind", [WINDOW_SOURCE, WINDOW_REPAIR])
def test_a_replay_is_refused_and_kept_repair_does_not_move_the_peer(link, kind):
    link.connect(SLIDING, SLIDING)
    link.loses = lambda _, datagram: datagram[0] == WINDOW_REPAIR
    link.island.send(packets(range(5)), MS)
    link.run(SECOND)
    for _ in range(2):
        link.world.receive(link.island.datagrams(kind)[-1], STRANGER)
    assert link.world["channel.dropped_replayed"] == (2 if kind == WINDOW_SOURCE else 1)
    assert (link.world.peer, link.world.delivered) == (link.island.address, packets(range(5)))


def test_repair_does_not_bring_back_what_a_peer_delivered_before_it_restarted(link):
    link.delay_ns = 5 * MS
    link.connect([*SLIDING, "coding.generation=1", "coding.timeout=10s"])
    link.world.send([packet(0)], SECOND)
    link.island.start(peer=WORLD)
    link.run(SECOND)
    link.world.send(packets(range(1, 100)), MS)
    link.run(SECOND)
    assert link.island.delivered == packets(range(100))
    assert link.world["channel.dropped_old_repair"] == 59


@pytest.mark.parametrize("mode", [Mode.CODED, Mode.ADAPTIVE])
def test_the_status_names_the_window_once_the_peer_is_known_to_have_one(link, mode):
    link.world.mode = mode
    link.world.start(*SLIDING)
    status = link.world.end.status()
    assert status["window"] == 0
    assert status["generation"] > 10
    link.island.start(peer=WORLD)
    link.run(2 * SECOND)
    status = link.world.end.status()
    assert status["window"] > status["generation"]
