"""Sets up one direction of the RTL link, changes it while traffic flows, and reads its counters."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256

from burette.devices.registers import (
    ANY_PACKING,
    MAX_FRAME_BYTES,
    Packing,
    RegisterBus,
    Ring,
    Write,
    byte_time,
    descriptor_ring,
    frame_ring,
    register_map,
    total_bytes,
)
from burette.errors import BuretteError

_CERTAIN = 1 << 31
_NO_QUEUE_LIMIT = (1 << 32) - 1
_MAX_BURST_NS = 1000 * 10**9
_FULL_SIZE = Packing(smallest_packet_bytes=1500)
_SMALL_PACKET_ROOM_BYTES = 4_000_000


@dataclass(frozen=True)
class LinkConfig:
    rate_bps: float | None
    """None is unlimited, so that nothing ever queues. 0 holds the queue."""
    delay_ns: int
    queue_bytes: int
    loss: float = 0
    """The chance of loss; with Gilbert-Elliott loss, in the good state."""
    overhead_bytes: int = 0
    seed: int = 1
    peak_rate_bps: float | None = None
    """The most that an unlimited link will be offered, which sizes its memory."""
    burst_bytes: int = 0
    jitter_ns: int = 0
    """Each packet's delay grows by a uniform draw below this."""
    reorder: bool = False
    outage: bool = False
    good_to_bad: float = 0
    bad_to_good: float = 0
    bad_loss: float = 1

    @property
    def memory_bytes(self) -> int:
        return memory_bytes_for([self])


def memory_bytes_for(configs: Iterable[LinkConfig], packing: Packing = ANY_PACKING) -> int:
    """Suffices for a link that moves among these settings in any order."""
    return total_bytes(_rings(list(configs), packing))


def _reserved_bytes(configs: list[LinkConfig]) -> int:
    """What a hosted link takes at its start. It takes more only if small packets fill it."""
    usual_bytes = memory_bytes_for(configs, _FULL_SIZE) + _SMALL_PACKET_ROOM_BYTES
    return min(usual_bytes, memory_bytes_for(configs))


def change_writes(old: LinkConfig, new: LinkConfig) -> list[Write]:
    """The register writes that turn one link into another, all at once with the last."""
    if (old.overhead_bytes, old.seed) != (new.overhead_bytes, new.seed):
        raise BuretteError("A link's overhead and seed cannot change while it runs.")
    registers, before = register_map("link"), _staged(old)
    changed = {name: value for name, value in _staged(new).items() if value != before[name]}
    staged = registers.writes({name: before[name] for name in changed})
    changes = [write for write in registers.writes(changed) if write not in staged]
    if not changes:
        return []
    return changes + registers.writes({"control": registers.pack("control", apply=1)})


class Link:
    def __init__(self, bus: RegisterBus, packing: Packing = ANY_PACKING) -> None:
        self._bus = bus
        self._packing = packing
        self._registers = register_map("link")

    def start(self, config: LinkConfig, later: Iterable[LinkConfig] = (), address: int = 0) -> None:
        """Sets up an unused link, in `memory_bytes_for([config, *later])` from `address` on."""
        registers = self._registers
        registers.check_identity(self._bus)
        registers.place_rings(self._bus, _rings([config, *later], self._packing), address)
        registers.write(
            self._bus,
            {
                "overhead": config.overhead_bytes,
                **{
                    name: _seed(config, name) for name in ("loss_seed", "state_seed", "jitter_seed")
                },
                "reseed": 1,
                **_staged(config),
                "control": registers.pack("control", apply=1),
            },
        )

    def counters(self) -> dict[str, int]:
        return self._registers.counters(self._bus)


def _seed(config: LinkConfig, generator: str) -> int:
    """Hashed, since xorshift's first draws from small seeds are small and alike."""
    digest = sha256(f"{generator} {config.seed}".encode()).digest()
    return int.from_bytes(digest[:8], "big") | 1


@lru_cache(2)  # along a trace, each step is first the new one and then the old
def _staged(config: LinkConfig) -> dict[str, int]:
    mode = register_map("link").pack(
        "mode", hold=config.rate_bps == 0, outage=config.outage, reorder=config.reorder
    )
    return {
        "mode": mode,
        "byte_time": byte_time(config.rate_bps) if config.rate_bps else 0,
        "burst_ns": _burst_ns(config),
        "delay_ns": config.delay_ns,
        "jitter_ns": config.jitter_ns,
        "queue_limit": _NO_QUEUE_LIMIT if config.rate_bps is None else config.queue_bytes,
        "good_loss": round(config.loss * _CERTAIN),
        "bad_loss": round(config.bad_loss * _CERTAIN),
        "good_to_bad": round(config.good_to_bad * _CERTAIN),
        "bad_to_good": round(config.bad_to_good * _CERTAIN),
    }


def _burst_ns(config: LinkConfig) -> int:
    if not config.rate_bps:
        return 0
    burst_ns = int(config.burst_bytes * 8 * 10**9 // config.rate_bps)
    if burst_ns > _MAX_BURST_NS:
        raise BuretteError(
            f"A burst of {config.burst_bytes} bytes is over 1000 s of a link at "
            f"{config.rate_bps:g} b/s. Lower the burst."
        )
    return burst_ns


def _top_rate_bps(config: LinkConfig) -> float:
    rate_bps = config.peak_rate_bps if config.rate_bps is None else config.rate_bps
    if rate_bps is None:
        raise BuretteError("A link without a rate needs a peak rate to size its memory.")
    return rate_bps


def _rings(configs: list[LinkConfig], packing: Packing) -> dict[str, Ring]:
    overhead_bytes = configs[0].overhead_bytes
    queue_bytes = max(config.queue_bytes for config in configs)
    flight_ns = max(config.delay_ns + config.jitter_ns for config in configs)
    held_bytes = (
        queue_bytes
        + max(map(_top_rate_bps, configs)) * flight_ns / 8e9
        + max(config.burst_bytes for config in configs)
        + 2 * MAX_FRAME_BYTES  # in the serializer, and partly past it when the flight time began
    )
    return {
        "frame_ring": frame_ring(held_bytes, overhead_bytes, packing),
        "queue_ring": descriptor_ring(queue_bytes, overhead_bytes, packing),
        "line_ring": descriptor_ring(held_bytes, overhead_bytes, packing),
    }
