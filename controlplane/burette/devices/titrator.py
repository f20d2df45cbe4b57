"""Sets up the RTL titrator and reads its counters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import isclose, log

from burette.devices.registers import (
    ANY_PACKING,
    Packing,
    RegisterBus,
    Ring,
    byte_time,
    descriptor_ring,
    frame_ring,
    register_map,
    total_bytes,
)

_TICKS_PER_HALVING = 8
_GROWING_RESERVE_ADDRESS = 0x78
_FLOW_METERS = ("tick_rate", "sparse_flow_limit", "subscribers")  # which register map 1 lacks


@dataclass(frozen=True)
class TitratorConfig:
    rate_bps: float
    shock_absorber_bytes: int
    residual_bytes: int
    redundancy_bytes: int
    timeout_ns: int
    margin: int
    udp_port: int
    overhead_bytes: int = 0
    # All 0 under the published rule.
    express_level_bytes: int = 0
    spill_level_bytes: int = 0
    burst_level_bytes: int = 0
    growing_reserve_bytes: int = 0  # only hardware with register map 1 has it
    light_flow_bytes: int = 0
    horizon_bytes: int = 0
    sparse_flow_bytes: int = 0
    subscribers_send: bool = False

    @property
    def memory_bytes(self) -> int:
        return self.memory_bytes_with(ANY_PACKING)

    def memory_bytes_with(self, packing: Packing) -> int:
        return total_bytes(rings_for(self, packing))

    @property
    def _held_bytes(self) -> int:
        """When every buffer is full."""
        buffers_bytes = self.shock_absorber_bytes + self.redundancy_bytes
        return buffers_bytes + self.residual_bytes + self.express_level_bytes

    def doubled(self) -> "TitratorConfig":
        return replace(
            self,
            shock_absorber_bytes=2 * self.shock_absorber_bytes,
            redundancy_bytes=2 * self.redundancy_bytes,
            express_level_bytes=2 * self.express_level_bytes,
        )

    def fits(self, started: "TitratorConfig") -> bool:
        """Whether a titrator that was started with those settings can change to these."""
        room = rings_for(started)
        return self.overhead_bytes == started.overhead_bytes and all(
            ring.size_bytes <= room[name].size_bytes for name, ring in rings_for(self).items()
        )


class _Recorder:
    """A bus whose writes go no further."""

    def __init__(self, bus: RegisterBus) -> None:
        self._bus = bus
        self.written: dict[int, int] = {}

    def read(self, addresses: Sequence[int]) -> list[int]:
        return self._bus.read(addresses)

    def write(self, address: int, value: int) -> None:
        self.written[address] = value


class Titrator:
    def __init__(self, bus: RegisterBus, packing: Packing = ANY_PACKING) -> None:
        self._bus = bus
        self._packing = packing
        self._registers = register_map("titrator")

    def check_identity(self) -> None:
        self._registers.check_identity(self._bus)

    def start(
        self, config: TitratorConfig, address: int = 0, rings: Mapping[str, Ring] | None = None
    ) -> None:
        """Sets up an unused titrator, with these rings or those for its packing, from `address`."""
        self.check_identity()
        self._registers.place_rings(self._bus, rings or rings_for(config, self._packing), address)
        self._registers.write(self._bus, {"overhead": config.overhead_bytes})
        self.change(config)

    def was_started_with(self, overhead_bytes: int, rings: Mapping[str, Ring]) -> bool:
        """Whether `start`, at address 0, would leave the overhead and the rings as they are."""
        recorder = _Recorder(self._bus)
        self._registers.place_rings(recorder, rings)
        self._registers.write(recorder, {"overhead": overhead_bytes})
        return self._bus.read(list(recorder.written)) == list(recorder.written.values())

    def change(self, config: TitratorConfig) -> None:
        registers = self._registers
        values = _staged(config)
        if self._has_first_map():
            config = _for_ranks(config)
            self._bus.write(_GROWING_RESERVE_ADDRESS, config.growing_reserve_bytes)
            values = {name: n for name, n in _staged(config).items() if name not in _FLOW_METERS}
        pacing = {"byte_time": byte_time(config.rate_bps)}
        registers.write(
            self._bus, values | pacing | {"control": registers.pack("control", apply=1)}
        )

    def counters(self) -> dict[str, int]:
        return self._registers.counters(self._bus)

    def _has_first_map(self) -> bool:
        return self._registers.read(self._bus, ["map_version"])["map_version"] == 1


def _staged(config: TitratorConfig) -> dict[str, int]:
    """All but the rate."""
    return {
        "tick_rate": _tick_rate(config),
        "sparse_flow_limit": config.sparse_flow_bytes,
        "subscribers": int(config.subscribers_send),
        "timeout_ns": config.timeout_ns,
        "shock_absorber_limit": config.shock_absorber_bytes,
        "redundancy_limit": config.redundancy_bytes,
        "residual_limit": config.residual_bytes,
        "margin": config.margin,
        "udp_port": config.udp_port,
        "spill_level": config.spill_level_bytes,
        "express_level": config.express_level_bytes,
        "light_flow_limit": config.light_flow_bytes,
        "burst_level": config.burst_level_bytes,
        "horizon": config.horizon_bytes,
    }


def _ladder(configs: Sequence[TitratorConfig]) -> list[dict[int, int]]:
    """For each of some rising rates, the registers that a regulator writes, by address."""
    rungs = [_staged(config) for config in configs]
    # A new tick rate makes the flow meter forget, so mere rounding must not change it.
    for higher, lower in pairwise(reversed(rungs)):
        if isclose(lower["tick_rate"], higher["tick_rate"], rel_tol=0.01):
            lower["tick_rate"] = higher["tick_rate"]
    return [dict(register_map("titrator").writes(rung)) for rung in rungs]


def _tick_rate(config: TitratorConfig) -> int:
    """So that a flow which fills the link has used the horizon."""
    if not config.horizon_bytes:
        return 0
    half_life_ns = 8e9 * config.horizon_bytes / config.rate_bps * log(2)
    return min(round(2**40 * _TICKS_PER_HALVING / half_life_ns), 2**32 - 1)


def _for_ranks(config: TitratorConfig) -> TitratorConfig:
    """Hardware with register map 1 ranks flows by their age, and has levels of its own for that."""
    if config.growing_reserve_bytes or not config.horizon_bytes:
        return config
    buffer_bytes, light_bytes = config.burst_level_bytes - config.residual_bytes, 110_000
    return replace(
        config,
        spill_level_bytes=config.residual_bytes + round(0.7 * buffer_bytes),
        growing_reserve_bytes=max(round(0.05 * buffer_bytes), config.residual_bytes),
        light_flow_bytes=light_bytes,
        horizon_bytes=min(round(config.rate_bps / 8 * 1.8) + 2 * light_bytes, 2**31),
    )


def pause_address() -> int:
    ((address, _),) = register_map("titrator").writes({"pause": 0})
    return address


def _rings_for_any(config: TitratorConfig) -> dict[str, Ring]:
    """For a hosted titrator, whose rings cost nothing: room for any limit that a register holds."""
    largest = replace(
        config,
        shock_absorber_bytes=2**32,
        residual_bytes=2**32,
        redundancy_bytes=2**32,
        express_level_bytes=2**32,
    )
    rings = rings_for(largest)
    # A descriptor's address reaches less far than a frame's.
    return dict(sorted(rings.items(), key=lambda item: item[1].holds_frames))


def rings_for(config: TitratorConfig, packing: Packing = ANY_PACKING) -> dict[str, Ring]:
    overhead_bytes = config.overhead_bytes
    main_bytes = config.shock_absorber_bytes + config.residual_bytes
    # Repair that is dropped keeps its place until the admitted repair before it has left.
    repair_bytes = 2 * config.redundancy_bytes + config.residual_bytes
    residual_bytes = config.residual_bytes + config.express_level_bytes
    return {
        "main_frame_ring": frame_ring(main_bytes, overhead_bytes, packing),
        "repair_frame_ring": frame_ring(repair_bytes, overhead_bytes, packing),
        "express_frame_ring": frame_ring(config.express_level_bytes, overhead_bytes, packing),
        "shock_absorber_ring": descriptor_ring(
            config.shock_absorber_bytes, overhead_bytes, packing
        ),
        "redundancy_ring": descriptor_ring(config.redundancy_bytes, overhead_bytes, packing),
        "residual_ring": descriptor_ring(residual_bytes, overhead_bytes, packing),
    }
