"""Paths that drop long datagrams in silence, in virtual time."""

import random

import pytest
from support import MS
from virtual_tunnel import MTU, SECOND, STRANGER, packets

from burette.settings.modes import Mode

IP_AND_UDP_BYTES = 28
OVERHEAD_BYTES = 1500 - MTU
PIECE = bytes.fromhex("1204")


def narrow(link, path_bytes, loss=0):
    chance = random.Random(path_bytes)
    link.loses = lambda _, data: IP_AND_UDP_BYTES + len(data) > path_bytes or chance.random() < loss


def mtu(end):
    end.end.tend()
    return end.end.status()["mtu_bytes"]


@pytest.mark.parametrize("path_bytes", [576, 1300, 1400, 1492, 1499])
def test_an_idle_end_finds_the_exact_size_and_names_it(link, path_bytes):
    narrow(link, path_bytes)
    link.connect()
    link.run(40 * SECOND)
    assert mtu(link.world) == mtu(link.island) == path_bytes - OVERHEAD_BYTES
    assert f"datagrams of up to {path_bytes} bytes" in link.world.log[-1]
    link.world.tun.set_mtu.assert_called_once_with(path_bytes - OVERHEAD_BYTES)


@pytest.mark.parametrize("mode", [Mode.ADAPTIVE, Mode.CODED])
def test_traffic_crosses_in_pieces_while_the_search_goes_on(link, mode):
    link.world.mode = link.island.mode = mode
    link.connect()
    link.run(5 * SECOND)
    narrow(link, 1400)
    link.world.send(packets(range(45), size=MTU), 100 * MS)
    link.world.send(later := packets(range(100, 140), size=MTU), 100 * MS)
    link.run(2 * SECOND)
    assert link.island.delivered[-40:] == later
    assert mtu(link.world) == MTU


def test_traffic_confirms_the_size_so_that_no_probe_is_sent(link):
    link.connect()
    link.run(2 * SECOND)
    assert link.world["channel.probes"] == 1
    link.world.send(packets(range(200), size=MTU), 50 * MS)
    assert link.world["channel.probes"] == 1


def test_neither_heavy_loss_nor_an_outage_lowers_the_mtu(link):
    link.connect()
    for path_bytes, loss in ((1500, 0.2), (0, 0), (1500, 0.2), (1500, 0)):
        narrow(link, path_bytes, loss)
        for inner in packets(range(30), size=MTU):
            link.world.send([inner], SECOND)
            assert mtu(link.world) == MTU
    assert link.world["channel.probes"] > 1


def test_a_path_that_has_widened_is_found_after_ten_minutes(link):
    narrow(link, 1400)
    link.connect()
    link.run(40 * SECOND)
    narrow(link, 1500)
    link.run(500 * SECOND)
    link.world.send(packets(range(15), size=1000), SECOND)
    assert mtu(link.world) == 1400 - OVERHEAD_BYTES
    link.run(100 * SECOND)
    link.world.send(packets(range(15), size=1000), SECOND)
    assert mtu(link.world) == MTU


def test_a_higher_setting_is_tried_before_it_is_used(link):
    narrow(link, 1400)
    link.connect(["tunnel.mtu=1300B"])
    link.world.change("tunnel.mtu=9000B")
    seen = set()
    for _ in range(40):
        seen.add(mtu(link.world))
        link.run(SECOND)
    assert seen == {1300 - OVERHEAD_BYTES, 1400 - OVERHEAD_BYTES}


def test_pieces_are_joined_in_any_order_once_and_only_from_the_peer(link):
    link.connect(["tunnel.mtu=576B", "coding.repair=0"])
    link.loses = lambda _, datagram: datagram.startswith(PIECE)
    link.world.send(sent := packets(range(3), size=1280))
    pieces = link.world.datagrams(PIECE)
    assert (len(pieces), max(map(len, pieces)) <= 576 - IP_AND_UDP_BYTES) == (9, True)
    for piece in pieces:
        link.island.receive(piece, STRANGER)
    assert not link.island.delivered
    for piece in random.Random(1).sample(pieces * 2, 18):
        link.island.receive(piece, link.world.address)
    link.run(SECOND)
    assert sorted(link.island.delivered) == sent
