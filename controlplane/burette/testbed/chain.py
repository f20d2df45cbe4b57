"""Runs a mode's chain in the host: joins its stages into paths, both ways, between interfaces."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from burette.devices.host import Host
from burette.settings.limits import MTU_BYTES
from burette.settings.modes import Mode
from burette.settings.scenario import Scenario
from burette.settings.units import nanoseconds
from burette.testbed import _detour
from burette.testbed._cables import host_ends
from burette.testbed._checks import check_chain as check_chain
from burette.testbed._checks import host_mtu_bytes as host_mtu_bytes
from burette.testbed._stages import SatelliteLeg
from burette.testbed._taps import DATA_DELAY as DATA_DELAY
from burette.testbed._taps import DELIVERED as DELIVERED
from burette.testbed._taps import with_captures, with_meters
from burette.testbed.network import _LEAST_OFFLOADED_BPS, add_cable, switch_off
from burette.testbed.pep import Proxies, running_proxies
from burette.testbed.terrestrial import add_terrestrial

CODING_OVERHEAD_BYTES = Mode.CODED.row.header_bytes

_MOST_PATIENCE_S = 2e-3
_HANDSHAKE_RETRIES_S = 3.0

Counters = dict[str, dict[str, int]]  # by stage or path, such as "down.link"


@contextmanager
def running_chain(
    scenario: Scenario,
    mode: Mode,
    world: str,
    island: str,
    *,
    captures: Path | None = None,
    time_data: bool = False,
) -> Iterator["Chain"]:
    """Carries frames between two interfaces of the current namespace.

    `captures` is a folder for a pcap file of each point. `time_data` fills DATA_DELAY's histogram.
    """
    with ExitStack() as stack:
        box = _detour.add_box(stack, scenario, mode)
        chain = Chain(stack.enter_context(Host()), scenario, mode, box, captures, time_data)
        if mode.splits:
            world, island = chain.add_proxies(stack, world, island)
        chain.connect("down", world, island)
        chain.connect("up", island, world)
        chain.start()
        yield chain


class Chain:
    def __init__(
        self,
        host: Host,
        scenario: Scenario,
        mode: Mode,
        switch: _detour.Box | None = None,
        captures: Path | None = None,
        time_data: bool = False,
    ) -> None:
        self.host = host
        self.real_time_priority = False
        self._box = switch
        self._proxies: Proxies | None = None
        self._captures = captures
        self._time_data = time_data
        self._scenario = scenario
        self._mode = mode
        self._leg = SatelliteLeg(host, scenario, mode, has_switch=switch is not None)
        self._stages = list(self._leg.inner_stages)
        self._paths: list[str] = []

    def stages(self, way: str) -> list[str]:
        """Creates the stages of one direction, "down" or "up", and names them in order."""
        scenario, stages = self._scenario, self._leg.build(way)
        if any(scenario.terrestrial_delays) and not self._mode.splits:
            stages.insert(0 if way == "down" else len(stages), self._terrestrial(way))
        if self._captures:
            stages = with_captures(self.host, way, stages, self._captures, scenario.host.snap)
        self._stages += stages
        if way == "down" and self._time_data:
            self._stages.append(DELIVERED)
            stages = with_meters(self.host, stages, scenario)
        return stages

    def add_proxies(self, stack: ExitStack, world: str, island: str) -> tuple[str, str]:
        """Splits TCP behind the terrestrial path, and names the ends of the satellite leg."""
        if any(self._scenario.terrestrial_delays):
            add_cable("inland", "land")
            switch_off("land", "tx-tcp-segmentation", "tx-udp-segmentation")
            for way, ends in {"down": (world, "inland"), "up": ("inland", world)}.items():
                stage = self._terrestrial(way)
                self._add_path(stage, [stage], ends)
                self._stages.append(stage)
            world = "land"
        mtu_bytes = host_mtu_bytes(self._mode, self._scenario)
        proxies = running_proxies(self._scenario, world, island, mtu_bytes)
        self._proxies = stack.enter_context(proxies)
        return self._proxies.satellite_ends

    def connect(self, way: str, source: str, sink: str) -> None:
        stages = self.stages(way)
        if self._box:
            modem, (to_box, from_box) = stages.index(f"{way}.link"), host_ends(way)
            self._add_path(_detour.path_to(self._box, way), stages[:modem], (source, to_box))
            source, stages = from_box, stages[modem:]
        joins = self._scenario.directions[way].peak_rate >= _LEAST_OFFLOADED_BPS
        self._add_path(way, stages, (source, sink), joins)

    def start(self) -> None:
        """Returns when the chain carries traffic, or its link is too bad for a handshake."""
        least_delay = min(direction.least_delay for direction in self._scenario.directions.values())
        if self._mode.splits and any(self._scenario.terrestrial_delays):
            least_delay = min(least_delay, *self._scenario.terrestrial_delays)
        if self._box:
            least_delay = 0  # the box judges a frame when it really gets it
        self.real_time_priority = self.host.start(
            slack_ns=nanoseconds(self._scenario.host.slack),
            patience_ns=nanoseconds(min(least_delay / 2, _MOST_PATIENCE_S)),
        )
        deadline_s = time.monotonic() + 3 * self._scenario.longest_rtt + _HANDSHAKE_RETRIES_S
        while self._leg.lacks_keys() and time.monotonic() < deadline_s:
            time.sleep(0.01)

    def start_timetables(self, start_ns: int | None = None) -> None:
        """Until then, by default now, each link keeps its nominal settings."""
        start_ns = time.monotonic_ns() if start_ns is None else start_ns
        self._leg.start_timetables(start_ns)
        if isinstance(self._box, _detour.ToldBox):
            self._box.start_timetables(start_ns)

    def counters(self) -> Counters:
        stages = {name: self.host.stage_counters(name) for name in self._stages}
        stages |= self._leg.tunnel_counters()
        if box := self._box:
            stages |= {f"{way}.{box.part}": counts for way, counts in box.counters().items()}
        if self._proxies:
            stages |= self._proxies.counters()
        return stages | {f"{name}.ports": self.host.path_counters(name) for name in self._paths}

    def bottleneck(self) -> Counters:
        """The counters of what queues for the downlink. Quick enough to poll."""
        names = [name for name in ("down.titrator", "down.link") if name in self._stages]
        # The box first, since it may be slow to answer, and the caller times what it is given.
        boxed = {f"down.{self._box.part}": self._box.bottleneck()} if self._box else {}
        return boxed | {name: self.host.stage_counters(name) for name in names}

    def switch_faults(self) -> list[str]:
        """Of any box. Call it when the hosts have stopped: it waits until no frame is under way."""
        ways = list(self._scenario.directions)
        return _detour.box_faults(self.host, self._box, ways) if self._box else []

    def _add_path(
        self, name: str, stages: list[str], interfaces: tuple[str, str], joins: bool = False
    ) -> None:
        # Room for 100 ms of the faster direction's full-size packets, or of their ACKs.
        fastest_bps = max(direction.peak_rate for direction in self._scenario.directions.values())
        ring_frames = min(max(round(0.1 * fastest_bps / (8 * MTU_BYTES)), 8192), 32768)
        self.host.add_path(name, stages, interfaces, ring_frames, joins)
        self._paths.append(name)

    def _terrestrial(self, way: str) -> str:
        add_terrestrial(self.host, f"{way}.world", self._scenario, way)
        return f"{way}.world"
