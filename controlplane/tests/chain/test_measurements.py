import pytest
from support import MS

from burette.experiments.results import prepare_folder
from burette.experiments.statistics import percentile
from burette.experiments.timeline import LinkSample, Timeline
from burette.experiments.validity import counter_faults, lateness_faults
from burette.testbed.traffic import Sample

IDLE = LinkSample()


def sample(time_s, received=0, probes_sent=0, answers=None):
    counts = {"background_bytes": received, "bulk_bytes": received // 4, "probes_sent": probes_sent}
    return Sample(time_s, probe_rtts_s=answers or {}, **counts)


def test_a_percentile_is_the_least_value_that_covers_its_share():
    counts = {1: 50, 2: 45, 3: 5}
    assert [percentile(counts, p) for p in (50, 51, 95, 96, 100)] == [1, 2, 2, 3, 3]
    assert percentile({}, 50) is None


def test_lost_probes_appear_as_losses_and_never_as_delay():
    timeline = Timeline(sample(10, probes_sent=100), IDLE, duration_s=1)
    timeline.add(sample(11, probes_sent=110, answers={99: 9.0, 100: 0.5, 101: 0.5}), IDLE)
    timeline.add_answers(sample(12, probes_sent=120, answers={109: 0.6, 110: 9.0}))
    whole = timeline.whole()
    assert (whole.probes_lost, whole.rtt_p50_s) == (7, 0.5)
    assert list(timeline.answered(timeline.first, timeline.last)) == [0.5, 0.5, 0.6]


def test_a_long_period_is_kept_in_a_bounded_number_of_slices():
    timeline = Timeline(sample(0), IDLE, duration_s=7200)
    for step in range(1, 4 * 7200 + 1):
        timeline.add(sample(step / 4, received=step * 1000), IDLE)
    slices = timeline.slices()
    assert 500 < len(slices) < 700
    assert {(s.goodput_bps, s.bulk_goodput_bps) for s in slices} == {(40_000, 8_000)}


def test_each_slice_has_the_queue_and_throughput_of_its_own_time():
    timeline = Timeline(sample(0), LinkSample(forwarded_bytes=500), duration_s=1.1)
    for step, queue_bytes in enumerate([0, 0, 0, 0, 5000, *[12_345] * 6], 1):
        timeline.add(sample(step / 10), LinkSample(500 + 1000 * step, queue_bytes, 7))
    first, second = timeline.slices()
    assert (first.end_s, first.queue_bytes, first.queue_max_bytes) == (0.5, 1000, 5000)
    assert (second.end_s, second.queue_bytes, second.redundancy_bytes) == (1.1, 12_345, 7)
    assert (first.throughput_bps, second.throughput_bps) == pytest.approx((80_000, 80_000))
    assert percentile(timeline.queue_levels, 95) == 12_300


@pytest.mark.parametrize(
    ("lateness", "fault"),
    [
        ({MS: 99, 99 * MS: 1}, None),
        ({MS: 98, 6 * MS: 2}, "2.0% of frames left over 5 ms late"),
        ({MS: 9999, 101 * MS: 1}, "a frame left 101 ms late"),
    ],
)
def test_a_late_host_voids_the_run(lateness, fault):
    faults = lateness_faults(lateness, tolerance_s=0.005)
    assert [line.partition(": ")[2] for line in faults] == ([fault] if fault else [])


def test_only_the_hosts_own_drops_void_the_run():
    counters = {
        "down.link": {"dropped_overflow_packets": 5, "dropped_memory_packets": 0},
        "up.ports": {"receive_drops": 3},
    }
    assert counter_faults(counters) == [
        "up.ports: the host fell behind, and its socket dropped 3 frames"
    ]


def test_earlier_results_are_shelved_and_never_overwritten(tmp_path):
    for content in ("first", "second"):
        (tmp_path / "results.json").write_text(content)
        prepare_folder(tmp_path, ["results.json", "plot.png"])
    kept = {str(f.relative_to(tmp_path)): f.read_text() for f in tmp_path.rglob("*.json")}
    assert kept == {"earlier-1/results.json": "first", "earlier-2/results.json": "second"}
