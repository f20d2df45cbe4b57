"""`burette titrate`: a stand-alone titrator, as RTL in the host or on a P4 switch."""

import json
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.live import Live
from rich.table import Table

from burette.cli.options import JsonFlag, Overrides, ScenarioArgument
from burette.cli.output import messages, results
from burette.cli.signals import Stop
from burette.errors import BuretteError
from burette.settings.loading import load_rate, load_scenario
from burette.settings.modes import Mode
from burette.testbed.titrator import titrate_between

_COLUMNS = {
    "received": "received",
    "forwarded": "forwarded",
    "overflow": "dropped_overflow",
    "refused": "dropped_refused",
    "surplus": "dropped_surplus",
    "stale": "dropped_stale",
}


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
            metavar="titrated|adaptive",
            help="Adaptive serves any traffic, needs only link.rate, and runs on the RTL.",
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
        bool, typer.Option("--once", help="Set the switch up, show its counters, and leave.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Titrate between two interfaces or on a switch, and show the counters.

    On a switch, edits to a scenario file apply at once.
    """
    if mode is not Mode.TITRATED and (mode is not Mode.ADAPTIVE or switch):
        raise BuretteError("A titrator's --mode is titrated, or between two interfaces adaptive.")
    if interfaces and not (switch or ports or once):
        load = load_rate if mode is Mode.ADAPTIVE else load_scenario
        settings = load(scenario, overrides or ())
        _show(titrate_between(settings, mode, *interfaces, Stop().came), as_json)
        return
    if interfaces or not (switch and ports):
        raise BuretteError("Name either two interfaces, for the RTL, or --switch and --ports.")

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
    links, pipeline = current_links(), compile_pipeline()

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


def _show(readings: Iterable[Mapping[str, Mapping[str, int]]], as_json: bool) -> None:
    if as_json:
        for counters in readings:
            print(json.dumps({"format": 1, "links": counters}), flush=True)
    else:
        with Live(console=results, auto_refresh=False) as live:
            for counters in readings:
                live.update(_table(counters), refresh=True)


def _table(links: Mapping[str, Mapping[str, int]]) -> Table:
    table = Table("link", "packets", box=None, padding=(0, 1, 0, 0))
    for title in (*_COLUMNS, "holding"):
        table.add_column(title, justify="right")
    for name, counters in links.items():
        for kind in ("source", "repair", "other"):
            counts = [counters.get(f"{kind}_{event}_packets") for event in _COLUMNS.values()]
            if kind == "other":
                counts[-1] = counters.get("spill_dropped_stale_packets")
            counts.append(counters["redundancy_packets"] if kind == "repair" else None)
            cells = ["" if count is None else f"{count:,}" for count in counts]
            table.add_row(name if kind == "source" else "", kind, *cells)
    return table
