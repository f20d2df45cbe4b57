"""Says when a run measured the machine instead of the link."""

from burette.devices.host import Histogram
from burette.settings.limits import STALL_FACTOR
from burette.settings.units import TIME
from burette.testbed.chain import Counters

_HOST_FAULTS = {
    "receive_drops": "the host fell behind, and its socket dropped {count} frames",
    "send_drops": "the outgoing interface refused {count} frames",
    "offload_drops": "{count} frames asked for an offload that the host cannot do",
    "unwritten_frames": "{count} frames could not be written to the capture file",
    "dropped_memory_packets": "{count} packets did not fit the block's memory",
    "descriptor_failures": "the proxy ran out of open files; raise `ulimit -Hn`",
    "port_failures": "the proxy had no free port for {count} connections",
    "listen_failures": "the proxy's listener dropped {count} attempts to connect",
    "memory_failures": "{count} connections ran out of memory; raise net.ipv4.tcp_mem",
    "socket_failures": "the proxy failed to accept or open {count} connections",
    "proxy_stalls": "the proxy stalled {count} times",
}


def lateness_faults(lateness: Histogram, tolerance_s: float) -> list[str]:
    frames = sum(lateness.values())
    late = sum(count for value_ns, count in lateness.items() if value_ns > tolerance_s * 1e9)
    worst_s = max(lateness, default=0) / 1e9
    if late > frames / 100:
        limit = TIME.format(tolerance_s)
        return [f"the host fell behind: {late / frames:.1%} of frames left over {limit} late"]
    if worst_s > STALL_FACTOR * tolerance_s:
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
