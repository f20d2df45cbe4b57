"""A gigabit port's two halves, between a PHY's bytes and the core's AXI-Stream words.

Each half stores a whole frame before it passes it on. So the 125 MHz side never has to wait, and
is a fixed pipeline with no ready signal: short paths are what closes timing in a full FPGA.
"""

from liteeth.mac.crc import LiteEthMACCRC32, LiteEthMACCRCEngine
from litex.gen import LiteXModule
from litex.soc.interconnect import stream
from migen import Array, Cat, If, Mux, Record, Signal, log2_int
from migen.genlib.cdc import MultiReg

from boards.versa_ecp5.gateware.crossings import SharedCount, add_ram, async_fifo, delays
from boards.versa_ecp5.gateware.sizes import (
    LEAST_FRAME_BYTES,
    MAX_FRAME_BYTES,
    WORD_BITS,
    WORD_BYTES,
)

BYTES = [("valid", 1), ("data", 8)]
WORDS = [("data", WORD_BITS), ("keep", WORD_BYTES)]

_PREAMBLE, _DELIMITER = 0x55, 0xD5
_PREAMBLE_BYTES, _CHECK_BYTES, _GAP_BYTES = 8, 4, 12
_LANE_BITS = log2_int(WORD_BYTES)
_INDEX_BITS = log2_int(MAX_FRAME_BYTES)
_BUFFER_WORDS = 2 * MAX_FRAME_BYTES // WORD_BYTES
_POINTER_BITS = log2_int(_BUFFER_WORDS) + 1


class _FrameBuffer(LiteXModule):
    """A ring of frames that start at whole words, and the index of each one's last byte."""

    def __init__(self, writer: str, reader: str, lane_bits: int = 0) -> None:
        self.write, self.read = add_ram(self, WORD_BITS, _BUFFER_WORDS, writer, reader, lane_bits)
        self.ends = async_fifo([("index", _INDEX_BITS)], 16, writer, reader)
        self.freed = SharedCount(_POINTER_BITS, reader, writer)
        self.comb += self.read.adr.eq(self.freed.value)


def _crc_engine() -> LiteEthMACCRCEngine:
    return LiteEthMACCRCEngine(8, LiteEthMACCRC32.width, LiteEthMACCRC32.polynom)


class Receiver(LiteXModule):
    def __init__(self, domain: str) -> None:
        self.wire = wire = Record(BYTES)
        self.source = stream.Endpoint(WORDS)
        self.open = Signal()  # from any domain
        self.damaged = Signal()  # a wrong check sequence or length
        self.missed = Signal()  # no room
        self.buffer = buffer = _FrameBuffer(domain, "core", lane_bits=8)
        self.crc = crc = _crc_engine()
        sync = getattr(self.sync, domain)

        is_open, hunting, in_frame, taking = Signal(), Signal(), Signal(), Signal()
        self.specials += MultiReg(self.open, is_open, domain)
        data = delays(sync, wire.data, 1 + _CHECK_BYTES + 1)
        found = hunting & (wire.data == _DELIMITER)
        # A byte is stored once four more have followed it, which leaves out the check sequence.
        followed, storing, intact = Signal(_CHECK_BYTES - 1), Signal(), Signal()
        filled = Signal()
        self.comb += crc.data.eq(data[1])
        sync += [
            hunting.eq(Mux(wire.valid, hunting & ~found, is_open)),
            in_frame.eq(wire.valid & (in_frame | found)),
            taking.eq(wire.valid & in_frame),
            crc.crc_prev.eq(Mux(taking, crc.crc_next, LiteEthMACCRC32.init)),
            intact.eq(crc.crc_prev == LiteEthMACCRC32.check),
            Cat(followed, filled).eq(Mux(taking, Cat(1, followed), 0)),
        ]
        self.comb += storing.eq(taking & filled)

        start, address, used = (Signal(_POINTER_BITS) for _ in range(3))
        index, last_index = Signal(_INDEX_BITS + 1), Signal(_INDEX_BITS)
        long_enough, too_long, crowded, overrun = Signal(), Signal(), Signal(), Signal()
        took = delays(sync, taking, 2)
        ended, ends = took[2] & ~took[1], buffer.ends.sink
        sound = intact & long_enough & ~too_long
        fits = ~overrun & ends.ready
        lanes = Cat(index[:_LANE_BITS] == lane for lane in range(WORD_BYTES))
        self.comb += [
            buffer.write.adr.eq(address),
            buffer.write.dat_w.eq(Cat([data[-1]] * WORD_BYTES)),
            ends.index.eq(last_index),
        ]
        sync += [
            index.eq(Mux(storing, index + 1, 0)),
            address.eq(start + index[_LANE_BITS:_INDEX_BITS]),
            used.eq(address - buffer.freed.seen),
            crowded.eq(used >= _BUFFER_WORDS - 4),  # early, since it is a few cycles old
            buffer.write.we.eq(Mux(storing & ~crowded & ~overrun, lanes, 0)),
            If(
                storing,
                last_index.eq(index),
                long_enough.eq(long_enough | (index == LEAST_FRAME_BYTES - 1)),
                too_long.eq(too_long | index[-1]),
                overrun.eq(overrun | crowded),
            ),
            If(ended, Cat(long_enough, too_long, overrun).eq(0)),
            self.damaged.eq(ended & ~sound),
            self.missed.eq(ended & sound & ~fits),
            ends.valid.eq(ended & sound & fits),
            If(ends.valid, start.eq(start + last_index[_LANE_BITS:] + 1)),
        ]
        self._unload()

    def frame_bytes(self) -> Signal:
        """The length of the frame whose word is at `source`."""
        length, ends = Signal(_INDEX_BITS + 1), self.buffer.ends.source
        self.sync.core += If(self.buffer.read.re, length.eq(ends.index + 1))
        return length

    def _unload(self) -> None:
        source, buffer, ends = self.source, self.buffer, self.buffer.ends.source
        word = Signal(_INDEX_BITS - _LANE_BITS)
        last = word == ends.index[_LANE_BITS:]
        self.comb += [
            buffer.read.re.eq(~source.valid | source.ready),
            buffer.freed.step.eq(buffer.read.re & ends.valid),
            ends.ready.eq(buffer.read.re & last),
            source.data.eq(buffer.read.dat_r),
        ]
        self.sync.core += If(
            buffer.read.re,
            source.valid.eq(ends.valid),
            source.last.eq(last),
            source.keep.eq(Cat(~last | (ends.index[:_LANE_BITS] >= n) for n in range(WORD_BYTES))),
            If(ends.valid, word.eq(Mux(last, 0, word + 1))),
        )


class Transmitter(LiteXModule):
    """Takes frames of the lengths that a Receiver passes."""

    def __init__(self, domain: str) -> None:
        self.sink = stream.Endpoint(WORDS)
        self.wire = wire = Record(BYTES)
        self.buffer = buffer = _FrameBuffer("core", domain)
        self.crc = crc = _crc_engine()
        self._load()
        sync = getattr(self.sync, domain)

        # `busy` lasts a cycle for each of the frame's bytes. All else is timed by its past.
        busy, idle, left = Signal(), Signal(), Signal(_INDEX_BITS + 1)
        was = delays(sync, busy, _PREAMBLE_BYTES + _CHECK_BYTES + _GAP_BYTES - 2)
        ends = buffer.ends.source
        starting = idle & ends.valid
        sync += [
            idle.eq(~starting & ~busy & ~was[-1]),
            ends.ready.eq(starting),
            busy.eq(starting | (busy & ~left[-1])),
            left.eq(Mux(busy, left, ends.index) - 1),
        ]

        # From a byte's address to the byte takes four cycles.
        reading, more = was[_PREAMBLE_BYTES - 4], was[_PREAMBLE_BYTES - 5]
        lane = Signal(_LANE_BITS)
        lanes = delays(sync, lane, 3)
        word, quarter, byte = (Signal(bits, reset_less=True) for bits in (WORD_BITS, 32, 8))
        self.comb += [
            buffer.freed.step.eq(reading & ((lane == WORD_BYTES - 1) | ~more)),
            crc.data.eq(byte),
        ]
        sync += [
            lane.eq(Mux(reading, lane + 1, 0)),
            word.eq(buffer.read.dat_r),
            quarter.eq(Array(word[n : n + 32] for n in range(0, WORD_BITS, 32))[lanes[2][2:]]),
            byte.eq(Array(quarter[n : n + 8] for n in range(0, 32, 8))[lanes[3][:2]]),
        ]

        in_frame = was[_PREAMBLE_BYTES]
        preamble = Mux(was[_PREAMBLE_BYTES - 1], _DELIMITER, _PREAMBLE)
        check = ~crc.crc_prev[24:][::-1]
        sync += [
            # Shifting the check sequence out leaves the ones that the next frame starts from.
            crc.crc_prev.eq(Mux(in_frame, crc.crc_next, Cat(0xFF, crc.crc_prev[:24]))),
            wire.valid.eq(busy | was[_PREAMBLE_BYTES + _CHECK_BYTES]),
            wire.data.eq(Mux(in_frame, byte, Mux(busy, preamble, check))),
        ]

    def _load(self) -> None:
        sink, buffer, ends = self.sink, self.buffer, self.buffer.ends.sink
        address, used = Signal(_POINTER_BITS), Signal(_POINTER_BITS)
        word, last_lane = Signal(_INDEX_BITS - _LANE_BITS), Signal(_LANE_BITS)
        self.comb += [
            used.eq(address - buffer.freed.seen),
            sink.ready.eq(~used[-1] & ends.ready),
            buffer.write.we.eq(sink.valid & sink.ready),
            buffer.write.adr.eq(address),
            buffer.write.dat_w.eq(sink.data),
            *(If(sink.keep[lane], last_lane.eq(lane)) for lane in range(WORD_BYTES)),
            ends.valid.eq(buffer.write.we & sink.last),
            ends.index.eq(Cat(last_lane, word)),
        ]
        self.sync.core += If(
            buffer.write.we, address.eq(address + 1), word.eq(Mux(sink.last, 0, word + 1))
        )
