"""`burette emulate`."""

import json
from typing import Annotated

import typer
from rich.live import Live

from burette.cli import output
from burette.cli._log import unblock
from burette.cli._service import service
from burette.cli.options import CaptureFolder, JsonFlag, Overrides, ScenarioArgument, _CheckFlag
from burette.cli.signals import Stop
from burette.experiments.health import ChainWatch
from burette.experiments.results import prepare_captures
from burette.reports.link import link_table, warnings
from burette.reports.table import describe_link
from burette.settings.loading import load_scenario
from burette.settings.modes import Mode
from burette.testbed._port_watch import PortWatch
from burette.testbed.chain import running_chain
from burette.testbed.interfaces import check_interfaces


def emulate(
    source: ScenarioArgument,
    world: Annotated[str, typer.Argument(metavar="IF_A", help="The world side's interface.")],
    island: Annotated[str, typer.Argument(metavar="IF_B", help="The island side's interface.")],
    overrides: Overrides = None,
    captures: CaptureFolder = None,
    as_json: JsonFlag = False,
    check: _CheckFlag = False,
) -> None:
    """Be the link between two Ethernet interfaces, until Ctrl-C or SIGTERM."""
    scenario = load_scenario(source, overrides or ())
    if check:
        output.messages.print("The options and the settings are in order.")
        return
    check_interfaces(world, island)
    prepare_captures(captures)
    unblock("stderr")
    stop, ports = Stop(), PortWatch((world, island), output.messages.print)
    with running_chain(scenario, Mode.PLAIN, world, island, captures=captures) as chain:
        watch = ChainWatch(chain, scenario.host.tolerance)
        chain.start_timetables()
        output.messages.print(f"{world} to {island}: {describe_link(scenario.link)}")
        output.messages.print(f"{island} to {world}: {describe_link(scenario.link.up)}")
        output.messages.print("The link is up. Ctrl-C stops it.")
        service.alive()
        with Live(console=output.messages, auto_refresh=False, transient=True) as live:
            while not stop.came(within_s=1):
                chain.host.usage()  # fails if the host has stopped
                ports.check()
                service.alive()
                if output.messages.is_terminal:
                    live.update(link_table(chain.counters()), refresh=True)
        report = watch.finish()

    if as_json:
        summary = {"valid": not report.faults, "faults": report.faults, "counters": report.counters}
        print(json.dumps({"format": 1, **summary, "host": report.host.model_dump()}))
    else:
        output.results.print(link_table(report.counters))
    for line in warnings(report):
        output.messages.print(line, style="red")
