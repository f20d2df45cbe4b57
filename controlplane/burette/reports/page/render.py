"""Fills the page's template. Jinja escapes every value, so users' text stays text."""

from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined
from plotly.offline import get_plotlyjs

from burette.experiments.sweep.folder import write_whole
from burette.reports.page.series import chart_data
from burette.reports.study import Study
from burette.reports.summary import show_spread
from burette.settings.loading import leaves

REPORT_FILE = "report.html"

# Each column's heading, unit, key, scale and digits.
_COLUMNS = (
    ("goodput", "Mb/s", "goodput_bps", 1e-6, 2),
    ("bulk flow", "Mb/s", "bulk_rate_bps", 1e-6, 2),
    ("bulk download", "s", "bulk_completion_s", 1, 2),
    ("utilisation", "%", "utilisation", 100, 1),
    ("RTT p95", "ms", "rtt_p95_s", 1e3, 0),
    ("data delay p95", "ms", "data_delay_p95_s", 1e3, 0),
    ("short flows p95", "s", "short_flow_p95_s", 1, 2),
    ("loss", "%", "loss_ratio", 100, 2),
    ("repair / source", "%", "repair_ratio", 100, 2),
)


def save_report(study: Study, path: Path) -> None:
    template = Environment(autoescape=True, undefined=StrictUndefined).from_string(_asset("html"))
    records = [record for group in study.groups for record in group.valid]
    versions: dict[str, set[str]] = {}
    for record in records:
        for name, number in record.versions.items():
            versions.setdefault(name, set()).add(number)
    page = template.render(
        study=study,
        planned=sum(group.planned for group in study.groups),
        valid=len(records),
        invalid=[(group, record) for group in study.groups for record in group.invalid],
        between_proxies=any(r.figures.get("data_delay_between") == "proxies" for r in records),
        versions=versions,
        settings=_settings(study),
        columns=[c for c in _COLUMNS if any(group.spread(c[2]) for group in study.groups)],
        show_spread=show_spread,
        data=chart_data(study),
        style=_asset("css"),
        script=_asset("js"),
        plotly=get_plotlyjs(),
    )
    write_whole(path, page)


def _asset(kind: str) -> str:
    return files(__package__).joinpath(f"report.{kind}").read_text(encoding="utf-8")


def _settings(study: Study) -> dict[str, list[str]]:
    """Each setting's values. The uplink's are left out where they are the downlink's."""
    scenarios: list[dict[str, Any]] = [dict(leaves(g.point.scenario)) for g in study.groups]
    keys = dict.fromkeys(key for scenario in scenarios for key in scenario)
    columns = {key: [str(scenario.get(key, "unset")) for scenario in scenarios] for key in keys}
    return {
        key: list(dict.fromkeys(values))
        for key, values in columns.items()
        if not key.startswith(("name", "tunnel.", "traffic.seed"))
        and not (key.startswith("link.up.") and values == columns.get(key.replace(".up.", ".")))
        and set(values) != {"[]"}
    }
