"""Measures the host's resident memory against the link's size, and over time."""

import re
from collections.abc import Iterator
from pathlib import Path

from emulator import subjects
from emulator.load import FULL_IP_BYTES, LEAST_IP_BYTES
from emulator.subjects import Link, Running

HEADINGS = (
    *("link", "rate x delay + queue, both ways, MB", "resident at the start, MB"),
    *("after traffic, MB", "traffic"),
)

_LINKS = (
    Link(16e6, 0.25, 120_000),
    Link(320e6, 0.06, 2_000_000),
    Link(1e9, 0.25, 2_000_000),
    Link(2e9, 0.5, 2_000_000),
)
_SOAKED = _LINKS[1]
_ROUND_S = 2.0
_MOST_PACKETS_PER_S = 100e3


def rows(soak_s: float) -> Iterator[list[str]]:
    for link in _LINKS:
        rounds = max(round(soak_s / _ROUND_S), 2) if link == _SOAKED else 2
        # A tenth over the rate, where the machine allows, so that the queue overflows too.
        packets_per_s = min(1.1 * link.rate_bps / (8 * FULL_IP_BYTES), _MOST_PACKETS_PER_S)
        with subjects.burette(link) as running:
            start_bytes, packets = _resident_bytes(running), 0
            for number in range(rounds):
                ip_bytes = LEAST_IP_BYTES if number % 2 else FULL_IP_BYTES
                trial = running.load.offer(packets_per_s, _ROUND_S, ip_bytes)
                packets += len(trial.sent_ns)
            end_bytes = _resident_bytes(running)
        held_bytes = 2 * (link.rate_bps / 8 * link.delay_s + link.queue_bytes)
        yield [
            f"{link.rate_bps / 1e6:,.0f} Mb/s, {link.delay_s * 1e3:.0f} ms",
            *(f"{size_bytes / 1e6:,.1f}" for size_bytes in (held_bytes, start_bytes, end_bytes)),
            f"{rounds * _ROUND_S:.0f} s, {packets:,} packets",
        ]


def _resident_bytes(running: Running) -> int:
    status = Path(f"/proc/{running.processes[-1]}/status").read_text()
    return 1024 * int(re.findall(r"VmRSS:\s*(\d+) kB", status)[0])
