"""Outages, restarts, strays and switches of code: the decoder keeps its place, and repeats
nothing."""

import random

import pytest
from codec_harness import MS, NEVER, Encoding
from window_model import SOURCE, Stream
from window_traffic import not_ip, rough_path

FIRST, SECOND = not_ip([20] * 100, seed=1), not_ip([20] * 100, seed=2)
START = {"first": 500_000, "run": 1}


def lossy(stream: Stream) -> list[bytes]:
    """Each step loses its fourth packet, so that order shows whether gaps are awaited."""
    return [packet for i, packet in enumerate(stream.wire(10, 2, 20)) if i % 12 != 3]


@pytest.mark.parametrize("before_wrap", [1, 3, 4, 10, 55])
def test_nothing_is_lost_or_stalled_where_the_sequence_wraps(codec, before_wrap):
    result = codec.decode([2**63 - 1, *lossy(Stream(FIRST, 2**24 - before_wrap, run=255))], MS)
    assert result.packets == FIRST
    assert result.counters["resyncs"] == 0


@pytest.mark.parametrize(
    "change",
    [{"first": 504_200}, {"first": 8_000_000}, {"run": 2}, {"run": 2, "first": 3}],
    ids=str,
)
def test_decoding_resumes_at_once_after_a_jump_or_restart(codec, change):
    wire = lossy(Stream(FIRST, **START)) + lossy(Stream(SECOND, **START | change))
    result = codec.decode(wire, 150 * MS)
    assert (result.packets, set(result.times)) == (FIRST + SECOND, {0})
    assert result.counters["resyncs"] == 1


def test_restart_into_earlier_numbers_of_the_same_run_is_believed_after_a_second(codec):
    after = lossy(Stream(SECOND, 400_000, run=1))
    script = [*lossy(Stream(FIRST, **START)), *((i * 50 * MS, p) for i, p in enumerate(after))]
    assert codec.decode([*script, NEVER], 1000 * MS).packets[-60:] == SECOND[-60:]


@pytest.mark.parametrize("outage", [300, 3000, 10_000])
def test_outage_costs_its_own_packets_and_they_are_counted(fast_codec, outage):
    stream = Stream(FIRST + [b"lost"] * outage + SECOND)
    wire = fast_codec.encode(stream.packets, 10, 1, window=10).packets
    kept = [p for i, p in enumerate(wire) if i % 11 != 3]
    result = fast_codec.decode([*kept[:100], *kept[-100:], NEVER], 150 * MS)
    assert result.packets == FIRST + SECOND
    assert result.counters["unrecovered_packets"] == outage


@pytest.mark.parametrize("seed", range(4))
def test_rough_end_of_an_outage_repeats_nothing_and_counts_what_stays_lost(fast_codec, seed):
    stream = Stream(FIRST + [b"lost"] * 5000 + SECOND)
    wire = fast_codec.encode(stream.packets, 2, 1, window=10).packets
    after = [packet for _, packet in rough_path(wire[-151:], random.Random(seed), 0.1, 12)]
    result = fast_codec.decode([*wire[:150], *after, *wire[-3:], NEVER], MS)
    assert sorted(packet for packet in result.packets if packet != b"lost") == FIRST + SECOND
    assert result.counters["unrecovered_packets"] == 5200 - len(result.packets)


def test_decoder_that_joins_a_running_stream_recovers_from_there_on(codec):
    result = codec.decode([*lossy(Stream(FIRST, **START))[35:], NEVER], MS)
    assert result.packets[-50:] == FIRST[-50:]
    assert len(set(result.packets)) == len(result.packets)


def test_held_packets_of_the_old_run_are_released_and_not_repeated_after_a_restart(codec):
    old, new = Stream(FIRST[:10], run=1), lossy(Stream(SECOND, run=2))
    script = [*old.sources(lost=(4,)), *new[:15], *old.sources(lost=(4,)), *new[15:]]
    assert codec.decode(script, 150 * MS).packets == [
        *FIRST[:4],
        SECOND[0],
        *FIRST[5:10],
        *SECOND[1:],
    ]


def test_stream_that_two_strays_displaced_is_followed_again_and_repeats_nothing(codec):
    wire, strays = lossy(Stream(FIRST, **START)), Stream(SECOND[:2], run=9).sources()
    result = codec.decode([*wire[:22], *strays, *wire[22:], *wire, *strays, NEVER], MS)
    assert sorted(result.packets) == FIRST + SECOND[:2]
    assert result.counters["resyncs"] == 2


def test_strays_that_end_an_outage_out_of_order_are_not_recovered_again(codec):
    after = Stream(SECOND[:6], first=9000)
    script = [*Stream(FIRST).sources(), *map(after.source, (4, 1, 0, 2, 4)), after.repair(0, 5)]
    result = codec.decode([*script, after.source(5)], MS)
    assert result.packets[100:] == [SECOND[i] for i in (4, 1, 0, 2, 3, 5)]
    assert result.counters["unrecovered_packets"] == 8900


@pytest.mark.parametrize(
    ("change", "position"), [({"run": 9}, 0), ({"run": 9}, 25), ({"first": 504_200}, 25)], ids=str
)
def test_one_stray_is_delivered_once_and_disturbs_nothing(codec, change, position):
    stray, wire = Stream([b"stray"], **START | change), lossy(Stream(FIRST, **START))
    strays = [stray.source(0), stray.source(0), stray.repair(0, 1)]
    result = codec.decode([*wire[:position], *strays, *wire[position:], *strays, *wire], 150 * MS)
    assert [packet for packet in result.packets if packet != b"stray"] == FIRST
    assert result.packets.count(b"stray") == 1
    assert result.counters["unrecovered_packets"] == 0


def test_copies_of_any_age_are_not_delivered_again(fast_codec):
    stream = Stream(not_ip([8] * 70_000))
    wire = stream.sources()
    copies = [p for age in (2, 1024, 4096, 8192, 32_768, 65_536) for p in wire[-age - 1 :][:3]]
    assert fast_codec.decode([*wire, *copies, NEVER], MS).packets == stream.packets


def switching_wire(codec, packets: list[bytes], draw: random.Random) -> list[bytes]:
    codes = [Encoding(5, 2, window=20), Encoding(8, 3), Encoding(8, 3, window=12), Encoding(3, 1)]
    script = []
    for packet in packets:
        script += [(0, draw.choice(codes)), packet] if draw.random() < 0.05 else [packet]
    return codec.encode([*script, (0, codes[1])], *codes[0]._replace(generation=2**24 - 40)).packets


def test_isolated_losses_are_recovered_in_every_form_as_the_code_switches(fast_codec):
    draw = random.Random(1)
    packets = not_ip([draw.randint(4, 300) for _ in range(1500)])
    wire = switching_wire(fast_codec, packets, draw)
    for form in fast_codec.forms():
        result = form.decode([p for i, p in enumerate(wire) if i % 23 != 22], MS)
        assert result.packets == packets
        assert result.counters["resyncs"] == result.counters["unrecovered_packets"] == 0


@pytest.mark.parametrize("max_wait_ns", [None, 30, 5000])
def test_rough_path_gives_each_packet_at_most_once_as_the_code_switches(codec, max_wait_ns):
    draw = random.Random(max_wait_ns or 0)
    packets = not_ip([draw.randint(4, 99) for _ in range(600)])
    arrivals = rough_path(switching_wire(codec, packets, draw), draw, 0.15, 40)
    result = codec.decode([*arrivals, NEVER], max_wait_ns, 1500 * 10**9)
    assert len(set(result.packets)) == len(result.packets)
    came = {packet[8:] for _, packet in arrivals if packet[0] in (0x10, SOURCE)}
    assert set(packets) >= set(result.packets) > came
    assert result.counters["resyncs"] == result.counters["failed_recoveries"] == 0
