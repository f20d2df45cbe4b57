"""Measures each emulator's highest rate, delay error and CPU time under the same loads."""

import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from emulator import subjects
from emulator.load import FULL_IP_BYTES, LEAST_IP_BYTES, Load, Trial
from emulator.subjects import Link, Running

HEADINGS = (
    *("emulator", "loss-free, Gb/s", "64 B, kpackets/s", "error p50, µs", "error p99, µs"),
    *("own CPU", "machine's CPU", "idle CPU"),
)

DELAY_S = 0.02
OPEN_LINK = Link(12e9, DELAY_S, 30_000_000)  # never the limit of a rate search
TIMED_LINK = Link(320e6, DELAY_S, 2_000_000)

_TIMED_LOAD = 0.98
_TIMED_S = 2.0
_TIMED_ROUNDS = 3
_IDLE_S = 3.0
_TRIAL_S = 1.0
_SEARCHED_PACKETS_PER_S = (20e3, 2.56e6)
_SEARCH_STEPS = 7  # to within 4%
_MOST_BACKLOG_NS = 5e6

Result = TypeVar("Result")


@dataclass(frozen=True)
class Subject:
    start: Callable[[Link], AbstractContextManager[Running]]
    delays: bool = True
    limits: bool = True
    why_not: Callable[[], str | None] = lambda: None
    searches: int = 1  # for each rate; the median counts


def _mahimahi(real_time: bool, delays: bool = True) -> Subject:
    start = partial(subjects.mahimahi, real_time=real_time)
    return Subject(start, delays, why_not=subjects.why_no_mahimahi)


def _rattan(real_time: bool) -> Subject:
    return Subject(
        partial(subjects.rattan, real_time=real_time), why_not=subjects.why_no_rattan, searches=3
    )


SUBJECTS = {
    "Linux bridge": Subject(subjects.bridge, delays=False, limits=False),
    "Linux TBF": Subject(partial(subjects.tbf, burst_s=30e-6), delays=False),
    "Burette": Subject(subjects.burette, searches=3),
    "Burette, ordinary priority": Subject(partial(subjects.burette, real_time=False), searches=3),
    "Rattan": _rattan(real_time=True),
    "Rattan, ordinary priority": _rattan(real_time=False),
    "Mahimahi": _mahimahi(real_time=True),
    "Mahimahi, ordinary priority": _mahimahi(real_time=False),
    "Mahimahi, `mm-link` alone": _mahimahi(real_time=True, delays=False),
}


def rows(names: list[str]) -> Iterator[list[str]]:
    # Timing comes first, since the machine stalls for some seconds after a rate search.
    timings = {name: timing_cells(SUBJECTS[name]) for name in names}
    for name in names:
        yield [name, *rate_cells(SUBJECTS[name]), *timings[name]]


def rate_cells(subject: Subject) -> list[str]:
    link = OPEN_LINK if subject.delays else replace(OPEN_LINK, delay_s=0)
    with subject.start(link) as running:
        (full, full_mark), (least, least_mark) = (
            sorted(
                _highest_packets_per_s(running.load, link, size) for _ in range(subject.searches)
            )[subject.searches // 2]
            for size in (FULL_IP_BYTES, LEAST_IP_BYTES)
        )
    return [f"{full_mark}{full * FULL_IP_BYTES * 8 / 1e9:.2f}", f"{least_mark}{least / 1e3:,.0f}"]


def _highest_packets_per_s(load: Load, link: Link, ip_bytes: int) -> tuple[float, str]:
    """Bisects. The mark says when it was the sender that could go no faster."""
    (low, high), best, mark = _SEARCHED_PACKETS_PER_S, 0.0, "≥ "
    for _ in range(_SEARCH_STEPS):
        rate = math.sqrt(low * high)
        for _ in range(2):  # one stall of the machine must not decide
            trial = load.offer(rate, _TRIAL_S, ip_bytes)
            if (carried := _carried(trial, link)) and trial.kept_pace:
                low = best = rate
                break
        else:
            high, mark = rate, "≥ " if carried else ""
    return best, mark


def _carried(trial: Trial, link: Link) -> bool:
    """Buffers can hide an overload for a second, but not the backlog at its end."""
    delays_ns = (trial.received_ns - trial.sent_ns)[-len(trial.sent_ns) // 20 :]
    in_time = float(np.median(delays_ns)) < link.delay_s * 1e9 + _MOST_BACKLOG_NS
    return in_time and not trial.lost and bool(np.all(np.diff(trial.received_ns) >= 0))


def timing_cells(subject: Subject) -> list[str]:
    link = TIMED_LINK if subject.delays else replace(TIMED_LINK, delay_s=0)
    packet_ns = FULL_IP_BYTES * 8e9 / link.rate_bps
    with subject.start(link) as running:
        offer = partial(running.load.offer, _TIMED_LOAD * 1e9 / packet_ns, segments=1)
        offer(0.5)  # touches the memory
        trials, own, machine = _cpu_during(
            running, lambda: [offer(_TIMED_S) for _ in range(_TIMED_ROUNDS)]
        )
        _, idle, _ = _cpu_during(running, partial(time.sleep, _IDLE_S))
    ideal = (packet_ns if subject.limits else 0, link.delay_s * 1e9)
    rounds = [np.percentile(np.abs(_errors_ns(trial, *ideal)), [50, 99]) for trial in trials]
    p50, p99 = (f"{error_ns / 1e3:,.0f}" for error_ns in np.median(rounds, axis=0))
    lost = sum(trial.lost for trial in trials)
    return [
        p50,
        f"{p99} ({lost} lost)" if lost else p99,
        f"{own:.0%}" if running.processes else "-",
        f"{machine:.0%}",
        f"{idle:.2%}" if running.processes else "-",
    ]


def _errors_ns(trial: Trial, packet_ns: float, delay_ns: float) -> NDArray[np.float64]:
    """An ideal link finishes a packet at max(its arrival, the previous finish) + `packet_ns`."""
    delivered = trial.received_ns != 0
    sent_ns, received_ns = (
        (times_ns[delivered] - trial.sent_ns[0]).astype(np.float64)
        for times_ns in (trial.sent_ns, trial.received_ns)
    )
    work_ns = packet_ns * np.arange(len(sent_ns))
    finished_ns = np.maximum.accumulate(sent_ns - work_ns) + work_ns + packet_ns
    return np.asarray(received_ns - finished_ns - delay_ns)


def _cpu_during(running: Running, action: Callable[[], Result]) -> tuple[Result, float, float]:
    """The cores that the emulator's processes used, and that the whole machine did."""

    def clocks_s() -> NDArray[np.float64]:
        idle_s = float(Path("/proc/uptime").read_text().split()[1])
        return np.array([time.monotonic(), running.cpu_s(), idle_s])

    before = clocks_s()
    result = action()
    elapsed_s, own_s, idle_s = clocks_s() - before
    return result, own_s / elapsed_s, os.sysconf("SC_NPROCESSORS_ONLN") - idle_s / elapsed_s
