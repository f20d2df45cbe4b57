"""What the encoder puts on the wire, and when."""

import pytest
from codec_harness import MS, NEVER
from codec_model import Generation, generations, packets_of


def test_header_has_the_documented_bytes(codec):
    source, repair = codec.encode(
        [b"x"], 1, 1, run=0xAB, generation=0x123456, sequence=0x789A
    ).packets
    assert source == bytes.fromhex("10 00 789a ab 123456") + b"x"
    assert repair[:8] == bytes.fromhex("11 01 0000 ab 123456")


def test_generation_and_sequence_wrap_and_the_run_stays(codec):
    packets = packets_of([40, 1500, 3] * 4)
    result = codec.encode(packets, 3, 2, run=7, generation=2**24 - 2, sequence=2**16 - 5)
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
def test_timer_closes_a_short_generation_with_its_share_of_repair(codec, size, repair):
    generation = Generation(packets_of([20] * size))
    arrivals = [5 * MS + i for i in range(size)]
    script = [*zip(arrivals, generation.packets, strict=True), 25 * MS - 1, 999 * MS]
    result = codec.encode(script, 60, 6, timeout_ns=20 * MS)
    assert result.packets == generation.sources() + generation.repairs(repair)
    assert result.times == arrivals + [25 * MS] * repair
    assert result.next_events[-2:] == [25 * MS, NEVER]


def test_one_small_packet_a_second_never_waits_for_its_generation(codec):
    packets = packets_of([40] * 5)
    seconds = [i * 1000 * MS for i in range(5)]
    wire = codec.encode([*zip(seconds, packets, strict=True), 9000 * MS], 60, 6, 20 * MS)
    assert wire.packets == [p for g in generations(packets, 1) for p in (g.source(0), g.repair(0))]
    result = codec.decode(zip(wire.times, wire.packets, strict=True), 150 * MS, pace_bps=1)
    assert (result.packets, result.times) == (packets, seconds)


def test_no_repair_is_sent_when_none_is_set(codec):
    generation = Generation([b"a"])
    assert codec.encode([b"a", NEVER], 2, 0, timeout_ns=1).packets == generation.sources()


def test_deadline_past_the_end_of_the_clock_does_not_fire_early(codec):
    result = codec.encode([(NEVER - 5, b"a"), (NEVER - 4, b"b")], 2, 1, timeout_ns=MS)
    assert result.packets[-1] == Generation([b"a", b"b"]).repair(0)


def test_repair_stays_right_as_the_store_wraps(fast_codec):
    packets = packets_of([9216, 1, 5000, 777, 64] * 700)
    repairs = [p for p in fast_codec.encode(packets, 5, 1).packets if p[0] == 0x11]
    assert repairs == [generation.repair(0) for generation in generations(packets, 5)]


def test_empty_and_oversize_packets_are_dropped_and_leave_no_gap(codec):
    result = codec.encode([b"a", b"", bytes(9217), b"b"], 2, 0)
    assert result.packets == Generation([b"a", b"b"]).sources()
    assert result.drops == {"truncated": 1, "oversize": 1}


@pytest.mark.parametrize(
    ("size", "repair", "complaint"),
    [(0, 1, "size of 0"), (256, 1, "size of 256"), (1, 256, "repair count of 256")],
)
def test_setting_out_of_range_is_refused(codec, size, repair, complaint):
    with pytest.raises(RuntimeError, match=f"{complaint} is out of range"):
        codec.encode([], size, repair)
