"""Turns settings into those of a gateway's titrator, coders and regulator."""

from burette.devices.code import Code, Regulation
from burette.devices.registers import MAX_FRAME_BYTES
from burette.devices.titrator import TitratorConfig
from burette.settings._knobs import kernel_values
from burette.settings.link import Direction
from burette.settings.modes import Mode
from burette.settings.scenario import Coding, GatewaySettings
from burette.settings.units import nanoseconds

_RESIDUAL_S = 0.002
_EXPRESS_S = 0.02
_EXPRESS_SHARE = 0.8  # a subscriber's use counts twice, so one alone gets half of this
_SPARSE_BPS = 140e3  # a G.711 call, with the headers of a tunnel
_SPARSE_PACKET_BYTES = 256  # which counts four times
_MOST_HORIZON_BYTES = 16_000_000
_SPILL_S = 0.5
_MOST_SPILL_BYTES = 4_000_000


def titrator_config(scenario: GatewaySettings, direction: Direction) -> TitratorConfig:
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


def adaptive_config(
    scenario: GatewaySettings,
    direction: Direction,
    rate_bps: float | None = None,
    window_s: float | None = None,
) -> TitratorConfig:
    """Every size follows from the round trip and the rate, which by default is the direction's."""
    rate = rate_bps or direction.rate
    packet_bytes = direction.full_packet_bytes
    longest_bytes = MAX_FRAME_BYTES + direction.overhead

    def size(seconds: float, least_packets: int = 3) -> int:
        return max(round(rate / 8 * seconds), least_packets * packet_bytes)

    residual_bytes = min(size(_RESIDUAL_S, 1), 3 * packet_bytes)
    level_bytes = residual_bytes + size(scenario.adaptive.buffer)
    horizon_bytes = min(size(window_s or scenario._adaptive_window), _MOST_HORIZON_BYTES)
    window_s = 8 * horizon_bytes / rate
    return TitratorConfig(
        rate_bps=rate,
        # Marked packets may pass the level by a quarter of the horizon.
        shock_absorber_bytes=level_bytes + horizon_bytes * 5 // 4 + longest_bytes,
        residual_bytes=residual_bytes,
        redundancy_bytes=min(size(_SPILL_S), _MOST_SPILL_BYTES),
        timeout_ns=nanoseconds(scenario.adaptive.timeout),
        margin=scenario.titrator.margin,
        udp_port=scenario.coding.port,
        overhead_bytes=direction.overhead,
        spill_level_bytes=level_bytes,
        burst_level_bytes=level_bytes,
        horizon_bytes=horizon_bytes,
        express_level_bytes=residual_bytes + size(_EXPRESS_S),
        light_flow_bytes=round(_EXPRESS_SHARE * horizon_bytes),
        sparse_flow_bytes=round(_SPARSE_BPS / 8 * window_s) + 4 * _SPARSE_PACKET_BYTES,
        subscribers_send=direction is scenario.link.up,
    )


def queue_config(scenario: GatewaySettings, direction: Direction, mode: Mode) -> TitratorConfig:
    """Under the mode's own rule."""
    return (adaptive_config if mode.adapts else titrator_config)(scenario, direction)


def regulation(direction: Direction, unseen_bytes: int = 0) -> Regulation:
    return Regulation(round(direction.rate), direction.overhead + unseen_bytes)


def code(coding: Coding, incoming: Direction, paces: bool = True) -> Code:
    """For an encoder, and for the decoder of `incoming`."""
    return Code.of(
        **kernel_values(coding),
        in_order=coding.in_order(incoming),
        max_wait_ns=nanoseconds(coding.wait),
        pace_bps=round(coding.pace * incoming.peak_rate) if paces else 0,
    )
