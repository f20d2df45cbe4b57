"""Steps one small module cycle by cycle, and packs the structs on its ports."""

import random
from collections.abc import AsyncIterator

import cocotb
from cocotb.triggers import ClockCycles, FallingEdge, RisingEdge

from .signals import drive, start_clocks

leaf_bench = cocotb.test(timeout_time=100, timeout_unit="us")


class Struct:
    """The widths of a packed struct's fields, the most significant first."""

    def __init__(self, **bits: int):
        self._bits = bits

    def pack(self, **fields: int) -> int:
        word = 0
        for name, bits in self._bits.items():
            word = word << bits | fields.get(name, 0) % 2**bits
        return word

    def unpack(self, word: int) -> dict[str, int]:
        fields = {}
        for name, bits in reversed(self._bits.items()):
            word, fields[name] = divmod(word, 2**bits)
        return fields


READ_ORDER = Struct(ring=2, length=14, departure_ns=48, free_offset=32, offset=32)
FLYING = Struct(linger_ns=40, spare=1, lost=1, length=14, due_ns=48)


class Leaf:
    """Its attributes are the module's ports, as integers."""

    def __init__(self, dut):
        self.dut = dut

    def __getattr__(self, name: str) -> int:
        return int(self.dut[name].value)

    async def cycles(self, count: int) -> AsyncIterator[int]:
        """Stops in the middle of each cycle, where registered outputs are new."""
        for cycle in range(count):
            await FallingEdge(self.dut.clk_i)
            yield cycle

    async def apply(self, **inputs: int):
        """Afterwards the ports read as the clock edge finds them."""
        drive(self.dut, **inputs)
        await RisingEdge(self.dut.clk_i)


async def reset(dut, **inputs: int) -> Leaf:
    drive(dut, rst_i=1, **inputs)
    start_clocks(dut)
    await ClockCycles(dut.clk_i, 3, FallingEdge)
    dut.rst_i.value = 0
    return Leaf(dut)


def maybe(probability: float) -> bool:
    return random.random() < probability
