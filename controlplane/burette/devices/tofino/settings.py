"""The BF Runtime entries that make a Tofino titrate: the program's, and the traffic manager's.

p4src/tna/load.py writes them to a switch, in the order given here.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field

from burette.devices.tofino._buffers import INGRESS_CELLS, Queue, divide
from burette.devices.tofino._buffers import REDUNDANCY_BUFFER as REDUNDANCY_BUFFER
from burette.devices.tofino._buffers import SHOCK_ABSORBER as SHOCK_ABSORBER
from burette.devices.tofino.links import BRIDGE_BYTES, PIPE_SHIFT, TofinoLink, gap_bytes

FORMAT = 2
FIXED_PREFIX = "tf1."  # of tables that come with the driver, not with the program
QUEUE_PREFIX = "tf1.tm.queue."

_INGRESS_POOL = "IG_APP_POOL_0"
_TICK_US = 2**16 / 1000  # as in p4src/tna/types.p4
_DRIVERS_OWN_CELLS = 20  # of each queue
_RECIRCULATION_PORT = 68
_REPORT_BYTES = 256  # enough for every header that the parser reads
# As in p4src/tna/flow_meter.p4.
_FILTERS = {
    "flows": 1 << 14,
    "twins": 1 << 14,
    "subscribers": 1 << 13,
    "subscribers_express": 1 << 13,
    "links": 1 << 9,
    "links_express": 1 << 9,
}


@dataclass(frozen=True)
class Entry:
    """A queue's key is its port and the program's queue id. Only the switch knows the true one."""

    table: str
    key: Mapping[str, int | str]
    data: dict[str, float | str]
    action: str | None = None
    pipe: int | None = None  # all, if there is none
    count: int = 1  # of like entries, whose indexes count up from the key


@dataclass(frozen=True)
class Settings:
    format: int = field(default=FORMAT, init=False)
    links: dict[str, dict[str, int]]
    meter_adjust_bytes: int  # makes the meters charge at least what the shapers do
    entries: list[Entry]


def settings_of(links: Mapping[str, TofinoLink]) -> Settings:
    gap = gap_bytes(links.values())
    pipes = sorted({link.out_port >> PIPE_SHIFT for link in links.values()})
    entries = [
        Entry("tf1.tm.pipe.sched_cfg", {}, {"packet_ifg_compensation": gap}, pipe=pipe)
        for pipe in pipes
    ]
    pools, queues = divide(links.values())
    entries += [
        Entry("tf1.tm.pool.cfg", {"pool": str(pool)}, {"size_cells": cells})
        for pool, cells in [(_INGRESS_POOL, INGRESS_CELLS), *pools.items()]
    ]
    entries += [entry for queue in queues for entry in _queue(queue)]
    entries += _for_adaptive([link for link in links.values() if link.levels.spill_bytes])
    for link in links.values():
        entries += [_admission(link), *_shaper(link), *_program(link)]
    ports = {
        name: {"in_port": link.in_port, "out_port": link.out_port} for name, link in links.items()
    }
    return Settings(ports, gap + BRIDGE_BYTES, entries)


def _admission(link: TofinoLink) -> Entry:
    """Ingress may take more than all the queues together, so that only a queue ever drops."""
    limits: dict[str, float | str] = {
        "pool_id": _INGRESS_POOL,
        "pool_max_cells": INGRESS_CELLS,
        "dynamic_baf": "DISABLE",
    }
    return Entry("tf1.tm.port.dpg", {"dev_port": link.in_port}, limits)


def _queue(queue: Queue) -> Iterator[Entry]:
    key, pipe = {"dev_port": queue.port, "qid": queue.qid}, queue.port >> PIPE_SHIFT
    buffer: dict[str, float | str] = {
        "pool_id": str(queue.pool),
        "guaranteed_cells": max(queue.own_cells, _DRIVERS_OWN_CELLS),
        "pool_max_cells": queue.most_cells - queue.own_cells,
        "dynamic_baf": "DISABLE",
        "tail_drop_enable": True,
    }
    yield Entry("tf1.tm.queue.buffer", key, buffer, "shared_pool", pipe)
    schedule: dict[str, float | str] = {
        "scheduling_enable": True,
        "max_priority": queue.priority,
        "min_rate_enable": False,
        "max_rate_enable": False,
    }
    yield Entry("tf1.tm.queue.sched_cfg", key, schedule, pipe=pipe)


def _for_adaptive(links: list[TofinoLink]) -> Iterator[Entry]:
    if not links:
        return
    window_ns = 1e3 * max(link.window_us for link in links)
    fading: dict[str, float | str] = {
        "$LPF_SPEC_TYPE": "RATE",
        "$LPF_SPEC_GAIN_TIME_CONSTANT_NS": window_ns,
        "$LPF_SPEC_DECAY_TIME_CONSTANT_NS": window_ns,
        "$LPF_SPEC_OUT_SCALE_DOWN_FACTOR": 0,
    }
    for name, count in _FILTERS.items():
        yield Entry(f"pipe.Ingress.lanes.use.{name}", {"$LPF_INDEX": 0}, fading, count=count)
    for pipe in sorted({link.in_port >> PIPE_SHIFT for link in links}):
        mirror: dict[str, float | str] = {
            "$session_enable": True,
            "$direction": "EGRESS",
            "$ucast_egress_port": pipe << PIPE_SHIFT | _RECIRCULATION_PORT,
            "$ucast_egress_port_valid": True,
            "$max_pkt_len": _REPORT_BYTES,
        }
        yield Entry("$mirror.cfg", {"$sid": _session(pipe)}, mirror, "$normal")


def _session(pipe: int) -> int:
    """The mirror session that takes reports to this pipe. 0 is none."""
    return 1 + pipe


def _shaper(link: TofinoLink) -> Iterator[Entry]:
    key = {"dev_port": link.out_port}
    shaping: dict[str, float | str] = {
        "unit": "BPS",  # which means kb/s
        "provisioning": "LOWER",
        "max_rate": link.shaper_kbps,
        "max_burst_size": link.burst_bytes,
    }
    yield Entry("tf1.tm.port.sched_shaping", key, shaping)
    yield Entry("tf1.tm.port.sched_cfg", key, {"max_rate_enable": True})


def _program(link: TofinoLink) -> Iterator[Entry]:
    """The entry that lets frames in comes last."""
    gate: dict[str, float | str] = {
        "margin": link.margin,
        "timeout_ticks": math.ceil(link.timeout_us / _TICK_US),
    }
    entrance: dict[str, float | str] = {
        "out_port": link.out_port,
        "coded_port": link.coded_port,
        "margin": link.margin,
    }
    if link.levels.spill_bytes:
        gate |= {"in_port": link.in_port, "session": _session(link.in_port >> PIPE_SHIFT)}
        entrance |= {"subscribers_send": int(link.subscribers_send), **asdict(link.levels)}
        egress, ingress = "Egress.judge_and_report", "Ingress.adapt"
    else:
        yield _meter(link)
        egress, ingress = "Egress.judge", "Ingress.titrate"
    yield Entry("pipe.Egress.links", {"out_port": link.out_port}, gate, egress)
    yield Entry("pipe.Ingress.links", {"in_port": link.in_port}, entrance, ingress)


def _meter(link: TofinoLink) -> Entry:
    queue_kbits = link.queue_bytes * 8 // 1000
    return Entry(
        "pipe.Ingress.shock_absorber",
        {"$METER_INDEX": link.in_port},
        {
            "$METER_SPEC_CIR_KBPS": link.meter_kbps,
            "$METER_SPEC_PIR_KBPS": link.meter_kbps,
            "$METER_SPEC_CBS_KBITS": queue_kbits,
            "$METER_SPEC_PBS_KBITS": queue_kbits,
        },
    )
