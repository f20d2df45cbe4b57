"""Turns an end's settings into those of its coders and its titrator."""

from dataclasses import replace

from burette.devices.code import Code, Regulation
from burette.devices.titrator import TitratorConfig
from burette.devices.tunnel import TAG_BYTES, TITRATED_PORT
from burette.settings.tunnel import EndSettings
from burette.testbed import blocks

_IP_HEADER_BYTES = {4: 20, 6: 40}
_UDP_HEADER_BYTES = 8
_SOURCE_HEADER_BYTES = 8
_REPAIR_HEADER_BYTES = 12


def overhead_bytes(ip_version: int) -> int:
    """How much longer than the packets that it covers a repair packet is on the link."""
    return _envelope_bytes(ip_version) + _REPAIR_HEADER_BYTES


def code(settings: EndSettings) -> Code:
    return blocks.code(settings.scenario.coding, settings.incoming, settings.knows_incoming_rate)


def titration(
    settings: EndSettings, ip_version: int
) -> tuple[TitratorConfig | None, Regulation | None]:
    scenario, outgoing = settings.scenario, settings.outgoing
    envelope_bytes = _envelope_bytes(ip_version)
    if settings.adapts:
        # The titrator sees inner packets. No port is 0, so it takes none of them for coded.
        overhead = outgoing.overhead + envelope_bytes + _SOURCE_HEADER_BYTES
        config = replace(blocks.adaptive_config(scenario, outgoing), udp_port=0)
        return replace(config, overhead_bytes=overhead), blocks.regulation(outgoing, envelope_bytes)
    if settings.titrates:
        # The titrator sees IPv4 frames that are not yet sealed.
        overhead = outgoing.overhead + envelope_bytes - _IP_HEADER_BYTES[4] - _UDP_HEADER_BYTES
        config = blocks.titrator_config(scenario, outgoing)
        return replace(config, udp_port=TITRATED_PORT, overhead_bytes=overhead), None
    return None, None


def _envelope_bytes(ip_version: int) -> int:
    return _IP_HEADER_BYTES[ip_version] + _UDP_HEADER_BYTES + TAG_BYTES
