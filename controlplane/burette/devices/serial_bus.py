"""Reaches a board's registers over its serial port, in the protocol of LiteX's UARTBone.

A request is a command, a count of words and a word address, and then any words to write, all with
the most significant byte first. Only a read is answered. The board hears nothing while it
answers, so each read costs a round trip, which USB stretches to between 1 and 16 ms.
"""

import errno
import os
import struct
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import ceil
from typing import Self

import serial

from burette.errors import BuretteError

BAUD = 1_000_000

_WRITE, _READ, _READ_ONE_ADDRESS = 1, 2, 4
_MOST_WORDS = 255
_WORD_S = 4 * 10 / BAUD
_CHEAP_GAP_BYTES = 64  # reading these in passing takes less than the shortest round trip
_RESYNCHRONIZE_S = 0.12  # the board gives up half a request after 100 ms
_FIRST_ANSWER_S = 3.0
_LATER_ANSWER_S = 20.0


class SerialBus:
    def __init__(self, port: str) -> None:
        self.port = port
        with self._errors():
            self._serial = serial.Serial(
                port, BAUD, timeout=_FIRST_ANSWER_S, write_timeout=_LATER_ANSWER_S, exclusive=True
            )
            # An earlier program may have ended in the middle of a request or of its answer.
            time.sleep(_RESYNCHRONIZE_S)
            self._serial.reset_input_buffer()

    def read(self, addresses: Sequence[int]) -> list[int]:
        words: dict[int, int] = {}
        for span in _spans(addresses):
            words.update(zip(span, self._ask(_READ, span.start, len(span)), strict=True))
        return [words[address] for address in addresses]

    def write(self, address: int, value: int) -> None:
        with self._errors():
            self._serial.write(struct.pack(">BBII", _WRITE, 1, address // 4, value))

    def wait(self, seconds: float = 0) -> None:
        """Returns when the board has taken every write, and has had this long since.

        The answers' bits measure the time. A sleep here could pass while the writes are still
        in a buffer.
        """
        words = max(ceil(seconds / _WORD_S), 1)
        for done in range(0, words, _MOST_WORDS):
            self._ask(_READ_ONE_ADDRESS, 0, min(words - done, _MOST_WORDS))

    def _ask(self, command: int, address: int, words: int) -> tuple[int, ...]:
        with self._errors():
            self._serial.write(struct.pack(">BBI", command, words, address // 4))
            answer = self._serial.read(4 * words)
            if len(answer) < 4 * words:
                raise BuretteError(
                    f"{self.port}: the board does not answer. Check that this is its serial port, "
                    "and that it has power and Burette's bitstream."
                )
            if self._serial.timeout != _LATER_ANSWER_S:
                self._serial.timeout = _LATER_ANSWER_S
        return struct.unpack(f">{words}I", answer)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:  # pyserial refuses a baud rate with ValueError
            raise BuretteError(f"{self.port}: {_explain(error)}") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._serial.close()


def _spans(addresses: Sequence[int]) -> list[range]:
    spans: list[range] = []
    for address in sorted(set(addresses)):
        if spans and address - spans[-1].stop <= _CHEAP_GAP_BYTES:
            longer = range(spans[-1].start, address + 4, 4)
            if len(longer) <= _MOST_WORDS:
                spans[-1] = longer
                continue
        spans.append(range(address, address + 4, 4))
    return spans


def _explain(error: Exception) -> str:
    match number := getattr(error, "errno", None):
        case errno.EAGAIN | errno.EBUSY:
            return "another program is using this port. Stop it first."
        case errno.EACCES:
            return "permission denied. Join the port's group, which is often dialout."
        case int():
            return f"{os.strerror(number)}. Name the board's serial port, such as /dev/ttyUSB1."
    return f"not a working serial port ({error}). Check its name and the cable."
