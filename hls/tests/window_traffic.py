"""IP packets of chosen flows, and a path that mistreats them, for the tests of the window code."""

import random
import struct

TCP, UDP, ICMP = 6, 17, 1


def ip(
    protocol: int,
    length: int,
    ports: tuple[int, int] = (5000, 6000),
    hosts: tuple[int, int] = (1, 2),
    version: int = 4,
    payload: bytes = b"",
    options: bytes = b"",
) -> bytes:
    """`payload` starts eight bytes after the IP header, as UDP's does."""
    if version == 4:
        words = 5 + len(options) // 4
        header = struct.pack("!BxH4xBB2x", 0x40 | words, length, 64, protocol)
        header += b"".join(bytes([192, 0, 2, host]) for host in hosts) + options
    else:
        header = struct.pack("!B3xHBB", 0x60, length - 40, protocol, 64)
        header += b"".join(bytes.fromhex("20010db8") + host.to_bytes(12) for host in hosts)
    return (header + struct.pack("!HHH2x", *ports, length - len(header)) + payload).ljust(
        length, b"\0"
    )


def backs_of(flows: list[int | None]) -> list[int]:
    """A packet whose flow is None never waits."""
    latest: dict[int | None, int] = {}
    backs = []
    for index, flow in enumerate(flows):
        backs.append(0 if flow is None else index - latest.get(flow, index))
        latest[flow] = index
    return backs


def not_ip(lengths: list[int], seed: int = 0) -> list[bytes]:
    """One flow. Packets of four bytes or more all differ."""
    draw = random.Random(seed)
    return [
        ((i + (seed << 20)).to_bytes(4) + draw.randbytes(length))[:length]
        for i, length in enumerate(lengths)
    ]


def rough_path(
    wire: list[bytes], draw: random.Random, loss: float, reach: int
) -> list[tuple[int, bytes]]:
    """Loses, doubles a tenth, and moves each packet by up to `reach` places. One packet arrives
    each nanosecond. The first is spared, so that the decoder knows where the stream starts."""
    weights = [loss, 0.9 - loss, 0.1]
    kept = [p for p in wire[1:] for _ in range(draw.choices([0, 1, 2], weights)[0])]
    moved = sorted((i + draw.uniform(0, reach), p) for i, p in enumerate(kept))
    return list(enumerate([wire[0], *(p for _, p in moved)]))
