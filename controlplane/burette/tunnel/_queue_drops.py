"""What an interface's qdisc has dropped. The kernel tells a sender nothing of it."""

from contextlib import suppress

from pyroute2 import IPRoute, NetlinkError

_ROOT = 0xFFFFFFFF
_WRAP = 2**32


class QueueDrops:
    """A count that only rises, through changes of interface and of qdisc."""

    def __init__(self) -> None:
        self._interface: int | None = None
        self._last = (0, 0)  # the qdisc's handle, and its count
        self._total = 0

    def watch(self, interface: int | None) -> None:
        """From now on."""
        if interface != self._interface:
            self.total()
            self._interface = interface
            self._last = self._read()

    def total(self) -> int:
        (last_handle, before), (handle, count) = self._last, self._read()
        has_wrapped = before - count > _WRAP // 2
        is_same = handle == last_handle and (count >= before or has_wrapped)
        self._total += (count - before) % _WRAP if is_same else count
        self._last = handle, count
        return self._total

    def _read(self) -> tuple[int, int]:
        if self._interface is not None:
            with suppress(NetlinkError), IPRoute() as kernel:
                for qdisc in kernel.get_qdiscs(self._interface):
                    if qdisc["parent"] == _ROOT:
                        return qdisc["handle"], qdisc.get_attr("TCA_STATS")["drop"]
        return 0, 0
