"""Gives each stage its verdict.

Stages 1 and 4 bound the rate from below and above, and stages 2 and 3 the queue. The queue is
judged at the measured rate, so that each kind of fault fails its own stage and no other.
"""

import math
from dataclasses import dataclass

import numpy as np

from burette.experiments.linktest.measure import (
    HICCUP_S,
    Mask,
    Measurement,
    floor,
    measure,
    punctual,
    sender_lateness_s,
    sporadic_losses,
)
from burette.experiments.linktest.plan import OVER_RATE, Floats, Plan
from burette.experiments.linktest.recording import Recording
from burette.experiments.linktest.results import Figures, Judgement, SenderHealth, Stage, Verdict

RATE_TOLERANCE = 0.005
QUEUE_TOLERANCE_PACKETS = 2
STAGE_NAMES = ("just under the rate", "fill the queue", "overflow the queue", "10% over the rate")

_RTT_TOLERANCE = 0.01
_RTT_TOLERANCE_S = 1e-3
_CLOCK_DRIFT = 200e-6

Finding = tuple[Verdict, str]


def judge(plan: Plan, recording: Recording) -> Judgement:
    lateness_s = sender_lateness_s(plan, recording.sent_s)
    faults = [*recording.faults, *_sender_faults(plan, recording.sent_s, lateness_s)]
    stage_of, lost = plan.stages()[: len(lateness_s)], np.isnan(recording.arrived_s)
    measured = Figures(rtt_s=recording.ping_out_s + recording.ping_back_s)

    if faults:
        findings = [(Verdict.CANNOT_JUDGE, faults[0])] * 4
    elif lost[stage_of == 1].all():
        reason = f"pings got through, but no packet of {plan.packet_bytes} B did; try --mtu"
        findings = [(Verdict.FAIL, reason), *[(Verdict.CANNOT_JUDGE, "stage 1 lost all")] * 3]
    else:
        findings, measured = _Stages(plan, recording, measure(plan, recording)).findings()

    verdicts = {verdict for verdict, _ in findings}
    return Judgement(
        verdict=next(
            v for v in (Verdict.FAIL, Verdict.CANNOT_JUDGE, Verdict.PASS) if v in verdicts
        ),
        nominal=Figures(rate_bps=plan.rate_bps, rtt_s=plan.rtt_s, queue_bytes=plan.queue_bytes),
        measured=measured,
        packet_bytes=plan.packet_bytes,
        stages=[
            Stage(
                stage=number,
                name=name,
                verdict=verdict,
                reason=reason,
                sent_packets=int((stage_of == number).sum()),
                lost_packets=int(lost[stage_of == number].sum()),
            )
            for number, (name, (verdict, reason)) in enumerate(
                zip(STAGE_NAMES, findings, strict=True), 1
            )
        ],
        faults=faults,
        sender=SenderHealth(
            lateness_p50_s=float(np.median(lateness_s)),
            lateness_p99_s=float(np.quantile(lateness_s, 0.99)),
            lateness_max_s=float(lateness_s.max()),
        ),
    )


def _sender_faults(plan: Plan, sent_s: Floats, lateness_s: Floats) -> list[str]:
    """Lateness does no harm in itself, as long as each stage still did what it is for."""
    slow = "the sender was too slow"
    if len(sent_s) < plan.packets:
        return [f"{slow}: it fell {_ms(lateness_s.max())} behind, and gave up"]
    stage = plan.stages()
    for number in (1, 4):
        late = 1 - punctual(plan, lateness_s[stage == number]).mean()
        if late > 0.5:
            return [f"{slow}: {late:.0%} of the packets of stage {number} left late"]
    excess = np.arange(len(sent_s)) - sent_s / plan.slot_s
    offered = (excess - np.minimum.accumulate(excess)) / plan.queue_packets
    for number, least_queues in ((2, 0.7), (3, 1.4)):
        if (most := offered[stage == number].max()) < least_queues:
            return [f"{slow}: the bursts up to stage {number} came to only {most:.0%} of the queue"]
    return []


@dataclass(frozen=True)
class _Stages:
    plan: Plan
    recording: Recording
    link: Measurement

    def findings(self) -> tuple[list[Finding], Figures]:
        roomy = self._stage(1) & (self.link.backlog_packets < self.plan.queue_packets / 2)
        strays = self.link.lost[roomy]
        if strays.sum() > sporadic_losses(len(strays)):
            reason = f"{strays.mean():.1%} of packets were lost while the queue had room"
            blurred = (Verdict.CANNOT_JUDGE, "overflow cannot be told from the loss in stage 1")
            return [(Verdict.FAIL, reason), *[blurred] * 3], Figures(rtt_s=self._rtt_s)

        fill, overflow = self._fill(), self._overflow()
        counted = Verdict.CANNOT_JUDGE not in (fill[0], overflow[0])
        queue = self.link.queue_packets if counted else self.link.queue_by_delay_packets
        queue_bytes = queue and queue * self.plan.charged_bytes
        figures = Figures(rate_bps=self._rate_bps, rtt_s=self._rtt_s, queue_bytes=queue_bytes)
        return [self._under(), fill, overflow, self._over()], figures

    def _under(self) -> Finding:
        plan = self.plan
        if self._rate_error < -RATE_TOLERANCE:
            return Verdict.FAIL, f"the link carries only {self._rate_text}"
        pings_s = plan.ping_bits / plan.rate_bps + plan.ping_bits / plan.return_rate_bps
        if abs(self._rtt_s - plan.rtt_s) > _RTT_TOLERANCE * plan.rtt_s + _RTT_TOLERANCE_S + pings_s:
            return Verdict.FAIL, f"the round trip takes {_ms(self._rtt_s)}, not {_ms(plan.rtt_s)}"
        if (extra_s := floor(self.link.unexplained_s(self._stage(1)))) > self._most_extra_s:
            return Verdict.FAIL, f"packets take {_ms(extra_s)} longer than on the idle link"
        return Verdict.PASS, f"{self._losses(1)}, at the bare delay"

    def _fill(self) -> Finding:
        link = self.link
        if link.slot_s is None:
            return Verdict.FAIL, "the burst went through as fast as it was sent"
        delivered = self._stage(2) & ~link.lost
        if not delivered.any():
            return Verdict.FAIL, "every packet was lost"
        queued = delivered & (link.backlog_packets >= link.backlog_packets[delivered].max() / 2)

        # The packets that met the least backlog show the noise, and the bare delay under load.
        backlogs = link.backlog_packets[self._stage(1) & ~link.lost]
        calm_s = link.unexplained_s(self._stage(1))[backlogs <= np.quantile(backlogs, 0.25)]
        noise_s = float(np.median(calm_s)) - floor(calm_s)
        if noise_s > max(self.plan.queue_s / 2, _RTT_TOLERANCE_S):
            return Verdict.CANNOT_JUDGE, f"the delay varies by {_ms(noise_s)}, hiding the queue"
        extra_s = floor(link.unexplained_s(queued)) - max(floor(calm_s), 0)
        # On a short queue, one hiccup can span this stage, but not the later ones too.
        if min(extra_s, floor(link.unexplained_s(link.stage > 2))) > self._most_extra_s:
            return Verdict.FAIL, f"the delay rose {_ms(extra_s)} more than the burst explains"

        # A burst allowance shows as packets that leave sooner than the backlog would let them.
        since_pings_s = self._rtt_s + float(np.ptp(self.recording.sent_s[link.stage <= 2]))
        early = (-extra_s - noise_s - _CLOCK_DRIFT * since_pings_s) / link.slot_s
        credit = self._kb(-extra_s / link.slot_s)
        queue = math.inf if link.queue_packets is None else link.queue_packets
        peak_s = float(link.ideal_rise_s[queued].max()) - link.slot_s + extra_s
        return self._tolerate(
            (early, f"{credit} of the burst did not have to wait: a burst allowance"),
            (self.plan.queue_packets - queue, f"the queue is full at only {self._kb(queue)}"),
            otherwise=f"{self._losses(2)}, and the delay rose by {_ms(peak_s)}",
        )

    def _overflow(self) -> Finding:
        queue = self.link.queue_packets
        if queue is None:
            return Verdict.FAIL, "the queue did not overflow, so it is too large or drains too fast"
        # A system call that stalls after its timestamp seems to put its packets in too early.
        batch = self.plan.segments
        backlogs = np.sort(self.link.backlog_packets[self._stage(3) & ~self.link.lost])
        hidden = float(backlogs[: -2 * batch].max(initial=0)) - queue
        return self._tolerate(
            (queue - self.plan.queue_packets, f"packets are dropped only beyond {self._kb(queue)}"),
            (hidden - batch, f"a hidden buffer took in {self._kb(hidden)} more than the queue"),
            otherwise=f"{self._losses(3)}, with the queue full at {self._kb(queue)}",
        )

    def _tolerate(self, *checks: tuple[float, str], otherwise: str) -> Finding:
        """Each check is an error in packets, and what it would mean."""
        error, reason = max(checks)
        if error <= QUEUE_TOLERANCE_PACKETS:
            return Verdict.PASS, otherwise
        blur = self.link.blur_packets
        if error <= QUEUE_TOLERANCE_PACKETS + blur:
            return Verdict.CANNOT_JUDGE, f"an uneven rate blurs the queue by {self._kb(blur)}"
        return Verdict.FAIL, reason

    def _over(self) -> Finding:
        if self._rate_bps is None:
            return Verdict.FAIL, f"the link carries more than {OVER_RATE:.0%} of its rate"
        if self._rate_error > RATE_TOLERANCE:
            return Verdict.FAIL, f"the link carries {self._rate_text}"
        before_s, now_s = (floor(self.link.unexplained_s(self._stage(n))) for n in (3, 4))
        if (extra_s := now_s - before_s) > self._most_extra_s:
            return Verdict.FAIL, f"the delay rose {_ms(extra_s)} more than the queue explains"
        return Verdict.PASS, f"{self._losses(4)}, leaving {self._rate_text}"

    def _stage(self, number: int) -> Mask:
        return np.asarray(self.link.stage == number)

    def _kb(self, packets: float) -> str:
        return f"{packets * self.plan.charged_bytes / 1e3:,.1f} kB"

    def _losses(self, stage: int) -> str:
        lost = self.link.lost[self._stage(stage)]
        return f"lost {lost.sum():,} of {len(lost):,}" if lost.any() else "no loss"

    @property
    def _most_extra_s(self) -> float:
        return max(HICCUP_S, 0.1 * self.plan.queue_s)

    @property
    def _rtt_s(self) -> float:
        return self.recording.ping_out_s + self.recording.ping_back_s

    @property
    def _rate_bps(self) -> float | None:
        return self.link.slot_s and 8 * self.plan.charged_bytes / self.link.slot_s

    @property
    def _rate_error(self) -> float:
        return (self._rate_bps or math.inf) / self.plan.rate_bps - 1

    @property
    def _rate_text(self) -> str:
        return f"{1 + self._rate_error:.2%} of its rate"


def _ms(seconds: float) -> str:
    return f"{seconds * 1e3:.1f} ms"
