"""`burette soak`."""

import json
from contextlib import suppress
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
from rich.live import Live
from rich.table import Table

from burette.cli.options import JsonFlag
from burette.cli.output import messages, results
from burette.cli.signals import Stop
from burette.errors import BuretteError
from burette.experiments.soak.report import SoakReport
from burette.experiments.soak.run import Soak
from burette.settings.modes import Mode
from burette.settings.units import RATE, TIME, Quantity
from burette.testbed.isolation import run_isolated

# A soak that is stopped at once still gets this long to deliver something, and so a verdict.
_FIRST_PACKET_S = 10.0


class _EndedEarly(Exception):
    pass


def soak(
    duration: Annotated[str, typer.Option(metavar="TIME", help="Such as 30min or 3d.")] = "30min",
    rate: Annotated[
        str, typer.Option("--rate", metavar="RATE", help="Of the checked datagrams, downward.")
    ] = "100Mb/s",
    as_json: JsonFlag = False,
    mode: Annotated[
        Mode,
        typer.Option(
            case_sensitive=False, metavar="titrated|adaptive", help="Adaptive adds rain fades."
        ),
    ] = Mode.TITRATED,
) -> None:
    """Check every packet of a tunnel through loss, outages and restarts. Ctrl-C ends it early."""
    if mode not in (Mode.TITRATED, Mode.ADAPTIVE):
        raise BuretteError(f"A soak has no mode {mode}. Use titrated or adaptive.")
    duration_s = _read("--duration", duration, Quantity(TIME, "6 s", "365 d"))
    rate_bps = _read("--rate", rate, Quantity(RATE, "1 Mb/s", "2 Gb/s"))
    latest, stop = SoakReport(), Stop()
    with (
        TemporaryDirectory() as folder,
        Live(console=messages, auto_refresh=False, transient=True) as live,
        suppress(_EndedEarly),
    ):

        def show(report: SoakReport) -> None:
            nonlocal latest
            latest = report
            if messages.is_terminal:
                live.update(_table(report), refresh=True)
            if stop.came() and (report.delivered_packets or report.elapsed_s > _FIRST_PACKET_S):
                raise _EndedEarly

        show(run_isolated(Soak(duration_s, rate_bps, Path(folder), mode), show))

    faults = latest.faults or ([] if latest.delivered_packets else ["Nothing was delivered."])
    if as_json:
        print(json.dumps({"format": 1, "passed": not faults, "faults": faults, **asdict(latest)}))
    else:
        results.print(_table(latest))
    if faults:
        raise BuretteError(f"The soak failed. {' '.join(faults)}")
    messages.print("The soak passed.")


def _read(option: str, text: str, quantity: Quantity) -> float:
    try:
        return quantity.read(text)
    except ValueError as error:
        raise BuretteError(f"{option} {text} {error}") from None


def _table(report: SoakReport) -> Table:
    memory = f"{report.settled_memory_bytes / 1e6:.1f} MB once settled, "
    memory += f"{report.peak_memory_bytes / 1e6:.1f} MB at most"
    rows = {
        "elapsed": str(timedelta(seconds=round(report.elapsed_s))),
        "datagrams": f"{report.delivered_packets:,} delivered of {report.sent_packets:,}",
        "checked": f"{report.delivered_bytes / 1e9:.2f} GB of datagrams, "
        f"{report.stream_bytes / 1e9:.2f} GB of TCP",
        "corrupt": f"{report.corrupt_packets:,}",
        "duplicate": f"{report.duplicate_packets:,}",
        "disturbances": f"{report.outages} outages, {report.restarts} restarts, "
        f"{report.changes} changes of settings",
        "slowest restart": f"{report.longest_resume_s:.1f} s from the command to traffic",
        "world end": f"{report.recovered_packets:,} recovered, {report.handshakes:,} handshakes",
        "its wraps": f"{report.generation_wraps} of the generation, "
        f"{report.sequence_wraps:,} of the sequence number",
        "its memory": memory if report.judges_memory else "not watched long enough to judge",
    }
    if report.fades:
        rows["fades"] = (
            f"the rate was found in {report.fades - report.missed_fades} of {report.fades}"
        )
    table = Table.grid(padding=(0, 2))
    for row in rows.items():
        table.add_row(*row)
    return table
