"""The titration rule: repair gets onto the link only when it has room and is still needed."""

from collections import deque
from math import ceil, inf

from .block import BlockModel, FrameRing, Packet, charge_of, slot_ns
from .counts import Counts
from .flows import Flows
from .headers import Header, classify, flow_of

_FRAME_RINGS = {
    "shock_absorber": "main_frame_ring",
    "redundancy": "repair_frame_ring",
    "residual": "express_frame_ring",
}


class TitratorModel(BlockModel):
    def __init__(self, config, generation_slots: int, flow_slots: int):
        super().__init__(config)
        self.frame_rings = {name: FrameRing() for name in _FRAME_RINGS.values()}
        self._buffers: dict[str, deque[Packet]] = {"shock_absorber": deque(), "redundancy": deque()}
        self._residual: deque[tuple[Packet, int]] = deque()  # with the time of its admission
        self._headers: dict[Packet, Header] = {}
        self._entered = Counts(generation_slots)
        self._admitted = Counts(generation_slots)
        self._flows = Flows(flow_slots, config.light_flow_bytes, config.horizon_bytes)
        self._lanes: dict[Packet, str] = {}  # the first queue of each
        self._established: set[Packet] = set()
        self._lead_bytes = self._busy_bytes = 0
        self._link_free_ns = -inf
        self._paused_ns: int | None = None

    def arrive(self, frame: bytes):
        header = classify(frame, self.config.udp_port)
        packet = self._receive(frame, f"{header.kind}_received")
        self._headers[packet] = header
        lane = self._lanes[packet] = self._lane(header, flow_of(frame))
        if self._flows.rank(flow_of(frame)) == "established":
            self._established.add(packet)
        queue = self.held()[lane]
        limit = inf if lane == "residual" else getattr(self.config, f"{lane}_bytes")
        if header.kind == "other" and self.config.horizon_bytes:
            self._flows.add(flow_of(frame), packet.charge, demote=lane != "residual")
        if not packet.has_valid_length:
            self._drop(packet, f"{header.kind}_dropped_length")
        elif header.kind == "repair" and self._has_had_enough(self._entered, header):
            self._drop(packet, "repair_dropped_refused")
        elif charge_of(queue) + packet.charge > limit:
            self._drop(packet, f"{header.kind}_dropped_overflow")
        elif not (
            self._has_descriptor(f"{lane}_ring", len(queue)) and self._ring(packet).take(packet)
        ):
            self._drop(packet, f"{header.kind}_dropped_memory")
        elif lane == "residual":
            self._residual.append((packet, self.now_ns))
            self._count(packet, "expressed")
            overtakes = charge_of(self._buffers["shock_absorber"])
            self._lead_bytes = self._lead_bytes + packet.charge if overtakes else 0
        else:
            self._buffers[lane].append(packet)
            if header.kind != "other":
                self._entered.add(header)
            if lane == "redundancy" and header.kind != "repair":
                self._count(packet, "spilled")
        self.advance(self.now_ns)

    def pause(self):
        self._paused_ns = self.now_ns

    def resume(self):
        self._link_free_ns = self.now_ns + max(self._link_free_ns - self._paused_ns, 0)
        self._paused_ns = None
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

    def _lane(self, header: Header, flow: int) -> str:
        config = self.config
        absorbed, residual = (charge_of(self.held()[q]) for q in ("shock_absorber", "residual"))
        rank = self._flows.rank(flow) if header.kind == "other" and config.horizon_bytes else None
        ahead_bytes = max(residual, self._lead_bytes if absorbed else 0)
        if rank == "light" and ahead_bytes < config.express_level_bytes:
            return "residual"
        if rank == "established":
            may_burst = self._busy_bytes < config.horizon_bytes
        else:
            growing = (p for p in self._buffers["shock_absorber"] if p not in self._established)
            may_burst = rank and charge_of(growing) < config.growing_reserve_bytes
        level_bytes = config.burst_level_bytes if may_burst else config.spill_level_bytes
        if header.kind == "repair" or 0 < level_bytes <= absorbed + residual:
            return "redundancy"
        return "shock_absorber"

    def _judge(self) -> bool:
        redundancy = self._buffers["redundancy"]
        if not redundancy:
            return False
        header = self._headers[redundancy[0]]
        if self._stale_ns() <= self.now_ns:
            fate = "repair_dropped_stale" if header.kind == "repair" else "spill_dropped_stale"
        elif header.kind == "repair" and self._has_had_enough(self._admitted, header):
            fate = "repair_dropped_surplus"
        else:
            return False
        self._ring(redundancy[0]).release(redundancy[0])
        self._drop(redundancy.popleft(), fate)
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
        if self._lanes[buffer[0]] == "shock_absorber":
            self._lead_bytes = max(self._lead_bytes - buffer[0].charge, 0)
            is_busy = charge_of(buffer) - buffer[0].charge >= self.config.spill_level_bytes // 2
            self._busy_bytes = self._busy_bytes + buffer[0].charge if is_busy else 0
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
        if not self._residual or self._paused_ns is not None:
            return inf
        return ceil(max(self._residual[0][1], self._link_free_ns))

    def _stale_ns(self):
        redundancy = self._buffers["redundancy"]
        return redundancy[0].arrival_ns + self.config.timeout_ns + 1 if redundancy else inf

    def _has_had_enough(self, counts: Counts, header: Header) -> bool:
        return counts.of(header) >= header.size + self.config.margin

    def _ring(self, packet: Packet) -> FrameRing:
        return self.frame_rings[_FRAME_RINGS[self._lanes[packet]]]
