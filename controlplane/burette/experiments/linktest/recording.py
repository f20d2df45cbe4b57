"""Everything that a link test observed. The verdict is a pure function of it and the plan."""

from dataclasses import dataclass

from burette.experiments.linktest.plan import Floats


@dataclass(frozen=True)
class Recording:
    """The two ends' clocks have unrelated origins, and may drift apart."""

    sent_s: Floats  # by the sender's clock; shorter than the plan if the sender gave up
    arrived_s: Floats  # by the receiver's clock; NaN if lost
    ping_out_s: float  # the idle link's least one-way delays, each across the two clocks
    ping_back_s: float
    faults: tuple[str, ...] = ()  # of the machines, not of the link
