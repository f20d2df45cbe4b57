"""The beats of a frame, and patterns of pauses for whoever sends or takes them."""

import random
from collections.abc import Iterator
from itertools import repeat
from typing import NamedTuple

from cocotbext.axi.stream import define_stream

from .signals import cycle_now

# AxiStreamSink reads every signal once for each byte lane, which is too slow at 512 bits.
BeatBus, _, _, BeatSink, _ = define_stream(
    "Beat", signals=["tdata", "tkeep", "tlast", "tuser", "tvalid", "tready"]
)


class Beat(NamedTuple):
    data: int
    keep: int
    last: bool


def beats_of(frame: bytes, word_bytes: int, blank_last: bool = False) -> list[Beat]:
    """Unused lanes hold noise. With `blank_last`, a frame of whole words ends in an empty beat."""
    starts = range(0, max(len(frame) + blank_last, 1), word_bytes)
    beats = []
    for start in starts:
        word = frame[start : start + word_bytes]
        data = int.from_bytes(word + random.randbytes(word_bytes - len(word)), "little")
        beats.append(Beat(data, (1 << len(word)) - 1, start == starts[-1]))
    return beats


async def receive(sink: BeatSink, word_bytes: int) -> tuple[bytes, int, range]:
    """The next frame, its tuser, and the cycles from its first beat to its last."""
    frame, users, cycles = b"", set(), []
    while True:
        beat = await sink.recv()
        keep = int(beat.tkeep)
        assert keep == (1 << max(keep.bit_count(), 1)) - 1, "tkeep is empty or has a hole"
        frame += int(beat.tdata).to_bytes(word_bytes, "little")[: keep.bit_count()]
        users.add(int(beat.tuser))
        cycles.append(cycle_now())
        if beat.tlast:
            assert len(users) == 1, "tuser changed within a frame"
            return frame, users.pop(), range(cycles[0], cycles[-1] + 1)
        assert keep.bit_count() == word_bytes, "a beat before the last is short"


def pauses(enabled: bool) -> Iterator[bool]:
    """Mostly single cycles, and now and then a stall long enough to fill every pipeline."""
    if not enabled:
        yield from repeat(False)
    while True:
        draw = random.random()
        yield from repeat(True, 40 if draw < 0.004 else draw < 0.25)
        yield False
