"""`burette tunnel`, and the commands that reach a running one."""

import json
import stat
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path
from typing import Annotated

import typer
from rich.live import Live

from burette.cli._attendant import attend
from burette.cli.options import JsonFlag, Overrides, _CheckFlag
from burette.cli.output import messages, results
from burette.cli.signals import Stop
from burette.errors import BuretteError
from burette.reports.tunnel import status_view
from burette.settings import _peers
from burette.settings.addresses import SocketAddress, interface_address, network, socket_address
from burette.settings.keys import read_key
from burette.settings.modes import Mode, Target, modes_on
from burette.settings.tunnel import load_end
from burette.tunnel import blocks, control
from burette.tunnel._hooks import Hooks
from burette.tunnel.end import DEFAULT_INTERFACE, Plan
from burette.tunnel.interface import check_name

_METRICS_PORT = 9373

InterfaceName = Annotated[str, typer.Option(metavar="NAME", help="The tunnel's interface.")]


def tunnel(
    local: Annotated[
        str, typer.Option(metavar="IP[:PORT]", help="This end on the link, or 0.0.0.0 or ::.")
    ],
    address: Annotated[
        list[str],
        typer.Option(metavar="CIDR", help="This end inside the tunnel. Repeat it for more."),
    ],
    key_file: Annotated[Path, typer.Option(metavar="FILE", help="From `burette keygen`.")],
    scenario: Annotated[
        str | None, typer.Argument(metavar="[SCENARIO]", help="Settings: a TOML file or a preset.")
    ] = None,
    peer: Annotated[
        str | None,
        typer.Option(metavar="HOST[:PORT]", help="The other end. Omit it if that is behind NAT."),
    ] = None,
    route: Annotated[
        list[str] | None,
        typer.Option(metavar="CIDR", help="A network beyond the peer. Repeat it for more."),
    ] = None,
    overrides: Overrides = None,
    island: Annotated[
        bool, typer.Option("--island", help="This end has the subscribers, and sends on link.up.")
    ] = False,
    mode: Annotated[
        Mode | None,
        typer.Option(
            case_sensitive=False,
            metavar="|".join(modes_on(Target.TUNNEL)),
            help="By default titrated if link.rate is set, and else coded.",
        ),
    ] = None,
    interface: InterfaceName = DEFAULT_INTERFACE,
    metrics: Annotated[
        str | None,
        typer.Option(
            metavar="IP[:PORT]",
            help=f"For Prometheus, or off. By default 127.0.0.1:{_METRICS_PORT}.",
        ),
    ] = None,
    fail_open: Annotated[
        bool,
        typer.Option("--fail-open", help="Have routes and carrier only while the peer answers."),
    ] = False,
    route_metric: Annotated[
        int | None,
        typer.Option(min=0, max=2**32 - 1, metavar="N", help="Of every --route. The lowest wins."),
    ] = None,
    route_source: Annotated[
        list[str] | None,
        typer.Option(metavar="IP", help="The address that this machine uses on each --route."),
    ] = None,
    via: Annotated[
        str | None, typer.Option(metavar="NAME", help="Reach the peer only by this interface.")
    ] = None,
    auto_port: Annotated[
        bool, typer.Option("--auto-port", help="Choose the port by the first --address's network.")
    ] = False,
    on_up: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="Run it when the interface has come up.")
    ] = None,
    on_down: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="Run it when the interface goes down.")
    ] = None,
    check: _CheckFlag = False,
) -> None:
    """Be one end of a coded, encrypted tunnel, until Ctrl-C or SIGTERM."""
    settings = load_end(scenario, overrides or (), island, mode=mode)
    addresses = [interface_address("--address", text) for text in address]
    port = settings.scenario.coding.port
    if auto_port:
        port = _peers.auto_port(port, addresses[0])
    called = None if peer is None else _peers.read_peer(peer, port)
    exported = None
    if metrics != "off":
        exported = socket_address("--metrics", metrics or "127.0.0.1", _METRICS_PORT)
    plan = Plan(
        interface=interface,
        local=socket_address("--local", local, port),
        peer=called if isinstance(called, SocketAddress) else None,
        addresses=addresses,
        routes=[network("--route", text) for text in route or ()],
        scenario=scenario,
        overrides=overrides or (),
        island=island,
        fail_open=fail_open,
        route_metric=route_metric,
        route_sources=[_route_source(text) for text in route_source or ()],
        via=via,
        peer_name=called if isinstance(called, _peers.PeerName) else None,
        key_file=key_file,
        metrics=exported,
    )
    _check(plan)
    key = read_key(key_file)
    if key_file.stat().st_mode & stat.S_IROTH:
        messages.print(f"Every user can read {key_file}. Run `chmod 600` on it.")
    if check:
        blocks.titration(settings, plan.local.ip.version)
        messages.print("The options, the settings and the key are in order.")
        return
    hooks = Hooks(interface, on_up, on_down, messages.print)
    attend(plan, settings, key, hooks, needs_metrics=metrics is not None)


def _route_source(text: str) -> IPv4Address | IPv6Address:
    with suppress(ValueError):
        return ip_address(text.strip())
    raise BuretteError(f"--route-source {text} is not an IP address. Write it like 198.51.100.1.")


def _check(plan: Plan) -> None:
    check_name(plan.interface)
    if plan.via == plan.interface:
        raise BuretteError(f"--via {plan.via} is the tunnel itself. Name the link's interface.")
    versions = [source.version for source in plan.route_sources]
    for source in plan.route_sources:
        if versions.count(source.version) > 1:
            raise BuretteError(f"Give only one IPv{source.version} --route-source.")
        if not any(route.version == source.version for route in plan.routes):
            raise BuretteError(f"--route-source {source} needs an IPv{source.version} --route.")
    if plan.peer is None:
        return
    if plan.peer.ip.version != plan.local.ip.version:
        raise BuretteError("--local and --peer must both be IPv4 or both be IPv6.")
    if plan.peer == plan.local or plan.peer.ip.is_unspecified or plan.peer.ip.is_multicast:
        raise BuretteError(f"--peer {plan.peer} cannot be the other end. Give its own address.")


def tunnel_status(
    interface: InterfaceName = DEFAULT_INTERFACE,
    once: Annotated[bool, typer.Option("--once", help="Show the status and leave.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show a running tunnel's state and counters. On a terminal the view is live."""
    status = control.ask(interface, {})
    if as_json:
        print(json.dumps(status))
    elif once or not results.is_terminal:
        results.print(status_view(status, None))
    else:
        stop = Stop()
        with Live(status_view(status, None), console=results, auto_refresh=False) as live:
            while not stop.came(within_s=1):
                earlier, status = status, control.ask(interface, {})
                live.update(status_view(status, earlier), refresh=True)


def tunnel_reload(interface: InterfaceName = DEFAULT_INTERFACE) -> None:
    """Have a running tunnel read its settings and its key again, and say whether that worked."""
    outcome = control.ask(interface, {"reload": True})
    if not isinstance(outcome, str):  # but its status
        raise BuretteError("That tunnel is of an earlier release. Send it SIGHUP, or restart it.")
    results.print(outcome)


def tunnel_set(
    overrides: Annotated[
        list[str], typer.Argument(metavar="KEY=VALUE...", help="Such as link.rate=20Mb/s.")
    ],
    interface: InterfaceName = DEFAULT_INTERFACE,
) -> None:
    """Change a running tunnel's rate, code or other settings, until it restarts."""
    results.print(control.ask(interface, {"set": overrides}))
