"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

ScenarioArgument = Annotated[
    str,
    typer.Argument(metavar="SCENARIO", help="A preset's name, such as geo-16, or a TOML file."),
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a setting, such as link.loss=1%."),
]
CaptureFolder = Annotated[
    Path | None,
    typer.Option("--pcap", metavar="DIR", help="Capture each point of the chain in this folder."),
]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print only JSON on standard output.")]
_CheckFlag = Annotated[
    bool, typer.Option("--check", help="Check the options and files, and start nothing.")
]
