"""Puts a tunnel across a bad emulated link, and keeps disturbing it.

Each round has a restart, a change of settings, and an outage. In adaptive mode the link also fades,
and the ends are not told. The world end is spared after the first three rounds, so that its memory
is watched over one long life.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from burette.experiments.soak.report import SoakReport
from burette.experiments.soak.traffic import WAYS, Traffic, checked_traffic
from burette.settings.keys import new_key
from burette.settings.loading import load_scenario
from burette.settings.modes import Mode
from burette.settings.scenario import Scenario
from burette.testbed.chain import running_chain
from burette.testbed.network import ISLAND, WORLD, Network, host_pair
from burette.testbed.tunnel_ends import ISLAND_INSIDE, WORLD_INSIDE, EndProcess

_LONGEST_ROUND_S = 30.0
_SHORTEST_JUDGED_ROUND_S = 15.0  # in a shorter one, the restart runs into the fade
_STALL_S = 30.0
_STREAM_STALL_S = 300.0  # TCP backs off for up to 120 s, and may then meet another outage
_SETTLING_S = 60.0
_LINK_HEADROOM = 1.4  # for headers, repair and the TCP stream
_FADED_SHARES = (0.5, 0.25, 0.7)  # of the datagrams' rate, so that they overload the link
_RATE_TOLERANCE = 0.2
_GENERATIONS_TO_WRAP = 100
_CODE_KEYS = ("generation", "repair", "interleave", "threshold", "defer")
# The share of the link's rate, and the code. The last overloads the titrator.
_CHANGES = (
    (1.0, (60, 6, 1, "0 B", "0 s")),
    (1.0, (8, 2, 8, "80 B", "0 s")),
    (0.95, (255, 30, 1, "0 B", "20 ms")),
    (0.75, (30, 15, 1, "0 B", "0 s")),
)


@dataclass(frozen=True)
class Soak:
    """A job for `run_isolated`. It stops at the first fault."""

    duration_s: float
    rate_bps: float
    folder: Path  # private, for the key and the logs
    mode: Mode = Mode.TITRATED  # of the world end

    def __call__(self, progress: Callable[[SoakReport], None]) -> SoakReport:
        scenario = self._link()
        with ExitStack() as stack:
            network = stack.enter_context(host_pair(scenario))
            chain = stack.enter_context(
                running_chain(scenario, Mode.PLAIN, WORLD.interface, ISLAND.interface)
            )
            world, island = (stack.enter_context(closing(end)) for end in self._ends(network))
            for step in (EndProcess.start, EndProcess.wait_until_up):
                step(world)
                step(island)
            traffic = stack.enter_context(checked_traffic(network, self.rate_bps))
            chain.start_timetables()
            return _Rounds(self, world, island, traffic, progress).play()

    @property
    def round_s(self) -> float:
        return min(_LONGEST_ROUND_S, self.duration_s / 3)

    @property
    def link_rate_bps(self) -> float:
        return round(self.rate_bps * _LINK_HEADROOM)

    def _faded_bps(self, number: int) -> int:
        """In the middle of that round."""
        return round(self.rate_bps * _FADED_SHARES[number % len(_FADED_SHARES)])

    def _schedule(self) -> Iterator[str]:
        for number in range(len(_FADED_SHARES)):
            changes = {0.8: f'outage = "{0.07 * self.round_s} s"'}
            if self.mode.adapts:
                changes[0.3] = f'rate = "{self._faded_bps(number)} b/s"'
                changes[0.6] = f'rate = "{self.link_rate_bps} b/s"'
            for share, change in changes.items():
                yield f'{{at = "{(number + share) * self.round_s} s", {change}}}'

    def _link(self) -> Scenario:
        return load_scenario(
            "meo-160",
            [
                f"link.rate={self.link_rate_bps} b/s",
                "link.loss=1%",
                "link.good_to_bad=0.05%",
                "link.bad_to_good=20%",
                "link.jitter=300 us",
                "link.reorder=true",
                f"link.schedule=[{', '.join(self._schedule())}]",
                f"link.period={len(_FADED_SHARES) * self.round_s} s",
            ],
        )

    def _ends(self, network: Network) -> tuple[EndProcess, EndProcess]:
        key_file = self.folder / "key"
        key_file.touch(mode=0o600)
        key_file.write_text(new_key())

        def end(name: str, *arguments: str) -> EndProcess:
            shared = (
                f"--key-file={key_file}",
                "--set=link.delay=60 ms",
                f"--set=tunnel.rekey={max(self.round_s / 3, 1)} s",
                f"--set=tunnel.first_generation={2**24 - _GENERATIONS_TO_WRAP}",
            )
            return EndProcess(getattr(network, name), [*arguments, *shared], self.folder / name)

        # The world end does not know its peer. With a fixed code it titrates and delivers at once,
        # and the island does the opposite of each.
        world = [f"--set=link.rate={self.link_rate_bps} b/s", "--set=titrator.margin=4"]
        coding = ("generation=20", "repair=4", "delivery=in-order", "wait=20 ms")
        island = [f"--set=coding.{setting}" for setting in coding]
        if self.mode.adapts:
            world, island = ["--mode=adaptive"], ["--mode=adaptive", "--island"]
        return (
            end("world", f"--local={WORLD.address}", f"--address={WORLD_INSIDE}/30", *world),
            end(
                "island",
                f"--local={ISLAND.address}",
                f"--peer={WORLD.address}",
                f"--address={ISLAND_INSIDE}/30",
                *island,
            ),
        )


class _Rounds:
    def __init__(
        self,
        soak: Soak,
        world: EndProcess,
        island: EndProcess,
        traffic: Traffic,
        progress: Callable[[SoakReport], None],
    ) -> None:
        self._soak = soak
        self._world = world
        self._island = island
        self._traffic = traffic
        self._progress = progress
        self._report = SoakReport()
        self._started_s = self._world_started_s = self._stream_moved_s = time.monotonic()

    def play(self) -> SoakReport:
        soak, report = self._soak, self._report
        first_victims = ([self._world], [self._island, self._world], [self._world, self._island])
        for number in count():
            if not self._watch_until((number + 0.1) * soak.round_s):
                break
            self._restart(first_victims[number] if number < 3 else [self._island])
            if not self._watch_until((number + 0.5) * soak.round_s):
                break
            self._judge_rate(number) if soak.mode.adapts else self._change_code(number)
            report.changes += 1
            if not self._watch_until((number + 0.9) * soak.round_s):
                break
            self._await_traffic("an outage")
        return report

    def _change_code(self, number: int) -> None:
        share, code = _CHANGES[number % len(_CHANGES)]
        self._world.change(
            *(f"coding.{key}={value}" for key, value in zip(_CODE_KEYS, code, strict=True)),
            f"link.rate={round(share * self._soak.link_rate_bps)} b/s",
        )

    def _judge_rate(self, number: int) -> None:
        """During a fade. Then the queue's sizes change under load."""
        found_bps = self._world.status()["rate_bps"] or 0
        error = abs(found_bps / self._soak._faded_bps(number) - 1)
        if self._soak.round_s >= _SHORTEST_JUDGED_ROUND_S:
            self._report.fades += 1
            self._report.missed_fades += error > _RATE_TOLERANCE
        self._world.change(f"adaptive.buffer={(60, 90)[number % 2]} ms")

    def _restart(self, ends: list[EndProcess]) -> None:
        for end in ends:
            end.kill()
        started_s = time.monotonic()
        for end in ends:
            end.start()
        for end in ends:
            end.wait_until_started()
        self._await_traffic("a restart")
        report = self._report
        report.restarts += len(ends)
        report.longest_resume_s = max(report.longest_resume_s, time.monotonic() - started_s)
        if self._world in ends:
            self._world_started_s = started_s
            report.settled_memory_bytes = report.peak_memory_bytes = 0

    def _await_traffic(self, cause: str) -> None:
        """Until a datagram that is sent from now on has arrived, in each direction."""
        deadline_s = time.monotonic() + _STALL_S
        marks = {way: self._traffic.datagrams(way)["sent"] for way in WAYS}
        while any(self._traffic.datagrams(way)["reached"] <= marks[way] for way in WAYS):
            self._world.check_running()
            self._island.check_running()
            if time.monotonic() > deadline_s:
                self._report.stalls.append(f"No traffic for {_STALL_S:.0f} s after {cause}.")
                return
            time.sleep(0.02)

    def _watch_until(self, until_s: float) -> bool:
        """False once the soak is over."""
        report, duration_s = self._report, self._soak.duration_s
        while True:
            self._sample()
            self._progress(report)
            if report.faults or report.elapsed_s >= duration_s:
                return False
            if report.elapsed_s >= until_s:
                return True
            time.sleep(min(1.0, min(until_s, duration_s) - report.elapsed_s))

    def _sample(self) -> None:
        report, traffic = self._report, self._traffic
        self._world.check_running()
        self._island.check_running()
        report.elapsed_s = time.monotonic() - self._started_s
        report.outages = int(report.elapsed_s / self._soak.round_s + 0.2)
        ways = [traffic.datagrams(way) for way in WAYS]
        total = {name: sum(way[name] for way in ways) for name in ways[0]}
        report.sent_packets, report.delivered_packets = total["sent"], total["delivered"]
        report.delivered_bytes, report.duplicate_packets = total["bytes"], total["duplicate"]
        if traffic.stream.delivered_bytes > report.stream_bytes:
            report.stream_bytes = traffic.stream.delivered_bytes
            self._stream_moved_s = time.monotonic()
        elif time.monotonic() - self._stream_moved_s > _STREAM_STALL_S:
            report.stalls.append(f"The TCP stream stood still for {_STREAM_STALL_S:.0f} s.")
        report.corrupt_packets = (
            total["corrupt"] + traffic.stream.corrupt_reads + traffic.damaged_packets()
        )

        counters = self._world.status()["counters"]
        report.recovered_packets = counters["decoder.recovered_packets"]
        report.handshakes = counters["channel.handshakes"]
        report.generation_wraps = (
            counters["encoder.generations"] - _GENERATIONS_TO_WRAP
        ) // 2**24 + 1
        report.sequence_wraps = counters["encoder.source_packets"] // 2**16

        report.peak_memory_bytes = max(report.peak_memory_bytes, self._world.allocated_bytes())
        report.memory_watch_s = max(time.monotonic() - self._world_started_s - _SETTLING_S, 0)
        if not report.memory_watch_s:
            report.settled_memory_bytes = report.peak_memory_bytes
