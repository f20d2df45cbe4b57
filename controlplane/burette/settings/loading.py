"""Builds a scenario from a preset or file, its bases, and overrides."""

import difflib
import json
import os
import re
import shlex
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any, TypeGuard, TypeVar, cast, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from burette.errors import BuretteError
from burette.settings._values import assignments, plain, too_deep, too_many_digits
from burette.settings.commands import HERE
from burette.settings.flow_sizes import model_named
from burette.settings.presets import PRESETS
from burette.settings.scenario import Scenario
from burette.settings.text import read_text

MAX_FILE_BYTES = 1_000_000
_MOST_BASES = 100
_MOST_SHOWN = 200  # characters of a value, in a message
# tomllib's time and memory go with the square of the number of a key's parts.
_ENDLESS_KEY = re.compile(
    r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){100}"""
)

# KEY=VALUE as `--set` takes it, several of those, or a mapping.
Overrides = Iterable[str] | Mapping[str, object]

_Model = TypeVar("_Model", bound=BaseModel)


@dataclass(frozen=True)
class Setting:
    value: object
    origin: str  # the file, preset or option that gave it


def load_scenario(source: str | Path, overrides: Overrides = ()) -> Scenario:
    """Reads a preset or a TOML file, and checks every setting.

    Args:
        source: a preset's name, such as "geo-16", or a file.
        overrides: such as `["link.loss=1%"]` or `{"link.loss": "1%", "traffic.channels": 20}`.
            A rate, a time, a size or a share needs its unit.
    """
    return load_with_fallbacks(source_name(source), overrides, {})[0]


def source_name(source: object) -> str:
    if not isinstance(source, str | os.PathLike):
        raise BuretteError(
            f"A {type(source).__name__} is neither a preset's name nor a file. "
            'Start from one, like "geo-16", and give the other settings as overrides.'
        )
    return os.fsdecode(source)


def load_rate(source: str, overrides: Iterable[str] = ()) -> Scenario:
    """For a job that needs nothing of the link but its rate."""
    return load_with_fallbacks(source, overrides, {"link.delay": "0 s", "link.queue": "100 kB"})[0]


def load_with_fallbacks(
    source: str | Path | None, overrides: Overrides, fallbacks: Mapping[str, str]
) -> tuple[Scenario, set[str]]:
    """Also returns the keys that the source or the overrides gave."""
    given = read_given(source, overrides)
    origin = "--set" if source is None else str(source)
    settings = {key: Setting(value, origin) for key, value in fallbacks.items()} | given
    return build_scenario(settings, origin), set(given)


def read_given(source: str | Path | None, overrides: Overrides) -> dict[str, Setting]:
    given = read_settings(str(source), Path(), ()) if source is not None else {}
    return given | read_overrides(overrides)


def build_scenario(settings: Mapping[str, Setting], origin: str) -> Scenario:
    scenario = validated(Scenario, settings, origin)
    scenario.check_size()
    return scenario


def validated(model: type[_Model], settings: Mapping[str, Setting], origin: str) -> _Model:
    try:
        return model.model_validate(_nest(settings))
    except ValidationError as error:
        raise BuretteError(_explain(error.errors()[0], settings, origin)) from None


def _is_table(kind: object) -> TypeGuard[type[BaseModel]]:
    return isinstance(kind, type) and issubclass(kind, BaseModel)


def _types_of(model: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, field in model.model_fields.items():
        if _is_table(field.annotation):
            yield from _types_of(field.annotation, f"{prefix}{name}.")
        else:
            yield prefix + name, field.annotation


_TYPES = dict(_types_of(Scenario))
KEYS = tuple(_TYPES)

# The settings that hold a list of tables, each with its entries' model.
_LISTS = {
    key: entry
    for key, kind in _TYPES.items()
    if get_origin(kind) is tuple and _is_table(entry := get_args(kind)[0])
}
# Those that hold a command's words, as a list or on one line.
_COMMAND_LINES = {key for key, kind in _TYPES.items() if kind == tuple[str, ...]}
# An entry as a message shows it, by the first key of its model.
_EXAMPLES = {"at": '"5 s", loss = "1%"', "run": '["date", "-u"]', "start": '"0 s", cc = "cubic"'}


def read_settings(source: str, folder: Path, derived: tuple[Path, ...]) -> dict[str, Setting]:
    preset = source.strip().lower()
    if preset in PRESETS:
        return flatten(PRESETS[preset] | {"name": preset}, preset, folder)
    path = folder / source
    if not os.path.lexists(path):
        place = f"{derived[-1]}: base = {_show(source)}" if derived else source
        advice = _suggest(preset, PRESETS) or "`burette presets` lists the presets."
        raise BuretteError(f"{place} is neither a preset nor a file. {advice}")
    if len(derived) > _MOST_BASES:
        raise BuretteError(
            f"{derived[0]}: its chain of bases is over {_MOST_BASES} long. Merge some."
        )
    own = flatten(parse_toml(read_text(path, MAX_FILE_BYTES), str(path)), str(path), path.parent)
    if any(path.samefile(other) for other in derived):
        raise BuretteError(f"{derived[-1]}: base = {_show(source)} leads back to this file.")
    base = own.pop("base", None)
    inherited = read_settings(str(base.value), path.parent, (*derived, path)) if base else {}
    return inherited | {"name": Setting(path.stem, str(path))} | own


def parse_toml(text: str, origin: str) -> dict[str, Any]:
    if _ENDLESS_KEY.search(text):
        raise too_deep(origin)
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise BuretteError(
            f'{origin}: {error}. Write settings like rate = "16 Mb/s", with straight quotes, '
            "and start comments with #."
        ) from None
    except RecursionError:
        raise too_deep(origin) from None
    except ValueError:  # Python's own limit on the digits of an integer
        raise too_many_digits(origin) from None
    return cast(dict[str, Any], plain(table, origin))


def leaves(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from leaves(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def flatten(table: Mapping[str, Any], origin: str, folder: Path) -> dict[str, Setting]:
    settings: dict[str, Setting] = {}
    for written, value in leaves(table):
        key = known_key(written, origin, (*KEYS, "base"))
        if key in settings:
            raise BuretteError(f"{origin}: {key} is set twice. Keep one.")
        settings[key] = Setting(_resolve(key, value, origin, folder), origin)
    return settings


def _resolve(key: str, value: object, origin: str, folder: Path) -> object:
    if key.endswith(".flow_sizes") and (model := model_named(str(value))):
        return model
    if key.endswith((".trace", ".delay_trace", ".flow_sizes")) and isinstance(value, str) and value:
        return str((folder / value).absolute())
    if key in _COMMAND_LINES:
        return _placed(value, folder)
    if key in _LISTS:
        entries = _entries(key, value, origin)
        return [e | {"run": _placed(e["run"], folder)} if "run" in e else e for e in entries]
    return value


def _placed(command: object, folder: Path) -> object:
    here = str(folder.absolute())
    if isinstance(command, list):
        return [word.replace(HERE, here) if isinstance(word, str) else word for word in command]
    return command.replace(HERE, shlex.quote(here)) if isinstance(command, str) else command


def _entries(key: str, value: object, origin: str) -> list[dict[str, Any]]:
    model = _LISTS[key]
    if not isinstance(value, list) or not all(isinstance(entry, dict) for entry in value):
        first = next(iter(model.model_fields))
        example = f"{first} = {_EXAMPLES.get(first, '...')}"
        raise BuretteError(f"{origin}: {key} is a list, like [{{{example}}}].")
    keys = tuple(f"{key}.{name}" for name in model.model_fields)
    return [
        {known_key(f"{key}.{name}", origin, keys).rpartition(".")[2]: entry[name] for name in entry}
        for entry in value
    ]


def read_overrides(overrides: Overrides) -> dict[str, Setting]:
    if not isinstance(overrides, Mapping):
        return dict(map(read_override, assignments(overrides, "overrides")))
    settings: dict[str, Setting] = {}
    for written, value in mapping_leaves(overrides):
        key = known_key(written, "overrides", KEYS)
        if key in settings:
            raise BuretteError(f"overrides: {key} is set twice. Keep one.")
        settings[key] = read_value(key, value, "overrides")
    return settings


def mapping_leaves(table: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    """Like `leaves`, for a program's values. A lone entry in a list's place stays whole."""
    for name, value in cast(dict[str, object], plain(table)).items():
        if isinstance(value, dict) and f"{prefix}{name}" not in _LISTS:
            yield from mapping_leaves(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def read_value(key: str, value: object, origin: str) -> Setting:
    """For a value from no file: a path starts at the working folder, and text may hold a list."""
    if isinstance(value, str) and (key in _LISTS or (key in _COMMAND_LINES and value[:1] == "[")):
        value = parse_toml(f"list = {value}", origin)["list"]
    elif key not in _LISTS and isinstance(value, dict):
        raise BuretteError(f"{origin}: {key} = {_show(value)} is a table. Give it one value.")
    return Setting(_resolve(key, value, origin, Path()), origin)


def read_override(text: str) -> tuple[str, Setting]:
    written, equals, value = text.partition("=")
    if not equals:
        raise BuretteError(f'--set: {_show(text)} has no "=". Write it like link.loss=1%.')
    key = known_key(written, "--set", KEYS)
    # Only quotes around the whole: a command may end with a quoted word.
    quoted = re.fullmatch(r"""\s*(?:"([^"]*)"|'([^']*)')\s*""", value)
    return key, read_value(
        key, (quoted[1] or quoted[2] or "") if quoted else value.strip(), "--set"
    )


def known_key(written: str, origin: str, keys: tuple[str, ...]) -> str:
    key = ".".join(part.strip() for part in written.lower().replace("-", "_").split("."))
    if key in keys:
        return key
    if key.endswith(".base"):
        advice = "Put base above the first [table]."
    elif (table := key.rpartition(".")[0]) in _LISTS and table in keys:
        advice = f"Start each entry with [[{table}]], in double brackets."
    elif key == "commands":
        advice = "Start each entry with [[commands.client]] or [[commands.server]]."
    else:
        same_name = [known for known in keys if known.endswith(f".{key}")]
        advice = _suggest(key, same_name or keys, cutoff=0 if same_name else 0.6)
    shown = _show(written.strip())[1:-1]
    raise BuretteError(
        f"{origin}: {shown} is not a setting. {advice or 'See docs/reference/scenarios.md.'}"
    )


def _suggest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    close = difflib.get_close_matches(word, list(known), n=1, cutoff=cutoff)
    return f"Did you mean {close[0]}?" if close else ""


def _nest(settings: Mapping[str, Setting]) -> dict[str, Any]:
    root: dict[str, Any] = {"link": {}}
    for key, setting in settings.items():
        *tables, name = key.split(".")
        table = root
        for step in tables:
            table = table.setdefault(step, {})
        table[name] = setting.value
    return root


def _explain(error: ErrorDetails, settings: Mapping[str, Setting], source: str) -> str:
    setting = ".".join(map(str, takewhile(lambda step: isinstance(step, str), error["loc"])))
    origin = settings[setting].origin if setting in settings else source
    # Entries of a list count from 1.
    key = "".join(f"[{s + 1}]" if isinstance(s, int) else f".{s}" for s in error["loc"])[1:]
    if error["type"] == "missing":
        advice = (
            "" if setting in settings else ' Set it, or start from a preset with base = "geo-16".'
        )
        return f"{origin}: {key} is missing.{advice}"
    if error["type"] == "value_error":
        cause = str(error["ctx"]["error"])
    else:
        cause = error["msg"].replace("Input should", "should") + "."
    if isinstance(error["input"], dict):  # a rule between a table's keys, which the cause names
        shared = cause.split()[0] not in (k.removeprefix("link.up.") for k in settings)
        return f"{origin}: {key.removesuffix('.up') if shared else key}.{cause}"
    return f"{origin}: {key} = {_show(error['input'])} {cause}"


def _show(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= _MOST_SHOWN else f"{text[:_MOST_SHOWN]}...{text[-1]}"
