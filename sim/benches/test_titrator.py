"""The titration rule. Every bench also ends in a check by the model."""

from collections import Counter

from cocotb import Param

from .harness.block import CLOCK_WRAP_NS, HURRIED, ROUGH, UNEVEN, bench, named
from .harness.frames import UDP_PORT, plain, repair, source
from .harness.header_cases import header_cases
from .harness.tops import BYTE_NS, TitratorBench
from .harness.traffic import coded_frames
from .models.headers import classify

SLOT_NS = 50 * BYTE_NS


def blockers() -> list[bytes]:
    """One takes the link for a slot and one fills the residual queue, so what follows waits."""
    return [plain(50), plain(50)]


@bench(conditions=[Param(HURRIED, "hurried"), Param(ROUGH, "rough")])
async def test_random_traffic_agrees_with_the_model(top, width, conditions):
    traffic = coded_frames(360, mean_gap_ns=20_000)
    # Each margin meets each width and each kind of neighbour once.
    margin = int((width == 64) == (conditions is ROUGH))
    titrator = TitratorBench(top, width, conditions, epoch_ns=CLOCK_WRAP_NS - 1_000_000)
    await titrator.start(
        rate_bps=27_000_001,
        shock_absorber_bytes=1100,
        residual_bytes=1200 if margin else 150,
        redundancy_bytes=2000,
        timeout_ns=900_000,
        margin=margin,
        overhead_bytes=3,
    )
    await titrator.play(traffic)
    counters = await titrator.finish()
    for kind in ("source", "repair", "other"):
        assert counters[f"{kind}_forwarded_packets"], kind
        assert counters[f"{kind}_dropped_overflow_packets"], kind
    for verdict in ("refused", "surplus", "stale"):
        assert counters[f"repair_dropped_{verdict}_packets"], verdict
    assert all(port.words_read for port in titrator.descriptor_memory.ports[: 2 + bool(margin)])
    assert titrator.now_ns > 1_000_000


@bench(rings=named("frames", "descriptors"))
async def test_full_ring_drops_frames_and_corrupts_none(top, width, rings):
    traffic = coded_frames(120, mean_gap_ns=30_000)
    titrator = await TitratorBench(top, width, UNEVEN).start(residual_bytes=400)
    if rings == "frames":
        words = 1200 // titrator.word_bytes
        await titrator.shrink(main_frame_ring=words, repair_frame_ring=words)
    else:
        await titrator.shrink(shock_absorber_ring=21, redundancy_ring=19, residual_ring=3)
    await titrator.play(traffic)
    counters = await titrator.finish()
    for kind in ("source", "repair", "other"):
        assert counters[f"{kind}_dropped_memory_packets"], kind


@bench()
async def test_packets_leave_at_the_link_rate_with_no_credit(top, width):
    titrator = await TitratorBench(top, width).start(rate_bps=3e6, overhead_bytes=20)
    await titrator.send([plain(50) for _ in range(30)], at_ns=10**9)
    await titrator.finish()
    assert titrator.times_ns == [10**9 - (-n * 70 * 8000 // 3) for n in range(30)]


@bench()
async def test_source_overtakes_waiting_repair(top, width):
    titrator = await TitratorBench(top, width).start()
    waiting, later = repair(1, size=5), [source(2), plain(50), source(2)]
    await titrator.send([*blockers(), waiting, later[0]])
    await titrator.send(later[1:], at_ns=SLOT_NS + 1)
    await titrator.finish()
    assert titrator.frames[2:] == [*later, waiting]


@bench()
async def test_small_repair_waits_behind_a_source_packet_that_has_no_room(top, width):
    titrator = await TitratorBench(top, width).start(residual_bytes=100)
    large, small = source(1, ip_bytes=100), repair(1, size=5, ip_bytes=40)
    await titrator.send([*blockers(), large, small])
    await titrator.finish()
    assert titrator.frames[2:] == [large, small]


@bench(margin=[0, 2])
async def test_repair_is_surplus_from_size_plus_margin_packets(top, width, margin):
    titrator = await TitratorBench(top, width).start(margin=margin)
    # The repair comes first, so none is refused; three of four source packets then overtake it.
    repairs = [repair(1, size=4) for _ in range(4)]
    await titrator.send([*blockers(), *repairs, source(1), source(1), source(1)])
    counters = await titrator.finish()
    assert titrator.frames[5:] == repairs[: 1 + margin]
    assert counters["repair_dropped_surplus_packets"] == 3 - margin


@bench(margin=[0, 2])
async def test_repair_is_refused_once_size_plus_margin_packets_are_in(top, width, margin):
    titrator = await TitratorBench(top, width).start(margin=margin)
    await titrator.send([*blockers(), source(1), source(1), source(1)])
    await titrator.send([repair(1, size=4) for _ in range(5)])
    counters = await titrator.check()
    assert counters["redundancy_packets"] == 1 + margin
    assert counters["repair_dropped_refused_packets"] == 4 - margin
    assert (await titrator.finish())["repair_forwarded_packets"] == 1 + margin


@bench()
async def test_repair_replaces_exactly_the_source_that_overflowed(top, width):
    titrator = await TitratorBench(top, width).start(shock_absorber_bytes=200)
    await titrator.send([source(1) for _ in range(9)] + [repair(1, size=9) for _ in range(6)])
    counters = await titrator.finish()
    assert counters["source_dropped_overflow_packets"] == 9 - 2 - 4
    assert counters["repair_forwarded_packets"] == 9 - 2 - 4


@bench()
async def test_short_generation_is_judged_by_its_true_size(top, width):
    titrator = await TitratorBench(top, width).start()
    needed = repair(3, size=2)
    await titrator.send([source(1), repair(1, size=1), source(2), source(2), repair(2, size=2)])
    await titrator.send([source(3), needed, repair(3, size=2)])
    assert (await titrator.finish())["repair_forwarded_packets"] == 1
    assert titrator.frames[-1] == needed


@bench(late_ns=[0, 1], epoch_ns=[0, Param(CLOCK_WRAP_NS - 2000, "wrap")])
async def test_repair_is_stale_one_nanosecond_past_the_timeout(top, width, late_ns, epoch_ns):
    titrator = TitratorBench(top, width, epoch_ns=epoch_ns)
    await titrator.start(timeout_ns=SLOT_NS - 1000 - late_ns)
    await titrator.send(blockers())
    await titrator.send([repair(1, size=1)], at_ns=1000)  # its turn comes at SLOT_NS
    counters = await titrator.finish()
    assert counters["repair_dropped_stale_packets"] == late_ns
    assert counters["repair_forwarded_packets"] == 1 - late_ns


@bench()
async def test_dropped_repair_uses_no_link_time(top, width):
    titrator = await TitratorBench(top, width).start(timeout_ns=SLOT_NS)
    stale, surplus, needed = repair(1, size=1), repair(2, size=1), repair(3, size=1)
    await titrator.send([*blockers(), stale])
    await titrator.send([surplus, source(2)], at_ns=SLOT_NS - 1)
    await titrator.send([needed], at_ns=SLOT_NS)
    await titrator.finish()
    assert titrator.departures[3:] == [(needed, 3 * SLOT_NS)]


@bench(buffer=named("shock_absorber", "redundancy"))
async def test_tail_drop_comes_at_the_exact_byte(top, width, buffer):
    titrator = await TitratorBench(top, width).start(**{f"{buffer}_bytes": 100})
    first, one_over, exact = (
        repair(1, 9, size) if buffer == "redundancy" else source(1, size) for size in (60, 41, 40)
    )
    await titrator.send([*blockers(), first, one_over, exact])
    await titrator.finish()
    assert titrator.frames[2:] == [first, exact]


@bench()
async def test_longest_frame_passes_a_shorter_residual_queue(top, width):
    titrator = await TitratorBench(top, width).start(residual_bytes=50)
    frames = [*blockers(), source(1, 9202), repair(1, 2, 300)]
    too_long = [source(2, 9203), repair(2, 2, 9203)]
    await titrator.send([*frames, *too_long, bytes(13)])
    counters = await titrator.finish()
    assert titrator.frames == frames
    lengths = [counters[f"{kind}_dropped_length_packets"] for kind in ("source", "repair", "other")]
    assert lengths == [1, 1, 1]


@bench(successor=named("reused_slot", "wrapped", "restarted"))
async def test_generation_inherits_no_count_from_its_slot(top, width, successor):
    titrator = await TitratorBench(top, width).start()
    first, (second, run) = {
        "reused_slot": (5, (5 + titrator.slots, 7)),
        "wrapped": (2**24 - titrator.slots, (0, 7)),
        "restarted": (5, (5, 8)),
    }[successor]
    await titrator.send([source(first, run=7) for _ in range(3)])
    await titrator.send([repair(second, size=2, run=run) for _ in range(3)])
    counters = await titrator.finish()
    assert counters["repair_forwarded_packets"] == 2
    assert counters["repair_dropped_refused_packets"] == 1


@bench()
async def test_late_repair_does_not_wipe_the_count_of_a_newer_generation(top, width):
    titrator = await TitratorBench(top, width).start()
    late = repair(-titrator.slots, size=1)
    await titrator.send([source(0), late, repair(0, size=1)])
    await titrator.finish()
    assert titrator.frames[1:] == [late]


@bench()
async def test_only_a_whole_header_of_version_1_makes_a_frame_coded(top, width):
    titrator = await TitratorBench(top, width).start(margin=100)
    expected = Counter()
    for description, frame, kind in header_cases():
        await titrator.send([frame])
        assert classify(frame, UDP_PORT).kind == kind, description
        expected[f"{kind}_forwarded_packets"] += 1
        expected[f"{kind}_forwarded_bytes"] += len(frame) - 14
    assert await titrator.finish() >= expected
