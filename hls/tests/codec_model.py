"""The code of docs/reference/wire-format.md in Python, on the arithmetic of the galois library."""

import random
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice

import galois
import numpy as np

# Compiling the field would take longer than all that the tests ask of it.
FIELD = galois.GF(2**8, irreducible_poly=0x11D, compile="python-calculate")
WORD = 0xFFFFFFFF


@cache
def multiples(coefficient: int) -> np.ndarray:
    return np.array(FIELD(coefficient) * FIELD.elements, dtype=np.uint8)


def tinymt32(seed: int) -> Iterator[int]:
    mat1, mat2, tmat = 0x8F7011EE, 0xFC78FF1F, 0x3793FDFF
    state = [seed, mat1, mat2, tmat]
    for i in range(1, 8):
        previous = state[(i - 1) % 4]
        state[i % 4] ^= (i + 1812433253 * (previous ^ previous >> 30)) & WORD
    a, b, c, d = state
    warming_up = 8
    while True:
        x = (a & 0x7FFFFFFF) ^ b ^ c
        x ^= x << 1 & WORD
        d ^= d >> 1 ^ x
        a, b, c = b, c, x ^ (d << 10 & WORD)
        if d % 2:
            b, c = b ^ mat1, c ^ mat2
        if warming_up:
            warming_up -= 1
        else:
            mixed = (a + (c >> 8)) & WORD
            yield d ^ mixed ^ (tmat if mixed % 2 else 0)


@cache
def coefficients(key: int, count: int) -> list[int]:
    return list(islice(filter(None, (output & 0xFF for output in tinymt32(key))), count))


@dataclass(frozen=True)
class Generation:
    packets: list[bytes]
    number: int = 0
    first_sequence: int = 0
    run: int = 0
    stride: int = 1

    def _header(self, kind: int, byte: int, word: int) -> bytes:
        return struct.pack("!BBHI", kind, byte, word % 2**16, self.run << 24 | self.number % 2**24)

    def _sequence(self, index: int) -> int:
        return (self.first_sequence + index * self.stride) % 2**16

    def source(self, index: int) -> bytes:
        return self._header(0x10, index, self._sequence(index)) + self.packets[index]

    def sources(self, lost: tuple[int, ...] = ()) -> list[bytes]:
        return [self.source(i) for i in range(len(self.packets)) if i not in lost]

    def repair(self, key: int) -> bytes:
        size = len(self.packets)
        total = np.zeros(4 + max(map(len, self.packets)), np.uint8)
        for i, coefficient in enumerate(coefficients(key, size)):
            head = struct.pack("!HH", len(self.packets[i]), self._sequence(i))
            symbol = np.frombuffer(head + self.packets[i], np.uint8)
            total[: len(symbol)] ^= multiples(coefficient)[symbol]
        return self._header(0x11, size, key) + total.tobytes()

    def repairs(self, count: int) -> list[bytes]:
        return [self.repair(key) for key in range(count)]


def generations(
    packets: list[bytes], size: int, number: int = 0, sequence: int = 0, run: int = 0
) -> list[Generation]:
    return [
        Generation(packets[start : start + size], number + start // size, sequence + start, run)
        for start in range(0, len(packets), size)
    ]


def sources(stream: list[Generation]) -> list[bytes]:
    return [packet for generation in stream for packet in generation.sources()]


def packets_of(lengths: list[int], seed: int = 0) -> list[bytes]:
    draw = random.Random(seed)
    return [draw.randbytes(length) for length in lengths]


def changed(packet: bytes, offset: int, value: int) -> bytes:
    return packet[:offset] + bytes([value]) + packet[offset + 1 :]


FOUR = Generation(packets_of([30, 200, 100, 7]), number=9, first_sequence=500)
