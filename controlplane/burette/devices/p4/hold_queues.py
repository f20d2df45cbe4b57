"""The one step that P4Runtime cannot do: BMv2 takes queue rates and depths only over Thrift."""

import io
import socket
from collections.abc import Iterable
from urllib.parse import urlsplit

import thriftpy2
from thriftpy2.protocol import TBinaryProtocolFactory, TMultiplexedProtocolFactory
from thriftpy2.rpc import client_context
from thriftpy2.thrift import TException

from burette.devices.p4.links import SwitchLink
from burette.errors import BuretteError

THRIFT_PORT = 9090

_CALLS = """
service SimpleSwitch {
  i32 set_egress_queue_depth(1: i32 port, 2: i32 packets);
  i32 set_egress_queue_rate(1: i32 port, 2: i64 packets_per_second);
}
"""
_SERVICE = thriftpy2.load_fp(io.StringIO(_CALLS), "bmv2_thrift").SimpleSwitch
_BINARY = TBinaryProtocolFactory()  # type: ignore[no-untyped-call]
_PROTOCOL = TMultiplexedProtocolFactory(_BINARY, "simple_switch")
_TIMEOUT_MS = 5000

# BMv2 counts nothing that it drops at a full queue, so the pipeline's own byte limits come first.
_DEPTH_PACKETS = 2**31 - 1


class UnreachableError(BuretteError):
    """The switch does not answer now, but may later."""


def split_address(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and parts.netloc == address:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise BuretteError(f'"{address}" is not an address. Write it like 192.0.2.1:9559.')


def default_thrift_address(p4runtime_address: str) -> str:
    return f"{p4runtime_address.rpartition(':')[0]}:{THRIFT_PORT}"


def set_queues(address: str, links: Iterable[SwitchLink]) -> None:
    host, port = split_address(address)
    try:
        with client_context(
            _SERVICE,
            host,
            port,
            proto_factory=_PROTOCOL,
            socket_family=socket.AF_INET6 if ":" in host else socket.AF_INET,
            socket_timeout=_TIMEOUT_MS,
            connect_timeout=_TIMEOUT_MS,
        ) as switch:
            for link in links:
                for hold_port in link.hold_ports.values():
                    switch.set_egress_queue_rate(hold_port, link.loop_pps)
                    switch.set_egress_queue_depth(hold_port, _DEPTH_PACKETS)
                switch.set_egress_queue_depth(link.out_port, _DEPTH_PACKETS)
    except (TException, OSError):
        raise UnreachableError(
            f"{address}: no BMv2 Thrift server answers, and repair cannot be held without it. "
            "Give --thrift the switch's --thrift-port, on a BMv2 built with Thrift."
        ) from None
