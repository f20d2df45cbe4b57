"""Keeps the tunnel's addresses and routes on its interface, for as long as they should be there."""

import errno
import fcntl
import os
import socket
import struct
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from pyroute2 import IPRoute, NetlinkError

from burette.errors import BuretteError
from burette.settings.addresses import Interface, Network

_TUNSETCARRIER = 0x400454E2
_LINK_EVENTS = 1
_EVENT_INDEX = struct.Struct("20xi")  # behind the netlink header and the link's family and type
_UP = 0x1
_NO_DUPLICATE_DETECTION = 0x02
_FAMILIES = {4: socket.AF_INET, 6: socket.AF_INET6}


def _fault(request: Callable[[], object], purpose: str, harmless: int | None) -> Iterator[str]:
    try:
        request()
    except NetlinkError as error:
        if error.code != harmless:
            yield f"Cannot {purpose}: {os.strerror(error.code)}."


class Routing:
    def __init__(
        self,
        name: str,
        tun_fd: int,
        addresses: Sequence[Interface],
        routes: Sequence[Network],
        metric: int | None,
    ) -> None:
        self.is_up = True  # as far as the operator is concerned
        self._name, self._tun_fd, self._index = name, tun_fd, socket.if_nametoindex(name)
        self._addresses, self._routes, self._metric = addresses, routes, metric
        self._is_routed = False
        self._events = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW | socket.SOCK_NONBLOCK)
        self._events.bind((0, _LINK_EVENTS))

    def start(self, is_routed: bool) -> None:
        """On an interface that is up."""
        self._set_carrier(is_routed)
        with IPRoute() as kernel:
            for fault in self._add(kernel, is_routed, routes_may_exist=False):
                raise BuretteError(fault)
        self._is_routed = is_routed

    def keep(self, is_routed: bool, log: Callable[[str], None]) -> None:
        """Raises if the interface is gone. Any other fault is logged."""
        was_routed, was_up = self._is_routed, self.is_up
        if not self._has_changed() and is_routed == was_routed:
            return
        with IPRoute() as kernel:
            self.is_up = bool(self._flags(kernel) & _UP)
            self._is_routed = is_routed
            if self.is_up != was_up:
                log(f"{self._name} has been set {'up' if self.is_up else 'down'}.")
            if is_routed != was_routed:
                self._set_carrier(is_routed)
                log(f"{self._name} {'takes' if is_routed else 'gives up'} its routes.")
            if not self.is_up:  # so the kernel has taken all routes away
                return
            faults = list(self._add(kernel, is_routed, routes_may_exist=was_routed))
            faults += self._withdraw(kernel) if was_routed and not is_routed else []
        for fault in faults:
            log(fault)

    def check_present(self) -> None:
        with IPRoute() as kernel:
            self._flags(kernel)

    def close(self) -> None:
        self._events.close()

    def _has_changed(self) -> bool:
        """A bounce between two looks leaves no other trace than these events."""
        has_changed = False
        while True:
            try:
                has_changed |= _EVENT_INDEX.unpack_from(self._events.recv(64))[0] == self._index
            except BlockingIOError:
                return has_changed
            except OSError:  # there were too many to keep
                has_changed = True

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
            yield from _fault(add, f"give {self._name} the address {address}", errno.EEXIST)
        for route in self._routes if is_routed else ():
            add = partial(kernel.route, "add", **self._described(route))
            harmless = errno.EEXIST if routes_may_exist else None
            yield from _fault(add, f"route {route} to {self._name}", harmless)

    def _withdraw(self, kernel: IPRoute) -> Iterator[str]:
        for route in self._routes:
            delete = partial(kernel.route, "del", **self._described(route))
            yield from _fault(delete, f"take the route {route} from {self._name}", errno.ESRCH)

    def _described(self, route: Network) -> dict[str, object]:
        metric = {} if self._metric is None else {"priority": self._metric}
        return {"dst": str(route), "oif": self._index, "family": _FAMILIES[route.version], **metric}
