"""What a link should be, and the schedule of packets that puts it to the test."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from burette.errors import BuretteError
from burette.settings.limits import MTU_BYTES
from burette.settings.scenario import Scenario
from burette.settings.units import RATE, SIZE, TIME

Floats = NDArray[np.float64]

UNDER_RATE = 0.99
OVER_RATE = 1.1
BURST_OF_QUEUE = 0.9

LEAST_RATE_BPS = 64e3
MOST_RATE_BPS = 10e9
LEAST_PACKET_BYTES = 200
LEAST_QUEUE_PACKETS = 10
LEAST_QUEUE_S = 0.5e-3
LONGEST_TEST_S = 120.0
MOST_PACKETS = 4_000_000  # kMostPackets in sim/linktest/message.hpp

# A slow link gets smaller packets, so that a short test still counts enough of them.
_WANTED_PACKETS_PER_S = 400
_LONGEST_TICK_S = 200e-6
_MOST_SEGMENTS = 40  # of full size, within 64 kB
PING_BYTES = 76


@dataclass(frozen=True)
class Step:
    """Packets at even intervals."""

    stage: int
    packets: int
    duration_s: float
    burst: bool = False


@dataclass(frozen=True)
class Plan:
    """The nominal link, and all that follows from it."""

    rate_bps: float
    return_rate_bps: float
    rtt_s: float
    queue_bytes: int
    packet_bytes: int  # at the IP layer
    overhead_bytes: int

    @property
    def charged_bytes(self) -> int:
        return self.packet_bytes + self.overhead_bytes

    @property
    def ping_bits(self) -> int:
        return 8 * (PING_BYTES + self.overhead_bytes)

    @property
    def slot_s(self) -> float:
        """The time that one packet takes of the link."""
        return 8 * self.charged_bytes / self.rate_bps

    @property
    def queue_packets(self) -> float:
        return self.queue_bytes / self.charged_bytes

    @property
    def queue_s(self) -> float:
        return 8 * self.queue_bytes / self.rate_bps

    @property
    def tick_s(self) -> float:
        """The sender sleeps at least this long, and then sends all that is due."""
        return min(_LONGEST_TICK_S, self.queue_s / 8)

    @property
    def segments(self) -> int:
        """Packets in one system call. A queue may drop them together, so no more than needed."""
        return min(max(math.floor(self.tick_s / self.slot_s), 1), _MOST_SEGMENTS)

    @property
    def steps(self) -> tuple[Step, ...]:
        # Brief, or a link that is a little fast would drain its queue before the second burst.
        hold_s = min(5 * self.queue_s, 0.3)
        return (
            self._feed(1, UNDER_RATE, 1.0, 100),
            self._burst(2),
            self._feed(2, UNDER_RATE, hold_s, 30),
            self._burst(3),
            self._feed(3, UNDER_RATE, hold_s, 30),
            self._feed(4, OVER_RATE, 1.5, 600),
        )

    @property
    def packets(self) -> int:
        return sum(step.packets for step in self.steps)

    @property
    def duration_s(self) -> float:
        return sum(step.duration_s for step in self.steps)

    def due_s(self) -> Floats:
        """When each packet should leave."""
        intervals = self._each_packet([step.duration_s / step.packets for step in self.steps])
        return np.cumsum(intervals) - intervals

    def stages(self) -> Floats:
        return self._each_packet([step.stage for step in self.steps])

    def bursts(self) -> NDArray[np.bool_]:
        return self._each_packet([step.burst for step in self.steps]) > 0

    def _each_packet(self, values: list[float]) -> Floats:
        return np.repeat(np.array(values, float), [step.packets for step in self.steps])

    def _feed(self, stage: int, share: float, least_s: float, least_packets: int) -> Step:
        packets = max(round(share * least_s / self.slot_s), least_packets)
        return Step(stage, packets, packets * self.slot_s / share)

    def _burst(self, stage: int) -> Step:
        # Where it can, it stays below a gigabit interface, which would be a second bottleneck.
        speed = min(max(900e6 / self.rate_bps, 1.5), 5)
        packets = math.floor(BURST_OF_QUEUE * self.queue_packets * speed / (speed - 1))
        return Step(stage, packets, packets * self.slot_s / speed, burst=True)


def plan_test(scenario: Scenario, largest_packet_bytes: int = MTU_BYTES) -> Plan:
    """Refuses a link that the test cannot judge."""
    link = scenario.link
    small_bytes = max(round(link.rate / 8 / _WANTED_PACKETS_PER_S), LEAST_PACKET_BYTES)
    plan = Plan(
        rate_bps=link.rate,
        return_rate_bps=link.up.rate,
        rtt_s=scenario.bare_rtt,
        queue_bytes=link.queue,
        packet_bytes=min(small_bytes, largest_packet_bytes),
        overhead_bytes=link.overhead,
    )
    if obstacle := _impairment(scenario) or _passed_limit(plan):
        raise BuretteError(f"{scenario.name}: {obstacle}")
    return plan


def _impairment(scenario: Scenario) -> str | None:
    link = scenario.link
    for key, value, zero in (
        ("link.loss", link.loss, "0%"),
        ("link.good_to_bad", link.good_to_bad, "0%"),
        ("link.jitter", link.jitter, "0s"),
        ("link.up.jitter", link.up.jitter, "0s"),
    ):
        if value:
            return (
                f"{key} would blur the losses and delays by which the link test measures. "
                f"Test the rest of the link with --set {key}={zero}."
            )
    return None


def _passed_limit(plan: Plan) -> str | None:
    rate, queue = RATE.format(plan.rate_bps), SIZE.format(plan.queue_bytes)
    if not LEAST_RATE_BPS <= plan.rate_bps <= MOST_RATE_BPS:
        limits = f"{RATE.format(LEAST_RATE_BPS)} to {RATE.format(MOST_RATE_BPS)}"
        return f"link.rate = {rate} is out of the link test's range. Use {limits}."
    least_bytes = math.ceil(
        max(LEAST_QUEUE_PACKETS * plan.charged_bytes, LEAST_QUEUE_S * plan.rate_bps / 8)
    )
    if plan.queue_bytes < least_bytes:
        return (
            f"link.queue = {queue} is too small to test at {rate}. "
            f"Use {SIZE.format(least_bytes)} or more."
        )
    if plan.duration_s + plan.queue_s > LONGEST_TEST_S or plan.packets > MOST_PACKETS:
        return (
            f"link.queue = {queue} is too large to test at {rate}: the test is limited to "
            f"{TIME.format(LONGEST_TEST_S)} and {MOST_PACKETS:,} packets. Use a smaller queue."
        )
    return None
