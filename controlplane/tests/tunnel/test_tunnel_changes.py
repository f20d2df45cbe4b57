"""What a running end does with new settings, and says of them, in virtual time."""

import pytest
from support import MS
from virtual_tunnel import REPAIR, SECOND, SOURCE, WINDOW_SOURCE, WORLD, packets

from burette.settings.modes import Mode
from burette.settings.tunnel import load_end

RATE = "link.rate=4Mb/s"


def lose_next_source(link):
    def loses(sender, datagram):
        if sender is link.world and datagram[0] in (SOURCE, WINDOW_SOURCE):
            link.loses = lambda *_: False
            return True
        return False

    link.loses = loses


@pytest.mark.parametrize("island_mode", [Mode.CODED, Mode.ADAPTIVE])
@pytest.mark.parametrize("change", [(), ("coding.repair=9",)], ids=["reload", "set"])
def test_a_change_keeps_the_order_that_an_adaptive_peer_asked_for(link, island_mode, change):
    link.world.mode, link.island.mode = Mode.ADAPTIVE, island_mode
    link.connect([RATE], [RATE])
    link.run(SECOND)
    link.world.send(packets([0]), SECOND)
    lose_next_source(link)
    link.world.send(packets(range(1, 4)), MS)  # too few for a step
    link.run(link.delay_ns)
    assert link.island["decoder.waiting_packets"] == 2
    link.island.change(*change)
    link.run(SECOND)
    assert link.island.delivered == packets(range(4))


def test_an_end_delivers_by_its_own_settings_again_when_its_peer_no_longer_adapts(link):
    link.world.mode = Mode.ADAPTIVE
    link.connect([RATE])
    link.run(SECOND)
    assert "while the peer" in link.island.change("coding.delivery=in-order")
    link.world.mode = Mode.CODED
    link.world.start(peer=link.island.address)
    link.run(3 * SECOND)
    assert link.island.change("coding.delivery=at-once").count("\n") == 0
    lose_next_source(link)
    link.world.send(packets(range(5)), MS)
    link.run(SECOND)
    assert link.world.datagrams(REPAIR)
    assert link.island.delivered == packets([1, 2, 3, 4, 0])


@pytest.mark.parametrize(
    ("mode", "change", "idle"),
    [
        (Mode.ADAPTIVE, ["coding.repair=12", "link.rate=5Mb/s"], ["coding.repair"]),
        (Mode.ADAPTIVE, ["titrator.margin=5", "adaptive.buffer=50ms"], ["titrator.margin"]),
        (Mode.ADAPTIVE, ["link.queue=1MB", "link.overhead=10B"], ["link.queue"]),
        (Mode.TITRATED, ["titrator.margin=5", "adaptive.buffer=50ms"], ["adaptive.buffer"]),
        (Mode.TITRATED, ["link.delay=60ms", "link.jitter=5ms"], ["link.jitter"]),
        (Mode.CODED, ["link.rate=9Mb/s", "coding.repair=12", "tunnel.mtu=1400B"], ["link.rate"]),
        (Mode.CODED, ["Traffic.Channels=60", "pep.cc=bbr"], ["traffic.channels", "pep.cc"]),
        (Mode.CODED, ["coding.wait=50ms"], ["coding.wait"]),
        (Mode.CODED, ["coding.wait=50ms", "coding.delivery=in-order", "link.loss=1%"], []),
        (Mode.TITRATED, [RATE, "coding.repair=6", "coding.delivery=auto"], []),
        (Mode.ADAPTIVE, [RATE, "coding.repair=6"], ["coding.repair"]),
    ],
)
def test_a_key_with_no_effect_is_named(link, mode, change, idle):
    link.world.mode = mode
    link.world.start(RATE)
    _, *remarks = link.world.change(*change).splitlines()
    assert [remark.partition(" has no effect")[0] for remark in remarks] == idle


def test_a_key_with_no_effect_is_named_at_the_start(link):
    link.island.mode = Mode.ADAPTIVE
    link.island.start(RATE, "coding.repair=12", peer=WORLD)
    assert link.island.log[1:] == [
        "coding.repair has no effect on a tunnel with adaptive mode at up to 4 Mb/s."
    ]


def test_a_rate_for_the_other_direction_names_the_one_that_this_end_sends_on(link):
    link.world.mode = Mode.ADAPTIVE
    link.world.start(RATE)
    assert link.world.change("link.up.rate=1Mb/s").endswith("This end sends on [link].")


def test_an_end_with_no_rate_has_none():
    settings = load_end(None, [], island=False)
    assert settings.outgoing.rate is settings.incoming.rate is settings.paced_bps is None


def test_what_only_an_experiment_needs_does_not_stop_a_tunnel():
    # An emulator could not hold this much in flight, nor a generator read this file.
    overrides = ["link.rate=40Gb/s", "traffic.flow_sizes=missing.csv"]
    assert load_end("geo-16", overrides, island=False).paced_bps == 40e9


def test_a_trace_with_no_rate_still_tells_of_loss(tmp_path):
    (tmp_path / "trace.csv").write_text(f"1000000,250000000,16000000,{2**32 // 100},100\n")
    assert load_end(None, [f"link.trace={tmp_path / 'trace.csv'}"], island=True).incoming.lossy


@pytest.mark.parametrize(
    ("mode", "overrides", "warns"),
    [
        (None, [RATE], True),
        (None, [RATE, "titrator.margin=2"], False),
        (Mode.TITRATED, [RATE], False),
    ],
)
def test_a_rate_with_no_mode_is_warned_of_if_it_would_repair_nothing(link, mode, overrides, warns):
    link.world.mode = mode
    link.world.start(*overrides)
    assert any("Use --mode adaptive" in line for line in link.world.log) == warns
