"""The tunnel on a machine that has routes, rules, interfaces and other tunnels of its own."""

import json
import os
import socket
from contextlib import closing
from ipaddress import ip_address, ip_interface, ip_network
from unittest.mock import patch

import pytest
from guided_network import host, run, wire
from live_tunnel import ip
from pyroute2 import AsyncIPRoute, NetlinkDumpInterrupted

from burette.errors import BuretteError
from burette.settings.addresses import SocketAddress
from burette.testbed.isolation import run_isolated
from burette.tunnel import control
from burette.tunnel._exporter import Exporter
from burette.tunnel._way import Way
from burette.tunnel.interface import TunInterface

needs_tun = pytest.mark.skipif(
    not os.access("/dev/net/tun", os.R_OK | os.W_OK), reason="this user cannot open /dev/net/tun"
)
# For each IP version: the modem, this machine, another address of it, the peer, the wildcard.
ADDRESSES = {
    4: ("192.168.0.1", "192.168.0.2", "198.51.100.1", "192.0.2.1", "0.0.0.0"),
    6: ("fd00::1", "fd00::2", "2001:db8:a::1", "2001:db8::1", "::"),
}
HALVES = {4: ("0.0.0.0/1", "128.0.0.0/1"), 6: ("::/1", "8000::/1")}


def at(address):
    return SocketAddress(ip_address(address), 7373)


def machine(version):
    modem, own, other, *_ = ADDRESSES[version]
    box, far, length = host(), host(), {4: 24, 6: 64}[version]
    wire((box, "eth0", f"{own}/{length}"), (far, "eth0", f"{modem}/{length}"))
    ip(box, f"addr add {other} dev lo")
    return box, far


def datagrams_route(version, local, *commands):
    """The gateway and the source, once an island's routes cover the peer."""
    box, _far = machine(version)
    peer, routes = ADDRESSES[version][3], [ip_network(half) for half in HALVES[version]]
    ip(box, *commands)
    with box.entered(), closing(TunInterface("burette0")) as tun:
        tun.bring_up(1400, [], routes)
        with closing(Way("burette0", at(local), None, routes)) as way:
            way.keep([at(peer)], pytest.fail)
            asked = f"ip -j route get {peer} from {local} ipproto udp sport 7373"
            (route,) = json.loads(run(box, *asked.split()).stdout or "[{}]")
    return route.get("gateway"), route.get("prefsrc")


def with_a_source(version):
    modem, _, other, _, wildcard = ADDRESSES[version]
    return datagrams_route(version, wildcard, f"route add default via {modem} src {other}")


def with_a_late_rule():
    modem, own, *_ = ADDRESSES[4]
    late = f"route add default via {modem} table 9", f"rule add from {own} table 9 priority 40000"
    return datagrams_route(4, own, *late)


def while_interfaces_come_and_go():
    link = AsyncIPRoute.link

    async def interrupted(kernel, command, **options):
        if command == "dump":
            raise NetlinkDumpInterrupted
        return await link(kernel, command, **options)

    with patch.object(AsyncIPRoute, "link", interrupted):
        return datagrams_route(4, "0.0.0.0", "route add default via 192.168.0.1")


def after_a_kill():
    box, _far = machine(4)
    with box.entered():
        Way("burette0", at("0.0.0.0"), "eth0", []).keep([at("192.168.0.1")], pytest.fail)
        left = run(box, "ip", "rule").stdout
        Way("burette0", at("0.0.0.0"), None, []).keep([at("192.168.0.1")], pytest.fail)
    return "7373" in left, "7373" in run(box, "ip", "rule").stdout


def beside_an_equal_route():
    box, _far = machine(4)
    ip(box, "route add default via 192.168.0.1")
    log, inside, routes = [], [ip_interface("10.73.0.2/30")], [ip_network("0.0.0.0/0")]
    with box.entered(), closing(TunInterface("burette0")) as tun:
        tun.bring_up(1400, inside, routes, None, False, [ip_address("198.51.100.1")])
        tun.keep(True, log.append)
        ip(box, "addr add 198.51.100.9 dev lo")
        tun.keep(True, log.append)
    return log, run(box, "ip", "route", "show", "default").stdout.split()


@pytest.fixture(scope="module")
def seen():
    return run_isolated(everything)


def everything(_progress):
    """In one process, which takes longer to start than they take to run."""
    jobs = [with_a_late_rule, while_interfaces_come_and_go, after_a_kill, beside_an_equal_route]
    return {job.__name__: job() for job in jobs} | {each: with_a_source(each) for each in ADDRESSES}


@needs_tun
@pytest.mark.parametrize("version", ADDRESSES)
def test_datagrams_keep_the_gateway_and_the_source_that_they_had_with_no_tunnel(seen, version):
    modem, _, other, *_ = ADDRESSES[version]
    assert seen[version] == (modem, other)


@needs_tun
def test_an_operators_rule_behind_the_main_table_still_gives_the_way(seen):
    assert seen["with_a_late_rule"][0] == "192.168.0.1"


@needs_tun
def test_the_way_is_found_while_no_list_of_interfaces_stays_true(seen):
    assert seen["while_interfaces_come_and_go"][0] == "192.168.0.1"


@needs_tun
def test_a_start_removes_the_rules_of_a_run_that_was_killed(seen):
    assert seen["after_a_kill"] == (True, False)


@needs_tun
def test_a_route_with_a_source_never_takes_the_place_of_the_links_own(seen):
    log, default = seen["beside_an_equal_route"]
    assert "Cannot route 0.0.0.0/0 to burette0: File exists." in log
    assert default == ["default", "via", "192.168.0.1", "dev", "eth0"]


@pytest.mark.parametrize("neighbour", [{"format": 1}, {"metrics": "127.0.0.1:1"}])
def test_metrics_are_not_left_to_a_tunnel_that_will_not_serve_them(monkeypatch, neighbour):
    monkeypatch.setattr(control, "_interfaces", lambda: ["other"])
    monkeypatch.setattr(control, "_neighbours_status", lambda _: neighbour)
    with socket.create_server(("127.0.0.1", 0)) as holder:
        taken = SocketAddress(ip_address("127.0.0.1"), holder.getsockname()[1])
        with pytest.raises(BuretteError, match="No metrics on"):
            Exporter(taken, "burette0", dict).start(True, print)
