"""Two simulated gateway boards, with a lossy cable between their second ports."""

import json
import random
import subprocess

import pytest
from boards.versa_ecp5.sim.board import SimulatedBoard, Timed
from hls.bambu import verilog
from support import BURETTE

pytestmark = pytest.mark.skipif(
    not verilog.exists(), reason="needs the Verilog of `make hls-open`, and so Bambu"
)

SETTINGS = ["coding.generation=30", "coding.timeout=2 ms", "link.rate=500 Mb/s"]
ADDRESSES = bytes.fromhex("020000000001 020000000002")
ARP = b"\xff" * 6 + ADDRESSES[6:] + b"\x08\x06" + bytes(46)


def burette(*arguments):
    return subprocess.check_output([BURETTE, *arguments], timeout=300)


@pytest.fixture(scope="module")
def boards():
    with SimulatedBoard("gateway") as world, SimulatedBoard("gateway") as island:
        sets = [word for setting in SETTINGS for word in ("--set", setting)]
        common = ["board", "meo-320", *sets, "--once"]
        # The titrator cannot see the cable's loss, so it needs a margin to repair it.
        burette(*common, world.serial_port, "--mode", "titrated", "--set", "titrator.margin=6")
        burette(*common, island.serial_port, "--mode", "coded", "--island")
        yield world, island


def through(board, way, frames, then_ns):
    """The frames keep their spacing. "down" is from the first port to the second."""
    offset_ns = board.now_ns - frames[0].time_ns
    sent = board.send(way, [Timed(time_ns + offset_ns, frame) for time_ns, frame in frames])
    board.run(sent[-1].time_ns + then_ns)
    return board.take(way)


@pytest.mark.parametrize("sender", [0, 1], ids=["titrated, to the island", "coded, from it"])
def test_loss_between_the_boards_is_repaired_at_320_mbps(boards, sender):
    frames, now_ns = [], 0
    for number in range(160):  # the last generation is short, and closes by its timer
        size = random.choice([46, 577, 1459, 1460, 1460])
        kind = b"\x86\xdd\x60" if number % 7 == 0 else b"\x08\x00\x45"
        frames.append(Timed(now_ns, ADDRESSES + kind + random.randbytes(size - 1)))
        now_ns += size * 25
    frames.insert(50, Timed(frames[50].time_ns, ARP))

    on_the_link = through(boards[sender], "down", frames, 2_300_000)
    coded = [each for each in on_the_link if each.frame != ARP]
    lost = coded[3:36:20] + coded[40:46] + coded[80::20]  # with a burst that takes all its repair
    arriving = [each for each in on_the_link if each not in lost]
    # It claims the longest length that UDP can, and must pass as any other foreign frame.
    liar = Timed(coded[0].time_ns, coded[0].frame[:38] + b"\xff\xff" + coded[0].frame[40:])
    frames.append(liar)
    delivered = through(boards[1 - sender], "up", [liar, *arriving], 300_000)
    status = json.loads(burette("board-status", boards[1 - sender].serial_port, "--json"))
    lost_sources = sum(frame[42] == 0x10 for _, frame in lost)
    assert status["faults"] == []
    assert sorted(frame for _, frame in delivered) == sorted(frame for _, frame in frames)
    assert status["counters"]["up.decoder"]["recovered_packets"] == lost_sources > 5


def test_the_encoder_takes_full_size_frames_at_the_cables_rate(boards):
    frames = [Timed(0, ADDRESSES + b"\x08\x00\x45" + random.randbytes(1459)) for _ in range(120)]
    on_the_link = through(boards[0], "down", frames, 2_300_000)
    sources = [frame[50:] for _, frame in on_the_link if frame[42] == 0x10]
    assert sources == [frame[14:] for _, frame in frames]
