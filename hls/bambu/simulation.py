"""Verilates the kernels, and counts the cycles in which they code a lossy stream."""

import ctypes
import random
import sys
from collections.abc import Sequence
from typing import NamedTuple

from hls.bambu import messages
from hls.bambu.steps import FOLDER, run

LIBRARY = FOLDER / "libburette_chip.so"
GENERATION, LOSS = 30, 0.05

_REPAIR = 6
_GENERATIONS = 100


class Limits(NamedTuple):
    beat_bytes: int
    repair: int


class Pace(NamedTuple):
    """Of source data, with the repair's time counted in."""

    cycles_a_beat: float
    bits_a_cycle: float


def build(defines: Sequence[str]) -> None:
    source, folder = messages.CHIP.with_name("bambu"), FOLDER / "verilated"
    options = [f"-DVERILOG={FOLDER}", f"-DCMAKE_LIBRARY_OUTPUT_DIRECTORY={FOLDER}", "-GNinja"]
    run(folder, "cmake", ["cmake", source, *options, f"-DCMAKE_CXX_FLAGS={' '.join(defines)}"])
    run(folder, "verilator", ["ninja"])


def paces(packet_bytes: int) -> dict[str, Pace]:
    """It fails unless the decoder's output is right."""
    draw, repair = random.Random(1), limits().repair
    sources = [draw.randbytes(packet_bytes) for _ in range(GENERATION * _GENERATIONS)]
    wire, encoding = _play(sources, GENERATION, repair)
    lost = {number for number in range(len(wire)) if draw.random() < LOSS}
    delivered, decoding = _play([p for number, p in enumerate(wire) if number not in lost])
    # With repair to spare, the odds against a generation are 65,536 to one.
    blocks = [number // (GENERATION + repair) for number in lost]
    due = {p for n, p in enumerate(sources) if blocks.count(n // GENERATION) < repair}
    if not due <= set(delivered) <= set(sources) or len(set(delivered)) != len(delivered):
        sys.exit("The generated decoder did not give back what the generated encoder took.")
    total_bytes = packet_bytes * len(sources)
    return {
        top: Pace(cycles * limits().beat_bytes / total_bytes, 8 * total_bytes / cycles)
        for top, cycles in (("chip_encoder", encoding), ("chip_decoder", decoding))
    }


def limits() -> Limits:
    """From the start of hls/native/chip_library.hpp's Library."""
    beat_bytes, rows = (ctypes.c_uint * 2).in_dll(ctypes.CDLL(str(LIBRARY)), "burette_chip_1")
    return Limits(beat_bytes, min(rows, _REPAIR))


def _play(packets: Sequence[bytes], size: int = 0, repair: int = 0) -> tuple[list[bytes], int]:
    beat_bytes = limits().beat_bytes
    stream = b"".join(messages.arrival(packet, 0, beat_bytes) for packet in packets)
    out = ctypes.create_string_buffer(3 * len(stream))
    out_bytes = ctypes.c_size_t(len(out))
    play = ctypes.CDLL(str(LIBRARY)).burette_chip_cycles
    play.restype = ctypes.c_uint64
    cycles = play(size, repair, stream, ctypes.c_size_t(len(stream)), out, ctypes.byref(out_bytes))
    return messages.packets(out.raw[: out_bytes.value], beat_bytes), cycles
