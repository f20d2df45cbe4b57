"""Builds and drives codec_driver, and checks on every run what must hold for any input."""

import fcntl
import os
import platform
import shlex
import struct
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

HLS = Path(__file__).resolve().parents[1]
# packages/tests/test_arm64.py sets these, and CXX, to test another processor's build.
MACHINE = os.environ.get("BURETTE_CODEC_MACHINE", platform.machine())
EMULATOR = shlex.split(os.environ.get("BURETTE_CODEC_EMULATOR", ""))
NEVER = 2**64 - 1
MS = 1_000_000
RECORD = struct.Struct("=QQQ")
PACKET, ADVANCE, NEXT_EVENT, COUNTER, CHANGE, HURRY, GATHER, LEND = range(8)


class Encoding(NamedTuple):
    size: int
    repair: int
    timeout_ns: int = NEVER
    run: int = 0
    generation: int = 0
    sequence: int = 0
    interleave: int = 1
    threshold_bytes: int = 0
    defer_generations: int = 0
    defer_ns: int = 0
    least_repair: int = 0
    window: int = 0


class Decoding(NamedTuple):
    in_order: bool
    max_wait_ns: int
    pace_bps: int = 0


class Hurry(NamedTuple):
    least_packets: int


# A packet at the time of the step before, a time to advance to, or a time with a packet, with
# new settings, with a call to hurry or with packets to lend.
Step = bytes | int | tuple[int, bytes | list[bytes] | Encoding | Decoding | Hurry]


def build(name: str, flags: str, *targets: str) -> Path:
    folder = HLS.parent / "build" / "codec" / (f"{name}-{MACHINE}" if EMULATOR else name)
    options = ["-GNinja", "-DBURETTE_TESTS=ON", f"-DCMAKE_CXX_FLAGS={flags} -Werror"]
    with _locked(folder):
        subprocess.run(["cmake", "-S", HLS, "-B", folder, *options], check=True)
        subprocess.run(["cmake", "--build", folder, "-j2", "--target", *targets], check=True)
    return folder


def build_as_shipped(*targets: str) -> Path:
    """Beside the library that `make build` has compiled, unless another processor's is wanted."""
    if EMULATOR:
        return build("optimized", "-O3", *targets)
    with _locked(folder := HLS.parent / "build" / "native"):
        subprocess.run(["cmake", "--build", folder, "-j2", "--target", *targets], check=True)
    return folder / "hls"


def _locked(folder: Path):
    """pytest's workers share the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = (folder / "lock").open("w")
    fcntl.flock(lock, fcntl.LOCK_EX)
    return lock


@dataclass
class Result:
    packets: list[bytes] = field(default_factory=list)
    times: list[int] = field(default_factory=list)
    next_events: list[int] = field(default_factory=list)  # after each step
    counters: dict[str, int] = field(default_factory=dict)

    @property
    def drops(self) -> dict[str, int]:
        return {
            name.removeprefix("dropped_"): count
            for name, count in self.counters.items()
            if name.startswith("dropped_") and count
        }


@dataclass(frozen=True)
class Codec:
    folder: Path
    form: str = "best"

    def command(self, program: str, *arguments: str | Path) -> list[str | Path]:
        return [*EMULATOR, self.folder / program, *arguments]

    def forms(self) -> list["Codec"]:
        names = subprocess.check_output(self.command("codec_driver", "forms"), text=True)
        return [replace(self, form=name) for name in names.split()]

    def encode(self, script: Iterable[Step], *settings: int, **named: int) -> Result:
        return self._play("encode", script, *Encoding(*settings, **named))

    def decode(
        self, script: Iterable[Step], max_wait_ns: int | None = None, pace_bps: int = 0
    ) -> Result:
        """Delivers in order if there is a `max_wait_ns`."""
        in_order = max_wait_ns is not None
        # At once, the wait must go unused.
        result = self._play("decode", script, in_order, max_wait_ns if in_order else MS, pace_bps)
        count = result.counters
        taken = count["source_packets"] + count["repair_packets"] + count["uncoded_packets"]
        assert count["received_packets"] == taken + sum(result.drops.values())
        assert count["delivered_packets"] == len(result.packets)
        assert (
            count["source_packets"] + count["recovered_packets"] + count["uncoded_packets"]
            == count["delivered_packets"] + count["waiting_packets"]
        )
        return result

    def _play(self, task: str, script: Iterable[Step], *settings: int) -> Result:
        records, kinds, now = [], [], 0
        for step in script:
            if isinstance(step, int):
                kind, now, packet = ADVANCE, step, b""
            else:
                kind, (now, packet) = PACKET, step if isinstance(step, tuple) else (now, step)
            if isinstance(packet, list):
                records += [RECORD.pack(GATHER, now, len(each)) + each for each in packet]
                kind, packet = LEND, b""
            elif not isinstance(packet, bytes):
                kind = HURRY if isinstance(packet, Hurry) else CHANGE
                packet = struct.pack(f"={len(packet)}Q", *packet)
            kinds.append(kind)
            records += [RECORD.pack(kind, now, len(packet)), packet]
        garbage_bytes = 2**26 if task == "decode" else 2**22  # an encoder seldom uses more
        process = subprocess.run(
            self.command("codec_driver", task, self.form, *(f"{value:d}" for value in settings)),
            input=b"".join(records),
            capture_output=True,
            # The stores start as garbage, so that nothing can count on their being zero.
            env=os.environ
            | {"ASAN_OPTIONS": f"max_malloc_fill_size={garbage_bytes}:detect_leaks=0"},
        )
        if process.returncode:
            raise RuntimeError(process.stderr.decode())
        result = _parse(process.stdout, kinds)
        assert result.times == sorted(result.times)
        assert result.counters.pop("allocations") == 0
        return result


def _parse(output: bytes, step_kinds: list[int]) -> Result:
    result, offset, promised = Result(), 0, NEVER
    while offset < len(output):
        kind, number, length = RECORD.unpack_from(output, offset)
        offset += RECORD.size + length
        data = output[offset - length : offset]
        if kind == PACKET:
            if step_kinds[len(result.next_events)] == ADVANCE:
                assert number >= promised, "a timer fired that next_event_ns did not announce"
            result.packets.append(data)
            result.times.append(number)
        elif kind == NEXT_EVENT:
            promised = number
            result.next_events.append(number)
        else:
            result.counters[data.decode()] = number
    return result
