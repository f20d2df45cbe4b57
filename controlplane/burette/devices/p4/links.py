"""Turns a scenario into the settings of a switch's links, and those into table entries."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass

import finsy

from burette.devices.switch_ports import read_port_pairs
from burette.errors import BuretteError
from burette.settings.limits import MTU_BYTES
from burette.settings.scenario import Scenario

TABLE = "links"
LAST_PORT = 126

# Each link holds its repair on two ports of its own, between these and BMv2's drop port, 511.
_FIRST_HOLD_PORTS = {"front_port": 256, "back_port": 384}
_SLOWEST_LOOP_PPS = 200
_FASTEST_LOOP_PPS = 8000

# BMv2 delays frames unevenly, so the modem's queue can run this far ahead of the switch's picture
# of it. A source packet that the modem dropped would count as sent, and get no repair.
_JITTER_S = 2e-3


@dataclass(frozen=True)
class SwitchLink:
    """One direction of one link. The fields are those of link_t in p4src/v1model/types.p4."""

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

    def __post_init__(self) -> None:
        for port in (self.in_port, self.out_port):
            if not 0 <= port <= LAST_PORT:
                raise BuretteError(f"Switch port {port} is out of range. Use 0 to {LAST_PORT}.")

    @property
    def hold_ports(self) -> dict[str, int]:
        return {name: first + self.in_port for name, first in _FIRST_HOLD_PORTS.items()}

    @property
    def loop_pps(self) -> int:
        """How often held repair is looked at: a little more often than the link could take it."""
        link_pps = self.rate_bps / 8 / (MTU_BYTES + self.overhead_bytes)
        return min(max(math.ceil(1.25 * link_pps), _SLOWEST_LOOP_PPS), _FASTEST_LOOP_PPS)

    def entry(self) -> finsy.P4TableEntry:
        settings = asdict(self) | self.hold_ports
        return finsy.P4TableEntry(
            TABLE,
            match=finsy.P4TableMatch(in_port=settings.pop("in_port")),
            action=finsy.P4TableAction("titrate", **settings),
        )


def links_of(scenario: Scenario, ports: Mapping[str, tuple[int, int]]) -> dict[str, SwitchLink]:
    """`ports` gives "down", "up" or both the port that frames come in on and the one they leave."""
    links = {}
    for name, (in_port, out_port) in ports.items():
        direction = scenario.directions[name]
        shock_absorber_bytes = scenario.shock_absorber_bytes(direction)
        headroom_bytes = min(round(_JITTER_S * direction.rate / 8), shock_absorber_bytes // 10)
        links[name] = SwitchLink(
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
        )
    return links


def read_links(
    specifications: Iterable[str], scenario: str, overrides: Sequence[str]
) -> dict[str, SwitchLink]:
    return {
        pair.name(way): link
        for pair in read_port_pairs(specifications, scenario, overrides)
        for way, link in links_of(pair.scenario, pair.ways).items()
    }
