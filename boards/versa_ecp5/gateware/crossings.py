"""Carries counts, events and bus cycles from one clock domain to another."""

from litex.gen import LiteXModule
from litex.soc.interconnect import stream, wishbone
from migen import ClockDomainsRenamer, If, Signal
from migen.genlib.cdc import GrayCounter, GrayDecoder, MultiReg


def async_fifo(
    layout: list[tuple[str, int]], depth: int, writer: str, reader: str
) -> stream.AsyncFIFO:
    # Only the core's cycle is long enough for logic straight after a RAM.
    fifo = stream.AsyncFIFO(layout, depth, buffered=reader != "core")
    return ClockDomainsRenamer({"write": writer, "read": reader})(fifo)


class SharedCount(LiteXModule):
    """A counter, and a copy of it that lags by a few cycles of another domain."""

    def __init__(self, bits: int, owner: str, watcher: str) -> None:
        self.counter = ClockDomainsRenamer(owner)(GrayCounter(bits))
        self.decoder = ClockDomainsRenamer(watcher)(GrayDecoder(bits))
        self.specials += MultiReg(self.counter.q, self.decoder.i, watcher)
        self.step, self.count, self.seen = self.counter.ce, self.counter.q_binary, self.decoder.o


class EventCrossing(LiteXModule):
    """Repeats each event, one a cycle. Fewer than 2**bits may be under way."""

    def __init__(self, bits: int, sender: str, receiver: str) -> None:
        self.sent = SharedCount(bits, sender, receiver)
        self.i, self.o = self.sent.step, Signal()
        repeated = Signal(bits)
        self.comb += self.o.eq(repeated != self.sent.seen)
        sync = getattr(self.sync, receiver)
        sync += repeated.eq(repeated + self.o)


class BusCrossing(LiteXModule):
    """Repeats Wishbone cycles in the core. Address and data stand still during the handshake."""

    def __init__(self) -> None:
        self.near = near = wishbone.Interface()
        self.far = far = wishbone.Interface()
        asking, asked, answering, answered = Signal(), Signal(), Signal(), Signal()
        self.specials += MultiReg(asking, asked, "core"), MultiReg(answering, answered, "memory")
        self.sync.memory += asking.eq(near.cyc & near.stb & ~answered)
        self.comb += [
            near.ack.eq(asking & answered),
            far.cyc.eq(asked & ~answering),
            far.stb.eq(far.cyc),
            far.sel.eq(0b1111),
            near.connect(far, keep={"adr", "we", "dat_w"}),
        ]
        self.sync.core += [
            answering.eq(asked & (answering | far.ack)),
            If(far.ack, near.dat_r.eq(far.dat_r)),
        ]
