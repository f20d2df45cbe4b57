"""The modules of rtl/link/ below the link itself, one at a time."""

import random
from collections import deque

from burette.devices.link import LinkConfig

from .harness.block import CLOCK_WRAP_NS
from .harness.leaf import FLYING, READ_ORDER, leaf_bench, maybe, reset
from .models.channel import Channel, chance


@leaf_bench
async def test_channel_draws_once_a_frame_from_its_seeds(top):
    config = LinkConfig(
        None, 2**39 + 5, 0, 0.1, jitter_ns=2**40 - 1, good_to_bad=0.1, bad_to_good=0.3, bad_loss=0.8
    )
    seeds = [random.getrandbits(64) for _ in range(3)]
    channel = await reset(
        top.channel,
        **dict(zip(["loss_seed_i", "state_seed_i", "jitter_seed_i"], seeds, strict=True)),
        delay_ns_i=config.delay_ns,
        jitter_ns_i=config.jitter_ns,
        good_loss_i=chance(config.loss),
        bad_loss_i=chance(config.bad_loss),
        good_to_bad_i=chance(config.good_to_bad),
        bad_to_good_i=chance(config.bad_to_good),
    )
    expected = deque()
    async for cycle in channel.cycles(600):
        if reseed := cycle % 300 == 0:
            model = Channel(seeds)
        ready, reorder = maybe(0.7), maybe(0.5)
        valid = not reseed and (ready or not channel.valid_o) and maybe(0.8)
        finish_ns = random.getrandbits(48)
        await channel.apply(
            valid_i=valid,
            ready_i=ready,
            reseed_i=reseed,
            reorder_i=reorder,
            length_i=cycle,
            finish_ns_i=finish_ns,
        )
        assert channel.valid_o == bool(expected)
        if ready and expected:
            assert channel.frame_o == expected.popleft()
        if valid:
            lost, jitter_ns = model.cross(config)
            assert channel.lost_o == lost
            linger_ns = jitter_ns if reorder else 0
            due_ns = finish_ns + (0 if lost else config.delay_ns + jitter_ns - linger_ns)
            expected.append(
                FLYING.pack(linger_ns=linger_ns, lost=lost, length=cycle, due_ns=due_ns)
            )


@leaf_bench
async def test_departure_heap_gives_the_earliest_first_and_keeps_the_order_of_equals(top):
    heap = await reset(top.departure_heap)
    held, serial, sizes = [], 0, set()
    async for cycle in heap.cycles(1500):
        if not heap.ready_o:
            await heap.apply(push_i=0, pop_i=0)
            continue
        sizes.add(len(held))
        assert heap.valid_o == bool(held)
        if held:
            time_ns, first = min(held)
            assert (heap.departure_ns_o, heap.serial_o) == (time_ns % CLOCK_WRAP_NS, first % 32)
        in_span = all(serial - other < 16 for _, other in held)
        push = in_span and (cycle % 500 < 250 or maybe(0.6))
        time_ns = random.randrange(-4, 4)  # across the clock's wrap
        await heap.apply(
            push_i=push,
            pop_i=bool(held) and not push,
            departure_ns_i=time_ns % CLOCK_WRAP_NS,
            serial_i=serial % 32,
        )
        if push:
            held.append((time_ns, serial))
            serial += 1
        elif held:
            held.remove(min(held))
    assert sizes == set(range(17))


@leaf_bench
async def test_line_exit_reorders_within_its_window_and_frees_the_ring_in_order(top):
    exit_ = await reset(top.line_exit, ring_words_i=9, line_settled_i=1)
    # Each frame is two words long. The window is four frames, so the fifth waits for the first.
    line = deque(
        FLYING.pack(length=16, due_ns=due_ns, linger_ns=linger_ns, lost=lost)
        for due_ns, linger_ns, lost in [(10, 50, 0), (20, 5, 0), (21, 0, 1), (25, 0, 0), (30, 3, 0)]
    )
    sent, freed = [], []
    async for now_ns in exit_.cycles(120):
        await exit_.apply(
            now_i=now_ns, valid_i=bool(line), head_i=line[0] if line else 0, ready_i=maybe(0.7)
        )
        if exit_.pop_o:
            line.popleft()
        if exit_.push_o:
            order = READ_ORDER.unpack(exit_.order_o)
            freed.append(order["free_offset"])
            if order["length"]:
                assert order["departure_ns"] <= now_ns
                sent.append((order["offset"], order["departure_ns"]))
    assert sent == [(2, 25), (6, 25), (0, 60), (8, 63)]
    assert freed[:3] == [0, 0, 0]
    assert list(dict.fromkeys(freed)) == [0, 2, 4, 6, 8, 10 % 9]
    assert (exit_.settled_o, exit_.event_valid_o) == (1, 0)
