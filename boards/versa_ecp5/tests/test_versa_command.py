"""`burette board` and `burette board-status`, on the simulated board's serial port."""

import json
import subprocess

import pytest
from boards.versa_ecp5.sim.board import SimulatedBoard, Timed
from boards.versa_ecp5.sim.trials import SETTLE_NS, passage
from sim.benches.harness.frames import plain
from support import BURETTE


def burette(*arguments):
    return subprocess.run([BURETTE, *arguments], capture_output=True, text=True, timeout=300)


def test_a_board_fresh_from_reset_is_started_and_read():
    with SimulatedBoard() as board:
        board.send("down", [Timed(0, plain(100))])
        assert "has no scenario" in burette("board-status", board.serial_port).stderr
        arguments = ["--mode", "titrated", "--set", "link.delay=0.2 ms", "--once"]
        result = burette("board", "meo-320", board.serial_port, *arguments)
        assert result.returncode == 0, result.stderr
        assert "The memory passed its test" in result.stderr

        sent = board.send("down", [Timed(0, plain(1000)) for _ in range(4)])
        board.run(board.now_ns + 4 * 25_000 + 200_000 + SETTLE_NS)
        lag = passage(sent, board.take("down"), 320e6 * 1014 / 1000, 200_000).lag
        assert 0 < lag.min() < lag.max() < 20_000

        status = json.loads(burette("board-status", board.serial_port, "--json").stdout)
    assert (status["valid"], status["board"]) == (True, "versa_ecp5")
    assert status["counters"]["down.titrator"]["other_forwarded_bytes"] == 4000
    assert status["counters"]["down.link"]["forwarded_packets"] == 4
    assert status["counters"]["up.link"]["received_packets"] == 0


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--mode", "adaptive"], "leaves out adaptive mode. Use plain or titrated."),
        (["--set", "link.up.reorder=true"], "leaves out reordering. Set link.up.reorder = false."),
    ],
)
def test_what_the_gateware_leaves_out_is_refused(board, arguments, complaint):
    result = burette("board", "geo-16", board.serial_port, "--once", *arguments)
    assert result.returncode == 1
    assert complaint in " ".join(result.stderr.split())
