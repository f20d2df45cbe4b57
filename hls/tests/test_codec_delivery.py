"""When packets leave the decoder, in virtual time."""

import random

import pytest
from codec_harness import MS, NEVER
from codec_model import Generation, generations, packets_of, sources

# At this pace, each of these packets takes one millisecond.
TEN = Generation(packets_of([1000] * 10))
PACE_BPS = 8_000_000


def at(time_ns: int, *indexes: int) -> list[tuple[int, bytes]]:
    return [(time_ns, TEN.source(index)) for index in indexes]


def order(result) -> list[int]:
    return [TEN.packets.index(packet) for packet in result.packets]


def test_clean_link_without_repair_adds_no_wait_and_no_pacing(codec):
    draw, packets = random.Random(1), packets_of([100] * 300)
    times = sorted(draw.randrange(1000 * MS) for _ in packets)
    wire = codec.encode(zip(times, packets, strict=True), 60, 0, timeout_ns=20 * MS)
    result = codec.decode(zip(times, wire.packets, strict=True), 150 * MS, pace_bps=1000)
    assert wire.counters["short_generations"] > 30
    assert (result.packets, result.times) == (packets, times)
    assert set(result.next_events) == {NEVER}
    assert result.counters["held_packets"] == 0


def test_delivery_at_once_ignores_gaps_and_pace(codec):
    result = codec.decode([*at(5, 0, 2, 3), *at(6, 1)], pace_bps=1)
    assert (order(result), result.times) == ([0, 2, 3, 1], [5, 5, 5, 6])
    assert set(result.next_events) == {NEVER}


def test_filled_gap_releases_its_backlog_at_the_pace(codec):
    script = [*at(0, 0, 2, 3), *at(10 * MS, 1), *at(11 * MS, 4), *at(13 * MS + 1, 5, 6)]
    result = codec.decode(script, 100 * MS, PACE_BPS)
    assert order(result) == [0, 1, 2, 3, 4, 5, 6]
    assert result.times == [0, 10 * MS, 11 * MS, 12 * MS, 13 * MS, 13 * MS + 1, 13 * MS + 1]
    assert result.counters["held_packets"] == 3


def test_backlog_leaves_together_without_a_pace(codec):
    assert codec.decode([*at(0, 1, 2), *at(7, 0)], MS).times == [7, 7, 7]


def test_packets_recovered_together_are_paced(codec):
    script = [*TEN.sources(lost=(7, 8, 9)), *TEN.repairs(3), NEVER]
    assert codec.decode(script, 100 * MS, PACE_BPS).times[7:] == [0, MS, 2 * MS]


def test_pace_does_not_drift(codec):
    wire = sources(generations([b"x"] * 200, 200))
    result = codec.decode([*wire[1:], wire[0], NEVER], 10**12, pace_bps=3_000_000)
    assert result.times == [i * 8 * 10**9 // 3_000_000 for i in range(200)]


def test_each_gap_is_given_up_when_the_first_packet_behind_it_has_waited_enough(codec):
    script = [*at(0, 0), *at(1 * MS, 4), *at(3 * MS, 2), *at(5 * MS, 6), 11 * MS - 1, 99 * MS]
    result = codec.decode(script, 10 * MS)
    assert (order(result), result.times) == ([0, 2, 4, 6], [0, 11 * MS, 11 * MS, 15 * MS])
    assert result.next_events[-2:] == [11 * MS, NEVER]
    assert result.counters["unrecovered_packets"] == 3


def test_packet_that_comes_after_its_gap_was_given_up_is_delivered_once(codec):
    script = [*at(0, 0, *range(3, 10)), *at(20 * MS, 1, 1), TEN.repair(0), *at(30 * MS, 2)]
    result = codec.decode(script, 10 * MS)
    assert (order(result)[-2:], result.times[-2:]) == ([1, 2], [20 * MS, 20 * MS])
    assert result.drops == {"duplicate": 2}
    assert result.counters["unrecovered_packets"] == 0


def test_stream_goes_on_while_the_packet_after_a_given_up_gap_awaits_its_turn(codec):
    stream = generations(TEN.packets, 1)
    wire = sources(stream)
    script = [wire[0], wire[2], wire[6], (9 * MS, wire[1]), (10 * MS, wire[7]), wire[3], wire[4]]
    result = codec.decode([*script, NEVER], 10 * MS, PACE_BPS)
    assert order(result) == [0, 1, 2, 3, 4, 6, 7]
    assert result.times == [time * MS for time in (0, 9, 10, 10, 10, 11, 12)]
    assert result.counters["unrecovered_packets"] == 1


def test_too_slow_a_pace_holds_no_packet_longer_than_twice_the_wait(codec):
    script = [(i * MS, TEN.source(i)) for i in (0, *range(2, 10))]
    result = codec.decode([*script, NEVER], 10 * MS, pace_bps=1)
    assert result.times == [0, 12 * MS, *((i + 20) * MS for i in range(3, 10))]


def test_output_does_not_depend_on_when_time_is_advanced(codec):
    draw, packets = random.Random(4), packets_of([100] * 400)
    wire = [p for p in codec.encode(packets, 10, 1).packets if draw.random() > 0.1]
    script = [(i * MS, packet) for i, packet in enumerate(wire)]
    busy = [step for now, p in script for step in ((now, p), now + draw.randrange(MS))]
    rare, often = (codec.decode([*s, NEVER], 25 * MS, 900_000) for s in (script, busy))
    assert (rare.packets, rare.times) == (often.packets, often.times)
    assert rare.counters["held_packets"] > 100


@pytest.mark.parametrize(("length", "count"), [(9000, 4000), (8, 40_000)], ids=["bytes", "slots"])
def test_full_decoder_releases_packets_in_order_and_loses_none(fast_codec, length, count):
    packets = packets_of([length] * count)
    wire = sources(generations(packets, 100))
    result = fast_codec.decode([*wire[1:], NEVER], max_wait_ns=10**12, pace_bps=1000)
    assert result.packets == packets[1:]
    assert 0 < result.counters["forced_packets"] <= result.times.count(0) < count // 4


def test_deadline_past_the_end_of_the_clock_does_not_fire_early(codec):
    result = codec.decode([*at(NEVER - 9, 1), *at(NEVER - 8, 0), NEVER], MS, PACE_BPS)
    assert (order(result), result.times) == ([0, 1], [NEVER - 8, NEVER])


def test_time_that_steps_back_is_taken_as_standing_still(codec):
    assert codec.decode([*at(9, 0), *at(5, 1)]).times == [9, 9]
