"""Two gateways across a link, with a load and a call each way, in virtual time."""

import struct
from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass, field
from math import inf

from scapy.utils import RawPcapReader

from burette.devices.host import Host
from burette.settings.loading import load_scenario
from burette.settings.modes import Mode
from burette.testbed.chain import Chain

WAYS = ("down", "up")
LOAD, CALL = 1, 2
LOAD_BYTES, CALL_BYTES = 1444, 200
_STEP_S = 0.05
_HEAD = struct.Struct("!14sBBHIBBH8sHHHHd")  # its payload starts with the time at which it was sent
_ETHERNET = bytes.fromhex("020000000002 020000000001 0800")
_ADDRESSES = bytes([198, 18, 0, 1, 198, 18, 0, 2])


def _frame(port, size, time_s):
    ip = (0x45, 0, size, 0, 64, 17, 0, _ADDRESSES)
    return _HEAD.pack(_ETHERNET, *ip, port, port, size - 20, 0, time_s).ljust(14 + size, b"\0")


@dataclass
class Way:
    """What happened in one direction. Times are in seconds."""

    calls_sent: list = field(default_factory=list)
    arrivals: dict = field(default_factory=lambda: defaultdict(list))  # sent and arrived, by port
    samples: list = field(default_factory=list)  # a time, and the link's and sender's counters

    def goodput_bps(self, start, end):
        arrived = sum(start <= time < end for _, time in self.arrivals[LOAD])
        return 8 * LOAD_BYTES * arrived / (end - start)

    def call_delay(self, start=0, end=inf, percent=95):
        delays = sorted(came - sent for sent, came in self.arrivals[CALL] if start <= sent < end)
        return delays[(len(delays) - 1) * percent // 100]

    def calls_lost(self, start=0, end=inf):
        came = {sent for sent, _ in self.arrivals[CALL]}
        return sum(start <= sent < end and sent not in came for sent in self.calls_sent)

    def series(self, name, start=0, end=inf):
        return [counters[name] for time, counters in self.samples if start <= time < end]

    def at(self, name, time):
        return self.samples[bisect_left(self.samples, time, key=lambda each: each[0])][1][name]

    def rise(self, name, start, end):
        return self.at(name, end) - self.at(name, start)


def cross(folder, seconds, load_bps, *overrides, scenario="geo-16", mode=Mode.TUNNEL):
    """`load_bps` never backs off. It is a rate, or a function of the time, or a pair of those.

    Unless the overrides say otherwise, the gateways are told nothing of the rate.
    """
    settings = load_scenario(scenario, ["adaptive.rate=unknown", *overrides])
    loads = dict(
        zip(WAYS, load_bps if isinstance(load_bps, tuple) else [load_bps] * 2, strict=True)
    )
    ways, due = {way: Way() for way in WAYS}, {way: {LOAD: 0.0, CALL: 0.003} for way in WAYS}

    def offered(way, until):
        frames, rate = [], loads[way] if callable(loads[way]) else lambda _: loads[way]
        while (time := due[way][LOAD]) < until:
            due[way][LOAD] += 8 * LOAD_BYTES / rate(time) if rate(time) else _STEP_S
            frames += [(time, _frame(LOAD, LOAD_BYTES, time))] * bool(rate(time))
        while (time := due[way][CALL]) < until:
            due[way][CALL] += 0.02
            ways[way].calls_sent.append(time)
            frames.append((time, _frame(CALL, CALL_BYTES, time)))
        return [(round(time * 1e9), frame) for time, frame in sorted(frames)]

    with Host() as host:
        chain = Chain(host, settings, mode)
        for way in WAYS:
            host.add_capture(f"{way}.out", folder / way, snap_bytes=_HEAD.size, live=False)
            host.add_path(way, [*chain.stages(way), f"{way}.out"])
            host.replay(way, [], 0)
        chain.start_timetables(start_ns=0)
        for step in range(1, round(seconds / _STEP_S) + 1):
            until = step * _STEP_S
            for way in WAYS:
                host.replay(way, offered(way, until), round(until * 1e9) - 1)
            for way in WAYS:
                counters = host.stage_counters(f"{way}.link")
                for part in ("decoder", "encoder") if mode.adapts else ():
                    counters |= host.stage_counters(f"{way}.{part}")
                ways[way].samples.append((until, counters))
        for way in WAYS:
            host.replay(way, [], round((seconds + 3) * 1e9))
    for way in WAYS:
        with RawPcapReader(str(folder / way)) as reader:
            for frame, meta in reader:
                *_, port, _, _, sent = _HEAD.unpack(frame)
                ways[way].arrivals[port].append((sent, meta.sec + meta.usec / 1e9))
    return list(ways.values())
