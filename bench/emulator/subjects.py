"""Puts each emulator under test between a sender and a receiver, in private namespaces."""

import ctypes
import os
import pwd
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from burette.devices.native import spawn
from burette.settings.loading import load_scenario
from burette.testbed.namespaces import Namespace, set_sysctl
from burette.testbed.network import ISLAND, WORLD, host_pair
from emulator.load import FULL_IP_BYTES, Load, load_between

_HOST_PRIORITY = 10  # as in host/apps/chain/main.cpp
_FRAME_BYTES = FULL_IP_BYTES + 14
_TUN_PACKETS = 32767  # the most that it takes, and as many as Burette's largest receive ring
_RATTAN_HOSTS = ("sleep", "tail")  # what runs on its left and on its right
_PIDFD_OPEN, _PIDFD_GETFD, _SO_RCVBUFFORCE = 434, 438, 33


@dataclass(frozen=True)
class Link:
    rate_bps: float
    delay_s: float
    queue_bytes: int

    @property
    def settings(self) -> list[str]:
        return [
            f"link.rate={self.rate_bps:.0f} b/s",
            f"link.delay={self.delay_s * 1e3:g} ms",
            f"link.queue={self.queue_bytes} B",
        ]


@dataclass(frozen=True)
class Running:
    load: Load
    processes: Sequence[int] = ()  # none, for what runs in the kernel

    def cpu_s(self) -> float:
        return cpu_seconds(self.processes)


def cpu_seconds(processes: Sequence[int]) -> float:
    tasks = (task for pid in processes for task in Path(f"/proc/{pid}/task").iterdir())
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


@contextmanager
def cabled_hosts() -> Iterator[Load]:
    """Enters a new namespace that has a cable to the sender and another to the receiver."""
    with (
        closing(Namespace()) as middle,
        middle.entered(),
        host_pair(load_scenario("geo-16")) as network,
        load_between(network.world.entered(), network.island.entered(), ISLAND.address) as load,
    ):
        yield load


@contextmanager
def bridge(_link: Link) -> Iterator[Running]:
    with cabled_hosts() as load:
        _run("ip link add name span up type bridge")
        for end in (WORLD, ISLAND):
            _run(f"ip link set dev {end.interface} master span")
        yield Running(load)


@contextmanager
def tbf(link: Link, burst_s: float) -> Iterator[Running]:
    rate_bps = link.rate_bps * _FRAME_BYTES / FULL_IP_BYTES  # it counts the Ethernet header
    burst_bytes = _FRAME_BYTES + rate_bps / 8 * burst_s
    with bridge(link) as running:
        options = f"rate {rate_bps:.0f}bit burst {burst_bytes:.0f} limit {link.queue_bytes}"
        _run(f"tc qdisc add dev {ISLAND.interface} root tbf {options}")
        yield running


@contextmanager
def burette(link: Link, real_time: bool = True, settings: Sequence[str] = ()) -> Iterator[Running]:
    with cabled_hosts() as load, emulating(link, real_time, settings) as processes:
        yield Running(load, processes)


def emulating(
    link: Link, real_time: bool = True, settings: Sequence[str] = ()
) -> AbstractContextManager[list[int]]:
    command = [
        *([] if real_time else ["prlimit", "--rtprio=0", "setpriv", "--bounding-set=-sys_nice"]),
        *(str(Path(sys.executable).with_name("burette")), "emulate", "geo-16"),
        *(WORLD.interface, ISLAND.interface),
        *(f"--set={setting}" for setting in (*link.settings, *settings)),
    ]
    return _started(command, "The link is up")


def why_no_mahimahi() -> str | None:
    missing = [name for name in ("mm-link", "mm-delay") if not shutil.which(name)]
    return f"Mahimahi's rows need {' and '.join(missing)} on PATH" if missing else None


@contextmanager
def mahimahi(link: Link, real_time: bool) -> Iterator[Running]:
    """Each shell makes a namespace within the last, and joins the two with TUN devices."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)
        (trace := folder / "trace").write_text(_steady_trace(link.rate_bps))
        queue = ["--downlink-queue=droptail", f"--downlink-queue-args=bytes={link.queue_bytes}"]
        shells = [["mm-link", str(trace), str(trace), *queue, "--"]]
        if link.delay_s:
            shells.append(["mm-delay", str(round(link.delay_s * 1e3))])

        outer = inner = stack.enter_context(closing(Namespace()))
        processes: list[int] = []
        for shell in shells:
            with inner.entered():
                processes += stack.enter_context(_mahimahi_shell(shell, real_time))
            inner = stack.enter_context(closing(_network_of(processes[-1])))
        with inner.entered():
            (address,) = re.findall(r"inet (\S+)", _run("ip -4 address show dev ingress"))
        with outer.entered():
            _run(f"ip route add default dev link-{processes[0]}")
        load = stack.enter_context(load_between(outer.entered(), inner.entered(), address))
        yield Running(load, processes)


@contextmanager
def _mahimahi_shell(shell: Sequence[str], real_time: bool) -> Iterator[list[int]]:
    """Mahimahi is installed setuid, for plain users. The last process is in its namespace."""
    nobody = pwd.getpwnam("nobody")
    command = [
        *(["chrt", "--fifo", str(_HOST_PRIORITY)] if real_time else []),
        *("setpriv", f"--reuid={nobody.pw_uid}", f"--regid={nobody.pw_gid}", "--clear-groups"),
        *(*shell, "sh", "-c", "echo ready >&2; exec cat"),
    ]
    set_sysctl("net.ipv4.ip_forward", 1)
    with _started(command, "ready") as processes:
        device = f"{shell[0].removeprefix('mm-')}-{processes[0]}"
        _run(f"ip link set dev {device} txqueuelen {_TUN_PACKETS}")
        yield sorted(processes, key=lambda pid: Path(f"/proc/{pid}/comm").read_text() == "cat\n")


def why_no_rattan() -> str | None:
    return None if shutil.which("rattan") else "Rattan's rows need rattan on PATH"


@contextmanager
def rattan(link: Link, real_time: bool) -> Iterator[Running]:
    """It makes the namespaces of both hosts, and names them in a /run of its own."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (config := folder / "rattan.toml").write_text(_rattan_config(link))
        command = [
            *("unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /run && exec "$@"', "sh"),
            *(["chrt", "--fifo", str(_HOST_PRIORITY)] if real_time else []),
            *("rattan", "run", f"--config={config}", "--left-stderr"),
        ]
        own, *hosts = stack.enter_context(_started(command, "ready"))
        _enlarge_packet_sockets(own)
        sides = {Path(f"/proc/{pid}/comm").read_text().strip(): pid for pid in hosts}
        left, right = (stack.enter_context(closing(_network_of(sides[n]))) for n in _RATTAN_HOSTS)
        variables = Path(f"/proc/{sides['sleep']}/environ").read_text()
        (address,) = re.findall(r"RATTAN_BASE=([\d.]+)", variables)
        yield Running(
            stack.enter_context(load_between(left.entered(), right.entered(), address)), [own]
        )


def _rattan_config(link: Link) -> str:
    return f"""
        env.mode = "Isolated"
        links = {{ left = "rate", rate = "delay", delay = "right", right = "left" }}
        commands.left = ["sh", "-c", "echo ready >&2; exec sleep infinity"]
        commands.right = ["tail", "-f", "/dev/null"]
        cells.delay = {{ type = "Delay", delay = "{link.delay_s * 1e6:.0f}us" }}
        [cells.rate]
        type = "Bw"
        bandwidth = "{link.rate_bps / 1e6:.0f}Mbps"
        queue = "DropTail"
        queue_config.byte_limit = {link.queue_bytes}
    """


def _enlarge_packet_sockets(pid: int) -> None:
    """Rattan keeps the kernel's small default, which only a setting of the whole machine raises."""
    inodes = [
        line.split()[-1]
        for task in Path(f"/proc/{pid}/task").iterdir()
        for line in (task / "net/packet").read_text().splitlines()[1:]
    ]
    names = {f"socket:[{inode}]" for inode in inodes}
    fds = [int(fd.name) for fd in Path(f"/proc/{pid}/fd").iterdir() if str(fd.readlink()) in names]
    if not fds:
        raise SystemExit("Rattan has no packet socket. Build it without the feature xdp.")
    syscall = ctypes.CDLL(None).syscall
    process = syscall(_PIDFD_OPEN, pid, 0)
    for fd in fds:
        with socket.socket(fileno=syscall(_PIDFD_GETFD, process, fd, 0)) as theirs:
            theirs.setsockopt(socket.SOL_SOCKET, _SO_RCVBUFFORCE, 32 << 20)
    os.close(process)


def _steady_trace(rate_bps: float) -> str:
    """Three milliseconds hold a whole number of packets at any multiple of 4 Mb/s."""
    packets = round(rate_bps * 3e-3 / (8 * FULL_IP_BYTES))
    return "".join(f"{1 + 3 * packet // packets}\n" for packet in range(packets))


def _network_of(pid: int) -> Namespace:
    namespace = Namespace()
    with Path(f"/proc/{pid}/ns/net").open() as theirs:
        os.dup2(theirs.fileno(), namespace.fd, inheritable=False)
    return namespace


@contextmanager
def _started(command: Sequence[str], ready: str) -> Iterator[list[int]]:
    """Enters with the whole family of processes, parents first, once the command says `ready`."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with spawn(command, text=True, **pipes) as process:
        assert process.stderr
        try:
            said = ""
            while f"\n{ready}" not in f"\n{said}":
                said += (line := process.stderr.readline())
                if not line:
                    raise SystemExit(f"{' '.join(command)} did not start:\n{said}")
            time.sleep(0.2)  # Mahimahi starts its command before its queues
            yield _family(process.pid)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def _family(pid: int) -> list[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [child for file in lists for child in file.read_text().split()]
    return [pid, *(member for child in children for member in _family(int(child)))]


def _run(command: str) -> str:
    return subprocess.run(command.split(), check=True, stdout=subprocess.PIPE, text=True).stdout
