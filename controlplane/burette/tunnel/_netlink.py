"""What the parts that keep routes and rules have in common."""

import os
import socket
from collections.abc import Callable, Iterator
from enum import IntFlag

from pyroute2 import NetlinkError

FAMILIES = {4: socket.AF_INET, 6: socket.AF_INET6}
# Every tunnel's interface is in this group, by which a routing rule can tell it from a link.
TUNNEL_GROUP = 7373

_HEAD_BYTES = 64


class Topic(IntFlag):
    """The kernel's groups of events, for IPv4 and IPv6."""

    LINKS = 1 << 0
    ADDRESSES = 1 << 4 | 1 << 8
    ROUTES = 1 << 6 | 1 << 10
    RULES = 1 << 7 | 1 << 18


class Events:
    """A change that is undone between two looks leaves no other trace than its events."""

    def __init__(self, topics: Topic) -> None:
        self._socket = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW | socket.SOCK_NONBLOCK)
        self._socket.bind((0, topics))

    def came(self, matters: Callable[[bytes], bool] = bool) -> bool:
        """Since the last call. `matters` gets the start of each message."""
        came = False
        while True:
            try:
                came |= matters(self._socket.recv(_HEAD_BYTES))
            except BlockingIOError:
                return came
            except OSError:  # there were too many to keep
                came = True

    def close(self) -> None:
        self._socket.close()


def fault(request: Callable[[], object], purpose: str, harmless: int | None) -> Iterator[str]:
    try:
        request()
    except NetlinkError as error:
        if error.code != harmless:
            yield f"Cannot {purpose}: {os.strerror(error.code)}."
