"""Jobs for `run_isolated`: real tunnel ends in private namespaces.

customer -- world end == router == island end
"""

import json
import os
import pty
import random
import signal
import socket
import subprocess
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

from support import BURETTE, is_alive, stop_insistently, wait_until

from burette.errors import BuretteError
from burette.settings.keys import new_key
from burette.testbed.namespaces import Namespace, set_sysctl
from burette.testbed.tunnel_ends import EndProcess
from burette.tunnel import control

OUTER = {4: ("192.0.2.2", "198.51.100.2"), 6: ("2001:db8:1::2", "2001:db8:2::2")}
CUSTOMER = {4: "203.0.113.2", 6: "2001:db8:3::2"}
ISLAND = {4: "10.73.0.2", 6: "fd73::2"}
FAMILY = {4: socket.AF_INET, 6: socket.AF_INET6}


def ip(namespace, *commands):
    with namespace.entered():
        subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


def cable(upstream, name, host, ipv4, ipv6):
    """`host` gets address 2 of each prefix, and a default route by address 1."""
    ip(upstream, f"link add {name} type veth peer name eth0 netns /proc/{os.getpid()}/fd/{host.fd}")
    for namespace, device, last in ((upstream, name, 1), (host, "eth0", 2)):
        addresses = (f"addr add {ipv4}{last}/24", f"addr add {ipv6}{last}/64 nodad")
        ip(namespace, f"link set {device} up", *(f"{line} dev {device}" for line in addresses))
    ip(host, f"route add default via {ipv4}1", f"route add default via {ipv6}1")


@contextmanager
def network(folder, outer, *options, world_local=None):
    with ExitStack() as stack:
        customer, world, router, island = spaces = [Namespace() for _ in range(4)]
        for namespace in spaces:
            ip(namespace, "link set lo up")
            with namespace.entered():
                set_sysctl("net.ipv4.ip_forward", 1)
                set_sysctl("net.ipv6.conf.all.forwarding", 1)
                set_sysctl("net.ipv6.conf.default.accept_dad", 0)
        cable(router, "world", world, "192.0.2.", "2001:db8:1::")
        cable(router, "island", island, "198.51.100.", "2001:db8:2::")
        cable(world, "customer", customer, "203.0.113.", "2001:db8:3::")
        key_file = folder / "key"
        key_file.touch(mode=0o600)
        key_file.write_text(new_key())
        (folder / "world.toml").write_text("[coding]\nrepair = 5\n")

        def end(namespace, name, *arguments):
            process = EndProcess(
                namespace, [*arguments, *options, f"--key-file={key_file}"], folder / name
            )
            return stack.enter_context(closing(process))

        yield SimpleNamespace(
            customer=customer,
            router=router,
            key_file=key_file,
            end=end,
            world=end(
                world,
                "world",
                folder / "world.toml",
                f"--local={world_local or OUTER[outer][0]}",
                "--address=10.73.0.1/30",
                "--address=fd73::1/64",
            ),
            island=end(
                island,
                "island",
                f"--local={'0.0.0.0' if outer == 4 else '::'}",
                f"--peer={OUTER[outer][0]}",
                "--address=10.73.0.2/30",
                "--address=fd73::2/64",
                "--route=203.0.113.0/24",
                "--route=2001:db8:3::/64",
            ),
        )


def bring_up(net):
    for step in (EndProcess.start, EndProcess.wait_until_up):
        step(net.world)
        step(net.island)


def open_socket(namespace, version, kind):
    with namespace.entered():
        opened = socket.socket(FAMILY[version], kind)
    opened.settimeout(60)
    return opened


def transfer(net, version, size):
    """Whether random bytes cross intact in both directions, and the customer's MSS."""
    data = random.Random(version).randbytes(size)
    with (
        open_socket(net.island.namespace, version, socket.SOCK_STREAM) as server,
        open_socket(net.customer, version, socket.SOCK_STREAM) as client,
        ThreadPoolExecutor() as threads,
    ):
        server.bind((ISLAND[version], 0))
        server.listen()
        client.connect(server.getsockname())
        mss = client.getsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG)
        with server.accept()[0] as accepted:
            accepted.settimeout(60)
            intact = True
            for sender, receiver in ((client, accepted), (accepted, client)):
                threads.submit(sender.sendall, data)
                with receiver.makefile("rb") as stream:
                    intact &= stream.read(size) == data
    return intact, mss


def learned_mtu(net, version):
    """What the customer's kernel hears back when it sends 1,500 bytes into the tunnel."""
    level, option = (socket.IPPROTO_IP, 14) if version == 4 else (socket.IPPROTO_IPV6, 24)
    with open_socket(net.customer, version, socket.SOCK_DGRAM) as udp:
        udp.connect((ISLAND[version], 9))
        udp.send(bytes(1472 if version == 4 else 1452))
        wait_until(lambda: udp.getsockopt(level, option) < 1500)
        return udp.getsockopt(level, option)


def counted(sender, receiver):
    """The sender's counters, and the receiver's once what was in flight has had time to arrive."""
    sent = sender.status()["counters"]

    def received():
        return receiver.status()["counters"]

    with suppress(AssertionError):
        wait_until(
            lambda: received()["inner.delivered_packets"] >= sent["inner.accepted_packets"], 10
        )
    return sent, received()


def kernel_counter(namespace, name):
    with namespace.entered():
        output = subprocess.check_output(["nstat", "-asjz", name])
    return json.loads(output)["kernel"][name]


def carry(folder, outer, _progress):
    with network(folder, outer) as net:
        bring_up(net)
        seen = {"mtu": net.world.status()["mtu_bytes"]}
        seen["transfers"] = [transfer(net, version, 20_000_000) for version in (4, 6)]
        seen["counters"] = [counted(net.world, net.island), counted(net.island, net.world)]
        seen["learned"] = [learned_mtu(net, version) for version in (4, 6)]

        ip(net.router, "link set island mtu 1400")
        ip(net.island.namespace, "link set eth0 mtu 1400")
        with open_socket(net.world.namespace, 4, socket.SOCK_DGRAM) as udp:

            def has_narrowed():
                udp.sendto(bytes(seen["mtu"] - 28), (ISLAND[4], 9))
                return all(
                    end.status()["mtu_bytes"] < seen["mtu"] for end in (net.world, net.island)
                )

            wait_until(has_narrowed)
        seen["narrow_mtu"] = net.world.status()["mtu_bytes"]
        seen["narrow_transfer"] = transfer(net, 6, 1_000_000)
        fragments = "IpFragCreates" if outer == 4 else "Ip6FragCreates"
        seen["router_fragments"] = kernel_counter(net.router, fragments)
        seen["island_fragments"] = kernel_counter(net.island.namespace, fragments)
        return seen


def ask_as_nobody(net):
    """None where there is no second user to be."""
    reader, writer = os.pipe()
    with net.world.namespace.entered():
        if (child := os.fork()) == 0:
            try:
                os.setuid(65534)
                control.ask("burette0", {"set": ["coding.repair=0"]})
                os.write(writer, b"obeyed")
            except BuretteError as error:
                os.write(writer, str(error).encode())
            finally:
                os._exit(0)
    os.close(writer)
    os.waitpid(child, 0)
    return os.read(reader, 1000).decode() or None


def stop_live_status(end):
    """The exit status and the messages of a `burette tunnel-status` that is stopped."""
    screen, terminal = pty.openpty()
    with end.namespace.entered():
        viewer = subprocess.Popen(
            [BURETTE, "tunnel-status"],
            stdout=terminal,
            stderr=subprocess.PIPE,
            env={"TERM": "xterm"},
        )
    os.close(terminal)
    with viewer, ThreadPoolExecutor() as threads:
        os.read(screen, 1)
        threads.submit(lambda: list(iter(lambda: os.read(screen, 4096), b"")))
        stop_insistently(viewer.pid)
        return viewer.wait(), viewer.stderr.read()


def operate(folder, _progress):
    with network(folder, 4) as net:
        world, island = net.world, net.island
        right_key = net.key_file.read_text()
        wrong_key = new_key()
        world.start()
        wait_until(lambda: "burette0 is on" in world.log.read_text())
        net.key_file.write_text(wrong_key)
        island.start()
        wait_until(lambda: "wrong key" in world.log.read_text())
        wait_until(lambda: "wrong key" in island.log.read_text())
        seen = {"wrong_key": world.status(), "keys": [right_key, wrong_key]}
        seen["public"] = island.log.read_text()

        net.key_file.write_text(right_key)
        for end in (island, world):
            dataplane = end.pids[1]
            end.kill()
            wait_until(lambda pid=dataplane: not is_alive(pid))
            seen["public"] += end.log.read_text()
            end.start()
            end.wait_until_up()
        seen["after_restarts"] = transfer(net, 4, 100_000)[0]

        def command(*arguments):
            with world.namespace.entered():
                return subprocess.run([BURETTE, *arguments], capture_output=True, text=True)

        seen["set"] = command("tunnel-set", "link.rate=50 Mb/s", "coding.generation=30")
        seen["refused"] = command("tunnel-set", "coding.generation=9", "coding.port=1")
        seen["stranger"] = ask_as_nobody(net)
        (folder / "world.toml").write_text("[coding]\nrepair = 7\n")
        os.kill(world.pids[0], signal.SIGHUP)
        wait_until(lambda: world.status()["repair"] == 7)
        seen["after_changes"] = transfer(net, 4, 100_000)[0]
        seen["view"] = command("tunnel-status").stdout
        with world.namespace.entered():
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            seen["metrics"] = direct.open("http://127.0.0.1:9373/metrics").read().decode()
            seen["listeners"] = subprocess.check_output(["ss", "-Hltn"], text=True)

        seen["public"] += world.log.read_text() + seen["metrics"] + json.dumps(world.status())
        seen["public"] += "".join(Path(f"/proc/{pid}/cmdline").read_text() for pid in world.pids)

        seen["viewer_ending"] = stop_live_status(world)
        command_pid, dataplane = world.pids
        stop_insistently(command_pid)
        status = os.waitid(os.P_PID, command_pid, os.WEXITED | os.WNOWAIT).si_status
        seen["ending"] = status, "Traceback" in world.log.read_text(), is_alive(dataplane)
        return seen


def adapt(folder, _):
    with network(folder, 4, "--mode=adaptive", "--set=link.rate=50Mb/s") as net:
        bring_up(net)
        intact = [transfer(net, 4, 500_000)[0]]
        net.world.change("link.rate=80Mb/s")
        intact.append(transfer(net, 6, 500_000)[0])
        wait_until(lambda: net.world.status()["counters"]["governor.heard_reports"])
        return intact, net.world.status()
