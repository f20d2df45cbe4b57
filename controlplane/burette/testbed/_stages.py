"""Creates in the host the stages that a mode's row names, with the link between them."""

import secrets
from collections.abc import Callable
from ipaddress import IPv4Address

from burette.devices import _gateway
from burette.devices._regulation import regulated
from burette.devices.code import Code
from burette.devices.host import Host, Outer
from burette.devices.tunnel import sealing_arguments
from burette.settings.addresses import SocketAddress
from burette.settings.keys import KEY_BYTES
from burette.settings.limits import MOST_RATE_BPS
from burette.settings.link import Direction
from burette.settings.modes import Mode, Stage
from burette.settings.scenario import Scenario
from burette.settings.units import nanoseconds
from burette.testbed import _chip, blocks
from burette.testbed._checks import host_mtu_bytes
from burette.tunnel.blocks import adaptive_titration

# The outer addresses never reach a host's stack. They are from RFC 5737's range for examples.
_SENDERS = {"down": IPv4Address("192.0.2.1"), "up": IPv4Address("192.0.2.2")}
_OPPOSITE = {"down": "up", "up": "down"}
_ENDS = {"down": "world", "up": "island"}

_Pair = tuple[list[str], list[str]]  # the stages before the link, and those behind it


def _limited(rate_bps: float | None) -> float:
    return MOST_RATE_BPS if rate_bps is None else rate_bps


def _peak_bps(direction: Direction) -> float:
    return max(_limited(conditions.rate) for conditions in direction.all_conditions)


class SatelliteLeg:
    def __init__(self, host: Host, scenario: Scenario, mode: Mode, has_switch: bool) -> None:
        self.inner_stages: list[str] = []  # in no path, as a gateway drives them
        self._host, self._scenario, self._mode = host, scenario, mode
        self._key = secrets.token_bytes(KEY_BYTES)
        self._sealed_ways: list[str] = []
        self._linked_ways: list[str] = []
        self._told_ways: list[str] = []
        self._builders: dict[Stage, Callable[[str], _Pair]] = {
            Stage.PROXY: self._elsewhere,
            Stage.QDISC: self._elsewhere,
            Stage.ENCODER: self._coders,
            Stage.TITRATOR: self._elsewhere if has_switch else self._titrator,
            Stage.BARE_GATEWAY: self._elsewhere if has_switch else self._gateways,
            Stage.SEALED_GATEWAY: self._gateways,
        }
        # First, since each way's receiver is half of the gateway that sends the other way.
        senders = {Stage.BARE_GATEWAY: self._bare_sender, Stage.SEALED_GATEWAY: self._sealed_sender}
        for stage in () if has_switch else senders.keys() & mode.row.stages:
            for way in scenario.directions:
                senders[stage](way)
                self.inner_stages.append(f"{way}.titrator")
                if scenario.adaptive.rate == "told":
                    self._tell_rates(way)

    def build(self, way: str) -> list[str]:
        """Creates the stages of one direction, and names them in order."""
        row = [self._link(way)]
        for stage in reversed(self._mode.row.stages):
            before, behind = self._builders[stage](way)
            row = [*before, *row, *behind]
        return row

    def start_timetables(self, start_ns: int) -> None:
        periods_ns = {way: d.timetable.period_ns for way, d in self._scenario.directions.items()}
        for way in self._linked_ways:
            self._host.play(f"{way}.link", start_ns, periods_ns[way])
        for way in self._told_ways:
            self._host.play_rates(f"{way}.encoder", start_ns, periods_ns[way])

    def tunnel_counters(self) -> dict[str, dict[str, int]]:
        """By end and part, such as "world.channel"."""
        places: dict[str, dict[str, int]] = {}
        for way in self._sealed_ways:
            for key, count in self._host.tunnel_counters(f"{way}.encoder").items():
                part, _, name = key.partition(".")
                places.setdefault(f"{_ENDS[way]}.{part}", {})[name] = count
        return places

    def lacks_keys(self) -> bool:
        ends = (self._host.tunnel_counters(f"{way}.encoder") for way in self._sealed_ways)
        return not all(end["channel.keyed"] for end in ends)

    def _link(self, way: str) -> str:
        direction, name = self._scenario.directions[way], f"{way}.link"
        seed = blocks.link_seed(self._scenario, way)
        configs = {c: blocks.link_config(direction, seed, c) for c in direction.all_conditions}
        self._host.add_link(name, configs[direction.nominal], list(configs.values()))
        self._host.schedule(name, blocks.timetable_writes(direction, configs))
        self._linked_ways.append(way)
        return name

    def _elsewhere(self, way: str) -> _Pair:
        """A program of its own, which the chain cables in."""
        return [], []

    def _coders(self, way: str) -> _Pair:
        chip = _chip.library() if self._scenario.coding.target == "rtl" else None
        self._host.add_encoder(f"{way}.encoder", self._code(way), self._outer(way), chip)
        self._host.add_decoder(f"{way}.decoder", self._code(way), self._outer(way), chip)
        return [f"{way}.encoder"], [f"{way}.decoder"]

    def _titrator(self, way: str) -> _Pair:
        config = _gateway.titrator_config(self._scenario, self._scenario.directions[way])
        self._host.add_titrator(f"{way}.titrator", config)
        return [f"{way}.titrator"], []

    def _gateways(self, way: str) -> _Pair:
        sender = f"{_OPPOSITE[way]}.encoder"
        self._host.add_adaptive_receiver(f"{way}.decoder", sender, self._outer(way))
        return [f"{way}.encoder"], [f"{way}.decoder"]

    def _bare_sender(self, way: str) -> None:
        direction, titrator = self._scenario.directions[way], f"{way}.titrator"
        config, regulation = regulated(self._scenario, direction, _peak_bps(direction))
        self._host.add_titrator(titrator, config)
        self._host.add_adaptive_sender(
            f"{way}.encoder", titrator, regulation, self._code(way), self._outer(way)
        )

    def _sealed_sender(self, way: str) -> None:
        scenario, outer, titrator = self._scenario, self._outer(way), f"{way}.titrator"
        direction = scenario.directions[way]
        config, regulation = adaptive_titration(scenario, direction, 4, _peak_bps(direction))
        self._host.add_titrator(titrator, config)
        sealing = sealing_arguments(
            self._key,
            SocketAddress(outer.destination, outer.port),
            self._code(_OPPOSITE[way]),
            host_mtu_bytes(self._mode, scenario),
            nanoseconds(scenario.tunnel.rekey),
            scenario.tunnel.first_generation,
        )
        self._host.add_tunnel_sender(f"{way}.encoder", titrator, regulation, sealing, outer)
        self._sealed_ways.append(way)

    def _tell_rates(self, way: str) -> None:
        steps = self._scenario.directions[way].timetable.steps
        rates = ((offset_ns, round(_limited(each.rate))) for offset_ns, each in steps)
        self._host.schedule_rates(f"{way}.encoder", rates)
        self._told_ways.append(way)

    def _code(self, way: str) -> Code:
        return _gateway.code(self._scenario.coding, self._scenario.directions[way])

    def _outer(self, way: str) -> Outer:
        return Outer(_SENDERS[way], _SENDERS[_OPPOSITE[way]], self._scenario.coding.port)
