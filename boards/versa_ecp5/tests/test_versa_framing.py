"""The gateway's framing in Migen's simulator, against Scapy. It needs no Bambu."""

import random

import pytest
from boards.versa_ecp5.gateware.framing import Unwrap, Wrap
from hls.bambu import messages
from migen import Signal, run_simulation
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:migen.sim.core")

PORT = 7373
ETHER = Ether(dst="02:00:00:00:00:01", src="02:00:00:00:00:02")
SIZES = [*range(1, 36), 46, 47, 300]


def coded(payload, port=PORT, **ip):
    outer = IP(**{"src": "192.0.2.1", "dst": "192.0.2.2", "id": 0, "flags": "DF"} | ip)
    return bytes(ETHER / outer / UDP(sport=port, dport=port, chksum=0) / payload).ljust(60, b"\0")


def plain(packet, kind=None):
    kind = kind or (0x86DD if packet[0] >> 4 == 6 else 0x0800)
    return bytes(ETHER)[:12] + kind.to_bytes(2) + packet


def offer(endpoint, items):
    """Each item sets some signals for one transfer."""
    for item in items:
        while random.random() < 0.3:
            yield
        for signal, value in item:
            yield signal.eq(value)
        yield endpoint.valid.eq(1)
        yield
        while not (yield endpoint.ready):
            yield
        yield endpoint.valid.eq(0)
    for _ in range(100):
        yield


def collect(endpoint, chunks):
    """Frames end with a new chunk."""
    yield "passive"
    size = len(endpoint.data) // 8
    while True:
        yield endpoint.ready.eq(random.random() < 0.7)
        yield
        if (yield endpoint.valid) and (yield endpoint.ready):
            kept = (yield endpoint.keep).bit_count() if size == 16 else size
            chunks[-1] += (yield endpoint.data).to_bytes(size, "little")[:kept]
            if (yield endpoint.last):
                chunks.append(b"")


def unwrapped(frames, port):
    length = Signal(13)
    unwrap = Unwrap(length, port and Signal(16, reset=port), None)
    sink, stream, foreign = unwrap.sink, [b""], [b""]
    words = (
        [
            (sink.data, int.from_bytes(frame[at : at + 16].ljust(16, b"\xee"), "little")),
            (sink.keep, 2 ** len(frame[at : at + 16]) - 1),
            (sink.last, at + 16 >= len(frame)),
            (length, len(frame)),
        ]
        for frame in frames
        for at in range(0, len(frame), 16)
    )
    takers = [collect(unwrap.source, stream), collect(unwrap.foreign, foreign)]
    run_simulation(unwrap, [offer(sink, words), *takers])
    return messages.packets(stream[0]), foreign[:-1]


def test_ip_goes_to_the_encoder_and_arp_and_multicast_go_round_it():
    packets = [random.randbytes(size) for size in range(46, 80)]
    others = [plain(bytes(50), 0x0806), b"\x33" + plain(b"\x60" * 70)[1:]]
    frames = [*map(plain, packets[:9]), *others, *map(plain, packets[9:])]
    assert unwrapped(frames, None) == (packets, others)


def test_only_a_whole_coded_datagram_goes_to_the_decoder_and_without_its_padding():
    payloads = [random.randbytes(size) for size in SIZES]
    others = [
        *(coded(b"a", port=PORT + 1), coded(b"a", dst="192.0.2.3"), coded(b"a", flags="MF")),
        *(coded(b"a", proto=6), coded(b""), coded(bytes(30))[:-1]),
    ]
    frames = [*map(coded, payloads[:9]), *others, *map(coded, payloads[9:])]
    assert unwrapped(frames, PORT) == (payloads, others)


@pytest.mark.parametrize(("port", "framed"), [(PORT, coded), (None, plain)])
def test_each_message_with_bytes_becomes_a_frame(port, framed):
    payloads = [bytes([0x45 + size % 2 * 0x20]) + random.randbytes(size - 1) for size in SIZES]
    stream = b"".join(messages.arrival(p)[: 8 + len(p)] + bytes(-len(p) % 8 + 8) for p in payloads)
    neighbours = Signal(96, reset=int.from_bytes(bytes(ETHER)[:12], "little"))
    wrap, frames = Wrap(neighbours, port and Signal(16, reset=port)), [b""]
    beats = (
        [(wrap.sink.data, int.from_bytes(stream[at : at + 8], "little"))]
        for at in range(0, len(stream), 8)
    )
    run_simulation(wrap, [offer(wrap.sink, beats), collect(wrap.source, frames)])
    assert frames[:-1] == [framed(payload).ljust(60, b"\0") for payload in payloads]
