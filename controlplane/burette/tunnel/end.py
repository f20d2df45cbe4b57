"""A running end of a tunnel: it starts the dataplane, follows the path's MTU, and takes changes."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from typing import TypedDict

from burette.devices.tunnel import TunnelProgram
from burette.errors import BuretteError
from burette.settings.addresses import Interface, Network, SocketAddress
from burette.settings.tunnel import EndSettings, load_end
from burette.settings.units import RATE, nanoseconds
from burette.tunnel import blocks
from burette.tunnel._effects import fixed_at_start, idle_keys, key_of, without
from burette.tunnel.interface import TunInterface, open_socket, path_mtu
from burette.tunnel.journal import SILENCE_NS, Journal

DEFAULT_INTERFACE = "burette0"
# With the time until the next look, the routes go within three seconds.
_FAILING_NS = 2_500_000_000
_ALL_PPM = 1_000_000
_LEAST_MTU_BYTES = {4: 68, 6: 1280}


@dataclass(frozen=True)
class Plan:
    """All that the command line says, but the key."""

    interface: str
    local: SocketAddress
    peer: SocketAddress | None
    addresses: Sequence[Interface]
    routes: Sequence[Network]
    scenario: str | None
    overrides: Sequence[str]
    island: bool
    fail_open: bool = False
    route_metric: int | None = None


class Status(TypedDict):
    format: int
    interface: str
    up: bool
    peer: str | None
    mtu_bytes: int
    adaptive: bool
    generation: int
    repair: int
    rate_bps: float | None
    uptime_s: float
    counters: dict[str, int]


def describe(adaptive: bool, generation: int, repair: int, rate_bps: float | None) -> str:
    code = f"code {generation}+{repair}" if generation else "no code"
    kind = "adaptive" if adaptive else "titrated"
    if not rate_bps:
        return f"{code}, not titrated"
    return f"{code}, {kind} at {RATE.format(float(f'{rate_bps:.3g}') if adaptive else rate_bps)}"


def _hears_peer(counters: dict[str, int], within_ns: int) -> bool:
    return bool(counters["channel.keyed"]) and counters["channel.silence_ns"] < within_ns


def _carries(counters: dict[str, int]) -> bool:
    """An adaptive end also knows when it is the peer that hears nothing."""
    is_heard = counters.get("governor.measured_loss_ppm", 0) < _ALL_PPM
    return is_heard and _hears_peer(counters, _FAILING_NS)


@contextmanager
def running_end(
    plan: Plan, settings: EndSettings, key: bytes, log: Callable[[str], None]
) -> Iterator["End"]:
    with (
        open_socket(plan.local) as udp,
        closing(TunInterface(plan.interface)) as tun,
        TunnelProgram((tun.fd, udp.fileno())) as program,
    ):
        end = End(plan, settings, tun, program, log)
        end.start(key)
        yield end


class End:
    """Its methods may be called from any thread."""

    def __init__(
        self,
        plan: Plan,
        settings: EndSettings,
        tun: TunInterface,
        program: TunnelProgram,
        log: Callable[[str], None],
    ) -> None:
        self._plan = plan
        self._settings = settings
        self._overrides = list(plan.overrides)
        self._tun = tun
        self._program = program
        self._log = log
        self._journal = Journal(log, plan.peer)
        self._lock = threading.Lock()
        self._started_s = time.monotonic()
        self._mtu_bytes = 0
        inner_versions = [inner.version for inner in (*plan.addresses, *plan.routes)]
        self._least_mtu_bytes = _LEAST_MTU_BYTES[max(inner_versions)]

    def start(self, key: bytes) -> None:
        plan, scenario = self._plan, self._settings.scenario
        self._mtu_bytes = self._fitting_mtu(plan.peer)
        if self._mtu_bytes < self._least_mtu_bytes:
            raise BuretteError(self._too_narrow(self._mtu_bytes))
        titration = blocks.titration(self._settings, plan.local.ip.version)
        # First, so that no packet is delivered before its address and route are there.
        self._tun.bring_up(
            self._mtu_bytes, plan.addresses, plan.routes, plan.route_metric, not plan.fail_open
        )
        self._program.start(
            key,
            plan.peer,
            blocks.code(self._settings),
            mtu_bytes=self._mtu_bytes,
            rekey_ns=nanoseconds(scenario.tunnel.rekey),
            slack_ns=nanoseconds(scenario.host.slack),
            first_generation=scenario.tunnel.first_generation,
        )
        self._program.set_titration(*titration)
        self._log(f"{plan.interface} is on {plan.local}: MTU {self._mtu_bytes}, {self._summary()}.")
        if self._settings.titrates and not self._settings.mode and not scenario.titrator.margin:
            self._log(
                "With a rate and no --mode, this end titrates, and with titrator.margin = 0 that "
                "repairs no loss on the link. Use --mode adaptive."
            )
        for line in self._idle([], plan.overrides, None):
            self._log(line)

    def tend(self) -> None:
        """Call a few times a second. Raises if the dataplane has stopped."""
        with self._lock:
            try:
                reading = self._program.read(titrator=False)
            except BuretteError:
                self._tun.check_present()  # the likeliest cause
                raise
            self._journal.note(reading, time.monotonic())
            self._tun.keep(not self._plan.fail_open or _carries(reading.counters), self._log)
            if reading.peer:
                self._follow_mtu(reading.peer)

    def change(self, overrides: Sequence[str] = ()) -> str:
        """Reads the scenario again, with all overrides so far. A refused change has no effect."""
        with self._lock:
            plan, old = self._plan, self._settings
            given = [*without(self._overrides, set(map(key_of, overrides))), *overrides]
            new = load_end(plan.scenario, given, plan.island, old, old.mode)
            before, after = fixed_at_start(old), fixed_at_start(new)
            if fixed := [key for key in after if after[key] != before[key]]:
                raise BuretteError(f"{fixed[0]} cannot change while the tunnel runs. Restart it.")
            self._program.set_titration(*blocks.titration(new, plan.local.ip.version))
            self._program.set_code(blocks.code(new))
            earlier, self._settings, self._overrides = self._overrides, new, given
            lines = [f"{plan.interface} now has {self._summary()}."]
            lines += self._idle(earlier, overrides, old)
            for line in lines:
                self._log(line)
            return "\n".join(lines)

    def status(self) -> Status:
        with self._lock:
            reading, settings = self._program.read(), self._settings
            coding = settings.scenario.coding
            counters = reading.counters | {"inner.dropped_queue": self._tun.dropped_packets()}
            return Status(
                format=1,
                interface=self._plan.interface,
                up=_hears_peer(counters, SILENCE_NS) and bool(self._tun.is_up()),
                peer=str(reading.peer) if reading.peer else None,
                mtu_bytes=self._mtu_bytes,
                adaptive=settings.adapts,
                generation=counters.get("governor.code_generation", coding.generation),
                repair=counters.get("governor.code_repair", coding.repair),
                rate_bps=counters.get("governor.estimated_rate_bps", settings.paced_bps),
                uptime_s=time.monotonic() - self._started_s,
                counters=dict(sorted(counters.items())),
            )

    def _summary(self) -> str:
        settings, coding = self._settings, self._settings.scenario.coding
        if settings.adapts:
            knowledge, rate_bps = settings.scenario.adaptive.rate, settings.paced_bps
            if knowledge == "unknown" or not rate_bps:
                return "adaptive mode at the rate that it finds"
            return f"adaptive mode at {'up to ' * (knowledge != 'pinned')}{RATE.format(rate_bps)}"
        return describe(False, coding.generation, coding.repair, settings.paced_bps)

    def _idle(
        self, earlier: Sequence[str], overrides: Sequence[str], before: EndSettings | None
    ) -> Iterator[str]:
        """Says which of the overrides have no effect."""
        plan, mode = self._plan, self._settings.mode
        load = cache(partial(load_end, plan.scenario, island=plan.island, before=before, mode=mode))
        by_peer = self._program.read(titrator=False).counters["gateway.peer_sets_delivery"]
        own = idle_keys(earlier, overrides, load, peer_sets_delivery=False)
        for key in idle_keys(earlier, overrides, load, peer_sets_delivery=True) if by_peer else own:
            if key in own:
                sends_on = "link.up" if plan.island else "link"
                is_misplaced = key.startswith("link.") and key.rpartition(".")[0] != sends_on
                hint = f" This end sends on [{sends_on}]." * is_misplaced
                yield f"{key} has no effect on a tunnel with {self._summary()}.{hint}"
            else:
                yield f"{key} has no effect while the peer, in adaptive mode, sets the delivery."

    def _fitting_mtu(self, peer: SocketAddress | None) -> int:
        local, most = self._plan.local, self._settings.scenario.tunnel.mtu
        outer = min(most, (path_mtu(local, peer) if peer else None) or most)
        return outer - blocks.overhead_bytes(local.ip.version)

    def _follow_mtu(self, peer: SocketAddress) -> None:
        mtu_bytes = self._fitting_mtu(peer)
        if mtu_bytes == self._mtu_bytes:
            return
        if self._tun.carries(peer, self._plan.local):
            self._journal.warn(
                f"The route to {peer.ip} leads into {self._tun.name} itself. "
                "Give that address a route over the link."
            )
            return
        self._mtu_bytes = mtu_bytes
        # The kernel answers "packet too big" by the interface's MTU, but takes away its IPv6
        # addresses below 1280.
        self._tun.set_mtu(max(mtu_bytes, self._least_mtu_bytes))
        self._program.set_mtu(mtu_bytes)
        fits = mtu_bytes >= self._least_mtu_bytes
        self._log(f"The MTU is now {mtu_bytes}." if fits else self._too_narrow(mtu_bytes))

    def _too_narrow(self, mtu_bytes: int) -> str:
        return (
            f"The path to the peer leaves an MTU of {mtu_bytes}, and the tunnel's addresses need "
            f"{self._least_mtu_bytes}. Raise the path's MTU or tunnel.mtu, or carry only IPv4."
        )
