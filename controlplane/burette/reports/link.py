"""What an emulated link has carried."""

from rich import box
from rich.table import Table

from burette.experiments.health import ChainReport
from burette.testbed.chain import Counters

_COLUMNS = {
    "received": "received_packets",
    "forwarded": "forwarded_packets",
    "queue overflow": "dropped_overflow_packets",
    "lost": "dropped_loss_packets",
    "in outages": "dropped_outage_packets",
    "too long": "dropped_length_packets",
}


def link_table(counters: Counters) -> Table:
    table = Table("packets", box=box.SIMPLE_HEAD, collapse_padding=True)
    for heading in _COLUMNS:
        table.add_column(heading, justify="right")
    for way in ("down", "up"):
        table.add_row(way, *(f"{counters[f'{way}.link'][name]:,}" for name in _COLUMNS.values()))
    return table


def warnings(report: ChainReport) -> list[str]:
    return [f"The link was not exact: {fault}." for fault in report.faults]
