"""A running end of a tunnel: it starts the dataplane, follows the path, and takes changes."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from ipaddress import IPv4Address, IPv6Address
from pathlib import Path
from typing import NotRequired, TypedDict

from burette.devices.tunnel import Reading, TunnelProgram
from burette.errors import BuretteError, describe_os_error
from burette.settings._peers import PeerName
from burette.settings.addresses import Interface, Network, SocketAddress
from burette.settings.keys import read_key
from burette.settings.tunnel import EndSettings, load_end
from burette.settings.units import RATE, nanoseconds
from burette.tunnel import blocks
from burette.tunnel._effects import fixed_at_start, idle_keys, key_of, without
from burette.tunnel._lookup import Lookup
from burette.tunnel._queue_drops import QueueDrops
from burette.tunnel._way import Way
from burette.tunnel.interface import TunInterface, open_socket, path_mtu
from burette.tunnel.journal import SILENCE_NS, Journal, _hears_peer

DEFAULT_INTERFACE = "burette0"
# With the time until the next look, the routes go within three seconds.
_FAILING_NS = 2_650_000_000
_ALL_PPM = 1_000_000
_LEAST_MTU_BYTES = {4: 68, 6: 1280}
_FIRST_LOOKUP_S = 5.0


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
    route_sources: Sequence[IPv4Address | IPv6Address] = ()
    via: str | None = None
    peer_name: PeerName | None = None  # in place of `peer`
    key_file: Path | None = None  # to read again at a reload
    metrics: SocketAddress | None = None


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
    window: NotRequired[int]
    reload_ok: NotRequired[bool]
    metrics: NotRequired[str | None]


def describe(
    adaptive: bool, generation: int, repair: int, rate_bps: float | None, window: int = 0
) -> str:
    code = f"code {generation}+{repair}" if generation else "no code"
    code += f" over {window}" if window else ""
    kind = "adaptive" if adaptive else "titrated"
    if not rate_bps:
        return f"{code}, not titrated"
    return f"{code}, {kind} at {RATE.format(float(f'{rate_bps:.3g}') if adaptive else rate_bps)}"


def _carries(counters: dict[str, int]) -> bool:
    """A peer of revision 1 does not say that it hears nothing, but its reports may show it."""
    is_echoed = counters.get("governor.measured_loss_ppm", 0) < _ALL_PPM
    is_heard = is_echoed and not counters["channel.peer_is_deaf"]
    return is_heard and _hears_peer(counters, _FAILING_NS)


@contextmanager
def running_end(
    plan: Plan, settings: EndSettings, key: bytes, log: Callable[[str], None]
) -> Iterator["End"]:
    with (
        open_socket(plan.local) as udp,
        closing(TunInterface(plan.interface)) as tun,
        closing(Way(plan.interface, plan.local, plan.via, plan.routes)) as way,
        TunnelProgram((tun.fd, udp.fileno())) as program,
    ):
        end = End(plan, settings, tun, program, log, way)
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
        way: Way | None = None,
    ) -> None:
        self._plan = plan
        self._settings = settings
        self._overrides = list(plan.overrides)
        self._tun = tun
        self._program = program
        self._log = log
        self._journal = Journal(log, plan.peer)
        self._way = way
        self._link_drops = QueueDrops()
        self._lookup = plan.peer_name and Lookup(
            plan.peer_name, plan.local.ip.version, self._journal.warn
        )
        self._lock = threading.RLock()
        self._key = b""
        self._reload_ok = True
        self._path_bytes: int | None = None  # as the kernel has it
        self._ceiling_bytes = 0
        self._started_s = time.monotonic()
        self._mtu_bytes = 0
        inner_versions = [inner.version for inner in (*plan.addresses, *plan.routes)]
        self._least_mtu_bytes = _LEAST_MTU_BYTES[max(inner_versions)]

    def start(self, key: bytes) -> None:
        plan, scenario = self._plan, self._settings.scenario
        self._key = key
        if self._lookup:  # before the routes, which may well cover the resolver
            self._lookup.keep(False, time.monotonic(), _FIRST_LOOKUP_S)
        self._ceiling_bytes = self._mtu_bytes = self._follow_way(None)
        titration = blocks.titration(self._settings, plan.local.ip.version)
        # First, so that no packet is delivered before its address and route are there.
        self._tun.bring_up(
            max(self._mtu_bytes, self._least_mtu_bytes),
            plan.addresses,
            plan.routes,
            plan.route_metric,
            not plan.fail_open,
            plan.route_sources,
        )
        self._program.start(
            key,
            self._called(),
            blocks.code(self._settings),
            mtu_bytes=self._mtu_bytes,
            rekey_ns=nanoseconds(scenario.tunnel.rekey),
            slack_ns=nanoseconds(scenario.host.slack),
            first_generation=scenario.tunnel.first_generation,
        )
        self._program._set_copy_dscp(scenario.tunnel.copy_dscp)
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
            now_s, carries = time.monotonic(), _carries(reading.counters)
            self._journal.note(reading, now_s)
            self._tun.keep(carries or not self._plan.fail_open, self._log)
            moved = self._lookup and self._lookup.keep(carries, now_s) and self._lookup.address
            self._follow_mtu(reading, self._follow_way(reading.peer))
            if moved:
                self._log(f"Calling {self._plan.peer_name} at {moved}.")
                self._program._set_peer(moved)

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
            self._program._set_copy_dscp(new.scenario.tunnel.copy_dscp)
            earlier, self._settings, self._overrides = self._overrides, new, given
            lines = [f"{plan.interface} now has {self._summary()}."]
            lines += self._idle(earlier, overrides, old)
            for line in lines:
                self._log(line)
            return "\n".join(lines)

    def _reload(self) -> str:
        """Takes the settings and the key from their files, or neither."""
        with self._lock:
            file, self._reload_ok = self._plan.key_file, False
            try:
                # A key file may be a pipe, or be put away once it has been read.
                key = read_key(file) if file and file.is_file() else self._key
                lines = [self.change()]
            except (BuretteError, OSError) as error:
                reason = describe_os_error(error) if isinstance(error, OSError) else error
                self._log(refusal := f"The settings stay as they were. {reason}")
                raise BuretteError(refusal) from None
            self._reload_ok = True
            if key != self._key:
                self._key = key
                self._program._set_key(key)
                lines.append("It has a new key, which it uses as soon as the peer has it too.")
                self._log(lines[-1])
            return "\n".join(lines)

    def _interface_state(self) -> tuple[bool, int]:
        """Whether the interface is set up, and how often it has come up."""
        return self._tun.is_up(), self._tun._rises()

    def status(self) -> Status:
        with self._lock:
            reading, settings = self._program.read(), self._settings
            coding = settings.scenario.coding
            counters = reading.counters | {
                "inner.dropped_queue": self._tun.dropped_packets(),
                "outer.dropped_queue": self._link_drops.total(),
            }
            size, repair, window = coding.generation, coding.repair, coding.window
            if window and counters["channel.peer_revision"] < 2:  # it gets blocks of the same rate
                size, repair, window = window, min(math.ceil(repair * window / size), 255), 0
            return Status(
                format=1,
                interface=self._plan.interface,
                up=_hears_peer(counters, SILENCE_NS) and bool(self._tun.is_up()),
                peer=str(reading.peer) if reading.peer else None,
                mtu_bytes=self._mtu_bytes,
                adaptive=settings.adapts,
                generation=counters.get("governor.code_generation", size),
                repair=counters.get("governor.code_repair", repair),
                rate_bps=counters.get("governor.estimated_rate_bps", settings.paced_bps),
                uptime_s=time.monotonic() - self._started_s,
                counters=dict(sorted(counters.items())),
                window=counters.get("governor.code_window", window),
                reload_ok=self._reload_ok,
                metrics=self._plan.metrics and str(self._plan.metrics),
            )

    def _summary(self) -> str:
        settings, coding = self._settings, self._settings.scenario.coding
        if settings.adapts:
            knowledge, rate_bps = settings.scenario.adaptive.rate, settings.paced_bps
            if knowledge == "unknown" or not rate_bps:
                return "adaptive mode at the rate that it finds"
            return f"adaptive mode at {'up to ' * (knowledge != 'pinned')}{RATE.format(rate_bps)}"
        return describe(False, coding.generation, coding.repair, settings.paced_bps, coding.window)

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

    def _called(self) -> SocketAddress | None:
        return self._lookup.address if self._lookup else self._plan.peer

    def _follow_way(self, present: SocketAddress | None) -> int:
        """Returns the MTU that the settings and the kernel allow."""
        local, peers = self._plan.local, [peer for peer in (present, self._called()) if peer]
        if self._way:
            self._way.keep(peers, self._journal.warn)
            if peers and (link := self._way.interface):
                self._link_drops.watch(link)
                self._path_bytes = path_mtu(local, peers[0], link) or self._path_bytes
        most_bytes = self._settings.scenario.tunnel.mtu
        outer_bytes = min(most_bytes, self._path_bytes or most_bytes)
        return max(outer_bytes - blocks.overhead_bytes(local.ip.version), _LEAST_MTU_BYTES[4])

    def _follow_mtu(self, reading: Reading, ceiling_bytes: int) -> None:
        if ceiling_bytes != self._ceiling_bytes:
            self._ceiling_bytes = ceiling_bytes
            self._program.set_mtu(ceiling_bytes)
            reading = self._program.read(titrator=False)
        if (mtu_bytes := reading.mtu_bytes) != self._mtu_bytes:
            self._mtu_bytes = mtu_bytes
            # The kernel answers "packet too big" by the interface's MTU, but takes away its IPv6
            # addresses below 1280.
            self._tun.set_mtu(max(mtu_bytes, self._least_mtu_bytes))
            path_bytes = mtu_bytes + blocks.overhead_bytes(self._plan.local.ip.version)
            self._log(f"The MTU is now {mtu_bytes}, for datagrams of up to {path_bytes} bytes.")
        if mtu_bytes < self._least_mtu_bytes and reading.counters["channel.peer_revision"] == 1:
            self._journal.warn(
                f"The path to the peer leaves an MTU of {mtu_bytes}, and IPv6 needs "
                f"{self._least_mtu_bytes}. Upgrade the peer, so that packets can cross in pieces."
            )
