"""The titrator on BMv2 beside the RTL's, in the same run."""

import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import page
from attempts import INVALID, first_valid
from page import UNMEASURED, Options, Skipped, Table
from scapy.utils import RawPcapReader

from burette.devices.host import Host
from burette.errors import BuretteError
from burette.experiments.results import Run
from burette.experiments.tcp import run_experiment
from burette.experiments.validity import counter_faults
from burette.settings.loading import load_scenario
from burette.settings.modes import Mode
from burette.settings.scenario import Scenario
from burette.settings.units import nanoseconds
from burette.testbed.bmv2 import check_tools, real_time_priority, titrating_switch
from burette.testbed.chain import Chain, Counters, host_mtu_bytes
from burette.testbed.namespaces import Namespace, leave_host_network, set_sysctl
from burette.testbed.network import ISLAND, WORLD, add_cable, host_pair
from burette.testbed.traffic import TrafficGenerator

Trace = list[tuple[int, bytes]]  # nanoseconds since the first frame, and the frame

DRAIN_S = 4.0
TRACES = {
    "60+6": [],
    "60+30, 2 s timeout": ["coding.repair=30", "titrator.timeout=2s"],
}
COUNTS = {
    "source offered": ("down.titrator", "source_received_packets"),
    "source dropped by the titrator": ("down.titrator", "source_dropped_overflow_packets"),
    "dropped by the modem": ("down.link", "dropped_overflow_packets"),
    "repair forwarded": ("down.titrator", "repair_forwarded_packets"),
    "recovered": ("down.decoder", "recovered_packets"),
    "delivered": ("down.decoder", "delivered_packets"),
}
_LONG_FLOWS = ["traffic.channels=0", "traffic.bulk=false"]
LOADS = {
    "60 channels and a bulk flow": [],
    "one flow": [*_LONG_FLOWS, "traffic.flows=[{}]"],
    "one flow beside another subscriber's twenty": [
        *_LONG_FLOWS,
        f"traffic.flows=[{'{subscriber = 1}, ' * 20}{{subscriber = 2}}]",
    ],
}
RATES = {32: "geo-32", 48: "geo-32", 64: "geo-64", 96: "geo-64", 128: "meo-160", 160: "meo-160"}
RATES |= {240: "meo-320", 320: "meo-320"}


@contextmanager
def private_network() -> Iterator[None]:
    with closing(Namespace()) as namespace, namespace.entered():
        yield


class RecordingChain(Chain):
    def stages(self, way: str) -> list[str]:
        stages = super().stages(way)
        if way == "down":
            stages.insert(stages.index("down.titrator"), "recorder")
        return stages


def record(scenario: Scenario, file: Path) -> None:
    """What real TCP offers the downlink's RTL titrator."""
    with host_pair(scenario, host_mtu_bytes(Mode.TITRATED)) as network, Host() as host:
        host.add_capture("recorder", file, snap_bytes=2048)
        chain = RecordingChain(host, scenario, Mode.TITRATED)
        chain.connect("down", WORLD.interface, ISLAND.interface)
        chain.connect("up", ISLAND.interface, WORLD.interface)
        chain.start()
        with TrafficGenerator(network, scenario) as traffic:
            traffic.start_probes()
            traffic.start_channels()
            traffic.start_bulk_flow()
            time.sleep(scenario.traffic.duration)
        if faults := counter_faults(chain.counters()):
            raise BuretteError(f"The recording is invalid: {faults[0]}.")


def read_trace(file: Path) -> Trace:
    with RawPcapReader(str(file)) as reader:
        tick_ns = 1 if reader.nano else 1000
        frames = [(stamp.sec * 10**9 + stamp.usec * tick_ns, frame) for frame, stamp in reader]
    return [(time_ns - frames[0][0], frame) for time_ns, frame in frames]


def recorded(scenario: Scenario) -> Trace:
    with TemporaryDirectory() as folder, private_network():
        record(scenario, Path(folder, "trace.pcap"))
        return read_trace(Path(folder, "trace.pcap"))


def through_rtl(scenario: Scenario, trace: Trace) -> Counters:
    """In virtual time."""
    with Host() as host:
        chain = Chain(host, scenario, Mode.TITRATED)
        chain.stages("down")
        host.add_path("replay", ["down.titrator", "down.link", "down.decoder"])
        host.replay("replay", trace, trace[-1][0] + nanoseconds(DRAIN_S))
        return chain.counters()


def through_bmv2(scenario: Scenario, trace: Trace) -> tuple[Counters, list[str]]:
    """In real time, with the same link and decoder behind the switch."""
    set_sysctl("net.ipv6.conf.default.disable_ipv6", 1)  # or the kernel adds frames of its own
    for cable in (("player", "in"), ("out", "modem"), ("decoded", "nowhere")):
        add_cable(*cable)
    with (
        titrating_switch(scenario, {"down": ("in", "out")}) as switch,
        Host() as host,
        socket.socket(socket.AF_PACKET, socket.SOCK_RAW) as player,
        real_time_priority(),
    ):
        chain = Chain(host, scenario, Mode.CODED)
        chain.stages("down")
        host.add_path("replay", ["down.link", "down.decoder"], ("modem", "decoded"))
        chain.start()
        player.bind(("player", 0))
        start_ns = time.monotonic_ns()
        for time_ns, frame in trace:
            if (wait_ns := start_ns + time_ns - time.monotonic_ns()) > 0:
                time.sleep(wait_ns / 1e9)
            player.send(frame)
        time.sleep(DRAIN_S)
        received = host.path_counters("replay")["received_frames"]
        faults = switch.faults({"down": len(trace)}, {"down": received})
        return chain.counters() | {"down.titrator": switch.counters()["down"]}, faults


def require_bmv2() -> str:
    """Returns its name and version."""
    try:
        check_tools()
    except BuretteError as error:
        raise Skipped(str(error).rstrip(".")) from None
    return f"BMv2 {subprocess.getoutput('simple_switch_grpc --version').strip()}"


def trace_table(options: Options) -> Table:
    version = require_bmv2()
    leave_host_network()
    seconds = options.seconds or 60
    headings, columns, faults = ["packets"], [], []
    for title, overrides in TRACES.items():
        scenario = load_scenario("geo-16", [*overrides, f"traffic.duration={seconds}s"])
        trace = recorded(scenario)
        with private_network():
            bmv2, bmv2_faults = through_bmv2(scenario, trace)
        headings += [f"{title}: RTL", "BMv2"]
        columns += [through_rtl(scenario, trace), bmv2]
        faults += bmv2_faults
    rows = (
        [name, *(f"{counters[stage][counter]:,}" for counters in columns)]
        for name, (stage, counter) in COUNTS.items()
    )
    return Table(
        headings, rows, f"recordings of {seconds} s; {version}", incomplete="; ".join(faults)
    )


def run(preset: str, mode: Mode, target: str, seconds: int, *overrides: str) -> Run:
    settings = [f"titrator.target={target}", f"traffic.duration={seconds}s", *overrides]
    return run_experiment(load_scenario(preset, settings), mode)


def tcp_table(options: Options) -> Table:
    version = require_bmv2()
    seconds = options.seconds or 120
    runs = {
        name: first_valid(partial(run, "geo-16", mode, target, seconds))
        for name, mode, target in (
            ("`coded`", Mode.CODED, "rtl"),
            ("`titrated`, RTL", Mode.TITRATED, "rtl"),
            ("`titrated`, BMv2", Mode.TITRATED, "bmv2"),
        )
    }
    coded = runs["`coded`"]
    rows = (
        [name, f"{each.goodput_bps / 1e6:.1f}", f"{each.repair_ratio / coded.repair_ratio:.1%}"]
        if each and coded
        else [name, INVALID, INVALID]
        for name, each in runs.items()
    )
    headings = ["mode", "goodput, Mb/s", "repair, as a share of `coded`'s"]
    return Table(headings, rows, f"one run of {seconds} s; {version}")


def adaptive_row(result: Run | None) -> list[str]:
    if not result:
        return [INVALID] * 6

    def ms(seconds: float | None) -> str:
        return f"{1e3 * seconds:.0f}" if seconds else UNMEASURED

    share = result.flows[-1].goodput_bps / result.goodput_bps if len(result.flows) > 1 else 0
    return [
        f"{result.goodput_bps / 1e6:.1f}",
        ms(result.data_delay_p95_s),
        ms(result.short_flow_p95_s),
        f"{result.call_loss_ratio or 0:.2%}",
        ms(result.call_delay_p99_s),
        f"{share:.0%}" if share else UNMEASURED,
    ]


def adaptive_table(options: Options) -> Table:
    version = require_bmv2()
    seconds = options.seconds or 120
    rows = (
        [load, name, *adaptive_row(first_valid(attempt))]
        for load, overrides in LOADS.items()
        for name in ("RTL", "BMv2")
        for settings in [("traffic.calls=1", *overrides)]
        for attempt in [partial(run, "geo-16", Mode.ADAPTIVE, name.lower(), seconds, *settings)]
    )
    headings = ["load, with a call", "queue", "goodput, Mb/s", "p95 data delay, ms"]
    headings += ["short flows, p95, ms", "call loss", "call p99, ms", "the one flow's share"]
    return Table(headings, rows, f"one run of {seconds} s; {version}")


def rate_table(options: Options) -> Table:
    version = require_bmv2()
    seconds = options.seconds or 15
    row = [f"none up to {max(RATES)}", ""]
    for rate_mbps, preset in RATES.items():
        overrides = (f"link.rate={rate_mbps} Mb/s", "traffic.warmup=5s")
        if faults := run(preset, Mode.TITRATED, "bmv2", seconds, *overrides).faults:
            row = [str(rate_mbps), faults[0]]
            break
    return Table(["first invalid run, Mb/s", "cause"], [row], f"runs of {seconds} s; {version}")


SECTIONS = {"trace": trace_table, "tcp": tcp_table, "adaptive": adaptive_table, "rate": rate_table}

if __name__ == "__main__":
    parser = page.arguments(__doc__, SECTIONS)
    parser.add_argument("--seconds", type=int, help="the length of each run")
    page.run(__file__, SECTIONS, parser.parse_args())
