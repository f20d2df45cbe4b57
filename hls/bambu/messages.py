"""The messages on the kernels' streams, as hls/chip/messages.hpp declares them."""

import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

CHIP = Path(__file__).parents[1] / "chip"
_DEFAULTS = dict(re.findall(r"#define BURETTE_(\w+) (\d+)", (CHIP / "limits.hpp").read_text()))
BEAT_BYTES, ROWS = int(_DEFAULTS["BEAT_BITS"]) // 8, int(_DEFAULTS["ROWS"])

_, _ENUM = (CHIP / "messages.hpp").read_text().split("enum Event")
EVENTS = re.findall(r"k(\w+),", _ENUM.partition("}")[0])


class Notice(NamedTuple):
    event: str
    packet: bytes


def arrival(packet: bytes, now_ns: int = 0, beat_bytes: int = BEAT_BYTES) -> bytes:
    padding = b"\xa5" * (-len(packet) % beat_bytes)  # a kernel must ignore it
    return struct.pack("<Q", now_ns % 2**48 << 16 | len(packet)) + packet + padding


def notices(stream: bytes, beat_bytes: int = BEAT_BYTES) -> Iterator[Notice]:
    offset = 0
    while offset < len(stream):
        size, event = struct.unpack_from("<HB", stream, offset)
        yield Notice(EVENTS[event], stream[offset + 8 : offset + 8 + size])
        offset += 8 + size + -size % beat_bytes


def packets(stream: bytes, beat_bytes: int = BEAT_BYTES) -> list[bytes]:
    return [notice.packet for notice in notices(stream, beat_bytes) if notice.packet]
