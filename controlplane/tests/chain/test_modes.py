"""Encoder, titrator, link and decoder together, in virtual time."""

import random

import pytest
from support import MS, number_of, udp_frame

from burette.errors import BuretteError
from burette.settings.modes import Mode


def mixed_traffic(count=2000):
    """Below the link's rate, with pauses that close generations short."""
    draw, time_ns, frames = random.Random(1), 0, []
    for number in range(count):
        time_ns += draw.choices([MS, 3 * MS, 300 * MS], [80, 19, 1])[0]
        frames.append((time_ns, udp_frame(number, draw.choice([40, 576, 1001, 1460]))))
    return frames


def contents(frames):
    return [frame for _, frame in frames]


def test_in_order_delivery_on_a_clean_titrated_link_adds_no_wait(replay):
    frames = mixed_traffic()
    out = replay(frames, "coding.delivery=in-order", mode=Mode.TITRATED)
    # A source packet is 36 bytes longer than its IP packet, and a byte takes 500 ns.
    assert out.frames == [(t + (len(f) - 14 + 36) * 500 + 250 * MS, f) for t, f in frames]
    assert out.counters["down.encoder"]["short_generations"] > 10
    assert out.counters["down.decoder"]["link_repair_bytes"] == 0


@pytest.mark.parametrize(("mode", "margin"), [(Mode.CODED, 0), (Mode.TITRATED, 6)])
def test_repair_hides_loss_on_the_link(replay, mode, margin):
    frames = mixed_traffic()
    out = replay(frames, "link.loss=0.5%", f"titrator.margin={margin}", mode=mode)
    assert out.counters["down.decoder"]["recovered_packets"] > 3
    assert contents(out.frames) == contents(frames)


def test_the_published_rule_cannot_see_loss_past_the_titrator(replay):
    out = replay(mixed_traffic(), "link.loss=2%", mode=Mode.TITRATED)
    lost = out.counters["down.link"]["dropped_loss_packets"]
    assert lost > 20
    assert len(out.frames) == 2000 - lost


def test_the_titrator_makes_up_an_overflow_with_exactly_enough_repair(replay):
    burst = [(0, udp_frame(number, 1460)) for number in range(60)]
    # One packet is on the link, 6 fit the residual queue, and 49 the shock absorber.
    out = replay(burst, "link.queue=84kB", mode=Mode.TITRATED)
    titrator = out.counters["down.titrator"]
    assert titrator["source_dropped_overflow_packets"] == titrator["repair_forwarded_packets"] == 4
    assert sorted(contents(out.frames), key=number_of) == contents(burst)


def test_fixed_repair_meets_the_same_overflow_as_its_sources(replay):
    burst = [(0, udp_frame(number, 1460)) for number in range(60)]
    assert len(replay(burst, "link.queue=84kB", mode=Mode.CODED).frames) == 1 + 84_000 // 1496


@pytest.mark.parametrize("deferral", ["coding.defer=20ms", "coding.defer_generations=1"])
def test_deferred_repair_comes_after_the_overflow(replay, deferral):
    burst = [(0, udp_frame(number, 1460)) for number in range(60)]
    out = replay(burst, "link.queue=84kB", deferral, mode=Mode.CODED)
    assert sorted(contents(out.frames), key=number_of) == contents(burst)


@pytest.mark.parametrize(("interleave", "delivered"), [(1, 20 + 57), (4, 80)])
def test_an_interleaver_spreads_an_overflow_over_its_generations(replay, interleave, delivered):
    # The link takes 57 packets of the burst, which leaves 3 lost where a generation has 2 repair.
    frames = [(min(number, 20) * MS, udp_frame(number, 1460)) for number in range(80)]
    code = ["coding.generation=20", "coding.repair=2", f"coding.interleave={interleave}"]
    out = replay(frames, "link.queue=84kB", "coding.defer=50ms", *code, mode=Mode.CODED)
    assert len(out.frames) == delivered


def test_an_interleaver_too_deep_for_its_code_is_refused(replay):
    with pytest.raises(BuretteError, match=r"coding\.interleave = 9 .* Use at most 8"):
        replay([], "coding.repair=255", "coding.interleave=9")


def test_packets_below_the_threshold_cross_a_titrator_as_other_traffic(replay):
    frames = mixed_traffic()
    out = replay(frames, "coding.threshold=576B", mode=Mode.TITRATED)
    small = sum(len(frame) == 14 + 40 for frame in contents(frames))
    assert out.counters["down.titrator"]["other_forwarded_packets"] == small
    assert contents(out.frames) == contents(frames)


def test_data_delay_covers_recovered_and_held_packets_over_1000_bytes(replay):
    frames = mixed_traffic()
    out = replay(frames, "link.loss=1%", "world.delay=80ms", mode=Mode.CODED)
    true = sorted(t - frames[number_of(f)][0] for t, f in out.frames if len(f) > 1014)
    measured = [delay for delay, count in sorted(out.data_delays.items()) for _ in range(count)]
    assert measured == pytest.approx(true, rel=1 / 1024)
    assert true[-1] > 380 * MS


def test_frames_that_are_not_ip_cross_a_coded_chain_uncoded(replay):
    arp = bytes.fromhex("ffffffffffff 020000000001 0806") + bytes(28)
    assert replay([(0, arp)], mode=Mode.TITRATED).frames == [(250 * MS + 28 * 500, arp)]


def test_held_packets_are_paced_above_a_scheduled_rate_that_exceeds_the_nominal(replay):
    frames = [(number * MS // 2, udp_frame(number, 1460)) for number in range(4000)]
    schedule = '[{at = "0 s", rate = "64 Mb/s"}, {at = "100 ms", loss = "0%"}]'
    out = replay(frames, "link.loss=3%", f"link.schedule={schedule}", mode=Mode.CODED)
    assert out.counters["down.decoder"]["held_packets"] > 0
    assert out.frames[-1][0] - frames[-1][0] < 252 * MS
