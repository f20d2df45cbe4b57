"""Adaptive mode inside a tunnel, in virtual time."""

import random
from statistics import median

import pytest
from support import MS
from virtual_tunnel import SECOND, WINDOW_REPAIR, WORLD, packets

from burette.errors import BuretteError
from burette.settings.modes import Mode
from burette.settings.tunnel import load_end

REPORT = bytes.fromhex("1203")
RATE = "link.rate=4Mb/s"


def lose(link, share):
    draw = random.Random(1)
    link.loses = lambda *_: draw.random() < share


@pytest.mark.parametrize("island_mode", [Mode.ADAPTIVE, Mode.TITRATED, Mode.CODED])
def test_the_code_follows_the_loss_whatever_the_peers_mode(link, island_mode):
    link.world.mode, link.island.mode = Mode.ADAPTIVE, island_mode
    link.connect([RATE], [RATE])
    lose(link, 0.02)
    estimates = []  # one alone may follow a few losses that came close together
    for first in range(0, 3000, 300):
        link.world.send(packets(range(first, first + 300)), MS)
        estimates.append(link.world["governor.estimated_loss_ppm"])
    link.run(2 * SECOND)
    assert link.island.delivered == packets(range(3000))
    assert median(estimates[3:]) == pytest.approx(22_000, rel=0.4)


def test_a_clean_link_gets_no_repair_even_after_the_peer_restarts(link):
    link.world.mode = link.island.mode = Mode.ADAPTIVE
    link.connect([RATE], [RATE])
    link.world.send(packets(range(8300), size=60), MS // 2)
    link.run(SECOND)
    link.island.start(RATE, peer=WORLD)
    link.run(3 * SECOND)
    link.world.sent.clear()
    link.world.send(packets(range(9000, 9100)), MS)
    link.run(SECOND)
    assert link.island.delivered[-100:] == packets(range(9000, 9100))
    assert not link.world.datagrams(WINDOW_REPAIR)


def test_altered_and_replayed_reports_are_never_heard(link):
    link.world.mode = link.island.mode = Mode.ADAPTIVE
    link.connect([RATE], [RATE])
    link.run(SECOND)
    heard, old = link.world["governor.heard_reports"], link.island.datagrams(REPORT)
    link.world.receive(old[0])
    link.world.receive(old[-1][:10] + bytes([old[-1][10] ^ 1]) + old[-1][11:])
    assert link.world["governor.heard_reports"] == heard > 0


@pytest.mark.parametrize("rate_mbps", [2, 10])
def test_source_and_repair_together_keep_to_a_new_rate(link, rate_mbps):
    link.world.mode = Mode.ADAPTIVE
    link.connect([RATE])
    lose(link, 0.05)
    link.world.send(packets(range(300), size=1400), MS)
    link.world.change(f"link.rate={rate_mbps}Mb/s")
    link.world.send(packets(range(1000), size=1400), MS)
    link.world.sent.clear()
    link.world.send(packets(range(2000), size=1400), MS)
    sent_bits = sum(8 * (28 + len(datagram)) for datagram in link.world.datagrams())
    assert sent_bits / 2 == pytest.approx(rate_mbps * 1e6, rel=0.03)


def test_a_somewhat_higher_rate_sends_no_burst_and_a_very_low_one_leaves_no_debt(link):
    link.world.mode = Mode.ADAPTIVE
    link.connect([RATE])
    link.world.send(packets(range(300), size=1400), MS)
    link.world.sent.clear()
    link.world.change("link.rate=6Mb/s")
    assert len(link.world.sent) < 3
    link.world.change("link.rate=2kb/s")
    link.run(7 * SECOND)
    link.world.change(RATE)
    link.world.send(packets([1000]))
    link.run(link.delay_ns + 200 * MS)
    assert packets([1000])[0] in link.island.delivered


def modem_wait_ns(end, rate_bps):
    """Of the end's last datagram, in a modem that sends at exactly this rate."""
    free_ns = 0
    for time_ns, _, datagram in end.sent:
        wait_ns = max(free_ns - time_ns, 0)
        free_ns = time_ns + wait_ns + 8 * (28 + len(datagram)) * SECOND / rate_bps
    return wait_ns


@pytest.mark.parametrize("is_coding", [True, False])
def test_a_stalled_host_leaves_no_standing_queue_in_the_modem(link, is_coding):
    link.world.mode = Mode.ADAPTIVE
    link.connect([RATE])
    if not is_coding:
        link.world.send(packets(range(8300), size=60), MS // 2)
    link.world.send(packets(range(1000), size=1400), MS)
    link.now_ns += 60 * MS
    link.world.send(packets(range(500), size=1400), MS)
    assert modem_wait_ns(link.world, 4e6) < 15 * MS


def test_a_host_that_is_always_a_little_late_still_fills_the_link(link):
    link.world.mode = Mode.ADAPTIVE
    link.connect([RATE])
    link.world.sent.clear()
    for _ in range(500):
        link.now_ns += 4 * MS
        link.world.send(packets(range(4), size=1400))
    sent_bits = sum(8 * (28 + len(datagram)) for datagram in link.world.datagrams())
    assert sent_bits / 2 == pytest.approx(4e6, rel=0.01)


@pytest.mark.parametrize(
    ("mode", "overrides", "cause"),
    [
        (Mode.TITRATED, [], "link.rate"),
        (Mode.ADAPTIVE, ["adaptive.rate=pinned"], "link.rate"),
        (Mode.ADAPTIVE, [RATE, "adaptive.rate=told"], "for experiments"),
        (Mode.PEP, [], "no mode"),
    ],
)
def test_a_mode_that_cannot_run_is_refused(mode, overrides, cause):
    with pytest.raises(BuretteError, match=cause):
        load_end(None, overrides, island=False, mode=mode)
