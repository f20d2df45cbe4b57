"""A scenario's link settings, through the real host and RTL, in virtual time."""

from itertools import groupby

import pytest
from support import MS, number_of, udp_frame

from burette.devices import memory
from burette.errors import BuretteError

SLOT_NS = 750_000  # 1,500 bytes at 16 Mb/s


def stream(count, gap_ns, ip_bytes=1500):
    return [(number * gap_ns, udp_frame(number, ip_bytes)) for number in range(count)]


def times(replayed):
    return [time_ns for time_ns, _ in replayed.frames]


def numbers(replayed):
    return [number_of(frame) for _, frame in replayed.frames]


def test_a_burst_leaves_at_the_link_rate_and_its_excess_is_dropped(replay):
    out = replay(stream(100, 0), "world.delay=80ms")
    held = 1 + 120_000 // 1500
    assert out.frames == [(330 * MS + (n + 1) * SLOT_NS, udp_frame(n)) for n in range(held)]
    assert out.counters["down.link"]["dropped_overflow_packets"] == 100 - held


def test_overhead_is_charged_to_each_packet(replay):
    out = replay(stream(2, 0, ip_bytes=100), "link.overhead=100 B")
    assert times(out) == [250 * MS + 100_000, 250 * MS + 200_000]


def test_a_burst_allowance_lets_saved_bytes_pass_at_once(replay):
    frames = [(1000 * MS, udp_frame(number)) for number in range(4)]
    assert times(replay(frames, "link.burst=3 kB")) == [
        1250 * MS + slots * SLOT_NS for slots in (0, 0, 1, 2)
    ]


@pytest.mark.parametrize("reorder", [False, True])
def test_jitter_keeps_order_unless_asked_otherwise(replay, reorder):
    out = replay(stream(500, MS), "link.jitter=10ms", f"link.reorder={reorder}")
    extra = [time_ns - number_of(frame) * MS - SLOT_NS - 250 * MS for time_ns, frame in out.frames]
    assert 0 <= min(extra) < 5 * MS
    assert 9 * MS < max(extra) < 10 * MS
    assert sorted(numbers(out)) == list(range(500))
    assert (numbers(out) != list(range(500))) == reorder


def test_the_ietf_bursty_loss_has_the_mean_and_burst_length_of_its_chain(replay):
    count = 20_000
    arrived = set(numbers(replay(stream(count, MS, 100), scenario="ietf-250-3-bursty")))
    bursts = [
        len(list(run)) for came, run in groupby(range(count), arrived.__contains__) if not came
    ]
    assert sum(bursts) / count == pytest.approx(0.018 / (0.018 + 0.645), rel=0.2)
    assert sum(bursts) / len(bursts) == pytest.approx(1 / 0.645, rel=0.12)


def test_a_schedule_changes_the_link_at_its_times_and_repeats(replay):
    schedule = (
        '[{at = "100 ms", rate = "8 Mb/s", delay = "260 ms"}, {at = "200 ms", outage = "150 ms"},'
        '{at = "250 ms", outage = "10 ms"}, {at = "400 ms", loss = "100%"}]'
    )
    out = replay(stream(10, 100 * MS), f"link.schedule={schedule}", "link.period=500ms")
    expected = [250 * MS + SLOT_NS, 360 * MS + 2 * SLOT_NS]
    assert times(out) == expected + [500 * MS + time_ns for time_ns in expected]
    assert out.counters["down.link"]["dropped_outage_packets"] == 4
    assert out.counters["down.link"]["dropped_loss_packets"] == 2


@pytest.mark.parametrize(
    "timestamps", [[1], range(1, 1001), [0, 2, 2, 2, 5], [3, 3, 3, 7, 7, 7, 7]], ids=str
)
def test_a_thousand_mahimahi_chances_a_second_are_12_mbps_across_the_loop(
    replay, tmp_path, timestamps
):
    trace = tmp_path / "trace"
    trace.write_text("".join(f"{time_ms}\n" for time_ms in timestamps))
    settings = (f"link.trace={trace}", "link.queue=10MB", "link.delay=0")
    out = replay(stream(3000, 0), *settings, until_ns=2100 * MS + 1000)
    assert len(out.frames) == 2100


def test_a_theaterq_trace_replays_each_row_at_its_rate_and_latency(replay, tmp_path):
    trace = tmp_path / "trace.csv"
    trace.write_text(
        "100000,5000000,12000000,0,2000\n50000,5000000,0,0,2000\n100000,9000000,48000000,0,2000\n"
    )
    out = times(replay(stream(1500, 0), f"link.trace={trace}", until_ns=490 * MS))
    assert out[49] == 55 * MS
    assert out[199] == (150 + 25 + 9) * MS
    assert out[549] == (250 + 50 + 5) * MS


def test_a_link_that_the_machine_cannot_hold_is_refused(replay, monkeypatch):
    monkeypatch.setattr(memory, "_kernel_figure_bytes", lambda *_: 50_000_000)
    with pytest.raises(BuretteError, match=r"^down.link needs \d+ MB, but 50 MB are free"):
        replay([], "link.rate=2Gb/s")
