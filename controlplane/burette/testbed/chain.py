"""Builds a mode's chain of stages in the host, in both directions, between two interfaces."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from burette.devices.host import Host
from burette.settings.link import MTU_BYTES, Direction
from burette.settings.modes import Mode
from burette.settings.scenario import Scenario
from burette.settings.units import nanoseconds
from burette.testbed import blocks

# See docs/wire-format.md.
CODING_OVERHEAD_BYTES = 40
DATA_DELAY = "down.exit"

# The outer addresses never reach a host's stack. They are from RFC 5737's range for examples.
_OUTER = {"down": ("192.0.2.1", "192.0.2.2"), "up": ("192.0.2.2", "192.0.2.1")}
_MOST_PATIENCE_S = 2e-3

Counters = dict[str, dict[str, int]]  # by stage or path, such as "down.link"


def host_mtu_bytes(mode: Mode) -> int:
    return MTU_BYTES - CODING_OVERHEAD_BYTES if mode.codes else MTU_BYTES


def check_chain(scenario: Scenario, mode: Mode) -> None:
    """Refuses what cannot run, before anything starts."""
    if mode.titrates:
        for direction in scenario.directions.values():
            blocks.titrator_config(scenario, direction)


@contextmanager
def running_chain(scenario: Scenario, mode: Mode, world: str, island: str) -> Iterator["Chain"]:
    """Carries frames between two interfaces of the current namespace."""
    with ExitStack() as stack:
        chain = Chain(stack.enter_context(Host()), scenario, mode)
        chain.connect("down", world, island)
        chain.connect("up", island, world)
        chain.start()
        yield chain


class Chain:
    def __init__(self, host: Host, scenario: Scenario, mode: Mode) -> None:
        self.host = host
        self.real_time_priority = False
        self._scenario = scenario
        self._mode = mode
        self._stages: list[str] = []
        self._paths: list[str] = []

    def stages(self, way: str) -> list[str]:
        """Creates the stages of one direction, "down" or "up", and names them in order."""
        direction = self._scenario.directions[way]
        stages = [self._link(way, direction)]
        if self._mode.titrates:
            stages = [self._titrator(way, direction), *stages]
        if self._mode.codes:
            stages = [self._encoder(way), *stages, self._decoder(way, direction)]
        if self._scenario.world.delay > 0:
            stages.insert(0 if way == "down" else len(stages), self._terrestrial(way, direction))
        self._stages += stages
        if way == "down":
            self.host.add_delay_meter("down.entry", DATA_DELAY, self._data_packets_in_flight())
            stages = ["down.entry", *stages, DATA_DELAY]
        return stages

    def connect(self, way: str, source: str, sink: str) -> None:
        # Room for 100 ms of the faster direction's full-size packets, or of their ACKs.
        fastest_bps = max(direction.rate for direction in self._scenario.directions.values())
        ring_frames = min(max(round(0.1 * fastest_bps / (8 * MTU_BYTES)), 8192), 32768)
        self.host.add_path(way, self.stages(way), (source, sink), ring_frames)
        self._paths.append(way)

    def start(self) -> None:
        least_delay = min(direction.delay for direction in self._scenario.directions.values())
        self.real_time_priority = self.host.start(
            slack_ns=nanoseconds(self._scenario.host.slack),
            patience_ns=nanoseconds(min(least_delay / 2, _MOST_PATIENCE_S)),
        )

    def counters(self) -> Counters:
        stages = {name: self.host.stage_counters(name) for name in self._stages}
        return stages | {f"{name}.ports": self.host.path_counters(name) for name in self._paths}

    def _link(self, way: str, direction: Direction) -> str:
        seed = 2 * self._scenario.traffic.seed + (way == "up")
        self.host.add_link(f"{way}.link", blocks.link_config(direction, seed))
        return f"{way}.link"

    def _terrestrial(self, way: str, direction: Direction) -> str:
        self.host.add_link(f"{way}.world", blocks.terrestrial_config(self._scenario, direction))
        return f"{way}.world"

    def _titrator(self, way: str, direction: Direction) -> str:
        self.host.add_titrator(f"{way}.titrator", blocks.titrator_config(self._scenario, direction))
        return f"{way}.titrator"

    def _encoder(self, way: str) -> str:
        coding = self._scenario.coding
        self.host.add_encoder(
            f"{way}.encoder",
            generation=coding.generation,
            repair=coding.repair,
            timeout_ns=nanoseconds(coding.timeout),
            source=_OUTER[way][0],
            destination=_OUTER[way][1],
            port=coding.port,
        )
        return f"{way}.encoder"

    def _decoder(self, way: str, direction: Direction) -> str:
        coding = self._scenario.coding
        self.host.add_decoder(
            f"{way}.decoder",
            in_order=coding.in_order(direction),
            max_wait_ns=nanoseconds(coding.wait),
            pace_bps=round(coding.pace * direction.rate),
            port=coding.port,
        )
        return f"{way}.decoder"

    def _data_packets_in_flight(self) -> int:
        scenario = self._scenario
        longest_s = scenario.longest_rtt + scenario.repair_timeout(scenario.link)
        return min(round(longest_s * scenario.link.rate / 8000) + 4096, 1 << 20)
