"""The `burette` command: its subcommands, and how errors reach the user."""

import sys
from importlib.metadata import version
from typing import Annotated

import typer

from burette.cli.doctor import doctor
from burette.cli.emulate import emulate
from burette.cli.keygen import keygen
from burette.cli.linktest import linktest
from burette.cli.presets import presets
from burette.cli.run import run
from burette.cli.shell import shell
from burette.cli.titrate import titrate
from burette.cli.tunnel import tunnel, tunnel_set, tunnel_status
from burette.errors import BuretteError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (run, emulate, shell, linktest, presets, titrate, doctor):
    app.command()(command)
for command in (keygen, tunnel, tunnel_status, tunnel_set):
    app.command(rich_help_panel="Tunnel")(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"burette {version('burette')}")
        raise typer.Exit


@app.callback()
def _burette(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Titrated network coding for satellite links, and an exact link emulator."""


def main() -> None:
    try:
        app()
    except BuretteError as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(f"{error.filename or 'burette'}: {error.strerror}.")
