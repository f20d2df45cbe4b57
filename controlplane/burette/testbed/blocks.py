"""Turns a scenario's settings into those of the RTL blocks and the coders."""

from collections.abc import Iterator, Mapping
from functools import cache

from burette.devices.code import Code, Regulation
from burette.devices.link import LinkConfig, change_writes
from burette.devices.registers import MAX_FRAME_BYTES, Write
from burette.devices.titrator import TitratorConfig
from burette.settings.limits import MOST_RATE_BPS
from burette.settings.link import Direction
from burette.settings.scenario import Coding, Scenario
from burette.settings.timetable import Conditions
from burette.settings.units import nanoseconds

_LIGHT_FLOW_BYTES = 110_000  # 100 kB and its headers
_EXPRESS_S = 0.04
_GROWING_SHARE = 0.7  # of the buffer
_RESERVE_SHARE = 0.05
_HORIZON_S = 1.8
_SPILL_S = 0.5
_MOST_SPILL_BYTES = 4_000_000


def link_seed(scenario: Scenario, way: str) -> int:
    return 2 * scenario.traffic.seed + (way == "up")


def link_config(
    direction: Direction, seed: int, conditions: Conditions | None = None
) -> LinkConfig:
    conditions = conditions or direction.nominal
    return LinkConfig(
        rate_bps=conditions.rate,
        peak_rate_bps=offered_peak_bps(direction),
        delay_ns=nanoseconds(conditions.delay),
        queue_bytes=conditions.queue,
        loss=conditions.loss,
        jitter_ns=nanoseconds(conditions.jitter),
        outage=conditions.outage,
        overhead_bytes=direction.overhead,
        burst_bytes=direction.burst,
        reorder=direction.reorder,
        good_to_bad=direction.good_to_bad,
        bad_to_good=direction.bad_to_good,
        bad_loss=direction.bad_loss,
        seed=seed,
    )


def timetable_writes(
    direction: Direction, configs: Mapping[Conditions, LinkConfig]
) -> Iterator[tuple[int, int, int]]:
    """The offset, address and value of each register write that plays the timetable."""
    timetable = direction.timetable

    @cache
    def change(old: Conditions, new: Conditions) -> list[Write]:
        return change_writes(configs[old], configs[new])

    # The first step follows the nominal conditions, and in a loop also the last step.
    if timetable.period_ns:
        yield from ((0, *write) for write in change(timetable.steps[-1][1], direction.nominal))
    old = direction.nominal
    for offset_ns, new in timetable.steps:
        yield from ((offset_ns, *write) for write in change(old, new))
        old = new


def offered_peak_bps(direction: Direction) -> float:
    """TCP's start-up runs at up to three times the bottleneck's rate."""
    return min(4 * direction.peak_rate, MOST_RATE_BPS)


def titrator_config(scenario: Scenario, direction: Direction) -> TitratorConfig:
    return TitratorConfig(
        rate_bps=direction.rate,
        shock_absorber_bytes=scenario.shock_absorber_bytes(direction),
        residual_bytes=scenario.titrator.residual,
        redundancy_bytes=scenario.titrator.redundancy,
        timeout_ns=nanoseconds(scenario.repair_timeout(direction)),
        margin=scenario.titrator.margin,
        udp_port=scenario.coding.port,
        overhead_bytes=direction.overhead,
    )


def adaptive_config(scenario: Scenario, direction: Direction) -> TitratorConfig:
    """Every size follows from the rate."""
    residual_bytes = 3 * direction.full_packet_bytes
    longest_bytes = MAX_FRAME_BYTES + direction.overhead

    def size(seconds: float) -> int:
        return max(round(direction.rate / 8 * seconds), residual_bytes)

    return TitratorConfig(
        rate_bps=direction.rate,
        shock_absorber_bytes=size(scenario.adaptive.buffer) + residual_bytes + longest_bytes,
        residual_bytes=residual_bytes,
        redundancy_bytes=min(size(_SPILL_S), _MOST_SPILL_BYTES),
        timeout_ns=nanoseconds(scenario.adaptive.timeout),
        margin=scenario.titrator.margin,
        udp_port=scenario.coding.port,
        overhead_bytes=direction.overhead,
        spill_level_bytes=residual_bytes + size(_GROWING_SHARE * scenario.adaptive.buffer),
        burst_level_bytes=residual_bytes + size(scenario.adaptive.buffer),
        growing_reserve_bytes=size(_RESERVE_SHARE * scenario.adaptive.buffer),
        horizon_bytes=min(size(_HORIZON_S) + 2 * _LIGHT_FLOW_BYTES, 2**31),
        express_level_bytes=residual_bytes + size(_EXPRESS_S),
        light_flow_bytes=_LIGHT_FLOW_BYTES,
    )


def regulation(direction: Direction, unseen_bytes: int = 0) -> Regulation:
    return Regulation(round(direction.rate), direction.overhead + unseen_bytes)


def code(coding: Coding, incoming: Direction, paces: bool = True) -> Code:
    """For an encoder, and for the decoder of `incoming`."""
    return Code(
        generation_size=coding.generation,
        repair_count=coding.repair,
        timeout_ns=nanoseconds(coding.timeout),
        interleave=coding.interleave,
        threshold_bytes=coding.threshold,
        defer_generations=coding.defer_generations,
        defer_ns=nanoseconds(coding.defer),
        in_order=coding.in_order(incoming),
        max_wait_ns=nanoseconds(coding.wait),
        pace_bps=round(coding.pace * incoming.peak_rate) if paces else 0,
    )
