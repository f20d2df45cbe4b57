"""Keeps a virtual machine's processors from halting: its hypervisor can be slow to wake them."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from burette.devices.native import spawn
from burette.settings.scenario import Scenario

_FAST_BPS = 200e6
_FEW_PROCESSORS = 4


def needs_keeping_awake(scenario: Scenario, real_time_priority: bool) -> bool:
    if scenario.host.keep_awake is not None:
        return scenario.host.keep_awake
    return (
        real_time_priority  # or else the host itself might wait for a busy loop
        and scenario.link.peak_rate >= _FAST_BPS
        and len(os.sched_getaffinity(0)) <= _FEW_PROCESSORS
        and "hypervisor" in Path("/proc/cpuinfo").read_text().split()
    )


@contextmanager
def kept_awake() -> Iterator[None]:
    """A loop of the lowest priority takes each processor's idle time."""
    with ExitStack() as stack:
        for processor in os.sched_getaffinity(0):
            loop = spawn(["sh", "-c", "while :; do :; done"], start_new_session=False)
            stack.enter_context(loop)
            stack.callback(loop.kill)
            os.sched_setscheduler(loop.pid, os.SCHED_IDLE, os.sched_param(0))
            os.sched_setaffinity(loop.pid, {processor})
        yield
