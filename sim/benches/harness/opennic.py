"""Plays OpenNIC's shell round the plugin: its clocks, resets, registers and streams."""

import logging
import random
from collections import deque
from collections.abc import Iterable
from fractions import Fraction
from math import ceil, inf
from typing import Self

import cocotb
from cocotb.clock import Clock
from cocotb.task import bridge
from cocotb.triggers import ClockCycles, RisingEdge

from burette.devices.opennic import Card
from burette.devices.titrator import TitratorConfig

from .block import Registers
from .signals import CYCLE_NS, drive
from .simulator import HERE, RTL, Design
from .streams import beats_of, pauses

PLUGIN = RTL.parent / "boards" / "opennic"
DESIGN = Design(
    "opennic_boxes",
    (
        *(PLUGIN / "rtl" / name for name in (PLUGIN / "rtl" / "sources.f").read_text().split()),
        HERE / "opennic_boxes.vlt",
        HERE / "opennic_boxes.sv",
    ),
    includes=(PLUGIN / "box_250mhz",),
)

WORD_BYTES = 64
WIRE_BYTES = 24  # that Ethernet adds to a frame: preamble, FCS and gap
_WIRE_BYTES_PER_CYCLE = Fraction(100, 8) * CYCLE_NS
_FIELDS = {"tdata": 512, "tkeep": 64, "tlast": 1, "tuser_size": 16}
_OUTPUT_FIELDS = _FIELDS | {"tuser_src": 16, "tuser_dst": 16}
_QUIET_CYCLES = 200  # more than the longest frame spends inside


class Side:
    """A CMAC port or a physical function. Its lists count cycles, at each frame's last beat."""

    def __init__(self, shell: "Shell", bit: int):
        self.mask = 1 << bit  # in tuser_src and tuser_dst
        self.peer: Side | None = None
        self.frames: list[bytes] = []
        self.sent_at: list[int] = []
        self.received_at: list[int] = []
        self.refused_beats = 0
        self.input_pauses, self.output_pauses = pauses(False), pauses(False)
        self.waiting: deque[tuple[int, tuple]] = deque()  # each beat, and its earliest cycle
        self._shell = shell
        self._partial = b""
        self._sizes: set[int] = set()
        self._offered = self._stalled = None

    def send(self, frames: Iterable[bytes], ethernet: bool = True):
        """Each frame comes as a 100 Gb/s wire finishes it, or else with no idle cycle at all."""
        wire_bytes = 0
        for frame in frames:
            wire_bytes += (len(frame) + WIRE_BYTES) * ethernet
            cycle = self._shell.cycle + ceil(wire_bytes / _WIRE_BYTES_PER_CYCLE)
            for index, beat in enumerate(beats_of(frame, WORD_BYTES)):
                # The plugin may rely on the size at a first beat only.
                size = random.getrandbits(16) if index else len(frame)
                self.waiting.append((cycle, (*beat, size)))

    def forget(self):
        self.frames, self.sent_at, self.received_at = [], [], []

    def offer(self, was_ready: bool) -> tuple | None:
        """The beat for the next cycle."""
        if self._offered and not was_ready:
            self.refused_beats += 1
            return self._offered
        if self._offered and self.waiting.popleft()[1][2]:
            self.sent_at.append(self._shell.cycle)
        is_due = self.waiting and self.waiting[0][0] <= self._shell.cycle
        self._offered = self.waiting[0][1] if is_due and not next(self.input_pauses) else None
        return self._offered

    def take(self, beat: tuple | None, ready: bool):
        assert self._stalled in (None, beat), "a beat changed while it waited"
        self._stalled = None if ready else beat
        if not (beat and ready):
            return
        data, keep, last, size, source, destination = beat
        assert self.peer, "a frame went to a function that is no side"
        assert (source, destination) == (self.peer.mask, self.mask)
        length = size - len(self._partial) if last else WORD_BYTES
        assert 0 < length <= WORD_BYTES, "tuser_size is not the frame's"
        assert keep == (1 << length) - 1, "tkeep and tuser_size differ"
        self._partial += data.to_bytes(WORD_BYTES, "little")[:length]
        self._sizes.add(size)
        if last:
            assert len(self._sizes) == 1, "tuser_size changed within a frame"
            self.frames.append(self._partial)
            self.received_at.append(self._shell.cycle)
            self._partial, self._sizes = b"", set()


class _Streams:
    """The shell packs like streams side by side, in one set of signals."""

    def __init__(self, box, inward: str, outward: str, sides: list[Side]):
        self._sides = sides
        self._inputs = [(box[f"{inward}_{name}"], bits) for name, bits in _FIELDS.items()]
        self._outputs = [(box[f"{outward}_{name}"], bits) for name, bits in _OUTPUT_FIELDS.items()]
        self._in_valid, self._in_ready = box[f"{inward}_tvalid"], box[f"{inward}_tready"]
        self._out_valid, self._out_ready = box[f"{outward}_tvalid"], box[f"{outward}_tready"]
        self._in_valid.value = self._out_ready.value = self._offering = self._taking = 0

    def step(self) -> bool:
        """Call it at each clock edge. True if a beat is on its way."""
        valid, taking = int(self._out_valid.value), 0
        words = [(int(signal.value), bits) for signal, bits in self._outputs] if valid else []
        for lane, side in enumerate(self._sides):
            beat = tuple(word >> lane * bits & (1 << bits) - 1 for word, bits in words)
            side.take(beat if valid >> lane & 1 else None, self._taking >> lane & 1)
            taking |= (not next(side.output_pauses)) << lane
        if taking != self._taking:
            self._out_ready.value = self._taking = taking

        ready = int(self._in_ready.value) if self._offering else 0
        offers = [side.offer(ready >> lane & 1) for lane, side in enumerate(self._sides)]
        beats = {lane: beat for lane, beat in enumerate(offers) if beat}
        if beats:
            for field, (signal, bits) in enumerate(self._inputs):
                signal.value = sum(beat[field] << lane * bits for lane, beat in beats.items())
        if (offering := sum(1 << lane for lane in beats)) != self._offering:
            self._in_valid.value = self._offering = offering
        return bool(valid or offering)


class Shell:
    def __init__(self, top, ports: int = 2):
        logging.getLogger("cocotb").setLevel(logging.WARNING)
        self.box = top[f"ports_{ports}"]
        self.cycle = self._busy_at = 0
        self._ports = [Side(self, 6 + port) for port in range(ports)]
        self._functions = [Side(self, function) for function in range(2)]
        self.world = self._ports[0] if ports == 2 else self._functions[0]
        self.island, self.spare_function = self._ports[-1], self._functions[1]
        self.world.peer, self.island.peer = self.island, self.world
        self.sides = (self.world, self.island)

    async def power_up(self) -> Self:
        box = self.box
        drive(box, internal_box_rstn=0, mod_rstn=0)
        self.registers = Registers(box, box.axil_aclk)
        streams = [
            _Streams(box, "s_axis_adap_rx_250mhz", "m_axis_adap_tx_250mhz", self._ports),
            _Streams(box, "s_axis_qdma_h2c", "m_axis_qdma_c2h", self._functions),
        ]
        Clock(box.axis_aclk, CYCLE_NS, "ns").start()
        Clock(box.axil_aclk, 2 * CYCLE_NS, "ns").start()
        await ClockCycles(box.axil_aclk, 100)
        box.internal_box_rstn.value = 1
        await self.pulse_reset()
        cocotb.start_soon(self._run(streams))
        self.card = await bridge(Card)(self.registers, "the card", inf)
        return self

    async def pulse_reset(self):
        """The shell's handshake: one cycle low, and then it waits for every done."""
        await RisingEdge(self.box.axil_aclk)
        self.box.mod_rstn.value = 0xFFFE
        await RisingEdge(self.box.axil_aclk)
        self.box.mod_rstn.value = 0xFFFF
        await RisingEdge(self.box.axil_aclk)
        assert self.box.mod_rst_done.value == 0xFFFE
        while self.box.mod_rst_done.value != 0xFFFF:
            await RisingEdge(self.box.axil_aclk)

    async def apply(self, configs: dict[str, TitratorConfig]) -> int:
        return await bridge(self.card.apply)(configs)

    async def counters(self) -> dict[str, dict[str, int]]:
        """Packet counts above 0."""
        return {
            way: {
                name.removesuffix("_packets"): count
                for name, count in counters.items()
                if count and name.endswith("_packets")
            }
            for way, counters in (await bridge(self.card.counters)()).items()
        }

    def be_rough(self):
        for side in self.sides:
            side.input_pauses, side.output_pauses = pauses(True), pauses(True)

    async def wait(self, cycles: int):
        await ClockCycles(self.box.axis_aclk, cycles)

    async def settle(self, quiet_cycles: int = _QUIET_CYCLES):
        """Until everything has been sent, and nothing has moved for a while."""
        while any(side.waiting for side in (*self._ports, *self._functions)) or (
            self.cycle - self._busy_at < quiet_cycles
        ):
            await self.wait(8)

    async def _run(self, streams: list[_Streams]):
        edge = RisingEdge(self.box.axis_aclk)
        while True:
            await edge
            self.cycle += 1
            if sum(group.step() for group in streams):
                self._busy_at = self.cycle
