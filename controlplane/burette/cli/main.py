"""The `burette` command: its subcommands, and how errors reach the user."""

import sys
import warnings
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from typing import Annotated, Any, NoReturn

import typer

from burette.cli._service import service
from burette.cli.output import messages
from burette.errors import BuretteError, _Notice, describe_os_error

# Each command's module in this package, and its heading in the help.
_COMMANDS = {
    "run": ("run", "Experiments"),
    "sweep": ("sweep", "Experiments"),
    "report": ("report", "Experiments"),
    "presets": ("presets", "Experiments"),
    "doctor": ("doctor", "Experiments"),
    "shell": ("shell", "The link"),
    "emulate": ("emulate", "The link"),
    "linktest": ("linktest", "The link"),
    "board": ("board", "The link"),
    "board-status": ("board", "The link"),
    "titrate": ("titrate", "Deployment"),
    "tofino": ("tofino", "Deployment"),
    "keygen": ("keygen", "Deployment"),
    "tunnel": ("tunnel", "Deployment"),
    "tunnel-status": ("tunnel", "Deployment"),
    "tunnel-set": ("tunnel", "Deployment"),
    "tunnel-reload": ("tunnel", "Deployment"),
    "soak": ("soak", "Deployment"),
}

_THE_REST = "Install all of Burette with pip, as `man burette` describes."


def _is_installed(command: str) -> bool:
    """The Debian package leaves out the modules of the commands that it does not have."""
    return find_spec(f"{__package__}.{_COMMANDS[command][0]}") is not None


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"burette {version('burette')}")
        raise typer.Exit


def _burette(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Titrated network coding for satellite links, and an exact link emulator."""


def _app(arguments: list[str]) -> typer.Typer:
    """Loads only the command that is asked for, so that a tunnel restarts quickly."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    asked = [name for name in arguments[:1] if name in _COMMANDS]
    absent = [name for name in asked or _COMMANDS if not _is_installed(name)]
    if asked and absent:
        raise BuretteError(f"`burette {asked[0]}` is not in this package. {_THE_REST}")
    epilog = f"Not in this package: {', '.join(absent)}. {_THE_REST}" if absent else None
    app.callback(epilog=epilog)(_burette)
    for name in [name for name in asked or _COMMANDS if name not in absent]:
        module, heading = _COMMANDS[name]
        command = getattr(import_module(f"{__package__}.{module}"), name.replace("-", "_"))
        app.command(rich_help_panel=heading)(command)
    return app


def _print_warnings_as_messages() -> None:
    """A library's warning may quote a user's text too."""
    shown: set[str] = set()  # each direction, and each point of a sweep, reads the same file

    def show(
        message: Warning | str, category: type[Warning], file: str, line: int, *_: Any
    ) -> None:
        in_full = warnings.formatwarning(message, category, file, line).rstrip()
        text = str(message) if category is _Notice else in_full
        if text not in shown:
            shown.add(text)
            messages.print(text, style="yellow")

    warnings.showwarning = show  # type: ignore[assignment]


def _fail(message: str) -> NoReturn:
    messages.print(message)
    service.say(message)
    sys.exit(1)


def main() -> None:
    _print_warnings_as_messages()
    try:
        _app(sys.argv[1:])()
    except BuretteError as error:
        _fail(str(error))
    except OSError as error:
        _fail(describe_os_error(error))
    except ModuleNotFoundError as error:  # as for a P4 switch, or a trace
        if all(map(_is_installed, _COMMANDS)):
            raise
        _fail(f"This needs the library {error.name}, which is not in this package. {_THE_REST}")
    except KeyboardInterrupt:  # while a command was loading
        sys.exit(130)
