"""The titration rule: repair gets onto the link only when it has room and is still needed."""

from collections import deque
from math import ceil, inf

from .block import BlockModel, FrameRing, Packet, charge_of, slot_ns
from .counts import Counts
from .headers import Header, classify


class TitratorModel(BlockModel):
    def __init__(self, config, generation_slots: int):
        super().__init__(config)
        self.frame_rings = {"main_frame_ring": FrameRing(), "repair_frame_ring": FrameRing()}
        self._buffers: dict[str, deque[Packet]] = {"shock_absorber": deque(), "redundancy": deque()}
        self._residual: deque[tuple[Packet, int]] = deque()  # with the time of its admission
        self._headers: dict[Packet, Header] = {}
        self._entered = Counts(generation_slots)
        self._admitted = Counts(generation_slots)
        self._link_free_ns = -inf

    def arrive(self, frame: bytes):
        header = classify(frame, self.config.udp_port)
        packet = self._receive(frame, f"{header.kind}_received")
        self._headers[packet] = header
        name = "redundancy" if header.kind == "repair" else "shock_absorber"
        buffer = self._buffers[name]
        if not packet.has_valid_length:
            self._drop(packet, f"{header.kind}_dropped_length")
        elif header.kind == "repair" and self._has_had_enough(self._entered, header):
            self._drop(packet, "repair_dropped_refused")
        elif charge_of(buffer) + packet.charge > getattr(self.config, f"{name}_bytes"):
            self._drop(packet, f"{header.kind}_dropped_overflow")
        elif not (
            self._has_descriptor(f"{name}_ring", len(buffer)) and self._ring(packet).take(packet)
        ):
            self._drop(packet, f"{header.kind}_dropped_memory")
        else:
            buffer.append(packet)
            if header.kind != "other":
                self._entered.add(header)
        self.advance(self.now_ns)

    def advance(self, now_ns: int):
        while True:
            while self._judge() or self._refill() or self._pace():
                pass
            if self.now_ns == now_ns:
                return
            self.now_ns = min(now_ns, self._release_ns(), self._stale_ns())

    def held(self):
        return {**self._buffers, "residual": [packet for packet, _ in self._residual]}

    def _judge(self) -> bool:
        redundancy = self._buffers["redundancy"]
        if self._stale_ns() <= self.now_ns:
            verdict = "stale"
        elif redundancy and self._has_had_enough(self._admitted, self._headers[redundancy[0]]):
            verdict = "surplus"
        else:
            return False
        self._ring(redundancy[0]).release(redundancy[0])
        self._drop(redundancy.popleft(), f"repair_dropped_{verdict}")
        return True

    def _refill(self) -> bool:
        buffer = self._buffers["shock_absorber"] or self._buffers["redundancy"]
        if not buffer:
            return False
        residual = self.held()["residual"]
        fits = charge_of([*residual, buffer[0]]) <= self.config.residual_bytes
        if residual and not (fits and self._has_descriptor("residual_ring", len(residual))):
            return False
        if self._headers[buffer[0]].kind != "other":
            self._admitted.add(self._headers[buffer[0]])
        self._residual.append((buffer.popleft(), self.now_ns))
        return True

    def _pace(self) -> bool:
        if self._release_ns() > self.now_ns:
            return False
        packet, admitted_ns = self._residual.popleft()
        start_ns = max(admitted_ns, self._link_free_ns)
        self._link_free_ns = start_ns + slot_ns(packet.charge, self.config.rate_bps)
        self._forward(packet, f"{self._headers[packet].kind}_forwarded", ceil(start_ns))
        self._ring(packet).release(packet)
        return True

    def _release_ns(self):
        return ceil(max(self._residual[0][1], self._link_free_ns)) if self._residual else inf

    def _stale_ns(self):
        redundancy = self._buffers["redundancy"]
        return redundancy[0].arrival_ns + self.config.timeout_ns + 1 if redundancy else inf

    def _has_had_enough(self, counts: Counts, header: Header) -> bool:
        return counts.of(header) >= header.size + self.config.margin

    def _ring(self, packet: Packet) -> FrameRing:
        is_repair = self._headers[packet].kind == "repair"
        return self.frame_rings["repair_frame_ring" if is_repair else "main_frame_ring"]
