"""The verdicts on RTL links, right and wrong, through which the schedule runs in virtual time."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest

from burette.devices.host import Host
from burette.devices.link import LinkConfig
from burette.experiments.linktest.judge import judge
from burette.experiments.linktest.plan import Plan, plan_test
from burette.experiments.linktest.recording import Recording
from burette.experiments.linktest.results import Judgement
from burette.reports.linktest import conclusion, save_plot
from burette.settings.loading import load_scenario

GEO_16 = plan_test(load_scenario("geo-16"))
RIGHT = LinkConfig(rate_bps=16e6, delay_ns=250_000_000, queue_bytes=120_000)
CLOCK_OFFSET_S = 1234.5
PCAP_RECORD = [("s", "u4"), ("ns", "u4"), ("lengths", "2u4"), ("ethernet", "14u1"), ("n", ">u4")]


def across(plan: Plan, *links: LinkConfig, sent_s: np.ndarray | None = None) -> Recording:
    sent_s = plan.due_s() if sent_s is None else sent_s
    padding = bytes(plan.packet_bytes - 4)
    frames = (
        (round(time_s * 1e9), bytes(14) + number.to_bytes(4) + padding)
        for number, time_s in enumerate(sent_s)
    )
    with TemporaryDirectory() as folder:
        file = Path(folder, "exit.pcap")
        with Host() as host:
            names = [f"link{number}" for number in range(len(links))]
            for name, link in zip(names, links, strict=True):
                host.add_link(name, link)
            host.add_capture("exit", file, snap_bytes=18, live=False)
            host.add_path("down", [*names, "exit"])
            host.replay("down", frames, until_ns=300 * 10**9)
        exits = np.fromfile(file, PCAP_RECORD, offset=24)
    arrived_s = np.full(len(sent_s), np.nan)
    arrived_s[exits["n"]] = CLOCK_OFFSET_S + exits["s"] + exits["ns"] / 1e9
    delay_s = sum(link.delay_ns for link in links) / 1e9
    return Recording(sent_s, arrived_s, delay_s + CLOCK_OFFSET_S, delay_s - CLOCK_OFFSET_S)


def stalled(times_s: np.ndarray, tick_s: float, random: np.random.Generator) -> np.ndarray:
    """Each time waits for a tick of a machine that also stops for up to 4 ms, 20 times a second."""
    times_s = np.ceil(times_s / tick_s) * tick_s
    first_s, last_s = np.nanmin(times_s), np.nanmax(times_s)
    for start_s in random.uniform(first_s, last_s, round(20 * (last_s - first_s))):
        end_s = start_s + random.uniform(0, 4e-3)
        times_s = np.where((start_s < times_s) & (times_s < end_s), end_s, times_s)
    return times_s


def on_a_rough_machine(plan: Plan, *links: LinkConfig) -> Recording:
    """Both the sender and the link's exit stall, and the receiver's clock is 80 ppm slow."""
    random = np.random.default_rng(1)
    exact = across(plan, *links, sent_s=stalled(plan.due_s(), plan.tick_s, random))
    arrived_s = stalled(exact.arrived_s, 250e-6, random)
    return replace(exact, arrived_s=arrived_s - 80e-6 * (arrived_s - CLOCK_OFFSET_S))


def verdicts(judgement: Judgement) -> list[str]:
    return [stage.verdict for stage in judgement.stages]


def failing(*stages: int) -> list[str]:
    return ["fail" if stage in stages else "pass" for stage in (1, 2, 3, 4)]


@pytest.mark.parametrize(
    ("rate_bps", "queue_bytes", "overhead_bytes"),
    [
        (16e6, 120_000, 0),
        (16e6, 120_000, 38),
        (16e6, 15_000, 0),
        (10e6, 812_500, 0),
        (64e6, 15_000, 0),
        (64e3, 8_000, 0),
        (512e3, 120_000, 100),
    ],
)
def test_a_right_link_passes_and_is_measured_exactly(rate_bps, queue_bytes, overhead_bytes):
    settings = [f"rate={rate_bps}b/s", f"queue={queue_bytes}B", f"overhead={overhead_bytes}B"]
    plan = plan_test(load_scenario("geo-16", [f"link.{setting}" for setting in settings]))
    link = replace(RIGHT, rate_bps=rate_bps, queue_bytes=queue_bytes, overhead_bytes=overhead_bytes)
    judgement = judge(plan, on_a_rough_machine(plan, link))
    assert verdicts(judgement) == failing()
    assert judgement.measured.rate_bps == pytest.approx(rate_bps, rel=1e-3)
    assert judgement.measured.queue_bytes == pytest.approx(queue_bytes, abs=plan.charged_bytes)
    assert judgement.measured.rtt_s == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("fault", "stage"),
    [
        ({"rate_bps": 15.2e6}, 1),
        ({"rate_bps": 15.88e6}, 1),
        ({"delay_ns": 260_000_000}, 1),
        ({"delay_ns": 240_000_000}, 1),
        ({"queue_bytes": 96_000}, 2),
        ({"queue_bytes": 115_500}, 2),
        ({"queue_bytes": 144_000}, 3),
        ({"queue_bytes": 124_500}, 3),
        ({"rate_bps": 16.8e6}, 4),
        ({"rate_bps": 16.12e6}, 4),
    ],
    ids=str,
)
def test_a_wrong_setting_fails_its_own_stage_and_is_measured_as_it_is(fault, stage):
    link = replace(RIGHT, **fault)
    judgement = judge(GEO_16, on_a_rough_machine(GEO_16, link))
    assert verdicts(judgement) == failing(stage)
    assert conclusion(judgement) == [f"The link fails stage {stage}."]
    assert judgement.measured.rate_bps == pytest.approx(link.rate_bps, rel=1e-3)
    assert judgement.measured.queue_bytes == link.queue_bytes


@pytest.mark.parametrize("speed", [1.05, 1.5, 2, 3])
def test_a_hidden_buffer_ahead_of_the_link_fails_stage_3(speed):
    hidden = LinkConfig(rate_bps=speed * 16e6, delay_ns=0, queue_bytes=120_000)
    judgement = judge(GEO_16, on_a_rough_machine(GEO_16, hidden, RIGHT))
    assert verdicts(judgement) == failing(3)
    assert judgement.measured.rate_bps == pytest.approx(16e6, rel=1e-3)


@pytest.mark.parametrize("burst_bytes", [7_500, 30_000])
def test_a_burst_allowance_fails_stages_2_and_3(burst_bytes):
    judgement = judge(GEO_16, on_a_rough_machine(GEO_16, replace(RIGHT, burst_bytes=burst_bytes)))
    assert verdicts(judgement) == failing(2, 3)
    assert "a burst allowance" in judgement.stages[1].reason


def test_a_burst_allowance_cannot_stand_in_for_part_of_the_queue():
    link = replace(RIGHT, queue_bytes=90_000, burst_bytes=30_000)
    assert verdicts(judge(GEO_16, across(GEO_16, link))) == failing(2)


@pytest.mark.parametrize("rate_bps", [4e6, 12e6, 20e6, 40e6])
def test_a_rate_far_from_the_nominal_one_is_still_measured(rate_bps):
    judgement = judge(GEO_16, across(GEO_16, replace(RIGHT, rate_bps=rate_bps)))
    assert verdicts(judgement)[0 if rate_bps < 16e6 else 3] == "fail"
    assert judgement.measured.rate_bps == pytest.approx(rate_bps, rel=5e-3)


def test_what_the_test_never_reached_has_no_figure():
    bottomless = judge(GEO_16, across(GEO_16, replace(RIGHT, queue_bytes=10_000_000)))
    assert verdicts(bottomless) == failing(3)
    assert bottomless.measured.queue_bytes is None
    cable = judge(GEO_16, across(GEO_16, replace(RIGHT, rate_bps=1e9)))
    assert verdicts(cable) == failing(2, 3, 4)
    assert cable.measured.rate_bps is None


def test_a_link_that_pauses_is_not_blamed_for_its_queue():
    # To the link, a pause is the same as a sender whose later packets all come that much sooner.
    due_s, pause_s = GEO_16.due_s(), 6e-3
    paused = due_s > 1.2
    recording = across(GEO_16, RIGHT, sent_s=np.maximum.accumulate(due_s - pause_s * paused))
    arrived_s = recording.arrived_s + pause_s * (recording.arrived_s > CLOCK_OFFSET_S + 1.45)
    judgement = judge(GEO_16, replace(recording, sent_s=due_s, arrived_s=arrived_s))
    assert verdicts(judgement) == ["pass", "cannot judge", "pass", "pass"]
    assert judgement.measured.queue_bytes == pytest.approx(120_000, abs=1500)


@pytest.mark.parametrize(("onset_s", "stage"), [(0, 1), (1, 2), (GEO_16.duration_s - 1.5, 4)])
def test_delay_that_no_backlog_explains_fails_the_stage_in_which_it_sets_in(onset_s, stage):
    recording = across(GEO_16, RIGHT)
    recording.arrived_s[recording.sent_s >= onset_s] += 0.02
    assert verdicts(judge(GEO_16, recording)) == failing(stage)


def test_sporadic_loss_passes():
    recording = across(GEO_16, RIGHT)
    recording.arrived_s[[700, 1500, 3000]] = np.nan
    assert verdicts(judge(GEO_16, recording)) == failing()


@pytest.mark.parametrize("loss", [0.01, 0.3, 1])
def test_random_loss_fails_stage_1_and_leaves_the_rest_unjudged(loss):
    judgement = judge(GEO_16, across(GEO_16, replace(RIGHT, loss=loss)))
    assert verdicts(judgement) == ["fail", *["cannot judge"] * 3]
    assert judgement.measured.rate_bps is None


def test_jitter_as_long_as_the_queue_is_no_pass():
    link = replace(RIGHT, jitter_ns=100_000_000, reorder=True)
    assert verdicts(judge(GEO_16, across(GEO_16, link)))[1] == "cannot judge"


def test_a_long_stall_of_the_sender_is_reported_and_does_no_harm():
    due_s = GEO_16.due_s()
    sent_s = np.where((due_s > 2) & (due_s < 2.2), 2.2, due_s)
    judgement = judge(GEO_16, across(GEO_16, RIGHT, sent_s=sent_s))
    assert verdicts(judgement) == failing()
    assert judgement.sender.lateness_max_s == pytest.approx(0.2, abs=1e-3)


@pytest.mark.parametrize("top_rate_bps", [14e6, 16.5e6, 17.5e6])
def test_a_slow_sender_blames_itself_and_not_the_link(top_rate_bps):
    paced_s = np.arange(GEO_16.packets) * 12_000 / top_rate_bps
    sent_s = paced_s + np.maximum.accumulate(GEO_16.due_s() - paced_s)
    judgement = judge(GEO_16, across(GEO_16, RIGHT, sent_s=sent_s))
    assert verdicts(judgement) == ["cannot judge"] * 4
    assert "the sender was too slow" in judgement.faults[0]


def test_a_sender_that_gave_up_says_so_and_still_gets_its_plot(tmp_path):
    recording = across(GEO_16, RIGHT, sent_s=3 * GEO_16.due_s()[:700])
    judgement = judge(GEO_16, recording)
    assert "gave up" in conclusion(judgement)[0]
    save_plot("a title", GEO_16, recording, judgement, tmp_path / "plot.png")
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_a_fault_of_the_machine_voids_the_figures():
    judgement = judge(GEO_16, replace(across(GEO_16, RIGHT), faults=("the host fell behind",)))
    assert judgement.verdict == "cannot judge"
    assert judgement.measured.rate_bps is None
