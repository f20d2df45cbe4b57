"""Carries signals to a later cycle, and counts and bus cycles to another clock domain."""

from typing import Any

from litex.gen import LiteXModule
from litex.soc.interconnect import stream, wishbone
from migen import READ_FIRST, ClockDomainsRenamer, Constant, If, Memory, Signal
from migen.genlib.cdc import GrayDecoder, MultiReg


def async_fifo(
    layout: list[tuple[str, int]], depth: int, writer: str, reader: str
) -> stream.AsyncFIFO:
    # Only the core's cycle is long enough for logic straight after a RAM.
    fifo = stream.AsyncFIFO(layout, depth, buffered=reader != "core")
    return ClockDomainsRenamer({"write": writer, "read": reader})(fifo)


def add_ram(
    module: LiteXModule, bits: int, words: int, writer: str, reader: str, lane_bits: int = 0
) -> tuple[Any, Any]:
    """The write port and the read port of a block RAM that starts as zeros.

    Reading is on by default. A word that is being written reads as anything.
    """
    ram = Memory(bits, words, init=[0] * words)
    ram.attr = {("ram_style", "block"), ("no_rw_check", 1)}
    write = ram.get_port(True, we_granularity=lane_bits, mode=READ_FIRST, clock_domain=writer)
    read = ram.get_port(has_re=True, mode=READ_FIRST, clock_domain=reader)
    read.re.reset = Constant(1)
    module.specials += ram, write, read
    return write, read


def delays(sync: list[object], signal: Signal, cycles: int) -> list[Signal]:
    """The signal as it was 0, 1, ... cycles ago."""
    past = [signal]
    for _ in range(cycles):
        past.append(Signal(len(signal), reset_less=len(signal) > 1))
        sync += [past[-1].eq(past[-2])]
    return past


class Count(LiteXModule):
    """A counter with a Gray code, which another domain can sample."""

    def __init__(self, bits: int, domain: str) -> None:
        self.step, self.value, self.gray = Signal(), Signal(bits), Signal(bits)
        following = Signal(bits)
        self.comb += following.eq(self.value + 1)
        sync = getattr(self.sync, domain)
        sync += If(self.step, self.value.eq(following), self.gray.eq(following ^ following[1:]))


class SharedCount(Count):
    """`seen` is a copy that lags by a few cycles of the watcher."""

    def __init__(self, bits: int, owner: str, watcher: str) -> None:
        super().__init__(bits, owner)
        self.decoder = ClockDomainsRenamer(watcher)(GrayDecoder(bits))
        self.specials += MultiReg(self.gray, self.decoder.i, watcher)
        self.seen = self.decoder.o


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
