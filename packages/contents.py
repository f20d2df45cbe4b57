"""What the Debian package holds, and what it leaves to the wheel."""

from pathlib import Path

from burette.cli.main import _COMMANDS

# Modules of burette.cli. The package has every command of each.
COMMAND_MODULES = ("emulate", "keygen", "presets", "titrate", "tunnel")
COMMANDS = [name for name, (module, _) in _COMMANDS.items() if module in COMMAND_MODULES]
PROGRAMS = ("burette-host", "burette-tunnel")
# Debian 12 lacks these or has them too old, so the package carries its own.
LIBRARIES = ("prometheus-client", "pydantic", "pydantic-core", "pyroute2", "rich", "typer")
# The minor versions of Python 3 that one package serves.
PYTHONS = range(11, 15)
LARGEST_BYTES = 50_000_000


def leave_out_the_rest(package: Path) -> None:
    """`package` is a copy of the Python package. burette.cli.main notices what is gone."""
    for module in {module for module, _ in _COMMANDS.values()} - set(COMMAND_MODULES):
        (package / "cli" / f"{module}.py").unlink()
    for program in (package / "_native").glob("burette-*"):
        if program.name not in PROGRAMS:
            program.unlink()
