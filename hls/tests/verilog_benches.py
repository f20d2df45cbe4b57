"""cocotb benches of Bambu's Verilog, against the host's kernels. test_verilog.py runs them."""

import os
import random
from pathlib import Path

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge
from codec_harness import MS, Codec
from codec_model import changed, packets_of
from hls.bambu import messages

CODE = {"run": 0xA7, "generation": 2**24 - 2, "sequence": 2**16 - 9, "threshold_bytes": 3}
PAUSES = cocotb.parametrize(("idle", [0, 0.6]), ("held", [0, 0.6]))


def host_stream(draw):
    """Unequal lengths, and pauses that close generations early. Returns the input and the wire."""
    lengths = [*range(1, 18), 2040, *(draw.randint(20, 120) for _ in range(40))]
    packets = packets_of(draw.sample(lengths, len(lengths)))
    script = [(10 * MS * (number // 17) + number, p) for number, p in enumerate(packets)]
    return script, host().encode([*script, 99 * MS], 7, 3, MS, **CODE).packets


def host():
    return Codec(Path(os.environ["BURETTE_CODEC_FOLDER"]))


async def play(dut, stream, idle, held):
    """Returns what the kernel sent, once it has taken two ticks after the stream."""
    draw, size = random.Random(2), len(dut.in_TDATA) // 8
    stream += messages.arrival(b"", 99 * MS) * 2
    beats = [int.from_bytes(stream[at : at + size], "little") for at in range(0, len(stream), size)]
    Clock(dut.clock, 2, "ns").start()
    dut.reset.value, dut.start_port.value, dut.in_TVALID.value = 1, 0, 0
    await ClockCycles(dut.clock, 2)
    dut.reset.value, dut.start_port.value = 0, 1
    sent, taken, is_offered, refused = b"", 0, False, None
    while taken < len(beats):
        is_offered = is_offered or draw.random() >= idle
        dut.in_TVALID.value = is_offered
        dut.in_TDATA.value = beats[taken] if is_offered else draw.getrandbits(8 * size)
        dut.out_TREADY.value = is_ready = draw.random() >= held
        await RisingEdge(dut.clock)
        if is_offered and dut.in_TREADY.value:
            taken, is_offered = taken + 1, False
        beat = int(dut.out_TDATA.value) if dut.out_TVALID.value else None
        assert refused in (None, beat), "a beat changed before it was taken"
        refused = None if is_ready else beat
        if is_ready and beat is not None:
            sent += beat.to_bytes(size, "little")
    return list(messages.notices(sent, size))


def arrivals(dut, script):
    return b"".join(messages.arrival(p, now_ns, len(dut.in_TDATA) // 8) for now_ns, p in script)


@cocotb.test(timeout_time=1, timeout_unit="ms")
@PAUSES
async def chip_encoder_sends_the_hosts_bytes(dut, idle, held):
    script, wire = host_stream(random.Random(1))
    dut.generation_size.value, dut.repair_count.value, dut.timeout_ns.value = 7, 3, MS
    dut.first_tag.value = CODE["run"] << 24 | CODE["generation"]
    dut.first_sequence.value, dut.threshold_bytes.value = CODE["sequence"], CODE["threshold_bytes"]
    notices = await play(dut, arrivals(dut, script), idle, held)
    assert [notice.packet for notice in notices if notice.packet] == wire
    assert {"Uncoded", "Generation", "ShortGeneration"} <= {notice.event for notice in notices}


@cocotb.test(timeout_time=1, timeout_unit="ms")
@PAUSES
async def chip_decoder_recovers_what_the_host_encoded(dut, idle, held):
    script, wire = host_stream(random.Random(1))
    path = []
    for number, packet in enumerate(wire):
        if packet[0] == 0x10 and packet[1] in (0, 4):
            path.append(packet[: 1 + number % 8])  # lost but for a stub
        else:
            path += [packet] * (1 + (packet[0] != 0x13 and number % 5 == 0))
        if number % 9 == 0:
            path += [changed(packet, 0, 0x21), changed(changed(packet, 0, 0x11), 1, 0)]
    path.insert(20, wire[0] + bytes(2040))
    notices = await play(dut, arrivals(dut, enumerate(path)), idle, held)
    assert sorted(n.packet for n in notices if n.packet) == sorted(p for _, p in script)
    seen = {notice.event for notice in notices}
    assert seen >= {"Recovered", "Duplicate", "Truncated", "Unknown", "Inconsistent", "Oversize"}
