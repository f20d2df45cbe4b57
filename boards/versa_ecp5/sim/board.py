"""The simulated board, as its owner meets it: a serial port and two Ethernet cables."""

import json
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from boards.versa_ecp5.sim.build import build
from burette.devices.board import Board
from burette.devices.native import NativeProgram
from burette.devices.serial_bus import SerialBus
from burette.settings.modes import Mode
from burette.settings.scenario import Scenario
from burette.testbed.board import board_config

BYTE_NS = 8
FRAMING_BYTES = 24  # preamble, check sequence and gap

_PREAMBLE = bytes([0x55] * 7 + [0xD5])
_GAP_BYTES = 12
_LEAST_FRAME_BYTES = 60
_INPUT = {"down": 0, "up": 1}  # the world port, and the island port


class Timed(NamedTuple):
    time_ns: int
    frame: bytes


class WireError(Exception):
    """The board sent what Ethernet does not allow."""


class SimulatedBoard(NativeProgram):
    """Its time passes only in `run` and while the serial port is busy."""

    def __init__(self, design: str = "link") -> None:
        program = build(design)
        folder = program.parents[1]
        super().__init__(str(program))
        clocks = json.loads((folder / "clocks.json").read_text())
        hertz = {f"{name}_hz": clocks[f"{name}_clk"] for name in ("eth", "sys", "core")}
        self.serial_port = self.call("start", folder=folder, baud=clocks["baud"], **hertz)["serial"]
        self._has_memory = False
        self._free_ns = dict.fromkeys(_INPUT, 0)

    def apply(self, scenario: Scenario, mode: Mode = Mode.PLAIN) -> None:
        """As `burette board --once`, but it tests the memory only the first time."""
        with self.device() as board:
            board.start(board_config(scenario, mode, board.description))
        for way in _INPUT:
            while self.call("take", port=_INPUT[way]):
                pass  # a restart can cut a frame short

    @contextmanager
    def device(self) -> Iterator[Board]:
        with SerialBus(self.serial_port) as bus:
            board = Board(bus)
            if not self._has_memory:
                board.start_memory()
                self._has_memory = True
            yield board

    def counters(self) -> dict[str, dict[str, int]]:
        with self.device() as board:
            return board.counters()

    @property
    def now_ns(self) -> int:
        return self.run(0)

    def run(self, until_ns: int) -> int:
        return self.numbers("run", until_ns=until_ns)["now_ns"]

    def send(self, way: str, frames: Iterable[Timed], damaged: bool = False) -> list[Timed]:
        """Each starts at its time, or when the cable is free. The result has the times they end."""
        sent = []
        for time_ns, frame in frames:
            wire = _PREAMBLE + frame + (zlib.crc32(frame) ^ damaged).to_bytes(4, "little")
            reply = self.numbers("send", port=_INPUT[way], time_ns=time_ns, wire=wire)
            sent.append(Timed(reply["end_ns"], frame))
        return sent

    def take(self, way: str) -> list[Timed]:
        """The frames that have left since the last call, with the times at which they started."""
        frames = []
        while reply := self.call("take", port=1 - _INPUT[way]):
            start_ns, wire = int(reply["start_ns"]), bytes.fromhex(reply["wire"])
            frame = wire[len(_PREAMBLE) : -4]
            for fault, found in {
                "no preamble": not wire.startswith(_PREAMBLE),
                "too few bytes": len(frame) < _LEAST_FRAME_BYTES,
                "a wrong check sequence": wire[-4:] != zlib.crc32(frame).to_bytes(4, "little"),
                "too short a gap before it": start_ns < self._free_ns[way],
            }.items():
                if found:
                    raise WireError(f"{way}: the frame at {start_ns} ns has {fault}: {wire.hex()}")
            self._free_ns[way] = start_ns + (len(wire) + _GAP_BYTES) * BYTE_NS
            frames.append(Timed(start_ns, frame))
        return frames
