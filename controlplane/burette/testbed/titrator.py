"""The RTL titrator alone, as a bump in the wire in front of a modem."""

from collections.abc import Callable, Iterator

from burette.devices._gateway import queue_config
from burette.devices.host import Host
from burette.devices.opennic import Card
from burette.devices.titrator import TitratorConfig
from burette.errors import BuretteError
from burette.settings.modes import Mode
from burette.settings.scenario import Scenario
from burette.settings.units import nanoseconds
from burette.testbed._port_watch import PortWatch
from burette.testbed.chain import Counters
from burette.testbed.interfaces import check_interfaces


def titrator_configs(scenario: Scenario, mode: Mode) -> dict[str, TitratorConfig]:
    return {way: queue_config(scenario, each, mode) for way, each in scenario.directions.items()}


def titrate_between(
    scenario: Scenario,
    mode: Mode,
    world: str,
    island: str,
    stops_within: Callable[[float], bool],
    log: Callable[[str], None] = lambda line: None,
) -> Iterator[Counters]:
    """Titrates both directions until it is stopped, and yields their counters once a second."""
    ends = {"down": (world, island), "up": (island, world)}
    configs = titrator_configs(scenario, mode)
    check_interfaces(world, island)
    ports = PortWatch((world, island), log)
    with Host() as host:
        for way, config in configs.items():
            host.add_titrator(way, config)
            host.add_path(way, [way], ends[way], ring_frames=8192)
        host.start(slack_ns=nanoseconds(scenario.host.slack), patience_ns=0)
        while True:
            yield {way: host.stage_counters(way) | host.path_counters(way) for way in ends}
            if stops_within(1):
                return
            ports.check()


def watch_card(card: Card, stops_within: Callable[[float], bool]) -> Iterator[Counters]:
    """Yields the counters of a card that titrates, once a second. It goes on after the stop."""
    while True:
        counters = card.counters()
        if not card.is_titrating():
            raise BuretteError(
                f"{card.name} has been reset, so frames pass untitrated. Run this command again."
            )
        yield counters
        if stops_within(1):
            return
