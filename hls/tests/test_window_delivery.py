"""When packets leave the window code's decoder: order is kept within a flow, and only there."""

import random

import pytest
from codec_harness import MS, NEVER
from window_model import Stream, delivered_at
from window_traffic import TCP, UDP, backs_of, ip, not_ip, rough_path

# At this pace, each of these packets takes one millisecond.
TEN = not_ip([1000] * 10)
PACE_BPS = 8_000_000
ONE_FLOW = Stream(TEN)
TWO_FLOWS = Stream(TEN, backs=backs_of([0, 1] * 5))


def at(stream: Stream, time_ns: int, *indexes: int) -> list[tuple[int, bytes]]:
    return [(time_ns, stream.source(index)) for index in indexes]


def departures(result) -> list[tuple[int, float]]:
    """Each packet's index, with its time in milliseconds."""
    return [(TEN.index(p), t / MS) for p, t in zip(result.packets, result.times, strict=True)]


def test_clean_link_adds_no_wait_and_no_pacing(codec):
    result = codec.decode(ONE_FLOW.wire(2, 1, 6), MS, pace_bps=1)
    assert (result.packets, set(result.times), set(result.next_events)) == (TEN, {0}, {NEVER})
    assert result.counters["held_packets"] == 0


def test_delivery_at_once_ignores_gaps_and_pace(codec):
    result = codec.decode([*at(ONE_FLOW, 0, 0, 2, 3), *at(ONE_FLOW, MS, 1)], pace_bps=1)
    assert departures(result) == [(0, 0), (2, 0), (3, 0), (1, 1)]


def test_flow_waits_for_its_own_gap_and_not_for_anothers(codec):
    script = [*at(TWO_FLOWS, 0, 0, 1, 3, 4, 5), (MS, TWO_FLOWS.repair(0, 6))]
    result = codec.decode(script, 9 * MS)
    assert departures(result) == [(0, 0), (1, 0), (3, 0), (5, 0), (2, 1), (4, 1)]
    assert result.counters["held_packets"] == 1


def test_recovered_packet_waits_for_its_own_flow_too(codec):
    script = [*at(TWO_FLOWS, 0, 0, 1), TWO_FLOWS.repair(4, 5), *at(TWO_FLOWS, MS, 2)]
    assert departures(codec.decode(script, 9 * MS))[2:] == [(2, 1), (4, 1)]


def test_backlog_leaves_oldest_first_at_the_pace_and_other_flows_pass_it(codec):
    stream = Stream(TEN, backs=backs_of([0, 0, 0, 0, 0, 1, None, 0, 1, 0]))
    script = [*at(stream, 0, 0, 4, 3, 2), *at(stream, 10 * MS, 1), *at(stream, 11 * MS, 5, 6, 7, 8)]
    result = codec.decode([*script, *at(stream, 20 * MS, 9)], 100 * MS, PACE_BPS)
    assert departures(result) == [
        *[(0, 0), (1, 10), (2, 10), (3, 11)],
        *[(5, 11), (6, 11), (8, 11), (4, 12), (7, 13), (9, 20)],
    ]


def test_backlogs_of_two_flows_share_the_pace(codec):
    script = [*at(TWO_FLOWS, 0, 0, 1, 7, 6, 5, 4), NEVER]
    result = codec.decode(script, 10 * MS, PACE_BPS)
    assert departures(result)[2:] == [(4, 10), (5, 11), (6, 12), (7, 13)]


def test_pace_does_not_drift(codec):
    wire = Stream([b"x"] * 202).sources()
    result = codec.decode([wire[0], *wire[2:], wire[1], NEVER], 10**12, pace_bps=3_000_000)
    assert result.times[2:] == [i * 8 * 10**9 // 3_000_000 for i in range(200)]


@pytest.mark.parametrize(
    "witness", [TWO_FLOWS.source(5), TWO_FLOWS.repair(0, 4)], ids=["source", "repair"]
)
def test_gap_is_given_up_a_wait_after_it_first_showed(codec, witness):
    script = [*at(TWO_FLOWS, 0, 0, 1), (MS, witness), *at(TWO_FLOWS, 5 * MS, 4), 11 * MS - 1]
    result = codec.decode([*script, NEVER], 10 * MS)
    assert (4, 11) in departures(result)
    assert result.next_events[-2:] == [11 * MS, NEVER]
    assert result.counters["unrecovered_packets"] == 2


def test_packet_that_comes_after_its_gap_was_given_up_is_delivered_once(codec):
    late = [*at(ONE_FLOW, 20 * MS, 1, 1), ONE_FLOW.repair(0, 4), *at(ONE_FLOW, 30 * MS, 2)]
    result = codec.decode([*at(ONE_FLOW, 0, 0, 3), *late], 10 * MS)
    assert departures(result) == [(0, 0), (3, 10), (1, 20), (2, 20)]
    assert result.drops == {"duplicate": 2}
    assert result.counters["unrecovered_packets"] == 0


@pytest.mark.parametrize("late", [(), (5,)], ids=["lost", "late"])
def test_packet_behind_a_gap_that_was_given_up_does_not_overtake_its_flows_backlog(codec, late):
    stream = Stream(TEN, backs=backs_of([0, 0, 0, 0, 0, 0, None, 0, 0, 0]))
    script = [*at(stream, 0, 0, 2, 3, 4, 6), *at(stream, 10 * MS, *late, 7), NEVER]
    result = codec.decode(script, 10 * MS, PACE_BPS)
    assert [index for index, _ in departures(result)] == [0, 6, 2, 3, 4, *late, 7]


def test_packet_recovered_late_keeps_none_behind_it_for_more_than_twice_the_wait(codec):
    repairs = [(9 * MS, ONE_FLOW.repair(0, 4, key)) for key in range(2)]
    result = codec.decode([*at(ONE_FLOW, 0, 0, 3), *repairs, NEVER], 10 * MS, pace_bps=1)
    assert departures(result) == [(0, 0), (1, 9), (2, 20), (3, 20)]


def test_too_slow_a_pace_holds_no_packet_longer_than_twice_the_wait(codec):
    script = [(i * MS, ONE_FLOW.source(i)) for i in (0, *range(2, 10))]
    result = codec.decode([*script, NEVER], 10 * MS, pace_bps=1)
    assert departures(result) == [(0, 0), (2, 12), *((i, i + 20) for i in range(3, 10))]


@pytest.mark.parametrize(("max_wait_ns", "reach"), [(7, 0), (25, 30), (60, 10), (5000, 60)])
def test_rough_path_delivers_each_packet_when_the_model_does(codec, max_wait_ns, reach):
    draw = random.Random(max_wait_ns)
    flows = draw.choices([0, 1, 2, 3, None], [20, 10, 3, 1, 5], k=600)
    stream = Stream(not_ip([12] * 600), 2**24 - 200, backs=backs_of(flows))
    arrivals = rough_path(stream.wire(5, 1, 20), draw, 0.12, reach)
    # Even times for packets and odd ones for timers, so that the two never tie.
    arrivals = [(2 * time, packet) for time, packet in arrivals]
    expected = delivered_at(stream, arrivals, 2 * max_wait_ns + 1)
    result = codec.decode([*arrivals, NEVER], 2 * max_wait_ns + 1)
    indexes = [int.from_bytes(packet[:4]) for packet in result.packets]
    assert sorted(zip(indexes, result.times, strict=True)) == sorted(expected.items())
    shown = max(stream.span(packet).stop for _, packet in arrivals)
    assert result.counters["unrecovered_packets"] == shown - len(expected)


def test_call_never_waits_and_downloads_stay_in_order_from_end_to_end(fast_codec):
    draw = random.Random(6)
    flows = draw.choices([1, 2, 3], k=1500)
    packets = [
        ip(UDP if flow == 1 else TCP, 100, (flow, 9), payload=i.to_bytes(4))
        for i, flow in enumerate(flows)
    ]
    wire = fast_codec.encode(packets, 8, 1, window=48).packets
    arrivals = [(i * MS, p) for i, p in enumerate(wire) if i == 0 or draw.random() > 0.05]
    result = fast_codec.decode([*arrivals, NEVER], 200 * MS, pace_bps=1_200_000)
    left = dict(zip(result.packets, result.times, strict=True))
    calls = {packet for packet, flow in zip(packets, flows, strict=True) if flow == 1}
    assert all(left[p[8:]] == time for time, p in arrivals if p[8:] in calls)
    for flow in (2, 3):
        download = [packet for packet in result.packets if packet[21] == flow]
        assert download == sorted(download)
    assert result.counters["held_packets"] > 100


def test_output_does_not_depend_on_when_time_is_advanced(codec):
    draw = random.Random(4)
    stream = Stream(not_ip([100] * 300), backs=backs_of(draw.choices([0, 1, 2], k=300)))
    script = [(i * MS, p) for i, p in rough_path(stream.wire(10, 1, 20), draw, 0.1, 5)]
    busy = [step for now, p in script for step in ((now, p), now + draw.randrange(MS))]
    rare, often = (codec.decode([*s, NEVER], 25 * MS, 900_000) for s in (script, busy))
    assert (rare.packets, rare.times) == (often.packets, often.times)
    assert rare.counters["held_packets"] > 100


@pytest.mark.parametrize(("length", "count"), [(9000, 4000), (8, 40_000)], ids=["bytes", "slots"])
def test_full_decoder_releases_packets_in_order_and_loses_none(fast_codec, length, count):
    stream = Stream(not_ip([length] * count))
    result = fast_codec.decode([*stream.sources(lost=(1,)), NEVER], 10**12, pace_bps=1000)
    assert result.packets == stream.packets[:1] + stream.packets[2:]
    assert result.counters["forced_packets"] > 0
    assert result.counters["unrecovered_packets"] == 1
