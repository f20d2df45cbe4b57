"""LiteDRAM's controller for the board's DDR3, and the sequencer that feeds it.

A change of row costs as much as three words, and a turn from reads to writes and back as much as
ten. So the sequencer empties one queue before it goes to the next, writes first and then reads.
The more there is to do, the longer the runs become.
"""

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import or_

from litedram.core.controller import ControllerSettings, LiteDRAMController
from litedram.dfii import DFIInjector
from litedram.modules import MT41K64M16
from litex.gen import LiteXModule
from migen import Cat, If, Module, Signal

from boards.versa_ecp5.gateware.crossings import delays
from boards.versa_ecp5.gateware.queues import ReadQueue, WriteQueue
from boards.versa_ecp5.gateware.sizes import ADDRESS_BITS, MEMORY_HZ

DRAM = MT41K64M16(MEMORY_HZ, "1:2")
# A refresh takes 110 ns on a 1 Gb part and 160 ns on the next size. LiteDRAM gives the latter in
# cycles of an 800 MHz clock, which at this clock would take a twelfth of all time.
DRAM.timing_settings.tRFC = DRAM.ns_to_cycles(160)


class Controller(LiteXModule):
    """LiteDRAMCore without its crossbar, whose ports would interleave word by word."""

    def __init__(self, phy: Module) -> None:
        settings, geometry = phy.settings, DRAM.geom_settings
        self.dfii = DFIInjector(
            geometry.addressbits, geometry.bankbits, 1, settings.dfi_databits, settings.nphases
        )
        unbuffered = ControllerSettings(cmd_buffer_depth=0, with_auto_precharge=False)
        self.core = LiteDRAMController(
            settings, geometry, DRAM.timing_settings, MEMORY_HZ, unbuffered
        )
        self.comb += self.core.dfi.connect(self.dfii.slave), self.dfii.master.connect(phy.dfi)


class Sequencer(LiteXModule):
    """The controller gets one command at a time, so all is done in order.

    A burst lasts two cycles, and that is how long every loop here may take.
    """

    def __init__(
        self,
        writes: Sequence[WriteQueue],
        reads: Sequence[ReadQueue],
        controller: LiteDRAMController,
    ) -> None:
        queues = [*writes, *reads]
        turn, owed, just_turned = Signal(len(queues), reset=1), Signal(), Signal()
        valid, address, source = Signal(), Signal(ADDRESS_BITS), Signal(len(queues))
        is_write, idle, owner = Signal(), Signal(reset=1), Signal(len(queues))
        # The banks say so a cycle sooner, but at the end of the controller's longest path.
        issued = _any(phase.rddata_en | phase.wrdata_en for phase in controller.dfi.phases)
        free, banks = idle | issued, controller.interface
        turning, taking, sending = ~owed & ~just_turned, owed & ~valid, valid & free
        for number, queue in enumerate(queues):
            self.comb += queue.selected.eq(turn[number]), queue.taken.step.eq(taking & turn[number])

        requests = [getattr(banks, f"bank{number}") for number in range(banks.nbanks)]
        row_words = 1 << DRAM.geom_settings.colbits - banks.address_align
        column_bits, bank_bits = row_words.bit_length() - 1, DRAM.geom_settings.bankbits
        for number, request in enumerate(requests):
            self.comb += [
                request.valid.eq(sending & (address[column_bits:][:bank_bits] == number)),
                request.we.eq(is_write),
                request.addr.eq(Cat(address[:column_bits], address[column_bits + bank_bits :])),
            ]
        self.sync.memory += [
            owed.eq(~turning & _any(queue.selected & queue.pending for queue in queues)),
            just_turned.eq(turning),
            If(turning, turn.eq(Cat(turn[-1], turn[:-1]))),
            valid.eq(taking | (valid & ~free)),
            If(
                ~valid,
                address.eq(_any(queue.address for queue in queues)),
                source.eq(turn),
                is_write.eq(turn[: len(writes)] != 0),
            ),
            idle.eq(free & ~valid),
            If(free, owner.eq(source)),
        ]

        # A word passes the controller its latency after `issued`. Fetching one takes two cycles.
        phy = banks.settings.phy
        for number, queue in enumerate(queues):
            cycles = phy.write_latency - 2 if queue in writes else phy.read_latency
            past = delays(self.sync.memory, issued & owner[number], cycles)
            self.comb += queue.finished.step.eq(past[-1])
        self.sync.memory += banks.wdata.eq(_any(queue.word for queue in writes))
        self.comb += banks.wdata_we.eq(2 ** len(banks.wdata_we) - 1)
        self.comb += [queue.word.eq(banks.rdata) for queue in reads]


def _any(values: Iterable[Signal]) -> Signal:
    return reduce(or_, values)
