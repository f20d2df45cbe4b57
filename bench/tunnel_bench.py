"""The tunnel beside wireguard-go and tinyfecVPN: its throughput, delay, repair and restarts."""

import json
import os
import socket
import statistics
import struct
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from dataclasses import astuple, dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import page
from page import UNMEASURED, Options, Row, Table
from pyroute2 import IPRoute

from burette.devices.native import spawn
from burette.experiments.soak.traffic import WAYS, checked_traffic
from burette.settings.keys import new_key
from burette.settings.loading import load_scenario
from burette.settings.modes import Mode
from burette.testbed.chain import running_chain
from burette.testbed.namespaces import Namespace, leave_host_network
from burette.testbed.network import HOST_INTERFACE, ISLAND, WORLD, Network, host_pair, switch_off
from burette.testbed.tunnel_ends import ISLAND_INSIDE, WORLD_INSIDE, EndProcess

Code = tuple[int, int] | None  # generation and repair
Tunnel = Callable[[Network, Code, ExitStack], list[int]]  # starts both ends; their processes
NetworkMaker = Callable[[], AbstractContextManager[Network]]

TURNS = 3
TIMEOUT_MS = 8  # tinyfecVPN's default
DATAGRAM_BYTES = 1200
DATAGRAMS_A_MILLISECOND = 4  # fills a generation of 20 before the timeout
STREAM_CODE = (20, 4)
LOSS = "10%"
SO_TIMESTAMPNS, SO_RCVBUFFORCE = 35, 33
FAR_TOO_FAST = "--set=link.rate=10 Gb/s"  # so that the processor is the limit
MODES = {
    "adaptive": ("--mode=adaptive", FAR_TOO_FAST),
    "titrated": ("--mode=titrated", FAR_TOO_FAST, "--set=link.queue=8 MB"),
    "coded": ("--mode=coded",),
}
# Adaptive mode stops coding on a clean link, so its rival has coding switched off.
THROUGHPUT_ROWS: tuple[tuple[str, Code, bool], ...] = (
    ("adaptive", None, True),
    ("adaptive", None, False),
    ("titrated", (60, 6), True),
    ("coded", (60, 6), True),
    ("coded", (60, 6), False),
    ("coded", (20, 10), True),
)


@dataclass(frozen=True)
class Speed:
    gbps: float
    gbps_per_core: float  # gigabits over the CPU seconds of both ends together
    link_bytes_per_byte: float

    @property
    def cells(self) -> Row:
        return [f"{self.gbps:.2f}", f"{self.gbps_per_core:.2f}"]


def start_ends(mode: str, network: Network, code: Code, stack: ExitStack) -> list[EndProcess]:
    """The world end does not know its peer, which is the slower case at a restart."""
    folder = Path(stack.enter_context(TemporaryDirectory()))
    (folder / "key").touch(mode=0o600)
    (folder / "key").write_text(new_key())
    shared = [f"--key-file={folder / 'key'}", *MODES[mode]]
    if code:
        shared += [f"--set=coding.generation={code[0]}", f"--set=coding.repair={code[1]}"]
        shared += [f"--set=coding.timeout={TIMEOUT_MS} ms"]
    ends = []
    for namespace, own, inside, peer in (
        (network.world, WORLD, WORLD_INSIDE, []),
        (network.island, ISLAND, ISLAND_INSIDE, [f"--peer={WORLD.address}"]),
    ):
        arguments = [f"--local={own.address}", f"--address={inside}/30", *peer, *shared]
        ends.append(stack.enter_context(closing(EndProcess(namespace, arguments, folder / inside))))
        ends[-1].start()
    for end in ends:
        end.wait_until_up()
    time.sleep(0.5)
    return ends


def burette(mode: str, network: Network, code: Code, stack: ExitStack) -> list[int]:
    return [pid for end in start_ends(mode, network, code, stack) for pid in end.pids]


def tinyfec(mode: int, network: Network, code: Code, stack: ExitStack) -> list[int]:
    """At its fastest: no key, no obscuring, no checksum, and packets as long as ours."""
    coding = f"-f {code[0]}:{code[1]}" if code else "--disable-fec"
    shared = f"--sub-net 198.19.0.0 {coding} --timeout {TIMEOUT_MS} --mode {mode}"
    shared += " --mtu 1450 --mssfix 1450 --disable-obscure --disable-checksum --sock-buf 10240"
    pids = [
        start(stack, namespace, f"tinyvpn {role} {WORLD.address}:7373 {shared}").pid
        for namespace, role in ((network.world, "-s -l"), (network.island, "-c -r"))
    ]
    # Its server sends nothing until it has heard from the client.
    with network.island.entered(), socket.socket(type=socket.SOCK_DGRAM) as greeter:
        for _ in range(10):
            time.sleep(0.1)
            with suppress(OSError):
                greeter.sendto(b"hello", (WORLD_INSIDE, 9))
    return pids


def wireguard(network: Network, _code: Code, stack: ExitStack) -> list[int]:
    """With the longest packets that IPv4 allows it."""

    def call(command: str, text: str = "") -> str:
        return subprocess.check_output(command.split(), input=text, text=True).strip()

    secrets, pids = [call("wg genkey") for _ in range(2)], []
    ends = ((network.world, WORLD_INSIDE, ISLAND), (network.island, ISLAND_INSIDE, WORLD))
    for number, (namespace, inside, peer) in enumerate(ends):
        name = f"wg{os.getpid()}-{number}"  # its control socket is in the machine's own folder
        control = Path(f"/var/run/wireguard/{name}.sock")
        stack.callback(control.unlink, missing_ok=True)
        pids.append(start(stack, namespace, f"env WG_PROCESS_FOREGROUND=1 wireguard-go {name}").pid)
        time.sleep(0.5)
        settings = f"peer {call('wg pubkey', secrets[1 - number])} allowed-ips 0.0.0.0/0"
        settings += f" endpoint {peer.address}:7373"
        call(f"wg set {name} listen-port 7373 private-key /dev/stdin {settings}", secrets[number])
        with namespace.entered(), IPRoute() as kernel:
            index = socket.if_nametoindex(name)
            kernel.addr("add", index=index, address=inside, prefixlen=30)
            kernel.link("set", index=index, mtu=1440, state="up")
    return pids


TUNNELS: dict[str, Tunnel] = {
    "Burette, `adaptive`": lambda network, _code, stack: burette("adaptive", network, None, stack),
    "Burette, `coded`": partial(burette, "coded"),
    "tinyfecVPN, mode 0 (its default)": partial(tinyfec, 0),
    "tinyfecVPN, mode 1": partial(tinyfec, 1),
}


def start(stack: ExitStack, namespace: Namespace, command: str) -> "subprocess.Popen[bytes]":
    with namespace.entered():
        process = stack.enter_context(spawn(command.split(), stdout=subprocess.DEVNULL))
    stack.callback(process.kill)
    return process


@contextmanager
def cabled(offloads: bool) -> Iterator[Network]:
    with closing(Namespace()) as world, closing(Namespace()) as island:
        far_end = {"ifname": HOST_INTERFACE, "net_ns_fd": island.fd}
        with world.entered(), IPRoute() as kernel:
            kernel.link("add", ifname=HOST_INTERFACE, kind="veth", peer=far_end)
        for namespace, host in ((world, WORLD), (island, ISLAND)):
            with namespace.entered(), IPRoute() as kernel:
                index = socket.if_nametoindex(HOST_INTERFACE)
                kernel.link("set", index=index, state="up")
                kernel.addr("add", index=index, address=host.address, prefixlen=24)
                if not offloads:
                    switch_off(HOST_INTERFACE, "tx-udp-segmentation")
        yield Network(world, island)


@contextmanager
def emulated(*settings: str, offloads: bool = False) -> Iterator[Network]:
    scenario = load_scenario("meo-320", settings)
    with (
        closing(Namespace()) as middle,
        middle.entered(),
        host_pair(scenario, offloads=offloads) as network,
        running_chain(scenario, Mode.PLAIN, WORLD.interface, ISLAND.interface),
    ):
        yield network


def cpu_seconds(pids: list[int]) -> float:
    stats = [Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split() for pid in pids]
    return sum(int(stat[11]) + int(stat[12]) for stat in stats) / os.sysconf("SC_CLK_TCK")


def link_bytes(network: Network) -> int:
    with network.world.entered(), IPRoute() as kernel:
        (link,) = kernel.get_links(socket.if_nametoindex(HOST_INTERFACE))
    return int(link.get_attr("IFLA_STATS64")["tx_bytes"])


def one_flow(tunnel: Tunnel, code: Code, path: NetworkMaker, seconds: int) -> Speed:
    with path() as network, ExitStack() as stack:
        pids = tunnel(network, code, stack)
        start(stack, network.island, f"iperf3 -s -B {ISLAND_INSIDE}")
        time.sleep(0.3)
        before_s, before_bytes = cpu_seconds(pids), link_bytes(network)
        with network.world.entered():
            client = f"iperf3 -c {ISLAND_INSIDE} -C cubic -t {seconds} -J"
            output = subprocess.check_output(client.split(), timeout=seconds + 60)
        received = json.loads(output)["end"]["sum_received"]
        used_s = cpu_seconds(pids) - before_s
        cost = (link_bytes(network) - before_bytes) / received["bytes"]
        return Speed(received["bits_per_second"] / 1e9, received["bytes"] * 8 / 1e9 / used_s, cost)


def medians(turns: Iterable[Sequence[float]]) -> list[float]:
    return [statistics.median(values) for values in zip(*turns, strict=True)]


def in_turn(flows: Sequence[Callable[[], Speed]]) -> list[Speed]:
    turns = [[flow() for flow in flows] for _ in range(TURNS)]
    return [Speed(*medians(map(astuple, runs))) for runs in zip(*turns, strict=True)]


def stream(network: Network, address: str, seconds: int) -> tuple[float, list[float], float]:
    """The share lost, each one-way delay in microseconds, and link bytes for each byte sent."""
    with network.world.entered():
        sender = socket.socket(type=socket.SOCK_DGRAM)
    with network.island.entered():
        receiver = socket.socket(type=socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
    with sender, receiver:
        receiver.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
        receiver.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 1 << 28)  # holds the whole stream
        receiver.bind((address, 5001))
        sent, before_bytes = seconds * 1000 * DATAGRAMS_A_MILLISECOND, link_bytes(network)
        started_s = time.monotonic()
        for number in range(sent):
            due_s = started_s + number / DATAGRAMS_A_MILLISECOND / 1000
            time.sleep(max(due_s - time.monotonic(), 0))
            sender.sendto(time.time_ns().to_bytes(DATAGRAM_BYTES), (address, 5001))
        time.sleep(0.3)
        delays_us = {}
        with suppress(BlockingIOError):
            while True:
                data, ((_, _, stamp),), _, _ = receiver.recvmsg(DATAGRAM_BYTES, 64)
                whole_s, rest_ns = struct.unpack("qq", stamp)
                delays_us[data] = (whole_s * 10**9 + rest_ns - int.from_bytes(data)) / 1000
    cost = (link_bytes(network) - before_bytes) / (sent * DATAGRAM_BYTES)
    return 1 - len(delays_us) / sent, list(delays_us.values()), cost


def prepare(*programs: str) -> None:
    page.require(*programs, root=True)
    leave_host_network()


def rival_version() -> str:
    usage = subprocess.run(["tinyvpn", "--help"], capture_output=True, text=True).stdout
    return f"tinyfecVPN {usage.partition('git version: ')[2][:7]}"


def throughput(options: Options) -> Table:
    prepare("iperf3", *([] if options.alone else ["tinyvpn"]))

    def rows() -> Iterator[Row]:
        for mode, code, offloads in THROUGHPUT_ROWS:
            modes = () if options.alone else (0, 1) if code else (0,)
            tunnels = [partial(burette, mode), *(partial(tinyfec, each) for each in modes)]
            flow = partial(
                one_flow, code=code, path=partial(cabled, offloads), seconds=options.seconds
            )
            ours, *rivals = in_turn([partial(flow, tunnel) for tunnel in tunnels])
            name = f"`{mode}`, {code[0]}+{code[1]}" if code else f"`{mode}`"
            beside = [UNMEASURED] * 3
            if rivals:
                theirs = max(rivals, key=lambda speed: speed.gbps_per_core)
                beside = [*theirs.cells, f"{ours.gbps_per_core / theirs.gbps_per_core:.1f}"]
            yield [name, "on" if offloads else "off", *ours.cells, *beside]

    headings = ["mode", "UDP offloads", "Burette, Gb/s", "for each core"]
    headings += ["tinyfecVPN, Gb/s", "for each core", "ratio for each core"]
    note = f"medians of three runs of {options.seconds} s"
    if options.alone:
        return Table(headings, rows(), note, incomplete="--alone leaves tinyfecVPN out")
    return Table(headings, rows(), f"{note}; {rival_version()}")


def beside_wireguard(options: Options) -> Table:
    prepare("iperf3", "wireguard-go", "wg")
    fast = partial(emulated, "link.rate=10 Gb/s", "link.delay=1 ms", offloads=True)
    paths: dict[str, NetworkMaker] = {
        "veth": partial(cabled, True),
        "veth, no UDP offloads": partial(cabled, False),
        "emulated": fast,
        "emulated, 1% loss": partial(fast, "link.loss=1%"),
    }

    tunnels = (partial(burette, "adaptive"), wireguard)
    speeds = in_turn(
        [
            partial(one_flow, each, None, path, options.seconds)
            for path in paths.values()
            for each in tunnels
        ]
    )

    def row(name: str, ours: Speed, theirs: Speed) -> Row:
        ratios = (ours.gbps / theirs.gbps, ours.gbps_per_core / theirs.gbps_per_core)
        cost = f"{ours.link_bytes_per_byte:.2f}, {theirs.link_bytes_per_byte:.2f}"
        return [name, *ours.cells, *theirs.cells, *(f"{ratio:.2f}" for ratio in ratios), cost]

    headings = ["link", "`adaptive`, Gb/s", "for each core", "wireguard-go, Gb/s"]
    headings += [
        "for each core",
        "ratio",
        "ratio for each core",
        "link bytes for each byte, of each",
    ]
    version = subprocess.getoutput("wireguard-go --version").splitlines()[0]
    note = f"medians of three runs of {options.seconds} s; {version}"
    return Table(headings, map(row, paths, speeds[::2], speeds[1::2]), note)


def datagrams(_options: Options) -> Table:
    prepare("tinyvpn")
    tunnels = {"none": None} | TUNNELS

    def across(path: NetworkMaker, tunnel: Tunnel | None, seconds: int) -> Sequence[float]:
        with path() as network, ExitStack() as stack:
            if tunnel:
                tunnel(network, STREAM_CODE, stack)
            address = ISLAND_INSIDE if tunnel else ISLAND.address
            lost, delays_us, cost = stream(network, address, seconds)
        return statistics.median(delays_us), statistics.quantiles(delays_us, n=20)[-1], lost, cost

    def rows() -> Iterator[Row]:
        veth = partial(cabled, True)
        lossy = partial(emulated, "link.delay=5 ms", f"link.loss={LOSS}", "link.up.loss=0%")
        turns = [[across(veth, each, 2) for each in tunnels.values()] for _ in range(TURNS)]
        for (name, tunnel), runs in zip(tunnels.items(), zip(*turns, strict=True), strict=True):
            median, p95, _, _ = medians(runs)
            _, _, lost, cost = across(lossy, tunnel, 8 if tunnel else 2)
            yield [name, f"{median:,.0f}", f"{p95:,.0f}", f"{lost:.2%}", f"{cost:.3f}"]

    headings = ["tunnel", "median delay, µs", "p95, µs", "residual loss"]
    note = f"delays are medians of three runs; {rival_version()}"
    return Table([*headings, "link bytes for each byte"], rows(), note)


def restarts(_options: Options) -> Table:
    prepare()
    with emulated("link.delay=300 ms") as network, ExitStack() as stack:
        world, island = start_ends("coded", network, (60, 6), stack)
        traffic = stack.enter_context(checked_traffic(network, 2e6))
        killed = {"world end": [world], "island end": [island], "both": [world, island]}
        cells = []
        for ends in killed.values():
            time.sleep(2)
            started_s = time.monotonic()
            for end in ends:
                end.kill()
                end.start()
            marks = {way: traffic.datagrams(way)["sent"] for way in WAYS}
            while any(traffic.datagrams(way)["reached"] <= marks[way] for way in WAYS):
                if time.monotonic() > started_s + 60:
                    raise TimeoutError("traffic did not resume")
                time.sleep(0.01)
            cells.append(f"{time.monotonic() - started_s:.1f}")
    return Table(["killed", *killed], [["seconds until traffic flows both ways", *cells]])


SECTIONS = {
    "wireguard": beside_wireguard,
    "throughput": throughput,
    "datagrams": datagrams,
    "restarts": restarts,
}

if __name__ == "__main__":
    parser = page.arguments(__doc__, SECTIONS)
    parser.add_argument("--seconds", type=int, default=3, help="the length of each TCP flow")
    parser.add_argument("--alone", action="store_true", help="print throughput with no rival")
    page.run(__file__, SECTIONS, parser.parse_args())
