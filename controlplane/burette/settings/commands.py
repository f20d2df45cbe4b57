"""Users' own programs, which `burette run` starts on the testbed's two hosts."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator

from burette.settings.section import AnyCase, Section

MOST_COMMANDS = 100
# The loader replaces this with the folder of the file that holds the command.
HERE = "{here}"

Place = Literal["world", "island"]


def _arguments(value: object) -> object:
    if not isinstance(value, list | tuple) or not value or value[0] == "":
        raise ValueError('is not a list of arguments. Write it like ["curl", "http://{world}/"].')
    # TOML has read 0x10 and 1.10 as numbers by now, and their spelling is lost.
    if not all(isinstance(argument, str) for argument in value):
        raise ValueError("has an argument that is not text. Put each one in quotes.")
    if any("\0" in argument for argument in value):
        raise ValueError("has a null character, which no argument can hold.")
    return value


def _file_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w.+ -]{0,59}", name):
        raise ValueError("cannot name a file. Use up to 60 letters, digits, spaces and . + - _")
    return name


def _few_enough(commands: object) -> object:
    if isinstance(commands, list) and len(commands) > MOST_COMMANDS:
        raise ValueError(f"has over {MOST_COMMANDS} entries. Start more from a script.")
    return commands


class Command(Section):
    run: Annotated[tuple[str, ...], BeforeValidator(_arguments)]
    name: Annotated[str, AfterValidator(_file_name)] | None = None
    host: Annotated[Place, AnyCase] | None = None


CommandList = Annotated[tuple[Command, ...], BeforeValidator(_few_enough)]


class Commands(Section):
    setup: CommandList = ()
    server: CommandList = ()
    client: CommandList = ()

    @property
    def all(self) -> tuple[Command, ...]:
        return (*self.setup, *self.server, *self.client)
