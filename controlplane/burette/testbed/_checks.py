"""What a mode asks of a scenario and of this machine."""

import shutil

from burette.devices._gateway import titrator_config
from burette.errors import BuretteError
from burette.settings.limits import MTU_BYTES
from burette.settings.modes import Mode, Stage, Target
from burette.settings.scenario import Scenario
from burette.testbed import _chip

_LEAST_IPV6_MTU_BYTES = 1280


def host_mtu_bytes(mode: Mode, scenario: Scenario | None = None) -> int:
    if scenario and Stage.SEALED_GATEWAY in mode.row.stages:
        return min(scenario.tunnel.mtu, MTU_BYTES) - mode.row.header_bytes
    return MTU_BYTES - mode.row.header_bytes


def uses_switch(scenario: Scenario, mode: Mode) -> bool:
    return (mode.titrates or mode.adapts) and scenario.titrator.target == "bmv2"


def uses_command(scenario: Scenario, mode: Mode) -> bool:
    return mode is Mode.CUSTOM and bool(scenario.custom.command)


def _check_chip(scenario: Scenario, mode: Mode) -> None:
    if mode.adapts:
        raise BuretteError(f'{scenario.name}: {mode} mode needs coding.target = "native".')
    if Stage.ENCODER in mode.row.stages:
        if obstacle := _chip.obstacle(scenario.coding):
            raise BuretteError(f"{scenario.name}: {obstacle}")
        _chip.library()


def check_chain(scenario: Scenario, mode: Mode) -> None:
    """Refuses what cannot run, before anything starts."""
    if scenario.titrator.target == "bmv2" and Target.BMV2 not in mode.row.targets:
        raise BuretteError(f'{scenario.name}: {mode} mode needs titrator.target = "rtl".')
    if scenario.coding.target == "rtl":
        _check_chip(scenario, mode)
    udp, mtu_bytes = scenario.traffic.udp, host_mtu_bytes(mode, scenario)
    if udp.rate and udp.packet > mtu_bytes:
        raise BuretteError(
            f"{scenario.name}: traffic.udp.packet = {udp.packet} B does not fit in {mode} mode. "
            f"Use at most {mtu_bytes} B."
        )
    if scenario.traffic.ipv6 and mtu_bytes < _LEAST_IPV6_MTU_BYTES:
        raise BuretteError(
            f"{scenario.name}: tunnel.mtu leaves no room for traffic.ipv6 in {mode} mode. "
            f"Use at least {_LEAST_IPV6_MTU_BYTES + mode.row.header_bytes} B."
        )
    if mode.titrates:
        for direction in scenario.directions.values():
            titrator_config(scenario, direction)
    if uses_command(scenario, mode):
        if not shutil.which(program := scenario.custom.command[0]):
            raise BuretteError(
                f"{scenario.name}: custom.command runs {program!r}, which is no program here. "
                "Give its path."
            )
    elif mode is Mode.CUSTOM and not scenario.custom.qdisc:
        raise BuretteError(
            f"{scenario.name}: custom mode needs custom.qdisc or custom.command. "
            'Try --set "custom.qdisc=bfifo limit 500000".'
        )
    if uses_switch(scenario, mode):
        from burette.testbed import bmv2  # only now, since gRPC is slow to import

        bmv2.check_tools()
