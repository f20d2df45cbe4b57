"""Runs a private BMv2 in the current network namespace, as the titrator of a chain."""

import os
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import ClassVar

from pyroute2 import IPRoute

from burette.devices._switch_levels import Levels
from burette.devices.native import spawn
from burette.devices.p4.client import SwitchAddress, SwitchClient
from burette.devices.p4.counters import packets_of
from burette.devices.p4.hold_queues import THRIFT_PORT
from burette.devices.p4.links import SwitchLink, links_of
from burette.devices.p4.pipeline import COMPILER, compile_pipeline, require_tools
from burette.errors import BuretteError
from burette.settings.modes import Mode
from burette.settings.scenario import Scenario
from burette.settings.units import TIME
from burette.testbed._telling import telling
from burette.testbed.network import add_cable, switch_off

SWITCH = "simple_switch_grpc"

_START_TIMEOUT_S = 30.0
_LOOPBACK_INDEX = 1
_GLOBAL_SCOPE = 0
_LATE_SHARE = 0.01
_PRIORITY = 5
_SPARE_CABLE = ("pool-in", "pool-feed")
_POOL_FRAMES = 40


def check_tools() -> None:
    require_tools(COMPILER, SWITCH)


def has_ip_address(routes: IPRoute) -> bool:
    return any(address["scope"] == _GLOBAL_SCOPE for address in routes.get_addr())


@contextmanager
def real_time_priority() -> Iterator[None]:
    """For this thread and what it starts, if permitted: above other work, but below the host."""
    before = os.sched_getscheduler(0), os.sched_getparam(0)
    with suppress(PermissionError):
        os.sched_setscheduler(0, os.SCHED_RR, os.sched_param(_PRIORITY))
    try:
        yield
    finally:
        os.sched_setscheduler(0, *before)


@contextmanager
def running_bmv2(
    ports: Mapping[int, str], p4runtime: str | None = None, options: Sequence[str] = ()
) -> Iterator[SwitchAddress]:
    """A switch with no pipeline yet. By default, P4Runtime is on a socket in a private folder."""
    with IPRoute() as routes:
        # Thrift has no authentication, and cannot be told to listen on loopback alone.
        if has_ip_address(routes):
            raise BuretteError("BMv2 runs only in a network namespace that has no IP address.")
        routes.link("set", index=_LOOPBACK_INDEX, state="up")
    for name in ports.values():
        # Every segmentation offload goes with this one. While any is on, libpcap cuts its
        # buffer into a few dozen frames of 64 kB.
        switch_off(name, "tx-scatter-gather")
    with TemporaryDirectory(prefix="burette-") as folder:
        address = SwitchAddress(p4runtime or f"unix:{folder}/grpc", f"127.0.0.1:{THRIFT_PORT}")
        command = [SWITCH, "--no-p4", "--log-level=off", f"--thrift-port={THRIFT_PORT}"]
        command += [f"--interface={port}@{name}" for port, name in ports.items()]
        command += ["--", "--grpc-server-addr", address.p4runtime, *options]
        log = Path(folder, "log")
        with log.open("w") as output, spawn(command, stdout=output, stderr=output) as process:
            try:
                _await_start(process, log)
                yield address
            finally:
                process.kill()


def _await_start(process: "subprocess.Popen[bytes]", log: Path) -> None:
    """Thrift is the last server to start."""
    deadline = time.monotonic() + _START_TIMEOUT_S
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", THRIFT_PORT)) == 0:
                return
        time.sleep(0.02)
    last_words = " ".join(log.read_text(errors="replace").splitlines()[-1:]) or "it said nothing"
    raise BuretteError(f"{SWITCH} did not start ({last_words}). It must be built with Thrift.")


@dataclass(frozen=True)
class TitratingSwitch:
    name: ClassVar[str] = "switch"
    part: ClassVar[str] = "titrator"

    client: SwitchClient
    tolerance_s: float
    _follow: Callable[[int], None] = lambda start_ns: None
    _turn: Lock = field(default_factory=Lock)  # to use the client
    _latest: dict[str, dict[str, int]] = field(default_factory=dict)
    _warm_up: dict[str, dict[str, int]] = field(default_factory=dict)

    def start_timetables(self, start_ns: int) -> None:
        """What was late by the last reading does not count. Another would delay the start."""
        self._warm_up.update(self._latest)
        self._follow(start_ns)

    def counters(self) -> dict[str, dict[str, int]]:
        with self._turn:
            self._latest.update(counters := self.client.counters())
        return counters

    def bottleneck(self) -> dict[str, int]:
        return {}

    def faults(self, sent: Mapping[str, int], received: Mapping[str, int]) -> list[str]:
        """Why the run is invalid, from the frames sent to the switch and received from it."""
        return [
            f"{name}.titrator: BMv2 fell behind, and {fault}"
            for name, counters in self.counters().items()
            for fault in falling_behind(
                counters, sent[name], received[name], self.tolerance_s, self._warm_up.get(name)
            )
        ]


def falling_behind(
    counters: Mapping[str, int],
    sent: int,
    received: int,
    tolerance_s: float,
    warm_up: Mapping[str, int] | None = None,
) -> Iterator[str]:
    forwarded, late = packets_of(counters, "forwarded"), packets_of(counters, "late")
    if lost := max(sent - packets_of(counters, "received"), 0) + max(forwarded - received, 0):
        yield f"lost {lost:,} of {sent:,} frames"
    if warm_up:
        forwarded -= packets_of(warm_up, "forwarded")
        late -= packets_of(warm_up, "late")
    if late > _LATE_SHARE * forwarded:
        limit = TIME.format(tolerance_s)
        yield f"{late / forwarded:.1%} of frames reached the link over {limit} late"


def _grow_pool(client: SwitchClient, link: SwitchLink, spare_port: int) -> None:
    """BMv2 is so slow to make room for more packets that a burst would leave it behind for seconds.

    So a stalled link first makes it hold 64 copies of each of a few frames.
    """
    stalled = replace(link, in_port=spare_port, out_port=spare_port, rate_bps=0)
    levels = Levels(spill_bytes=2**31)
    client.apply({"spare": replace(stalled, residual_bytes=0, levels=levels)})
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as cable:
        cable.bind((_SPARE_CABLE[1], 0))
        for _ in range(_POOL_FRAMES):
            cable.send(bytes(60))
    deadline_s = time.monotonic() + _START_TIMEOUT_S
    while (
        packets_of(client.counters()["spare"], "received") < _POOL_FRAMES
        and time.monotonic() < deadline_s
    ):
        time.sleep(0.05)


@contextmanager
def titrating_switch(
    scenario: Scenario, interfaces: Mapping[str, tuple[str, str]], mode: Mode = Mode.TITRATED
) -> Iterator[TitratingSwitch]:
    """`interfaces` gives each direction the one that frames come in on and the one they leave."""
    check_tools()
    names = [name for pair in interfaces.values() for name in pair]
    ports = {way: (names.index(a), names.index(b)) for way, (a, b) in interfaces.items()}
    links = links_of(scenario, ports, mode)
    pipeline = compile_pipeline()
    with ExitStack() as stack:
        if mode.adapts:
            add_cable(*_SPARE_CABLE)
            names.append(_SPARE_CABLE[0])
        with real_time_priority():
            address = stack.enter_context(running_bmv2(dict(enumerate(names))))
        client = stack.enter_context(SwitchClient(address, pipeline))
        if mode.adapts:
            _grow_pool(client, next(iter(links.values())), len(names) - 1)
        client.apply(links)
        turn = Lock()

        def tell(rates_bps: Mapping[str, float]) -> None:
            with turn:
                client.apply(links_of(scenario, ports, mode, rates_bps))

        def follow(start_ns: int) -> None:
            if mode.adapts and scenario.adaptive.rate == "told":
                stack.enter_context(telling(scenario, start_ns, tell))

        yield TitratingSwitch(client, scenario.host.tolerance, follow, turn)
