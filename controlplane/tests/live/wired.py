"""Jobs for a private network, which put a command between two hosts whose offloads are on."""

import json
import os
import socket
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from urllib.request import urlopen

from pyroute2 import IPRoute
from support import BURETTE, TOLERANT, stop_insistently, wait_until

from burette.settings.loading import load_scenario
from burette.testbed.network import HOST_INTERFACE, ISLAND, WORLD, host_pair

IPV6 = {"world": "fd00::1", "island": "fd00::2"}
_ALL_PROTOCOLS = 3
_SOL_PACKET, _PACKET_VNET_HDR, _PACKET_AUXDATA = 263, 15, 8
_UDP_SEGMENT = 103


@contextmanager
def between_hosts(command, *options):
    with (
        host_pair(load_scenario("meo-32"), offloads=True) as network,
        running(command, *options) as summary,
    ):
        yield network, summary


@contextmanager
def running(command, *options):
    """Yields a dictionary that gets the command's last JSON line at the end."""
    arguments = ["meo-32", WORLD.interface, ISLAND.interface, "--set", "link.delay=1ms", "--json"]
    with ExitStack() as stack:
        process = subprocess.Popen(
            [BURETTE, command, *arguments, *TOLERANT, *options],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        stack.enter_context(process)
        stack.callback(process.kill)
        assert any("link is up" in line or line.startswith("{") for line in process.stdout)
        summary = {}
        yield summary
        if command == "titrate":  # two readings on, it has counted all that was sent
            process.stdout.readline()
            summary |= json.loads(process.stdout.readline())
        stop_insistently(process.pid)
        if command == "emulate":
            summary |= json.loads(process.stdout.readline())
        assert process.wait(30) == 0


def open_socket(namespace, *kind):
    with namespace.entered():
        opened = socket.socket(*kind)
    opened.settimeout(30)
    return opened


def packet_socket(namespace):
    opened = open_socket(namespace, socket.AF_PACKET, socket.SOCK_RAW)
    opened.bind((HOST_INTERFACE, _ALL_PROTOCOLS))
    return opened


def island_address(network, family):
    if family == socket.AF_INET:
        return ISLAND.address
    for side, address in IPV6.items():
        with getattr(network, side).entered(), IPRoute() as routes:
            (index,) = routes.link_lookup(ifname=HOST_INTERFACE)
            routes.addr("add", index=index, address=address, prefixlen=64, flags=2)  # no DAD
    return IPV6["island"]


def tcp_download(family, options, _):
    """Also counts the frames that reached the island."""
    content = os.urandom(500_000)
    with between_hosts("emulate", *options) as (network, summary):
        listener = open_socket(network.island, family)
        listener.bind((island_address(network, family), 0))
        listener.listen()
        sender = open_socket(network.world, family)
        sender.connect(listener.getsockname())
        with ThreadPoolExecutor() as pool:
            pool.submit(sender.sendall, content)
            received = listener.accept()[0].makefile("rb").read(len(content))
        frames = frames_at_the_island(network)
    return received == content, summary, frames


def frames_at_the_island(network):
    with network.island.entered(), IPRoute() as routes:
        (port,) = routes.link("get", ifname=HOST_INTERFACE)
    return port.get_attr("IFLA_STATS64")["rx_packets"]


def udp_segments(family, content, segment_bytes, options, _):
    with between_hosts("emulate", *options) as (network, _):
        receiver = open_socket(network.island, family, socket.SOCK_DGRAM)
        receiver.bind((island_address(network, family), 0))
        sender = open_socket(network.world, family, socket.SOCK_DGRAM)
        sender.setsockopt(socket.IPPROTO_UDP, _UDP_SEGMENT, segment_bytes)
        sender.sendto(content, receiver.getsockname())
        datagrams = [receiver.recv(65536) for _ in range(0, len(content), segment_bytes)]
        return datagrams, frames_at_the_island(network)


def exchange(network, frames, expected):
    """Each frame comes with the fields of its virtio_net_hdr. Returns what reached the island."""
    sender, receiver = packet_socket(network.world), packet_socket(network.island)
    sender.setsockopt(_SOL_PACKET, _PACKET_VNET_HDR, 1)
    receiver.setsockopt(_SOL_PACKET, _PACKET_AUXDATA, 1)
    for offload, frame in frames:
        sender.send(struct.pack("=BBHHHH", *offload) + frame)
    arrived = []
    while len(arrived) < expected:
        frame, ((_, _, details),), _, address = receiver.recvmsg(65536, 64)
        status, *_, tag, tag_type = struct.unpack("=IIIHHHH", details)
        if status & 0x10:  # the kernel took a VLAN tag off
            frame = frame[:12] + struct.pack("!HH", tag_type, tag) + frame[12:]
        if address[2] != socket.PACKET_OUTGOING:
            arrived.append(frame)
    return arrived


def raw_frames(command, options, frames, expected, _):
    with between_hosts(command, *options) as (network, summary):
        arrived = exchange(network, frames, expected)
    return arrived, summary


def titrator_metrics(frames, _):
    with IPRoute() as routes:
        routes.link("set", ifname="lo", state="up")
    with between_hosts("titrate", "--metrics=127.0.0.1") as (network, _):
        exchange(network, frames, len(frames))
        counted = f'burette_ports_sent_frames_total{{link="down"}} {len(frames)}.0'
        wait_until(lambda: counted in _scrape(), 30)
        return _scrape()


def _scrape():
    return urlopen("http://127.0.0.1:9374/metrics").read().decode()


def into_a_narrow_port(frames, expected, _):
    """Only the port toward the island has an MTU of 1,500. Returns its MTU afterwards too."""
    with host_pair(load_scenario("meo-32"), offloads=True) as network, IPRoute() as routes:
        routes.link("set", ifname=WORLD.interface, mtu=1600)
        for namespace in (network.world, network.island):
            with namespace.entered(), IPRoute() as own:
                own.link("set", ifname=HOST_INTERFACE, mtu=1600)
        with running("emulate"):
            arrived = exchange(network, [((0,) * 6, frame) for frame in frames], expected)
        (port,) = routes.link("get", ifname=ISLAND.interface)
        return arrived, port.get_attr("IFLA_MTU")
