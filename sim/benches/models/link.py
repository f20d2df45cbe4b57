"""The link: a packet leaves at max(arrival, previous finish) + size / rate + delay."""

import heapq
from collections import deque
from collections.abc import Sequence
from itertools import count
from math import ceil, floor, inf

from .block import BlockModel, FrameRing, Packet, charge_of, slot_ns
from .channel import Channel


class LinkModel(BlockModel):
    def __init__(self, config, seeds: Sequence[int], reorder_window: int):
        super().__init__(config)
        self.frame_rings = {"frame_ring": FrameRing()}
        self._channel = Channel(seeds)
        self._queue: deque[Packet] = deque()
        self._serving: Packet | None = None
        self._end_ns = -inf
        self._held_bytes = 0  # of the packet in service, while the rate is 0
        self._line: deque[tuple[Packet, int, int]] = deque()  # with its due time and lingering
        self._window: deque[Packet] = deque(maxlen=reorder_window)
        self._lingering: list[tuple[int, int, Packet]] = []
        self._serials = count()
        self._latest_ns = 0

    def arrive(self, frame: bytes):
        packet = self._receive(frame, "received")
        limit = inf if self.config.rate_bps is None else self.config.queue_bytes
        unflown = len(self._queue) + (self._serving is not None) + len(self._line)
        if not packet.has_valid_length:
            self._drop(packet, "dropped_length")
        elif charge_of(self._queue) + packet.charge > limit:
            self._drop(packet, "dropped_overflow")
        elif not (
            self._has_descriptor("queue_ring", len(self._queue))
            and self._has_descriptor("line_ring", unflown)
            and self.frame_rings["frame_ring"].take(packet)
        ):
            self._drop(packet, "dropped_memory")
        else:
            self._queue.append(packet)
        self.advance(self.now_ns)

    def advance(self, now_ns: int):
        self.now_ns = now_ns
        while self._serialize() or self._leave():
            pass

    def change(self, config):
        old_bps, new_bps = self.config.rate_bps, config.rate_bps
        self.config = config
        if old_bps != new_bps and (self._serving or old_bps == 0):
            if old_bps != 0:
                self._held_bytes = (self._end_ns - self.now_ns) / slot_ns(1, old_bps)
            if new_bps != 0:
                self._end_ns = self.now_ns + slot_ns(self._held_bytes, new_bps)
                self._held_bytes = 0
        self.advance(self.now_ns)

    def held(self):
        flying = [self._serving, *(packet for packet, *_ in self._line), *self._window]
        return {
            "queue": list(self._queue),
            "in_flight": [packet for packet in flying if packet and not packet.fate],
        }

    def _serialize(self) -> bool:
        rate_bps = self.config.rate_bps
        if rate_bps == 0:
            return False
        if self._serving and self._end_ns <= self.now_ns:
            self._launch(self._serving, max(self._serving.arrival_ns, ceil(self._end_ns)))
            self._serving = None
            return True
        if not self._serving and self._queue:
            packet = self._serving = self._queue.popleft()
            credit_ns = floor(slot_ns(self.config.burst_bytes, rate_bps))
            start_ns = max(packet.arrival_ns - credit_ns, self._end_ns)
            self._end_ns = start_ns + slot_ns(packet.charge, rate_bps)
            return True
        return False

    def _launch(self, packet: Packet, finish_ns: int):
        config = self.config
        lost, jitter_ns = self._channel.cross(config)
        if lost:
            self._drop(packet, "dropped_outage" if config.outage else "dropped_loss")
            self._line.append((packet, finish_ns, 0))
        elif config.reorder:
            self._line.append((packet, finish_ns + config.delay_ns, jitter_ns))
        else:
            self._line.append((packet, finish_ns + config.delay_ns + jitter_ns, 0))

    def _leave(self) -> bool:
        window = self._window
        has_place = len(window) < window.maxlen or window[0].fate
        exit_ns = max(self._line[0][1], self._latest_ns) if self._line and has_place else inf
        departure_ns = self._lingering[0][0] if self._lingering else inf
        if min(exit_ns, departure_ns) > self.now_ns:
            return False
        self._latest_ns = min(exit_ns, departure_ns)
        if departure_ns <= exit_ns:
            *_, packet = heapq.heappop(self._lingering)
            self._forward(packet, "forwarded", departure_ns)
        else:
            packet, _, linger_ns = self._line.popleft()
            window.append(packet)
            if not packet.fate:
                heapq.heappush(self._lingering, (exit_ns + linger_ns, next(self._serials), packet))
        if packet.fate:
            self.frame_rings["frame_ring"].release(packet)
        return True
