"""Turns an end's settings into those of its coders and its titrator."""

from dataclasses import replace

from burette.devices import _gateway
from burette.devices._regulation import regulated
from burette.devices.code import Code, Regulation
from burette.devices.titrator import TitratorConfig
from burette.devices.tunnel import TAG_BYTES, TITRATED_PORT
from burette.settings.link import Direction
from burette.settings.scenario import GatewaySettings
from burette.settings.tunnel import EndSettings

_IP_HEADER_BYTES = {4: 20, 6: 40}
_UDP_HEADER_BYTES = 8
_SOURCE_HEADER_BYTES = 8
_REPAIR_HEADER_BYTES = 12


def overhead_bytes(ip_version: int) -> int:
    """How much longer than the packets that it covers a repair packet is on the link."""
    return _envelope_bytes(ip_version) + _REPAIR_HEADER_BYTES


def code(settings: EndSettings) -> Code:
    return _gateway.code(settings.scenario.coding, settings.incoming, settings.knows_incoming_rate)


def titration(
    settings: EndSettings, ip_version: int
) -> tuple[TitratorConfig | None, Regulation | None]:
    scenario, outgoing = settings.scenario, settings.outgoing
    if settings.adapts:
        return adaptive_titration(scenario, outgoing, ip_version)
    if settings.titrates:
        # The titrator sees IPv4 frames that are not yet sealed.
        seen_bytes = _IP_HEADER_BYTES[4] + _UDP_HEADER_BYTES
        overhead = outgoing.overhead + _envelope_bytes(ip_version) - seen_bytes
        config = _gateway.titrator_config(scenario, outgoing)
        return replace(config, udp_port=TITRATED_PORT, overhead_bytes=overhead), None
    return None, None


def adaptive_titration(
    settings: GatewaySettings, outgoing: Direction, ip_version: int, peak_bps: float | None = None
) -> tuple[TitratorConfig, Regulation]:
    """The ceiling is `peak_bps`, or else the direction's rate, if it has one."""
    envelope_bytes = _envelope_bytes(ip_version)
    overhead_bytes = outgoing.overhead + envelope_bytes + _SOURCE_HEADER_BYTES

    def framed(config: TitratorConfig) -> TitratorConfig:
        """The titrator sees inner packets. No port is 0, so it takes none of them for coded."""
        return replace(config, udp_port=0, margin=0, overhead_bytes=overhead_bytes)

    return regulated(settings, outgoing, peak_bps or outgoing.rate, envelope_bytes, framed)


def _envelope_bytes(ip_version: int) -> int:
    return _IP_HEADER_BYTES[ip_version] + _UDP_HEADER_BYTES + TAG_BYTES
