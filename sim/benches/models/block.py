"""What the link's and the titrator's models share: sizes, rings and the record of each fate."""

from collections import Counter, deque
from dataclasses import dataclass
from fractions import Fraction
from math import ceil, inf
from typing import NamedTuple

ETHERNET_BYTES = 14
LONGEST_FRAME_BYTES = 9216


class Departure(NamedTuple):
    frame: bytes
    time_ns: int


@dataclass(eq=False)
class Packet:
    frame: bytes
    charge: int
    arrival_ns: int
    fate: str | None = None  # the name of its counter

    @property
    def has_valid_length(self) -> bool:
        return ETHERNET_BYTES <= len(self.frame) <= LONGEST_FRAME_BYTES


class FrameRing:
    """Hands out whole words, keeps one free, and takes them back in the same order."""

    def __init__(self, words: float = inf, word_bytes: int = 1):
        self._free_words = words - 1
        self._word_bytes = word_bytes
        self._held: deque[Packet] = deque()
        self._released: set[Packet] = set()

    def take(self, packet: Packet) -> bool:
        if self._words(packet) > self._free_words:
            return False
        self._free_words -= self._words(packet)
        self._held.append(packet)
        return True

    def release(self, packet: Packet):
        self._released.add(packet)
        while self._held and self._held[0] in self._released:
            self._free_words += self._words(self._held.popleft())

    def _words(self, packet: Packet) -> int:
        return ceil(len(packet.frame) / self._word_bytes)


class BlockModel:
    def __init__(self, config):
        self.config = config
        self.now_ns = 0
        self.packets: list[Packet] = []
        self.departures: list[Departure] = []
        self.drops: list[Packet] = []
        self.totals: Counter[str] = Counter()
        self.descriptors: dict[str, int] = {}  # for the rings that are small enough to fill

    def counters(self) -> Counter[str]:
        counters = self.totals.copy()
        for name, packets in self.held().items():
            counters[f"{name}_packets"] = len(packets)
            counters[f"{name}_bytes"] = charge_of(packets)
        return +counters

    def held(self) -> dict[str, list[Packet]]:
        raise NotImplementedError

    def _receive(self, frame: bytes, counter: str) -> Packet:
        charge = max(len(frame) - ETHERNET_BYTES, 0) + self.config.overhead_bytes
        self.packets.append(Packet(frame, charge, self.now_ns))
        self._count(self.packets[-1], counter)
        return self.packets[-1]

    def _forward(self, packet: Packet, counter: str, time_ns: int):
        packet.fate = counter
        self._count(packet, counter)
        self.departures.append(Departure(packet.frame, time_ns))

    def _drop(self, packet: Packet, counter: str):
        packet.fate = counter
        self._count(packet, counter)
        self.drops.append(packet)

    def _count(self, packet: Packet, counter: str):
        self.totals[f"{counter}_packets"] += 1
        self.totals[f"{counter}_bytes"] += packet.charge

    def _has_descriptor(self, ring: str, in_use: int) -> bool:
        return in_use < self.descriptors.get(ring, inf)


def charge_of(packets) -> int:
    return sum(packet.charge for packet in packets)


def slot_ns(size_bytes, rate_bps) -> Fraction:
    """The true time on the wire, which the RTL's 40-bit fractions only approach."""
    return Fraction(0) if rate_bps is None else size_bytes * 8 * 10**9 / Fraction(rate_bps)
