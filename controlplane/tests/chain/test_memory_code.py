"""The code with memory in the chain, in virtual time: under the governor, and as a fixed code."""

import pytest
from support import MS, udp_frame
from two_ways import LOAD, cross

from burette.errors import BuretteError
from burette.settings.loading import load_scenario
from burette.settings.modes import Mode

SLIDING = ["coding.generation=10", "coding.repair=1", "coding.window=80"]
BARE_S = 0.25


def repair_share(way):
    return way.rise("repair_bytes", 6, 12) / way.rise("source_bytes", 6, 12)


def test_at_2_percent_loss_a_stream_and_a_call_beside_it_barely_wait(tmp_path):
    for way in cross(tmp_path, 14, (10e6, 10e6), "link.loss=2%", "adaptive.rate=ceiling"):
        sent = [sent for sent, _ in way.arrivals[LOAD] if sent > 3]
        delays = sorted(came - sent for sent, came in way.arrivals[LOAD] if sent > 3)
        assert delays[len(delays) * 99 // 100] < BARE_S + 0.03
        assert way.call_delay(3, percent=50) < BARE_S + 0.01
        assert (way.calls_lost(3), way.rise("unrecovered_packets", 3, 14)) == (0, 0)
        assert sent == sorted(sent)


def test_only_idle_time_is_spent_on_quicker_repair(tmp_path):
    half, full = cross(tmp_path, 12, (8e6, 20e6), "link.loss=0.3%", "adaptive.rate=pinned")
    assert repair_share(full) < 0.05 < 2 * repair_share(full) < repair_share(half) < 0.15
    assert full.goodput_bps(6, 12) > 0.91 * 16e6


def test_quicker_repair_is_never_less_repair(tmp_path):
    light, full = cross(tmp_path, 12, (7e6, 16e6), "link.loss=20%", "adaptive.rate=pinned")
    assert repair_share(light) > 0.95 * repair_share(full)
    assert light.rise("unrecovered_packets", 6, 12) == 0


@pytest.mark.parametrize("mode", [Mode.CODED, Mode.TITRATED])
def test_a_fixed_window_hides_loss_and_a_titrator_drops_none_of_its_repair(replay, mode):
    frames = [(number * MS, udp_frame(number, 1460)) for number in range(2000)]
    out = replay(frames, *SLIDING, "link.loss=2%", mode=mode)
    assert [frame for _, frame in out.frames] == [frame for _, frame in frames]
    assert out.counters["down.encoder"]["repair_packets"] == 200
    assert out.counters["down.link"]["received_packets"] == 2200
    assert 180 < out.counters["down.decoder"]["link_repair_packets"] <= 200


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("coding.window=9", "shorter than its step"),
        ("coding.window=256", "255"),
        ("coding.interleave=2", "neither interleaving nor deferral"),
        ("coding.defer=1ms", "neither interleaving nor deferral"),
    ],
)
def test_a_window_that_cannot_be_made_is_refused(setting, message):
    with pytest.raises(BuretteError, match=message):
        load_scenario("geo-16", [*SLIDING, setting])
