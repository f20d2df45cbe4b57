import pytest
from virtual_tunnel import VirtualLink


@pytest.fixture
def link():
    """A round trip of 600 ms. Neither end has been started."""
    link = VirtualLink()
    yield link
    link.world.stop()
    link.island.stop()
