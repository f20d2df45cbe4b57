"""Checks entries against BF Runtime's descriptions of tables: the compiler's, or the driver's."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from burette.devices.tofino.settings import FIXED_PREFIX, QUEUE_PREFIX, Entry
from burette.errors import BuretteError

_Node = Mapping[str, Any]

# The loader asks the switch for these, in place of an entry's port and queue id.
_QUEUE_KEY = {"pg_id": 0, "pg_queue": 0}


def check_entries(entries: Sequence[Entry], description: Path) -> int:
    """Checks the entries that the file describes: the program's, or some of the driver's.

    Returns how many those are.
    """
    try:
        tables = {table["name"]: table for table in json.loads(description.read_bytes())["tables"]}
        families = {_family(name) for name in tables}
        described = [entry for entry in entries if _family(entry.table) in families]
        fault = next(_faults(described, tables), None)
    except (ValueError, LookupError, TypeError, AttributeError):
        raise BuretteError(
            f"{description} does not describe BF Runtime tables. Name the compiler's bfrt.json, "
            "or the driver's bf_rt_tm_tf1.json."
        ) from None
    if fault:
        raise BuretteError(f"{description} does not match the settings: {fault}.")
    return len(described)


def _family(table: str) -> str:
    return next((start for start in (FIXED_PREFIX, "$mirror") if table.startswith(start)), "")


def _faults(entries: Sequence[Entry], tables: Mapping[str, _Node]) -> Iterator[str]:
    for name, count in Counter(entry.table for entry in entries).items():
        if name not in tables:
            yield f"it has no table {name}"
        elif count > tables[name]["size"]:
            yield f"{name} holds {tables[name]['size']} entries, not {count}"
    for entry in entries:
        yield from (f"{entry.table} {fault}" for fault in _entry_faults(entry, tables[entry.table]))


def _entry_faults(entry: Entry, table: _Node) -> Iterator[str]:
    key: Mapping[str, int | str] = _QUEUE_KEY if entry.table.startswith(QUEUE_PREFIX) else entry.key
    yield from (
        f"matches {f['name']} inexactly" for f in table["key"] if f["match_type"] != "Exact"
    )
    yield from _field_faults(key, table["key"])
    for index in (int(key[name]) + entry.count - 1 for name in key if name.endswith("_INDEX")):
        if index >= table["size"]:
            yield f"has no index {index}"
    actions = {action["name"]: action["data"] for action in table.get("action_specs", [])}
    if entry.action not in (actions or [None]):
        yield f"has no action {entry.action}"
    yield from _field_faults(entry.data, [*table["data"], *actions.get(entry.action, [])])


def _field_faults(values: Mapping[str, float | str], declared: Iterable[_Node]) -> Iterator[str]:
    # Some fields are wrapped in a "singleton", with their flags outside it.
    fields = {f["name"]: f for f in ({**each, **each.get("singleton", {})} for each in declared)}
    for name, value in values.items():
        if name not in fields or fields[name].get("read_only"):
            yield f"has no field {name} to write"
        elif not _fits(value, fields[name]["type"]):
            yield f"cannot take {name} = {value}"
    yield from (
        f"needs {name}" for name, f in fields.items() if f["mandatory"] and name not in values
    )


def _fits(value: float | str, kind: _Node) -> bool:
    if kind["type"] == "string":
        return value in kind["choices"]
    if kind["type"] == "bool":
        return isinstance(value, bool)
    if kind["type"] == "float":
        return isinstance(value, float)
    bits = kind["width"] if kind["type"] == "bytes" else int(kind["type"].removeprefix("uint"))
    return type(value) is int and 0 <= value < 1 << bits
