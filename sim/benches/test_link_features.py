"""The link's loss, jitter, outages, burst credit and overhead, and changes while traffic flows."""

import random
from dataclasses import replace
from itertools import groupby, pairwise
from math import sqrt
from statistics import fmean

import cocotb
from cocotb import Param

from burette.devices.link import LinkConfig, change_writes

from .harness.block import CLOCK_WRAP_NS, HURRIED, UNEVEN, bench
from .harness.frames import plain
from .harness.tops import BYTE_NS, LinkBench
from .harness.traffic import any_frames
from .models.channel import Channel

SLOT_NS = 10 * BYTE_NS


def packets(count: int) -> list[bytes]:
    return [plain(10) for _ in range(count)]


def random_settings() -> dict:
    choices = {
        "rate_bps": [0, 9_000_011, 27_000_001, 27_000_001, 10**9 + 7],
        "delay_ns": [0, 40_000, 300_001],
        "queue_bytes": [300, 2000],
        "jitter_ns": [0, 30_000, 500_000],
        "reorder": [False, True],
        "outage": [False, False, False, False, True],
        "loss": [0, 0.2],
        "good_to_bad": [0, 0.2],
        "burst_bytes": [0, 0, 500],
    }
    return {name: random.choice(values) for name, values in choices.items()}


@bench(conditions=[Param(HURRIED, "hurried"), Param(UNEVEN, "uneven")])
async def test_random_changes_under_random_traffic_agree_with_the_model(top, width, conditions):
    traffic = any_frames(280, mean_gap_ns=60_000, burst_share=0.2)
    changes = [random_settings() for _ in range(40)]
    link = LinkBench(top, width, conditions, epoch_ns=CLOCK_WRAP_NS - 3_000_000)
    await link.start(rate_bps=10**9 + 7, delay_ns=2_000_000, overhead_bytes=7, bad_to_good=0.4)
    await link.change(0, rate_bps=27_000_001, queue_bytes=2000, delay_ns=40_000)
    for index, (arrival_ns, frame) in enumerate(traffic):
        if index % 8 == 7:
            await link.change((link.now_ns + arrival_ns) // 2, **changes[index // 8])
        await link.send([frame], arrival_ns)
    await link.change(link.now_ns, rate_bps=27_000_001)
    counters = await link.finish()
    for fate in ("forwarded", "dropped_overflow", "dropped_loss", "dropped_outage"):
        assert counters[f"{fate}_packets"], fate
    assert link.frames != [frame for _, frame in traffic if frame in link.frames]


@cocotb.test()
@cocotb.parametrize(seed=[5, 6])
async def test_seed_alone_decides_which_packets_are_lost(top, seed):
    frames = packets(40)
    first = await LinkBench(top, 64, HURRIED).start(loss=0.5, seed=5)
    second = await LinkBench(top, 512, HURRIED).start(loss=0.5, seed=seed, jitter_ns=999)
    for link in (first, second):
        await link.send(frames)
        await link.finish()
    assert (first.frames == second.frames) == (seed == 5)


async def losses(top, count: int, **settings) -> list[bool]:
    link = await LinkBench(top, 64, HURRIED).start(rate_bps=None, peak_rate_bps=1e9, **settings)
    await link.stream(frames := [plain(0) for _ in range(count)])
    await link.drain()
    survivors = set(link.frames)
    return [frame not in survivors for frame in frames]


def assert_follows_the_chain(lost: list[bool], to_bad: float, to_good: float):
    """Within four standard deviations of a two-state chain that loses all of its bad state."""
    share, memory = to_bad / (to_bad + to_good), 1 - to_bad - to_good
    variance = share * (1 - share) * (1 + memory) / (1 - memory)
    assert abs(fmean(lost) - share) < 4 * sqrt(variance / len(lost))
    bursts = [len(list(run)) for is_lost, run in groupby(lost) if is_lost]
    assert abs(fmean(bursts) - 1 / to_good) < 4 * sqrt((1 - to_good) / len(bursts)) / to_good


@cocotb.test()
async def test_random_loss_has_its_rate_and_no_memory(top):
    assert_follows_the_chain(await losses(top, 2000, loss=0.3), to_bad=0.3, to_good=0.7)


@cocotb.test()
async def test_bursty_loss_has_the_chains_mean_and_burst_length(top):
    lost = await losses(top, 2000, good_to_bad=0.15, bad_to_good=0.3)
    assert_follows_the_chain(lost, to_bad=0.15, to_good=0.3)


def test_draws_give_the_ietf_bursty_loss_over_a_long_run():
    """Longer than the RTL can be simulated; the benches show that it makes the model's draws."""
    config = LinkConfig(1e6, 0, 0, good_to_bad=0.018, bad_to_good=0.645)
    channel = Channel([random.Random(seed).getrandbits(64) for seed in range(3)])
    lost = [channel.cross(config)[0] for _ in range(400_000)]
    assert_follows_the_chain(lost, to_bad=0.018, to_good=0.645)


@bench()
async def test_lost_packet_has_used_its_slot(top, width):
    link = await LinkBench(top, width).start(loss=1)
    await link.send(packets(5))
    await link.change(3 * SLOT_NS, loss=0)
    assert (await link.finish())["dropped_loss_packets"] == 3
    assert link.times_ns == [4 * SLOT_NS, 5 * SLOT_NS]


@bench()
async def test_outage_loses_what_finishes_in_it_and_spares_what_is_in_flight(top, width):
    link = await LinkBench(top, width).start(delay_ns=3 * SLOT_NS)
    await link.send(frames := packets(6))
    await link.change(2 * SLOT_NS, outage=True)
    await link.change(5 * SLOT_NS - 1, outage=False)
    assert (await link.finish())["dropped_outage_packets"] == 2
    assert link.frames == frames[:2] + frames[4:]


@bench()
async def test_jitter_keeps_order_unless_asked(top, width):
    link = await LinkBench(top, width).start(delay_ns=1000, jitter_ns=5 * SLOT_NS)
    await link.send(frames := packets(40))
    await link.finish()
    assert link.frames == frames
    extras_ns = [time_ns - 1000 - n * SLOT_NS for n, time_ns in enumerate(link.times_ns, 1)]
    assert 0 <= min(extras_ns) < 4 * SLOT_NS < max(extras_ns) < 5 * SLOT_NS
    assert any(first == second for first, second in pairwise(link.times_ns))


@bench()
async def test_reordering_gives_each_packet_its_own_jitter(top, width):
    link = await LinkBench(top, width).start(delay_ns=1000, jitter_ns=5 * SLOT_NS, reorder=True)
    await link.send(frames := packets(40))
    await link.finish()
    assert link.frames != frames
    assert link.times_ns == sorted(link.times_ns)
    departures_ns = dict(link.departures)
    extras_ns = [departures_ns[frame] - 1000 - n * SLOT_NS for n, frame in enumerate(frames, 1)]
    assert 0 <= min(extras_ns) < SLOT_NS < 4 * SLOT_NS < max(extras_ns) < 5 * SLOT_NS


@bench()
async def test_no_packet_overtakes_more_than_the_reorder_window(top, width):
    link = await LinkBench(top, width, UNEVEN).start(jitter_ns=10**9, reorder=True, loss=0.1)
    await link.send(frames := packets(60))
    await link.finish()
    order = [frames.index(frame) for frame in link.frames]
    furthest = max(early - min(order[place:]) for place, early in enumerate(order))
    assert 4 < furthest < int(link.dut.ReorderWindow.value)


@bench()
async def test_burst_credit_is_spent_once_and_earned_back_at_the_link_rate(top, width):
    link = await LinkBench(top, width).start(burst_bytes=35)
    await link.send(packets(5), at_ns=10**9)
    await link.send(packets(3), at_ns=10**9 + (15 + 20) * BYTE_NS)
    await link.finish()
    assert link.times_ns == [10**9 + n * BYTE_NS for n in (0, 0, 0, 5, 15, 35, 35, 45)]


@bench()
async def test_overhead_counts_against_rate_queue_and_counters(top, width):
    link = await LinkBench(top, width).start(overhead_bytes=24, queue_bytes=3 * 34 - 1)
    await link.send(packets(4))
    assert (await link.finish())["dropped_overflow_bytes"] == 34
    assert link.times_ns == [n * 34 * BYTE_NS for n in (1, 2, 3)]


@bench(rate_bps=[1_000_000, 32_000_000])
async def test_new_rate_applies_to_the_rest_of_the_packet_in_service(top, width, rate_bps):
    link = await LinkBench(top, width).start(later=({"rate_bps": rate_bps},))
    await link.send(packets(2))
    await link.change(4 * BYTE_NS, rate_bps=rate_bps)
    await link.finish()
    assert link.times_ns == [4 * BYTE_NS + left * 8 * 10**9 // rate_bps for left in (6, 16)]


@bench()
async def test_rate_of_zero_holds_the_queue_and_the_packet_in_service(top, width):
    link = await LinkBench(top, width).start(queue_bytes=20, delay_ns=SLOT_NS)
    await link.send(packets(2))
    await link.change(14 * BYTE_NS, rate_bps=0)
    await link.send(packets(3), at_ns=10**9)
    await link.change(10**12, rate_bps=4e6)
    assert (await link.finish())["dropped_overflow_packets"] == 1
    resumed_ns = [10**12 + left * 2 * BYTE_NS + SLOT_NS for left in (6, 16, 26)]
    assert link.times_ns == [2 * SLOT_NS, *resumed_ns]


@bench()
async def test_link_that_starts_at_rate_zero_saves_no_burst(top, width):
    link = await LinkBench(top, width).start(rate_bps=0, burst_bytes=100)
    await link.send(packets(2))
    await link.change(10**9, rate_bps=8e6)
    await link.finish()
    assert link.times_ns == [10**9 + SLOT_NS, 10**9 + 2 * SLOT_NS]


@bench()
async def test_new_delay_spares_packets_in_flight_and_keeps_order(top, width):
    link = await LinkBench(top, width).start(delay_ns=3 * SLOT_NS, later=({"delay_ns": 10**9},))
    await link.send(frames := packets(6))
    await link.change(SLOT_NS, delay_ns=0)
    await link.change(5 * SLOT_NS, delay_ns=10**9)
    await link.finish()
    assert link.departures[-1] == (frames[-1], 6 * SLOT_NS + 10**9)
    assert link.times_ns[:-1] == [n * SLOT_NS for n in (4, 4, 4, 4, 5)]


@bench()
async def test_staged_settings_do_nothing_until_they_are_applied(top, width):
    link = await LinkBench(top, width).start()
    config = link.model.config
    *staging, _ = change_writes(config, replace(config, rate_bps=1e6, delay_ns=5, outage=True))
    await link.on_bus(lambda bus: [bus.write(*write) for write in staging])
    await link.send(packets(2))
    await link.finish()
    assert link.times_ns == [SLOT_NS, 2 * SLOT_NS]
