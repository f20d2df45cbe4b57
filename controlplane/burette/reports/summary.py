"""A study's means in a table for the terminal."""

from rich import box
from rich.table import Table
from rich.text import Text

from burette.reports.study import Spread, Study

_COLUMNS = {
    "goodput\nMb/s": ("goodput_bps", 1e-6, 2),
    "bulk\nMb/s": ("bulk_rate_bps", 1e-6, 2),
    "data p95\nms": ("data_delay_p95_s", 1e3, 0),
}


def show_spread(found: Spread | None, scale: float, digits: int) -> str:
    if found is None:
        return "-"
    mean = f"{found.mean * scale:,.{digits}f}"
    return mean if found.deviation is None else f"{mean} ± {found.deviation * scale:,.{digits}f}"


def summary_table(study: Study) -> Table:
    table = Table("point", "mode", box=box.SIMPLE_HEAD, collapse_padding=True)
    table.caption = "means ± standard deviations"
    for heading in (*_COLUMNS, "valid\nruns"):
        table.add_column(heading, justify="right", no_wrap=True)
    previous = None
    for group in study.groups:
        label = group.point.label() or study.name
        table.add_row(
            Text(label if label != previous else "", no_wrap=False, overflow="fold"),
            group.point.mode,
            *(show_spread(group.spread(key), by, digits) for key, by, digits in _COLUMNS.values()),
            f"{len(group.valid)}/{group.planned}",
        )
        previous = label
    return table
