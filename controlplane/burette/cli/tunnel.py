"""`burette tunnel`, and the commands that reach a running one."""

import json
import select
import signal
import socket
import stat
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Annotated

import typer
from rich.live import Live

from burette.cli._log import unblock
from burette.cli.options import JsonFlag, Overrides
from burette.cli.output import messages, results
from burette.cli.signals import Stop
from burette.errors import BuretteError
from burette.reports.tunnel import status_view
from burette.settings.addresses import SocketAddress, interface_address, network, socket_address
from burette.settings.keys import read_key
from burette.settings.modes import Mode, Target, modes_on
from burette.settings.tunnel import load_end
from burette.tunnel import blocks, control
from burette.tunnel.end import DEFAULT_INTERFACE, End, Plan, running_end
from burette.tunnel.interface import check_name

_METRICS_PORT = 9373
_TENDING_S = 0.25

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
        typer.Option(metavar="IP[:PORT]", help="The other end. Omit it if that is behind NAT."),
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
    check: Annotated[
        bool, typer.Option("--check", help="Check the options and files, and start nothing.")
    ] = False,
) -> None:
    """Be one end of a coded, encrypted tunnel, until Ctrl-C or SIGTERM."""
    settings = load_end(scenario, overrides or (), island, mode=mode)
    port = settings.scenario.coding.port
    plan = Plan(
        interface=interface,
        local=socket_address("--local", local, port),
        peer=None if peer is None else socket_address("--peer", peer, port),
        addresses=[interface_address("--address", text) for text in address],
        routes=[network("--route", text) for text in route or ()],
        scenario=scenario,
        overrides=overrides or (),
        island=island,
        fail_open=fail_open,
        route_metric=route_metric,
    )
    _check(plan)
    exporter = None
    if metrics != "off":
        exporter = socket_address("--metrics", metrics or "127.0.0.1", _METRICS_PORT)
    key = read_key(key_file)
    if key_file.stat().st_mode & stat.S_IROTH:
        messages.print(f"Every user can read {key_file}. Run `chmod 600` on it.")
    if check:
        blocks.titration(settings, plan.local.ip.version)
        messages.print("The options, the settings and the key are in order.")
        return

    unblock("stderr")
    stop = Stop()
    reloads: SimpleQueue[int] = SimpleQueue()  # unlike an Event, safe in a signal handler
    signal.signal(signal.SIGHUP, lambda number, _: reloads.put(number))
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGHUP])
    with ExitStack() as stack:
        end = stack.enter_context(running_end(plan, settings, key, messages.print))
        listeners = []
        try:
            listeners.append(stack.enter_context(control.listen(interface)))
        except OSError as error:  # any user could take the name, and must not stop the tunnel so
            messages.print(f"tunnel-status and tunnel-set will not work: {error.strerror}.")
        if exporter:
            _export(end, exporter, required=metrics is not None)
        _operate(end, listeners, reloads, stop, partial(_reload, end, key_file, key))


def _check(plan: Plan) -> None:
    check_name(plan.interface)
    if plan.peer is None:
        return
    if plan.peer.ip.version != plan.local.ip.version:
        raise BuretteError("--local and --peer must both be IPv4 or both be IPv6.")
    if plan.peer == plan.local or plan.peer.ip.is_unspecified or plan.peer.ip.is_multicast:
        raise BuretteError(f"--peer {plan.peer} cannot be the other end. Give its own address.")


def _export(end: End, address: SocketAddress, required: bool) -> None:
    from burette.tunnel.metrics import serve_metrics  # late, so that traffic flows sooner

    try:
        serve_metrics(address, end.status)
    except OSError as error:
        problem = f"No metrics on {address}: {error.strerror}. Choose a place with --metrics."
        if required:
            raise BuretteError(problem) from None
        messages.print(problem)


def _operate(
    end: End,
    listeners: list[socket.socket],
    reloads: SimpleQueue[int],
    stop: Stop,
    reload: Callable[[], None],
) -> None:
    while not stop.came():
        end.tend()
        for listener in select.select(listeners, [], [], _TENDING_S)[0]:
            control.answer(listener, end)
        if not reloads.empty():
            reloads.get()
            reload()


def _reload(end: End, key_file: Path, key: bytes) -> None:
    try:
        end.change()
    except BuretteError as error:
        messages.print(f"The settings stay as they were. {error}")
    with suppress(BuretteError):  # a key file may be put away once it has been read
        if key_file.is_file() and read_key(key_file) != key:
            messages.print(f"{key_file} has a new key, which takes effect only at a restart.")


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


def tunnel_set(
    overrides: Annotated[
        list[str], typer.Argument(metavar="KEY=VALUE...", help="Such as link.rate=20Mb/s.")
    ],
    interface: InterfaceName = DEFAULT_INTERFACE,
) -> None:
    """Change a running tunnel's rate, code or other settings, until it restarts."""
    results.print(control.ask(interface, {"set": overrides}))
