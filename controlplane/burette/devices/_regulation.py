"""What a regulator is told of its link's rate, and the sizes of its queue for any rate."""

from collections.abc import Callable
from math import ceil, log2

from burette.devices import _gateway
from burette.devices.code import Regulation
from burette.devices.titrator import TitratorConfig, _ladder
from burette.settings.limits import MOST_RATE_BPS
from burette.settings.link import Direction
from burette.settings.scenario import GatewaySettings

# This bounds the memory: unless a higher rate is given, the queue stops growing here, and is
# shorter in time on a faster link.
_MOST_SIZED_BPS = 250e6
_LEAST_SIZED_BPS = 32e3
_RUNGS_PER_DOUBLING = 8


def regulated(
    settings: GatewaySettings,
    direction: Direction,
    peak_bps: float | None,
    unseen_bytes: int = 0,
    framed: Callable[[TitratorConfig], TitratorConfig] = lambda config: config,
) -> tuple[TitratorConfig, Regulation]:
    """The titrator's largest settings, and the regulator's.

    `peak_bps` is the most that the link can do, or None if nobody has said.
    """
    knowledge = settings.adaptive.rate if peak_bps else "unknown"
    rate_bps = 0 if knowledge == "unknown" else direction.rate
    most_bps = {"unknown": MOST_RATE_BPS, "pinned": rate_bps}.get(knowledge, peak_bps or 0)
    top_bps = max(rate_bps, min(most_bps, _MOST_SIZED_BPS))
    steps = (
        0 if knowledge == "pinned" else ceil(_RUNGS_PER_DOUBLING * log2(top_bps / _LEAST_SIZED_BPS))
    )
    rates = [top_bps / 2 ** (step / _RUNGS_PER_DOUBLING) for step in range(max(steps, 0), -1, -1)]
    configs = [framed(_gateway.adaptive_config(settings, direction, rate)) for rate in rates]
    rungs = _ladder(configs)
    regulation = Regulation(
        round(rate_bps),
        direction.overhead + unseen_bytes,
        ceiling_bps=0 if knowledge in ("pinned", "told") else round(most_bps),
        ladder_rates_bps=tuple(map(round, rates)),
        ladder_addresses=tuple(rungs[0]),
        ladder_values=tuple(value for rung in rungs for value in rung.values()),
    )
    return configs[-1], regulation
