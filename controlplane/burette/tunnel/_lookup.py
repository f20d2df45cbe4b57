"""Follows a peer's name. A resolver may take long to answer, so it is asked in a thread."""

import socket
import threading
from collections.abc import Callable
from ipaddress import ip_address

from burette.settings._peers import PeerName
from burette.settings.addresses import SocketAddress
from burette.tunnel._netlink import FAMILIES

_FIRST_PAUSE_S = 2.0
_LONGEST_PAUSE_S = 30.0


class Lookup:
    def __init__(self, name: PeerName, ip_version: int, warn: Callable[[str], None]) -> None:
        self.address: SocketAddress | None = None
        self._name, self._ip_version, self._warn = name, ip_version, warn
        self._thread: threading.Thread | None = None
        self._found: list[SocketAddress] | OSError = []
        self._due_s = 0.0
        self._pause_s = _FIRST_PAUSE_S

    def keep(self, is_heard: bool, now_s: float, patience_s: float = 0.0) -> bool:
        """Asks again and again while the peer is silent. Returns whether `address` has changed."""
        if is_heard:
            self._due_s, self._pause_s = now_s, _FIRST_PAUSE_S
        elif not self._thread and now_s >= self._due_s:
            self._thread = threading.Thread(target=self._resolve, daemon=True)
            self._thread.start()
        if not self._thread:
            return False
        self._thread.join(patience_s)
        if self._thread.is_alive():
            return False
        self._thread, self._due_s = None, now_s + self._pause_s
        self._pause_s = min(2 * self._pause_s, _LONGEST_PAUSE_S)
        if isinstance(self._found, OSError):
            self._warn(
                f"Cannot find an IPv{self._ip_version} address for {self._name.host}: "
                f"{self._found.strerror}. The tunnel keeps trying."
            )
            return False
        # Of several addresses, each gets its turn.
        found, before = self._found, self.address
        self.address = found[(found.index(before) + 1) % len(found) if before in found else 0]
        return self.address != before

    def _resolve(self) -> None:
        try:
            answers = socket.getaddrinfo(*self._name, FAMILIES[self._ip_version], socket.SOCK_DGRAM)
            ips = sorted({ip_address(answer[4][0]) for answer in answers}, key=int)
            self._found = [SocketAddress(ip, self._name.port) for ip in ips]
        except OSError as error:
            self._found = error
