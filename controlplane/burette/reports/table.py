"""The result table, and what it shows in a sentence or two."""

from collections.abc import Callable

from rich import box
from rich.table import Table

from burette.experiments.results import CommandResult, Run
from burette.settings.link import Direction
from burette.settings.modes import Mode
from burette.settings.scenario import Scenario
from burette.settings.units import RATE, SHARE, SIZE, TIME

Column = Callable[[Run], str]

_LINK_COLUMNS: dict[str, Column] = {
    "goodput\nMb/s": lambda run: _megabits(run.goodput_bps),
    "bulk\nMb/s": lambda run: _megabits(run.bulk_rate_bps),
    "repair /\nsource": lambda run: f"{run.repair_ratio:.2%}" if run.mode.codes else "-",
    "RTT p50\nms": lambda run: _milliseconds(run.rtt_p50_s),
    "RTT p95\nms": lambda run: _milliseconds(run.rtt_p95_s),
    "data p95\nms": lambda run: _milliseconds(run.data_delay_p95_s),
    "link\nused": lambda run: "-" if run.utilisation is None else f"{run.utilisation:.0%}",
    "link\nloss": lambda run: f"{run.loss_ratio:.1%}",
}
_CHANNEL_COLUMNS: dict[str, Column] = {
    "flows\ndone": lambda run: f"{run.completed_flows:,}",
    "flows\nat once": lambda run: f"{run.concurrent_flows:,.0f}",
    "under 100 kB\np50, s": lambda run: _seconds(run.short_flow_p50_s),
    "under 100 kB\np95, s": lambda run: _seconds(run.short_flow_p95_s),
}
_UDP_COLUMNS: dict[str, Column] = {
    "UDP got\nMb/s": lambda run: _megabits(run.udp_received_bps),
}
_DOWNLOAD_COLUMNS: dict[str, Column] = {
    "bulk done\nafter, s": lambda run: _seconds(run.bulk_completion_s, otherwise="not done"),
}


def describe_link(direction: Direction) -> str:
    parts = [
        RATE.format(direction.rate),
        f"{TIME.format(direction.delay)} one way",
        f"{SIZE.format(direction.queue)} queue",
        f"{SHARE.format(direction.loss)} loss" if direction.loss else "",
        "bursty loss" if direction.good_to_bad else "",
        f"{TIME.format(direction.jitter)} jitter" if direction.jitter else "",
        "changing to a schedule" if direction.schedule else "",
        f"overridden by {direction.trace.name}" if direction.trace else "",
    ]
    return ", ".join(filter(None, parts))


def describe(scenario: Scenario) -> str:
    traffic = scenario.traffic
    limits = [
        SIZE.format(traffic.bulk_size) if traffic.bulk_size else "",
        TIME.format(traffic.bulk_duration) if traffic.bulk_duration else "",
    ]
    limit = " or ".join(filter(None, limits))
    loads = [
        ("one bulk flow" + (limit and f" of {limit}")) * traffic.bulk,
        f"{traffic.channels} channels" if traffic.channels else "",
        f"{RATE.format(traffic.udp.rate)} of UDP" if traffic.udp.rate else "",
        "its own commands" if scenario.commands.all else "",
    ]
    load = ", ".join(filter(None, loads)) or "probes only"
    return (
        f"{scenario.name}: {describe_link(scenario.link)}; {load}, "
        f"{traffic.cc}, {TIME.format(traffic.duration)}"
    )


def result_tables(scenario: Scenario, runs: list[Run]) -> list[Table]:
    """The link's figures, and then those of whatever load has its own."""
    traffic = scenario.traffic
    flow_columns = (
        (_CHANNEL_COLUMNS if traffic.channels else {})
        | (_UDP_COLUMNS if traffic.udp.rate else {})
        | (_DOWNLOAD_COLUMNS if traffic.bulk_size else {})
    )
    return [_table(columns, runs) for columns in (_LINK_COLUMNS, flow_columns) if columns]


def _table(columns: dict[str, Column], runs: list[Run]) -> Table:
    table = Table("mode", box=box.SIMPLE_HEAD, collapse_padding=True)
    for heading in columns:
        table.add_column(heading, justify="right")
    for run in runs:
        if run.valid:
            table.add_row(run.mode, *(column(run) for column in columns.values()))
        else:
            table.add_row(run.mode, "invalid", style="red")
    return table


def _describe_end(command: CommandResult) -> str:
    if command.status is None:
        return f"was still running after {command.duration_s:.2f} s"
    return f"ended with status {command.status} after {command.duration_s:.2f} s"


def findings(scenario: Scenario, runs: list[Run]) -> list[str]:
    lines = [f"The {run.mode} run is invalid: {fault}." for run in runs for fault in run.faults]
    valid = {run.mode: run for run in runs if run.valid}
    plain, coded, titrated = (valid.get(mode) for mode in (Mode.PLAIN, Mode.CODED, Mode.TITRATED))
    if plain and plain.goodput_bps:
        lines += [
            f"{mode.capitalize()} goodput is {run.goodput_bps / plain.goodput_bps:.2f} times plain."
            for mode, run in valid.items()
            if run is not plain
        ]
    if coded and titrated and coded.repair_bytes:
        lines.append(
            f"The titrator passed {titrated.repair_bytes / coded.repair_bytes:.1%} of the "
            f"{coded.repair_bytes / 1e6:.1f} MB of repair that fixed coding put on the link."
        )
    lines += [
        f"{mode.capitalize()}: client {command.name} {_describe_end(command)}."
        for mode, run in valid.items()
        for command in run.commands
        if command.role == "client"
    ]
    if any(mode.splits for mode in valid):
        lines.append(
            "In the pep modes, data delay is from proxy to proxy. It leaves out the terrestrial "
            "path and the wait in the proxies."
        )
    if titrated and scenario.link.lossy and scenario.titrator.margin == 0:
        lines.append("A titrator cannot see loss on the link. Try --set titrator.margin=5.")
    return lines


def _megabits(rate_bps: float | None) -> str:
    return "-" if rate_bps is None else f"{rate_bps / 1e6:.2f}"


def _seconds(seconds: float | None, otherwise: str = "-") -> str:
    return otherwise if seconds is None else f"{seconds:.2f}"


def _milliseconds(seconds: float | None) -> str:
    return "-" if seconds is None else f"{seconds * 1e3:.1f}"
