"""`burette tofino`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from burette.cli.options import Overrides, ScenarioArgument
from burette.cli.output import messages
from burette.devices.tofino.links import read_links
from burette.devices.tofino.schema import check_entries
from burette.devices.tofino.settings import settings_of


def tofino(
    scenario: ScenarioArgument,
    ports: Annotated[
        list[str],
        typer.Option(
            metavar="WORLD:ISLAND[=SCENARIO]",
            help="The two device ports of a link, such as 0:4. Repeat it for more links.",
        ),
    ],
    overrides: Overrides = None,
    check: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="The compiler's bfrt.json, or the driver's bf_rt_tm_tf1.json. Repeat it for both.",
        ),
    ] = None,
) -> None:
    """Write a Tofino's table entries and its queue, priority and shaper settings, as JSON."""
    settings = settings_of(read_links(ports, scenario, overrides or ()))
    for description in check or ():
        count = check_entries(settings.entries, description)
        messages.print(f"{count} of the {len(settings.entries)} entries match {description}.")
    print(json.dumps(asdict(settings), indent=1))
