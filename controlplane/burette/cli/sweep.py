"""`burette sweep`."""

import re
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich import progress as bars

from burette.cli import output
from burette.cli.options import Overrides
from burette.experiments.sweep.capacity import Limit
from burette.experiments.sweep.folder import Record
from burette.experiments.sweep.ledger import Ledger
from burette.experiments.sweep.plan import Plan, Task, make_plan
from burette.experiments.tcp import expected_seconds
from burette.reports.study import load_study
from burette.reports.summary import summary_table
from burette.reports.tidy import save_tables
from burette.settings.modes import Mode
from burette.settings.sweep import load_sweep

if TYPE_CHECKING:
    from burette.experiments.sweep.dispatch import Status


def sweep(
    source: Annotated[
        str, typer.Argument(metavar="SWEEP", help="A sweep file, a scenario file or a preset.")
    ],
    grids: Annotated[
        list[str] | None,
        typer.Option("--grid", metavar="KEY=A,B,...", help="Try each value of a setting."),
    ] = None,
    overrides: Overrides = None,
    modes: Annotated[
        list[Mode] | None, typer.Option("--mode", case_sensitive=False, help="Repeat for several.")
    ] = None,
    seeds: Annotated[
        str | None, typer.Option(metavar="N|A,B,...", help="How many seeds, or which.")
    ] = None,
    cases: Annotated[
        list[str] | None, typer.Option("--case", metavar="NAME", help="Run only this case.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Resumed if it exists. Default: results/NAME."),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler. Default: a local one.")
    ] = None,
    jobs: Annotated[
        int | None,
        typer.Option(min=1, help="Links at once on each machine. Default: as many as stay valid."),
    ] = None,
    cores: Annotated[
        float | None,
        typer.Option(min=0.01, help="Cores that the links may fill on each machine. Default: 60%."),
    ] = None,
    retries: Annotated[
        int, typer.Option(min=0, max=100, help="Further attempts at an invalid run.")
    ] = 2,
    mix_builds: Annotated[
        bool, typer.Option("--mix-builds", help="Allow runs from different builds of Burette.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check and list the points, and run nothing.")
    ] = False,
) -> None:
    """Run a grid of experiments, with repeats. Run it again to resume."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    study = load_sweep(source, overrides or (), grids or (), modes or (), seeds, cases or ())
    plan = make_plan(study)
    if dry_run:
        _list(plan)
        return
    from burette.experiments.sweep.session import resumed  # only now, since Dask is slow to import

    folder = out or Path("results", re.sub(r"\W+", "-", study.name)[:60].strip("-") or "sweep")
    with resumed(study, plan, folder, retries) as session:
        ledger = session.ledger
        output.messages.print(
            f"{study.name}: {len(plan.tasks)} runs, {ledger.open_count} to do, in {folder}",
            style="bold",
        )
        try:
            if ledger.open_count:
                with _progress(ledger) as (on_record, on_status):
                    session.run(scheduler, Limit(jobs, cores), mix_builds, on_record, on_status)
        finally:
            results = load_study(folder)
            save_tables(results, folder)
    output.results.print(summary_table(results))
    if missing := len(plan.tasks) - len(ledger.valid):
        output.results.print(
            f"{missing} of {len(plan.tasks)} runs have no valid result; invalid.csv says why. "
            "To try them again, raise --retries, perhaps with fewer --jobs."
        )
    output.results.print(f"Saved {folder / 'runs.csv'}. For charts: burette report {folder}")
    raise typer.Exit(1 if ledger.failed_count else 0)


def _list(plan: Plan) -> None:
    for point in plan.points:
        seeds = f"seeds {' '.join(map(str, point.runs))}"
        output.results.print(", ".join(filter(None, [point.mode, point.label(), seeds])))
    seconds = sum(expected_seconds(task.scenario) for task in plan.tasks)
    output.results.print(f"{len(plan.tasks)} runs, which take {_clock(seconds)} one at a time.")


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


@contextmanager
def _progress(
    ledger: Ledger,
) -> Iterator[tuple[Callable[[Task, Record], None], Callable[["Status"], None]]]:
    """A bar on a terminal, and everywhere a line for each attempt that ends."""
    total = len(ledger.tasks)
    left = state = ""
    with bars.Progress(
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TextColumn("{task.description}"),
        console=output.messages,
        auto_refresh=False,
        transient=True,
    ) as bar:
        line = bar.add_task("starting", total=total, completed=total - ledger.open_count)

        def on_record(task: Task, record: Record) -> None:
            if record.run and record.valid:
                outcome = f"{record.run['goodput_bps'] / 1e6:.2f} Mb/s"
            else:
                outcome = f"{'invalid' if record.run else 'failed'}: {'; '.join(record.faults)}"
            place = f"{total - ledger.open_count}/{total}{left if ledger.open_count else ''}"
            output.messages.print(f"[{place}] {task.label}: {outcome}")

        def on_status(status: "Status") -> None:
            nonlocal left, state
            left = "" if status.seconds_left is None else f", {_clock(status.seconds_left)} left"
            if not status.workers and state != "waiting":
                output.messages.print("The scheduler has no workers. Waiting for one.")
            state = f"{status.running} running{left}" if status.workers else "waiting"
            bar.update(line, completed=total - ledger.open_count, description=state, refresh=True)

        yield on_record, on_status
