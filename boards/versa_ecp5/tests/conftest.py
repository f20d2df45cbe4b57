import random

import pytest
from boards.versa_ecp5.sim.board import SimulatedBoard


@pytest.fixture(scope="module")
def board():
    with SimulatedBoard() as simulated:
        yield simulated


@pytest.fixture(autouse=True)
def same_frames_every_time():
    random.seed(1)
