"""Tells the operator what changed, from the dataplane's counters. A stranger cannot flood it."""

from collections.abc import Callable

from burette.devices.tunnel import Reading
from burette.settings.addresses import SocketAddress

SILENCE_NS = 3_000_000_000
_FIRST_ANSWER_S = 3.0
_REPEAT_S = 60.0


def _hears_peer(counters: dict[str, int], within_ns: int) -> bool:
    return bool(counters["channel.keyed"]) and counters["channel.silence_ns"] < within_ns


class Journal:
    def __init__(self, log: Callable[[str], None], peer: SocketAddress | None) -> None:
        self._log = log
        self._peer = peer
        self._counters: dict[str, int] = {}
        self._up = False
        self._first_s: float | None = None
        self._now_s = 0.0
        self._warned_s: dict[str, float] = {}

    def note(self, reading: Reading, now_s: float) -> None:
        counters, peer = reading.counters, reading.peer
        self._now_s = now_s
        self._first_s = now_s if self._first_s is None else self._first_s
        rose = {name for name, value in counters.items() if value > self._counters.get(name, 0)}
        up = _hears_peer(counters, SILENCE_NS)
        if "channel.peer_restarts" in rose:
            self._log("The peer has restarted.")
        if up and (not self._up or peer != self._peer):
            self._log(f"The tunnel is up, with the peer at {peer}.")
        if self._up and not up:
            self._log(f"The peer at {self._peer} has fallen silent.")
        if "channel.peer_is_deaf" in rose and up and self._up:
            self.warn("The peer hears nothing from this end.")
        if self._counters.get("channel.holds_old_key") and not counters["channel.holds_old_key"]:
            self._log("Both ends have the same key, and no other is accepted.")
        if "inner.dropped_own" in rose and peer:
            self.warn(
                f"The route to {peer.ip} leads into the tunnel itself. "
                "Give that address a route over the link."
            )
        if "channel.dropped_wrong_key" in rose:
            self.warn(
                f"Refused a handshake from {reading.rejected}: wrong key. "
                "Both ends need the same key file."
            )
        if peer and not counters["channel.handshakes"] and now_s - self._first_s > _FIRST_ANSWER_S:
            self.warn(
                f"No answer from {peer}. It is not running, a firewall is in the way, "
                "or one end has the wrong key."
            )
        self._counters, self._up, self._peer = counters, up, peer

    def warn(self, message: str) -> None:
        """At most one a minute of those that begin with the same two words."""
        kind = " ".join(message.split()[:2])
        if self._now_s - self._warned_s.get(kind, -_REPEAT_S) >= _REPEAT_S:
            self._warned_s[kind] = self._now_s
            self._log(message)
