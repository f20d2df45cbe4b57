"""What the page's charts draw: a study's groups, joined into series along its load axis."""

from collections import defaultdict
from dataclasses import astuple
from typing import Any

from burette.experiments.sweep.folder import PlannedPoint
from burette.reports.study import Group, Spread, Study, spread
from burette.reports.tidy import in_base_units
from burette.settings.units import SIZE

_LOADS = ("traffic.channels", "traffic.udp.rate")
_MEASURES = {
    "goodput_bps": 1e-6,
    "bulk_rate_bps": 1e-6,
    "rtt_p50_s": 1e3,
    "rtt_p95_s": 1e3,
    "data_delay_p95_s": 1e3,
    "utilisation": 100,
}
_OVER_TIME = {"end_s": 1, "queue_bytes": 1e-3, "rtt_p50_s": 1e3, "goodput_bps": 1e-6}
_AXIS_UNITS = {"_bps": ("Mb/s", 1e-6), "_bytes": ("kB", 1e-3), "_s": ("ms", 1e3)}


def chart_data(study: Study) -> dict[str, Any]:
    groups = [group for group in study.groups if group.valid]
    axis = _common_axis([group.point for group in groups])
    series: dict[tuple[str, str], list[dict[str, Any]]] = defaultdict(list)
    for group in groups:
        family = group.point.label(without=axis or _other_axis(group.point, axis))
        series[family, group.point.mode].append(_point(study, group, axis))
    if axis:
        for points in series.values():
            points.sort(key=lambda point: point["x"])
    return {
        "axis": axis and _axis_title(axis, groups[0].point),
        "series": [
            {"family": family, "mode": mode, "points": points}
            for (family, mode), points in series.items()
        ],
    }


def _position(point: PlannedPoint, key: str) -> tuple[float | None, str]:
    """A setting's value on an axis, and the unit of that."""
    written = point.setting(key)
    column, value = in_base_units(key, written)
    if type(value) not in (int, float):
        return None, ""
    other = ("%", 100) if str(written).endswith("%") else ("", 1)
    unit, scale = _AXIS_UNITS.get(column.removeprefix(key), other)
    return _rounded(value * scale), unit


def _numeric_axes(point: PlannedPoint) -> list[str]:
    return [key for key in point.axes if _position(point, key)[0] is not None]


def _common_axis(points: list[PlannedPoint]) -> str:
    """The load if any grid varies it, or else a number that every grid varies."""
    axes = [_numeric_axes(point) for point in points]
    loads = [key for key in _LOADS if any(key in keys for keys in axes)]
    shared = [key for keys in axes[:1] for key in keys if all(key in other for other in axes)]
    return next(iter(loads + shared), "")


def _other_axis(point: PlannedPoint, axis: str) -> str:
    return next((key for key in reversed(_numeric_axes(point)) if key != axis), "")


def _axis_title(axis: str, point: PlannedPoint) -> str:
    if axis == "traffic.channels":
        return "load, channels"
    return ", ".join(filter(None, [axis, _position(point, axis)[1]]))


def _point(study: Study, group: Group, axis: str) -> dict[str, Any]:
    point, first = group.point, study.in_full(group.valid[0]).figures
    # Goodput is traded for delay along such a setting as the queue, and less so along the load.
    traded = _other_axis(point, axis) or (axis if axis in point.axes else "")
    return {
        "label": point.label(),
        "view": point.describe(axis) if axis else point.base,
        "curve": point.label(without=traded),
        "mark": traded and str(point.setting(traded)),
        "order": _position(point, traded)[0] if traded else 0,
        "x": _position(point, axis)[0] if axis else None,
        "link_mbps": _position(point, "link.rate")[0],
        "measures": {key: _scaled(group.spread(key), by) for key, by in _MEASURES.items()},
        "seed": group.valid[0].seed,
        "timeline": {
            key: [_rounded(step.get(key), by) for step in first["timeline"]]
            for key, by in _OVER_TIME.items()
        },
        "bytes": _shares(group),
        "completion": _completion(group),
    }


def _shares(group: Group) -> dict[str, float | None]:
    totals: dict[str, int] = defaultdict(int)
    for run in group.runs:
        for part, count in run.get("link_bytes", {}).items():
            totals[part] += count
    whole = sum(totals.values())
    return {part: _rounded(100 * count / whole) for part, count in totals.items() if count}


def _completion(group: Group) -> list[dict[str, Any]]:
    classes = defaultdict(list)
    for run in group.runs:
        for entry in run.get("completion", ()):
            classes[entry["least_bytes"]].append(entry)
    return [
        {
            "size": _size_class(entries[0]),
            "place": place,
            "flows": sum(entry["flows"] for entry in entries),
            **{key: _scaled(spread(e[key] for e in entries), 1) for key in ("p50_s", "p95_s")},
        }
        for place, (_, entries) in enumerate(sorted(classes.items()))
        if any(entry["flows"] for entry in entries)
    ]


def _size_class(entry: dict[str, Any]) -> str:
    below = entry["below_bytes"]
    return f"< {SIZE.format(below)}" if below else f"≥ {SIZE.format(entry['least_bytes'])}"


def _scaled(found: Spread | None, scale: float) -> dict[str, float | None] | None:
    if found is None:
        return None
    mean, deviation, count = astuple(found)
    return {"mean": _rounded(mean, scale), "sd": _rounded(deviation, scale), "runs": count}


def _rounded(value: float | None, scale: float = 1) -> float | None:
    return None if value is None else float(f"{value * scale:.5g}")
