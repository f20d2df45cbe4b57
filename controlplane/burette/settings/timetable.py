"""How one direction of a link changes over time."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple


class Conditions(NamedTuple):
    rate: float | None  # 0 holds the queue; None is unlimited
    delay: float
    queue: int
    loss: float
    jitter: float
    outage: bool = False


@dataclass(frozen=True)
class Timetable:
    """Each step holds from its time, in nanoseconds, until the next. The first is at 0."""

    steps: tuple[tuple[int, Conditions], ...]
    period_ns: int = 0  # 0: the last step holds for ever

    @classmethod
    def compact(cls, steps: list[tuple[int, Conditions]], period_ns: int) -> "Timetable":
        """Leaves out the steps that change nothing."""
        kept = steps[:1]
        for step in steps:
            if step[1] != kept[-1][1]:
                kept.append(step)
        return cls(tuple(kept), period_ns if len(kept) > 1 else 0)

    @cached_property
    def conditions(self) -> frozenset[Conditions]:
        return frozenset(conditions for _, conditions in self.steps)
