"""A call's loss, delay, jitter and score, from packets whose fate is known."""

import pytest

from burette.experiments._calls import CallMeter
from burette.experiments._e_model import call_score, opinion_score, rating
from burette.testbed.traffic import CallNews


def arrivals(delays_s, first=0):
    return [(n, delay_s) for n, delay_s in enumerate(delays_s, first) if delay_s is not None]


def figures(*calls):
    """Each call is its delays downstream, with None for a loss. Upstream, all take 50 ms."""
    meter = CallMeter(len(calls))
    meter.within_period([CallNews(len(c), arrivals(c), arrivals([0.05] * len(c))) for c in calls])
    return meter.figures()


def test_a_lost_packet_is_loss_and_neither_delay_nor_jitter():
    found = figures([0.3, 0.3, None, 0.3] * 25)
    assert (found["call_loss_ratio"], found["up_call_loss_ratio"]) == (0.25, 0)
    assert (found["call_delay_p99_s"], found["up_call_delay_p99_s"]) == (0.3, 0.05)
    assert found["call_jitter_s"] == 0


def test_percentiles_are_of_all_calls_together():
    milliseconds = [n / 1000 for n in range(1, 201)]
    found = figures(milliseconds[:100], milliseconds[100:])
    assert (found["call_delay_p50_s"], found["call_delay_p99_s"]) == (0.1, 0.198)
    assert (found["call_delay_p95_s"], found["up_call_delay_p95_s"]) == (0.19, 0.05)


def test_jitter_is_the_mean_of_the_rfcs_estimate():
    # With steps of 10 ms, the estimate at packet n is 10 ms x (1 - (15/16)^n).
    mean_s = 0.01 * (1 - 16 * (1 - (15 / 16) ** 100) / 100)
    assert figures([0.3, 0.31] * 50)["call_jitter_s"] == pytest.approx(mean_s)


def test_calls_with_different_steady_delays_have_no_jitter():
    assert figures([0.1] * 50, [0.4] * 50)["call_jitter_s"] == 0


def test_a_packet_belongs_to_the_period_in_which_it_was_sent():
    meter = CallMeter(1)
    meter.before_period([CallNews(10, [], [])])
    early = arrivals([0.9] * 10)
    meter.within_period([CallNews(20, early, early)])
    assert meter.misses_packets
    late = arrivals([0.2] * 10 + [0.9] * 10, first=10)
    meter.after_period([CallNews(30, late, late)])
    assert not meter.misses_packets
    assert (meter.figures()["call_loss_ratio"], meter.figures()["call_delay_p99_s"]) == (0, 0.2)


def test_a_duplicate_does_not_make_up_for_a_loss():
    meter = CallMeter(1)
    meter.within_period([CallNews(2, [(0, 0.1), (0, 0.1)], [])])
    assert meter.figures()["call_loss_ratio"] == 0.5


def test_a_call_that_lost_everything_has_the_lowest_score_and_no_delay():
    found = figures([None] * 50)
    assert (found["call_loss_ratio"], found["call_mos"]) == (1, 1)
    assert found["call_delay_p50_s"] is found["call_jitter_s"] is None


def test_without_calls_nothing_is_measured():
    assert figures() == {}


@pytest.mark.parametrize(
    ("delay_s", "loss", "r"),
    [
        (0.05, 0, 93.2),
        (0.1, 0.251, 93.2 - 95 / 2),  # a loss of Bpl costs half of 95
        (0.2, 0, 93.2 - 3.044),  # 25 x (1.12246 - 3 x 1.000229 + 2)
        (0.4, 0, 93.2 - 24.070),  # 25 x (2.00517 - 3 x 1.014124 + 2)
        (0.8, 0.01, 93.2 - 40.832 - 3.640),  # 25 x (3.00069 - 3 x 1.12246 + 2), and 95 / 26.1
    ],
)
def test_the_rating_falls_with_delay_and_loss(delay_s, loss, r):
    assert rating(delay_s, loss) == pytest.approx(r, abs=0.002)


@pytest.mark.parametrize(
    ("r", "score"), [(90, 4.34), (80, 4.03), (70, 3.60), (60, 3.10), (50, 2.58), (3, 1), (-20, 1)]
)
def test_ratings_have_their_published_scores(r, score):
    assert opinion_score(r) == pytest.approx(score, abs=0.01)


def test_the_jitter_buffer_gives_up_a_straggler_but_waits_for_many():
    # 380 ms and a packet's 20 ms make 400 ms. The buffer's other choice is R = 93.2 - Ie,eff.
    assert call_score({0.05: 99, 0.38: 1}, 100) == pytest.approx(opinion_score(93.2 - 95 / 26.1))
    assert call_score({0.05: 50, 0.38: 50}, 100) == pytest.approx(opinion_score(69.13), abs=1e-3)
