"""What the window code's decoder recovers and when, against the rank of what it has received."""

import random
from itertools import combinations, count

import numpy as np
import pytest
from codec_harness import MS, NEVER, Encoding
from codec_model import FIELD, coefficients
from window_model import REPAIR, SOURCE, Sender, Stream, known_at
from window_traffic import not_ip, rough_path

FOUR = Stream(not_ip([30, 200, 100, 7]), first=500)


def changed(packet: bytes, offset: int, value: int) -> bytes:
    return packet[:offset] + bytes([value]) + packet[offset + 1 :]


def check_against_rank(codecs, stream: Stream, arrivals: list[tuple[int, bytes]]) -> dict[int, int]:
    known = known_at(stream, arrivals)
    came = {stream.span(p).start: time for time, p in reversed(arrivals) if p[0] == SOURCE}
    for codec in codecs:
        result = codec.decode(arrivals)
        assert sorted(zip(result.times, result.packets, strict=True)) == sorted(
            (time, stream.packets[index]) for index, time in known.items()
        ), codec.form
        count = result.counters
        assert count["recovered_packets"] == sum(came.get(i) != time for i, time in known.items())
        assert count["failed_recoveries"] == count["dropped_inconsistent"] == count["resyncs"] == 0
    return known


@pytest.fixture(scope="module")
def forms(fast_codec):
    return fast_codec.forms()


def test_models_elimination_agrees_with_the_librarys():
    stream = Stream(not_ip([4] * 12))
    arrivals = rough_path(stream.wire(2, 1, 5), random.Random(3), 0.4, 9)
    known, rows = known_at(stream, arrivals), []
    for time, packet in arrivals:
        span, key = stream.span(packet), int.from_bytes(packet[2:4])
        row = coefficients(key, len(span)) if packet[0] == REPAIR else [1]
        rows.append([0] * span.start + row + [0] * (12 - span.stop))
        reduced = np.array(FIELD(rows).row_reduce())
        units = {int(row.argmax()) for row in reduced if np.count_nonzero(row) == 1}
        assert units == {index for index in known if known[index] <= time}


@pytest.mark.parametrize(
    ("step", "repair", "window"), [(2, 1, 6), (4, 2, 6)], ids=["sliding", "partial unit memory"]
)
def test_every_loss_of_one_or_two_unequal_packets_is_recovered_when_rank_allows(
    forms, step, repair, window
):
    # Each pattern falls on 12 packets of the wire, and 12 whole ones follow.
    patterns = [*combinations(range(12), 1), *combinations(range(12), 2)]
    stream = Stream(not_ip([1, 300, 64, 65, 40, 299, 60, 2] * 2 * (1 + len(patterns))))
    lost = {24 * n + i for n, pattern in enumerate(patterns, 1) for i in pattern}
    arrivals = [(i, p) for i, p in enumerate(stream.wire(step, repair, window)) if i not in lost]
    assert len(check_against_rank(forms, stream, arrivals)) == len(stream.packets)


@pytest.mark.parametrize(
    ("step", "repair", "window", "loss", "reach"),
    [
        (1, 1, 1, 0.3, 9),
        (1, 1, 4, 0.45, 30),
        (4, 1, 32, 0.1, 0),
        (4, 1, 32, 0.2, 40),
        (20, 4, 30, 0.15, 5),
        (60, 12, 90, 0.15, 200),
        (10, 1, 255, 0.09, 20),
        (255, 40, 255, 0.12, 100),
    ],
)
def test_rough_path_across_both_wraps_gives_what_rank_allows_at_that_moment(
    codec, forms, step, repair, window, loss, reach
):
    draw = random.Random(window + reach)
    stream = Stream(not_ip([draw.randint(4, 140) for _ in range(600)]), 2**24 - 300, run=255)
    wire = stream.wire(step, repair, window, key=2**16 - 20)
    check_against_rank([*forms, codec], stream, rough_path(wire, draw, loss, reach))


@pytest.mark.parametrize("seed", range(4))
def test_repair_of_any_span_in_any_order_gives_what_rank_allows(forms, seed):
    draw = random.Random(seed)
    stream = Stream(not_ip([draw.choice([4, 60, 61, 200, 1500]) for _ in range(200)]))
    spans = [(stop - draw.randint(1, min(stop, 4 << seed)), stop) for stop in range(1, 201)]
    wire = stream.sources() + [stream.repair(*span, draw.randrange(2**16)) for span in spans]
    check_against_rank(forms, stream, rough_path(wire, draw, 0.45, 10_000))


def test_changes_of_window_and_step_cost_nothing_that_rank_allows(forms):
    draw = random.Random(7)
    stream, script = Stream(not_ip([draw.randint(4, 200) for _ in range(900)])), []
    for time, packet in enumerate(stream.packets):
        if draw.random() < 0.05:
            step = draw.randint(1, 20)
            code = Encoding(step, step // 5 + 1, 15, window=draw.randint(step, 80))
            script.append((time, code))
        script.append((time, packet))
    wire = forms[0].encode([*script, NEVER], 4, 1, window=16).packets
    check_against_rank(forms, stream, rough_path(wire, draw, 0.15, 20))


def test_repair_of_the_timer_recovers_the_last_packets_before_a_pause(codec):
    model = Sender(Encoding(10, 2, MS, least_repair=2, window=30))
    for packet in FOUR.packets:
        model.push(0, packet)
    model.advance(NEVER)
    result = codec.decode(model.sent[:2] + model.sent[4:])
    assert (result.packets, result.times) == (FOUR.packets, [0, 0, MS, MS])


def test_packet_is_recovered_while_older_and_newer_ones_stay_unknown(codec):
    stream = Stream(not_ip([20] * 8))
    repairs = [stream.repair(0, 4, 0), stream.repair(4, 8, 1), stream.repair(3, 6, 2)]
    result = codec.decode([*stream.sources(lost=(1, 2, 4, 6, 7)), *repairs])
    assert result.packets[3:] == [stream.packets[4]]


def test_longest_packets_are_recovered_from_a_whole_window_of_repair(forms):
    stream = Stream(not_ip([9216] * 256))
    wire = forms[-1].encode(stream.packets, 255, 255, window=255).packets
    arrivals = list(enumerate([wire[0], *wire[255:]]))
    assert len(check_against_rank(forms[-1:], stream, arrivals)) == 256


@pytest.mark.parametrize(("newest", "recovered"), [(1024, 1), (5000, 0)])
def test_repair_is_of_use_within_1024_numbers_of_the_newest(fast_codec, newest, recovered):
    stream = Stream(not_ip([12] * (newest + 1)))
    result = fast_codec.decode([*stream.sources(lost=(1,)), stream.repair(1, 3)])
    assert result.counters["recovered_packets"] == recovered
    assert result.drops == ({} if recovered else {"late": 1})


def test_newest_256_unknowns_are_kept_when_there_are_more(fast_codec):
    stream = Stream(not_ip([12] * 601))
    pairs = range(1, 601, 2)
    halves = [stream.repair(i, i + 2, i) for i in pairs]
    rest = [stream.source(i) for i in reversed(pairs)]
    result = fast_codec.decode([stream.source(0), *halves, *rest])
    assert set(stream.packets) >= set(result.packets) >= set(stream.packets[-256:])
    assert len(set(result.packets)) == len(result.packets)


def test_recovery_resumes_after_more_loss_than_the_code_can_bear(forms):
    draw = random.Random(8)
    stream = Stream(not_ip([8] * 2400))
    wire = forms[0].encode(stream.packets, 4, 1, window=40).packets
    kept = [p for i, p in enumerate(wire) if i == 0 or draw.random() > (0.5 if i < 2000 else 0.05)]
    known = check_against_rank(forms, stream, list(enumerate(kept)))
    assert known.keys() >= set(range(1800, 2300))


def test_recovery_goes_on_as_the_store_wraps(fast_codec):
    draw = random.Random(5)
    packets = not_ip([draw.randint(4, 9216) for _ in range(5000)])
    wire = fast_codec.encode(packets, 5, 1, window=20).packets
    result = fast_codec.decode([p for i, p in enumerate(wire) if i % 13 != 6], max_wait_ns=MS)
    assert result.packets == packets


def test_repair_that_adds_nothing_is_dropped_and_the_next_one_recovers(codec):
    twin = next(
        key for key in count(1) if np.linalg.det(FIELD([coefficients(k, 2) for k in (0, key)])) == 0
    )
    repairs = [FOUR.repair(2, 4, key) for key in (0, twin, twin + 1, twin + 2)]
    result = codec.decode(enumerate([*FOUR.sources(lost=(2, 3)), *repairs, FOUR.source(3)]))
    assert (result.packets, result.times) == (FOUR.packets, [0, 1, 4, 4])
    assert result.drops == {"dependent": 1, "surplus": 1, "duplicate": 1}


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (FOUR.source(3)[:8], "truncated"),
        (FOUR.repair(0, 4, 5)[:12], "truncated"),
        (FOUR.source(3) + bytes(9210), "oversize"),
        (FOUR.repair(0, 4, 5) + bytes(9017), "oversize"),
        (changed(FOUR.source(3), 0, 0x16), "unknown"),
        (FOUR.source(0), "duplicate"),
        (changed(FOUR.repair(0, 4, 5), 1, 0), "inconsistent"),
        (FOUR.repair(0, 4, 5)[:-1], "inconsistent"),
    ],
    ids=lambda value: value if isinstance(value, str) else f"{value[:4].hex()}+{len(value)}",
)
def test_bad_packet_is_counted_and_does_no_harm(codec, bad, reason):
    script = [*FOUR.sources(lost=(2, 3)), FOUR.repair(0, 4, 0), bad, FOUR.repair(0, 4, 1)]
    result = codec.decode(script, MS)
    assert result.packets == FOUR.packets
    assert result.drops == {reason: 1}


@pytest.mark.parametrize("offset", [8, 211], ids=["length", "padding"])
def test_impossible_solution_is_not_delivered_and_later_repair_still_works(codec, offset):
    wrong = changed(FOUR.repair(0, 4), offset, FOUR.repair(0, 4)[offset] ^ 1)
    result = codec.decode([*FOUR.sources(lost=(3,)), wrong, FOUR.repair(0, 4, 1)], MS)
    assert result.packets == FOUR.packets
    assert result.counters["failed_recoveries"] == 1
