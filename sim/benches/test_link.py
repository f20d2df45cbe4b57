"""The link's queue, serializer and delay line. Every bench also ends in a check by the model."""

import random
from fractions import Fraction

from cocotb import Param

from .harness.block import CLOCK_WRAP_NS, HURRIED, ROUGH, UNEVEN, bench
from .harness.frames import plain
from .harness.tops import BYTE_NS, LinkBench
from .harness.traffic import any_frames

DELAY_NS = 250_000_000


@bench(conditions=[Param(HURRIED, "hurried"), Param(ROUGH, "rough")])
async def test_random_traffic_agrees_with_the_model(top, width, conditions):
    traffic = any_frames(300, mean_gap_ns=50_000)
    link = LinkBench(top, width, conditions, epoch_ns=CLOCK_WRAP_NS - 3_000_000)
    await link.start(
        rate_bps=27_000_001, delay_ns=700_000, queue_bytes=2000, loss=0.08, overhead_bytes=5
    )
    await link.play(traffic)
    counters = await link.finish()
    for fate in ("forwarded", "dropped_length", "dropped_overflow", "dropped_loss"):
        assert counters[f"{fate}_packets"]
    assert all(port.words_read for port in link.descriptor_memory.ports)
    assert link.now_ns > 3_000_000


@bench(ring=["frame_ring", "queue_ring", "line_ring"])
async def test_full_ring_drops_frames_and_corrupts_none(top, width, ring):
    traffic = any_frames(130, mean_gap_ns=150_000)
    link = await LinkBench(top, width, UNEVEN).start(delay_ns=1_500_000, loss=0.1)
    words = {"frame_ring": 2000 // link.word_bytes, "queue_ring": 27, "line_ring": 37}
    await link.shrink(**{ring: words[ring]})
    await link.play(traffic)
    assert (await link.finish())["dropped_memory_packets"]


@bench()
async def test_packet_leaves_after_its_slot_and_the_delay(top, width):
    link = await LinkBench(top, width).start(rate_bps=16e6, delay_ns=DELAY_NS)
    await link.send([plain(1500)], at_ns=123)
    await link.advance(123 + 750_000 + DELAY_NS - 1)
    assert not link.departures
    await link.advance(123 + 750_000 + DELAY_NS)
    assert link.times_ns == [123 + 750_000 + DELAY_NS]
    await link.finish()


@bench()
async def test_tail_drop_comes_at_the_exact_byte(top, width):
    link = await LinkBench(top, width).start(queue_bytes=100)
    too_large, serving, queued, one_over, exact, extra = map(plain, (101, 100, 60, 41, 40, 1))
    await link.send([too_large, serving, queued, one_over, exact, extra])
    counters = await link.finish()
    assert link.frames == [serving, queued, exact]
    assert counters["dropped_overflow_bytes"] == 101 + 41 + 1


@bench()
async def test_queue_has_room_from_the_instant_that_a_slot_ends(top, width):
    link = await LinkBench(top, width).start(queue_bytes=50)
    serving, queued, early, punctual = (plain(50) for _ in range(4))
    await link.send([serving, queued])
    await link.send([early], 50 * BYTE_NS - 1)
    await link.send([punctual], 50 * BYTE_NS)
    await link.finish()
    assert link.frames == [serving, queued, punctual]


@bench()
async def test_burst_after_a_silence_gets_no_credit(top, width):
    link = await LinkBench(top, width).start()
    await link.send([plain(50)])
    await link.send([plain(50) for _ in range(5)], at_ns=10**10)
    await link.finish()
    assert link.times_ns[1:] == [10**10 + n * 50 * BYTE_NS for n in range(1, 6)]


@bench()
async def test_packets_in_flight_do_not_count_against_the_queue(top, width):
    link = await LinkBench(top, width).start(queue_bytes=50, delay_ns=DELAY_NS)
    for index in range(40):
        await link.send([plain(50)], index * 50 * BYTE_NS)
    assert (await link.check())["in_flight_bytes"] == 40 * 50
    assert (await link.finish())["forwarded_packets"] == 40


@bench(rate_bps=[1201, 27_000_001, 99_999_999_977])
async def test_departures_stay_within_a_nanosecond_of_the_true_time(top, width, rate_bps):
    link = await LinkBench(top, width).start(rate_bps=rate_bps, overhead_bytes=400)
    sizes = [random.randrange(20) for _ in range(100)]
    await link.send(map(plain, sizes))
    await link.finish()
    sent_bytes = 0
    for size, time_ns in zip(sizes, link.times_ns, strict=True):
        sent_bytes += size + 400
        error_ns = time_ns - Fraction(sent_bytes * 8 * 10**9, rate_bps)
        assert -Fraction(sent_bytes, 2**40) <= error_ns < 1


@bench()
async def test_unlimited_rate_is_a_pure_delay(top, width):
    link = LinkBench(top, width)
    await link.start(rate_bps=None, peak_rate_bps=1e9, queue_bytes=0, delay_ns=80_000)
    await link.send([plain(100) for _ in range(30)], at_ns=5)
    await link.finish()
    assert link.times_ns == [80_005] * 30


@bench()
async def test_frames_of_14_to_9216_bytes_pass_and_no_others(top, width):
    link = await LinkBench(top, width).start()
    frames = [random.randbytes(length) for length in (0, 13, 14, 9217, 9216, 2**14 + 64, 64)]
    await link.send(frames)
    assert (await link.finish())["dropped_length_packets"] == 4
    assert link.frames == frames[2::2]


@bench()
async def test_silence_longer_than_the_clock_wraps_leaves_no_trace(top, width):
    link = await LinkBench(top, width).start(delay_ns=1000)
    arrivals_ns = [0, CLOCK_WRAP_NS // 2 + 60_000, CLOCK_WRAP_NS * 3 // 2 + 60_010]
    for arrival_ns in arrivals_ns:
        await link.send([plain(50)], arrival_ns)
        await link.advance(arrival_ns + 10**6)
    await link.finish()
    assert link.times_ns == [arrival_ns + 50 * BYTE_NS + 1000 for arrival_ns in arrivals_ns]
