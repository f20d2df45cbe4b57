"""Queues in block RAM between the RTL's memory ports, in the core, and the memory's sequencer."""

from litex.gen import LiteXModule
from migen import Cat, If, Record, Signal, log2_int
from migen.genlib.cdc import MultiReg

from boards.versa_ecp5.gateware.crossings import Count, add_ram
from boards.versa_ecp5.gateware.sizes import ADDRESS_BITS, WORD_BITS

_REQUEST = [("valid", 1), ("ready", 1), ("addr", ADDRESS_BITS)]
WRITES = [*_REQUEST, ("data", WORD_BITS), ("done", 1)]
READS = [*_REQUEST, ("rsp_valid", 1), ("rsp_ready", 1), ("rsp_data", WORD_BITS)]

QUEUE_WORDS = 128
_SLOT_BITS = log2_int(QUEUE_WORDS)


class _Queue(LiteXModule):
    """Each request is asked, taken by the sequencer, finished, and reported to the RTL."""

    def __init__(self, port: Record) -> None:
        self.asked, self.reported = (Count(_SLOT_BITS + 1, "core") for _ in range(2))
        self.taken, self.finished = (Count(_SLOT_BITS + 1, "memory") for _ in range(2))
        self.selected, self.pending = Signal(), Signal()
        self.reportable, self.idle = Signal(), Signal()
        asked, finished = Signal.like(self.asked.gray), Signal.like(self.finished.gray)
        self.specials += MultiReg(self.asked.gray, asked, "memory")
        self.specials += MultiReg(self.finished.gray, finished, "core")
        self.comb += [
            port.ready.eq(self.asked.value != self.reported.value ^ QUEUE_WORDS),
            self.asked.step.eq(port.valid & port.ready),
            self.pending.eq(self.taken.gray != asked),
            self.reportable.eq(self.reported.gray != finished),
            self.idle.eq(self.asked.value == self.reported.value),
        ]
        self.address = self._hold(port.addr, self.taken, self.selected)

    def _hold(self, field: Signal, place: Count, wanted: Signal) -> Signal:
        """Keeps a field of each request. The result is the one at `place`, a cycle later.

        Unless it is wanted, it comes from a half of the RAM that stays zero. An OR then does the
        work of a multiplexer three times its size.
        """
        write, read = add_ram(self, len(field), 2 * QUEUE_WORDS, "core", "memory")
        self.comb += [
            write.adr.eq(self.asked.value[:_SLOT_BITS]),
            write.dat_w.eq(field),
            write.we.eq(self.asked.step),
            read.adr.eq(Cat(place.value[:_SLOT_BITS], ~wanted)),
        ]
        return read.dat_r


class WriteQueue(_Queue):
    def __init__(self, writes: Record) -> None:
        super().__init__(writes)
        self.word = self._hold(writes.data, self.finished, self.finished.step)
        self.comb += self.reported.step.eq(self.reportable), writes.done.eq(self.reportable)


class ReadQueue(_Queue):
    def __init__(self, reads: Record) -> None:
        super().__init__(reads)
        write, read = add_ram(self, WORD_BITS, QUEUE_WORDS, "memory", "core")
        self.word = write.dat_w
        self.comb += [
            write.adr.eq(self.finished.value),
            write.we.eq(self.finished.step),
            read.adr.eq(self.reported.value),
            read.re.eq(~reads.rsp_valid | reads.rsp_ready),
            self.reported.step.eq(read.re & self.reportable),
            reads.rsp_data.eq(read.dat_r),
        ]
        self.sync.core += If(read.re, reads.rsp_valid.eq(self.reportable))
