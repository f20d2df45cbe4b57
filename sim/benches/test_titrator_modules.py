"""The modules of rtl/titrator/ below the titrator itself, one at a time."""

import random
from collections import deque

from cocotb.triggers import RisingEdge

from .harness.block import CLOCK_WRAP_NS
from .harness.frames import UDP_PORT, repair
from .harness.header_cases import header_cases
from .harness.leaf import Struct, leaf_bench, maybe, reset
from .harness.streams import beats_of
from .models.counts import Counts
from .models.flows import RANKS, Flows
from .models.headers import Header, classify, flow_of

KINDS = ["source", "repair", "other"]
TAG = Struct(run=8, generation=24)
HEADER = Struct(flow=16, kind=2, size=8, run=8, generation=24)
ABSORBED = Struct(kind=2, length=14, run=8, generation=24)
DEFERRED = Struct(size=8, run=8, generation=24, kind=2, length=14, arrival_ns=48)


def damaged_frames(count: int):
    for _ in range(count):
        frame = bytearray(repair(random.getrandbits(24), 1, 0, ipv6=maybe(0.3)))
        frame[random.randrange(12, len(frame))] ^= 1 << random.randrange(8)
        yield bytes(frame)


@leaf_bench
async def test_classifier_gives_each_beat_its_frames_header(top):
    classifier = await reset(top.classifier, udp_port_i=UDP_PORT)
    frames = [frame for _, frame, _ in header_cases()] + list(damaged_frames(150))
    beats = [
        (beat, min(16 * number, len(frame)), classify(frame, UDP_PORT), flow_of(frame))
        for frame in frames
        for number, beat in enumerate(beats_of(frame, 16), 1)
    ]
    inputs, outputs = deque(beats), deque(beats)
    async for _ in classifier.cycles(len(beats) * 3 // 2):
        beat, length, *_ = inputs[0] if inputs else beats[0]
        await classifier.apply(
            valid_i=bool(inputs) and maybe(0.9),
            data_i=beat.data,
            last_i=beat.last,
            length_i=length,
            ready_i=maybe(0.85),
        )
        if classifier.valid_i and classifier.ready_o:
            inputs.popleft()
        if classifier.valid_o and classifier.ready_i:
            beat, length, header, flow = outputs.popleft()
            passed = classifier.data_o, classifier.last_o, classifier.length_o
            assert passed == (beat.data, beat.last, length)
            found = HEADER.unpack(classifier.header_o)
            assert found.pop("flow") == flow
            assert KINDS[found["kind"]] == header.kind
            if header.kind == "repair":
                assert Header(**found | {"kind": "repair"}) == header
    assert not outputs
    assert classifier.settled_o


@leaf_bench
async def test_generation_counts_belong_to_one_run_and_generation(top):
    counts = await reset(top.generation_counts)
    await RisingEdge(counts.dut.ready_o)
    model = Counts(slots=4)
    generations = [0, 1, 4, 2**23 - 4, 2**23, 2**23 + 4, 2**24 - 4]
    headers = [Header(), Header()]
    async for _ in counts.cycles(800):
        for port in (0, 1):
            if maybe(0.5):
                kind, run = random.choice(KINDS[:2]), int(maybe(0.15))
                headers[port] = Header(kind, 0, run, random.choice(generations))
            counts.dut.tags_i[port].value = TAG.pack(**headers[port]._asdict())
        add, port = maybe(0.8), random.randrange(2)
        await counts.apply(add_i=add, port_i=port, repair_i=headers[port].kind == "repair")
        assert [int(count.value) for count in counts.dut.counts_o] == list(map(model.of, headers))
        if add:
            model.add(headers[port])


@leaf_bench
async def test_generation_count_starts_clear_and_stops_at_511(top):
    for port in (0, 1):
        top.generation_counts.tags_i[port].value = 0
    counts = await reset(top.generation_counts, add_i=0, repair_i=0)
    await RisingEdge(counts.dut.ready_o)
    async for cycle in counts.cycles(515):
        await counts.apply(add_i=1)
        assert int(counts.dut.counts_o[0].value) == min(cycle, 511)


@leaf_bench
async def test_gate_gives_the_rules_verdict_around_every_boundary(top):
    gate = await reset(top.gate, timeout_ns_i=1000, residual_limit_i=500, overhead_i=4)
    async for _ in gate.cycles(5):  # while it clears its table
        pass
    admitted, verdicts = Counts(slots=4), set()
    async for cycle in gate.cycles(900):
        absorbed = Header(random.choice(["source", "other"]), generation=cycle // 15)
        waiting = Header(
            random.choice([*KINDS, "repair"]), random.randint(1, 3), generation=cycle // 15
        )
        margin, age_ns = random.randrange(3), random.choice([0, 999, 1000, 1000, 1001, 2**47])
        now_ns, used_bytes = random.randrange(2000), random.choice([0, 399, 400, 401])
        # The shock absorber can hold packets while its head is still on the way from memory.
        absorber, has_deferred = random.choice(["empty", "empty", "fetching", "valid"]), maybe(0.8)
        full, ready = maybe(0.1), maybe(0.9)
        await gate.apply(
            now_i=now_ns,
            margin_i=margin,
            shock_absorber_empty_i=absorber == "empty",
            absorbed_valid_i=absorber == "valid",
            absorbed_i=ABSORBED.pack(
                kind=KINDS.index(absorbed.kind), length=110, generation=absorbed.generation
            ),
            deferred_valid_i=has_deferred,
            deferred_i=DEFERRED.pack(
                **waiting._asdict() | {"kind": KINDS.index(waiting.kind)},
                length=110,
                arrival_ns=(now_ns - age_ns) % CLOCK_WRAP_NS,
            ),
            residual_empty_i=used_bytes == 0,
            residual_full_i=full,
            residual_bytes_i=used_bytes,
            residual_ready_i=ready,
        )
        room = ready and (used_bytes == 0 or (used_bytes + 100 <= 500 and not full))
        if not has_deferred:
            verdict = "none"
        elif age_ns > 1000:
            verdict = "stale"
        elif waiting.kind == "repair" and admitted.of(waiting) >= waiting.size + margin:
            verdict = "surplus"
        else:
            verdict = "admit" if room and absorber == "empty" else "wait"
        verdicts.add(verdict)
        assert gate.admit_deferred_o == (verdict == "admit")
        assert gate.drop_deferred_o == (verdict in ("stale", "surplus"))
        assert not gate.drop_deferred_o or gate.stale_o == (verdict == "stale")
        assert gate.admit_absorbed_o == (room and absorber == "valid")
        if verdict == "admit" and waiting.kind != "other":
            admitted.add(waiting)
        elif gate.admit_absorbed_o and absorbed.kind == "source":
            admitted.add(absorbed)
    assert verdicts == {"none", "stale", "surplus", "admit", "wait"}


@leaf_bench
async def test_flow_meter_ranks_flows_as_leaky_buckets_do(top):
    meter = await reset(top.flow_meter, light_limit_i=150, horizon_i=600, add_i=0)
    await RisingEdge(meter.dut.ready_o)
    model, steps, last = Flows(slots=4, light_limit=150, horizon=600), set(), {}
    async for _ in meter.cycles(1500):
        flow = random.choices([1, 2, 3, 4], [1, 3, 9, 2])[0]
        size, demote = random.randrange(3 if flow == 2 else 200), maybe(0.05)
        await meter.apply(flow_i=flow, add_i=1, bytes_i=size, demote_i=demote)
        assert RANKS[meter.rank_o] == model.rank(flow)
        steps.add((last.get(flow), meter.rank_o))
        last[flow] = meter.rank_o
        model.add(flow, size, demote)
    assert steps >= {(0, 1), (1, 2), (1, 0), (2, 0)}


@leaf_bench
async def test_triage_keeps_a_frame_in_the_lane_of_its_first_beat(top):
    levels = {"express_level_i": 10, "spill_level_i": 20, "burst_level_i": 30, "horizon_i": 99}
    triage = await reset(top.triage, **levels)
    lanes, lane = ["absorber", "redundancy", "express"], None
    async for _ in triage.cycles(600):
        kind, rank = random.choice([*KINDS, "other"]), random.choice(RANKS)
        held, residual = random.choice([19, 20, 29, 30]), random.choice([9, 10])
        beat, last = maybe(0.8), maybe(0.6)
        await triage.apply(
            beat_i=beat,
            last_i=last,
            kind_i=KINDS.index(kind),
            rank_i=RANKS.index(rank),
            absorber_bytes_i=held - residual,
            residual_bytes_i=residual,
        )
        level = 30 if (kind, rank) == ("other", "established") else 20
        if (kind, rank, residual) == ("other", "light", 9):
            fresh = "express"
        else:
            fresh = "redundancy" if kind == "repair" or held >= level else "absorber"
        assert lanes[triage.lane_o] == (lane or fresh)
        if beat:
            lane = None if last else lane or fresh
