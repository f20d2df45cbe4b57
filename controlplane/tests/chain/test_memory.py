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


@pytest.mark.parametrize("kind", ["link", "titrator"])
@pytest.mark.parametrize("sizes", [(51,), (51, 51, 700)], ids=["wasteful", "mixed"])
def test_frames_stay_whole_as_the_rings_fill_drain_and_go_round(host, tmp_path, kind, sizes):
    """A burst has more descriptors than a page. The wasteful ones fill most of the frames' ring."""
    draw, burst = random.Random(1), 4500
    frames = [(n // burst * SECOND, udp_frame(n, draw.choice(sizes))) for n in range(4 * burst)]
    queue_bytes = round(1.1 * burst * sum(sizes) / len(sizes))
    if kind == "link":
        host.add_link("block", LinkConfig(80e6, delay_ns=0, queue_bytes=queue_bytes))
    else:
        host.add_titrator("block", titrator(queue_bytes))
    host.add_capture("out", tmp_path / "out", snap_bytes=9216, live=False)
    host.add_path("path", ["block", "out"])
    host.replay("path", frames, 5 * SECOND)
    host.close()
    with RawPcapReader(str(tmp_path / "out")) as reader:
        assert [frame for frame, _ in reader] == [frame for _, frame in frames]
