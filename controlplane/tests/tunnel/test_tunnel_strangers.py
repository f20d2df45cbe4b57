"""What someone without the key can achieve: a rise in a counter."""

import random

import pytest
from support import MS
from virtual_tunnel import (
    INITIATION,
    ISLAND,
    REPAIR,
    RESPONSE,
    SECOND,
    SOURCE,
    STRANGER,
    WORLD,
    packet,
    packets,
)

from burette.devices.memory import peak_resident_bytes


def assert_undisturbed(link, handshakes=1):
    assert link.world.peer == ISLAND
    before = len(link.world.delivered), len(link.island.delivered)
    link.exchange([999], link.delay_ns)
    assert link.world.delivered[before[0] :] == link.island.delivered[before[1] :] == [packet(999)]
    assert link.world["channel.handshakes"] == handshakes


def test_a_wrong_key_passes_nothing_and_gets_no_answer(link):
    link.world.start()
    link.island.start(peer=WORLD, key=bytes(32))
    link.exchange(range(20), 100 * MS)
    assert link.world.delivered == link.island.delivered == link.world.sent == []
    assert link.island.datagrams() == link.island.datagrams(INITIATION)
    assert link.world["channel.dropped_wrong_key"] > 0
    assert str(link.world.program.read().rejected) == "192.0.2.2:7373"


def test_no_packet_crosses_in_the_clear(link):
    link.connect(island=["coding.generation=1"])
    link.island.send([packet(7)])
    assert link.island.datagrams(SOURCE)
    assert not any(bytes([7]) * 8 in datagram for datagram in link.island.datagrams())


def test_every_flipped_bit_and_every_cut_is_dropped_and_counted(link):
    link.connect()
    link.loses = lambda _, datagram: datagram[0] in (SOURCE, REPAIR)
    link.island.send([packet(1, size=30)])
    (genuine,) = link.island.datagrams(SOURCE)
    size = len(genuine)
    forgeries = [(int.from_bytes(genuine) ^ 1 << bit).to_bytes(size) for bit in range(8 * size)]
    forgeries += [genuine[:cut] for cut in range(size)] + [genuine + b"\0", genuine + bytes(20000)]
    for forgery in forgeries:
        link.world.receive(forgery)
    dropped = link.world["channel.dropped_forged"] + link.world["channel.dropped_malformed"]
    assert (dropped, link.world.delivered) == (len(forgeries), [])

    link.world.receive(genuine, ISLAND)
    assert link.world.delivered == [packet(1, size=30)]
    link.loses = lambda *_: False
    assert_undisturbed(link)


def test_a_replay_of_everything_is_counted_and_changes_nothing(link):
    link.connect()
    link.island.send(packets(range(70)))
    link.run(SECOND)
    arrived = [data for at, _, data in link.island.sent if at + link.delay_ns <= link.now_ns]
    before = link.world["channel.dropped_replayed"]
    for datagram in arrived:
        link.world.receive(datagram)
    assert link.world["channel.dropped_replayed"] - before == len(arrived)
    assert link.world.delivered == packets(range(70))
    assert_undisturbed(link)


def test_a_replay_from_before_a_restart_delivers_nothing(link):
    link.connect()
    link.island.send(packets(range(5)))
    link.run(SECOND)
    recording = link.island.datagrams()
    link.world.start()
    for datagram in recording:
        link.world.receive(datagram)
    assert link.world.peer is None
    assert link.world.delivered == packets(range(5))


@pytest.fixture
def old_initiations(link):
    for _ in range(8):
        link.island.start(peer=STRANGER)
    link.island.stop()
    link.run(SECOND)  # or else their clocks would tie with that of the next start
    return link.island.datagrams(INITIATION)


def test_replayed_initiations_neither_reset_a_session_nor_move_the_peer(link, old_initiations):
    link.connect()
    for initiation in old_initiations:
        link.world.receive(initiation)
    answers = [data for _, to, data in link.world.sent if to == STRANGER]
    assert [len(answer) for answer in answers] == [len(data) for data in old_initiations]
    assert_undisturbed(link)


def test_a_flood_of_replayed_initiations_does_not_hold_up_a_handshake(link, old_initiations):
    link.world.start()
    link.island.start(peer=WORLD)
    for _ in range(19):
        link.run(50 * MS)
        for initiation in old_initiations:
            link.world.receive(initiation)
    assert_undisturbed(link)


def test_a_mirror_cannot_pass_for_the_peer(link):
    link.world.start(peer=ISLAND)
    link.world.receive(link.world.datagrams(INITIATION)[0])
    assert link.world.datagrams(RESPONSE) == []


def test_a_forged_response_does_not_spoil_the_handshake(link):
    link.world.start()
    link.island.start(peer=WORLD)
    for ephemeral in (bytes(32), bytes(range(32))):
        link.island.receive(RESPONSE + ephemeral + bytes(32))
    link.run(3 * link.delay_ns)
    assert link.island.peer == WORLD
    assert_undisturbed(link)


def test_packets_that_never_arrived_cannot_move_the_peer_later(link):
    link.connect(island=["coding.generation=2"])
    kept = []
    link.loses = lambda sender, datagram: sender is link.island and not kept.append(datagram)
    link.island.send(packets(range(2)), 110 * MS)
    link.loses = lambda _, datagram: datagram[0] == REPAIR and not kept.append(datagram)
    link.island.send(packets(range(2, 4)))
    link.run(SECOND)
    for datagram in kept:
        link.world.receive(datagram)
    link.loses = lambda *_: False
    assert sorted(link.world.delivered) == packets(range(4))
    assert_undisturbed(link)


def test_no_flood_makes_memory_grow(link, old_initiations):
    link.connect()
    draw = random.Random(1)
    before_bytes = peak_resident_bytes(link.world.program.pid)
    for number in range(2000):
        link.world.receive(bytes([SOURCE + number % 7]) + draw.randbytes(draw.randrange(9300)))
        link.world.receive(draw.choice(old_initiations))
    assert peak_resident_bytes(link.world.program.pid) - before_bytes < 500_000
    assert_undisturbed(link)
