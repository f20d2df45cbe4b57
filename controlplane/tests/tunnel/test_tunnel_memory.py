"""A buffer's size costs a tunnel no memory until it fills, and a new size disturbs no packet."""

from itertools import pairwise

import pytest
from support import MS
from virtual_tunnel import SECOND, SOURCE, packets

from burette.devices.memory import peak_resident_bytes
from burette.settings.modes import Mode

RATE = "link.rate=8Mb/s"


@pytest.mark.parametrize(
    ("mode", "start", "change"),
    [
        (Mode.TITRATED, [RATE], ["titrator.redundancy=200MB", "link.queue=200MB"]),
        (Mode.ADAPTIVE, [RATE], ["link.rate=10Gb/s"]),
        (Mode.ADAPTIVE, [], []),
    ],
)
def test_an_empty_titrator_takes_little_memory_whatever_its_size(link, mode, start, change):
    link.world.mode = mode
    link.connect(start)
    link.world.change(*change)
    untitrated_bytes = peak_resident_bytes(link.island.program.pid)
    assert peak_resident_bytes(link.world.program.pid) - untitrated_bytes < 4_000_000


@pytest.mark.parametrize(
    "change", ["titrator.redundancy=200MB", "link.queue=1GB", "link.queue=20kB"]
)
def test_what_the_titrator_holds_leaves_at_its_pace_through_a_change_of_size(link, change):
    link.connect([RATE])
    sent = packets(range(90), size=948)  # 1 ms each on the link
    link.world.send(sent)
    link.run(10 * MS)
    link.world.change(change)
    link.run(SECOND)
    assert link.island.delivered == sent
    times = [at for at, _, datagram in link.world.sent if datagram[0] == SOURCE]
    assert {later - earlier for earlier, later in pairwise(times)} == {MS}


def test_a_queue_that_has_grown_holds_that_much(link):
    link.connect([RATE, "link.queue=20kB"])
    link.world.change("link.queue=2MB")
    sent = packets(range(1400), size=1348)
    link.world.send(sent)
    link.run(3 * SECOND)
    assert link.island.delivered == sent
