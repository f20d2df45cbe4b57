"""Every counter's kind, unit and meaning, gathered from where it is declared.

The RTL's are in rtl/registers/*.rdl, the kernels' in hls/kernels/counters.hpp, and the native
programs' in host/lib/counters.hpp. Those that the control plane reads elsewhere are declared here.
"""

from collections.abc import Iterator, Mapping
from enum import StrEnum
from functools import cache
from typing import NamedTuple

from burette._declarations import declared


class Kind(StrEnum):
    EVENT = "event"  # only rises
    FAULT = "fault"  # an event that voids a run
    BALANCE = "balance"  # an event that a later one can take back
    GAUGE = "gauge"  # how things stand now


class Declaration(NamedTuple):
    part: str
    name: str
    kind: Kind
    unit: str
    meaning: str  # of a fault, the message, in which {count} stands for its value

    @property
    def can_fall(self) -> bool:
        return self.kind in (Kind.BALANCE, Kind.GAUGE)

    @property
    def help(self) -> str:
        text = self.meaning.format(count="this many")
        return text[0].upper() + text[1:].removesuffix(".") + "."


# fmt: off
_READ_ELSEWHERE = [
    ("inner", "dropped_queue", "event", "packets",
     "Dropped by a qdisc on the tunnel's interface, or because the tunnel did not read in time."),
    ("outer", "dropped_queue", "event", "packets",
     "Dropped by the qdisc of the interface toward the peer, other traffic's packets included."),
    ("proxy", "retransmitted_packets", "event", "packets",
     "Sent again by the proxy's TCP."),
    ("proxy", "listen_failures", "fault", "times",
     "the proxy's listener dropped {count} attempts to connect"),
    ("proxy", "memory_shortages", "fault", "times",
     "TCP ran short of memory; raise net.ipv4.tcp_mem"),
    ("proxy", "memory_failures", "fault", "connections",
     "{count} connections ran out of memory; raise net.ipv4.tcp_mem"),
    ("qdisc", "forwarded_packets", "event", "packets", "Sent on to the link."),
    ("qdisc", "forwarded_bytes", "event", "bytes", "Sent on to the link."),
    ("qdisc", "dropped_packets", "event", "packets",
     "Dropped by the qdisc, as a signal to the sender or for lack of room."),
    ("qdisc", "marked_packets", "event", "packets", "Given ECN's congestion mark."),
    ("qdisc", "queue_packets", "gauge", "packets", "In the qdisc now."),
    ("qdisc", "queue_bytes", "gauge", "bytes", "In the qdisc now."),
    ("qdisc", "echoes", "event", "frames", "Probes that the guest sent back."),
    ("qdisc", "late_echoes", "event", "frames",
     "Probes that took the guest longer than `host.tolerance`."),
    ("qdisc", "guest_stalls", "fault", "times", "the guest stalled {count} times"),
    ("command", "offered_packets", "event", "packets", "Sent to the command."),
    ("command", "passed_packets", "event", "packets", "Sent on to the link by the command."),
    ("port", "damaged_frames", "fault", "frames",
     "{count} frames reached the board damaged, too short or too long"),
    ("port", "missed_frames", "fault", "frames",
     "{count} frames came faster than the board could store them"),
]
# fmt: on
_OF_THE_SWITCH_ALONE = {
    "repair_held": "On a switch, entered the redundancy buffer.",
    **{
        f"{kind}_late": "On a switch, left later than `host.tolerance` allows."
        for kind in ("source", "repair", "other")
    },
}


def _tally(
    part: str, stem: str, meaning: str, kind: Kind = Kind.EVENT, fault: str | None = None
) -> Iterator[Declaration]:
    """The titrator and the link count packets and their charged bytes together."""
    yield Declaration(
        part, f"{stem}_packets", Kind.FAULT if fault else kind, "packets", fault or meaning
    )
    yield Declaration(part, f"{stem}_bytes", kind, "bytes", meaning)


def _all() -> Iterator[Declaration]:
    for block in ("link", "titrator"):
        for name, register in declared("registers")[block].items():
            if register["counter"]:
                kind = Kind.GAUGE if register["gauge"] else Kind.EVENT
                yield from _tally(block, name, register["meaning"], kind, register["fault"])
    for name, meaning in _OF_THE_SWITCH_ALONE.items():
        yield from _tally("titrator", name, meaning)
    for part, name, kind, unit, meaning in [
        *declared("declarations")["counters"],
        *_READ_ELSEWHERE,
    ]:
        yield Declaration(part, name, Kind(kind), unit, meaning)


@cache
def declarations() -> dict[str, Declaration]:
    """By "part.name"."""
    return {f"{each.part}.{each.name}": each for each in _all()}


@cache
def by_name() -> dict[str, Declaration]:
    """Where parts share a name, they share its kind."""
    return {each.name: each for each in declarations().values()}


class Readings:
    """One part's counters. A mode may lack the part, which reads as 0. A wrong name raises."""

    def __init__(self, part: str, values: Mapping[str, int] | None) -> None:
        self._part, self._values = part, values or {}

    def __getitem__(self, name: str) -> int:
        return self.get(name) or 0

    def get(self, name: str) -> int | None:
        return self._values.get(declarations()[f"{self._part}.{name}"].name)


def readings(counters: Mapping[str, Mapping[str, int]], place: str) -> Readings:
    """Of a place in a chain, such as "down.titrator"."""
    return Readings(place.rpartition(".")[2], counters.get(place))
