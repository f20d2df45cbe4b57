"""The RTL titrator alone, as a bump in the wire in front of a modem."""

from collections.abc import Callable, Iterator

from burette.devices.host import Host
from burette.settings.modes import Mode
from burette.settings.scenario import Scenario
from burette.settings.units import nanoseconds
from burette.testbed.blocks import adaptive_config, titrator_config
from burette.testbed.chain import Counters
from burette.testbed.interfaces import check_interfaces


def titrate_between(
    scenario: Scenario, mode: Mode, world: str, island: str, stops_within: Callable[[float], bool]
) -> Iterator[Counters]:
    """Titrates both directions until it is stopped, and yields their counters once a second."""
    ends = {"down": (world, island), "up": (island, world)}
    config_for = adaptive_config if mode is Mode.ADAPTIVE else titrator_config
    configs = {way: config_for(scenario, scenario.directions[way]) for way in ends}
    check_interfaces(world, island)
    with Host() as host:
        for way, config in configs.items():
            host.add_titrator(way, config)
            host.add_path(way, [way], ends[way], ring_frames=8192)
        host.start(slack_ns=nanoseconds(scenario.host.slack), patience_ns=0)
        while True:
            yield {way: host.stage_counters(way) | host.path_counters(way) for way in ends}
            if stops_within(1):
                return
