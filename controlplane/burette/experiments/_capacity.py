"""What a link could carry while its timetable plays, and whether the titrator is set for that."""

from bisect import bisect_right
from itertools import accumulate, pairwise

from burette.settings.link import Direction
from burette.settings.modes import Mode, Stage
from burette.settings.scenario import Scenario
from burette.settings.units import RATE, nanoseconds
from burette.testbed._checks import uses_switch

_FAR = 1.25


class Capacity:
    def __init__(self, direction: Direction) -> None:
        self._direction = direction
        steps = direction.timetable.steps
        self._starts_ns = [start_ns for start_ns, _ in steps]
        self._rates_bps = [conditions.rate or 0 for _, conditions in steps]
        self._is_unlimited = any(conditions.rate is None for _, conditions in steps)
        spans = zip(pairwise(self._starts_ns), self._rates_bps, strict=False)
        self._bits_before = [0.0, *accumulate((b - a) / 1e9 * rate for (a, b), rate in spans)]

    def delivered_bytes(self, start_s: float, end_s: float) -> float | None:
        """The most that can arrive between these times of the timetable. None if unlimited."""
        return None if self._is_unlimited else (self._arrived(end_s) - self._arrived(start_s)) / 8

    def mean_bps(self, seconds: float) -> float | None:
        return None if self._is_unlimited else self._sent(nanoseconds(seconds)) / seconds

    def _arrived(self, seconds: float) -> float:
        """What arrives at first was sent before the timetable began."""
        lag_s = min(self._direction.delay, seconds)
        return self._direction.rate * lag_s + self._sent(nanoseconds(seconds - lag_s))

    def _sent(self, time_ns: int) -> float:
        period_ns = self._direction.timetable.period_ns
        loops, rest_ns = divmod(time_ns, period_ns) if period_ns else (0, time_ns)
        return loops * self._sent_once(period_ns) + self._sent_once(rest_ns)

    def _sent_once(self, time_ns: int) -> float:
        step = bisect_right(self._starts_ns, time_ns) - 1
        running_s = (time_ns - self._starts_ns[step]) / 1e9
        return self._bits_before[step] + running_s * self._rates_bps[step]


def rate_warnings(scenario: Scenario, mode: Mode) -> list[str]:
    """Only a gateway follows a trace or a schedule. Any other queue keeps to link.rate."""
    known = scenario.adaptive.rate  # a switch cannot find it
    is_pinned = mode.adapts and (
        known != "told" if uses_switch(scenario, mode) else known == "pinned"
    )
    if not (mode.titrates or is_pinned or Stage.QDISC in mode.row.stages):
        return []
    warnings = []
    for key, direction in (("link", scenario.link), ("link.up", scenario.link.up)):
        mean_bps = Capacity(direction).mean_bps(scenario.traffic.duration)
        if mean_bps is not None and not mean_bps / _FAR <= direction.rate <= mean_bps * _FAR:
            source = "trace" if direction.trace else "schedule"
            harm = "is never full" if direction.rate < mean_bps else "keeps its own queue"
            warnings.append(
                f"Mode {mode} paces at {key}.rate = {RATE.format(direction.rate)}, but the "
                f"{source} averages {mean_bps / 1e6:.3g} Mb/s, so the link {harm}. "
                f"Set {key}.rate near that."
            )
    return warnings
