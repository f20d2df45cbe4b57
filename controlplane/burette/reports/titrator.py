"""What titrators have carried."""

from collections.abc import Mapping

from rich.table import Table

_COLUMNS = {
    "received": "received",
    "forwarded": "forwarded",
    "overflow": "dropped_overflow",
    "refused": "dropped_refused",
    "surplus": "dropped_surplus",
    "stale": "dropped_stale",
}
_KINDS = ("source", "repair", "other")


def titrator_table(links: Mapping[str, Mapping[str, int]]) -> Table:
    # Memory runs short only on a board, so its column appears when it has.
    columns = dict(_COLUMNS)
    if any(
        link.get(f"{kind}_dropped_memory_packets") for link in links.values() for kind in _KINDS
    ):
        columns["memory"] = "dropped_memory"
    table = Table("link", "packets", box=None, padding=(0, 1, 0, 0))
    for title in (*columns, "holding"):
        table.add_column(title, justify="right")
    for name, counters in links.items():
        for kind in _KINDS:
            counts = {
                title: counters.get(f"{kind}_{event}_packets") for title, event in columns.items()
            }
            if kind == "other":
                counts["stale"] = counters.get("spill_dropped_stale_packets")
            counts["holding"] = counters["redundancy_packets"] if kind == "repair" else None
            cells = ["" if count is None else f"{count:,}" for count in counts.values()]
            table.add_row(name if kind == "source" else "", kind, *cells)
    return table
