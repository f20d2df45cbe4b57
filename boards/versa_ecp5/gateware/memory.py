"""Joins the blocks' memory ports, in the core, to LiteDRAM's ports, in the memory's domain."""

from collections.abc import Sequence

from litedram.common import LiteDRAMNativePort
from litedram.core.controller import ControllerSettings
from litex.gen import LiteXModule
from litex.soc.interconnect import stream
from migen import Array, Cat, ClockDomainsRenamer, Record, Signal, bits_for
from migen.genlib.roundrobin import RoundRobin

from boards.versa_ecp5.gateware.crossings import EventCrossing, async_fifo
from boards.versa_ecp5.gateware.sizes import ADDRESS_BITS, WORD_BITS

_ADDRESS, _DATA = [("addr", ADDRESS_BITS)], [("data", WORD_BITS)]
_REQUEST = [("valid", 1), ("ready", 1), *_ADDRESS]
WRITES = [*_REQUEST, *_DATA, ("done", 1)]
READS = [*_REQUEST, ("rsp_valid", 1), ("rsp_ready", 1), ("rsp_data", WORD_BITS)]

# Turning the bus from reads to writes and back costs twenty cycles, so each turn is long, and the
# ports queue what comes meanwhile.
CONTROLLER = ControllerSettings(cmd_buffer_depth=4, read_time=128, write_time=128)
_QUEUE_WORDS = 128
_SHARED_WORDS = 32


class _Commands(LiteXModule):
    def __init__(self, port: LiteDRAMNativePort, write: bool) -> None:
        self.fifo = async_fifo(_ADDRESS, _QUEUE_WORDS, "core", "memory")
        self.sink = self.fifo.sink
        self.comb += [self.fifo.source.connect(port.cmd), port.cmd.we.eq(write)]


class Writer(LiteXModule):
    """A write is done once its bank has the command: a bank keeps its commands in order."""

    def __init__(self, writes: Record, port: LiteDRAMNativePort) -> None:
        self.commands = commands = _Commands(port, write=True)
        self.words = words = async_fifo(_DATA, _QUEUE_WORDS, "core", "memory")
        self.done = EventCrossing(bits_for(_QUEUE_WORDS), "memory", "core")
        self.comb += [
            writes.ready.eq(commands.sink.ready & words.sink.ready),
            commands.sink.valid.eq(writes.valid & writes.ready),
            commands.sink.addr.eq(writes.addr),
            words.sink.valid.eq(commands.sink.valid),
            words.sink.data.eq(writes.data),
            words.source.connect(port.wdata),
            port.wdata.we.eq(2 ** len(port.wdata.we) - 1),
            self.done.i.eq(port.cmd.valid & port.cmd.ready),
            writes.done.eq(self.done.o),
        ]


class Reader(LiteXModule):
    """LiteDRAM's answers cannot be refused, so each read reserves a place for its own."""

    def __init__(self, reads: Record, port: LiteDRAMNativePort) -> None:
        self.commands = commands = _Commands(port, write=False)
        self.words = words = async_fifo(_DATA, _QUEUE_WORDS, "memory", "core")
        # The memory's side learns of a freed place a few cycles late.
        most, reserved = _QUEUE_WORDS - 4, Signal(max=_QUEUE_WORDS)
        self.comb += [
            reads.ready.eq(reserved != most),
            commands.sink.valid.eq(reads.valid & reads.ready),
            commands.sink.addr.eq(reads.addr),
            port.rdata.connect(words.sink),
            reads.rsp_valid.eq(words.source.valid),
            reads.rsp_data.eq(words.source.data),
            words.source.ready.eq(reads.rsp_ready),
        ]
        answered = reads.rsp_valid & reads.rsp_ready
        self.sync.core += reserved.eq(reserved + commands.sink.valid - answered)


class _Turns(LiteXModule):
    """Passes on the requests of several ports, and says whose is the next to be answered."""

    def __init__(self, users: Sequence[Record], shared: Record, answered: Signal) -> None:
        self.arbiter = arbiter = ClockDomainsRenamer("core")(RoundRobin(len(users)))
        self.owners = owners = ClockDomainsRenamer("core")(
            stream.SyncFIFO([("user", len(arbiter.grant))], _SHARED_WORDS)
        )
        self.chosen = Array(users)[arbiter.grant]
        self.answers = [answered & (owners.source.user == n) for n in range(len(users))]
        self.comb += [
            arbiter.request.eq(Cat(user.valid for user in users)),
            shared.valid.eq(self.chosen.valid & owners.sink.ready),
            shared.addr.eq(self.chosen.addr),
            owners.sink.valid.eq(shared.valid & shared.ready),
            owners.sink.user.eq(arbiter.grant),
            owners.source.ready.eq(answered),
            *(u.ready.eq(owners.sink.valid & (arbiter.grant == n)) for n, u in enumerate(users)),
        ]


class SharedWriter(LiteXModule):
    def __init__(self, users: Sequence[Record], port: LiteDRAMNativePort) -> None:
        shared = Record(WRITES)
        self.writer = Writer(shared, port)
        self.turns = turns = _Turns(users, shared, shared.done)
        self.comb += shared.data.eq(turns.chosen.data)
        self.comb += [user.done.eq(done) for user, done in zip(users, turns.answers, strict=True)]


class SharedReader(LiteXModule):
    """For ports that never refuse an answer."""

    def __init__(self, users: Sequence[Record], port: LiteDRAMNativePort) -> None:
        shared = Record(READS)
        self.reader = Reader(shared, port)
        self.turns = turns = _Turns(users, shared, shared.rsp_valid)
        self.comb += shared.rsp_ready.eq(1)
        for user, answer in zip(users, turns.answers, strict=True):
            self.comb += [user.rsp_valid.eq(answer), user.rsp_data.eq(shared.rsp_data)]
