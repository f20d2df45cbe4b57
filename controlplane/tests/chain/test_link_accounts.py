"""What the link could carry, what it did in each slice, and what users' programs got of it."""

import pytest
from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import Ether
from support import MS

from burette.experiments._capacity import Capacity, rate_warnings
from burette.experiments.observables import link_figures
from burette.experiments.timeline import LinkSample, Timeline
from burette.settings.loading import load_scenario
from burette.settings.modes import Mode
from burette.testbed.traffic import Sample

ETHERNET = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02")
HALVES = 'link.schedule=[{at = "1 s", rate = "8 Mb/s"}]'


def timeline_of(steps, capacity=None):
    """Each step is the generator's time and bytes, and then the link's."""
    timeline = Timeline(Sample(0), LinkSample(time_s=50), duration_s=10, capacity=capacity)
    for time_s, received, link_s, forwarded in steps:
        link = LinkSample(forwarded, time_s=50 + link_s)
        timeline.add(Sample(time_s, bulk_bytes=received), link)
    return timeline


def test_a_link_that_is_read_late_is_no_faster_for_it():
    slices = timeline_of([(0.5, 0, 0.7, 700), (1, 0, 1, 1000)]).slices()
    assert [each.throughput_bps for each in slices] == pytest.approx([8000, 8000])


def test_data_that_tcp_held_behind_a_gap_counts_when_the_link_carried_it():
    received = [900, 900, 900, 3400]
    timeline = timeline_of([(n, got, n, 1000 * n) for n, got in enumerate(received, 1)])
    assert [each.goodput_bps / 8 for each in timeline.slices()] == [900, 500, 1000, 1000]
    assert [each.bulk_goodput_bps / 8 for each in timeline.slices()] == [900, 500, 1000, 1000]
    assert timeline.whole().goodput_bps / 8 == 3400 / 4


def test_each_slice_has_the_capacity_of_its_time_less_the_links_delay():
    capacity = Capacity(load_scenario("geo-16", [HALVES, "link.period=2s"]).link)
    slices = timeline_of([(n / 2, 0, n / 2, 0) for n in range(1, 7)], capacity).slices()
    assert [each.capacity_bps / 1e6 for each in slices] == [16, 16, 12, 8, 12, 16]


def test_a_queue_that_is_paced_far_from_the_links_mean_rate_is_warned_of():
    halved = [HALVES, "link.up.schedule=[]", "traffic.duration=4s"]
    scenario = load_scenario("geo-16", halved)
    assert rate_warnings(scenario, Mode.TUNNEL) == []
    pinned = load_scenario("geo-16", [*halved, "adaptive.rate=pinned"])
    (warning,) = rate_warnings(pinned, Mode.TUNNEL)
    assert "link.rate = 16 Mb/s, but the schedule averages 10 Mb/s" in warning
    assert rate_warnings(scenario, Mode.PLAIN) == []
    assert len(rate_warnings(scenario, Mode.CAKE)) == 1
    assert rate_warnings(load_scenario("leo-100"), Mode.TITRATED) == []


@pytest.mark.parametrize("ip", [IP(), IPv6()], ids=["ipv4", "ipv6"])
def test_a_programs_payload_counts_once_however_often_it_is_sent(replay, ip):
    first = 2**32 - 1500  # the sequence number wraps
    offsets = [0, 2000, 1000, 2000, 3000]  # one is late, and one comes twice
    packets = [TCP(sport=80, flags="SA", seq=first - 1)]
    packets += [TCP(sport=80, flags="A", seq=(first + n) % 2**32) / bytes(1000) for n in offsets]
    packets += [UDP(sport=20000, dport=5001) / bytes(300), UDP(dport=5003) / bytes(700)]
    frames = [(n * MS, bytes(ETHERNET / ip / packet)) for n, packet in enumerate(packets)]
    counters = replay(frames).counters
    delivered = counters["down.delivered"]
    assert (delivered["program_tcp_bytes"], delivered["program_udp_bytes"]) == (4000, 300)
    parts = link_figures(counters, load_scenario("geo-16").link, 1, 0, False)["link_bytes"]
    assert (parts.programs, parts.duplicates, parts.udp) == (4300, 1000, 700)
