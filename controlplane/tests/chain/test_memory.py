"""A hosted link's or titrator's memory follows what it holds, and every frame comes out whole."""

import random
import re
from pathlib import Path

import pytest
from scapy.utils import RawPcapReader
from support import MS, udp_frame

from burette.devices.host import Host
from burette.devices.link import LinkConfig
from burette.devices.titrator import TitratorConfig

MB, SECOND = 10**6, 1000 * MS


def resident_bytes(host):
    """Counted page by page: the figure in /proc/PID/status is an estimate."""
    pages = Path(f"/proc/{host.pid}/smaps_rollup").read_text()
    return 1024 * int(re.findall(r"Anonymous:\s*(\d+) kB", pages)[0])


def titrator(queue_bytes):
    return TitratorConfig(80e6, queue_bytes, 10_000, 200 * MB, SECOND, margin=0, udp_port=7373)


@pytest.fixture
def host():
    with Host() as host:
        host.usage()  # it has started
        yield host


def test_a_link_takes_what_it_can_hold_at_the_start_and_nothing_as_it_fills(host):
    empty_bytes = resident_bytes(host)
    host.add_link("link", LinkConfig(80e6, delay_ns=SECOND, queue_bytes=10 * MB))  # 20 MB in all
    host.add_path("path", ["link"])
    started_bytes = resident_bytes(host)
    assert 20 * MB < started_bytes - empty_bytes < 28 * MB
    host.replay("path", ((n * 400_000, udp_frame(n, 9000)) for n in range(2400)), SECOND)
    counters = host.stage_counters("link")
    assert counters["queue_bytes"] + counters["in_flight_bytes"] > 19 * MB
    assert resident_bytes(host) - started_bytes < MB


def test_a_titrator_takes_memory_as_it_fills_and_gives_it_back(host):
    empty_bytes = resident_bytes(host)
    host.add_titrator("queue", titrator(200 * MB))
    host.add_path("path", ["queue"])
    started_bytes = resident_bytes(host)
    assert started_bytes - empty_bytes < 10 * MB
    host.replay("path", ((0, udp_frame(n, 9000)) for n in range(2500)), 0)
    assert 22.5 * MB < resident_bytes(host) - empty_bytes < 25 * MB
    for quarter in range(160):
        host.replay("path", [], quarter * SECOND // 4)
    assert host.stage_counters("queue")["other_forwarded_packets"] == 2500
    assert resident_bytes(host) - started_bytes < MB


def test_traffic_that_only_passes_through_takes_no_memory(host):
    host.add_titrator("queue", titrator(200 * MB))
    host.add_path("path", ["queue"])
    started_bytes = resident_bytes(host)
    host.replay("path", ((n * MS, udp_frame(n, 9000)) for n in range(2000)), 3 * SECOND)
    assert host.stage_counters("queue")["other_forwarded_packets"] == 2000
    assert resident_bytes(host) - started_bytes < MB


def cross(host, file, frames):
    host.add_capture("out", file, snap_bytes=9216, live=False)
    host.add_path("path", ["block", "out"])
    host.replay("path", frames, 100 * SECOND)
    counters = host.stage_counters("block")
    host.close()
    with RawPcapReader(str(file)) as reader:
        return [frame for frame, _ in reader], counters


@pytest.mark.parametrize("kind", ["link", "titrator"])
def test_frames_stay_whole_as_the_rings_fill_drain_and_go_round(host, tmp_path, kind):
    """A burst has more descriptors than a page holds."""
    draw, burst, queue_bytes = random.Random(1), 4500, 1_400_000
    sizes = (draw.choice([51, 51, 700]) for _ in range(4 * burst))
    frames = [(n // burst * SECOND, udp_frame(n, size)) for n, size in enumerate(sizes)]
    if kind == "link":
        host.add_link("block", LinkConfig(80e6, delay_ns=0, queue_bytes=queue_bytes))
    else:
        host.add_titrator("block", titrator(queue_bytes))
    assert cross(host, tmp_path / "out", frames)[0] == [frame for _, frame in frames]


def test_a_ring_that_stays_full_to_its_last_word_spoils_no_frame(host, tmp_path):
    """Frames too short for IP fill a ring before the queue. They come at twice the link's rate."""
    host.add_link("block", LinkConfig(8e6, delay_ns=0, queue_bytes=200_000))
    frames = [(n * 2000, n.to_bytes(3) * 6) for n in range(45_000)]
    arrived, counters = cross(host, tmp_path / "out", frames)
    assert counters["dropped_memory_packets"] == len(frames) - len(arrived) > 0
    assert arrived == sorted(set(arrived) & {frame for _, frame in frames})
