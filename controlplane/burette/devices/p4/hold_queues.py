"""What P4Runtime cannot do: BMv2 takes queue rates, and tells of its ports, only over Thrift."""

import io
import socket
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any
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
struct Port { 1: i32 number }
service Standard { list<Port> bm_dev_mgr_show_ports() }
"""
_THRIFT = thriftpy2.load_fp(io.StringIO(_CALLS), "bmv2_thrift")
_SERVICES = {"simple_switch": _THRIFT.SimpleSwitch, "standard": _THRIFT.Standard}
_BINARY = TBinaryProtocolFactory()  # type: ignore[no-untyped-call]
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
    with _calling(address, "simple_switch") as switch:
        for link in links:
            for hold_port, pps in link._hold_rates().items():
                switch.set_egress_queue_rate(hold_port, pps)
                switch.set_egress_queue_depth(hold_port, _DEPTH_PACKETS)
            switch.set_egress_queue_depth(link.out_port, _DEPTH_PACKETS)


def _ports_of(address: str) -> set[int]:
    with _calling(address, "standard") as switch:
        return {port.number for port in switch.bm_dev_mgr_show_ports()}


@contextmanager
def _calling(address: str, service: str) -> Iterator[Any]:
    host, port = split_address(address)
    try:
        with client_context(
            _SERVICES[service],
            host,
            port,
            proto_factory=TMultiplexedProtocolFactory(_BINARY, service),
            socket_family=socket.AF_INET6 if ":" in host else socket.AF_INET,
            socket_timeout=_TIMEOUT_MS,
            connect_timeout=_TIMEOUT_MS,
        ) as switch:
            yield switch
    except (TException, OSError):
        raise UnreachableError(
            f"{address}: no BMv2 Thrift server answers, and packets cannot be held without it. "
            "Give --thrift the switch's --thrift-port, on a BMv2 built with Thrift."
        ) from None
