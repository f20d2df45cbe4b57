"""Takes a chain's frames out to a box in front of the link and back, and checks it lost none.

The box is BMv2, a qdisc, or a user's command.
"""

import time
from collections.abc import Mapping
from contextlib import ExitStack
from typing import ClassVar, Protocol, runtime_checkable

from burette.devices.host import Host
from burette.settings.modes import Mode, Stage
from burette.settings.scenario import Scenario
from burette.testbed._cables import add_cables
from burette.testbed._checks import uses_command, uses_switch
from burette.testbed._command_box import running_commands
from burette.testbed._qdisc_box import running_qdiscs

_QUIET_S = 0.2
_LONGEST_DRAIN_S = 60.0


class Box(Protocol):
    name: ClassVar[str]
    part: ClassVar[str]  # under which its counters are declared

    def counters(self) -> dict[str, dict[str, int]]:
        """By direction."""

    def bottleneck(self) -> dict[str, int]:
        """The downlink's counters, or none if they are too slow to poll."""

    def faults(self, sent: Mapping[str, int], received: Mapping[str, int]) -> list[str]:
        """Why the run is invalid, from the frames sent to the box and received from it."""


@runtime_checkable
class ToldBox(Protocol):
    """A box that can be told the link's rate as that changes."""

    def start_timetables(self, start_ns: int) -> None: ...


def path_to(box: Box, way: str) -> str:
    return f"{way}.to_{box.name}"


def add_box(stack: ExitStack, scenario: Scenario, mode: Mode) -> Box | None:
    if uses_switch(scenario, mode):
        from burette.testbed import bmv2  # only now, since gRPC is slow to import

        interfaces = {way: (f"{way}-in", f"{way}-out") for way in scenario.directions}
        add_cables(interfaces)
        return stack.enter_context(bmv2.titrating_switch(scenario, interfaces, mode))
    if uses_command(scenario, mode):
        return stack.enter_context(running_commands(scenario))
    if Stage.QDISC in mode.row.stages:
        return stack.enter_context(running_qdiscs(scenario, mode))
    return None


def box_faults(host: Host, box: Box, ways: list[str]) -> list[str]:
    """Call it when the hosts have stopped sending: it waits until no frame is under way."""

    def frames() -> tuple[dict[str, int], dict[str, int]]:
        sent = {way: host.path_counters(path_to(box, way))["sent_frames"] for way in ways}
        return sent, {way: host.path_counters(way)["received_frames"] for way in ways}

    deadline_s = time.monotonic() + _LONGEST_DRAIN_S
    while time.monotonic() < deadline_s:
        counts = frames()
        time.sleep(_QUIET_S)
        faults = box.faults(*counts)
        if frames() == counts:
            return faults
    return [f"the {box.name}'s frames could not be counted, since traffic did not stop"]
