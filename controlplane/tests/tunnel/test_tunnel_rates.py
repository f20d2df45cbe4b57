"""A tunnel that finds its rate, in virtual time. chain/test_rate_finding.py has harder links."""

import pytest
from rich.console import Console
from support import MS
from virtual_tunnel import SECOND, WORLD, packets

from burette.reports.tunnel import status_view
from burette.settings.modes import Mode

REPORT = bytes.fromhex("1203")


def connect(link, *overrides, island_mode=Mode.ADAPTIVE, rate_bps=2e6):
    link.delay_ns, link.rate_bps = 50 * MS, rate_bps
    link.world.mode, link.island.mode = Mode.ADAPTIVE, island_mode
    link.connect(overrides)
    link.run(SECOND)


def flood(link, seconds):
    """At 5.6 Mb/s."""
    link.world.send(packets(range(500 * seconds), size=1400), 2 * MS)


def rate_bps(link):
    return link.world.end.status()["rate_bps"]


def modem_wait_ns(link):
    return link.world.modem_free_ns - link.now_ns


@pytest.mark.parametrize("island_mode", [Mode.ADAPTIVE, Mode.CODED])
def test_an_end_with_no_rate_finds_it_whatever_the_peers_mode(link, island_mode):
    connect(link, island_mode=island_mode)
    for link.rate_bps in (2e6, 5e6):
        flood(link, 3)
        assert rate_bps(link) == pytest.approx(link.rate_bps, rel=0.05)
        assert modem_wait_ns(link) < 30 * MS + 4 * 1452 * 8 * SECOND / link.rate_bps


@pytest.mark.parametrize(
    ("overrides", "expected_bps"),
    [
        (["link.rate=1Mb/s"], 1e6),
        (["link.rate=3Mb/s"], 2e6),
        (["link.rate=3Mb/s", "adaptive.rate=pinned"], 3e6),
        (["link.rate=1Mb/s", "adaptive.rate=unknown"], 2e6),
    ],
)
def test_a_given_rate_is_a_ceiling_unless_a_setting_says_otherwise(link, overrides, expected_bps):
    connect(link, *overrides)
    flood(link, 2)
    link.world.sent.clear()
    flood(link, 2)
    sent_bits = sum(8 * (28 + len(datagram)) for datagram in link.world.datagrams())
    assert sent_bits / 2 == pytest.approx(expected_bps, rel=0.03)
    assert rate_bps(link) == pytest.approx(expected_bps, rel=0.03)


@pytest.mark.parametrize(
    "change", ["adaptive.buffer=50ms", "adaptive.buffer=500ms", "link.rate=9Mb/s"]
)
def test_a_change_of_settings_keeps_the_rate_that_was_found_and_sends_no_burst(link, change):
    connect(link)
    flood(link, 3)
    held = link.world["titrator.redundancy_packets"]
    link.world.sent.clear()
    link.world.change(change)
    kept = sum(link.world[f"titrator.{part}_packets"] for part in ("shock_absorber", "redundancy"))
    assert len(link.world.sent) < 3 < held // 2 <= kept
    flood(link, 1)
    assert rate_bps(link) == pytest.approx(2e6, rel=0.05)
    assert modem_wait_ns(link) < 50 * MS


def test_the_peers_restart_keeps_the_rate_that_was_found(link):
    connect(link)
    flood(link, 3)
    link.island.start(peer=WORLD)
    flood(link, 2)
    assert rate_bps(link) == pytest.approx(2e6, rel=0.05)


def test_a_link_that_carries_nothing_toward_the_peer_shows_as_all_lost(link):
    connect(link)
    assert link.world["governor.measured_loss_ppm"] == 0
    link.loses = lambda sender, datagram: sender is link.world
    link.exchange(range(40), 100 * MS)
    assert link.world["governor.measured_loss_ppm"] == 1_000_000


@pytest.mark.parametrize("overrides", [[], ["link.rate=2Mb/s", "adaptive.rate=pinned"]])
def test_a_quiet_end_sends_the_same_few_packets_whether_or_not_it_is_pinned(link, overrides):
    connect(link, *overrides)
    link.world.sent.clear()
    link.island.send(packets(range(50)), 200 * MS)
    assert len(link.world.datagrams(REPORT)) == 100
    assert len(link.world.sent) == 150  # and a keepalive every 200 ms


def test_the_status_shows_the_rate_and_all_loss_though_no_code_is_in_use(link):
    connect(link, rate_bps=None)
    link.world.send(packets(range(8300), size=60), MS // 2)
    link.run(11 * SECOND)
    assert link.world["governor.code_generation"] == 0
    doomed = iter([True] * 40)
    link.loses = lambda sender, datagram: len(datagram) > 1000 and next(doomed, False)
    link.world.send(packets(range(40), size=1400), MS)
    link.run(SECOND)
    assert link.island["decoder.unrecovered_packets"] == 0
    assert link.world["governor.unprotected_losses"] == link.world["governor.lost_packets"] == 40
    # Beside the reports and the last of the small packets.
    assert 40 / 200 < link.world["governor.measured_loss_ppm"] / 1e6 < 40 / 80
    console = Console(width=200, record=True)
    status = link.world.end.status()
    ports = (f"outer.{way}_{unit}" for way in ("sent", "received") for unit in ("packets", "bytes"))
    status["counters"] |= dict.fromkeys(ports, 0)  # virtual time has no socket
    console.print(status_view(status, None))
    loss = link.world["governor.measured_loss_ppm"] / 1e6
    assert f"b/s\nToward the peer: {loss:.2%} loss" in console.export_text()
