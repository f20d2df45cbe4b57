"""Turns a scenario's settings into those of the RTL blocks."""

from burette.devices.link import LinkConfig
from burette.devices.titrator import TitratorConfig
from burette.settings.link import Direction
from burette.settings.scenario import Scenario
from burette.settings.units import nanoseconds


def link_config(direction: Direction, seed: int) -> LinkConfig:
    return LinkConfig(
        rate_bps=direction.rate,
        delay_ns=nanoseconds(direction.delay),
        queue_bytes=direction.queue,
        loss=direction.loss,
        overhead_bytes=direction.overhead,
        seed=seed,
    )


def terrestrial_config(scenario: Scenario, direction: Direction) -> LinkConfig:
    """A delay line with no bottleneck. Its memory suffices for senders far ahead of the link."""
    return LinkConfig(
        rate_bps=None,
        peak_rate_bps=min(4 * direction.rate, 100e9),
        delay_ns=nanoseconds(scenario.world.delay),
        queue_bytes=8_000_000,
    )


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
