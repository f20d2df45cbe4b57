"""A tunnel with no traffic, in virtual time: what it costs, and what it still notices."""

import random

import pytest
from support import MS
from virtual_tunnel import SECOND, WORLD, packet, packets

from burette.settings.modes import Mode

DAY = 86_400 * SECOND
IPV6_AND_UDP_BYTES = 48


def rest(link, mode=Mode.ADAPTIVE):
    link.world.mode = link.island.mode = mode
    link.world.start(fail_open=True)
    link.island.start(peer=WORLD, fail_open=True)
    link.run(10 * SECOND)


def daily_bytes(link, duration_ns, header_bytes):
    for end in (link.world, link.island):
        end.sent.clear()
    link.run(duration_ns)
    datagrams = link.world.datagrams() + link.island.datagrams()
    return sum(header_bytes + len(datagram) for datagram in datagrams) * DAY / duration_ns


def is_routed(end):
    end.step()
    end.end.tend()
    return end.tun.keep.call_args.args[0]


def test_both_ends_together_spend_under_10_mb_a_day_even_over_ipv6(link):
    rest(link)
    assert daily_bytes(link, 600 * SECOND, IPV6_AND_UDP_BYTES) < 10e6
    assert link.world["channel.handshakes"] > 1  # so the figure includes new keys


def test_lost_keepalives_neither_cost_much_nor_take_the_routes_away(link):
    rest(link)
    chance = random.Random(1)
    link.loses = lambda *_: chance.random() < 0.02
    spent = []
    for _ in range(1200):
        spent.append(daily_bytes(link, 250 * MS, 28))
        assert is_routed(link.island)
    assert link.island["channel.handshakes"] > 3
    assert sum(spent) / len(spent) < 10e6


def test_an_end_whose_peer_stays_away_spends_under_10_mb_a_day(link):
    rest(link)
    link.world.stop()
    link.run(62 * SECOND)
    assert 0 < daily_bytes(link, 60 * SECOND, IPV6_AND_UDP_BYTES) < 10e6


@pytest.mark.parametrize("mode", [Mode.ADAPTIVE, Mode.CODED])
def test_the_routes_go_within_three_seconds_of_the_last_keepalive(link, mode):
    rest(link, mode)
    link.world.stop()
    link.run(link.world.sent[-1][0] + link.delay_ns + 2750 * MS - link.now_ns)
    assert not is_routed(link.island)  # at a look, of which there are four a second


@pytest.mark.parametrize("mode", [Mode.ADAPTIVE, Mode.CODED])
def test_an_end_learns_that_it_is_not_heard_and_then_that_it_is(link, mode):
    rest(link, mode)
    assert is_routed(link.island)
    link.loses = lambda sender, datagram: sender is link.island
    link.run(3400 * MS)
    assert not is_routed(link.island)
    assert "The peer hears nothing from this end." in link.island.log
    link.loses = lambda *_: False
    link.run(2 * SECOND)
    assert is_routed(link.island)
    link.run(20 * SECOND)
    assert is_routed(link.island)


def test_the_first_packet_after_a_rest_does_not_wait(link):
    rest(link)
    sent_ns = link.now_ns
    link.world.send([packet(1)])
    link.run(SECOND)
    assert link.island.delivery_times == [pytest.approx(sent_ns + link.delay_ns, abs=MS)]


def test_a_lone_packet_each_minute_wakes_it_only_briefly(link):
    rest(link)
    spent = []
    for inner in packets(range(5), size=76):
        link.island.send([inner])
        spent.append(daily_bytes(link, 60 * SECOND, 28))
    assert max(spent) < 10e6


def test_a_rate_that_fell_during_a_rest_is_found_without_a_standing_queue(link):
    link.delay_ns, link.rate_bps = 50 * MS, 4e6
    rest(link)
    for link.rate_bps in (4e6, 1.5e6):
        link.run(120 * SECOND)
        link.world.send(packets(range(1500), size=1400), 2 * MS)
        assert link.world["governor.estimated_rate_bps"] == pytest.approx(link.rate_bps, rel=0.07)
        assert link.world.modem_free_ns - link.now_ns < 40 * MS
