"""Lets the tunnels of a machine share one address for their metrics.

Whichever holds the address also asks the others for their status. When it goes, another takes over.
"""

import errno
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from burette.errors import BuretteError
from burette.settings.addresses import SocketAddress
from burette.tunnel import control
from burette.tunnel.end import Status

_MOST_AT_ONCE = 16


class Exporter:
    def __init__(self, address: SocketAddress, interface: str, read: Callable[[], Status]) -> None:
        self._address, self._interface, self._read = address, interface, read
        self._is_serving = False

    def start(self, is_required: bool, log: Callable[[str], None]) -> None:
        if not (error := self.keep()):
            return
        if error.errno == errno.EADDRINUSE and self._may_be_shared():
            log(f"Another tunnel has {self._address}, and will serve this one's metrics too.")
            return
        problem = f"No metrics on {self._address}: {error.strerror}. Choose a place with --metrics."
        if is_required:
            raise BuretteError(problem)
        log(problem)

    def keep(self) -> OSError | None:
        from burette.tunnel.metrics import _serve  # late, so that traffic flows sooner

        if not self._is_serving:
            try:
                _serve(self._address, self._statuses)
            except OSError as error:
                return error
            self._is_serving = True
        return None

    def _others(self) -> list[str]:
        return [name for name in control._interfaces() if name != self._interface]

    def _neighbours(self) -> list[Status | None]:
        with ThreadPoolExecutor(_MOST_AT_ONCE) as threads:
            return list(threads.map(control._neighbours_status, self._others()))

    def _shares(self, status: Status) -> bool:
        return status.get("metrics") == str(self._address)

    def _may_be_shared(self) -> bool:
        """A tunnel that does not answer may be starting too."""
        return any(not status or self._shares(status) for status in self._neighbours())

    def _statuses(self) -> list[Status]:
        return [self._read(), *filter(self._shares, filter(None, self._neighbours()))]
