"""Clocks and inputs, for any module."""

from cocotb.clock import Clock
from cocotb.utils import get_sim_time

CYCLE_NS = 4


def start_clocks(dut):
    """Ties all of a module's clocks together, as a board does."""
    for name, signal in dut._items():
        if name.endswith("clk_i"):
            Clock(signal, CYCLE_NS, "ns").start()


def cycle_now() -> int:
    return get_sim_time() // CYCLE_NS


def drive(dut, **values: int):
    for name, value in values.items():
        dut[name].value = value
