"""Turns scenarios into the links of a Tofino, and refuses what the chip cannot do."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from burette.devices._gateway import adaptive_config
from burette.devices._switch_levels import Levels
from burette.devices.switch_ports import read_port_pairs
from burette.errors import BuretteError
from burette.settings.limits import MTU_BYTES
from burette.settings.modes import Mode
from burette.settings.scenario import Scenario
from burette.settings.units import RATE, SIZE

MOST_LINKS = 64
PIPES, PORTS_IN_A_PIPE, PIPE_SHIFT = 4, 64, 7
CELL_BYTES = 80
FRAMING_BYTES = 18  # the Ethernet header and checksum, which meter and shaper always charge for
BRIDGE_BYTES = 5  # bridge_h in p4src/tna/types.p4

_LEAST_RATE_BPS = 100_000
_MOST_QUEUE_BYTES = 5_000_000
_MOST_OVERHEAD_BYTES = FRAMING_BYTES + 255
# The driver keeps four bits of a burst, and wraps one of 65,536 or more. It must hold a full frame.
_LEAST_BURST_BYTES, _MOST_BURST_BYTES = 13 << 7, 15 << 12
# A filter keeps its time in 28 bits of a clock of up to 1.22 GHz.
_MOST_WINDOW_S = 0.2
# The shaper's rate is rounded to ten bits, and at low rates to a step of about 4 kb/s.
_SHAPER_PRECISION, _SHAPER_STEP_KBPS = 1 / 512, 4


@dataclass(frozen=True)
class TofinoLink:
    """One direction of one link."""

    in_port: int
    out_port: int
    coded_port: int
    rate_bps: int
    overhead_bytes: int
    queue_bytes: int
    residual_bytes: int
    redundancy_bytes: int
    margin: int
    timeout_us: int
    subscribers_send: bool = False
    # All 0 under the published rule.
    standing_bytes: int = 0  # the queue that one heavy flow keeps
    window_us: int = 0
    levels: Levels = field(default_factory=Levels)

    def __post_init__(self) -> None:
        for port in (self.in_port, self.out_port):
            pipe, local = divmod(port, 1 << PIPE_SHIFT)
            if pipe >= PIPES or local >= PORTS_IN_A_PIPE:
                raise BuretteError(
                    f"Tofino has no front port {port}. Use its device port: 0 to 63, 128 to 191, "
                    "256 to 319, or 384 to 447."
                )

    @property
    def shaper_kbps(self) -> int:
        return self.rate_bps // 1000

    @property
    def meter_kbps(self) -> int:
        """Never above the shaper's true rate, or the queue would overflow behind the counts."""
        rounding_kbps = max(math.ceil(self.shaper_kbps * _SHAPER_PRECISION), _SHAPER_STEP_KBPS)
        return max(self.shaper_kbps - rounding_kbps, 1)  # at zero, a meter passes nothing

    @property
    def burst_bytes(self) -> int:
        """What the shaper lets ahead waits in the modem, and is the residual queue."""
        return min(max(self.residual_bytes, _LEAST_BURST_BYTES), _MOST_BURST_BYTES)

    @property
    def shock_absorber_cells(self) -> int:
        """Enough for all that the meter admits, even if each frame just spills into a new cell."""
        if self.levels.spill_bytes:  # adaptive mode has no meter, and counts cells itself
            return _cells(self.queue_bytes)
        return _cells(2 * (self.queue_bytes + MTU_BYTES))

    @property
    def redundancy_cells(self) -> int:
        return _cells(self.redundancy_bytes)


def link_of(scenario: Scenario, way: str, in_port: int, out_port: int) -> TofinoLink:
    direction = scenario.directions[way]
    scenario.shock_absorber_bytes(direction)  # refuses a residual queue that leaves none
    if direction.queue > _MOST_QUEUE_BYTES:
        raise _needs(scenario, way, f"queue to be at most {SIZE.format(_MOST_QUEUE_BYTES)}")
    return _link(scenario, way, in_port, out_port)


def _link(scenario: Scenario, way: str, in_port: int, out_port: int) -> TofinoLink:
    direction = scenario.directions[way]
    timeout_s = scenario.repair_timeout(direction)
    if direction.rate < _LEAST_RATE_BPS:
        raise _needs(scenario, way, f"rate to be at least {RATE.format(_LEAST_RATE_BPS)}")
    if direction.overhead > _MOST_OVERHEAD_BYTES:
        raise _needs(scenario, way, f"overhead to be at most {_MOST_OVERHEAD_BYTES} B")
    # Repair behind more than this is sure to go stale, and would only take up the shaper's time.
    useful_bytes = max(round(direction.rate / 8 * timeout_s), scenario.titrator.residual)
    return TofinoLink(
        in_port=in_port,
        out_port=out_port,
        coded_port=scenario.coding.port,
        rate_bps=round(direction.rate),
        overhead_bytes=direction.overhead,
        queue_bytes=direction.queue,
        residual_bytes=scenario.titrator.residual,
        redundancy_bytes=min(scenario.titrator.redundancy, useful_bytes, _MOST_QUEUE_BYTES),
        margin=scenario.titrator.margin,
        timeout_us=round(timeout_s * 1e6),
        subscribers_send=way == "up",
    )


def _needs(scenario: Scenario, way: str, what: str) -> BuretteError:
    return BuretteError(f"{scenario.name}: Tofino needs link{'.up' * (way == 'up')}.{what}.")


def _adaptive_link(
    scenario: Scenario, way: str, ports: tuple[int, int], window_s: float
) -> TofinoLink:
    config = adaptive_config(scenario, scenario.directions[way], window_s=window_s)
    return replace(
        _link(scenario, way, *ports),
        queue_bytes=config.shock_absorber_bytes,
        residual_bytes=config.residual_bytes,
        redundancy_bytes=config.redundancy_bytes,
        timeout_us=config.timeout_ns // 1000,
        standing_bytes=config.burst_level_bytes,
        window_us=round(window_s * 1e6),
        levels=Levels.of(config),
    )


def read_links(
    specifications: Sequence[str],
    scenario: str,
    overrides: Sequence[str],
    mode: Mode = Mode.TITRATED,
) -> dict[str, TofinoLink]:
    if len(specifications) > MOST_LINKS:
        raise BuretteError(f"Tofino has room for {MOST_LINKS} links, not {len(specifications)}.")
    pairs = list(read_port_pairs(specifications, scenario, overrides, mode))
    # The links share the filters, and so one window.
    window_s = min(max((p.scenario._adaptive_window for p in pairs), default=0), _MOST_WINDOW_S)
    return {
        pair.name(way): _adaptive_link(pair.scenario, way, ports, window_s)
        if mode.adapts
        else link_of(pair.scenario, way, *ports)
        for pair in pairs
        for way, ports in pair.ways.items()
    }


def gap_bytes(links: Iterable[TofinoLink]) -> int:
    """What the shapers add to each frame. One number serves a whole pipe, so the greatest wins."""
    return max([0, *(link.overhead_bytes - FRAMING_BYTES for link in links)])


def _cells(size_bytes: int) -> int:
    return math.ceil(size_bytes / CELL_BYTES)
