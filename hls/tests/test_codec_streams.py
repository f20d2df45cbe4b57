"""Wraps, jumps, restarts and strays: the decoder keeps its place, and repeats nothing."""

import pytest
from codec_harness import MS, NEVER
from codec_model import Generation, generations, packets_of, sources

FIRST, SECOND = packets_of([20] * 100, seed=1), packets_of([20] * 100, seed=2)
START = {"number": 500_000, "sequence": 1000, "run": 1}
REMEMBERED_GENERATIONS = 32_768


def lossy(stream: list[Generation]) -> list[bytes]:
    """Each generation loses its fourth packet, so that order shows whether gaps are awaited."""
    return [p for g in stream for p in (*g.sources(lost=(3,)), g.repair(0))]


@pytest.mark.parametrize("before_wrap", [1, 3, 4, 10, 55])
def test_nothing_is_lost_or_stalled_where_every_number_wraps(codec, before_wrap):
    stream = generations(FIRST, 10, 2**24 - 1 - before_wrap // 10, 2**16 - before_wrap, run=255)
    result = codec.decode([2**63 - 1, *lossy(stream)], MS)
    assert result.packets == FIRST
    assert result.counters["resyncs"] == 0


@pytest.mark.parametrize(
    "change",
    [
        {"number": 600_010, "sequence": 1100},
        {"number": 600_010, "sequence": 31_000},
        {"number": 500_010 + 2**14, "sequence": 1100},
        {"number": 400_000},
        {"number": 499_990, "sequence": 40_000},
        {"number": 9_000_000, "sequence": 0},
        {"run": 2},
        {"run": 2, "number": 3, "sequence": 60_000},
    ],
    ids=str,
)
def test_decoding_resumes_at_once_after_a_jump_or_restart(codec, change):
    before, after = generations(FIRST, 10, **START), generations(SECOND, 10, **START | change)
    result = codec.decode(lossy(before) + lossy(after), 150 * MS)
    assert (result.packets, set(result.times)) == (FIRST + SECOND, {0})
    assert result.counters["resyncs"] == 1
    assert result.counters["unrecovered_packets"] == 0


def test_old_run_is_released_recovered_and_not_repeated_after_a_restart(codec):
    old, new = Generation(FIRST[:10], run=1), lossy(generations(SECOND, 10, run=2))
    late = [*old.repairs(2), *old.sources()]
    result = codec.decode([*old.sources(lost=(4, 5)), *new[:15], *late, *new[15:]], 150 * MS)
    assert sorted(result.packets) == sorted(old.packets + SECOND)
    assert [packet for packet in result.packets if packet in SECOND] == SECOND
    assert result.drops == {"duplicate": 10}


def test_outage_is_not_waited_for_and_its_packets_are_counted(codec):
    after = generations(SECOND, 10, 1010, 10_100)
    result = codec.decode(lossy(generations(FIRST, 10)) + lossy(after), 150 * MS)
    assert result.packets == FIRST + SECOND
    assert result.counters["unrecovered_packets"] == 10_000


def test_restart_into_remembered_generations_is_believed_after_a_second(codec):
    after = lossy(generations(SECOND, 10, **START | {"sequence": 7}))
    script = [
        *lossy(generations(FIRST, 10, **START)),
        *((i * 50 * MS, p) for i, p in enumerate(after)),
    ]
    assert codec.decode(script, 1000 * MS).packets == FIRST + SECOND[20:]


@pytest.mark.parametrize(
    "change",
    [
        {"run": 9},
        {"number": 600_000},
        {"number": 500_002 + 2**14},
        {"number": 400_000},
        {"number": 500_007, "sequence": 30_000},
        {"number": 500_600, "sequence": 7000},
    ],
    ids=str,
)
@pytest.mark.parametrize("position", [0, 25])
def test_one_stray_disturbs_nothing(codec, change, position):
    (stray,) = generations([b"stray"], 1, **START | change)
    wire = lossy(generations(FIRST, 10, **START))
    result = codec.decode([*wire[:position], stray.source(0), *wire[position:], *wire], 150 * MS)
    assert [packet for packet in result.packets if packet != b"stray"] == FIRST
    assert result.counters["unrecovered_packets"] == 0


def test_order_returns_after_a_stray_that_passed_for_a_packet_ahead(codec):
    wire = lossy(generations(FIRST, 10))
    stray = Generation([b"stray"], number=20, first_sequence=35).source(0)
    result = codec.decode([*wire[:10], stray, 2 * MS, *wire[10:]], MS)
    assert sorted(result.packets) == sorted([*FIRST, b"stray"])
    assert result.packets[-60:] == FIRST[-60:]


def test_packet_a_whole_sequence_wrap_late_is_not_taken_for_a_gap_or_a_packet_ahead(fast_codec):
    packets = packets_of([8] * 66_000)
    wire = sources(generations(packets, 100))
    late = wire.pop(300)
    wire.insert(300 + 2**16 - 5, late)
    result = fast_codec.decode(enumerate(wire), 20)
    assert result.times[result.packets.index(packets[300])] == 300 + 2**16 - 5
    assert [p for p in result.packets if p != packets[300]] == packets[:300] + packets[301:]
    assert result.counters["unrecovered_packets"] == result.counters["resyncs"] == 0


def test_copies_older_than_the_decoders_memory_are_dropped_as_late(fast_codec):
    packets = packets_of([8] * (REMEMBERED_GENERATIONS + 200))
    stream = generations(packets, 1)
    wire = sources(stream)
    copies = [*wire[:50], stream[0].repair(0), wire[100]]
    result = fast_codec.decode([*wire[:-100], *copies, *wire[-100:], NEVER], MS)
    assert result.packets == packets
    assert result.drops == {"late": 51, "duplicate": 1}


def test_very_late_packet_does_not_make_the_decoder_forget_a_later_generation(fast_codec):
    half = REMEMBERED_GENERATIONS // 2
    packets = packets_of([8] * (2 * half + 1))
    wire = sources(generations(packets, 1))
    result = fast_codec.decode([*wire[1:-1], wire[0], wire[-1], wire[half], wire[0]])
    assert sorted(result.packets) == sorted(packets)
    assert result.drops == {"duplicate": 1, "late": 1}
