"""Measures a link's rate and queue from the times at which packets left and came.

Exit times are noisy, by far more than a packet on a fast link. Send times and losses are exact.
So the queue is counted: the packets that were delivered, fed to an ideal link of the measured rate,
give the backlog that each packet met. Exit times then show whether that backlog really waited.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from burette.experiments.linktest.plan import Floats, Plan
from burette.experiments.linktest.recording import Recording

Mask = NDArray[np.bool_]

# A machine's hiccup can add this much delay, but can never take any away.
HICCUP_S = 5e-3

_FLOOR_QUANTILE = 0.05
_BLUR_SLICES = 12
_LEAST_RUN_PACKETS = 8
_SPORADIC_LOSS = 1e-3


@dataclass(frozen=True)
class Measurement:
    """Each array has an entry for every packet sent."""

    stage: Floats
    lost: Mask
    rise_s: Floats  # the delay above the idle link's; NaN if lost
    backlog_packets: Floats  # on the ideal link, with what is left of the packet in service
    slot_s: float | None  # None if the link was never the bottleneck
    brinks: NDArray[np.intp]  # the packets that filled the queue, so that the next was lost

    @property
    def ideal_rise_s(self) -> Floats:
        return (self.backlog_packets + 1) * (self.slot_s or 0)

    def unexplained_s(self, among: Mask) -> Floats:
        """How much longer packets took than on the ideal link."""
        return (self.rise_s - self.ideal_rise_s)[among & ~self.lost]

    @property
    def queue_packets(self) -> int | None:
        """The limit lies between what a packet on the brink met, and what the next one did."""
        if not len(self.brinks):
            return None
        backlog = self.backlog_packets
        return round(float(np.median(backlog[self.brinks] + backlog[self.brinks + 1])) / 2)

    @property
    def queue_by_delay_packets(self) -> int | None:
        """Coarser than the count, but it does not need an even rate."""
        if not len(self.brinks) or not self.slot_s:
            return None
        return max(round(float(np.median(self.rise_s[self.brinks])) / self.slot_s) - 1, 0)

    @property
    def blur_packets(self) -> float:
        """How far the count may be out: an uneven link strays from the ideal one as it goes."""
        busy = self.unexplained_s(self.backlog_packets > (self.queue_packets or 0) / 2)
        if not self.slot_s or len(busy) < _BLUR_SLICES:
            return 0
        floors_s = [floor(part) for part in np.array_split(busy, _BLUR_SLICES)]
        return (2 * float(np.ptp(floors_s)) + max(min(floors_s), 0)) / self.slot_s


def floor(values: Floats) -> float:
    """The least of the values, but for a few strays. NaN if there are none."""
    return float(np.quantile(values, _FLOOR_QUANTILE)) if len(values) else np.nan


def sporadic_losses(packets: int) -> float:
    """How many of so many packets a sound link may lose."""
    return max(2, _SPORADIC_LOSS * packets)


def sender_lateness_s(plan: Plan, sent_s: Floats) -> Floats:
    behind_s = sent_s - plan.due_s()[: len(sent_s)]
    return np.asarray(behind_s - behind_s.min())


def punctual(plan: Plan, lateness_s: Floats) -> Mask:
    """Not so late that the queue may have run empty meanwhile."""
    return lateness_s < min(plan.queue_s / 2, max(2 * HICCUP_S, 2 * plan.slot_s))


def measure(plan: Plan, recording: Recording) -> Measurement:
    stage, lost = plan.stages(), np.isnan(recording.arrived_s)
    on_time = punctual(plan, sender_lateness_s(plan, recording.sent_s))
    rise_s = recording.arrived_s - recording.sent_s - recording.ping_out_s

    if _overflows(lost, stage == 4):
        slot_s = _slot_under_overload_s(recording, (stage == 4) & on_time)
    else:
        slot_s = _slot_in_bursts_s(recording, plan.bursts())
    backlog = _backlog_packets(recording.sent_s, lost, slot_s) if slot_s else np.zeros(len(lost))

    # A hidden buffer has had time to empty by stage 4.
    overflowing = (among for among in (stage == 4, stage > 1) if slot_s and _overflows(lost, among))
    full = next(overflowing, np.zeros_like(lost))
    brinks = np.flatnonzero(full[1:] & lost[1:] & ~lost[:-1])
    return Measurement(stage, lost, rise_s, backlog, slot_s, brinks)


def _overflows(lost: Mask, among: Mask) -> bool:
    return bool(lost[among].sum() > sporadic_losses(int(among.sum())))


def _slot_under_overload_s(recording: Recording, overload: Mask) -> float | None:
    """A full queue lets packets in at the rate at which they leave, so either time will do."""
    lost = np.isnan(recording.arrived_s)
    runs = _delivered_runs(overload & (np.cumsum(lost & overload) > 0), lost)
    if not runs:
        return None
    leaving_s = _spacing_s([np.sort(recording.arrived_s[run]) for run in runs])
    entering_s = _spacing_s([recording.sent_s[run] for run in runs])
    # Send times are the more exact, unless the delay was still growing in some other buffer.
    steady = abs(leaving_s - entering_s) * max(map(len, runs)) < HICCUP_S
    return (entering_s if steady else leaving_s) or None


def _slot_in_bursts_s(recording: Recording, bursts: Mask) -> float | None:
    runs = _delivered_runs(bursts, np.isnan(recording.arrived_s))
    if not runs:
        return None
    # The start of a burst may pass on credit.
    runs = [run[len(run) // 2 :] for run in runs]
    leaving_s = _spacing_s([np.sort(recording.arrived_s[run]) for run in runs])
    entering_s = _spacing_s([recording.sent_s[run] for run in runs])
    return leaving_s if leaving_s > 1.2 * entering_s else None


def _delivered_runs(chosen: Mask, lost: Mask) -> list[NDArray[np.intp]]:
    """The numbers of the delivered packets in each unbroken stretch of chosen ones."""
    numbers = np.flatnonzero(chosen)
    stretches = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
    runs = (stretch[~lost[stretch]] for stretch in stretches)
    return [run for run in runs if len(run) >= _LEAST_RUN_PACKETS]


def _spacing_s(runs: list[Floats]) -> float:
    """The one slope that fits the lower edge of every run of times: a quantile regression."""
    places = [np.arange(len(times)) - (len(times) - 1) / 2 for times in runs]
    low, high = 0.0, max(float(np.ptp(times)) for times in runs)
    while high - low > 1e-8 * high + 1e-15:
        slope = (low + high) / 2
        # If the times furthest below the line are early ones, it is too flat.
        lean = 0.0
        for times, place in zip(runs, places, strict=True):
            count = 1 + int(_FLOOR_QUANTILE * len(times))
            lean += float(place[np.argpartition(times - slope * place, count)[:count]].sum())
        low, high = (slope, high) if lean < 0 else (low, slope)
    return low


def _backlog_packets(sent_s: Floats, lost: Mask, slot_s: float) -> Floats:
    delivered_before = np.cumsum(~lost) - ~lost
    excess = delivered_before - sent_s / slot_s
    return np.asarray(excess - np.minimum.accumulate(excess))
