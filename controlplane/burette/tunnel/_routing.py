"""Keeps the tunnel's addresses and routes on its interface, for as long as they should be there."""

import errno
import fcntl
import socket
import struct
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from ipaddress import IPv4Address, IPv6Address

from pyroute2 import IPRoute, NetlinkError

from burette.errors import BuretteError
from burette.settings.addresses import Interface, Network
from burette.tunnel._netlink import FAMILIES, Events, Topic, fault

_TUNSETCARRIER = 0x400454E2
# The message's type, the interface that it is about and, for a link, its flags.
_EVENT = struct.Struct("4xH14xiI")
_NEW_LINK, _REMOVED_LINK = 16, 17
_UP = 0x1
_NO_DUPLICATE_DETECTION = 0x02


class Routing:
    def __init__(
        self,
        name: str,
        tun_fd: int,
        addresses: Sequence[Interface],
        routes: Sequence[Network],
        metric: int | None,
        sources: Sequence[IPv4Address | IPv6Address],
    ) -> None:
        self.is_up = True  # as far as the operator is concerned
        self.rises = 1  # the times that it has come up
        self._name, self._tun_fd, self._index = name, tun_fd, socket.if_nametoindex(name)
        self._addresses, self._routes, self._metric = addresses, routes, metric
        self._sources = {source.version: str(source) for source in sources}
        self._absent: set[str] = set()  # of the sources
        self._said_absent: set[str] = set()
        self._placed: set[Network] = set()
        self._is_routed = False
        self._has_been_down = False
        self._events = Events(Topic.LINKS | (Topic.ADDRESSES if sources else 0))

    def start(self, is_routed: bool) -> None:
        """On an interface that is up."""
        self._set_carrier(is_routed)
        with IPRoute() as kernel:
            for problem in self._add(kernel, is_routed, routes_may_exist=False):
                raise BuretteError(problem)
        self._is_routed = is_routed

    def keep(self, is_routed: bool, log: Callable[[str], None]) -> None:
        """Raises if the interface is gone. Any other fault is logged."""
        was_routed, was_up = self._is_routed, self.is_up
        if not self._events.came(self._matters) and (is_routed, self._absent) == (
            was_routed,
            self._said_absent,
        ):
            return
        with IPRoute() as kernel:
            self.is_up = bool(self._flags(kernel) & _UP)
            self._is_routed = is_routed
            if self.is_up != was_up:
                log(f"{self._name} has been set {'up' if self.is_up else 'down'}.")
            if is_routed != was_routed:
                self._set_carrier(is_routed)
                log(f"{self._name} {'takes' if is_routed else 'gives up'} its routes.")
            if self._has_been_down or not (self.is_up and is_routed):
                self._placed.clear()
            if not self.is_up:  # so the kernel has taken all routes away
                return
            self.rises += self._has_been_down or not was_up
            self._has_been_down = False
            faults = list(self._add(kernel, is_routed, routes_may_exist=was_routed))
            faults += self._withdraw(kernel) if was_routed and not is_routed else []
        faults += [
            f"This machine has no address {source}, so the routes do without it for now."
            for source in self._absent - self._said_absent
        ]
        self._said_absent = set(self._absent)
        for problem in faults:
            log(problem)

    def check_present(self) -> None:
        with IPRoute() as kernel:
            self._flags(kernel)

    def close(self) -> None:
        self._events.close()

    def _matters(self, event: bytes) -> bool:
        kind, index, flags = _EVENT.unpack_from(event)
        if kind not in (_NEW_LINK, _REMOVED_LINK):  # an address, which may be a route's source
            return True
        self._has_been_down |= index == self._index and not flags & _UP
        return bool(index == self._index)

    def _flags(self, kernel: IPRoute) -> int:
        try:
            return int(kernel.link("get", index=self._index)[0]["flags"])
        except NetlinkError:
            raise BuretteError(f"{self._name} has been removed. Start the tunnel again.") from None

    def _set_carrier(self, has_carrier: bool) -> None:
        fcntl.ioctl(self._tun_fd, _TUNSETCARRIER, struct.pack("i", has_carrier))

    def _add(self, kernel: IPRoute, is_routed: bool, routes_may_exist: bool) -> Iterator[str]:
        """Does all that it can, and yields each fault."""
        for address in self._addresses:
            ip = {"address": str(address.ip), "prefixlen": address.network.prefixlen}
            add = partial(
                kernel.addr, "add", index=self._index, flags=_NO_DUPLICATE_DETECTION, **ip
            )
            yield from fault(add, f"give {self._name} the address {address}", errno.EEXIST)
        for route in self._routes if is_routed else ():
            add = partial(self._add_route, kernel, route)
            harmless = errno.EEXIST if routes_may_exist else None
            yield from fault(add, f"route {route} to {self._name}", harmless)

    def _add_route(self, kernel: IPRoute, route: Network) -> None:
        """When its source goes, the kernel removes an IPv4 route, and leaves an IPv6 one bare."""
        # A replacement would also take the place of another interface's route.
        verb = "replace" if route in self._placed else "add"
        if source := self._sources.get(route.version):
            try:
                kernel.route(verb, prefsrc=source, **self._described(route))
            except NetlinkError as error:
                if error.code != errno.EINVAL:
                    raise
                self._absent.add(source)
            else:
                self._placed.add(route)
                return self._absent.discard(source)
        kernel.route("add", **self._described(route))
        self._placed.add(route)

    def _withdraw(self, kernel: IPRoute) -> Iterator[str]:
        for route in self._routes:
            delete = partial(kernel.route, "del", **self._described(route))
            yield from fault(delete, f"take the route {route} from {self._name}", errno.ESRCH)

    def _described(self, route: Network) -> dict[str, object]:
        metric = {} if self._metric is None else {"priority": self._metric}
        return {"dst": str(route), "oif": self._index, "family": FAMILIES[route.version], **metric}
