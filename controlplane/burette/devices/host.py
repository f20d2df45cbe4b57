"""Assembles stages into paths in the real-time host (host/apps/chain), and reads their counters."""

import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from ipaddress import IPv4Address, ip_address
from itertools import chain, islice
from pathlib import Path

from burette.devices.code import Code, Regulation, fresh_numbering
from burette.devices.link import Link, LinkConfig, _reserved_bytes
from burette.devices.memory import check_available, peak_resident_bytes
from burette.devices.native import NativeProgram, split_numbers
from burette.devices.titrator import Titrator, TitratorConfig

Histogram = dict[int, int]  # nanoseconds to count

_WRITES_IN_A_REQUEST = 4096
_TITRATOR_RESERVE_BYTES = 8_000_000  # a larger one takes the rest as it fills


@dataclass(frozen=True)
class Usage:
    time_s: float
    cpu_s: float
    peak_memory_bytes: int


@dataclass(frozen=True)
class Outer:
    """The addresses of an encoder's own packets."""

    source: IPv4Address
    destination: IPv4Address
    port: int

    def numbers(self) -> dict[str, int]:
        return {name: int(value) for name, value in asdict(self).items()}


@dataclass(frozen=True)
class _Registers:
    host: "Host"
    stage: str

    def read(self, addresses: Sequence[int]) -> list[int]:
        reply = self.host.call("read", stage=self.stage, addresses=list(addresses))
        return split_numbers(reply["values"])

    def write(self, address: int, value: int) -> None:
        reply = self.host.numbers("write", stage=self.stage, address=address, value=value)
        self.host._written_ns[self.stage] = reply["time_ns"]


class Host(NativeProgram):
    """The host opens interfaces in the network namespace in which it was started."""

    def __init__(self) -> None:
        super().__init__("burette-host")
        self._blocks: dict[str, Link | Titrator] = {}
        self._lines: dict[str, list[str]] = {}  # of each terrestrial stage
        self._written_ns: dict[str, int] = {}

    def add_link(self, name: str, config: LinkConfig, later: Sequence[LinkConfig] = ()) -> None:
        reserved_bytes = _reserved_bytes([config, *later])
        check_available(name, reserved_bytes)
        self._add(name, "link", memory_bytes=reserved_bytes)
        link = self._blocks[name] = Link(_Registers(self, name))
        link.start(config, later)

    def add_terrestrial(
        self,
        name: str,
        lines: Sequence[LinkConfig | None],
        routes: Mapping[str, int],
        server_is_source: bool,
    ) -> None:
        """Each address has one of the lines, by default the first. None is a line with no delay."""
        names = [f"{name}.{number}" if line else "none" for number, line in enumerate(lines)]
        configs = {label: line for label, line in zip(names, lines, strict=True) if line}
        check_available(name, sum(_reserved_bytes([config]) for config in configs.values()))
        for label, config in configs.items():
            self.add_link(label, config)
        self._lines[name] = list(configs)
        self._add(name, "terrestrial", lines=names, server_is_source=server_is_source)
        for address, number in routes.items():
            self.call("route", stage=name, address=ip_address(address).packed, line=number)

    def add_titrator(self, name: str, config: TitratorConfig) -> None:
        check_available(name, config._held_bytes)
        self._add(name, "titrator", memory_bytes=min(config.memory_bytes, _TITRATOR_RESERVE_BYTES))
        titrator = self._blocks[name] = Titrator(_Registers(self, name))
        titrator.start(config)

    def add_encoder(self, name: str, code: Code, outer: Outer, chip: Path | None = None) -> None:
        """`chip` is a library with the chip's kernels, to take the place of the host's."""
        self._add(name, "encoder", chip=chip or "", **_sending(code, outer))

    def add_decoder(self, name: str, code: Code, outer: Outer, chip: Path | None = None) -> None:
        self._add(name, "decoder", chip=chip or "", **code.arguments(), **outer.numbers())

    def add_adaptive_sender(
        self, name: str, titrator: str, regulation: Regulation, code: Code, outer: Outer
    ) -> None:
        """It takes the titrator's place in a path, and replaces the code with its own."""
        arguments = asdict(regulation) | _sending(code, outer)
        self._add(name, "adaptive_sender", stage=titrator, **arguments)

    def add_tunnel_sender(
        self,
        name: str,
        titrator: str,
        regulation: Regulation,
        sealing: Mapping[str, object],
        outer: Outer,
    ) -> None:
        """An adaptive sender that seals all it sends. `sealing` is from `sealing_arguments`."""
        arguments = {**asdict(regulation), **sealing, **outer.numbers()}
        self._add(name, "tunnel_sender", stage=titrator, **arguments)

    def add_adaptive_receiver(self, name: str, sender: str, outer: Outer) -> None:
        """`sender` is at the same end of the link."""
        self._add(name, "adaptive_receiver", sender=sender, **outer.numbers())

    def add_delay_meter(self, start: str, end: str, packets_in_flight: int) -> None:
        """Two stages. The histogram named `end` gets each data packet's time between them."""
        self._add(start, "delay_start", packets=packets_in_flight)
        self._add(end, "delay_end", start=start)

    def add_census(self, name: str) -> None:
        self._add(name, "census")

    def add_capture(self, name: str, file: Path, snap_bytes: int, live: bool = True) -> None:
        """A live capture has wall-clock times; any other has the times that frames were fed."""
        epoch_ns = time.time_ns() - time.monotonic_ns() if live else 0
        self._add(name, "capture", file=file, snap_bytes=snap_bytes, epoch_ns=epoch_ns)

    def add_path(
        self,
        name: str,
        stages: Sequence[str],
        interfaces: tuple[str, str] | None = None,
        ring_frames: int = 4096,
        joins: bool = False,
    ) -> None:
        """Frames come in on the first interface and leave by the second, or else are fed.

        With `joins`, a flow's packets that are due together leave as one segmentation frame.
        """
        ends = dict(zip(("input", "output"), map(Path, interfaces or ()), strict=False))
        self.call(
            "path",
            path=name,
            stages=list(stages),
            ring_frames=ring_frames,
            joins=int(joins),
            **ends,
        )

    def schedule(self, block: str, writes: Iterable[tuple[int, int, int]]) -> None:
        """Each write is an offset in nanoseconds, an address and a value, in order of time."""
        remaining = iter(writes)
        while batch := list(islice(remaining, _WRITES_IN_A_REQUEST)):
            self.call("schedule", stage=block, writes=",".join(map(str, chain(*batch))))

    def play(self, block: str, start_ns: int, period_ns: int = 0) -> None:
        self.call("play", stage=block, start_ns=start_ns, period_ns=period_ns)

    def schedule_rates(self, sender: str, steps: Iterable[tuple[int, int]]) -> None:
        """For a gateway that is told the rate. Each step is an offset in nanoseconds and a rate."""
        remaining = iter(steps)
        while batch := list(islice(remaining, _WRITES_IN_A_REQUEST)):
            self.call("schedule_rates", stage=sender, steps=list(chain(*batch)))

    def play_rates(self, sender: str, start_ns: int, period_ns: int = 0) -> None:
        self.call("play_rates", stage=sender, start_ns=start_ns, period_ns=period_ns)

    def start(self, slack_ns: int, patience_ns: int) -> bool:
        """Goes live, as event_loop.hpp describes. True if the host got real-time priority."""
        reply = self.numbers("start", slack_ns=slack_ns, patience_ns=patience_ns)
        return bool(reply["real_time_priority"])

    def replay(self, path: str, frames: Iterable[tuple[int, bytes]], until_ns: int) -> None:
        """Runs a path that has no interfaces in virtual time. Each frame comes with its time.

        Two paths that share an adaptive gateway run in step once both have been replayed, if only
        until 0: neither passes a report's time until the other has been replayed that far.
        """
        self.call_each("feed", ({"path": path, "time_ns": t, "frame": f} for t, f in frames))
        self.call("advance", path=path, time_ns=until_ns)

    def stage_counters(self, name: str) -> dict[str, int]:
        if name in self._lines:
            totals: Counter[str] = Counter()
            for line in self._lines[name]:
                totals.update(self.stage_counters(line))
            return dict(totals)
        if name in self._blocks:
            return self._blocks[name].counters()
        return self.numbers("counters", stage=name)

    def counted_ns(self, block: str) -> int:
        """After `stage_counters`: the instant to which they belong, in the block's own time."""
        return self._written_ns[block]

    def tunnel_counters(self, sender: str) -> dict[str, int]:
        """What a tunnel sender's end counts beyond its gateway, by "part.name"."""
        return self.numbers("tunnel_counters", stage=sender)

    def path_counters(self, name: str) -> dict[str, int]:
        return self.numbers("counters", path=name)

    def take_histogram(self, name: str) -> Histogram:
        """What was counted since the last call. "lateness" covers every frame sent."""
        bins = split_numbers(self.call("histogram", name=name)["bins"])
        return dict(zip(bins[::2], bins[1::2], strict=True))

    def usage(self) -> Usage:
        reply = self.numbers("usage")
        return Usage(reply["time_ns"] / 1e9, reply["cpu_ns"] / 1e9, peak_resident_bytes(self.pid))

    def codec_form(self) -> str:
        return self.call("codec")["form"]

    def _add(self, name: str, kind: str, **arguments: object) -> None:
        self.call("stage", name=name, kind=kind, **arguments)


def _sending(code: Code, outer: Outer) -> dict[str, int]:
    return code.arguments() | fresh_numbering() | outer.numbers()
