"""Turns an end's settings into those of its coders and its titrator."""

from dataclasses import replace

from burette.devices.titrator import TitratorConfig
from burette.devices.tunnel import TAG_BYTES, TITRATED_PORT, Code
from burette.settings.tunnel import EndSettings
from burette.settings.units import nanoseconds
from burette.testbed.blocks import titrator_config

_IP_HEADER_BYTES = {4: 20, 6: 40}
_UDP_AND_REPAIR_HEADER_BYTES = 8 + 12


def overhead_bytes(ip_version: int) -> int:
    """How much longer than the packets that it covers a repair packet is on the link."""
    return _IP_HEADER_BYTES[ip_version] + _UDP_AND_REPAIR_HEADER_BYTES + TAG_BYTES


def code(settings: EndSettings) -> Code:
    coding, incoming = settings.scenario.coding, settings.incoming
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
        pace_bps=round(coding.pace * incoming.rate) if settings.knows_incoming_rate else 0,
    )


def titration(settings: EndSettings, ip_version: int) -> TitratorConfig | None:
    if not settings.titrates:
        return None
    config = titrator_config(settings.scenario, settings.outgoing)
    # The titrator sees IPv4 frames that are not yet sealed.
    unseen_bytes = TAG_BYTES + _IP_HEADER_BYTES[ip_version] - _IP_HEADER_BYTES[4]
    return replace(
        config, udp_port=TITRATED_PORT, overhead_bytes=config.overhead_bytes + unseen_bytes
    )
