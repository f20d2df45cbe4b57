"""From scenarios and options to a switch's links, with no switch."""

from collections import Counter

import pytest

from burette.devices.p4.hold_queues import default_thrift_address, split_address
from burette.devices.p4.links import read_links
from burette.errors import BuretteError
from burette.settings.loading import load_scenario
from burette.settings.modes import Mode
from burette.settings.timetable import Timetable
from burette.testbed._telling import rate_at
from burette.testbed.bmv2 import check_tools, falling_behind


def test_each_link_and_direction_gets_its_own_settings():
    overrides = ["link.up.rate=2 Mb/s", "titrator.margin=3"]
    links = read_links(["1:2", "7:4=geo-8"], "geo-16", overrides)
    assert {
        name: (link.in_port, link.out_port, link.rate_bps, link.margin, link.timeout_us)
        for name, link in links.items()
    } == {
        # The timeout is 500 ms of bare RTT, plus 120 or 100 kB at the direction's rate.
        "1:2 down": (1, 2, 16_000_000, 3, 560_000),
        "1:2 up": (2, 1, 2_000_000, 3, 980_000),
        "7:4 down": (7, 4, 8_000_000, 3, 600_000),
        "7:4 up": (4, 7, 2_000_000, 3, 900_000),
    }


def test_adaptive_mode_needs_only_a_rate_and_keeps_the_express_lane_inside_the_modem(tmp_path):
    (scenario := tmp_path / "rate.toml").write_text('link.rate = "16 Mb/s"\n')
    link = read_links(["1:2"], str(scenario), [], Mode.ADAPTIVE)["1:2 down"]
    # 2,000 bytes in each millisecond: 10 of residual queue, 20 of express lane, a window of 250.
    assert (link.residual_bytes, link.levels.express_bytes) == (20_000, 60_000)
    assert (link.window_us, link.levels.mark_bytes - link.levels.spill_bytes) == (250_000, 125_000)
    small = read_links(["1:2"], str(scenario), ["link.queue=10 kB"], Mode.ADAPTIVE)["1:2 down"]
    assert (small.residual_bytes, small.levels.express_bytes) == (3000, 6000)


@pytest.mark.parametrize(
    ("offset_s", "rate_bps"), [(0, 5e6), (0.999, 5e6), (1, 1e3), (2, 100e9), (3.5, 5e6)]
)
def test_a_switch_is_told_the_rate_of_the_moment(offset_s, rate_bps):
    nominal = load_scenario("geo-16").link.nominal
    steps = [(n * 10**9, nominal._replace(rate=rate)) for n, rate in enumerate((5e6, 0, None))]
    assert rate_at(Timetable(steps, 3 * 10**9), round(offset_s * 1e9)) == rate_bps


@pytest.mark.parametrize(
    ("ports", "complaint"),
    [
        (["1"], "not two ports"),
        (["eth0:eth1"], "not two ports"),
        (["1:2="], "not two ports"),
        (["1:1"], "uses a port again"),
        (["1:2", "2:3"], "uses a port again"),
        (["1:127"], "port 127 is out of range"),
        (["1:2=geo-17"], "neither a preset nor a file"),
    ],
)
def test_bad_ports_are_refused(ports, complaint):
    with pytest.raises(BuretteError, match=complaint):
        read_links(ports, "geo-16", [])


@pytest.mark.parametrize("text", ["", "host", "host:", ":1", "h:0", "h:70000", "::1:9", "a://h:1"])
def test_a_bad_address_is_refused(text):
    with pytest.raises(BuretteError, match="is not an address"):
        split_address(text)


def test_thrift_is_on_the_switchs_host_by_default():
    assert split_address(default_thrift_address("[2001:db8::1]:9559")) == ("2001:db8::1", 9090)


@pytest.mark.parametrize(
    ("sent", "received", "late", "complaints"),
    [
        (1000, 900, 9, []),
        (1003, 900, 0, ["lost 3 of 1,003 frames"]),
        (1000, 898, 0, ["lost 2 of 1,000 frames"]),
        (1000, 900, 18, ["2.0% of frames reached the link over 5 ms late"]),
    ],
)
def test_frames_lost_or_late_in_the_switch_are_faults(sent, received, late, complaints):
    counters = Counter(
        source_received_packets=900,
        repair_received_packets=100,
        source_forwarded_packets=900,
        source_late_packets=late,
    )
    assert list(falling_behind(counters, sent, received, 0.005)) == complaints


def test_frames_that_were_late_in_the_warm_up_are_no_fault():
    warm_up = Counter(other_forwarded_packets=500, other_late_packets=100)
    for late, complaints in ((105, 0), (106, 1)):
        counters = Counter(other_forwarded_packets=1000, other_late_packets=late)
        assert len(list(falling_behind(counters, 0, 1000, 0.005, warm_up))) == complaints


def test_missing_tools_are_named_with_where_to_get_them(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BuretteError, match=r"p4c-bm2-ss and simple_switch_grpc .* https://"):
        check_tools()
