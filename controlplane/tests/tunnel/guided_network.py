"""The network of the guides, with real ends, and ways to send across it.

internet -- world end == router == modem -- island end -- subscriber
"""

import os
import re
import shlex
import socket
import subprocess
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from types import SimpleNamespace

from live_tunnel import ip
from prometheus_client.parser import text_string_to_metric_families
from support import ROOT, wait_until

from burette.settings.keys import new_key
from burette.testbed.namespaces import Namespace, set_sysctl
from burette.testbed.tunnel_ends import EndProcess
from burette.tunnel import control

INTERNET, SUBSCRIBER = "203.0.113.2", "198.51.100.2"


def options_in(page):
    """What a guide writes into each NAME.env, in the order in which it does."""
    text = (ROOT / "docs/guides" / page).read_text().replace("\\\n", " ")
    for name, value in re.findall(r'^([A-Z]+)="(.*)"$', text, re.MULTILINE):
        text = text.replace(f"${name}", value)
    found = re.findall(r"^echo OPTIONS=(.*)> /etc/burette/(\w+)\.env$", text, re.MULTILINE)
    return [[f"--interface={name}", *shlex.split(options)] for options, name in found]


def host():
    """A router with strict reverse-path filtering."""
    namespace = Namespace()
    ip(namespace, "link set lo up")
    with namespace.entered():
        set_sysctl("net.ipv4.ip_forward", 1)
        set_sysctl("net.ipv4.conf.all.rp_filter", 1)
        set_sysctl("net.ipv4.conf.default.rp_filter", 1)
        set_sysctl("net.ipv6.conf.default.accept_dad", 0)
    return namespace


def wire(*ends):
    """Each end is a namespace, an interface and its address."""
    (one, name, _), (other, peer, _) = ends
    ip(one, f"link add {name} type veth peer name {peer} netns /proc/{os.getpid()}/fd/{other.fd}")
    for namespace, device, address in ends:
        ip(namespace, f"link set {device} up", f"addr add {address} dev {device}")


def run(namespace, *command, **options):
    with namespace.entered():
        return subprocess.run(command, capture_output=True, text=True, **options)


class End(EndProcess):
    def __init__(self, namespace, arguments, folder, name):
        self.interface = arguments[0].partition("=")[2]
        self.key_file = folder / f"{self.interface}.key"
        self.key_file.touch(mode=0o600)
        self.key_file.write_text(new_key())
        arguments = [*arguments, f"--key-file={self.key_file}"]
        super().__init__(namespace, arguments, folder / f"{name}.log")

    def _ask(self, request):
        with self.namespace.entered():
            return control.ask(self.interface, request)

    def __getitem__(self, counter):
        return self.status()["counters"][counter]

    def is_routed(self):
        shown = run(self.namespace, "ip", "route", "show", "dev", self.interface, "proto", "static")
        return bool(shown.stdout)


def start(*ends):
    for end in ends:
        end.start()
    for end in ends:
        end.wait_until_up()
        wait_until(end.is_routed)


@contextmanager
def guides_network(folder, world_options=(), island_options=()):
    """The world end has a second address, and every machine filters by the reverse path."""
    internet, world, router, island, subscriber = (host() for _ in range(5))
    wire((internet, "eth0", f"{INTERNET}/24"), (world, "wan", "203.0.113.1/24"))
    wire((world, "eth0", "192.0.2.1/24"), (router, "world", "192.0.2.254/24"))
    wire((router, "island", "192.168.0.1/24"), (island, "eth0", "192.168.0.2/24"))
    wire((island, "lan", "198.51.100.1/24"), (subscriber, "eth0", f"{SUBSCRIBER}/24"))
    ip(internet, "route add 198.51.100.0/24 via 203.0.113.1")
    ip(world, "route add default via 192.0.2.254", "addr add 192.0.2.7/24 dev eth0")
    ip(island, "route add default via 192.168.0.1")
    ip(subscriber, "route add default via 198.51.100.1")
    at_world, at_island = options_in("isp.md")
    with (
        closing(End(world, [*at_world, *world_options], folder, "world")) as world_end,
        closing(End(island, [*at_island, *island_options], folder, "island")) as island_end,
    ):
        yield SimpleNamespace(
            internet=internet,
            router=router,
            subscriber=subscriber,
            world=world_end,
            island=island_end,
        )


def udp(namespace, family=socket.AF_INET):
    with namespace.entered():
        opened = socket.socket(family, socket.SOCK_DGRAM)
    opened.settimeout(0.2)
    return opened


def echo(client, server, address, size=100, traffic_class=0):
    """The address from which the server was called, if its answer comes back."""
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    with udp(client, family) as near, udp(server, family) as far, suppress(OSError):
        near.setsockopt(socket.IPPROTO_IP, socket.IP_TOS, traffic_class)
        far.bind((address, 0))
        near.sendto(bytes(size), far.getsockname())
        data, caller = far.recvfrom(9999)
        far.sendto(data, caller)
        return near.recv(9999) and caller[0]


def reaches(client, server, address, **options):
    return wait_until(lambda: echo(client, server, address, **options))


def download(net, size):
    with net.internet.entered():
        server = socket.create_server((INTERNET, 0))
    with net.subscriber.entered():
        client = socket.create_connection(server.getsockname(), 60)
    with server, client, server.accept()[0] as accepted, ThreadPoolExecutor() as threads:
        accepted.settimeout(60)
        threads.submit(accepted.sendall, bytes(size))
        with client.makefile("rb") as stream:
            return len(stream.read(size))


def captured(namespace, device, ip_bytes, send):
    """The first IPv4 packet of that length."""
    with namespace.entered():
        tap = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, socket.htons(0x0800))
    with tap:
        tap.bind((device, 0x0800))
        tap.settimeout(60)
        send()
        while len(packet := tap.recv(9999)) != ip_bytes:
            pass
        return packet


def metric(namespace, name):
    """By interface. Empty while nothing serves them."""
    with namespace.entered(), suppress(OSError):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        text = direct.open("http://127.0.0.1:9373/metrics").read().decode()
        samples = (
            each for family in text_string_to_metric_families(text) for each in family.samples
        )
        return {each.labels["interface"]: each.value for each in samples if each.name == name}
    return {}
