"""What the host's decoder recovers and drops, beyond test_codec_conformance.py."""

import random
from itertools import combinations, count

import numpy as np
import pytest
from codec_harness import MS, NEVER
from codec_model import (
    FIELD,
    FOUR,
    Generation,
    changed,
    coefficients,
    generations,
    packets_of,
    sources,
)


def test_every_loss_of_one_or_two_unequal_packets_is_recovered(codec):
    patterns = [*combinations(range(11), 1), *combinations(range(11), 2)]
    packets = packets_of([1, 1500, 64, 65, 40, 1499, 576, 2] * len(patterns))
    wire = [
        packet
        for generation, lost in zip(generations(packets, 8), patterns, strict=True)
        for i, packet in enumerate(generation.sources() + generation.repairs(3))
        if i not in lost
    ]
    result = codec.decode(wire, max_wait_ns=MS)
    assert result.packets == packets
    assert result.counters["recovered_packets"] == sum(i < 8 for lost in patterns for i in lost)
    assert result.counters["unrecovered_packets"] == 0


def test_recovery_comes_with_the_packet_that_gives_full_rank(codec):
    draw = random.Random(2)
    script, expected = [], {}
    for generation in generations(packets_of([9] * 6 * 40), 6):
        rows = [(generation.source(i), np.eye(6, dtype=int)[i].tolist()) for i in range(6)]
        rows += [(generation.repair(k), coefficients(k, 6)) for k in draw.sample(range(2**16), 6)]
        draw.shuffle(rows)
        start = len(script)
        full = next(
            n for n in count(6) if np.linalg.matrix_rank(FIELD([r for _, r in rows[:n]])) == 6
        )
        for i, packet in enumerate(generation.packets):
            arrival = [wire for wire, _ in rows].index(generation.source(i))
            expected[packet] = start + min(arrival, full - 1)
        script += [wire for wire, _ in rows]
    result = codec.decode(enumerate(script))
    assert sorted(zip(result.packets, result.times, strict=True)) == sorted(expected.items())


def test_dependent_repair_is_dropped_and_the_next_one_recovers(codec):
    twin = next(
        key for key in count(1) if np.linalg.det(FIELD([coefficients(k, 2) for k in (0, key)])) == 0
    )
    pair = Generation([b"ab", b"c"])
    result = codec.decode(enumerate(map(pair.repair, (0, twin, twin + 1))))
    assert (result.packets, result.times) == (pair.packets, [2, 2])
    assert result.drops == {"dependent": 1}


@pytest.mark.parametrize("lost", [(0, 1), (1, 2), (2, 3), (0, 1, 3)])
@pytest.mark.parametrize("max_wait_ns", [None, MS])
def test_loss_beyond_the_repair_is_counted(codec, lost, max_wait_ns):
    result = codec.decode([*FOUR.sources(lost), FOUR.repair(0), 2 * MS], max_wait_ns)
    assert result.counters["unrecovered_packets"] == len(lost)


def test_generations_may_interleave_and_differ_in_code(codec):
    other = Generation(packets_of([50] * 70, seed=1), number=10, first_sequence=504)
    wire = FOUR.sources(lost=(1,)) + other.sources(lost=(3, 69)) + other.repairs(2)
    random.Random(3).shuffle(wire)
    result = codec.decode([FOUR.repair(900), FOUR.source(0), *wire], max_wait_ns=MS)
    assert result.packets == FOUR.packets + other.packets


def test_source_with_a_number_that_its_generation_rules_out_is_dropped(codec):
    wire = [*FOUR.sources(lost=(2, 3)), changed(FOUR.source(3), 3, 0), *FOUR.repairs(2)]
    result = codec.decode(wire)
    assert (result.packets, result.drops) == (FOUR.packets, {"inconsistent": 1})


@pytest.mark.parametrize(
    ("lost", "wrong"),
    [
        (1, FOUR.repair(0)[:150]),
        (3, changed(FOUR.repair(0), 8, FOUR.repair(0)[8] ^ 1)),
        (3, changed(FOUR.repair(0), 11, FOUR.repair(0)[11] ^ 1)),
        (3, changed(FOUR.repair(0), 211, FOUR.repair(0)[211] ^ 1)),
        (3, FOUR.repair(0) + b"\0"),
    ],
    ids=["cut short", "length", "sequence", "padding", "too long"],
)
def test_impossible_solution_is_not_delivered_and_later_repair_still_works(codec, lost, wrong):
    result = codec.decode([*FOUR.sources(lost=(lost,)), wrong, FOUR.repair(1)], MS)
    assert result.packets == FOUR.packets
    assert result.drops == {"inconsistent": 1}
    assert result.counters["failed_recoveries"] == 1


@pytest.mark.parametrize("wrong", [FOUR.repair(0)[:50], changed(FOUR.repair(0), 1, 3)], ids=len)
def test_source_outweighs_earlier_repair_that_contradicts_it(codec, wrong):
    result = codec.decode([wrong, FOUR.source(3), FOUR.source(1), *FOUR.repairs(2)], MS)
    assert result.packets == FOUR.packets


def test_repair_is_still_of_use_thousands_of_short_generations_later(codec):
    stream = generations(packets_of([12] * 10_000), 1)
    wire = sources(stream[:5] + stream[6:])
    result = codec.decode([*wire, (3000 * MS, stream[5].repair(0))], max_wait_ns=150 * MS)
    assert (result.packets[-1], result.times[-1]) == (stream[5].packets[0], 3000 * MS)
    assert result.counters["unrecovered_packets"] == 0


def test_store_keeps_half_a_second_at_320_mbps_and_refuses_repair_past_its_end(fast_codec):
    stream = generations(packets_of([1400] * 30_000), 50)
    wire = [packet for generation in stream for packet in generation.sources(lost=(7,))]
    wire.insert(100 + 320_000_000 // 2 // 8 // 1400, stream[0].repair(0))
    result = fast_codec.decode([*wire, stream[1].repair(0), stream[1].source(7)])
    assert result.packets.count(stream[0].packets[7]) == result.packets.count(stream[1].packets[7])
    assert len(result.packets) == len(wire) + 1
    assert result.counters["recovered_packets"] == 1
    assert result.drops == {"late": 1}


def test_whole_generations_take_no_room_from_one_that_awaits_repair(fast_codec):
    stream = generations(packets_of([9000] * 5000), 10)
    wire = [*stream[0].sources(lost=(7,)), *sources(stream[1:])]
    result = fast_codec.decode([*wire, stream[0].repair(0), stream[1].repair(0)])
    assert result.packets[-1] == stream[0].packets[7]
    assert result.drops == {"surplus": 1}


def test_recovery_goes_on_as_the_store_wraps(fast_codec):
    draw = random.Random(5)
    packets = packets_of([draw.randint(1, 9216) for _ in range(9000)])
    wire = fast_codec.encode(packets, 9, 4, interleave=2).packets
    result = fast_codec.decode([p for i, p in enumerate(wire) if i % 7 != 6], max_wait_ns=MS)
    assert result.packets == packets


def rough_path(wire: list[bytes], draw: random.Random) -> list[bytes]:
    """Loses a tenth, doubles a tenth, and moves each packet by up to 40 places."""
    kept = [p for p in wire for _ in range(draw.choices([0, 1, 2], [1, 8, 1])[0])]
    return [p for _, p in sorted((i + draw.uniform(0, 40), p) for i, p in enumerate(kept))]


@pytest.mark.parametrize("seed", range(6))
def test_rough_path_gives_each_packet_at_most_once_and_counts_the_rest(codec, seed):
    draw = random.Random(seed)
    packets = packets_of([draw.randint(8, 200) for _ in range(1500)], seed)
    size = [1, 3, 20, 64, 65, 255][seed]
    wire = codec.encode(packets, size, size // 6 + 1, generation=2**24 - 3, sequence=65000).packets
    ends = generations(packets, size, 2**24 - 3, 65000)
    path = [wire[0], *rough_path(wire, draw), ends[-1].sources()[-1]]
    result = codec.decode([*enumerate(path), NEVER], [None, 30, 5000][seed % 3], 1500 * 10**9)
    assert len(set(result.packets)) == len(result.packets)
    assert set(packets) >= set(result.packets) >= {p[8:] for p in path if p[0] == 0x10}
    assert result.counters["recovered_packets"] > 0
    assert result.counters["unrecovered_packets"] == len(packets) - len(result.packets)
    assert result.counters["resyncs"] == result.counters["failed_recoveries"] == 0


@pytest.mark.parametrize("seed", range(4))
def test_mangled_stream_is_survived_and_a_clean_one_follows_intact(codec, seed):
    draw = random.Random(seed)
    packets = packets_of([draw.randint(1, 150) for _ in range(2000)], seed)
    wire = codec.encode(packets, [2, 9, 70, 255][seed], [2, 5, 30, 90][seed]).packets

    def mangle(packet: bytes) -> bytes:
        cut = packet[: draw.randrange(len(packet))]
        altered = changed(packet, draw.randrange(min(12, len(packet))), draw.randrange(256))
        return draw.choices([packet, cut, altered, packet + draw.randbytes(70)], [40, 1, 4, 1])[0]

    mangled = [mangle(packet) for packet in rough_path(wire, draw)]
    clean = Generation(packets_of([99] * 10), number=2**23 + 77, run=200)
    script = [*enumerate(mangled), (10 * MS, clean.source(0)), *clean.sources(lost=(0, 4))]
    result = codec.decode([*script, clean.repair(0), NEVER], 500, pace_bps=10**12)
    assert result.packets[-10:] == clean.packets
    assert result.drops.keys() >= {"truncated", "unknown", "duplicate", "inconsistent"}
