"""Adaptive mode's sizes, as p4src/shared/triage.p4 takes them on any switch."""

from dataclasses import dataclass
from typing import Self

from burette.devices.titrator import TitratorConfig


@dataclass(frozen=True)
class Levels:
    """The default is the published rule."""

    express_bytes: int = 0
    budget_bytes: int = 0
    sparse_bytes: int = 0
    spill_bytes: int = 0
    mark_bytes: int = 0

    @classmethod
    def of(cls, config: TitratorConfig) -> Self:
        spill_bytes = config.burst_level_bytes + config.horizon_bytes
        return cls(
            express_bytes=config.express_level_bytes,
            budget_bytes=config.light_flow_bytes,
            sparse_bytes=config.sparse_flow_bytes,
            spill_bytes=spill_bytes,
            mark_bytes=spill_bytes + config.horizon_bytes // 4,
        )
