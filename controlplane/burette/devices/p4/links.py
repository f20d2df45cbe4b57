"""Turns a scenario into the settings of a switch's links, and those into table entries."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace

import finsy

from burette.devices._gateway import adaptive_config
from burette.devices._switch_levels import Levels
from burette.devices.p4._delay_lines import DelayLines
from burette.devices.switch_ports import read_port_pairs
from burette.errors import BuretteError
from burette.settings.limits import MTU_BYTES
from burette.settings.link import Direction
from burette.settings.modes import Mode
from burette.settings.scenario import Scenario

TABLE = "links"
LAST_PORT = 126

# Each link holds packets on three ports of its own, between these and BMv2's drop port, 511. The
# published rule has two loops for repair. Adaptive mode has one loop, and two delay lines.
_HOLD_PORTS = (128, 256, 384)
_SLOWEST_LOOP_PPS = 200
_FASTEST_LOOP_PPS = 8000
_SLOWEST_LINE_PPS = 20

# BMv2 delays frames unevenly, so the modem's queue can run this far ahead of the switch's picture
# of it. A source packet that the modem dropped would count as sent, and get no repair.
_JITTER_S = 2e-3
# And the link must not run dry meanwhile. Adaptive mode keeps half of this in the modem, or more.
_RESIDUAL_S = 0.01


@dataclass(frozen=True)
class SwitchLink:
    """One direction of one link. The fields are those of p4src/v1model/types.p4."""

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
    tolerance_us: int
    subscribers_send: bool = False
    # All 0 under the published rule.
    absorber_bytes: int = 0
    window_us: int = 0
    levels: Levels = field(default_factory=Levels)

    def __post_init__(self) -> None:
        for port in (self.in_port, self.out_port):
            if not 0 <= port <= LAST_PORT:
                raise BuretteError(f"Switch port {port} is out of range. Use 0 to {LAST_PORT}.")

    @property
    def hold_ports(self) -> dict[str, int]:
        loop, first, second = (first + self.in_port for first in _HOLD_PORTS)
        if self.absorber_bytes:
            return {"front_port": loop, "back_port": loop}
        return {"front_port": first, "back_port": second}

    @property
    def loop_pps(self) -> int:
        """How often held repair is looked at: a little more often than the link could take it."""
        return min(max(math.ceil(1.25 * self._link_pps), _SLOWEST_LOOP_PPS), _FASTEST_LOOP_PPS)

    def entry(self) -> finsy.P4TableEntry:
        settings = asdict(self) | self.hold_ports | self._lines.settings()
        settings |= settings.pop("levels")
        # Use fades by a half in eight ticks, and the rate is of ticks in 2^30 microseconds.
        half_life_us = settings.pop("window_us") * math.log(2)
        settings["tick_rate"] = round(8 * 2**30 / half_life_us) if half_life_us else 0
        return finsy.P4TableEntry(
            TABLE,
            match=finsy.P4TableMatch(in_port=settings.pop("in_port")),
            action=finsy.P4TableAction("titrate", **{k: int(v) for k, v in settings.items()}),
        )

    @property
    def _link_pps(self) -> float:
        return self.rate_bps / 8 / (MTU_BYTES + self.overhead_bytes)

    @property
    def _lines(self) -> DelayLines:
        _, first, second = (first + self.in_port for first in _HOLD_PORTS)
        return DelayLines((first, second), max(self._link_pps, _SLOWEST_LINE_PPS))

    def _hold_rates(self) -> dict[int, int]:
        """Packets a second, by port."""
        lines = self._lines.ports if self.absorber_bytes else ()
        loops = dict.fromkeys(self.hold_ports.values(), self.loop_pps)
        return loops | dict.fromkeys(lines, self._lines.slots_a_second)

    def _groups(self) -> Iterable[finsy.P4MulticastGroupEntry]:
        return self._lines.groups() if self.absorber_bytes else ()


def _ports_in(entry: finsy.P4TableEntry) -> tuple[int, int]:
    return entry["in_port"], _settings_in(entry)["out_port"]


def _settings_in(entry: finsy.P4TableEntry) -> dict[str, int]:
    assert isinstance(entry.action, finsy.P4TableAction)
    return entry.action.args


def _pair_name(entry: finsy.P4TableEntry) -> tuple[str, str]:
    """Such as "1:2" and "down". The first release's entries do not say which side is the world."""
    in_port, out_port = _ports_in(entry)
    if _settings_in(entry).get("subscribers_send", in_port > out_port):
        return f"{out_port}:{in_port}", "up"
    return f"{in_port}:{out_port}", "down"


def links_of(
    scenario: Scenario,
    ports: Mapping[str, tuple[int, int]],
    mode: Mode = Mode.TITRATED,
    rates_bps: Mapping[str, float] | None = None,
) -> dict[str, SwitchLink]:
    """`ports` gives "down", "up" or both the port that frames come in on and the one they leave."""
    links = {}
    for name, (in_port, out_port) in ports.items():
        direction = scenario.directions[name]
        if rates_bps:
            direction = direction.model_copy(update={"rate": rates_bps[name]})
        room_bytes = direction.queue if mode.adapts else scenario.shock_absorber_bytes(direction)
        headroom_bytes = min(round(_JITTER_S * direction.rate / 8), room_bytes // 10)
        link = SwitchLink(
            in_port=in_port,
            out_port=out_port,
            coded_port=scenario.coding.port,
            rate_bps=round(direction.rate),
            overhead_bytes=direction.overhead,
            queue_bytes=direction.queue - headroom_bytes,
            residual_bytes=scenario.titrator.residual,
            redundancy_bytes=scenario.titrator.redundancy,
            margin=scenario.titrator.margin,
            timeout_us=round(scenario.repair_timeout(direction) * 1e6),
            tolerance_us=round(scenario.host.tolerance * 1e6),
            subscribers_send=name == "up",
        )
        links[name] = _adapted(link, scenario, direction) if mode.adapts else link
    return links


def _adapted(link: SwitchLink, scenario: Scenario, direction: Direction) -> SwitchLink:
    """The residual queue, with the express lane, waits in the modem, and must fit there."""
    config = adaptive_config(scenario, direction)
    residual_bytes = max(round(_RESIDUAL_S * link.rate_bps / 8), 2 * direction.full_packet_bytes)
    residual_bytes = min(residual_bytes, link.queue_bytes // 3)
    express_bytes = config.express_level_bytes - config.residual_bytes + residual_bytes
    express_bytes = min(express_bytes, link.queue_bytes * 2 // 3)
    return replace(
        link,
        residual_bytes=max(residual_bytes, direction.full_packet_bytes),
        redundancy_bytes=config.redundancy_bytes,
        timeout_us=config.timeout_ns // 1000,
        absorber_bytes=config.shock_absorber_bytes,
        window_us=round(8e6 * config.horizon_bytes / config.rate_bps),
        levels=replace(Levels.of(config), express_bytes=express_bytes),
    )


def read_links(
    specifications: Iterable[str],
    scenario: str,
    overrides: Sequence[str],
    mode: Mode = Mode.TITRATED,
) -> dict[str, SwitchLink]:
    return {
        pair.name(way): link
        for pair in read_port_pairs(specifications, scenario, overrides, mode)
        for way, link in links_of(pair.scenario, pair.ways, mode).items()
    }
