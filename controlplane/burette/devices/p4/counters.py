"""Names the cells of the switch's counter array, as the RTL titrator names its registers."""

from collections.abc import Iterable, Mapping

import finsy

ARRAY = "events"
CLASSES = ("source", "repair", "other")
DROP_REASONS = ("overflow", "refused", "surplus", "stale")

_ETHERNET_BYTES = 14
# In the order of event_t in p4src/v1model/types.p4.
_EVENTS = ("received", "forwarded", *(f"dropped_{why}" for why in DROP_REASONS), "held", "late")
_OF_EVERY_CLASS = ("received", "forwarded", "dropped_overflow", "dropped_stale", "late")
# And of lane_event_t, whose row follows those of the classes.
_LANE_EVENTS = ("expressed", "spilled", "marked", "spill_left")


def cells_of(in_port: int) -> dict[str, int]:
    """The index of each of a link's counters. Arrivals come last: read in this order while traffic
    flows, no more packets have left than have come."""
    lanes = {event: len(CLASSES) << 3 | _LANE_EVENTS.index(event) for event in _LANE_EVENTS[::-1]}
    classes = {
        f"{kind}_{event}": CLASSES.index(kind) << 3 | _EVENTS.index(event)
        for event in reversed(_EVENTS)
        for kind in CLASSES
        if kind == "repair" or event in _OF_EVERY_CLASS
    }
    return {name: in_port << 5 | cell for name, cell in (lanes | classes).items()}


def _wanted_cells(in_ports: Iterable[int]) -> list[finsy.P4CounterEntry]:
    return [
        finsy.P4CounterEntry(ARRAY, index=index)
        for port in in_ports
        for index in cells_of(port).values()
    ]


def name_counters(in_port: int, cells: Mapping[int, finsy.P4CounterEntry]) -> dict[str, int]:
    read = {name: cells[index] for name, index in reversed(cells_of(in_port).items())}
    packets = _with_levels({name: cell.packet_count for name, cell in read.items()})
    frame_bytes = _with_levels({name: cell.byte_count for name, cell in read.items()})
    counters = {}
    for name, count in packets.items():
        counters[f"{name}_packets"] = count
        counters[f"{name}_bytes"] = max(frame_bytes[name] - _ETHERNET_BYTES * count, 0)
    return counters


def _with_levels(counts: dict[str, int]) -> dict[str, int]:
    """Adds what the buffers hold, and names stale spill as the RTL does."""

    def inside(kind: str) -> int:
        fates = ("forwarded", *(f"dropped_{why}" for why in DROP_REASONS))
        return counts[f"{kind}_received"] - sum(counts.get(f"{kind}_{fate}", 0) for fate in fates)

    spill = counts["spilled"] - counts.pop("spill_left")
    counts["redundancy"] = inside("repair") + spill
    counts["shock_absorber"] = max(inside("source") + inside("other") - spill, 0)
    stale = counts.pop("source_dropped_stale") + counts.pop("other_dropped_stale")
    return counts | {"spill_dropped_stale": stale}


def packets_of(counters: Mapping[str, int], event: str) -> int:
    """The sum over all classes."""
    return sum(counters[f"{kind}_{event}_packets"] for kind in CLASSES)
