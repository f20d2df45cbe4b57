"""The built-in scenarios, as the tables that a file would hold."""

from typing import Any


def _island(rate_mbps: int, delay_ms: int, queue_kb: int, channels: int) -> dict[str, Any]:
    return {
        "link": {"rate": f"{rate_mbps} Mb/s", "delay": f"{delay_ms} ms", "queue": f"{queue_kb} kB"},
        "traffic": {"channels": channels},
    }


def _field_trial(up_mbps: int, like: dict[str, Any]) -> dict[str, Any]:
    """The trials report rates and orbits; queue and load are those of a preset of that rate."""
    return like | {"link": like["link"] | {"up": {"rate": f"{up_mbps} Mb/s"}}}


def _ietf(down_mbps: float, up_mbps: float, **impairments: str) -> dict[str, Any]:
    """The cases of the IETF draft "QUIC for SATCOM": 650 ms RTT, and a queue of as much."""

    def direction(mbps: float) -> dict[str, str]:
        return {"rate": f"{mbps} Mb/s", "queue": f"{round(mbps * 650_000 / 8)} B"}

    return {
        "link": {"delay": "325 ms", **direction(down_mbps), "up": direction(up_mbps)} | impairments
    }


# An illustration, not a measurement: a new satellite every 15 s, each after a short outage.
_LEO = {
    "link": {
        "rate": "100 Mb/s",
        "delay": "20 ms",
        "queue": "500 kB",
        "jitter": "2 ms",
        "period": "60 s",
        "schedule": [
            {"at": "14.95 s", "outage": "50 ms", "delay": "28 ms", "rate": "60 Mb/s"},
            {"at": "29.95 s", "outage": "50 ms", "delay": "16 ms", "rate": "140 Mb/s"},
            {"at": "44.95 s", "outage": "50 ms", "delay": "24 ms", "rate": "80 Mb/s"},
            {"at": "59.95 s", "outage": "50 ms"},
        ],
        "up": {
            "rate": "15 Mb/s",
            "queue": "150 kB",
            "schedule": [
                {"at": "14.95 s", "outage": "50 ms", "delay": "28 ms"},
                {"at": "29.95 s", "outage": "50 ms", "delay": "16 ms"},
                {"at": "44.95 s", "outage": "50 ms", "delay": "24 ms"},
                {"at": "59.95 s", "outage": "50 ms"},
            ],
        },
    }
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
    "ietf-10-2": _ietf(10, 2),
    "ietf-50-10": _ietf(50, 10),
    "ietf-50-0.5": _ietf(50, 0.5),
    "ietf-250-3": _ietf(250, 3),
    "ietf-250-3-lossy": _ietf(250, 3, loss="1%"),
    "ietf-250-3-bursty": _ietf(250, 3, good_to_bad="1.8%", bad_to_good="64.5%"),
    "leo-100": _LEO,
}
PRESETS |= {
    "rarotonga": _field_trial(40, PRESETS["meo-160"]),
    "niue": _field_trial(2, PRESETS["geo-8"]),
    "funafuti": _field_trial(4, PRESETS["geo-16"]),
}
