"""Notices what becomes of the two interfaces that the host sits between."""

from collections.abc import Callable

from pyroute2 import IPRoute, NetlinkError

from burette.errors import BuretteError

_UP_WITH_CARRIER = 0x1 | 0x10000


class PortWatch:
    def __init__(self, names: tuple[str, str], log: Callable[[str], None]) -> None:
        self._log = log
        with IPRoute() as kernel:
            self._indexes = {name: kernel.link_lookup(ifname=name)[0] for name in names}
        self._dead: set[str] = set()

    def check(self) -> None:
        """A port that bounces carries frames again. One that is made anew is another port."""
        with IPRoute() as kernel:
            for name, index in self._indexes.items():
                try:
                    (link,) = kernel.link("get", index=index)
                except NetlinkError:
                    raise BuretteError(
                        f"The interface {name} has been removed. Start again once it is back."
                    ) from None
                is_dead = link["flags"] & _UP_WITH_CARRIER != _UP_WITH_CARRIER
                if is_dead != (name in self._dead):
                    self._dead ^= {name}
                    self._log(
                        f"{name} is down, so nothing crosses." if is_dead else f"{name} is up."
                    )
