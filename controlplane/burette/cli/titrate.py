"""`burette titrate`: a stand-alone titrator, as RTL in the host or on a card, or on a P4 switch."""

import json
from collections.abc import Generator
from contextlib import ExitStack, closing
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.live import Live

from burette.cli._log import unblock
from burette.cli._service import service
from burette.cli.options import JsonFlag, Overrides, _CheckFlag
from burette.cli.output import messages, results
from burette.cli.signals import Stop
from burette.devices.opennic import open_card
from burette.errors import BuretteError
from burette.reports.titrator import titrator_table
from burette.settings.addresses import SocketAddress, socket_address
from burette.settings.loading import load_rate, load_scenario
from burette.settings.modes import Mode, Target, either, modes_on
from burette.settings.scenario import Scenario
from burette.testbed.chain import Counters
from burette.testbed.titrator import titrate_between, titrator_configs, watch_card

_IN_ORDER = "The options and the settings are in order."
_METRICS_PORT = 9374


def _pem_option(purpose: str) -> Any:
    return typer.Option(metavar="FILE", exists=True, dir_okay=False, help=purpose)


def titrate(
    scenario: Annotated[
        str | None,
        typer.Argument(
            metavar="[SCENARIO]",
            help="A preset's name, such as geo-16, or a TOML file. Only --read-only needs none.",
        ),
    ] = None,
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
            help="Adaptive serves any traffic, and needs only link.rate. "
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
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Show all of a switch's links, and change nothing.")
    ] = False,
    metrics: Annotated[
        str | None,
        typer.Option(
            metavar="IP[:PORT]",
            help=f"Serve Prometheus here. The port is {_METRICS_PORT} by default.",
        ),
    ] = None,
) -> None:
    """Titrate between two interfaces, on a card or on a switch, and show the counters.

    On a switch, edits to a scenario file apply at once.
    """
    targets = [bool(interfaces), card is not None, bool(switch or ports)]
    if read_only and not switch:
        raise BuretteError("--read-only needs --switch.")
    if sum(targets) != 1 or bool(switch) != bool(ports or read_only) or (interfaces and once):
        raise BuretteError(
            "Name either two interfaces, for the RTL, or --card, or --switch and --ports."
        )
    if scenario is None and not read_only:
        raise BuretteError("Name a scenario, such as geo-16. `burette presets` lists them.")
    modes = modes_on(Target.SWITCH if switch else Target.INTERFACES if interfaces else Target.CARD)
    if mode not in modes:
        raise BuretteError(f"This titrator's --mode is {either(modes)}.")
    exported = None
    if metrics not in (None, "off"):
        exported = socket_address("--metrics", str(metrics), _METRICS_PORT)
        if once or not mode.row.stages:
            raise BuretteError("--metrics needs a command that goes on: no --once or --mode plain.")

    # These do nothing until they are read.
    readings: Generator[Counters, None, None]
    if switch:
        from burette.cli import _titrate_switch
        from burette.devices.p4.links import read_links

        tls_files = tls_ca, tls_cert, tls_key
        address = _titrate_switch.switch_address(switch, thrift, device_id, election_id, tls_files)
        if read_only:
            readings = _titrate_switch.look(address)
        else:
            links = partial(read_links, ports or (), str(scenario), overrides or (), mode)
            links()
            readings = _titrate_switch.control(address, links, replace)
    else:
        settings = (load_scenario if mode.titrates else load_rate)(str(scenario), overrides or ())
        if check and mode.row.stages:
            titrator_configs(settings, mode)
        if interfaces:
            unblock("stdout", "stderr")
            readings = _between(interfaces, settings, mode)
        else:
            readings = _on_card(str(card), settings, mode, once)
    if check:
        messages.print(_IN_ORDER)
    else:
        _show(readings, once, as_json, exported)


def _between(
    interfaces: tuple[str, str], scenario: Scenario, mode: Mode
) -> Generator[Counters, None, None]:
    yield from titrate_between(scenario, mode, *interfaces, Stop().came, messages.print)


def _on_card(
    address: str, scenario: Scenario, mode: Mode, once: bool
) -> Generator[Counters, None, None]:
    stop = Stop()
    with open_card(address) as card:
        if not mode.row.stages:
            card.bypass()
        elif lost_frames := card.apply(titrator_configs(scenario, mode)):
            messages.print(f"The restart dropped up to {lost_frames:,} frames that were waiting.")
        if once or not mode.row.stages:
            yield card.counters()
        else:
            yield from watch_card(card, stop.came)


def _show(
    readings: Generator[Counters, None, None],
    once: bool,
    as_json: bool,
    exported: SocketAddress | None,
) -> None:
    metrics = None
    if exported:
        from burette.cli._titrator_metrics import TitratorMetrics  # slow to import

        metrics = TitratorMetrics(exported)
    with closing(readings), ExitStack() as stack:
        live = None
        for counters in islice(readings, 1 if once else None):
            service.alive()
            if metrics:
                metrics.note(counters)
            if as_json:
                print(json.dumps({"format": 1, "links": counters}), flush=True)
            else:
                live = live or stack.enter_context(Live(console=results, auto_refresh=False))
                live.update(titrator_table(counters), refresh=True)
