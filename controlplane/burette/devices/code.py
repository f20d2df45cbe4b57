"""The settings of coders and regulator, as host/gateway/requests.hpp reads them."""

import secrets
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Self

from burette.devices.titrator import pause_address


@dataclass(frozen=True)
class Code:
    generation_size: int
    repair_count: int
    timeout_ns: int
    interleave: int
    threshold_bytes: int
    defer_generations: int
    defer_ns: int
    in_order: bool
    max_wait_ns: int
    pace_bps: int
    further: tuple[tuple[str, int], ...] = ()  # whatever else the encoder declares

    @classmethod
    def of(cls, **values: Any) -> Self:
        named = {own.name: values.pop(own.name) for own in fields(cls) if own.name in values}
        return cls(**named, further=tuple(values.items()))

    def arguments(self) -> dict[str, int]:
        named = asdict(self)
        return dict(named.pop("further")) | named


@dataclass(frozen=True)
class Regulation:
    rate_bps: int  # to start with; 0 if it is unknown
    overhead_bytes: int
    pause_address: int = field(default_factory=pause_address)  # the regulator knows it itself
    ceiling_bps: int = 0  # 0 pins the rate
    # The titrator's registers for each of some rising rates. With none, they stay as they are.
    ladder_rates_bps: tuple[int, ...] = ()
    ladder_addresses: tuple[int, ...] = ()
    ladder_values: tuple[int, ...] = ()


def fresh_numbering(first_generation: int | None = None) -> dict[str, int]:
    return {
        "run": secrets.randbits(8),
        "first_generation": secrets.randbits(24) if first_generation is None else first_generation,
        "first_serial": secrets.randbits(32),
    }
