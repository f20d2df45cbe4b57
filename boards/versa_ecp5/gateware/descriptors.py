"""Lets all of the descriptor rings share two queues, and sorts their words into runs.

A frame can pass through four rings, and each is in another row of the DRAM. Taken as they come,
small frames' descriptors would cost more time than the frames.
"""

from collections.abc import Sequence

from litex.gen import LiteXModule
from migen import (
    Array,
    Cat,
    If,
    Mux,
    Record,
    Signal,
    bits_for,
    log2_int,
)

from boards.versa_ecp5.gateware.crossings import add_ram
from boards.versa_ecp5.gateware.queues import QUEUE_WORDS, READS, WRITES, ReadQueue, WriteQueue

_RUN_WORDS = 16
_RUN_BITS = log2_int(_RUN_WORDS)


class Descriptors(LiteXModule):
    """Sweeps the rings for writes and then for reads, each time once the last sweep is finished.

    So a write counts as done as soon as it is swept: no read can overtake it.
    """

    def __init__(self, writers: Sequence[Record], readers: Sequence[Record]) -> None:
        self._rings = rings = len(writers)
        assert rings * _RUN_WORDS <= QUEUE_WORDS, "a sweep of writes must fit an empty queue"
        writes, reads = Record(WRITES), Record(READS)
        self.write_queue, self.read_queue = WriteQueue(writes), ReadQueue(reads)
        self._ring, self._writing = ring, writing = Signal(bits_for(rings)), Signal()
        more_writes, more_reads = self._write(writers, writes), self._read(readers, reads)
        self.sync.core += If(
            ring == rings,
            If(self.write_queue.idle & self.read_queue.idle, ring.eq(0), writing.eq(~writing)),
        ).Elif(~more_writes & ~more_reads, ring.eq(ring + 1))

    def _write(self, writers: Sequence[Record], shared: Record) -> Signal:
        """The rings take turns, a cycle each, to add a word to their runs."""
        store, fetch = add_ram(
            self, len(shared.addr) + len(shared.data), QUEUE_WORDS, "core", "core"
        )
        turn, place, more = Signal(max=self._rings), Signal(_RUN_BITS + 1), Signal()
        lengths = Array(Signal(_RUN_BITS + 1) for _ in writers)
        length, longer = Signal.like(place), Signal.like(place)
        offered = Array(writers)[turn]
        self.comb += [
            length.eq(lengths[turn]),
            longer.eq(length + 1),
            store.adr.eq(Cat(length[:_RUN_BITS], turn)),
            store.dat_w.eq(Cat(offered.addr, offered.data)),
            store.we.eq(~length[-1]),
            more.eq(self._writing & (self._ring != self._rings) & (place != lengths[self._ring])),
            fetch.adr.eq(Cat(place[:_RUN_BITS], self._ring)),
            Cat(shared.addr, shared.data).eq(fetch.dat_r),
        ]
        self.sync.core += [
            turn.eq(Mux(turn == self._rings - 1, 0, turn + 1)),
            place.eq(Mux(more, place + 1, 0)),
            shared.valid.eq(more),
        ]
        for number, (writer, held) in enumerate(zip(writers, lengths, strict=True)):
            swept = self._writing & (self._ring == number)
            self.comb += writer.ready.eq((turn == number) & ~held[-1] & ~swept)
            self.sync.core += [
                writer.done.eq(swept & more),
                If(swept & ~more, held.eq(0)).Elif(writer.valid & writer.ready, held.eq(longer)),
            ]
        return more

    def _read(self, readers: Sequence[Record], shared: Record) -> Signal:
        """No ring refuses an answer."""
        store, fetch = add_ram(self, len(self._ring), QUEUE_WORDS, "core", "core")
        queue = self.read_queue
        self.comb += [
            shared.valid.eq(~self._writing & Array([*(r.valid for r in readers), 0])[self._ring]),
            shared.addr.eq(Array(readers)[self._ring].addr),
            shared.rsp_ready.eq(1),
            store.adr.eq(queue.asked.value),
            store.dat_w.eq(self._ring),
            store.we.eq(queue.asked.step),
            fetch.adr.eq(queue.reported.value),
        ]
        for number, reader in enumerate(readers):
            self.comb += [
                reader.ready.eq(~self._writing & (self._ring == number) & shared.ready),
                reader.rsp_valid.eq(shared.rsp_valid & (fetch.dat_r == number)),
                reader.rsp_data.eq(shared.rsp_data),
            ]
        return shared.valid
