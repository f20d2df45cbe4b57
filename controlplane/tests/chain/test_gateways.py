"""The gateway in both of its framings, with traffic both ways, in virtual time."""

import random

import pytest
from scapy.utils import RawPcapReader
from support import MS, number_of, udp_frame

from burette.devices.host import Host
from burette.errors import BuretteError
from burette.settings.loading import load_scenario
from burette.settings.modes import Mode
from burette.testbed.chain import Chain, check_chain, host_mtu_bytes

SECOND = 1000 * MS
WAYS = ("down", "up")
SEALED_SOURCE_BYTES = 20 + 8 + 8 + 16  # IPv4, UDP, the coding header and the tag


def traffic(start, end, size=1400):
    """About half of a 4 Mb/s link."""
    draw = random.Random(1)
    count = (end - start) // (6 * MS)
    times = {way: sorted(draw.randrange(start, end) for _ in range(count)) for way in WAYS}
    return {way: [(t, udp_frame(n, size)) for n, t in enumerate(times[way])] for way in WAYS}


def captured(file):
    with RawPcapReader(str(file)) as reader:
        return [(meta.sec * SECOND + meta.usec, frame) for frame, meta in reader]


@pytest.fixture
def carry(tmp_path):
    """The host wakes at each of `wakes`, and then gives each path in turn what has come."""

    def run(mode, frames, wakes, *overrides):
        scenario = load_scenario("geo-16", ["link.rate=4Mb/s", *overrides])
        with Host() as host:
            chain = Chain(host, scenario, mode)
            for way in WAYS:
                row = chain.stages(way)
                for name in (way, f"{way}-sky"):
                    host.add_capture(name, tmp_path / name, snap_bytes=1514, live=False)
                row.insert(row.index(f"{way}.link"), f"{way}-sky")
                host.add_path(way, [*row, way])
                host.replay(way, [], until_ns=0)
            for before, now in zip([-1, *wakes], wakes, strict=False):
                for way in WAYS:
                    host.replay(way, [(t, f) for t, f in frames[way] if before < t <= now], now)
            counters = chain.counters()
        return {name: captured(tmp_path / name) for name in (*WAYS, "down-sky")}, counters

    return run


@pytest.mark.parametrize("delay", ["0ms", "23ms", "250ms"])
@pytest.mark.parametrize("mode", [Mode.ADAPTIVE, Mode.TUNNEL])
def test_the_output_does_not_depend_on_when_the_host_wakes(carry, mode, delay):
    frames, end = traffic(0, 4 * SECOND), 5 * SECOND
    settings = (f"link.delay={delay}", "link.loss=4%", "tunnel.rekey=1s")
    often = sorted(random.Random(2).sample(range(end), 700))
    first, *others = (
        carry(mode, frames, [*wakes, end], *settings) for wakes in ([], often, often[::50])
    )
    assert first[1]["down.decoder"]["recovered_packets"] > 5
    assert first[1]["up.encoder"]["heard_reports"] > 30
    for out, counters in others:
        assert [out[way] for way in WAYS] == [first[0][way] for way in WAYS]
        assert counters == first[1]


def test_a_direction_that_is_never_replayed_does_not_hold_the_other_back():
    with Host() as host:
        chain = Chain(host, load_scenario("geo-16"), Mode.ADAPTIVE)
        for way in WAYS:
            host.add_path(way, chain.stages(way))
        host.replay("down", [(SECOND, udp_frame(0, 100))], 2 * SECOND)
        assert host.stage_counters("down.decoder")["delivered_packets"] == 1


def test_mode_tunnel_seals_each_packet_and_pays_for_its_real_headers(carry):
    frames = traffic(SECOND, 2 * SECOND)
    out, counters = carry(Mode.TUNNEL, frames, [3 * SECOND])
    for way in WAYS:
        assert [frame for _, frame in out[way]] == [frame for _, frame in frames[way]]
    sizes = [len(frame) - 14 for _, frame in out["down-sky"]]
    assert sizes.count(1400 + SEALED_SOURCE_BYTES) == len(frames["down"])
    # But for one probe of the path's MTU.
    assert sorted(sizes)[-2:] == [1400 + Mode.TUNNEL.row.header_bytes, 1500]
    # Each payload is one byte repeated.
    assert not any(
        frame[100:116] == frame[100:101] * 16 for _, frame in out["down-sky"] if len(frame) > 116
    )
    delays = [time - frames["down"][number_of(frame)][0] for time, frame in out["down"]]
    assert min(delays) == 250 * MS + (1400 + SEALED_SOURCE_BYTES) * 2000
    assert counters["island.channel"]["dropped_forged"] == 0


def test_mode_tunnel_changes_keys_and_hides_loss_without_losing_a_packet(carry):
    frames = traffic(2 * SECOND, 8 * SECOND)
    out, counters = carry(Mode.TUNNEL, frames, [9 * SECOND], "link.loss=2%", "tunnel.rekey=1s")
    assert counters["world.channel"]["handshakes"] >= 4
    assert counters["down.link"]["dropped_loss_packets"] > 10
    assert [frame for _, frame in out["down"]] == [frame for _, frame in frames["down"]]


@pytest.mark.parametrize("mode", list(Mode))
def test_a_packet_of_the_hosts_mtu_and_its_repair_fit_the_link(carry, mode):
    frames = traffic(SECOND, 2 * SECOND, size=host_mtu_bytes(mode))
    out, _ = carry(mode, frames, [3 * SECOND], "titrator.margin=1")
    assert len(out["down"]) == len(frames["down"])
    assert max(len(frame) - 14 for _, frame in out["down-sky"]) == 1500


def test_udp_that_the_tunnels_mtu_would_cut_up_is_refused():
    scenario = load_scenario("geo-16", ["traffic.udp.rate=1Mb/s", "tunnel.mtu=1400B"])
    check_chain(scenario, Mode.ADAPTIVE)
    with pytest.raises(BuretteError, match=r"traffic\.udp\.packet .* at most 1344 B"):
        check_chain(scenario, Mode.TUNNEL)
