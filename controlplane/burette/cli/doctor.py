"""`burette doctor`."""

import typer

from burette.cli import output
from burette.experiments.checkup import examine


def doctor() -> None:
    """Say what this machine can and cannot run, and how to fix it."""
    usable = True
    for finding in examine():
        if finding.works:
            mark, style = "ok", "green"
        else:
            mark, style = ("FAIL", "red") if finding.essential else ("no", "yellow")
        output.results.print(f"{mark:5}", style=style, end="")
        output.results.print(f"{finding.subject:19} {finding.detail}")
        usable &= finding.works or not finding.essential
    if not usable:
        raise typer.Exit(1)
