"""Traffic whose every byte is checked: numbered datagrams both ways, and one TCP stream down."""

import random
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from burette.devices.native import NativeProgram
from burette.testbed.namespaces import Namespace
from burette.testbed.network import Network
from burette.testbed.tunnel_ends import ISLAND_INSIDE, WORLD_INSIDE

WAYS = ("down", "up")
UP_SHARE = 0.25  # of the rate down

# With the same ports, the adaptive queue would take stream and datagrams for one flow.
_PORTS = {socket.SOCK_DGRAM: 5001, socket.SOCK_STREAM: 5002}
_LONGEST_DATAGRAM_BYTES = 1416  # fills the tunnel's MTU
_SO_NO_CHECK = 11
_SO_RCVBUFFORCE = 33
_PATTERN_BYTES = 1_000_003  # a prime, so that a misplaced segment shows
_DAMAGE = ("InHdrErrors", "InAddrErrors", "InCsumErrors", "InTruncatedPkts", "InUnknownProtos")


class CheckedStream:
    """It takes the paths that datagrams do not: segmentation and coalescing."""

    def __init__(self, sender: socket.socket, receiver: socket.socket) -> None:
        self.delivered_bytes = 0
        self.corrupt_reads = 0
        self._pattern = random.Random(1).randbytes(_PATTERN_BYTES)
        threading.Thread(target=self._send, args=(sender,), daemon=True).start()
        threading.Thread(target=self._receive, args=(receiver,), daemon=True).start()

    def _send(self, sender: socket.socket) -> None:
        with suppress(OSError):
            while True:
                sender.sendall(self._pattern)

    def _receive(self, receiver: socket.socket) -> None:
        with suppress(OSError):
            while data := receiver.recv(_PATTERN_BYTES, socket.MSG_WAITALL):
                start = self.delivered_bytes % _PATTERN_BYTES
                expected = self._pattern[start:] + self._pattern[:start]
                self.corrupt_reads += not expected.startswith(data)
                self.delivered_bytes += len(data)


class Traffic:
    def __init__(self, network: Network, program: NativeProgram, stream: CheckedStream) -> None:
        self._network = network
        self._program = program
        self.stream = stream

    def datagrams(self, way: str) -> dict[str, int]:
        return self._program.numbers("counters", name=way)

    def damaged_packets(self) -> int:
        """Those that a host's kernel refused, and that the checks would therefore never see."""
        total = 0
        for namespace in (self._network.world, self._network.island):
            with namespace.entered():
                tables = [Path("/proc/thread-self/net", name) for name in ("snmp", "netstat")]
                rows = [line.split() for path in tables for line in path.read_text().splitlines()]
            for names, values in zip(rows[::2], rows[1::2], strict=True):
                total += sum(int(v) for n, v in zip(names, values, strict=True) if n in _DAMAGE)
        return total


@contextmanager
def checked_traffic(network: Network, rate_bps: float) -> Iterator[Traffic]:
    """The tunnel must be up. The sockets outlive its restarts, as an application's would."""
    with ExitStack() as stack:

        def bound(namespace: Namespace, kind: socket.SocketKind, address: str) -> socket.socket:
            with namespace.entered():
                opened = stack.enter_context(socket.socket(socket.AF_INET, kind))
            opened.bind((address, _PORTS[kind]))
            return opened

        world = bound(network.world, socket.SOCK_DGRAM, WORLD_INSIDE)
        island = bound(network.island, socket.SOCK_DGRAM, ISLAND_INSIDE)
        for own, other in ((world, island), (island, world)):
            own.connect(other.getsockname())
            own.setsockopt(socket.SOL_SOCKET, _SO_NO_CHECK, 1)  # damage must reach the checker
            own.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 24)
            with suppress(PermissionError):
                own.setsockopt(socket.SOL_SOCKET, _SO_RCVBUFFORCE, 1 << 24)

        server = bound(network.world, socket.SOCK_STREAM, WORLD_INSIDE)
        server.listen()
        client = bound(network.island, socket.SOCK_STREAM, ISLAND_INSIDE)
        client.connect(server.getsockname())
        stream = CheckedStream(stack.enter_context(server.accept()[0]), client)

        program = stack.enter_context(
            NativeProgram("burette-soak", pass_fds=[world.fileno(), island.fileno()])
        )
        for way, source, sink, share in (
            ("down", world, island, 1.0),
            ("up", island, world, UP_SHARE),
        ):
            program.call(
                "stream",
                name=way,
                from_fd=source.fileno(),
                to_fd=sink.fileno(),
                rate_bps=rate_bps * share,
                longest_bytes=_LONGEST_DATAGRAM_BYTES,
            )
        yield Traffic(network, program, stream)
