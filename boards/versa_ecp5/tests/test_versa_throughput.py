"""Both directions at once. bench/board_bench.py finds the limits, and tries every size."""

import random

import pytest
from boards.versa_ecp5.sim.trials import Overload, carry, hold, line_rate_bps

from burette.settings.modes import Mode

DELAY_NS = 400_000
LOADED_NS = 2_000_000
MOST_LAG_NS = 50_000


@pytest.mark.parametrize("frame_bytes", [60, 65, 81, 1514])
@pytest.mark.parametrize("mode", [Mode.PLAIN, Mode.TITRATED])
def test_320_mbps_is_held(board, mode, frame_bytes):
    assert hold(board, mode, 320e6, frame_bytes, DELAY_NS, LOADED_NS) < MOST_LAG_NS


def test_full_frames_fill_both_cables(board):
    assert hold(board, Mode.PLAIN, line_rate_bps(1514), 1514, DELAY_NS, LOADED_NS) < MOST_LAG_NS


def test_a_rate_beyond_the_memory_is_not_held(board):
    # Three blocks write and read 5 words of each frame, and five queues a descriptor. At the
    # cable's 1.4 M frames/s, the first alone take 42 M words/s of the DDR3's 50 M.
    with pytest.raises(Overload):
        hold(board, Mode.TITRATED, line_rate_bps(65), 65, DELAY_NS, LOADED_NS)


def test_mixed_sizes_pass_unchanged_as_the_rings_wrap(board):
    sizes = [*range(60, 400), *range(400, 4097, 17)]
    random.shuffle(sizes)
    for result in carry(board, Mode.TITRATED, 500e6, DELAY_NS, sizes).values():
        assert result.lost == 0
