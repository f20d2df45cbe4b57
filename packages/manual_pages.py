"""Writes manual pages from the command line's own help."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import typer

from burette.cli.main import _app
from packages.contents import COMMANDS

_THE_REST = """\
This package has the commands that run on a gateway. Experiments, reports, the link test, traces \
and P4 switches need all of Burette. Install its wheel, or a checkout, with pip:"""
_WITH_PIP = "python3 -m venv ~/burette\n~/burette/bin/pip install ./burette-*.whl"


def manual_pages(version: str, date: str) -> Iterator[tuple[str, str]]:
    """Each page's name, and its text."""
    group: Any = typer.main.get_command(_app([]))
    commands = {name: group.commands[name] for name in COMMANDS}
    summaries = [(f"burette-{name}(1)", _summary(each)) for name, each in commands.items()]
    overview = _section("COMMANDS", _entries(summaries))
    overview += _section("THE OTHER COMMANDS", [_text(_THE_REST), ".PP", ".EX"])
    overview += [_text(_WITH_PIP), ".EE"]
    overview += _section("SEE ALSO", [_text("/usr/share/doc/burette/guides/isp.md")])
    yield "burette", _page("burette", group, overview, version, date)
    for name, command in commands.items():
        closing = _section("SEE ALSO", [".BR burette (1)"])
        yield f"burette-{name}", _page(f"burette {name}", command, closing, version, date)


def _page(called: str, command: Any, closing: list[str], version: str, date: str) -> str:
    name, context = called.replace(" ", "-"), typer.Context(command, info_name=called)
    lines = [f'.TH {name.upper()} 1 {date} "Burette {version}"', ".nh", ".ad l"]
    lines += _section("NAME", [_text(f"{name} - {_summary(command)}")])
    usage = " ".join(command.collect_usage_pieces(context))
    lines += _section("SYNOPSIS", [f".B {_text(called)}", _text(usage)])
    lines += _section("DESCRIPTION", [_text(command.help).replace("\n\n", "\n.PP\n")])
    for kind in ("argument", "option"):
        parameters = [each for each in command.get_params(context) if each.param_type_name == kind]
        if records := list(filter(None, (each.get_help_record(context) for each in parameters))):
            lines += _section(f"{kind.upper()}S", _entries(records))
    return "\n".join([*lines, *closing, ""])


def _summary(command: Any) -> str:
    return str(command.get_short_help_str(limit=200)).removesuffix(".")


def _section(title: str, lines: Iterable[str]) -> list[str]:
    return [f".SH {title}", *lines]


def _entries(records: Iterable[tuple[str, str]]) -> list[str]:
    return [f".TP\n\\fB{_text(term)}\\fR\n{_text(meaning)}" for term, meaning in records]


def _text(plain: str) -> str:
    """Escapes what roff would obey, or would print as a character that a shell does not know."""
    names = {"\\": r"\e", "-": r"\-", "'": r"\(aq", "`": r"\(ga", "~": r"\(ti", "^": r"\(ha"}
    escaped = "".join(names.get(character, character) for character in plain)
    return re.sub(r"^\.", r"\\&.", escaped, flags=re.MULTILINE)
