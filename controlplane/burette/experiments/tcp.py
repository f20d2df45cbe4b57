"""One experiment: real TCP across one mode's chain, in a testbed of its own."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from burette.devices._counters import readings
from burette.devices.host import Histogram
from burette.devices.memory import peak_resident_bytes
from burette.experiments import observables, validity
from burette.experiments._calls import CallMeter
from burette.experiments._capacity import Capacity, rate_warnings
from burette.experiments._flows import FlowMeter
from burette.experiments.commands import RunningCommands, check_commands, user_commands
from burette.experiments.health import ChainReport, ChainWatch
from burette.experiments.results import CommandResult, GeneratorHealth, Run, Server
from burette.experiments.silence import SilenceWatch
from burette.experiments.statistics import percentile, percentile_s, sample_percentile
from burette.experiments.survey import Survey, survey_world
from burette.experiments.timeline import LinkSample, Timeline
from burette.settings.modes import Mode
from burette.settings.scenario import Scenario
from burette.testbed.chain import (
    DATA_DELAY,
    DELIVERED,
    Chain,
    check_chain,
    host_mtu_bytes,
    running_chain,
)
from burette.testbed.isolation import run_isolated
from burette.testbed.network import ISLAND, WORLD, Network, _needs_offloads, host_pair, world_delays
from burette.testbed.stacks import stack_counters
from burette.testbed.traffic import Sample, Tallies, TrafficGenerator
from burette.testbed.wakefulness import kept_awake, needs_keeping_awake

_SAMPLE_INTERVAL_S = 0.1
_LONGEST_COOL_DOWN_S = 30.0
# A queue in front of the link may hold a call's packet for longer than the link's own can.
_CALL_PATIENCE_S = 2.0


@dataclass(frozen=True)
class Progress:
    elapsed_s: float
    goodput_bps: float | None  # so far, once the measured period has begun


@dataclass(frozen=True)
class _Period:
    """All that was counted between the two ends of the measured period."""

    timeline: Timeline
    calls: CallMeter
    flows: FlowMeter
    chain: ChainReport
    data_delays: Histogram
    tallies: Tallies
    stacks: Counter[str]
    skew_s: float  # the longer time that it took to read them all at one end


def expected_seconds(scenario: Scenario) -> float:
    return scenario.traffic.warmup_s + scenario.traffic.duration + _cool_down_s(scenario)


def run_experiment(
    scenario: Scenario,
    mode: Mode,
    on_progress: Callable[[Progress], None] | None = None,
    captures: Path | None = None,
    outputs: Path | None = None,
) -> Run:
    """`captures` is a folder for pcap files, and `outputs` one for the scenario's commands."""
    check_chain(scenario, mode)
    check_commands(scenario.commands)
    return run_isolated(partial(_experiment, scenario, mode, captures, outputs), on_progress)


def _cool_down_s(scenario: Scenario) -> float:
    """Time for the period's last probe to come back, with the load still on."""
    return min(scenario.longest_rtt + scenario.repair_timeout(scenario.link), _LONGEST_COOL_DOWN_S)


class _Sampler:
    """Samples the generator from the start of the load, and reports progress."""

    def __init__(
        self, traffic: TrafficGenerator, scenario: Scenario, report: Callable[[Progress], None]
    ) -> None:
        self._traffic = traffic
        self._report = report
        first = traffic.sample()
        self.began_s = first.time_s
        self.goodput_bps: float | None = None
        self.silence = SilenceWatch(list(world_delays(scenario)), first, scenario.longest_rtt)

    def until(self, end_s: float) -> Iterator[Sample]:
        """The last sample is from that time or later, however long this process is held up."""
        while True:
            self._report(Progress(time.monotonic() - self.began_s, self.goodput_bps))
            time.sleep(min(max(end_s - time.monotonic(), 0), _SAMPLE_INTERVAL_S))
            sample = self._traffic.sample()
            self.silence.add(sample)
            yield sample
            if sample.time_s >= end_s:
                return


def _experiment(
    scenario: Scenario,
    mode: Mode,
    captures: Path | None,
    outputs: Path | None,
    report: Callable[[Progress], None],
) -> Run:
    with (
        host_pair(scenario, host_mtu_bytes(mode, scenario), _needs_offloads(scenario)) as network,
        running_chain(
            scenario, mode, WORLD.interface, ISLAND.interface, captures=captures, time_data=True
        ) as chain,
        TrafficGenerator(network, scenario) as traffic,
        user_commands(network, scenario.commands, outputs) as commands,
        kept_awake() if needs_keeping_awake(scenario, chain.real_time_priority) else nullcontext(),
    ):
        survey = survey_world(traffic, scenario)
        sampler = _Sampler(traffic, scenario, report)
        calls = CallMeter(scenario.traffic.calls)
        traffic.start_probes()
        traffic.start_udp()
        traffic.start_calls()
        traffic.start_channels()
        for _ in sampler.until(sampler.began_s + scenario.traffic.warmup_s):
            calls.before_period(traffic.take_call_news())
        period = _measure(scenario, network, chain, traffic, commands, sampler, calls)
        commands.stop()
        cool_s = time.monotonic() + _cool_down_s(scenario)
        for sample in sampler.until(cool_s):
            period.timeline.add_answers(sample)
            calls.after_period(traffic.take_call_news())
        while calls.misses_packets and time.monotonic() < cool_s + _CALL_PATIENCE_S:
            time.sleep(_SAMPLE_INTERVAL_S)
            calls.after_period(traffic.take_call_news())

        faults = sampler.silence.faults(
            period.timeline.probes_sent, period.timeline.whole().probes_lost
        )
        faults += validity.stack_faults(stack_counters(network))
        memory_bytes = peak_resident_bytes(traffic.pid)
        traffic.close()
        command_results = commands.results()
        faults += commands.faults()
        faults += chain.switch_faults()
    return _summarize(scenario, mode, period, survey, faults, memory_bytes, command_results)


def _link_sample(chain: Chain) -> LinkSample:
    counters, delivered = chain.bottleneck(), chain.host.stage_counters(DELIVERED)
    program_bytes = delivered["program_tcp_bytes"] + delivered["program_udp_bytes"]
    return observables.link_sample(
        counters, chain.host.counted_ns("down.link") / 1e9, program_bytes
    )


def _measure(
    scenario: Scenario,
    network: Network,
    chain: Chain,
    traffic: TrafficGenerator,
    commands: RunningCommands,
    sampler: _Sampler,
    calls: CallMeter,
) -> _Period:
    """Reads every counter in the same order at both ends, so that all cover the same time."""
    settings = scenario.traffic
    stacks = stack_counters(network)
    first = traffic.sample()
    first_link = _link_sample(chain)
    calls.before_period(traffic.take_call_news())
    flows = FlowMeter(scenario, first)
    timeline = Timeline(first, first_link, settings.duration, Capacity(scenario.link))
    traffic.take_tallies()
    chain.host.take_histogram(DATA_DELAY)
    watch = ChainWatch(chain, scenario.host.tolerance)
    chain.start_timetables()
    if settings.bulk:
        traffic.start_bulk_flow()
    traffic.start_flows(first.time_s)
    skew_s = time.monotonic() - first.time_s
    commands.start_clients()
    has_job = settings.bulk or settings.flows or scenario.commands.client
    may_end_early = has_job and not (settings.has_background or settings.calls)

    for sample in sampler.until(first.time_s + settings.duration):
        link = _link_sample(chain)
        timeline.add(sample, link)
        flows.add(sample)
        calls.within_period(traffic.take_call_news())
        received_bytes = sample.total_bytes - first.total_bytes
        received_bytes += link.program_bytes - first_link.program_bytes
        sampler.goodput_bps = 8 * received_bytes / (sample.time_s - first.time_s)
        bulk_runs = settings.bulk and not sample.bulk_completed
        flows_run = not all(flow.completed for flow in sample.flows)
        if may_end_early and not (bulk_runs or flows_run or commands.clients_run):
            break

    tallies = traffic.take_tallies()
    data_delays = chain.host.take_histogram(DATA_DELAY)
    report = watch.finish()
    skew_s = max(skew_s, time.monotonic() - timeline.last.time_s)
    stacks = stack_counters(network) - stacks
    return _Period(timeline, calls, flows, report, data_delays, tallies, stacks, skew_s)


def _summarize(
    scenario: Scenario,
    mode: Mode,
    period: _Period,
    survey: Survey,
    faults: list[str],
    generator_memory_bytes: int,
    commands: list[CommandResult],
) -> Run:
    timeline, chain, waits = period.timeline, period.chain, period.tallies.waits
    first, last, whole = timeline.first, timeline.last, timeline.whole()
    udp_bytes = last.udp_sent_bytes - first.udp_sent_bytes
    faults = [
        *chain.faults,
        *survey.faults,
        *faults,
        *period.flows.faults(),
        *validity.wait_faults(waits, scenario.host.tolerance),
        *validity.skew_faults(period.skew_s, whole.end_s, scenario.host.tolerance),
        *validity.udp_faults(udp_bytes, whole.end_s, scenario.traffic.udp, scenario.host.tolerance),
    ]
    if last.congestion_control not in ("", scenario.traffic.cc):
        faults.append(f"the kernel ran {last.congestion_control}, not {scenario.traffic.cc}")
    goodput_bytes = last.total_bytes - first.total_bytes
    all_coded = mode.codes and not mode.adapts and not scenario.coding.threshold
    return Run(
        mode=mode,
        valid=not faults,
        faults=faults,
        warnings=rate_warnings(scenario, mode),
        duration_s=whole.end_s,
        goodput_bps=whole.goodput_bps,
        bulk_goodput_bps=whole.bulk_goodput_bps,
        udp_offered_bps=8 * udp_bytes / whole.end_s,
        udp_received_bps=whole.udp_received_bps,
        **observables.link_figures(
            chain.counters, scenario.link, chain.seconds, goodput_bytes, all_coded
        ),
        retransmitted_packets=period.stacks["world.TcpRetransSegs"]
        + readings(chain.counters, "world.proxy")["retransmitted_packets"],
        queue_mean_bytes=whole.queue_bytes,
        queue_p95_bytes=percentile(timeline.queue_levels, 95) or 0,
        bare_rtt_s=next(iter(survey.bare_rtts_s.values())),
        rtt_p50_s=whole.rtt_p50_s,
        rtt_p95_s=sample_percentile(timeline.answered(first, last), 95),
        data_delay_p50_s=percentile_s(period.data_delays, 50),
        data_delay_p95_s=percentile_s(period.data_delays, 95),
        data_delay_p99_s=percentile_s(period.data_delays, 99),
        probes_sent=timeline.probes_sent,
        probes_lost=whole.probes_lost,
        **observables.flow_figures(first, last, period.tallies.completion_times),
        starved_channels=period.tallies.starved_channels,
        concurrent_flows=whole.concurrent_flows,
        servers=_servers(scenario, survey, first, last),
        **period.calls.figures(),
        **period.flows.figures(),
        commands=commands,
        host=chain.host,
        generator=GeneratorHealth(
            cpu_cores=(last.cpu_ns - first.cpu_ns) / 1e9 / whole.end_s,
            peak_memory_bytes=generator_memory_bytes,
            wait_p99_s=percentile_s(waits, 99),
            wait_max_s=percentile_s(waits, 100),
        ),
        counters=chain.counters,
        timeline=timeline.slices(),
    )


def _servers(scenario: Scenario, survey: Survey, first: Sample, last: Sample) -> list[Server]:
    hosts = zip(world_delays(scenario).items(), first.servers, last.servers, strict=True)
    return [
        Server(
            address=address,
            delay_s=delay_s,
            bare_rtt_s=survey.bare_rtts_s[address],
            flows=new.served_flows - old.served_flows,
            bytes=new.delivered_bytes - old.delivered_bytes,
        )
        for (address, delay_s), old, new in hosts
    ]
