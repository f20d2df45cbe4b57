"""What the window code's encoder puts on the wire, and when."""

import math
import random

import pytest
from codec_harness import MS, NEVER, Encoding, Hurry
from codec_model import Generation
from window_model import REPAIR, Sender, Stream
from window_traffic import not_ip


def test_header_has_the_documented_bytes(codec):
    wire = codec.encode([b"x", b"y"], 2, 2, run=0xAB, generation=0x123456, window=9).packets
    assert wire[0] == bytes.fromhex("14 00 0000 ab 123456") + b"x"
    assert wire[1] == bytes.fromhex("14 00 0001 ab 123457") + b"y"
    assert wire[2][:8] == bytes.fromhex("15 02 0000 ab 123457")
    assert wire[3][:8] == bytes.fromhex("15 02 0001 ab 123457")


@pytest.mark.parametrize(
    ("step", "repair", "window"),
    [(1, 1, 1), (4, 1, 32), (20, 3, 30), (7, 13, 7), (100, 2, 255), (255, 1, 255)],
)
def test_every_form_gives_the_models_bytes_across_the_wrap(fast_codec, step, repair, window):
    draw = random.Random(window)
    lengths = [1, 59, 60, 61, 63, 64, 65, 128, 1500]
    packets = not_ip([draw.choice(lengths) for _ in range(2 * window + 3 * step)] + [9216] * step)
    wire = Stream(packets, 2**24 - window, run=255).wire(step, repair, window)
    repairs = [packet for packet in wire if packet[0] == REPAIR]
    for form in fast_codec.forms():
        result = form.encode(packets, step, repair, NEVER, 255, 2**24 - window, window=window)
        assert result.packets == wire, form.form
        count = result.counters
        assert (count["source_packets"], count["repair_packets"]) == (len(packets), len(repairs))
        assert count["repair_bytes"] == sum(map(len, repairs))
        assert count["source_bytes"] + count["repair_bytes"] == sum(map(len, wire))


def test_repair_shrinks_once_a_long_packet_has_left_the_window(codec):
    packets = not_ip([900, 10, 10, 10, 10])
    wire = codec.encode(packets, 1, 1, window=3).packets
    assert [len(packet) - 12 for packet in wire[1::2]] == [900, 900, 900, 10, 10]


def test_key_wraps(fast_codec):
    stream = Stream(not_ip([5] * 258))
    wire = fast_codec.encode(stream.packets, 1, 255, window=2).packets
    assert wire[-257:] == [
        stream.repair(255, 257, 65534),
        stream.source(257),
        *(stream.repair(256, 258, key) for key in (65535, *range(254))),
    ]


def test_repair_stays_right_as_the_store_wraps(fast_codec):
    stream = Stream(not_ip([9216, 1, 5000, 777, 9000] * 500))
    assert fast_codec.encode(stream.packets, 250, 1, window=255).packets == stream.wire(250, 1, 255)


@pytest.mark.parametrize(("pending", "repair"), [(1, 1), (10, 1), (11, 2), (59, 6)])
def test_timer_sends_a_short_steps_share_of_repair(codec, pending, repair):
    stream = Stream(not_ip([20] * pending))
    script = [*enumerate(stream.packets, 5 * MS), 25 * MS - 1, 999 * MS]
    result = codec.encode(script, 60, 6, 20 * MS, window=90)
    assert result.packets[pending:] == [stream.repair(0, pending, key) for key in range(repair)]
    assert result.times[pending:] == [25 * MS] * repair
    assert result.next_events[-2:] == [25 * MS, NEVER]


@pytest.mark.parametrize(("age_ns", "start"), [(20, 0), (21, 1)])
def test_repair_leaves_out_what_is_older_than_twice_the_timeout(codec, age_ns, start):
    stream = Stream(not_ip([20, 10]))
    script = zip((0, age_ns), stream.packets, strict=True)
    assert codec.encode(script, 1, 1, 10, window=8).packets[-1] == stream.repair(start, 2, 1)


@pytest.mark.parametrize(
    ("step", "repair", "window", "least"),
    [(4, 1, 32, 0), (10, 4, 15, 0), (10, 4, 40, 3), (6, 6, 6, 6), (1, 2, 9, 2), (5, 0, 9, 0)],
)
def test_fitful_traffic_gets_the_models_repair_at_the_models_times(
    codec, step, repair, window, least
):
    draw = random.Random(step)
    code = Encoding(step, repair, 20, least_repair=least, window=window)
    model, script, now = Sender(code), [], 0
    for packet in not_ip([draw.randint(1, 70) for _ in range(200)]):
        now += draw.choices([0, 1, 5, 10, 20, 50], [8, 8, 4, 2, 1, 1])[0]
        model.push(now, packet)
        script.append((now, packet))
    model.advance(NEVER)
    result = codec.encode([*script, NEVER], *code)
    assert list(zip(result.times, result.packets, strict=True)) == model.sent


def test_hurry_ends_a_step_of_enough_packets_with_its_share_of_the_repair(codec):
    stream = Stream(not_ip([20] * 6))
    script = [(0, Hurry(0)), *stream.packets[:2], (1, Hurry(3)), (2, Hurry(2)), (3, Hurry(0))]
    result = codec.encode([*script, *stream.packets[2:]], 4, 2, window=8)
    assert [
        (t, p) for t, p in zip(result.times, result.packets, strict=True) if p[0] == REPAIR
    ] == [
        (2, stream.repair(0, 2, 0)),
        (3, stream.repair(0, 6, 1)),
        (3, stream.repair(0, 6, 2)),
    ]
    assert codec.encode([*stream.packets[:4], (0, Hurry(4))], 5, 3, window=8).counters[
        "repair_packets"
    ] == math.ceil(3 * 4 / 5)


def test_deadline_past_the_end_of_the_clock_does_not_fire_early(codec):
    result = codec.encode([(NEVER - 5, b"a"), (NEVER - 4, b"b")], 2, 1, MS, window=4)
    assert result.packets == Stream([b"a", b"b"]).wire(2, 1, 4)


def test_small_empty_and_oversize_packets_take_no_number(codec):
    script = [b"one", b"u", b"", bytes(9217), b"two"]
    result = codec.encode(script, 2, 1, generation=7, threshold_bytes=2, window=4)
    one, two, repair = Stream([b"one", b"two"], 7).wire(2, 1, 4)
    assert result.packets == [one, bytes.fromhex("13 00 0007 00 000007") + b"u", two, repair]
    assert result.drops == {"truncated": 1, "oversize": 1}


def test_new_window_and_step_cover_packets_from_before_the_change(codec):
    stream = Stream(not_ip([30] * 12))
    wider, narrower = Encoding(2, 1, window=8), Encoding(4, 2, window=5)
    script = [*stream.packets[:6], (0, wider), *stream.packets[6:8], (0, narrower)]
    wire = codec.encode([*script, *stream.packets[8:]], 3, 1, window=3).packets
    spans = [(0, 3), (3, 6), (0, 8), (7, 12), (7, 12)]
    assert [p for p in wire if p[0] == REPAIR] == [
        stream.repair(*span, key) for key, span in enumerate(spans)
    ]


def test_switch_of_code_sends_the_repair_that_is_owed_and_repeats_no_header(codec):
    a, b, c, d = (not_ip([30] * 3, seed) for seed in range(4))
    block, window = Encoding(6, 4), Encoding(6, 4, window=20)
    script = [*a, (1, block), *b, (2, window), *c, (3, block), *d, (4, window)]
    result = codec.encode(script, *window)
    stream, blocks = Stream(a + c), [Generation(b), Generation(d, 1, 3)]
    assert result.packets == [
        *stream.sources()[:3],
        *(stream.repair(0, 3, key) for key in (0, 1)),
        *blocks[0].sources(),
        *blocks[0].repairs(2),
        *stream.sources()[3:],
        *(stream.repair(3, 6, key) for key in (2, 3)),
        *blocks[1].sources(),
        *blocks[1].repairs(2),
    ]
    assert result.times == [0] * 3 + [1] * 5 + [2] * 5 + [3] * 5 + [4] * 2


@pytest.mark.parametrize(
    "setting",
    [
        {"window": 3},
        {"window": 256},
        {"window": 8, "interleave": 2},
        {"window": 8, "defer_generations": 1},
        {"window": 8, "defer_ns": 1},
    ],
    ids=str,
)
def test_setting_that_a_window_cannot_have_is_refused(fast_codec, setting):
    with pytest.raises(RuntimeError, match="is out of range"):
        fast_codec.encode([], 4, 1, **setting)
