"""Leaky buckets that rank flows by how much they have sent."""

from dataclasses import dataclass
from fractions import Fraction

LEAK = Fraction(1, 256)  # of all traffic
RANKS = ["light", "growing", "established"]


@dataclass
class Bucket:
    level: Fraction = Fraction(0)
    silence: int = 0
    rank: str = "light"


class Flows:
    def __init__(self, slots: int, light_limit: int, horizon: int):
        self._slots, self._light_limit, self._horizon = slots, light_limit, horizon
        self._buckets: dict[int, Bucket] = {}

    def rank(self, flow: int) -> str:
        return self._buckets.get(self._slot(flow), Bucket()).rank

    def add(self, flow: int, charge: int, demote: bool):
        own = self._buckets.setdefault(self._slot(flow), Bucket())
        own.level, own.silence = min(own.level + charge, self._horizon), 0
        if own.level == self._horizon:
            own.rank = "established"
        elif own.rank == "light" and (demote or own.level >= self._light_limit):
            own.rank = "growing"
        for slot, bucket in list(self._buckets.items()):
            bucket.level -= charge * LEAK
            bucket.silence += charge
            if bucket.level <= 0 or bucket.silence > self._horizon:
                del self._buckets[slot]

    def _slot(self, flow: int) -> int:
        return (flow ^ flow // self._slots) % self._slots
