"""The two ends of a link test (sim/linktest), each in the current network namespace."""

import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from ipaddress import IPv6Address

import numpy as np

from burette.devices.native import NativeProgram
from burette.errors import BuretteError
from burette.experiments.linktest.plan import Floats, Plan
from burette.experiments.linktest.recording import Recording
from burette.settings.units import nanoseconds

DEFAULT_PORT = 7374

_PROGRAM = "burette-linktest"
_HOST_AND_PORT = re.compile(r"(?:\[(.+)\]|([^:\[\]]+))(?::([0-9]{1,5}))?")
_PINGS = 16
_PATIENCE_S = 2.0

# From linux/in.h and linux/in6.h: the option that forbids fragments.
_PMTUDISC_DO = 2
_MTU_DISCOVER = {
    socket.AF_INET: (socket.IPPROTO_IP, 10),
    socket.AF_INET6: (socket.IPPROTO_IPV6, 23),
}
_HEADER_BYTES = {socket.AF_INET: 28, socket.AF_INET6: 48}


@dataclass(frozen=True)
class Address:
    host: str
    port: int = DEFAULT_PORT

    @classmethod
    def parse(cls, text: str) -> "Address":
        if text.count(":") > 1 and not text.startswith("["):
            return cls(text)
        match = _HOST_AND_PORT.fullmatch(text.strip())
        if not match or int(match[3] or 0) > 65535:
            raise BuretteError(f'"{text}" is not an address. Write HOST, HOST:PORT or [IPV6]:PORT.')
        return cls(match[1] or match[2], int(match[3] or DEFAULT_PORT))

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@contextmanager
def _udp_socket(address: Address, *, serving: bool) -> Iterator[socket.socket]:
    try:
        family, kind, _, _, place = socket.getaddrinfo(
            address.host, address.port, type=socket.SOCK_DGRAM
        )[0]
        if family == socket.AF_INET6 and (mapped := IPv6Address(place[0]).ipv4_mapped):
            family, place = socket.AF_INET, (str(mapped), address.port)
        with socket.socket(family, kind) as udp:
            (udp.bind if serving else udp.connect)(place)
            yield udp
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "Not a host's name"
        advice = "Use an address of this machine and a free port" if serving else "Check the peer"
        raise BuretteError(f"{address}: {cause}. {advice}.") from None


class Server(NativeProgram):
    """Serves one test after another, until it is closed."""

    def __init__(self, address: Address, *, real_time: bool = False) -> None:
        """Real-time priority is for a private network: elsewhere a flood could take a core."""
        with _udp_socket(address, serving=True) as udp:
            self.address = Address(*udp.getsockname()[:2])
            super().__init__(_PROGRAM, pass_fds=[udp.fileno()])
            self.call("serve", socket=udp.fileno(), real_time=real_time)

    def check_running(self) -> None:
        if self._process.poll() is not None:
            raise BuretteError(f"{_PROGRAM} stopped.")


def record(plan: Plan, peer: Address) -> Recording:
    """Runs the test against a server. No load is sent until the server has answered."""
    with _udp_socket(peer, serving=False) as udp, NativeProgram(_PROGRAM, [udp.fileno()]) as client:
        # Fragments would be charged for their headers, and dropped one by one.
        udp.setsockopt(*_MTU_DISCOVER[udp.family], _PMTUDISC_DO)
        payload_bytes = plan.packet_bytes - _HEADER_BYTES[udp.family]
        client.call("open", socket=udp.fileno(), payload_bytes=payload_bytes)
        try:
            return _converse(client, plan)
        except BuretteError as error:
            raise BuretteError(f"{peer}: {error}. {_advice(str(error))}") from None


def _advice(cause: str) -> str:
    if "too long" in cause:
        return "Give the path's MTU with --mtu."
    if "busy" in cause:
        return "Try again when that has ended."
    return "Check that `burette linktest --serve ADDRESS` runs there, and that UDP gets through."


def _converse(client: NativeProgram, plan: Plan) -> Recording:
    # Pings and reports take at most half of the slower direction.
    bit_s = 2 / min(plan.rate_bps, plan.return_rate_bps)
    ping_interval_s = max(0.01, plan.ping_bits * bit_s)

    def ping(packets: int, wanted: int, wait_s: float) -> tuple[Floats, int]:
        wait_s += 2 * plan.rtt_s + wanted * ping_interval_s + _PATIENCE_S
        reply = client.call(
            "ping",
            packets=packets,
            wanted=wanted,
            interval_ns=nanoseconds(ping_interval_s),
            timeout_ns=nanoseconds(wait_s),
        )
        if int(reply["busy"]):
            raise BuretteError("the server is busy with another test")
        if not reply["times_ns"]:
            when = "" if packets else " after the last stage"
            raise BuretteError(f"no answer in {wait_s:.1f} s{when}")
        return _seconds(reply["times_ns"]).reshape(-1, 4).T, int(reply["server_drops"])

    (ping_left, ping_came, pong_left, pong_came), _ = ping(plan.packets, _PINGS, 0)
    client.call(
        "send",
        steps=[(step.packets, nanoseconds(step.duration_s)) for step in plan.steps],
        tick_ns=nanoseconds(plan.tick_s),
        segments=plan.segments,
    )
    # When this ping is through, the queue has drained. It may be far longer than it should.
    _, server_drops = ping(0, 1, 3 * plan.queue_s + plan.duration_s)
    interval_s = 8 * plan.charged_bytes * bit_s
    timeout_s = float((pong_came - ping_left).max()) + interval_s + _PATIENCE_S / 4
    times = client.call(
        "fetch", interval_ns=nanoseconds(interval_s), timeout_ns=nanoseconds(timeout_s)
    )

    arrived_s = _seconds(times["arrived_ns"])
    dropped = f"the receiver was too slow: its socket dropped {server_drops:,} packets or more"
    return Recording(
        sent_s=_seconds(times["sent_ns"]),
        arrived_s=np.where(arrived_s > 0, arrived_s, np.nan),
        ping_out_s=float((ping_came - ping_left).min()),
        ping_back_s=float((pong_came - pong_left).min()),
        faults=(f"{dropped}; raise net.core.rmem_max there",) if server_drops else (),
    )


def _seconds(nanosecond_list: str) -> Floats:
    return np.fromstring(nanosecond_list.rstrip(","), np.int64, sep=",") / 1e9
