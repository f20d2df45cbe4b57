"""Gateways that find and follow the link's rate, in both directions at once, in virtual time."""

import random
from functools import partial

import pytest
from two_ways import LOAD_BYTES, cross

from burette.settings.modes import Mode

GEO = ["link.rate=8Mb/s", "link.queue=60kB"]
GEO_DELAY = 0.25
LEO = ["link.rate=16Mb/s", "link.delay=20ms", "link.queue=200kB"]
SEALED_SHARE = LOAD_BYTES / (LOAD_BYTES + 52)
CALL_BPS = 8 * 252 * 50
FULL_BPS = (8e6 - CALL_BPS) * SEALED_SHARE
CALL_ALLOWANCE = 0.03


@pytest.fixture
def run(tmp_path):
    return partial(cross, tmp_path)


def schedule(*changes):
    """Each change is a time in seconds, and then settings."""

    def entry(at, settings):
        return ", ".join(
            f'{key} = "{value}"' for key, value in {"at": f"{at} s", **settings}.items()
        )

    return "link.schedule=[" + ", ".join(f"{{{entry(*change)}}}" for change in changes) + "]"


def rates(*steps):
    return schedule(*((at, {"rate": f"{mbps} Mb/s"}) for at, mbps in steps))


@pytest.mark.parametrize("mode", [Mode.TUNNEL, Mode.ADAPTIVE])
@pytest.mark.parametrize(
    ("link", "mbps", "rtt", "draining_rtts"),
    # When both directions fade at once, the news itself waits in a deep queue.
    [(GEO, 8, 0.5, 4), ([*GEO, "link.queue=1MB"], 8, 0.5, 5.5), (LEO, 16, 0.04, 4)],
    ids=["geo", "geo with a deep queue", "leo"],
)
def test_a_halved_rate_and_a_doubled_one_are_followed_in_time(
    run, link, mbps, rtt, draining_rtts, mode
):
    drained, halved = max(draining_rtts * rtt, 1), 5
    doubled = halved + drained + 1
    filled = doubled + max(10 * rtt, 3)
    steps = rates((halved, mbps / 2), (doubled, mbps))
    for way in run(filled + 0.5, 1.1e6 * mbps, *link, steps, mode=mode):
        assert max(way.series("queue_bytes", halved, halved + drained)) * 8 / (mbps / 2) > 40_000
        queues_s = [8 * n / (mbps / 2 * 1e6) for n in way.series("queue_bytes", halved + drained)]
        assert max(queues_s) < 0.025  # a pulse's few packets
        assert way.rise("received_bytes", filled - 0.5, filled) * 16 > 0.9e6 * mbps
        assert way.calls_lost(halved + drained, filled) == 0


def test_a_deep_queue_in_one_direction_is_gone_within_four_round_trips(run):
    down, _ = run(8, 9e6, *GEO, "link.queue=1MB", rates((5, 4)), "link.up.schedule=[]")
    assert max(down.series("queue_bytes", 5, 7)) > 200_000
    assert max(down.series("queue_bytes", 7)) * 8 / 4e6 < 0.025


@pytest.mark.parametrize("link", [GEO, LEO, [*GEO, "link.loss=2%"]], ids=["geo", "leo", "lossy"])
def test_on_a_steady_link_finding_the_rate_costs_under_two_percent(run, link):
    found, told = (run(12, 17e6, *link, f"adaptive.rate={how}") for how in ("unknown", "told"))
    for ours, theirs in zip(found, told, strict=True):
        assert ours.goodput_bps(6, 12) > 0.98 * theirs.goodput_bps(6, 12)
        assert ours.call_delay(6) < theirs.call_delay(6) + 0.015


def test_at_a_true_ceiling_nothing_is_spent_on_probing(run):
    for way in run(5, 9e6, *GEO, "adaptive.rate=ceiling", mode=Mode.ADAPTIVE):
        assert set(way.series("estimated_rate_bps")) == {8e6}
        assert way.rise("received_bytes", 1, 5) == pytest.approx(4e6, rel=0.002)
        assert max(way.series("queue_bytes")) <= 6000


def test_a_gateway_that_is_told_keeps_to_the_rate_at_every_moment(run):
    for way in run(4, 9e6, *GEO, rates((2, 2), (3, 6)), "adaptive.rate=told", mode=Mode.ADAPTIVE):
        sent = [way.rise("received_bytes", at, at + 1) for at in (1, 2, 3)]
        assert sent == pytest.approx([1e6, 0.25e6, 0.75e6], rel=0.02)
        assert max(way.series("queue_bytes")) <= 6000


def starlink(folder):
    """After the published traces: a new rate and a stall every few seconds, and a shaky rate."""
    draw, rows = random.Random(1), ["time (ms),rate (Mb/s),delay (ms)"]
    for time_ms in range(0, 20_000, 10):
        if time_ms % 10_000 == 0:
            mean, delay_ms = draw.uniform(10, 24), draw.uniform(9, 14)
        is_stalled = time_ms % 10_000 >= 9900
        mbps = 0 if is_stalled else mean * draw.uniform(0.7, 1.3)
        rows.append(f"{time_ms},{mbps:.2f},{delay_ms + 3 * draw.random() ** 2:.2f}")
    (folder / "trace.csv").write_text("\n".join(rows))
    return [*LEO, f"link.trace={folder / 'trace.csv'}", "link.queue=400kB"]


def fades(_):
    return [*GEO, rates((10, 3), (20, 8), (30, 6), (40, 8))]


def handovers(_):
    """leo-100 at a fifth of its rate, with a handover every 4 s."""
    steps = [(4, 12, 28), (8, 28, 16), (12, 16, 24)]
    changes = (
        (at, {"rate": f"{mbps} Mb/s", "delay": f"{ms} ms", "outage": "50 ms"})
        for at, mbps, ms in steps
    )
    return [*LEO, "link.rate=20Mb/s", "link.queue=100kB", "link.jitter=2ms", schedule(*changes)]


@pytest.mark.parametrize(
    ("link", "seconds", "load_bps"), [(fades, 50, 9e6), (handovers, 16, 29e6), (starlink, 18, 25e6)]
)
def test_a_changing_link_is_filled_as_if_told_and_a_call_stays_quick(
    run, tmp_path, link, seconds, load_bps
):
    settings = link(tmp_path)
    found = run(seconds, load_bps, *settings)
    told = run(seconds, load_bps, *settings, "adaptive.rate=told")
    bare = run(seconds, 0, *settings, mode=Mode.PLAIN)
    for ours, theirs, alone in zip(found, told, bare, strict=True):
        assert ours.goodput_bps(3, seconds) > 0.92 * theirs.goodput_bps(3, seconds)
        assert ours.call_delay(3) < alone.call_delay(3) + CALL_ALLOWANCE


@pytest.mark.parametrize("knowledge", ["unknown", "ceiling"])
def test_a_fade_under_udp_brings_no_repair_and_costs_only_the_headers(run, knowledge):
    fade = [rates((14, 6)), f"adaptive.rate={knowledge}"]
    tunnel, plain = (run(26, 7e6, *fade, mode=mode) for mode in (Mode.TUNNEL, Mode.PLAIN))
    for ours, bare in zip(tunnel, plain, strict=True):
        assert ours.rise("repair_packets", 14, 26) == 0
        assert ours.rise("overflowed_packets", 14, 26) == ours.rise("lost_packets", 14, 26)
        reports_bps = 8 * 92 * ours.rise("sent_reports", 14, 26) / 12
        headers_bps = reports_bps + 8 * (52 * 50 + 40 * 5)  # the call's, and keepalives
        least_bps = (bare.goodput_bps(14, 26) - headers_bps) * SEALED_SHARE
        assert ours.goodput_bps(14, 26) > 0.99 * least_bps
        assert ours.calls_lost(16) == 0
        assert ours.call_delay(16, percent=99) < GEO_DELAY + 0.025


@pytest.mark.parametrize("mbps", [0.5, 1, 1.1, 2])
def test_a_deep_fade_is_not_taken_for_a_longer_path(run, mbps):
    """While the queue drains, an eighth of the old rate is sent, which may just fill the link."""
    for way in run(16, 9e6, *GEO, "link.queue=200kB", "adaptive.rate=ceiling", rates((3, mbps))):
        assert way.series("estimated_rate_bps", 10) == pytest.approx([mbps * 1e6] * 121, rel=0.15)
        assert max(way.series("queue_bytes", 13)) < 15_000


def test_a_queue_that_creeps_up_is_not_taken_for_a_longer_path(run):
    for way in run(14, 3.8e6, *GEO, "adaptive.rate=ceiling", rates((2, 4))):
        assert way.at("estimated_rate_bps", 14) == pytest.approx(4e6, rel=0.03)
        assert way.call_delay(10) < GEO_DELAY + CALL_ALLOWANCE


@pytest.mark.parametrize("load_bps", [5e6, 9e6])
def test_loss_that_begins_with_a_longer_path_is_repaired_within_four_seconds(run, load_bps):
    change = schedule((20, {"delay": "550 ms", "loss": "3%"}))
    for way in run(30, load_bps, *GEO, change):
        assert way.at("code_repair", 19.9) == 0
        assert min(way.series("code_repair", 24)) > 0
        assert way.at("estimated_rate_bps", 30) > min(load_bps, 0.95 * 8e6)
        assert way.calls_lost(25, 29) == 0


def test_a_shorter_path_is_not_taken_for_a_faster_link(run):
    for way in run(10, 9e6, *GEO, schedule((6, {"delay": "100 ms"}))):
        assert max(way.series("estimated_rate_bps")) < 1.1 * 8e6
        assert way.at("dropped_overflow_packets", 10) == 0


@pytest.mark.parametrize("load_bps", [0, 4e6, 17e6])
@pytest.mark.parametrize("stall", ["outage", "hold"])
def test_a_handovers_stall_leaves_the_rate_and_the_code_alone(run, tmp_path, stall, load_bps):
    (tmp_path / "held.csv").write_text("time (s),rate (Mb/s)\n0,16\n3,0\n3.12,16\n9,16")
    change = {
        "outage": schedule((3, {"outage": "120 ms"})),
        "hold": f"link.trace={tmp_path / 'held.csv'}",
    }[stall]
    for way in run(5, load_bps, *LEO, change, "adaptive.rate=ceiling"):
        assert min(way.series("estimated_rate_bps", 3.5)) > 0.95 * 16e6
        assert way.at("code_repair", 5) <= way.at("code_repair", 2.9)
        assert way.call_delay(3.5, percent=100) < 0.02 + CALL_ALLOWANCE


@pytest.mark.parametrize(
    "impairment",
    [
        ["link.loss=5%"],
        ["link.good_to_bad=1.8%", "link.bad_to_good=64.5%"],
        ["link.jitter=10ms"],
        ["link.jitter=10ms", "link.reorder=true"],
    ],
    ids=["random loss", "bursts of loss", "jitter", "reordering"],
)
def test_what_is_no_overflow_does_not_lower_the_rate(run, impairment):
    for way in run(18, 9e6, *GEO, *impairment):
        assert way.rise("received_bytes", 10, 18) > 0.95 * 8e6
        assert way.rise("dropped_overflow_packets", 10, 18) < 6  # one in a thousand


def test_noise_that_drowns_the_pulses_does_not_keep_the_rate_low(run):
    for way in run(22, 17e6, *LEO, "link.delay=80ms", "link.jitter=80ms"):
        assert way.rise("received_bytes", 18, 22) > 0.9 * 8e6  # sooner, it depends on the seed


def test_reordered_packets_are_not_counted_as_lost(run):
    for way in run(8, 6e6, *GEO, "adaptive.rate=ceiling", "link.jitter=10ms", "link.reorder=true"):
        assert way.at("lost_packets", 8) <= 8  # as many as can be overtaken at one time


@pytest.mark.parametrize("ppm", [500, -500])
def test_a_drifting_clock_neither_slows_the_link_nor_hides_a_queue(run, ppm):
    """To a gateway, a drifting clock is a delay that creeps."""
    creep = ((at / 4, {"delay": f"{20 + ppm * at / 4000} ms"}) for at in range(1, 120))
    for way in run(30, 9e6, *GEO, "link.delay=20ms", schedule(*creep)):
        assert way.rise("received_bytes", 22, 30) > 0.97 * 8e6
        assert max(way.series("queue_bytes", 22)) < 15_000


def test_a_congested_return_path_does_not_slow_this_direction(run):
    changes = [
        (6, {"delay": "600 ms", "jitter": "200 ms", "loss": "30%"}),
        (9, {"delay": "300 ms"}),
    ]
    congested = schedule(*changes).replace("link.", "link.up.")
    down, _ = run(14, 9e6, *GEO, congested)
    assert down.rise("received_bytes", 6, 14) > 0.98 * 8e6
    assert down.call_delay(6) < GEO_DELAY + CALL_ALLOWANCE


def test_without_reports_the_rate_stays_as_it_was_and_nothing_is_probed(run):
    deaf = 'link.up.schedule=[{at = "7 s", outage = "5 s"}]'
    down, _ = run(15, 9e6, *GEO, deaf)
    assert len(set(down.series("estimated_rate_bps", 7.5, 12))) == 1
    assert max(down.series("queue_bytes", 9, 12)) < 15_000
    assert down.goodput_bps(7, 15) > 0.95 * FULL_BPS


@pytest.mark.parametrize(
    "modem",
    [["link.queue=9kB"], ["link.burst=50kB"], ["link.burst=50kB", "link.queue=1500B"]],
    ids=["a shallow queue", "a token bucket", "a policer"],
)
def test_a_modem_with_little_queue_or_with_saved_up_time_is_filled_but_not_flooded(run, modem):
    for way in run(25, 12e6, *GEO, *modem):
        offered, dropped = (
            way.rise(f"{n}_bytes", 10, 25) for n in ("received", "dropped_overflow")
        )
        assert offered - dropped > 0.95 * 15e6
        assert dropped < (0.15 if len(modem) == 2 else 0.02) * offered


@pytest.mark.parametrize(
    ("mbps", "delay_ms", "queue_kb"), [(20, 20, 15), (40, 0.1, 15), (24, 250, 20)]
)
def test_pulses_keep_within_a_shallow_queue_and_bring_no_repair(run, mbps, delay_ms, queue_kb):
    link = [f"link.rate={mbps}Mb/s", f"link.delay={delay_ms}ms", f"link.queue={queue_kb}kB"]
    down, _ = run(16, (1.1e6 * mbps, 0), *link)
    assert down.goodput_bps(11, 16) > 0.95 * mbps * 1e6 * SEALED_SHARE


def test_heavy_loss_on_an_idle_link_leaves_the_rate_alone(run):
    storm = schedule((2, {"loss": "20%"}), (8, {"loss": "0%"}))
    for way in run(10, 0, *GEO, storm, "adaptive.rate=ceiling"):
        assert set(way.series("estimated_rate_bps")) == {8e6}


@pytest.mark.parametrize(("link", "mbps", "seconds"), [(GEO, 8, 10), (LEO, 16, 4)])
def test_the_rate_returns_after_a_fade_to_almost_nothing(run, link, mbps, seconds):
    fade = rates((2, mbps / 40), (17, mbps))
    for way in run(17 + seconds, 1.1e6 * mbps, *link, fade, "adaptive.rate=ceiling"):
        assert way.at("estimated_rate_bps", 17 + seconds) > 0.9e6 * mbps


@pytest.mark.parametrize("mbps", [0.5, 40])
def test_the_first_guess_is_corrected_either_way(run, mbps):
    link = [f"link.rate={mbps}Mb/s", f"link.queue={mbps * 30}kB"]
    for way in run(8, 1.1e6 * mbps, *link):
        assert way.at("estimated_rate_bps", 8) == pytest.approx(mbps * 1e6, rel=0.06)
