"""What every coder of the block code must do: the host's, the chip's, and its Verilog."""

import random
from itertools import combinations

import numpy as np
import pytest
from codec_harness import MS, NEVER
from codec_model import FIELD, FOUR, Generation, changed, coefficients, generations, packets_of


def test_header_has_the_documented_bytes(any_codec):
    source, repair = any_codec.encode(
        [b"x"], 1, 1, run=0xAB, generation=0x123456, sequence=0x789A
    ).packets
    assert source == bytes.fromhex("10 00 789a ab 123456") + b"x"
    assert repair[:8] == bytes.fromhex("11 01 0000 ab 123456")


def test_generation_and_sequence_wrap_and_the_run_stays(any_codec):
    packets = packets_of([40, 1500, 3] * 4)
    result = any_codec.encode(packets, 3, 2, run=7, generation=2**24 - 2, sequence=2**16 - 5)
    stream = generations(packets, 3, 2**24 - 2, 2**16 - 5, run=7)
    assert result.packets == [p for g in stream for p in g.sources() + g.repairs(2)]
    assert result.counters == {
        "source_packets": 12,
        "source_bytes": 4 * 1543 + 12 * 8,
        "repair_packets": 8,
        "repair_bytes": 8 * 1512,
        "uncoded_packets": 0,
        "uncoded_bytes": 0,
        "forced_packets": 0,
        "generations": 4,
        "short_generations": 0,
        "dropped_truncated": 0,
        "dropped_oversize": 0,
    }


@pytest.mark.parametrize(("size", "repair"), [(1, 1), (10, 1), (11, 2), (50, 5), (59, 6)])
def test_timer_closes_a_short_generation_with_its_share_of_repair(any_codec, size, repair):
    generation = Generation(packets_of([20] * size))
    arrivals = [5 * MS + i for i in range(size)]
    script = [*zip(arrivals, generation.packets, strict=True), 25 * MS - 1, 999 * MS]
    result = any_codec.encode(script, 60, 6, timeout_ns=20 * MS)
    assert result.packets == generation.sources() + generation.repairs(repair)
    assert result.times == arrivals + [25 * MS] * repair
    assert result.next_events[-2:] == [25 * MS, NEVER]


def test_no_repair_is_sent_when_none_is_set(any_codec):
    generation = Generation([b"a"])
    assert any_codec.encode([b"a", NEVER], 2, 0, timeout_ns=1).packets == generation.sources()


def test_empty_and_oversize_packets_are_dropped_and_leave_no_gap(any_codec):
    result = any_codec.encode([b"a", b"", bytes(9217), b"b"], 2, 0)
    assert result.packets == Generation([b"a", b"b"]).sources()
    assert result.drops == {"truncated": 1, "oversize": 1}


def test_source_that_repair_overtook_is_not_delivered_again(any_codec):
    result = any_codec.decode([*FOUR.sources(lost=(2,)), FOUR.repair(0), FOUR.source(2)])
    assert sorted(result.packets) == sorted(FOUR.packets)
    assert result.drops == {"duplicate": 1}


def test_repair_for_a_whole_generation_is_surplus_and_its_bytes_go_unused(any_codec):
    result = any_codec.decode([*FOUR.sources(), FOUR.repair(0)[:8] + bytes(204)])
    assert result.drops == {"surplus": 1}
    assert result.counters["repair_packets"] == result.counters["failed_recoveries"] == 0


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (b"", "truncated"),
        (FOUR.source(3)[:7], "truncated"),
        (FOUR.source(3)[:8], "truncated"),
        (FOUR.repair(5)[:12], "truncated"),
        (FOUR.source(3) + bytes(9210), "oversize"),
        (changed(FOUR.source(3), 0, 0x20), "unknown"),
        (changed(FOUR.source(3), 0, 0x12), "unknown"),
        (FOUR.source(0), "duplicate"),
        (FOUR.repair(0), "duplicate"),
        (changed(FOUR.source(3), 1, 255), "inconsistent"),
        (changed(FOUR.repair(5), 1, 0), "inconsistent"),
        (changed(FOUR.repair(5), 1, 1), "inconsistent"),
        (changed(FOUR.repair(5), 1, 5), "inconsistent"),
        (FOUR.repair(5)[:-1], "inconsistent"),
    ],
    ids=lambda value: value if isinstance(value, str) else f"{value[:4].hex()}+{len(value)}",
)
def test_bad_packet_is_counted_and_does_no_harm(any_codec, bad, reason):
    result = any_codec.decode([*FOUR.sources(lost=(2, 3)), FOUR.repair(0), bad, FOUR.repair(1)])
    assert result.packets == FOUR.packets
    assert result.drops == {reason: 1}


@pytest.mark.parametrize(("size", "repair"), [(1, 1), (3, 6), (30, 6), (255, 2)])
def test_repair_is_the_models_for_every_length_of_tail(any_codec, size, repair):
    lengths = [*range(1, 20), *range(2024, 2041), 1500, 40] * 7
    packets = packets_of(random.Random(size).sample(lengths, 255 // size * size))
    expected = [p for g in generations(packets, size) for p in g.sources() + g.repairs(repair)]
    assert any_codec.encode(packets, size, repair).packets == expected


def test_small_packets_go_uncoded_through_both_and_leave_the_repair_alone(any_codec, codec):
    packets = packets_of([39, 40, 1, 900, 39] * 120)
    code = {"threshold_bytes": 40, "run": 9, "generation": 2**24 - 1}
    wire = any_codec.encode(packets, 3, 1, **code).packets
    assert wire == codec.encode(packets, 3, 1, **code).packets
    result = any_codec.decode(wire)
    assert (result.packets, result.counters["uncoded_packets"]) == (packets, 360)


def test_timer_works_across_the_wrap_of_a_48_bit_clock(any_codec):
    start, generation = 2**48 - 5, Generation([b"a", b"b"])
    result = any_codec.encode([(start, b"a"), (start + 9, b"b"), start + 10], 9, 1, timeout_ns=10)
    assert result.packets == generation.sources() + generation.repairs(1)
    assert result.times[-1] == start + 10


def test_any_three_losses_of_unequal_packets_are_recovered(any_codec):
    patterns = [*combinations(range(10), 3)]
    packets = packets_of([1, 700, 64, 69, 40, 699] * len(patterns))
    wire = [
        packet
        for generation, lost in zip(generations(packets, 6), patterns, strict=True)
        for i, packet in enumerate(generation.sources() + generation.repairs(4))
        if i not in lost
    ]
    result = any_codec.decode(wire)
    assert sorted(result.packets) == sorted(packets)
    assert result.counters["recovered_packets"] == sum(i < 6 for lost in patterns for i in lost)
    assert result.counters["unrecovered_packets"] == 0


@pytest.mark.parametrize("longest", [*range(1, 10), 2037, 2040])
def test_a_whole_generation_comes_back_from_its_repair_alone(any_codec, longest):
    generation = Generation(packets_of([min(length, longest) for length in range(1, 2100, 410)]))
    assert any_codec.decode(generation.repairs(6)).packets == generation.packets


def test_recovery_waits_for_full_rank(any_codec):
    rows = FIELD([coefficients(key, 255) for key in (0, 1)])
    lost = next(pair for pair in combinations(range(255), 2) if np.linalg.det(rows[:, pair]) == 0)
    generation = Generation(packets_of([20] * 255))
    result = any_codec.decode(enumerate(generation.sources(lost) + generation.repairs(3)))
    assert result.packets[-2:] == [generation.packets[index] for index in lost]
    assert result.times[-2:] == [255, 255]


@pytest.mark.parametrize(
    "wrong",
    [
        FOUR.repair(0)[:150],
        changed(FOUR.repair(0), 8, FOUR.repair(0)[8] ^ 1),
        changed(FOUR.repair(0), 211, FOUR.repair(0)[211] ^ 1),
    ],
    ids=["cut short", "length", "padding"],
)
def test_impossible_solution_is_not_delivered_but_the_packet_itself_is(any_codec, wrong):
    lost = 1 if len(wrong) == 150 else 3
    result = any_codec.decode([*FOUR.sources(lost=(lost,)), wrong, FOUR.source(lost)])
    assert sorted(result.packets) == sorted(FOUR.packets)
    assert (result.counters["failed_recoveries"], result.counters["recovered_packets"]) == (1, 0)


@pytest.mark.parametrize("wrong", [FOUR.repair(5)[:50], changed(FOUR.repair(5), 1, 3)], ids=len)
def test_repair_that_a_source_contradicts_is_forgotten(any_codec, wrong):
    result = any_codec.decode([wrong, FOUR.source(3), FOUR.source(1), *FOUR.repairs(2)])
    assert sorted(result.packets) == sorted(FOUR.packets)


@pytest.mark.parametrize("seed", range(3))
def test_a_rough_path_gives_what_the_host_recovers_once_each(any_codec, codec, seed):
    draw = random.Random(seed)
    packets = packets_of([draw.randint(8, 200) for _ in range(1500)], seed)
    script = [(i * MS + 200 * MS * (i // 333), packet) for i, packet in enumerate(packets)]
    code = {"generation": 2**24 - 3, "sequence": 65000, "interleave": 1 + seed // 2}
    wire = codec.encode([*script, NEVER], 30, 6, 100 * MS, **code).packets
    kept = [p for p in wire for _ in range(draw.choices([0, 1, 2], [1, 8, 1])[0])]
    path = [p for _, p in sorted((i + draw.uniform(0, 8), p) for i, p in enumerate(kept))]
    result, host = any_codec.decode(path), codec.decode(path)
    assert result.packets == host.packets
    assert len(set(result.packets)) == len(result.packets)
    assert set(result.packets) <= set(packets)
    assert result.counters["recovered_packets"] > 100
    assert result.counters["unrecovered_packets"] == host.counters["unrecovered_packets"]


@pytest.mark.parametrize("seed", range(2))
def test_a_clean_stream_follows_a_mangled_one_intact(any_codec, codec, seed):
    draw = random.Random(seed)
    packets = packets_of([draw.randint(1, 150) for _ in range(1000)], seed)

    def mangle(packet: bytes) -> bytes:
        cut = packet[: draw.randrange(len(packet))]
        altered = changed(packet, draw.randrange(min(12, len(packet))), draw.randrange(256))
        return draw.choices([packet, cut, altered, packet + draw.randbytes(70)], [20, 1, 4, 1])[0]

    mangled = map(mangle, codec.encode(packets, [2, 20][seed], 6).packets)
    clean = Generation(packets_of([99] * 10), number=2**23 + 77, run=200)
    result = any_codec.decode([*mangled, *clean.sources(lost=(9,)), clean.repair(0)])
    assert result.packets[-10:] == clean.packets


def test_a_stray_in_the_middle_of_a_generation_brings_no_copies(any_codec):
    generation, stray = Generation(packets_of([50] * 9)), Generation([b"stray"], run=9)
    wire = generation.sources() + generation.repairs(6)
    wire.insert(3, stray.source(0))
    assert sorted(any_codec.decode(wire).packets) == sorted(generation.packets + stray.packets)


def test_a_restarted_encoder_counts_as_no_loss(any_codec):
    later = Generation([b"a", b"b", b"c"], first_sequence=20_000, run=1)
    result = any_codec.decode(FOUR.sources() + later.sources())
    assert result.counters["unrecovered_packets"] == 0
