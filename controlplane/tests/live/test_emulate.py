"""`burette emulate` and `burette titrate` between two existing interfaces."""

import platform
import random
import re
import socket
import sys
from functools import partial

import pytest
import wired
from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.l2 import Dot1AD, Dot1Q, Ether
from scapy.layers.sctp import SCTP, SCTPChunkData
from scapy.utils import rdpcap

from burette.testbed.isolation import run_isolated

pytestmark = pytest.mark.realtime

FAMILIES = [socket.AF_INET, socket.AF_INET6]
FAST = ["--set=link.rate=10 Gb/s", "--set=link.queue=4 MB"]
KERNEL_CUTS_UDP = tuple(map(int, re.findall(r"\d+", platform.release())[:2])) >= (6, 9)
NO_OFFLOAD = (0, 0, 0, 0, 0, 0)
# Addressed to neither host, so that neither answers.
ETHERNET = Ether(src="02:00:00:00:00:0a", dst="02:00:00:00:00:0b")
ADDRESSES = {"src": "192.0.2.1", "dst": "192.0.2.2"}


def cross(frames, expected, command="emulate", options=()):
    return run_isolated(partial(wired.raw_frames, command, options, frames, expected))


@pytest.mark.parametrize("family", FAMILIES)
def test_tcp_crosses_intact_with_its_offloads_left_on(family, tmp_path):
    intact, summary, frames = run_isolated(
        partial(wired.tcp_download, family, ["--pcap", tmp_path])
    )
    assert intact
    assert frames >= 500_000 / 1460
    counters = summary["counters"]
    assert counters["down.ports"]["received_frames"] < counters["down.link"]["received_packets"]
    captured = rdpcap(str(tmp_path / "down-1-link.pcap"))
    assert max(map(len, captured)) == 1514
    assert len(captured) >= 500_000 / 1460


@pytest.mark.parametrize("family", FAMILIES)
def test_on_a_fast_link_tcp_leaves_in_segmentation_frames(family):
    intact, summary, frames = run_isolated(partial(wired.tcp_download, family, FAST))
    assert intact
    assert frames < 500_000 / 1460 <= summary["counters"]["down.ports"]["sent_frames"]


@pytest.mark.parametrize(
    ("family", "options"), [(socket.AF_INET, []), *((each, FAST) for each in FAMILIES)]
)
def test_a_udp_segmentation_offload_crosses_as_its_datagrams(family, options):
    content = random.Random(1).randbytes(40_001)
    datagrams, frames = run_isolated(partial(wired.udp_segments, family, content, 1001, options))
    assert datagrams == [content[start : start + 1001] for start in range(0, len(content), 1001)]
    assert (frames < len(datagrams)) == (bool(options) and KERNEL_CUTS_UDP)


def test_on_a_fast_link_only_sound_datagrams_that_follow_each_other_are_joined():
    def datagram(number, **fields):
        return bytes(ETHERNET / IP(**ADDRESSES, id=number) / UDP(**fields) / bytes(100))

    apart = [datagram(0), datagram(1, chksum=1), datagram(2, chksum=0), datagram(3, chksum=0)]
    apart += [datagram(4), datagram(5, dport=54), datagram(7, dport=54)]
    options = [*FAST, "--set=host.slack=10 ms"]  # so that they are due in one wake-up
    arrived, _ = cross([(NO_OFFLOAD, frame) for frame in apart], len(apart), options=options)
    assert arrived == apart


@pytest.mark.parametrize(("tags", "ecn"), [(0, "classic"), (1, "classic"), (0, "accurate")])
def test_a_64_kb_frame_crosses_as_wire_sized_packets_with_valid_checksums(tags, ecn):
    """Under Accurate ECN, CWR is a bit of a counter, and the request lacks its ECN flag."""
    link = ETHERNET / Dot1Q(vlan=7) if tags else ETHERNET
    payload, size, first = random.Random(1).randbytes(65_001), 1448, 2**32 - 5000

    def segment(index, flags, data):
        header = TCP(seq=(first + index * size) % 2**32, flags=flags)
        return bytes(link / IP(**ADDRESSES, id=65_530 + index & 0xFFFF) / header / data)

    parts = [payload[start : start + size] for start in range(0, len(payload), size)]
    later, kind = ("A", 0x81) if ecn == "classic" else ("AC", 0x01)
    flags = ["AC", *[later] * (len(parts) - 2), later + "PF"]
    tcp_start = len(link) + 20
    request = (1, kind, tcp_start + 20, size, tcp_start, 16)
    arrived, summary = cross([(request, segment(0, "ACPF", payload))], len(parts))
    assert arrived == [segment(i, *both) for i, both in enumerate(zip(flags, parts, strict=True))]
    assert summary["counters"]["down.ports"]["received_frames"] == 1


def test_any_ethernet_frame_crosses_unchanged():
    frames = [
        bytes(ETHERNET)[:12] + b"\x88\xb5",
        bytes(ETHERNET)[:12] + b"\x88\xb5" + random.Random(1).randbytes(1500),
        bytes(ETHERNET)[:12] + b"\x00\x26\x42\x42\x03" + bytes(43),
        bytes(ETHERNET / Dot1Q(vlan=0, prio=0) / IP(**ADDRESSES) / UDP() / b"tag of zeros"),
        bytes(ETHERNET / Dot1AD(vlan=5) / Dot1Q(vlan=6) / IP(**ADDRESSES) / UDP() / b"two tags"),
        bytes(ETHERNET / IP(**ADDRESSES) / UDP(chksum=1) / b"a wrong checksum stays wrong"),
    ]
    arrived, summary = cross([(NO_OFFLOAD, frame) for frame in frames], len(frames))
    assert arrived == frames
    assert summary["valid"]


def test_a_full_size_packet_crosses_under_service_tags_and_the_mtu_is_put_back():
    packet = IP(**ADDRESSES) / UDP() / bytes(1472)
    tagged = [ETHERNET / Dot1AD(vlan=5), ETHERNET / Dot1AD(vlan=5) / Dot1Q(vlan=6)]
    too_long = [bytes(link / packet / b"1") for link in (ETHERNET, tagged[0])]
    frames = [bytes(link / packet) for link in tagged]
    job = partial(wired.into_a_narrow_port, [*too_long, *frames], len(frames))
    assert run_isolated(job) == (frames, 1500)


def test_an_sctp_checksum_left_to_the_card_is_a_crc():
    def packet(**checksum):
        return bytes(ETHERNET / IP(**ADDRESSES) / SCTP(**checksum) / SCTPChunkData(data=b"data"))

    assert cross([((1, 0, 0, 0, 34, 8), packet(chksum=0))], 1)[0] == [packet()]


def test_the_rtl_titrator_alone_passes_only_the_repair_that_is_needed():
    def coded(kind, index_or_size, key):
        header = bytes([0x10 | kind, index_or_size, 0, key, 1, 0, 0, 1])
        return bytes(ETHERNET / IP(**ADDRESSES) / UDP(dport=7373) / (header + bytes(100)))

    needed = [coded(0, 0, 0), coded(0, 2, 2), coded(1, 3, 1)]
    other = bytes(ETHERNET / IP(**ADDRESSES) / UDP(dport=9))
    frames = [(NO_OFFLOAD, frame) for frame in (*needed, coded(1, 3, 2), other)]
    arrived, summary = cross(frames, 4, command="titrate")
    assert arrived == [*needed, other]
    assert summary["links"]["down"]["repair_dropped_refused_packets"] == 1


def test_an_adaptive_titrator_meters_traffic_that_is_not_coded():
    frames = [bytes(ETHERNET / IP(**ADDRESSES) / UDP(dport=9) / bytes(1400))] * 100
    options = ("--mode=adaptive", "--set=link.rate=100Mb/s")
    arrived, summary = cross([(NO_OFFLOAD, f) for f in frames], 100, "titrate", options)
    assert arrived == frames
    counters = summary["links"]["down"]
    assert counters["expressed_packets"] > 0  # the published rule lets nothing go first
    assert counters["other_forwarded_packets"] == 100


def test_prometheus_gets_the_counters_of_a_titrator_between_interfaces():
    frames = [(NO_OFFLOAD, bytes(ETHERNET / IP(**ADDRESSES) / UDP(dport=9)))] * 3
    page = run_isolated(partial(wired.titrator_metrics, frames))
    assert 'burette_titrator_other_received_packets_total{link="down"} 3.0' in page


@pytest.mark.parametrize(
    ("interfaces", "message"),
    [
        (("a", "a"), "Name two different interfaces"),
        (("a", "eth9"), "There is no interface eth9"),
        (("a", "lo"), "lo is not an Ethernet interface"),
        (("a", "b"), "b is down"),
    ],
)
def test_a_wrong_interface_gets_one_line(burette, interfaces, message):
    cable = (
        "import os, sys, pyroute2; routes = pyroute2.IPRoute();"
        "routes.link('add', ifname='a', kind='veth', peer='b');"
        "routes.link('set', ifname='a', state='up'); os.execv(sys.argv[1], sys.argv[1:])"
    )
    private = ("unshare", "--map-root-user", "--net", sys.executable, "-c", cable)
    done = burette("emulate", "geo-8", *interfaces, prefix=private)
    (line,) = done.stderr.splitlines()
    assert message in line
