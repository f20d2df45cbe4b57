"""One experiment: real TCP across one mode's chain, in a testbed of its own."""

import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from burette.devices.host import Histogram
from burette.experiments.health import ChainReport, ChainWatch
from burette.experiments.results import Run
from burette.experiments.statistics import percentile_s, sample_percentile
from burette.experiments.timeline import Timeline
from burette.settings.modes import Mode
from burette.settings.scenario import Scenario
from burette.testbed.chain import DATA_DELAY, check_chain, host_mtu_bytes, running_chain
from burette.testbed.isolation import run_isolated
from burette.testbed.network import ISLAND, WORLD, host_pair
from burette.testbed.traffic import Sample, TrafficGenerator
from burette.testbed.wakefulness import kept_awake, needs_keeping_awake

_SAMPLE_INTERVAL_S = 0.25
_LONGEST_COOL_DOWN_S = 30.0


@dataclass(frozen=True)
class Progress:
    elapsed_s: float
    goodput_bps: float | None  # so far, once the measured period has begun


def expected_seconds(scenario: Scenario) -> float:
    return scenario.traffic.warmup_s + scenario.traffic.duration + _cool_down_s(scenario)


def run_experiment(
    scenario: Scenario,
    mode: Mode,
    on_progress: Callable[[Progress], None] | None = None,
    captures: Path | None = None,
) -> Run:
    check_chain(scenario, mode)
    return run_isolated(partial(_experiment, scenario, mode, captures), on_progress)


def _cool_down_s(scenario: Scenario) -> float:
    """Time for the period's last probe to come back, with the load still on."""
    return min(scenario.longest_rtt + scenario.repair_timeout(scenario.link), _LONGEST_COOL_DOWN_S)


def _experiment(
    scenario: Scenario, mode: Mode, captures: Path | None, report: Callable[[Progress], None]
) -> Run:
    settings = scenario.traffic
    with (
        host_pair(scenario, host_mtu_bytes(mode)) as network,
        running_chain(
            scenario, mode, WORLD.interface, ISLAND.interface, captures=captures, time_data=True
        ) as chain,
        TrafficGenerator(network, settings) as traffic,
        kept_awake() if needs_keeping_awake(scenario, chain.real_time_priority) else nullcontext(),
    ):
        began_s = time.monotonic()
        traffic.start_channels()
        for sample in _samples(traffic, settings.warmup_s):
            report(Progress(sample.time_s - began_s, None))

        watch = ChainWatch(chain, scenario.host.tolerance)
        chain.host.take_histogram(DATA_DELAY)
        chain.start_timetables()
        timeline = Timeline(traffic.sample(), settings.duration)
        if settings.bulk:
            traffic.start_bulk_flow()
        for sample in _samples(traffic, settings.duration):
            timeline.add(sample)
            received_bits = 8 * (sample.total_bytes - timeline.first.total_bytes)
            goodput_bps = received_bits / (sample.time_s - timeline.first.time_s)
            report(Progress(sample.time_s - began_s, goodput_bps))
        chain_report = watch.finish()
        data_delays = chain.host.take_histogram(DATA_DELAY)

        for sample in _samples(traffic, _cool_down_s(scenario)):
            timeline.add_answers(sample)
            report(Progress(sample.time_s - began_s, goodput_bps))
        traffic.close()
        chain_report.faults.extend(chain.switch_faults())
    return _summarize(scenario, mode, timeline, chain_report, data_delays)


def _samples(traffic: TrafficGenerator, seconds: float) -> Iterator[Sample]:
    end_s = time.monotonic() + seconds
    while (left_s := end_s - time.monotonic()) > 0:
        # The last step takes up the remainder, so that no slice is too short to mean anything.
        time.sleep(left_s if left_s < 1.5 * _SAMPLE_INTERVAL_S else _SAMPLE_INTERVAL_S)
        yield traffic.sample()


def _summarize(
    scenario: Scenario, mode: Mode, timeline: Timeline, chain: ChainReport, data_delays: Histogram
) -> Run:
    first, last = timeline.first, timeline.last
    whole = timeline.between(first, last)
    decoder = chain.counters.get("down.decoder", {})
    repair_bytes = decoder.get("link_repair_bytes", 0)
    faults = list(chain.faults)
    if last.congestion_control not in ("", scenario.traffic.cc):
        faults.append(f"the kernel ran {last.congestion_control}, not {scenario.traffic.cc}")
    return Run(
        mode=mode,
        valid=not faults,
        faults=faults,
        goodput_bps=whole.goodput_bps,
        bulk_goodput_bps=whole.bulk_goodput_bps,
        repair_ratio=repair_bytes / max(decoder.get("link_source_bytes", 0), 1),
        repair_bytes=repair_bytes,
        rtt_p50_s=whole.rtt_p50_s,
        rtt_p95_s=sample_percentile(timeline.answered(first, last), 95),
        data_delay_p50_s=percentile_s(data_delays, 50),
        data_delay_p95_s=percentile_s(data_delays, 95),
        data_delay_p99_s=percentile_s(data_delays, 99),
        probes_sent=last.probes_sent - first.probes_sent,
        probes_lost=whole.probes_lost,
        completed_flows=last.completed_flows - first.completed_flows,
        failed_flows=last.failed_flows - first.failed_flows,
        duration_s=whole.end_s,
        host=chain.host,
        counters=chain.counters,
        timeline=timeline.slices(),
    )
