"""Percentiles of samples and of the host's histograms."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import TypeVar

Value = TypeVar("Value", int, float)


def percentile(counts: Mapping[Value, int], percent: int) -> Value | None:
    """The smallest value that `percent` of all do not exceed, or None if there are none."""
    total, seen = sum(counts.values()), 0
    for value in sorted(counts):
        seen += counts[value]
        if 100 * seen >= percent * total:
            return value
    return None


def sample_percentile(samples: Iterable[float], percent: int) -> float | None:
    return percentile(Counter(samples), percent)


def percentile_s(histogram_ns: Mapping[int, int], percent: int) -> float | None:
    value_ns = percentile(histogram_ns, percent)
    return None if value_ns is None else value_ns / 1e9
