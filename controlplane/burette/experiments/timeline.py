"""Collects traffic samples over the measured period, in slices whose number is bounded."""

import math
from array import array
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

from burette.experiments.results import Interval
from burette.experiments.statistics import sample_percentile
from burette.testbed.traffic import Sample

_MOST_SLICES = 600
_SHORTEST_SLICE_S = 0.5


class Timeline:
    def __init__(self, first: Sample, duration_s: float) -> None:
        self.first = self.last = first
        self._slice_s = max(duration_s / _MOST_SLICES, _SHORTEST_SLICE_S)
        self._edges = [first]
        self._rtts_s = array("f")  # by probe, from the first of the period; NaN until answered

    def add(self, sample: Sample) -> None:
        """Extends the period to this sample."""
        self._rtts_s.extend([math.nan] * (sample.probes_sent - self.last.probes_sent))
        self.add_answers(sample)
        # The newest edge moves on until its slice is long enough.
        if len(self._edges) > 1 and self.last.time_s - self._edges[-2].time_s < 0.9 * self._slice_s:
            self._edges.pop()
        self.last = replace(sample, probe_rtts_s={})
        self._edges.append(self.last)

    def add_answers(self, sample: Sample) -> None:
        """Takes the answers to probes that were sent within the period."""
        for number, rtt_s in sample.probe_rtts_s.items():
            if 0 <= number - self.first.probes_sent < len(self._rtts_s):
                self._rtts_s[number - self.first.probes_sent] = rtt_s

    def answered(self, start: Sample, end: Sample) -> Iterable[float]:
        offset = self.first.probes_sent
        rtts_s = self._rtts_s[start.probes_sent - offset : end.probes_sent - offset]
        return (round(rtt_s, 6) for rtt_s in rtts_s if not math.isnan(rtt_s))

    def between(self, start: Sample, end: Sample) -> Interval:
        seconds = end.time_s - start.time_s
        answered = sum(1 for _ in self.answered(start, end))
        return Interval(
            end_s=end.time_s - self.first.time_s,
            goodput_bps=8 * (end.total_bytes - start.total_bytes) / seconds,
            bulk_goodput_bps=8 * (end.bulk_bytes - start.bulk_bytes) / seconds,
            rtt_p50_s=sample_percentile(self.answered(start, end), 50),
            probes_lost=end.probes_sent - start.probes_sent - answered,
        )

    def slices(self) -> list[Interval]:
        return [self.between(start, end) for start, end in pairwise(self._edges)]
