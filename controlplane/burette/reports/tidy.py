"""A study as tidy CSV files: one observation a row, in SI base units."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from burette.experiments.sweep.folder import Record, write_whole
from burette.reports.study import Group, Study, spread
from burette.settings.loading import leaves
from burette.settings.units import RATE, SHARE, SIZE, TIME

Row = dict[str, Any]

_SUFFIXES = {RATE: "_bps", SIZE: "_bytes", TIME: "_s", SHARE: ""}
_FORMULA_STARTS = ("=", "+", "-", "@")
_RUN_COLUMNS = ("run", "name", "case", "base", "mode", "seed")


def save_tables(study: Study, folder: Path) -> None:
    axes = {key for group in study.groups for key in group.point.axes}
    valid = [(group, record) for group in study.groups for record in group.valid]
    invalid = [(group, record) for group in study.groups for record in group.invalid]
    tables: dict[str, Iterable[Row]] = {
        "runs": (_run_row(*pair) for pair in valid),
        "invalid": (_run_row(g, r) | {"faults": "; ".join(r.faults)} for g, r in invalid),
        "summary": (row for group in study.groups for row in _summary_rows(group, axes)),
        "timeline": _nested_rows(valid, "timeline", axes),
        "completion": _nested_rows(valid, "completion", axes),
    }
    for name, rows in tables.items():
        write_whole(folder / f"{name}.csv", _as_csv(list(rows)))


def in_base_units(key: str, value: Any) -> tuple[str, Any]:
    """A stored setting as a column: link.rate = "16 Mb/s" is link.rate_bps = 16e6."""
    if isinstance(value, str):
        number, unit = (value[:-1], "%") if value.endswith("%") else value.partition(" ")[::2]
        for dimension, suffix in _SUFFIXES.items():
            if unit in dimension.shown and number.replace(".", "", 1).isdecimal():
                return key + suffix, dimension.parse(value)
    return key, value


def _settings(group: Group, only: set[str] | None = None) -> Row:
    return dict(
        in_base_units(key, value)
        for key, value in leaves(group.point.scenario)
        if key not in ("name", "traffic.seed") and (only is None or key in only)
    )


def _names(group: Group) -> Row:
    point = group.point
    name = point.scenario["name"]
    return {"name": name, "case": point.case, "base": point.base, "mode": point.mode}


def _results(record: Record) -> Row:
    """The counters are many, and stay in the JSON."""
    run = {key: value for key, value in (record.run or {}).items() if key != "counters"}
    return {key: value for key, value in leaves(run) if not isinstance(value, list)}


def _run_row(group: Group, record: Record) -> Row:
    return {
        "run": record.key,
        **_names(group),
        "seed": record.seed,
        "attempt": record.attempt,
        "valid": record.valid,
        **_results(record),
        **_settings(group),
        "machine": record.machine,
        "started": record.started and record.started.isoformat(),
        **{f"versions.{name}": number for name, number in record.versions.items()},
    }


def _summary_rows(group: Group, axes: set[str]) -> Iterator[Row]:
    results = [_results(record) for record in group.valid]
    place = _names(group) | _settings(group, axes)
    for key in dict.fromkeys(key for result in results for key in result):
        values = (result.get(key) for result in results)
        if found := spread(value for value in values if type(value) in (int, float)):
            figures = {"mean": found.mean, "sd": found.deviation, "runs": found.count}
            yield place | {"measure": key} | figures


def _nested_rows(pairs: list[tuple[Group, Record]], key: str, axes: set[str]) -> Iterator[Row]:
    for group, record in pairs:
        place = {"run": record.key, **_names(group), "seed": record.seed, **_settings(group, axes)}
        for entry in (record.run or {}).get(key, ()):
            yield place | entry


def _as_csv(rows: list[Row]) -> str:
    text = io.StringIO()
    columns = dict.fromkeys(key for row in rows for key in row) or _RUN_COLUMNS
    # With every text in quotes, a spreadsheet that splits at semicolons finds no cell inside one.
    writer = csv.DictWriter(text, list(columns), quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    writer.writerows({key: _cell(value) for key, value in row.items()} for row in rows)
    return text.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, list | Mapping):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value
