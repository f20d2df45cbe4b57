"""What only the host's encoder does. test_codec_conformance.py has the rest."""

import pytest
from codec_harness import MS, NEVER
from codec_model import Generation, generations, packets_of


def test_one_small_packet_a_second_never_waits_for_its_generation(codec):
    packets = packets_of([40] * 5)
    seconds = [i * 1000 * MS for i in range(5)]
    wire = codec.encode([*zip(seconds, packets, strict=True), 9000 * MS], 60, 6, 20 * MS)
    assert wire.packets == [p for g in generations(packets, 1) for p in (g.source(0), g.repair(0))]
    result = codec.decode(zip(wire.times, wire.packets, strict=True), 150 * MS, pace_bps=1)
    assert (result.packets, result.times) == (packets, seconds)


def test_deadline_past_the_end_of_the_clock_does_not_fire_early(codec):
    result = codec.encode([(NEVER - 5, b"a"), (NEVER - 4, b"b")], 2, 1, timeout_ns=MS)
    assert result.packets[-1] == Generation([b"a", b"b"]).repair(0)


def test_repair_stays_right_as_the_store_wraps(fast_codec):
    packets = packets_of([9216, 1, 5000, 777, 64] * 700)
    repairs = [p for p in fast_codec.encode(packets, 5, 1).packets if p[0] == 0x11]
    assert repairs == [generation.repair(0) for generation in generations(packets, 5)]


@pytest.mark.parametrize(
    ("size", "repair", "complaint"),
    [(0, 1, "size of 0"), (256, 1, "size of 256"), (1, 256, "repair count of 256")],
)
def test_setting_out_of_range_is_refused(codec, size, repair, complaint):
    with pytest.raises(RuntimeError, match=f"{complaint} is out of range"):
        codec.encode([], size, repair)
