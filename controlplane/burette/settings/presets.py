"""The built-in scenarios, as the tables that a file would hold."""

from typing import Any


def _island(rate_mbps: int, delay_ms: int, queue_kb: int, channels: int) -> dict[str, Any]:
    return {
        "link": {"rate": f"{rate_mbps} Mb/s", "delay": f"{delay_ms} ms", "queue": f"{queue_kb} kB"},
        "traffic": {"channels": channels},
    }


PRESETS: dict[str, dict[str, Any]] = {
    "geo-8": _island(8, 250, 100, 25),
    "geo-16": _island(16, 250, 120, 60),
    "geo-32": _island(32, 250, 250, 125),
    "geo-64": _island(64, 250, 600, 250),
    "meo-32": _island(32, 60, 200, 50),
    "meo-64": _island(64, 60, 400, 100),
    "meo-160": _island(160, 60, 1000, 180),
    "meo-320": _island(320, 60, 2000, 300),
}
