"""Jobs for `run_isolated`: tunnels set up as the guides say, on networks that misbehave."""

import ctypes
import json
import os
import re
import signal
import socket
import struct
import subprocess
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path

from guided_network import (
    INTERNET,
    End,
    captured,
    download,
    guides_network,
    host,
    metric,
    options_in,
    reaches,
    run,
    start,
    udp,
    wire,
)
from live_tunnel import ip
from support import BURETTE, ROOT, is_alive, wait_until

from burette.settings.keys import new_key
from burette.testbed.namespaces import Namespace, set_sysctl


def as_the_guide_says(folder, _progress):
    shaper = "root tbf rate 1gbit burst 1m limit 1m"
    hooks = [
        f"--on-up=tc qdisc replace dev $BURETTE_INTERFACE {shaper} && echo up",
        "--on-down=ip -o link show $BURETTE_INTERFACE | grep -o tbf; exit 3",
    ]
    with guides_network(folder, ["--local=0.0.0.0"], ["--peer=192.0.2.7", *hooks]) as net:
        world, island, seen = net.world, net.island, {}
        box = island.namespace
        ip(box, "route add 192.0.2.7/32 via 192.168.0.1")
        start(world, island)
        seen["subscriber"] = reaches(net.subscriber, net.internet, INTERNET)
        seen["box"] = reaches(box, net.internet, INTERNET)
        seen["answered_from"] = island.status()["peer"]

        ip(box, "route del 192.0.2.7/32")
        seen["without_host_route"] = download(net, 300_000)
        ip(net.router, "addr add 192.168.0.9/24 dev island")
        ip(box, "route replace default via 192.168.0.9")
        wait_until(lambda: "via 192.168.0.9" in own_route(box))
        seen["own"] = island["inner.dropped_own"]  # one may stray while the rules are put back
        ip(box, "rule del priority 32765", "rule del priority 32765")
        wait_until(lambda: "via 192.168.0.9" in own_route(box))
        seen["after_changes"] = reaches(net.subscriber, net.internet, INTERNET)

        ip(box, "addr del 198.51.100.1/24 dev lan")
        wait_until(lambda: "has no address 198.51.100.1" in island.log.read_text())
        seen["without_source"] = island.is_routed()
        ip(box, "addr add 198.51.100.1/24 dev lan")
        seen["source_again"] = reaches(box, net.internet, INTERNET)

        ip(box, "link set burette0 down", "link set burette0 up")
        wait_until(lambda: island.log.read_text().count("--on-up: up") == 2)
        os.kill(command := island.pids[0], signal.SIGTERM)
        wait_until(lambda: not is_alive(command))
        seen["log"] = island.log.read_text()
        seen["left"] = run(box, "sh", "-c", "ip link; ip rule; ip -4 route show table all").stdout
        return seen


def own_route(namespace):
    return run(
        namespace, "ip", "route", "get", "192.0.2.7", "ipproto", "udp", "sport", "7373"
    ).stdout


def narrow_hop(folder, _progress):
    """The router's ICMP does not pass the island's filter, and none goes to the world end."""
    inside = ["--address=fd73::1/64"], ["--address=fd73::2/64"]
    with guides_network(folder, *inside) as net:
        world, island, seen = net.world, net.island, {}
        ip(net.router, "rule add iif lo ipproto icmp to 192.0.2.0/24 blackhole")
        ip(net.router, "route add 192.0.2.1/32 dev world mtu lock 1300")
        ip(net.router, "route add 192.168.0.2/32 dev island mtu lock 1400 src 192.0.2.254")
        start(world, island)
        seen["downloaded"] = download(net, 300_000)
        wait_until(lambda: all("MTU is now" in end.log.read_text() for end in (world, island)))
        seen["mtus"] = world.status()["mtu_bytes"], island.status()["mtu_bytes"]
        seen["log"] = world.log.read_text()
        seen["full_size"] = [
            reaches(island.namespace, world.namespace, address, size=1280 - headers)
            for address, headers in (("10.73.0.1", 28), ("fd73::1", 48))
        ]
        return seen


def marks_and_drops(folder, _progress):
    options = ["--mode=coded", "--set=coding.repair=0", "--set=tunnel.copy_dscp=true"]
    with guides_network(folder, options, options) as net, udp(net.subscriber) as near:
        island, seen = net.island, {}
        start(net.world, island)
        reaches(net.subscriber, net.internet, INTERNET)

        def send(size=300):
            near.sendto(bytes(size), (INTERNET, 9))

        near.setsockopt(socket.IPPROTO_IP, socket.IP_TOS, 0xB8 | 2)
        seen["outer"] = captured(net.router, "island", 328 + 52, send)[1]

        ip(net.router, "rule add iif island tos 0x10 blackhole")  # to be sent on with a mark
        near.setsockopt(socket.IPPROTO_IP, socket.IP_TOS, 0x10 | 2)
        datagram = captured(net.router, "island", 328 + 52, send)[28:]
        with udp(net.router) as relay:
            relay.setsockopt(socket.IPPROTO_IP, socket.IP_TOS, 3)
            marked = partial(relay.sendto, datagram, ("192.0.2.1", 7373))
            seen["inner"] = captured(net.internet, "eth0", 328, marked)[1]

        near.setsockopt(socket.IPPROTO_IP, socket.IP_TOS, 0)
        before = island["encoder.source_packets"]
        tbf = (
            "root tbf rate 1gbit burst 1000 limit 100000"  # which drops all that exceeds its burst
        )
        run(island.namespace, *f"tc qdisc add dev eth0 {tbf}".split(), check=True)
        for sent in range(1, 83):
            send(1100)
            wait_until(lambda sent=sent: island["encoder.source_packets"] >= before + sent)
        seen["dropped"] = wait_until(lambda: (n := island["outer.dropped_queue"]) >= 82 and n)
        return seen


def moving_name(folder, _progress):
    hosts = folder / "hosts"
    hosts.write_text("")
    assert ctypes.CDLL(None).unshare(0x20000) == 0  # CLONE_NEWNS
    subprocess.run(["mount", "--make-rprivate", "/"], check=True)
    subprocess.run(["mount", "--bind", hosts, "/etc/hosts"], check=True)
    (folder / "nsswitch.conf").write_text("hosts: files\n")  # so that no name server is asked
    subprocess.run(["mount", "--bind", folder / "nsswitch.conf", "/etc/nsswitch.conf"], check=True)
    with guides_network(folder, ["--local=0.0.0.0"], ["--peer=world.test"]) as net:
        world, island, peers = net.world, net.island, []
        world.start()
        island.start()
        island.wait_until_started()
        wait_until(lambda: "Cannot find an IPv4 address for world.test" in island.log.read_text())
        for address in ("192.0.2.7", "192.0.2.1"):
            hosts.write_text(f"{address} world.test\n")
            wait_until(lambda new=address: new in str(island.status()["peer"]))
            reaches(net.subscriber, net.internet, INTERNET)
            peers.append(island.status()["peer"])
            ip(net.router, f"route add blackhole {address}/32")
        return peers


def reloads(folder, _progress):
    settings = folder / "world.toml"
    settings.write_text("")
    with guides_network(folder, [settings]) as net:
        world, island, seen = net.world, net.island, {}
        start(world, island)

        def reload(end):
            done = run(end.namespace, BURETTE, "tunnel-reload")
            return done.returncode, done.stdout + done.stderr

        for text in ('link.trace = "a\\u0000"', f"link.schedule = {'[' * 600}{']' * 600}"):
            settings.write_text(text)
            earlier = world.log.read_text().count("stay as they were")
            os.kill(world.pids[0], signal.SIGHUP)
            wait_until(lambda n=earlier: world.log.read_text().count("stay as they were") > n)
        seen["bad"] = reload(world), metric(world.namespace, "burette_reload_ok")

        settings.write_text('link.rate = "9 Mb/s"')
        world.key_file.write_text(new_key())
        seen["good"] = reload(world), metric(world.namespace, "burette_reload_ok")
        seen["waiting"] = world["channel.holds_old_key"], download(net, 100_000)
        os.kill(island.pids[0], signal.SIGHUP)
        wait_until(lambda: "Both ends have the same key" in world.log.read_text())
        seen["rotated"] = download(net, 100_000)
        seen["restarts"] = world["channel.peer_restarts"] + island["channel.peer_restarts"]
        return seen


def hub(folder, _progress):
    internet, centre, router, north, south, west = (host() for _ in range(6))
    wire((internet, "eth0", f"{INTERNET}/24"), (centre, "wan", "203.0.113.1/24"))
    wire((centre, "eth0", "192.0.2.1/24"), (router, "hub", "192.0.2.254/24"))
    ip(internet, "route add 198.51.100.0/24 via 203.0.113.1")
    ip(centre, "route add default via 192.0.2.254")
    links = [(north, "eth0"), (south, "eth0"), (west, "eth0"), (west, "eth1")]
    for n, (island, device) in enumerate(links):
        wire((router, f"link{n}", f"192.168.{n}.1/24"), (island, device, f"192.168.{n}.2/24"))
        ip(island, f"route add default via 192.168.{n}.1 metric {n}")
    for n, island in enumerate((north, south, west)):
        ip(island, f"addr add 198.51.100.{64 * n + 1}/32 dev lo")

    with ExitStack() as stack:
        places = zip([centre] * 4 + [each for each, _ in links], options_in("hub.md"), strict=True)
        ends = [
            stack.enter_context(closing(End(place, options, folder, str(number))))
            for number, (place, options) in enumerate(places)
        ]
        ends[0].start()
        wait_until(lambda: metric(centre, "burette_up"))
        start(*ends[1:])
        seen = {"sources": [reaches(each, internet, INTERNET) for each in (north, south, west)]}
        seen["peers"] = [end.status()["peer"] for end in ends[:4]]

        def metrics_of(count):  # a tunnel that is slow to answer misses a scrape
            return wait_until(lambda: len(up := metric(centre, "burette_up")) >= count and up)

        seen["metrics"] = metrics_of(4)

        def west_uses():
            before = [end["inner.delivered_bytes"] for end in ends[6:]]
            reaches(west, internet, INTERNET, size=1000)
            after = [end["inner.delivered_bytes"] for end in ends[6:]]
            return [new - old >= 1000 for old, new in zip(before, after, strict=True)]

        seen["used"] = [west_uses()]
        ends[0].kill()
        ip(router, "route add blackhole 192.168.2.2/32")
        wait_until(lambda: not (ends[2].is_routed() or ends[6].is_routed()))
        seen["used"].append(west_uses())
        seen["metrics_later"] = metrics_of(3)
        ip(router, "route del blackhole 192.168.2.2/32")
        wait_until(lambda: ends[2].is_routed() and ends[6].is_routed())
        seen["used"].append(west_uses())
        return seen


def advertised_route_is_taken(_progress):
    """With the guide's settings for IPv6."""
    modem, island = Namespace(), Namespace()
    wire((modem, "eth0", "fe80::1/64 nodad"), (island, "eth0", "fe80::2/64 nodad"))
    guide = (ROOT / "docs/guides/isp.md").read_text()
    with island.entered():
        for name, value in re.findall(r"^(net\.ipv6\.\S+)=(\d)$", guide, re.MULTILINE):
            set_sysctl(name, value)
        forwards = Path("/proc/sys/net/ipv6/conf/eth0/forwarding").read_text()
    with modem.entered(), socket.socket(socket.AF_INET6, socket.SOCK_RAW, 58) as router:
        router.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_UNICAST_HOPS, 255)
        advertisement = struct.pack("!BBHBBHII", 134, 0, 0, 64, 0, 1800, 0, 0)
        to = ("fe80::2", 0, 0, socket.if_nametoindex("eth0"))

        def default_route():
            with suppress(OSError):
                router.sendto(advertisement, to)
            return json.loads(run(island, "ip", "-6", "-j", "route", "show", "default").stdout)

        return forwards, wait_until(default_route)[0]["protocol"]
