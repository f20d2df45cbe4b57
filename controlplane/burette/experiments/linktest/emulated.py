"""Records a link test across Burette's own emulator, in a testbed of its own."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from burette.experiments.health import ChainWatch
from burette.experiments.linktest.ends import Address, Server, record
from burette.experiments.linktest.plan import Plan
from burette.experiments.linktest.recording import Recording
from burette.experiments.results import HostHealth
from burette.settings.modes import Mode
from burette.settings.scenario import Scenario
from burette.testbed.chain import running_chain
from burette.testbed.isolation import run_isolated
from burette.testbed.network import ISLAND, WORLD, Network, _needs_offloads, host_pair


def record_emulated(plan: Plan, scenario: Scenario) -> tuple[Recording, HostHealth]:
    return run_isolated(partial(_across_emulator, plan, scenario))


def record_downlink(plan: Plan, network: Network) -> Recording:
    with (
        network.island.entered(),
        Server(Address(ISLAND.address), real_time=True) as server,
        network.world.entered(),
    ):
        return record(plan, server.address)


def _across_emulator(
    plan: Plan, scenario: Scenario, _report: Callable[[None], None]
) -> tuple[Recording, HostHealth]:
    with (
        host_pair(scenario, offloads=_needs_offloads(scenario)) as network,
        running_chain(scenario, Mode.PLAIN, WORLD.interface, ISLAND.interface) as chain,
    ):
        watch = ChainWatch(chain, scenario.host.tolerance)
        recording = record_downlink(plan, network)
        report = watch.finish()
    return replace(recording, faults=(*report.faults, *recording.faults)), report.host
