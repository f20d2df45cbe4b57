"""The generator on a real testbed: its loads, and its faults, staged in the testbed's process."""

import os
import re
import signal
import time
from functools import partial
from types import SimpleNamespace

import pytest
from pyroute2 import IPRoute

from burette.experiments import tcp
from burette.settings.loading import load_scenario
from burette.settings.modes import Mode
from burette.settings.traffic import World
from burette.testbed.chain import running_chain
from burette.testbed.isolation import run_isolated
from burette.testbed.namespaces import set_sysctl
from burette.testbed.traffic import Sample, TrafficGenerator

pytestmark = pytest.mark.realtime

BRIEF = [
    *("link.rate=8Mb/s", "link.delay=10ms", "link.queue=30kB", "host.tolerance=2s"),
    *("traffic.channels=0", "traffic.warmup=0", "traffic.duration=1s"),
]
CHANNELS = ["traffic.bulk=false", "traffic.flow_sigma=0"]


def scenario_with(*overrides):
    return load_scenario("meo-32", [*BRIEF, *overrides])


def run_with(*overrides, mode=Mode.PLAIN):
    return tcp.run_experiment(scenario_with(*overrides), mode)


def test_a_download_of_a_size_ends_the_run_and_is_timed():
    run = run_with("traffic.bulk_size=200kB", "traffic.duration=100s")
    assert run.faults == []
    assert run.servers[0].bytes == run.link_bytes.goodput == 200_000
    assert 0.04 + 8 * 200_000 / 8e6 < run.bulk_completion_s < run.duration_s < 50
    assert run.bulk_rate_bps == pytest.approx(8 * 200_000 / run.bulk_completion_s)


def test_a_download_of_a_time_has_its_rate_over_that_time():
    run = run_with("traffic.bulk_duration=500ms", "traffic.duration=2s")
    assert 0.5 <= 8 * run.servers[0].bytes / run.bulk_rate_bps < 1.5
    assert run.bulk_completion_s is None
    assert run.timeline[-1].goodput_bps == 0


def test_every_channel_and_server_takes_part_and_each_server_has_its_delay():
    delays = "world.delays=" + " ".join(f"{2 * n}ms" for n in range(22))
    link = ("link.rate=32Mb/s", "link.queue=1MB", "link.delay=150ms", "world.delay=5ms")
    load = ("traffic.channels=1000", "traffic.warmup=0.3s", "traffic.duration=2s")
    run = run_with(*CHANNELS, *load, *link, delays, mode=Mode.CODED)
    assert run.starved_channels == 0
    assert run.faults == []
    assert [server.delay_s for server in run.servers] == [0.005, *(n / 500 for n in range(22))]
    for server in run.servers[1:]:
        assert server.bare_rtt_s >= 0.3 + 2 * server.delay_s
        assert server.flows > 0
    assert run.completion[0].flows == run.completed_flows > 1000
    assert (run.flow_mean_bytes, run.flow_mean_packets) == (400, pytest.approx(1, abs=0.2))
    assert 0.6 < run.short_flow_p50_s < run.short_flow_p95_s
    assert 100 < run.concurrent_flows < 1000


def test_udp_at_twice_the_rate_of_a_lossy_crowded_link_is_a_valid_result():
    load = ("traffic.udp.rate=16Mb/s", "traffic.channels=300", "traffic.warmup=0.5s")
    run = run_with(*load, "link.loss=10%", "traffic.duration=3s")
    assert run.faults == []
    assert 8e6 < run.udp_offered_bps < 17e6
    assert 0 < run.goodput_bps < run.udp_received_bps < 8e6 - run.goodput_bps
    assert run.loss_packets.overflow > run.loss_packets.random > 0
    assert run.retransmitted_packets > 0
    assert run.starved_channels > 0
    assert 15_000 < run.queue_p95_bytes <= 30_000
    assert sum(run.link_bytes.model_dump().values()) == pytest.approx(3e6, rel=0.3)


def staged(faulty, scenario, report):
    """Runs in the testbed's own process, with some of its parts replaced."""
    vars(tcp).update(faulty)
    return tcp._experiment(scenario, Mode.PLAIN, None, None, report)


def faults_of(*overrides, **faulty):
    run = run_isolated(partial(staged, faulty, scenario_with(*CHANNELS, *overrides)))
    assert not run.valid
    return "\n".join(run.faults)


def sample_now():
    return Sample(time.monotonic())


def chain_without_world_delay(scenario, *arguments, **options):
    return running_chain(scenario.model_copy(update={"world": World()}), *arguments, **options)


class LosesAServer(TrafficGenerator):
    def __init__(self, network, scenario):
        super().__init__(network, scenario)
        self.network = network

    def start_channels(self):
        with self.network.world.entered(), IPRoute() as routes:
            routes.rule("add", priority=1, action="blackhole", src="198.18.1.3", src_len=32)
        super().start_channels()


class Freezes(TrafficGenerator):
    def start_bulk_flow(self):
        os.kill(self.pid, signal.SIGSTOP)
        time.sleep(0.5)
        os.kill(self.pid, signal.SIGCONT)


class HasNoBacklog(TrafficGenerator):
    def __init__(self, network, scenario):
        with network.world.entered():
            set_sysctl("net.core.somaxconn", 0)
            set_sysctl("net.ipv4.tcp_syncookies", 0)
        super().__init__(network, scenario)


def test_a_held_up_controller_still_measures_the_whole_period():
    sampler = tcp._Sampler(SimpleNamespace(sample=sample_now), scenario_with(), lambda _: None)
    end_s = time.monotonic() + 0.15
    for sample in sampler.until(end_s):
        last_s = sample.time_s
        time.sleep(0.1)
    assert last_s >= end_s


def test_a_server_that_is_cut_off_voids_the_run():
    faults = faults_of("traffic.channels=30", "traffic.duration=2s", TrafficGenerator=LosesAServer)
    assert "server 198.18.1.3 was silent" in faults


def test_a_wrong_bare_rtt_voids_the_run():
    faults = faults_of("world.delays=0ms 150ms", running_chain=chain_without_world_delay)
    assert re.search(
        "the bare RTT of 198.18.1.12 was .*, not 320.0 to .* and so for 10 more", faults
    )


def test_a_generator_that_leaves_ready_sockets_waiting_voids_the_run():
    load = ("traffic.channels=5", "traffic.bulk=true", "traffic.udp.rate=1Mb/s")
    faults = faults_of(*load, "host.tolerance=5ms", TrafficGenerator=Freezes)
    assert "ready sockets waited over 20 ms" in faults
    assert "of UDP, not 1 Mb/s" in faults
    assert "the counters cover different periods" in faults


def test_a_kernel_that_turns_connections_away_voids_the_run():
    faults = faults_of("traffic.channels=50", TrafficGenerator=HasNoBacklog)
    assert "a server's backlog dropped" in faults
