"""`burette tofino`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from burette.cli.options import Overrides, ScenarioArgument
from burette.cli.output import messages
from burette.devices.tofino._buffers import Pool, divide
from burette.devices.tofino.links import read_links
from burette.devices.tofino.schema import check_entries
from burette.devices.tofino.settings import settings_of
from burette.errors import BuretteError
from burette.settings.modes import Mode, Target, either, modes_on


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
            help="The compiler's bfrt.json, or the driver's bf_rt_tm_tf1.json or "
            "bf_rt_mirror_tf1.json. Repeat it for each.",
        ),
    ] = None,
    mode: Annotated[
        Mode,
        typer.Option(
            case_sensitive=False,
            metavar="|".join(modes_on(Target.SWITCH)),
            help="Adaptive serves any traffic, and needs only link.rate.",
        ),
    ] = Mode.TITRATED,
) -> None:
    """Write a Tofino's table entries and its queue, priority and shaper settings, as JSON."""
    if mode not in modes_on(Target.SWITCH):
        raise BuretteError(f"Tofino's --mode is {either(modes_on(Target.SWITCH))}.")
    links = read_links(ports, scenario, overrides or (), mode)
    settings = settings_of(links)
    held = divide(links.values())[0][Pool.HELD]
    if held < (wanted := sum(link.redundancy_cells for link in links.values())):
        messages.print(
            f"Memory is short, so the redundancy buffers get {held / wanted:.0%} of their size."
        )
    for description in check or ():
        count = check_entries(settings.entries, description)
        messages.print(f"{count} of the {len(settings.entries)} entries match {description}.")
    print(json.dumps(asdict(settings), indent=1))
