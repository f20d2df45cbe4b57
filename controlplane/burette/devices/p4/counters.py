"""Names the cells of the switch's counter array, as the RTL titrator names its registers."""

from collections.abc import Mapping

import finsy

ARRAY = "events"
CLASSES = ("source", "repair", "other")
DROP_REASONS = ("overflow", "refused", "surplus", "stale")

_ETHERNET_BYTES = 14
# In the order of event_t in p4src/v1model/types.p4.
_EVENTS = ("received", "forwarded", *(f"dropped_{why}" for why in DROP_REASONS), "held", "late")
_OF_EVERY_CLASS = ("received", "forwarded", "dropped_overflow", "late")


def cells_of(in_port: int) -> dict[str, int]:
    """The index of each of a link's counters. Arrivals come last: read in this order while traffic
    flows, no more packets have left than have come."""
    return {
        f"{kind}_{event}": in_port << 5 | CLASSES.index(kind) << 3 | _EVENTS.index(event)
        for event in reversed(_EVENTS)
        for kind in CLASSES
        if kind == "repair" or event in _OF_EVERY_CLASS
    }


def name_counters(in_port: int, cells: Mapping[int, finsy.P4CounterEntry]) -> dict[str, int]:
    counters = {}
    for name, index in reversed(cells_of(in_port).items()):
        packets = cells[index].packet_count
        counters[f"{name}_packets"] = packets
        counters[f"{name}_bytes"] = cells[index].byte_count - _ETHERNET_BYTES * packets
    for unit in ("packets", "bytes"):
        gone = sum(counters[f"repair_dropped_{why}_{unit}"] for why in DROP_REASONS)
        gone += counters[f"repair_forwarded_{unit}"]
        counters[f"redundancy_{unit}"] = counters[f"repair_received_{unit}"] - gone
    return counters


def packets_of(counters: Mapping[str, int], event: str) -> int:
    """The sum over all classes."""
    return sum(counters[f"{kind}_{event}_packets"] for kind in CLASSES)
