"""Each check fires on its fault, and on no link however bad. The live tests stage the faults."""

import heapq
import random

import pytest
from support import MS

from burette.experiments.silence import SilenceWatch
from burette.experiments.survey import survey_faults
from burette.experiments.validity import skew_faults, stack_faults, udp_faults, wait_faults
from burette.settings.loading import load_scenario
from burette.testbed.traffic import Sample, ServerTally

ADDRESSES = [f"host-{n}" for n in range(23)]
RTT_S = 0.6


def silence_faults(channels, seed, loses, is_dead=lambda server, time_s: False, probes_lost=1):
    """A model of channels whose requests back off like TCP's, sampled each second for a minute."""
    chance = random.Random(seed)
    asked, served = [0] * 23, [0] * 23

    def sample(time_s):
        return Sample(time_s, servers=tuple(map(ServerTally, asked, served)))

    watch = SilenceWatch(ADDRESSES, sample(0), RTT_S)
    events = [(chance.random(), 0, 0)] * channels  # time, server or 0 for a new flow, back-off
    for second in range(1, 61):
        while events[0][0] < second:
            time_s, server, back_off_s = events[0]
            if not server:
                server = chance.randint(1, 22)
                asked[server] += 1
                event = (time_s + 1.5 * RTT_S, server, 1)
            elif is_dead(server, time_s) or chance.random() < loses(time_s):
                event = (time_s + back_off_s, server, 2 * back_off_s)
            else:
                served[server] += 1
                event = (time_s + RTT_S * chance.paretovariate(1), 0, 0)
            heapq.heapreplace(events, event)
        watch.add(sample(second))
    return watch.faults(3000, probes_lost)


@pytest.mark.parametrize("channels", [25, 500])
@pytest.mark.parametrize("death_s", [0, 25])
def test_a_server_that_stops_serving_is_named(channels, death_s):
    (fault,) = silence_faults(channels, 1, lambda _: 0.02, lambda n, t: n == 7 and t > death_s)
    assert fault.startswith("server host-7 was silent: it served none of its last")


@pytest.mark.parametrize(
    "loses",
    [
        lambda _: 0,
        lambda _: 0.5,
        lambda _: 0.95,
        lambda _: 1,
        lambda t: t > 30,
        lambda t: 5 < t < 50,
    ],
    ids=["clean", "half", "nearly all", "all", "last outage", "long outage"],
)
def test_no_link_makes_a_server_look_silent(loses):
    for channels in (1, 4, 25, 100):
        for seed in range(5):
            assert silence_faults(channels, seed, loses) == []


def test_silence_of_all_servers_is_a_fault_only_if_the_probes_got_through():
    assert silence_faults(5, 1, lambda _: 1, probes_lost=0) == [
        "every server was silent: none of 5 flows was served"
    ]


def test_a_refused_connection_is_a_silent_server():
    watch = SilenceWatch(["a"], Sample(0, servers=(ServerTally(),)), RTT_S)
    watch.add(Sample(1, servers=(ServerTally(asked_flows=3, refused_flows=2),)))
    assert watch.faults(50, 0) == ["server a was silent: it refused 2 connections"]


@pytest.mark.parametrize(
    ("rtt_s", "overrides", "fault"),
    [
        (0.661, [], None),
        (0.5, [], "the bare RTT of 198.18.1.1 was 500.0 ms, not 660.0 to 670.3 ms"),
        (0.68, [], "the bare RTT of 198.18.1.1 was 680.0 ms, not 660.0 to 670.3 ms"),
        (0.68, ["link.jitter=10ms"], None),
        (0.9, ["link.up.rate=8kb/s"], None),
        (None, [], "server 198.18.1.1 was silent: it answered no probe on the idle link"),
        (None, ["link.up.loss=1%"], None),
    ],
)
def test_the_bare_rtt_is_held_against_the_settings(rtt_s, overrides, fault):
    scenario = load_scenario("geo-16", ["world.servers=1", "world.delays=80ms", *overrides])
    faults = survey_faults(scenario, {"198.18.0.1": 0.5001, "198.18.1.1": rtt_s})
    assert faults == ([fault] if fault else [])


@pytest.mark.parametrize(
    ("waits", "fault"),
    [
        ({MS: 99, 399 * MS: 1}, None),
        ({MS: 98, 21 * MS: 2}, "ready sockets waited over 20 ms 2.0% of the time"),
        ({MS: 9999, 401 * MS: 1}, "a ready socket waited 401 ms"),
    ],
)
def test_a_slow_generator_voids_the_run(waits, fault):
    faults = wait_faults(waits, tolerance_s=0.005)
    assert [line.partition(": ")[2] for line in faults] == ([fault] if fault else [])


def test_slow_readings_void_only_a_period_that_they_would_distort():
    assert skew_faults(0.19, 5, 0.005) == skew_faults(5, 600, 0.005) == []
    assert skew_faults(0.3, 20, 0.005) == [
        "the counters cover different periods: reading them took 300 ms"
    ]


def test_udp_below_its_rate_voids_the_run():
    udp = load_scenario("geo-16", ["traffic.udp.rate=8Mb/s"]).traffic.udp
    assert udp_faults(9_950_000, 10, udp, 0.005) == []
    assert udp_faults(9_800_000, 10, udp, 0.005) == [
        "the generator fell behind: it offered 7.84 Mb/s of UDP, not 8 Mb/s"
    ]


def test_a_kernel_that_lacks_room_voids_the_run_and_one_that_retransmits_does_not():
    counters = {
        "world.TcpRetransSegs": 9,
        "world.TcpExtTCPTimeouts": 9,
        "world.TcpExtListenDrops": 2,
    }
    assert stack_faults(counters) == [
        "the world host was overloaded: a server's backlog dropped 2 connections"
    ]
