from contextlib import closing

import pytest
from mock_board import MockBoard


@pytest.fixture
def mock():
    with closing(MockBoard()) as board:
        yield board
