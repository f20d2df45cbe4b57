"""Between Ethernet frames and the coder's messages, which hls/chip/messages.hpp declares.

All of it is in the core's domain, and moves 64 bits in a cycle.
"""

from collections.abc import Callable

from litex.gen import LiteXModule
from litex.soc.interconnect import stream
from migen import Array, C, Cat, If, Mux, NextState, NextValue, Signal
from migen.genlib.fsm import FSM

from boards.versa_ecp5.gateware.mac import WORDS
from boards.versa_ecp5.gateware.sizes import LEAST_FRAME_BYTES, WORD_BITS, WORD_BYTES

BEATS = [("data", 64)]
ETHERNET_BYTES, CODED_BYTES = 14, 42  # before an IP packet, and before a UDP payload

_SEEN_WORDS = 3  # hold every header, and are fewer than the shortest frame's
_TICK_BITS = 6  # an idle encoder hears the time every 64 cycles
_IPV4, _IPV6 = 0x0800, 0x86DD
# As in an experiment: RFC 5737's examples, which only the gateway at the other end looks at.
_SOURCE, _DESTINATION = 0xC0000201, 0xC0000202

Field = Callable[[int, int], Signal]  # by its offset and length in bytes


def _on_the_wire(*fields: tuple[Signal | int, int]) -> Cat:
    """Each has a length in bytes, and its most significant goes first."""
    values = [(C(value, 8 * n) if isinstance(value, int) else value, n) for value, n in fields]
    return Cat(value[8 * i : 8 * i + 8] for value, n in values for i in reversed(range(n)))


class Unwrap(LiteXModule):
    """Makes a message of the payload of each frame that is the coder's, and passes on the rest."""

    def __init__(self, frame_bytes: Signal, port: Signal | None, now_ns: Signal | None) -> None:
        """With a port it takes coded datagrams, and otherwise IP. With a time it also ticks."""
        self.sink, self.foreign = stream.Endpoint(WORDS), stream.Endpoint(WORDS)
        self.source = source = stream.Endpoint(BEATS)
        self.neighbours = Signal(96)  # the Ethernet addresses of the latest message
        self.held = held = stream.SyncFIFO(WORDS, _SEEN_WORDS + 1)
        seen, words, has_ended = Signal(_SEEN_WORDS * WORD_BITS), Signal(2), Signal()
        length, is_done = Signal.like(frame_bytes), Signal()
        self.comb += If(~has_ended, self.sink.connect(held.sink))
        self.sync += If(is_done, words.eq(0), has_ended.eq(0)).Elif(
            self.sink.valid & self.sink.ready,
            has_ended.eq(self.sink.last),
            If(
                words != _SEEN_WORDS,
                words.eq(words + 1),
                seen.eq(Cat(seen[WORD_BITS:], self.sink.data)),
                length.eq(frame_bytes),
            ),
        )

        def field(offset: int, size: int) -> Signal:
            return Cat(seen[8 * i : 8 * i + 8] for i in reversed(range(offset, offset + size)))

        is_ours, size = Signal(), Signal(16)
        if port is None:
            skipped = ETHERNET_BYTES
            is_ip = (field(12, 2) == _IPV4) | (field(12, 2) == _IPV6)
            self.comb += is_ours.eq(is_ip & ~seen[0]), size.eq(length - skipped)  # not multicast
        else:
            skipped = CODED_BYTES
            self.comb += is_ours.eq(_is_coded(field, port, length)), size.eq(field(38, 2) - 8)

        idle = Signal(_TICK_BITS + 1)
        self.sync += idle.eq(Mux(source.valid & source.ready, 0, idle + (idle[-1] == 0)))
        is_due = idle[-1] if now_ns is not None else 0
        half, to_skip, beats_left = Signal(), Signal(3), Signal(10)
        beat, earlier, shift = Signal(64), Signal(64), 8 * (skipped % 8)
        is_sending = (to_skip == 0) & (beats_left != 0)
        descriptor = Signal(64)
        self.comb += beat.eq(Mux(half, held.source.data[64:], held.source.data[:64]))

        self.fsm = fsm = FSM()
        fsm.act(
            "judge",
            NextValue(
                descriptor,
                Cat(Mux(words == _SEEN_WORDS, size, 0)[:16], 0 if now_ns is None else now_ns),
            ),
            NextValue(beats_left, (size + 7) >> 3),
            NextValue(to_skip, skipped // 8 + 1),
            If(words != _SEEN_WORDS, If(is_due, NextState("tick")))
            .Elif(is_ours, NextValue(self.neighbours, seen), NextState("announce"))
            .Else(NextState("pass")),
        )
        for state, following in (("tick", "judge"), ("announce", "body")):
            offer = source.valid.eq(1), source.data.eq(descriptor)
            fsm.act(state, *offer, If(source.ready, NextState(following)))
        fsm.act(
            "body",
            source.data.eq(Cat(earlier[shift:], beat[:shift])),
            source.valid.eq(held.source.valid & is_sending),
            If(
                held.source.valid & (source.ready | ~is_sending),
                held.source.ready.eq(half),
                NextValue(half, ~half),
                NextValue(earlier, beat),
                NextValue(to_skip, to_skip - (to_skip != 0)),
                NextValue(beats_left, beats_left - is_sending),
                If(half & held.source.last, NextState("tail")),
            ),
        )
        fsm.act(
            "tail",
            source.data.eq(earlier[shift:]),
            source.valid.eq(is_sending),
            If(source.ready | ~is_sending, is_done.eq(1), NextState("judge")),
        )
        fsm.act(
            "pass",
            held.source.connect(self.foreign),
            If(
                held.source.valid & held.source.ready & held.source.last,
                is_done.eq(1),
                NextState("judge"),
            ),
        )


def _is_coded(field: Field, port: Signal, frame_bytes: Signal) -> Signal:
    return (
        (field(12, 3) == _IPV4 << 8 | 0x45)
        & (field(20, 2)[:14] == 0)  # not a fragment
        & (field(23, 1) == 17)
        & (field(30, 4) == _DESTINATION)
        & (field(36, 2) == port)
        & (field(38, 2) > 8)
        & (field(38, 2) <= frame_bytes - (CODED_BYTES - 8))  # a sum could wrap
    )


class Wrap(LiteXModule):
    """Makes a frame of each message that has bytes: a coded datagram if there is a port."""

    def __init__(self, neighbours: Signal, port: Signal | None) -> None:
        self.sink = sink = stream.Endpoint(BEATS)
        self.source = source = stream.Endpoint(WORDS)
        self.event, self.has_event = Signal(8), Signal()
        size, addresses, is_ipv6 = Signal(16), Signal.like(neighbours), Signal()
        if port is None:
            header_bytes = ETHERNET_BYTES
            types = (_on_the_wire((number, 2)) for number in (_IPV6, _IPV4))
            header = Cat(addresses, Mux(is_ipv6, *types))
        else:
            header_bytes = CODED_BYTES
            header = Cat(addresses, self._coded_header(size, port))
        whole, shift = header_bytes // 8, 8 * (header_bytes % 8)
        place, beats_left, bytes_left = Signal(max=whole + 1), Signal(10), Signal(13)
        half, low, beat, carry = Signal(), Signal(64), Signal(64), Signal(shift)
        is_body, taken = Signal(), Signal(64)
        beats = [*(header[64 * n : 64 * n + 64] for n in range(whole)), Cat(carry, taken)]
        self.comb += [
            is_body.eq((place == whole) & (beats_left != 0)),
            taken.eq(Mux(is_body, sink.data, 0)),
            beat.eq(Array(beats)[place]),
            self.event.eq(sink.data[16:24]),
            source.data.eq(Cat(low, beat)),
            source.keep.eq(Cat(bytes_left > lane for lane in range(WORD_BYTES))),
            source.last.eq(bytes_left <= WORD_BYTES),
        ]

        self.fsm = fsm = FSM()
        fsm.act(
            "idle",
            sink.ready.eq(1),
            self.has_event.eq(sink.valid),
            NextValue(size, sink.data[:16]),
            NextValue(addresses, neighbours),
            If(sink.valid & (sink.data[:16] != 0), NextState("look")),
        )
        is_short = size < LEAST_FRAME_BYTES - header_bytes
        fsm.act(
            "look",
            NextValue(is_ipv6, sink.data[4:8] == 6),
            NextValue(place, 0),
            NextValue(beats_left, (size + 7) >> 3),
            NextValue(bytes_left, Mux(is_short, LEAST_FRAME_BYTES, size + header_bytes)),
            If(sink.valid, NextState("send")),
        )
        has_beat, has_room = sink.valid | ~is_body, source.ready | ~half
        fsm.act(
            "send",
            source.valid.eq(half & has_beat),
            sink.ready.eq(is_body & has_room),
            If(
                has_beat & has_room,
                NextValue(half, ~half),
                NextValue(low, beat),
                NextValue(place, place + (place != whole)),
                NextValue(beats_left, beats_left - is_body),
                NextValue(carry, Mux(place == whole, taken[64 - shift :], header[64 * whole :])),
                If(half, NextValue(bytes_left, bytes_left - WORD_BYTES)),
                If(half & source.last, NextState("idle")),
            ),
        )

    def _coded_header(self, size: Signal, port: Signal) -> Cat:
        """The UDP checksum stays zero, which over IPv4 means none."""
        first, flags, hops_and_protocol = 0x4500, 0x4000, 64 << 8 | 17
        fixed = (first + flags + hops_and_protocol + _SOURCE + _DESTINATION) % 0xFFFF
        ip_bytes, udp_bytes, total, checksum = Signal(16), Signal(16), Signal(17), Signal(16)
        self.comb += ip_bytes.eq(size + 28), udp_bytes.eq(size + 8), total.eq(ip_bytes + fixed)
        self.sync += checksum.eq(~(total[:16] + total[16]))
        ip = [first, ip_bytes, 0, flags, hops_and_protocol, checksum]
        return _on_the_wire(
            *((field, 2) for field in (_IPV4, *ip)),
            *((address, 4) for address in (_SOURCE, _DESTINATION)),
            *((field, 2) for field in (port, port, udp_bytes, 0)),
        )
