"""`burette titrate`: a stand-alone titrator, as RTL in the host or on a card, or on a P4 switch."""

import json
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.live import Live

from burette.cli._log import unblock
from burette.cli._service import service
from burette.cli.options import JsonFlag, Overrides, ScenarioArgument, _CheckFlag
from burette.cli.output import messages, results
from burette.cli.signals import Stop
from burette.devices.opennic import open_card
from burette.errors import BuretteError
from burette.reports.titrator import titrator_table
from burette.settings.loading import load_rate, load_scenario
from burette.settings.modes import Mode, Target, either, modes_on
from burette.settings.scenario import Scenario
from burette.testbed.titrator import titrate_between, titrator_configs, watch_card

_IN_ORDER = "The options and the settings are in order."


def _pem_option(purpose: str) -> Any:
    return typer.Option(metavar="FILE", exists=True, dir_okay=False, help=purpose)


def titrate(
    scenario: ScenarioArgument,
    interfaces: Annotated[
        tuple[str, str] | None,
        typer.Argument(
            metavar="[IF_A IF_B]", help="Run the RTL between these; IF_A is the world side."
        ),
    ] = None,
    card: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS", help="An OpenNIC card's PCI address, or its folder under /sys."
        ),
    ] = None,
    switch: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="The switch's P4Runtime address.")
    ] = None,
    ports: Annotated[
        list[str] | None,
        typer.Option(
            metavar="WORLD:ISLAND[=SCENARIO]",
            help="The two switch ports of a link, such as 1:2. Repeat it for more links.",
        ),
    ] = None,
    overrides: Overrides = None,
    mode: Annotated[
        Mode,
        typer.Option(
            case_sensitive=False,
            metavar="titrated|adaptive|plain",
            help="Adaptive serves any traffic, needs only link.rate, and runs on the RTL. "
            "Plain turns a card's titrators off.",
        ),
    ] = Mode.TITRATED,
    thrift: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT", help="BMv2's Thrift address. By default, port 9090 of the switch."
        ),
    ] = None,
    device_id: Annotated[int, typer.Option(min=0, max=2**63, metavar="N")] = 0,
    election_id: Annotated[
        int, typer.Option(min=5, max=2**63, metavar="N", help="The highest controls the switch.")
    ] = 10,
    replace: Annotated[
        bool, typer.Option("--replace", help="Overwrite a pipeline that is not Burette's.")
    ] = False,
    tls_ca: Annotated[Path | None, _pem_option("Use TLS, and trust this authority.")] = None,
    tls_cert: Annotated[Path | None, _pem_option("This client's certificate.")] = None,
    tls_key: Annotated[Path | None, _pem_option("This client's private key.")] = None,
    once: Annotated[
        bool,
        typer.Option("--once", help="Set the card or switch up, show its counters, and leave."),
    ] = False,
    as_json: JsonFlag = False,
    check: _CheckFlag = False,
) -> None:
    """Titrate between two interfaces, on a card or on a switch, and show the counters.

    On a switch, edits to a scenario file apply at once.
    """
    targets = [bool(interfaces), card is not None, bool(switch or ports)]
    if sum(targets) != 1 or bool(switch) != bool(ports) or (interfaces and once):
        raise BuretteError(
            "Name either two interfaces, for the RTL, or --card, or --switch and --ports."
        )
    modes = modes_on(Target.SWITCH if switch else Target.INTERFACES if interfaces else Target.CARD)
    if mode not in modes:
        raise BuretteError(f"This titrator's --mode is {either(modes)}.")
    if not (switch and ports):
        load = load_scenario if mode.titrates else load_rate
        settings = load(scenario, overrides or ())
        if check:
            if mode.row.stages:
                titrator_configs(settings, mode)
            messages.print(_IN_ORDER)
        elif interfaces:
            unblock("stdout", "stderr")
            _show(
                titrate_between(settings, mode, *interfaces, Stop().came, messages.print), as_json
            )
        elif card is not None:
            _titrate_on_card(card, settings, mode, once, as_json)
        return

    # gRPC is slow to import, and other commands do not need it.
    from burette.devices.p4.client import SwitchAddress, SwitchClient, tls_credentials
    from burette.devices.p4.hold_queues import (
        UnreachableError,
        default_thrift_address,
        split_address,
    )
    from burette.devices.p4.links import read_links
    from burette.devices.p4.pipeline import compile_pipeline
    from burette.devices.p4.watch import watch

    if bool(tls_cert) != bool(tls_key) or (tls_cert and not tls_ca):
        raise BuretteError("--tls-cert and --tls-key go together, and need --tls-ca.")
    split_address(switch)
    thrift = thrift or default_thrift_address(switch)
    split_address(thrift)
    tls = tls_credentials(tls_ca, tls_cert, tls_key) if tls_ca else None
    address = SwitchAddress(switch, thrift, device_id, election_id, tls)
    current_links = partial(read_links, ports, scenario, overrides or ())
    links = current_links()
    if check:
        messages.print(_IN_ORDER)
        return
    pipeline = compile_pipeline()

    stop = Stop()
    with SwitchClient(address, pipeline, replace, in_a_hurry=stop.came) as client:
        try:
            client.apply(links)
            if once:
                _show([client.counters()], as_json)
            else:
                _show(watch(client, current_links, messages.print, stop.came), as_json)
        except UnreachableError:
            if stop.came():  # before the switch was set up
                raise KeyboardInterrupt from None
            raise


def _titrate_on_card(
    address: str, scenario: Scenario, mode: Mode, once: bool, as_json: bool
) -> None:
    stop = Stop()
    with open_card(address) as card:
        if not mode.row.stages:
            card.bypass()
        elif lost_frames := card.apply(titrator_configs(scenario, mode)):
            messages.print(f"The restart dropped up to {lost_frames:,} frames that were waiting.")
        leaves = once or not mode.row.stages
        _show([card.counters()] if leaves else watch_card(card, stop.came), as_json)


def _show(readings: Iterable[Mapping[str, Mapping[str, int]]], as_json: bool) -> None:
    if as_json:
        for counters in readings:
            service.alive()
            print(json.dumps({"format": 1, "links": counters}), flush=True)
    else:
        with Live(console=results, auto_refresh=False) as live:
            for counters in readings:
                service.alive()
                live.update(titrator_table(counters), refresh=True)
