"""A world host and an island host, each cabled to the middle, where the chain runs."""

import socket
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from pyroute2 import IPRoute, NetlinkError
from pyroute2.ethtool import Ethtool

from burette.errors import BuretteError
from burette.settings.limits import MTU_BYTES
from burette.settings.scenario import Scenario
from burette.testbed import _addresses, _congestion
from burette.testbed._addresses import ISLAND as ISLAND
from burette.testbed._addresses import SERVERS as SERVERS
from burette.testbed._addresses import WORLD as WORLD
from burette.testbed._addresses import Endpoint as Endpoint
from burette.testbed._addresses import world_delays as world_delays
from burette.testbed.namespaces import Namespace, set_sysctl

HOST_INTERFACE = "eth0"
# From here on a host's network card would join segments too. Below it, TCP would get fewer ACKs.
_LEAST_OFFLOADED_BPS = 1e9
_SO_RCVBUFFORCE = 33
_LOCAL_ROUTE = {"oif": 1, "type": "local", "scope": 254, "table": 255}


@dataclass(frozen=True)
class Network:
    world: Namespace
    island: Namespace
    routes_name_cc: bool = False  # so that a program's own choice needs help


@contextmanager
def host_pair(
    scenario: Scenario, mtu_bytes: int = MTU_BYTES, offloads: bool = False
) -> Iterator[Network]:
    """The current namespace, which must be private, becomes the middle."""
    with ExitStack() as stack:
        world, island = (stack.enter_context(closing(Namespace())) for _ in range(2))
        silence_new_interfaces()
        for namespace, own, other in ((world, WORLD, ISLAND), (island, ISLAND, WORLD)):
            far_end = {"ifname": HOST_INTERFACE, "net_ns_fd": namespace.fd, "address": own.mac}
            _add_veth(own.interface, far_end)
            with namespace.entered():
                silence_new_interfaces()
                tune_tcp(scenario)
                _configure_host(own, other, mtu_bytes)
                if scenario.traffic.ipv6:
                    _add_ipv6(own, other)
                routes_name_cc = _congestion.set_default(scenario.traffic.cc)
                if not offloads:
                    switch_off(HOST_INTERFACE, "tx-tcp-segmentation", "tx-udp-segmentation")
        yield Network(world, island, routes_name_cc)


def _needs_offloads(scenario: Scenario) -> bool:
    """Whether the hosts should leave segmentation to the chain, which does it more cheaply.

    The frames wait in a socket, which holds few unless root enlarges it. And a user's program
    might send some that the chain cannot cut.
    """
    if scenario.link.peak_rate < _LEAST_OFFLOADED_BPS or scenario.commands.all:
        return False
    with socket.socket(type=socket.SOCK_DGRAM) as trial, suppress(PermissionError):
        trial.setsockopt(socket.SOL_SOCKET, _SO_RCVBUFFORCE, 1 << 20)
        return True
    return False


def add_cable(one_end: str, other_end: str) -> None:
    """A veth pair with both ends in the middle."""
    _add_veth(one_end, {"ifname": other_end})
    with IPRoute() as routes:
        routes.link("set", ifname=other_end, state="up")


def switch_off(interface: str, *offloads: str) -> None:
    with closing(Ethtool()) as ethtool:
        features = ethtool.get_features(interface)
        for offload in offloads:
            features.features[offload].enable = False
        ethtool.set_features(interface, features)


def _add_veth(name: str, peer: dict[str, object]) -> None:
    try:
        with IPRoute() as routes:
            routes.link("add", ifname=name, kind="veth", peer=peer)
            routes.link("set", ifname=name, state="up")
    except NetlinkError as error:
        raise BuretteError(
            f"The testbed cannot create a veth pair: {error.args[1]}. As root, run `modprobe veth`."
        ) from None


def silence_new_interfaces() -> None:
    if Path("/proc/sys/net/ipv6").exists():
        set_sysctl("net.ipv6.conf.default.router_solicitations", 0)
        set_sysctl("net.ipv6.conf.all.addr_gen_mode", 1)
        set_sysctl("net.ipv6.conf.default.addr_gen_mode", 1)


def tune_tcp(scenario: Scenario) -> None:
    fastest_bps = max(direction.peak_rate for direction in scenario.directions.values())
    path_bytes = fastest_bps / 8 * (scenario.longest_rtt + scenario.coding.wait)
    # Recovery needs two windows, and Linux spends up to half of a buffer on bookkeeping.
    most = min(max(round(4 * path_bytes), 32 << 20), 2**31 - 1)
    set_sysctl("net.ipv4.tcp_rmem", f"4096 131072 {most}")
    set_sysctl("net.ipv4.tcp_wmem", f"4096 16384 {most}")
    # Linux 6.1 and older hide net.core in a user namespace. A backlog that overflows voids a run.
    if Path("/proc/sys/net/core/somaxconn").exists():
        set_sysctl("net.core.somaxconn", 65535)
    set_sysctl("net.ipv4.tcp_no_metrics_save", 1)
    set_sysctl("net.ipv4.ip_local_port_range", "10000 65000")
    if scenario.traffic.ecn:
        set_sysctl("net.ipv4.tcp_ecn", 1)
        set_sysctl("net.ipv4.tcp_ecn_fallback", 0)  # or a lost SYN would switch it off


def _configure_host(own: Endpoint, other: Endpoint, mtu_bytes: int) -> None:
    with IPRoute() as routes:
        routes.link("set", ifname="lo", state="up")
        (index,) = routes.link_lookup(ifname=HOST_INTERFACE)
        routes.link("set", index=index, mtu=mtu_bytes, state="up")
        routes.addr("add", index=index, address=own.address, prefixlen=32)
        routes.neigh("add", ifindex=index, dst=other.address, lladdr=other.mac, state="permanent")
        routes.route("add", dst=f"{other.address}/32", oif=index, scope=253)
        for prefix in _addresses.RANGES[own]:
            routes.route("add", dst=str(prefix), **_LOCAL_ROUTE)
        for prefix in _addresses.RANGES[other]:
            routes.route("add", dst=str(prefix), gateway=other.address)


def _add_ipv6(own: Endpoint, other: Endpoint) -> None:
    if not Path("/proc/sys/net/ipv6").exists():
        raise BuretteError("traffic.ipv6 is set, but this kernel has no IPv6.")
    set_sysctl("net.ipv6.conf.all.disable_ipv6", 0)
    set_sysctl("net.ipv6.ip_nonlocal_bind", 1)  # a local route alone does not let a socket bind
    with IPRoute() as routes:
        (index,) = routes.link_lookup(ifname=HOST_INTERFACE)
        # On the loopback, an address sends no announcements across the link.
        routes.addr(
            "add", index=1, address=str(_addresses.ipv6_address(own.address)), prefixlen=128
        )
        for prefix in _addresses.RANGES[own]:
            routes.route("add", dst=str(_addresses.ipv6_prefix(prefix)), **_LOCAL_ROUTE)
        hop = _addresses.IPV6_NEXT_HOP
        routes.neigh("add", ifindex=index, dst=hop, lladdr=other.mac, state="permanent")
        for destination in _addresses.ipv6_prefixes(other):
            routes.route("add", dst=destination, gateway=hop, oif=index)
