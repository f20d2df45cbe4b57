"""Tells a switch its links' rates while their timetables play, as an operator's script would."""

import time
from bisect import bisect_right
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from operator import itemgetter
from threading import Event

from burette.settings.limits import LEAST_RATE_BPS, MOST_RATE_BPS
from burette.settings.scenario import Scenario
from burette.settings.timetable import Timetable

_INTERVAL_S = 0.1


def rate_at(timetable: Timetable, offset_ns: int) -> float:
    offset_ns = offset_ns % timetable.period_ns if timetable.period_ns else offset_ns
    step = bisect_right(timetable.steps, offset_ns, key=itemgetter(0)) - 1
    rate_bps = timetable.steps[step][1].rate
    return MOST_RATE_BPS if rate_bps is None else max(rate_bps, LEAST_RATE_BPS)


@contextmanager
def telling(
    scenario: Scenario, start_ns: int, tell: Callable[[dict[str, float]], None]
) -> Iterator[None]:
    """Calls `tell` from a thread, with each direction's rate, whenever one has changed."""
    stop, directions = Event(), scenario.directions

    def follow() -> None:
        told = {way: direction.rate for way, direction in directions.items()}
        while not stop.wait(_INTERVAL_S):
            offset_ns = max(time.monotonic_ns() - start_ns, 0)
            rates = {way: rate_at(each.timetable, offset_ns) for way, each in directions.items()}
            if rates != told:
                tell(told := rates)

    with ThreadPoolExecutor(1) as thread:
        following = thread.submit(follow)
        try:
            yield
        finally:
            stop.set()
        following.result()
