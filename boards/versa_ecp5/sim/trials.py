"""Loads the simulated board, and compares what leaves it with an ideal link.

Sizes and rates count a frame from its destination address to the end of its payload.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
from sim.benches.harness.frames import plain, source

from boards.versa_ecp5.sim.board import BYTE_NS, FRAMING_BYTES, SimulatedBoard, Timed, WireError
from burette.devices.registers import ETHERNET_HEADER_BYTES
from burette.experiments.linktest.judge import judge
from burette.experiments.linktest.plan import PING_BYTES, Floats, Plan
from burette.experiments.linktest.recording import Recording
from burette.experiments.linktest.results import Judgement
from burette.settings.limits import MTU_BYTES
from burette.settings.loading import load_scenario
from burette.settings.modes import Mode
from burette.settings.scenario import Scenario

WAYS = ("down", "up")
FULL_FRAME_BYTES = MTU_BYTES + ETHERNET_HEADER_BYTES
SETTLE_NS = 100_000  # ample for a frame to cross the board

# A queue has 16 descriptors on the chip. Small frames of this many bytes put most in the DRAM.
_STANDING_BYTES = 12_000
_LEAD_IN_SPEED = 1.5
_LEAD_IN_FRAMES = round(_STANDING_BYTES / FULL_FRAME_BYTES / (1 - 1 / _LEAD_IN_SPEED))
_MOST_SLIP_NS = 5000


class Overload(Exception):
    """The board does not hold a rate."""


@dataclass(frozen=True)
class Passage:
    """Each array has an entry for each frame sent, in nanoseconds."""

    arrived: Floats
    """When its last byte reached the board."""
    left: Floats
    """When its first byte left; NaN if it never did."""
    lag: Floats
    """How much later that was than on an ideal link that had only the delivered frames."""

    @property
    def lost(self) -> int:
        return int(np.isnan(self.left).sum())


def passage(sent: Sequence[Timed], out: Sequence[Timed], rate_bps: float, delay_ns: int) -> Passage:
    """What left must be frames that were sent, in order and the same in every byte."""
    left, lag = np.full(len(sent), np.nan), np.full(len(sent), np.nan)
    unmatched, finish_ns = iter(enumerate(sent)), 0.0
    for left_ns, frame in out:
        number = next((n for n, candidate in unmatched if candidate.frame == frame), None)
        if number is None:
            raise WireError(f"the frame at {left_ns} ns is changed or out of order: {frame.hex()}")
        finish_ns = max(finish_ns, sent[number].time_ns) + len(frame) * 8e9 / rate_bps
        left[number], lag[number] = left_ns, left_ns - finish_ns - delay_ns
    return Passage(np.array([frame.time_ns for frame in sent], float), left, lag)


def line_rate_bps(frame_bytes: int) -> float:
    return 1e9 * frame_bytes / (frame_bytes + FRAMING_BYTES)


def link_of(rate_bps: float, delay_ns: int, *more: str) -> Scenario:
    link = [f"link.rate={round(rate_bps)} b/s", f"link.delay={delay_ns / 1e3} us"]
    return load_scenario("geo-16", [*link, f"link.overhead={ETHERNET_HEADER_BYTES} B", *more])


def carry(
    board: SimulatedBoard, mode: Mode, rate_bps: float, delay_ns: int, sizes: Sequence[int]
) -> dict[str, Passage]:
    """Offers each direction source packets in frames of these sizes, at exactly the link's rate.

    Full-size frames go first, and faster, which leaves a standing queue.
    """
    residual = f"titrator.residual={_STANDING_BYTES // 2} B"
    board.apply(link_of(rate_bps, delay_ns, residual), mode)
    sizes = [*[FULL_FRAME_BYTES] * _LEAD_IN_FRAMES, *sizes]
    slots_ns = np.array(sizes) * 8e9 / rate_bps
    gaps_ns = slots_ns / np.where(np.arange(len(sizes)) < _LEAD_IN_FRAMES, _LEAD_IN_SPEED, 1)
    start_ns = board.now_ns
    times_ns = (start_ns + np.cumsum(gaps_ns) - gaps_ns).round().astype(int).tolist()
    sent = {}
    for way in WAYS:
        frames = (source(n // 60, size - ETHERNET_HEADER_BYTES) for n, size in enumerate(sizes))
        sent[way] = board.send(way, map(Timed, times_ns, frames))
    board.run(start_ns + round(slots_ns.sum()) + delay_ns + 2 * SETTLE_NS)
    return {way: passage(sent[way], board.take(way), rate_bps, delay_ns) for way in WAYS}


def hold(
    board: SimulatedBoard,
    mode: Mode,
    rate_bps: float,
    frame_bytes: int,
    delay_ns: int,
    loaded_ns: int,
) -> float:
    """The longest lag of a frame at this rate in both directions. Raises Overload if it fails.

    For `loaded_ns`, frames enter and leave together. None may be lost, and since buffers hide a
    small deficit, the frames must not slip further behind their times either.
    """
    slot_ns = frame_bytes * 8e9 / rate_bps
    loaded = ceil(loaded_ns / slot_ns)
    waiting = ceil(delay_ns / slot_ns + _STANDING_BYTES / frame_bytes)
    passages = carry(board, mode, rate_bps, delay_ns, [frame_bytes] * (loaded + waiting))
    for way, result in passages.items():
        if result.lost:
            raise Overload(f"{way}: {result.lost} of {len(result.left)} frames were lost or late")
        _, second, _, last = np.array_split(result.lag[_LEAD_IN_FRAMES:][:loaded], 4)
        if (slip_ns := last.min() - second.min()) > _MOST_SLIP_NS:
            raise Overload(f"{way}: the frames slipped by {slip_ns:.0f} ns")
    return max(float(result.lag.max()) for result in passages.values())


def link_test(board: SimulatedBoard, plan: Plan) -> tuple[Judgement, Passage]:
    """The four stages, down a link from `link_of` that is already set up."""
    wait_ns = round((plan.rtt_s / 2 + plan.queue_s) * 1e9) + SETTLE_NS
    pings = {way: board.send(way, [Timed(0, plain(PING_BYTES))]) for way in WAYS}
    start_ns = board.run(board.now_ns + wait_ns)
    out_s, back_s = ((board.take(way)[0].time_ns - pings[way][0].time_ns) / 1e9 for way in WAYS)
    schedule = (
        Timed(start_ns + round(due * 1e9), plain(plan.packet_bytes)) for due in plan.due_s()
    )
    sent = board.send("down", schedule)
    board.run(sent[-1].time_ns + wait_ns + plan.packet_bytes * BYTE_NS)
    result = passage(sent, board.take("down"), plan.rate_bps, round(plan.rtt_s / 2 * 1e9))
    return judge(plan, Recording(result.arrived / 1e9, result.left / 1e9, out_s, back_s)), result
