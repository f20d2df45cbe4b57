"""The way of the tunnel's own datagrams: by the link, whatever the routes into the tunnel cover.

Routing rules select the datagrams by their source port. They take the main table's route
unless that leads into a tunnel, then one from a table of their own, and otherwise none. That table
has copies of the routes that the tunnel's hide. Reverse-path filtering goes by the same rules.
"""

import errno
import os
import socket
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any, NamedTuple

from pyroute2 import IPRoute, NetlinkError

from burette.settings.addresses import Network, SocketAddress
from burette.tunnel._netlink import FAMILIES, TUNNEL_GROUP, Events, Topic, fault

_EVERYWHERE = {4: ip_network("0.0.0.0/0"), 6: ip_network("2000::/3")}
_MAIN_TABLE = 254
_BEFORE_MAIN = 32765  # and behind the operator's rules of that priority, which are older
_MATCHING_ROUTE = 0x2000  # RTM_F_FIB_MATCH
_UNICAST = 1
_ON_LINK = 4
_UP, _LOOPBACK = 0x1, 0x8
_MOST_NETWORKS = 8
# A router's tables change all the time, so looking again gets only this share of a core.
_SHARE = 0.05

_Ip = IPv4Address | IPv6Address


class _Route(NamedTuple):
    network: Network
    metric: int
    interface: int
    gateway: str | None
    source: str | None


class Way:
    def __init__(
        self, name: str, local: SocketAddress, via: str | None, routes: Sequence[Network]
    ) -> None:
        self.interface: int | None = None  # by which the datagrams leave for the peer
        self._local, self._via = local, via
        self._family = FAMILIES[local.ip.version]
        self._table = zlib.crc32(name.encode()) | 1 << 30
        own = [route for route in routes if route.version == local.ip.version]
        self._has_rules = bool(own or via)
        # A peer that has yet to call may be in any of these.
        widest = sorted([_EVERYWHERE[local.ip.version], *own], key=lambda route: route.prefixlen)
        self._unknown = [route[route.num_addresses // 2] for route in widest[:_MOST_NETWORKS]]
        self._peers: list[_Ip] = []
        self._events = Events(Topic.LINKS | Topic.ROUTES | Topic.RULES)
        self._is_stale = True
        self._next_look_s = 0.0
        self._source = {} if local.ip.is_unspecified else {"src": str(ip_address(local.ip.packed))}
        self._clear()  # of a run that was killed, perhaps with other options

    def keep(self, peers: Sequence[SocketAddress], warn: Callable[[str], None]) -> None:
        """The first of `peers` is the present one."""
        ips = [ip_address(peer.ip.packed) for peer in peers]  # without a scope
        self._is_stale |= self._events.came()
        began_s = time.monotonic()
        if ips == self._peers and not (self._is_stale and began_s >= self._next_look_s):
            return
        self._peers, self._is_stale = ips, False
        with IPRoute() as kernel, IPRoute(strict_check=True) as strict:
            # Not pyroute2's dump, which is slow, and fails if an interface comes or goes meanwhile.
            named = [index for index, name in socket.if_nameindex() if self._via in (None, name)]
            is_link = cache(lambda index: index in named and self._is_link(kernel, index))
            targets = [*ips, *self._unknown] if self._has_rules else []
            found = {ip: list(self._routes_to(strict, ip, named, is_link)) for ip in targets}
            if self._has_rules:
                wanted = {route for routes in found.values() for route in routes}
                for problem in (*self._keep_table(strict, wanted), *self._keep_rules(kernel)):
                    warn(problem)
            self.interface = self._leaving_by(strict, is_link, found) if ips else None
            if self._via and not any(map(is_link, named)):
                warn(f"--via {self._via} is missing or down. The tunnel waits for it.")
        self._next_look_s = began_s + (time.monotonic() - began_s) / _SHARE

    def close(self) -> None:
        self._events.close()
        self._clear()

    def _clear(self) -> None:
        with IPRoute() as kernel, IPRoute(strict_check=True) as strict:
            self._remove_rules(kernel)
            list(self._keep_table(strict, set()))

    def _is_link(self, kernel: IPRoute, index: int) -> bool:
        with suppress(NetlinkError):
            (link,) = kernel.link("get", index=index)
            is_up = link["flags"] & (_UP | _LOOPBACK) == _UP
            return bool(is_up and (self._via or link.get("group") != TUNNEL_GROUP))
        return False

    def _routes_to(
        self, kernel: IPRoute, ip: _Ip, interfaces: list[int], is_link: Callable[[int], bool]
    ) -> Iterator[_Route]:
        """Asks for each link's best, since a whole table may have a million routes."""
        for link in interfaces:
            ask = partial(kernel.route, "get", dst=str(ip), oif=link, **self._source)
            with suppress(NetlinkError):
                (match,) = ask(flags=_MATCHING_ROUTE)
                if match["type"] == _UNICAST and is_link(link):
                    (hop,) = ask()
                    if hop.get("oif") == link:
                        network = ip_network((ip, match["dst_len"]), strict=False)
                        metric = match.get("priority") or 0
                        yield _Route(network, metric, link, _gateway(hop), match.get("prefsrc"))

    def _leaving_by(
        self, kernel: IPRoute, is_link: Callable[[int], bool], found: dict[_Ip, list[_Route]]
    ) -> int | None:
        peer = self._peers[0]
        with suppress(NetlinkError):
            if is_link(usual := kernel.route("get", dst=str(peer), **self._source)[0].get("oif")):
                return int(usual)
        routes = sorted(
            found.get(peer, ()), key=lambda each: (-each.network.prefixlen, each.metric)
        )
        return routes[0].interface if routes else None

    def _keep_table(self, kernel: IPRoute, wanted: set[_Route]) -> Iterator[str]:
        # Of several next hops, one will do.
        wanted = set(
            {(each.network, each.metric): each for each in sorted(wanted, key=str)}.values()
        )
        present = set()
        with suppress(NetlinkError):  # a table exists only once it has had a route
            for each in kernel.route(
                "dump", family=self._family, table=self._table, dump_filter=None
            ):
                start = each.get("dst") or type(self._local.ip)(0)
                network = ip_network((start, each["dst_len"]))
                metric, link = each.get("priority") or 0, each.get("oif")
                present.add(_Route(network, metric, link, _gateway(each), each.get("prefsrc")))
        for route in present - wanted:
            with suppress(NetlinkError):
                kernel.route("del", **self._described(route))
        for route in wanted - present:
            add = partial(kernel.route, "add", **self._described(route))
            yield from fault(add, f"copy the route to {route.network}", errno.EEXIST)

    def _described(self, route: _Route) -> dict[str, Any]:
        described: dict[str, Any] = {
            "family": self._family,
            "table": self._table,
            "dst": str(route.network),
            "priority": route.metric,
            "oif": route.interface,
            **({"prefsrc": route.source} if route.source else {}),
        }
        if route.gateway is None:
            return described
        family = FAMILIES[ip_address(route.gateway).version]
        if family == self._family:
            return described | {"gateway": route.gateway, "flags": _ON_LINK}
        return described | {"via": {"family": family, "addr": route.gateway}}

    def _selector(self) -> dict[str, Any]:
        port = self._local.port
        return {
            "family": self._family,
            "priority": _BEFORE_MAIN,
            "ip_proto": socket.IPPROTO_UDP,
            "sport_range": f"{port}:{port}",
            **self._source,
        }

    def _keep_rules(self, kernel: IPRoute) -> Iterator[str]:
        """A network manager may remove rules that it does not know."""
        selector = self._selector()
        actions: list[dict[str, Any]] = [{"table": self._table}, {"action": "unreachable"}]
        if not self._via:
            actions.insert(0, {"table": _MAIN_TABLE, "suppress_ifgroup": TUNNEL_GROUP})
        # Not a subscriber's packet from the same port. But the reverse-path filter reads ports only
        # if some rule that names them lacks `iif lo`.
        actions = [action | {"iifname": "lo"} for action in actions]
        actions += [{"action": "nop"}] * (self._family == socket.AF_INET)
        try:
            tables = [
                rule.get_attr("FRA_TABLE")
                for rule in kernel.rule("dump", family=self._family)
                if all(
                    rule.get(key) == selector.get(key) for key in ("priority", "sport_range", "src")
                )
            ]
            if tables != [action.get("table", 0) for action in actions]:
                self._remove_rules(kernel)
                for action in actions:
                    kernel.rule("add", **selector, **action)
        except NetlinkError as error:
            yield (
                f"Cannot add a routing rule: {os.strerror(error.code)}. "
                "If a --route covers the peer, give the peer a route over the link."
            )

    def _remove_rules(self, kernel: IPRoute) -> None:
        with suppress(NetlinkError):
            while True:
                kernel.rule("del", **self._selector())


def _gateway(route: Any) -> str | None:
    via = route.get_attr("RTA_VIA")
    return str(via["addr"]) if via else route.get_attr("RTA_GATEWAY")
