"""The board's link and titrator, from cable to cable."""

from dataclasses import asdict

import numpy as np
import pytest
from boards.versa_ecp5.sim.board import Timed
from boards.versa_ecp5.sim.trials import SETTLE_NS, WAYS, link_of, link_test, passage
from sim.benches.harness.frames import plain, repair, source

from burette.devices.board import BoardConfig
from burette.experiments.linktest.plan import Plan, plan_test
from burette.experiments.linktest.results import Verdict
from burette.settings.modes import Mode
from burette.testbed.board import board_config

RATE_BPS = 320e6
FRAME_BYTES = 400
IP_BYTES = FRAME_BYTES - 14
SLOT_NS = 10_000
QUEUE_FRAMES = 50
QUEUE = f"link.queue={QUEUE_FRAMES * FRAME_BYTES} B"
MOST_LAG_NS = 5000


class BriefPlan(Plan):
    """Each stage has its least number of packets, and no least time."""

    def _feed(self, stage, share, least_s, least_packets):
        return super()._feed(stage, share, 0, least_packets)


def brief_plan():
    return BriefPlan(**asdict(plan_test(link_of(RATE_BPS, 500_000, QUEUE), IP_BYTES)))


def at_once(frames):
    return [Timed(0, frame) for frame in frames]


def frames_out(board, wait_ns, way="down"):
    board.run(board.now_ns + wait_ns + SETTLE_NS)
    return [frame for _, frame in board.take(way)]


def test_the_four_stages_pass_and_the_right_frames_are_dropped(board):
    plan = brief_plan()
    board.apply(link_of(RATE_BPS, 500_000, QUEUE))
    judgement, result = link_test(board, plan)
    assert [stage.verdict for stage in judgement.stages] == [Verdict.PASS] * 4
    assert judgement.measured.rate_bps == pytest.approx(RATE_BPS, rel=1e-3)
    assert judgement.measured.queue_bytes == QUEUE_FRAMES * FRAME_BYTES
    assert judgement.measured.rtt_s == pytest.approx(1e-3, abs=10e-6)

    # Two bursts of 90% overflow by 80% of the queue. At 110%, one frame in eleven is too many.
    lost = [stage.lost_packets for stage in judgement.stages]
    assert lost == [0, 0, pytest.approx(0.8 * QUEUE_FRAMES, abs=2), pytest.approx(600 / 11, abs=2)]
    assert board.counters()["down.link"]["dropped_overflow_packets"] == sum(lost)

    # The judge allows for a computer's hiccups, which are far longer than the board's.
    delivered = ~np.isnan(result.left)
    assert 0 < result.lag[delivered].min() < result.lag[delivered].max() < MOST_LAG_NS
    started = (result.left - result.lag)[delivered] - 500_000 - SLOT_NS
    ahead = np.cumsum(delivered) - delivered

    def waiting(offset_ns):
        return ahead - np.searchsorted(started, result.arrived + offset_ns)

    assert waiting(500)[delivered].max() == QUEUE_FRAMES - 1
    assert set(waiting(-500)[~delivered]) == {QUEUE_FRAMES}


def test_a_link_with_too_large_a_queue_fails_the_third_stage(board):
    board.apply(link_of(RATE_BPS, 500_000, f"link.queue={(QUEUE_FRAMES + 5) * FRAME_BYTES} B"))
    judgement, _ = link_test(board, brief_plan())
    assert [stage.verdict for stage in judgement.stages] == ["pass", "pass", "fail", "pass"]


@pytest.mark.parametrize("margin", [0, 3])
def test_repair_replaces_just_what_overflowed_and_follows_all_source(board, margin):
    settings = ["link.queue=12 kB", "titrator.residual=2 kB", f"titrator.margin={margin}"]
    board.apply(link_of(RATE_BPS, 50_000, *settings, "titrator.timeout=1 s"), Mode.TITRATED)
    sources = [source(1, IP_BYTES) for _ in range(60)]
    repairs = [repair(1, 60, IP_BYTES) for _ in range(20)]
    sent = board.send("down", at_once(sources + repairs))
    out = frames_out(board, 65 * SLOT_NS)

    # The buffers hold 30 frames, and one more starts in each slot of the burst.
    kept = 30 + 1 + (sent[59].time_ns - sent[0].time_ns) // SLOT_NS
    assert out[:kept] == [frame for frame in sources if frame in out]
    assert out[kept:] == repairs[: 60 - kept + margin]
    counters = board.counters()["down.titrator"]
    assert counters["source_dropped_overflow_packets"] == 60 - kept
    assert counters["repair_dropped_refused_packets"] == 20 - (60 - kept + margin)


def test_repair_that_waits_too_long_is_dropped(board):
    settings = ["titrator.residual=2 kB", "titrator.timeout=100 us"]
    board.apply(link_of(RATE_BPS, 50_000, *settings), Mode.TITRATED)
    # Forty frames come in 136 us, and the 35th enters the residual queue after 300 us.
    others = [plain(IP_BYTES) for _ in range(40)]
    board.send("down", at_once([*others, *(repair(1, 60) for _ in range(25))]))
    assert frames_out(board, 45 * SLOT_NS) == others
    assert board.counters()["down.titrator"]["repair_dropped_stale_packets"] == 25


def test_a_second_scenario_discards_what_the_first_held(board):
    board.apply(link_of(RATE_BPS, 10_000_000), Mode.TITRATED)
    for way in WAYS:
        board.send(way, at_once(plain(46) for _ in range(100)))
    assert frames_out(board, 200_000) == []
    assert board.counters()["up.link"]["in_flight_packets"] == 100

    board.apply(link_of(100e6, 30_000, "link.up.rate=50 Mb/s", "link.up.delay=70 us"))
    frames = [source(1), *(repair(1, 1) for _ in range(39))]  # a titrator would pass only one
    sent = {way: board.send(way, at_once(frames)) for way in WAYS}
    board.run(board.now_ns + 500_000 + SETTLE_NS)
    for way, rate_bps, delay_ns in (("down", 100e6, 30_000), ("up", 50e6, 70_000)):
        lag = passage(sent[way], board.take(way), rate_bps, delay_ns).lag
        assert 0 < lag.min() < lag.max() < MOST_LAG_NS
    counters = board.counters()
    assert "down.titrator" not in counters
    assert counters["up.link"]["received_packets"] == 40


def test_a_change_of_rate_takes_effect_while_frames_wait(board):
    with board.device() as device:
        slow, fast = (
            board_config(link_of(rate_bps, 0), Mode.PLAIN, device.description).links["down"][0]
            for rate_bps in (1e3, RATE_BPS)
        )
        device.start(BoardConfig(dict.fromkeys(WAYS, (slow, fast))))
        board.send("down", at_once(plain(IP_BYTES) for _ in range(30)))
        assert frames_out(board, 100_000) == []
        device.change("down", fast)
        device.counters()  # waits for the writes
    board.run(board.now_ns + 30 * SLOT_NS)
    times_ns = np.array([time_ns for time_ns, _ in board.take("down")])
    assert times_ns - times_ns[0] == pytest.approx(np.arange(30) * SLOT_NS, abs=1000)


def test_random_loss_is_counted_and_spares_the_other_frames(board):
    board.apply(link_of(RATE_BPS, 50_000, "link.loss=25%"))
    sent = board.send("up", at_once(plain(46) for _ in range(400)))
    board.run(board.now_ns + 650_000 + SETTLE_NS)
    lost = passage(sent, board.take("up"), RATE_BPS, 50_000).lost
    assert lost == pytest.approx(100, abs=3 * (400 * 0.25 * 0.75) ** 0.5)
    assert board.counters()["up.link"]["dropped_loss_packets"] == lost


@pytest.mark.parametrize("apart_bytes", [1 << 25, 1 << 26])
def test_the_top_of_the_memory_is_not_its_bottom(board, apart_bytes):
    class Apart(BoardConfig):
        memory_bytes = dict.fromkeys(WAYS, apart_bytes)

    with board.device() as device:
        links = board_config(link_of(RATE_BPS, 50_000), Mode.PLAIN, device.description).links
        device.start(Apart(links))
    frames = {way: [plain(46) for _ in range(40)] for way in WAYS}
    for way in WAYS:
        board.send(way, at_once(frames[way]))
    assert {way: frames_out(board, 100_000, way) for way in WAYS} == frames
