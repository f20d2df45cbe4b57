"""Spill, the express lane and the pause. Every bench also ends in a check by the model."""

from cocotb import Param

from .harness.block import CLOCK_WRAP_NS, HURRIED, ROUGH, bench
from .harness.frames import flow
from .harness.tops import BYTE_NS, TitratorBench
from .harness.traffic import flow_frames

SLOT_NS = 50 * BYTE_NS


@bench(conditions=[Param(HURRIED, "hurried"), Param(ROUGH, "rough")])
async def test_random_flows_agree_with_the_model(top, width, conditions):
    traffic = flow_frames(240, mean_gap_ns=30_000)
    titrator = TitratorBench(top, width, conditions, epoch_ns=CLOCK_WRAP_NS - 1_000_000)
    await titrator.start(
        rate_bps=27_000_001,
        shock_absorber_bytes=1500,
        express_level_bytes=1200,
        spill_level_bytes=1400,
        burst_level_bytes=2200,
        growing_reserve_bytes=200,
        light_flow_bytes=300,
        horizon_bytes=1000,
        residual_bytes=150,
        redundancy_bytes=2000,
        timeout_ns=1_200_000,
        overhead_bytes=3,
    )
    await titrator.play(traffic)
    counters = await titrator.finish()
    for name in ("expressed", "spilled", "spill_dropped_stale", "other_dropped_overflow"):
        assert counters[f"{name}_packets"], name


@bench()
async def test_overflow_waits_until_the_link_is_free(top, width):
    titrator = await TitratorBench(top, width).start(spill_level_bytes=150)
    first, later = [flow(1) for _ in range(6)], flow(1)
    await titrator.send(first)  # on the link, in the residual queue, two absorbed, two spilled
    await titrator.send([later], at_ns=SLOT_NS)
    assert (await titrator.finish())["spilled_packets"] == 2
    assert titrator.frames == [*first[:4], later, *first[4:]]


@bench()
async def test_light_flow_overtakes_one_that_has_sent_its_limit(top, width):
    titrator = TitratorBench(top, width)
    await titrator.start(express_level_bytes=1000, light_flow_bytes=120, horizon_bytes=10_000)
    heavy, light = [flow(1) for _ in range(6)], flow(2)
    await titrator.send([*heavy, light])
    await titrator.finish()
    assert titrator.frames == [*heavy[:3], light, *heavy[3:]]


@bench()
async def test_flood_of_light_flows_leaves_heavy_ones_their_turn(top, width):
    titrator = TitratorBench(top, width)
    await titrator.start(
        express_level_bytes=150, light_flow_bytes=40, horizon_bytes=10_000, residual_bytes=100
    )
    heavy = [flow(0) for _ in range(8)]
    await titrator.send(heavy)
    for slot in range(16):
        await titrator.send([flow(1 + slot, 25), flow(101 + slot, 25)], at_ns=slot * SLOT_NS)
    await titrator.finish()
    left_ns = dict(titrator.departures)
    assert left_ns[heavy[-1]] <= (2 * len(heavy) + 3) * SLOT_NS


@bench(standing=[False, True])
async def test_established_flow_is_spared_in_a_burst_but_not_in_a_standing_queue(
    top, width, standing
):
    titrator = TitratorBench(top, width)
    await titrator.start(
        spill_level_bytes=200, burst_level_bytes=400, growing_reserve_bytes=50, horizon_bytes=300
    )
    for slot in range(8):
        await titrator.send([flow(1)], at_ns=slot * SLOT_NS)
    await titrator.send([flow(1) for _ in range(4)])
    for slot in range(8, 8 + 6 * standing):
        await titrator.send([flow(1)], at_ns=slot * SLOT_NS)
    before = await titrator.check()
    # The first growing frame is within the reserve.
    growing, established = [flow(2), flow(2)], flow(1)
    await titrator.send([*growing, established])
    counters = await titrator.finish()
    assert counters["spilled_packets"] - before["spilled_packets"] == 1 + standing
    last = [growing[1], established] if standing else [established, growing[1]]
    assert titrator.frames[-3:] == [growing[0], *last]


@bench()
async def test_pause_takes_exactly_its_length_from_the_link(top, width):
    titrator = await TitratorBench(top, width).start()
    await titrator.send([flow(1), flow(1)])
    await titrator.pause(1000, [flow(1)], until_ns=1000 + 3 * SLOT_NS)
    await titrator.pause(9 * SLOT_NS, [flow(1)], until_ns=10 * SLOT_NS)
    await titrator.finish()
    assert titrator.times_ns == [0, 4 * SLOT_NS, 5 * SLOT_NS, 10 * SLOT_NS]
