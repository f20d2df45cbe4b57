"""Says when a run measured the machine instead of the link."""

from burette.devices.host import Histogram
from burette.settings.units import TIME
from burette.testbed.chain import Counters

# One frame in a hundred may pass the tolerance, and none may pass it this many times over.
_STALL_FACTOR = 20

_HOST_FAULTS = {
    "receive_drops": "the host fell behind, and its socket dropped {count} frames",
    "send_drops": "the outgoing interface refused {count} frames",
    "offload_drops": "{count} frames asked for an offload that the host cannot do",
    "unwritten_frames": "{count} frames could not be written to the capture file",
    "dropped_memory_packets": "{count} packets did not fit the block's memory",
}


def lateness_faults(lateness: Histogram, tolerance_s: float) -> list[str]:
    frames = sum(lateness.values())
    late = sum(count for value_ns, count in lateness.items() if value_ns > tolerance_s * 1e9)
    worst_s = max(lateness, default=0) / 1e9
    if late > frames / 100:
        limit = TIME.format(tolerance_s)
        return [f"the host fell behind: {late / frames:.1%} of frames left over {limit} late"]
    if worst_s > _STALL_FACTOR * tolerance_s:
        return [f"the host stalled: a frame left {worst_s * 1e3:.3g} ms late"]
    return []


def counter_faults(counters: Counters) -> list[str]:
    return [
        f"{place}: {message.format(count=count)}"
        for place, values in counters.items()
        for name, count in values.items()
        for ending, message in _HOST_FAULTS.items()
        if count and name.endswith(ending)
    ]
