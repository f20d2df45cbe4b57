"""Replacing the shared key of a running tunnel, in virtual time."""

import base64
import random

import pytest
from support import MS
from virtual_tunnel import KEY, SECOND, STRANGER, WORLD, packet, packets

from burette.errors import BuretteError

NEW_KEY, THIRD_KEY = bytes(range(1, 33)), bytes(range(2, 34))


@pytest.fixture
def reload(link, tmp_path):
    """Connects the ends, each with a key file of its own, and keys that last 2 s."""
    files = {link.world: tmp_path / "world", link.island: tmp_path / "island"}
    link.world.start("tunnel.rekey=2s", key_file=files[link.world])
    link.island.start("tunnel.rekey=2s", peer=WORLD, key_file=files[link.island])
    link.run(2 * SECOND)

    def reload(end, key):
        files[end].write_bytes(base64.b64encode(key))
        end.step()
        answer = end.end._reload()
        end.step()
        return answer

    return reload


def holding(link):
    return link.world["channel.holds_old_key"], link.island["channel.holds_old_key"]


@pytest.mark.parametrize("order", [("world", "island"), ("island", "world")])
@pytest.mark.parametrize("between", [0, 3, 100])
def test_no_packet_is_lost_whichever_end_is_first_and_however_long_it_waits(
    link, reload, order, between
):
    first, second = (getattr(link, name) for name in order)
    assert "It has a new key" in reload(first, NEW_KEY)
    link.exchange(range(between), 100 * MS)
    assert (sum(holding(link)), second["channel.dropped_wrong_key"]) == (1, 0)
    reload(second, NEW_KEY)
    link.exchange(range(between, between + 80), 100 * MS)
    link.run(SECOND)
    assert link.world.delivered == link.island.delivered == packets(range(between + 80))
    assert holding(link) == (0, 0)


@pytest.mark.parametrize("seed", range(5))
def test_idle_ends_on_a_lossy_link_get_there_too(link, reload, seed):
    chance = random.Random(seed)
    link.loses = lambda *_: chance.random() < 0.3
    for end in (link.world, link.island):
        reload(end, NEW_KEY)
        link.run(chance.randrange(10 * SECOND))
    link.run(15 * SECOND)
    assert holding(link) == (0, 0)


def test_afterwards_the_old_key_opens_no_door(link, reload):
    for end in (link.world, link.island):
        reload(end, NEW_KEY)
    link.run(3 * SECOND)
    link.island.start(peer=WORLD, key=KEY)
    link.exchange([1, 2, 3], SECOND)
    assert link.world["channel.dropped_wrong_key"] > 0
    assert not link.world.delivered


def test_afterwards_a_session_under_the_old_key_is_ended(link, tmp_path):

    key_file = tmp_path / "key"
    link.world.start(key_file=key_file)
    link.island.start(peer=WORLD, key_file=key_file)
    link.run(2 * SECOND)
    link.loses = lambda sender, datagram: datagram[0] == 0x10
    link.island.send(packets(range(2)))
    early, late = link.island.datagrams(0x10)
    key_file.write_bytes(base64.b64encode(NEW_KEY))
    for end in (link.world, link.island):
        end.end._reload()
    link.run(3 * SECOND)
    before = link.world["channel.opened_packets"]
    link.world.receive(early, STRANGER)
    assert link.world["channel.opened_packets"] == before + 1
    link.run(6 * SECOND)
    link.world.receive(late, STRANGER)
    assert link.world["channel.dropped_forged"] == 1


def test_a_peer_that_restarts_with_either_key_is_let_in(link, reload):
    reload(link.world, NEW_KEY)
    for number, key in enumerate((KEY, NEW_KEY)):
        link.island.start(peer=WORLD, key=key)
        link.run(2 * SECOND)
        link.island.send([packet(number)], SECOND)
        assert holding(link) == (key == KEY, 0)
    assert link.world.delivered == packets(range(2))


def test_a_mistaken_key_can_be_replaced_or_taken_back(link, reload):
    for key, holds in ((NEW_KEY, 1), (THIRD_KEY, 1), (KEY, 0)):
        reload(link.world, key)
        link.exchange(range(10), 500 * MS)
        assert holding(link) == (holds, 0)
    assert len(link.island.delivered) == 30


def test_a_damaged_key_fails_the_reload_until_it_is_mended(link, reload):
    with pytest.raises(BuretteError, match=r"stay as they were.*does not hold a key"):
        reload(link.world, b"short")
    assert not link.world.end.status()["reload_ok"]
    reload(link.world, KEY)
    assert link.world.end.status()["reload_ok"]
