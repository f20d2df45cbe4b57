"""The result table, and what it shows in a sentence or two."""

from rich import box
from rich.table import Table

from burette.experiments.results import Run
from burette.settings.link import Direction
from burette.settings.modes import Mode
from burette.settings.scenario import Scenario
from burette.settings.units import RATE, SHARE, SIZE, TIME

_COLUMNS = (
    "goodput\nMb/s",
    "bulk\nMb/s",
    "repair /\nsource",
    "RTT p50\nms",
    "RTT p95\nms",
    "data p95\nms",
    "probes\nlost",
)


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
    flows = ["one bulk flow"] * traffic.bulk + [f"{traffic.channels} channels"] * bool(
        traffic.channels
    )
    return (
        f"{scenario.name}: {describe_link(scenario.link)}; {' and '.join(flows) or 'probes only'}, "
        f"{traffic.cc}, {TIME.format(traffic.duration)}"
    )


def result_table(runs: list[Run]) -> Table:
    table = Table("mode", box=box.SIMPLE_HEAD, collapse_padding=True)
    for heading in _COLUMNS:
        table.add_column(heading, justify="right")
    for run in runs:
        if not run.valid:
            table.add_row(run.mode, "invalid", style="red")
            continue
        table.add_row(
            run.mode,
            f"{run.goodput_bps / 1e6:.2f}",
            f"{run.bulk_goodput_bps / 1e6:.2f}",
            f"{run.repair_ratio:.2%}" if run.mode.codes else "-",
            *map(_milliseconds, (run.rtt_p50_s, run.rtt_p95_s, run.data_delay_p95_s)),
            f"{run.probes_lost / max(run.probes_sent, 1):.1%}",
        )
    return table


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
    if any(mode.splits for mode in valid):
        lines.append(
            "In the pep modes, data delay is from proxy to proxy. It leaves out the terrestrial "
            "path and the wait in the proxies."
        )
    if titrated and scenario.link.lossy and scenario.titrator.margin == 0:
        lines.append("A titrator cannot see loss on the link. Try --set titrator.margin=5.")
    return lines


def _milliseconds(seconds: float | None) -> str:
    return "-" if seconds is None else f"{seconds * 1e3:.1f}"
