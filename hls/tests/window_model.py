"""The window code in Python, on the arithmetic of the galois library: its bytes, when they are
sent, what they determine, and when that may be delivered."""

import struct
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from codec_harness import NEVER, Encoding
from codec_model import FIELD, coefficients, multiples

SOURCE, REPAIR = 0x14, 0x15


@dataclass
class Stream:
    """Packets by their index from 0. Without `backs`, they are one flow."""

    packets: list[bytes]
    first: int = 0
    run: int = 0
    backs: list[int] | None = None

    def back(self, index: int) -> int:
        return min(index, 1) if self.backs is None else self.backs[index]

    def _header(self, kind: int, byte: int, word: int, index: int) -> bytes:
        tag = self.run << 24 | (self.first + index) % 2**24
        return struct.pack("!BBHI", kind, byte, word % 2**16, tag)

    def source(self, index: int) -> bytes:
        return self._header(SOURCE, 0, self.back(index), index) + self.packets[index]

    def sources(self, lost: Iterable[int] = ()) -> list[bytes]:
        return [self.source(i) for i in sorted(set(range(len(self.packets))) - set(lost))]

    def repair(self, start: int, stop: int, key: int = 0) -> bytes:
        covered = self.packets[start:stop]
        total = np.zeros(4 + max(map(len, covered)), np.uint8)
        for i, coefficient in enumerate(coefficients(key % 2**16, stop - start)):
            head = struct.pack("!HH", len(covered[i]), self.back(start + i))
            symbol = np.frombuffer(head + covered[i], np.uint8)
            total[: len(symbol)] ^= multiples(coefficient)[symbol]
        return self._header(REPAIR, stop - start, key, stop - 1) + total.tobytes()

    def wire(self, step: int, repair: int, window: int, key: int = 0) -> list[bytes]:
        """What an encoder sends while no timer fires."""
        wire = []
        for stop in range(1, len(self.packets) + 1):
            wire.append(self.source(stop - 1))
            for _ in range(repair if stop % step == 0 else 0):
                wire.append(self.repair(max(0, stop - window), stop, key))
                key += 1
        return wire

    def span(self, packet: bytes) -> range:
        """The indexes that a source or repair packet speaks of."""
        stop = (int.from_bytes(packet[5:8]) - self.first) % 2**24 + 1
        return range(stop - (packet[1] if packet[0] == REPAIR else 1), stop)


@dataclass
class Sender:
    """The encoder's timing, for packets of one flow."""

    code: Encoding
    sent: list[tuple[int, bytes]] = field(default_factory=list)
    _times: list[int] = field(default_factory=list)
    _repairs_before: list[int] = field(default_factory=list)  # each source packet
    _repairs: int = 0
    _pending: int = 0

    def __post_init__(self) -> None:
        self._stream = Stream([], self.code.generation, self.code.run)

    def push(self, now_ns: int, packet: bytes) -> None:
        self.advance(now_ns)
        self._stream.packets.append(packet)
        self.sent.append((now_ns, self._stream.source(len(self._times))))
        self._times.append(now_ns)
        self._repairs_before.append(self._repairs)
        self._pending += 1
        if self._pending == self.code.size:
            self._repair(now_ns, self.code.repair)

    def advance(self, now_ns: int) -> None:
        while (due_ns := self._due_ns()) <= now_ns and due_ns < NEVER:
            self._repair(due_ns, max(1, -(-self.code.repair * self._pending // self.code.size)))

    def _due_ns(self) -> int:
        enough = min(self.code.repair, max(1, self.code.least_repair))
        packets = list(zip(self._times, self._repairs_before, strict=True))[-self.code.window :]
        owed = (time for time, before in packets if self._repairs - before < enough)
        return next(owed, NEVER) + self.code.timeout_ns

    def _repair(self, now_ns: int, count: int) -> None:
        latest = self._times[-self.code.window :]
        fresh = sum(now_ns - time <= 2 * self.code.timeout_ns for time in latest)
        stop = len(self._times)
        for key in range(self._repairs, self._repairs + count):
            self.sent.append((now_ns, self._stream.repair(stop - fresh, stop, key)))
        self._repairs += count
        self._pending = 0


@cache
def _inverse(element: int) -> int:
    return int(FIELD(element) ** -1)


def known_at(stream: Stream, arrivals: Iterable[tuple[int, bytes]]) -> dict[int, int]:
    """When each index is first determined: when its unit vector is in the span of all that came."""
    rows: dict[int, np.ndarray] = {}  # by pivot, in reduced echelon form; unit vectors are left out
    missing = np.ones(len(stream.packets), np.uint8)
    times = {}
    for time, packet in arrivals:
        span, row = stream.span(packet), np.zeros_like(missing)
        key = int.from_bytes(packet[2:4])
        row[span.start : span.stop] = coefficients(key, len(span)) if packet[0] == REPAIR else 1
        row *= missing
        for pivot, other in rows.items():
            if row[pivot]:
                row ^= multiples(int(row[pivot]))[other]
        if not row.any():
            continue
        pivot = int(row.nonzero()[0][0])
        row = multiples(_inverse(int(row[pivot])))[row]
        for other in rows.values():
            if other[pivot]:
                other ^= multiples(int(other[pivot]))[row]
        rows[pivot] = row
        for index in [index for index, other in rows.items() if np.count_nonzero(other) == 1]:
            del rows[index]
            missing[index], times[index] = 0, time
    return times


def delivered_at(
    stream: Stream, arrivals: list[tuple[int, bytes]], max_wait_ns: int
) -> dict[int, int]:
    """When each index leaves a decoder that keeps order, unpaced."""
    known = known_at(stream, arrivals)
    shown: list[int] = []
    for time, packet in arrivals:
        shown += [time] * (stream.span(packet).stop - len(shown))
    delivered, settled = {}, []
    for index, shown_ns in enumerate(shown):
        back, given_up_ns = stream.back(index), shown_ns + max_wait_ns
        if index in known:
            delivered[index] = max(known[index], settled[index - back] if back else 0)
        settled.append(min(delivered.get(index, NEVER), given_up_ns))
    return delivered
