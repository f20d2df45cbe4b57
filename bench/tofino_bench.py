"""What it costs on Tofino if the shaper charges for repair dropped in egress.

No Tofino takes part. Recordings of real TCP go through a model of the meter, the two queues and
the shaper, with and without that charge, and through the RTL.
"""

import math
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial

import page
from page import UNMEASURED, Options, Table
from switch_bench import Trace, recorded, through_rtl

from burette.devices.tofino.links import (
    BRIDGE_BYTES,
    CELL_BYTES,
    FRAMING_BYTES,
    TofinoLink,
    gap_bytes,
    link_of,
)
from burette.settings.loading import load_scenario
from burette.settings.units import nanoseconds
from burette.testbed.namespaces import leave_host_network

# With this overhead the RTL and the shaper charge the same for a packet, but for the bridge header.
ETHERNET = f"link.overhead={FRAMING_BYTES} B"
TRACES = {
    "60+6": [],
    "60+30": ["coding.repair=30"],
    "60+30, 2 s timeout": ["coding.repair=30", "titrator.timeout=2s"],
    "60+30, 100 ms timeout": ["coding.repair=30", "titrator.timeout=100ms"],
}
SOURCE, REPAIR = 0x10, 0x11  # the first byte of the coding header
_AT_ONCE = 3  # slow links leave room for several testbeds
_UDP, _CODING = 34, 42  # offsets in the testbed's frames


@dataclass(frozen=True)
class Packet:
    arrival_s: float
    queued_bytes: int
    kind: int | None
    size: int  # of its generation, if it is repair
    tag: bytes


def packets_of(trace: Trace, link: TofinoLink) -> Iterator[Packet]:
    for time_ns, frame in trace:
        coded = len(frame) >= _CODING + 8 and frame[
            _UDP + 2 : _UDP + 4
        ] == link.coded_port.to_bytes(2)
        kind, size = frame[_CODING : _CODING + 2] if coded else (None, 0)
        queued_bytes = len(frame) - 14 + FRAMING_BYTES + BRIDGE_BYTES
        yield Packet(time_ns / 1e9, queued_bytes, kind, size, frame[_CODING + 4 : _CODING + 8])


class Model:
    """One direction, with exact token buckets, no shortage of slots, and an ideal code."""

    def __init__(self, link: TofinoLink, charges_for_drops: bool) -> None:
        self._link, self._charges_for_drops = link, charges_for_drops
        self._gap_bytes = gap_bytes([link])
        self._shock_absorber: deque[Packet] = deque()
        self._redundancy: deque[Packet] = deque()
        self._redundancy_cells = 0
        # When each token bucket will be full again.
        self._meter_s = self._shaper_s = self._now_s = 0.0
        self._entered: Counter[bytes] = Counter()
        self._left: Counter[bytes] = Counter()
        self._sources: Counter[bytes] = Counter()
        self._sizes: dict[bytes, int] = {}
        self.counts: Counter[str] = Counter()
        self.wasted_s = 0.0

    def play(self, trace: Trace) -> None:
        for packet in packets_of(trace, self._link):
            self._drain(until_s=packet.arrival_s)
            self._now_s = packet.arrival_s
            self._arrive(packet)
        self._drain(until_s=math.inf)
        self.counts["recovered"] = sum(
            size - self._sources[tag]
            for tag, size in self._sizes.items()
            if self._left[tag] >= size
        )

    def _arrive(self, packet: Packet) -> None:
        link = self._link
        if packet.kind == REPAIR:
            if self._entered[packet.tag] >= packet.size + link.margin:
                self.counts["repair_dropped_refused"] += 1
                return
            self._entered[packet.tag] += 1
            if self._redundancy_cells + _cells(packet) > link.redundancy_cells:
                self.counts["repair_dropped_overflow"] += 1
                return
            self._redundancy_cells += _cells(packet)
            self._redundancy.append(packet)
            return
        full_s = max(self._meter_s, self._now_s) + self._time_s(packet, link.meter_kbps)
        if full_s - self._now_s > link.queue_bytes * 8 / (link.meter_kbps * 1000):
            self.counts["source_dropped_overflow"] += packet.kind == SOURCE
            return
        self._meter_s = full_s
        self._entered[packet.tag] += packet.kind == SOURCE
        self._shock_absorber.append(packet)

    def _drain(self, until_s: float) -> None:
        link = self._link
        burst_s = link.burst_bytes * 8 / (link.shaper_kbps * 1000)
        while queue := self._shock_absorber or self._redundancy:
            turn_s = max(self._now_s, self._shaper_s - burst_s)
            if turn_s > until_s:
                return
            self._now_s, packet = turn_s, queue.popleft()
            time_s = self._time_s(packet, link.shaper_kbps)
            if not self._depart(packet):
                time_s *= self._charges_for_drops
                self.wasted_s += time_s
            self._shaper_s = max(self._shaper_s, turn_s) + time_s

    def _depart(self, packet: Packet) -> bool:
        if packet.kind == SOURCE:
            self._left[packet.tag] += 1
            self._sources[packet.tag] += 1
        if packet.kind != REPAIR:
            return True
        self._redundancy_cells -= _cells(packet)
        if self._now_s - packet.arrival_s > self._link.timeout_us / 1e6:
            fate = "dropped_stale"
        elif self._left[packet.tag] >= packet.size + self._link.margin:
            fate = "dropped_surplus"
        else:
            fate = "forwarded"
            self._left[packet.tag] += 1
            self._sizes[packet.tag] = packet.size
        self.counts[f"repair_{fate}"] += 1
        return fate == "forwarded"

    def _time_s(self, packet: Packet, rate_kbps: int) -> float:
        return (packet.queued_bytes + self._gap_bytes) * 8 / (rate_kbps * 1000)


def _cells(packet: Packet) -> int:
    return math.ceil(packet.queued_bytes / CELL_BYTES)


def compare(settings: list[str], seed: int) -> Counter[str]:
    """One recording's counts. Those of the model are with the charge, unless named `free`."""
    scenario = load_scenario("geo-16", [*settings, f"traffic.seed={seed}"])
    trace = recorded(scenario)
    rtl = through_rtl(scenario, trace)
    free, charged = (Model(link_of(scenario, "down", 0, 1), charges) for charges in (False, True))
    free.play(trace)
    charged.play(trace)
    return charged.counts + Counter(
        rtl_source_dropped=rtl["down.titrator"]["source_dropped_overflow_packets"],
        rtl_recovered=rtl["down.decoder"]["recovered_packets"],
        free_recovered=free.counts["recovered"],
        wasted_ns=nanoseconds(charged.wasted_s),
        recorded_ns=trace[-1][0],
    )


def column(recordings: list[Counter[str]]) -> dict[str, str]:
    def lost(counts: Counter[str]) -> float:
        return 1 - counts["recovered"] / counts["free_recovered"]

    total = sum(recordings, Counter[str]())
    shares = [lost(counts) for counts in recordings if counts["free_recovered"]]
    in_egress = total["repair_dropped_stale"] + total["repair_dropped_surplus"]
    dropped = (total["rtl_source_dropped"], total["source_dropped_overflow"])
    return {
        "source dropped: RTL; model": "; ".join(f"{count:,}" for count in dropped),
        "repair refused in ingress": f"{total['repair_dropped_refused']:,}",
        "repair dropped in egress": f"{in_egress:,}",
        "link time charged for that": f"{total['wasted_ns'] / total['recorded_ns']:.1%}",
        "recovered: RTL": f"{total['rtl_recovered']:,}",
        "recovered: model, no charge": f"{total['free_recovered']:,}",
        "recovered: model, with the charge": f"{total['recovered']:,}",
        "recoveries lost to the charge": f"{lost(total):.0%}" if shares else UNMEASURED,
        "in one recording": f"{min(shares):.0%} to {max(shares):.0%}" if shares else UNMEASURED,
    }


def charge(options: Options) -> Table:
    leave_host_network()
    shared = [ETHERNET, f"traffic.duration={options.seconds}s"]
    seeds = range(1, options.seeds + 1)
    with ProcessPoolExecutor(_AT_ONCE) as pool:
        columns = [
            column(list(pool.map(partial(compare, [*own, *shared]), seeds)))
            for own in TRACES.values()
        ]
    rows = ([name, *(each[name] for each in columns)] for name in columns[0])
    note = f"sums over {options.seeds} recordings of {options.seconds} s"
    return Table(["packets", *TRACES], rows, note)


SECTIONS = {"charge": charge}

if __name__ == "__main__":
    parser = page.arguments(__doc__, SECTIONS)
    parser.add_argument("--seconds", type=int, default=60, help="the length of each recording")
    parser.add_argument("--seeds", type=int, default=6, help="recordings for each column")
    page.run(__file__, SECTIONS, parser.parse_args())
