"""`burette presets`."""

from burette.cli import output
from burette.reports.table import describe_link
from burette.settings.loading import load_scenario
from burette.settings.presets import PRESETS
from burette.settings.units import RATE


def presets() -> None:
    """List the built-in scenarios."""
    for name in PRESETS:
        link = load_scenario(name).link
        uplink = f"; {RATE.format(link.up.rate)} up" if link.up.rate != link.rate else ""
        output.results.print(f"{name:18} {describe_link(link)}{uplink}")
