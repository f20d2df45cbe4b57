"""The BF Runtime entries that make a Tofino titrate: the program's, and the traffic manager's.

p4src/tna/load.py writes them to a switch, in the order given here.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from burette.devices.tofino.links import BRIDGE_BYTES, PIPE_SHIFT, TofinoLink, gap_bytes

FORMAT = 1
FIXED_PREFIX = "tf1."  # of tables that come with the driver, not with the program
QUEUE_PREFIX = "tf1.tm.queue."

# As in p4src/tna/types.p4.
SHOCK_ABSORBER, REDUNDANCY_BUFFER = 0, 1
_TICK_US = 2**16 / 1000


@dataclass(frozen=True)
class Entry:
    """A queue's key is its port and the program's queue id. Only the switch knows the true one."""

    table: str
    key: dict[str, int]
    data: dict[str, int | str]
    action: str | None = None
    pipe: int | None = None  # all, if there is none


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
    for link in links.values():
        entries += [*_queues(link), *_shaper(link), *_program(link)]
    ports = {
        name: {"in_port": link.in_port, "out_port": link.out_port} for name, link in links.items()
    }
    return Settings(ports, gap + BRIDGE_BYTES, entries)


def _queues(link: TofinoLink) -> Iterator[Entry]:
    pipe = link.out_port >> PIPE_SHIFT
    for qid, priority, cells in (
        (SHOCK_ABSORBER, "HIGH", link.shock_absorber_cells),
        (REDUNDANCY_BUFFER, "LOW", link.redundancy_cells),
    ):
        key = {"dev_port": link.out_port, "qid": qid}
        buffer: dict[str, int | str] = {
            "pool_id": "EG_APP_POOL_0",
            "pool_max_cells": cells,
            "dynamic_baf": "DISABLE",
            "tail_drop_enable": True,
        }
        yield Entry("tf1.tm.queue.buffer", key, buffer, "shared_pool", pipe)
        schedule: dict[str, int | str] = {
            "scheduling_enable": True,
            "max_priority": priority,
            "min_rate_enable": False,
            "max_rate_enable": False,
        }
        yield Entry("tf1.tm.queue.sched_cfg", key, schedule, pipe=pipe)


def _shaper(link: TofinoLink) -> Iterator[Entry]:
    key = {"dev_port": link.out_port}
    shaping: dict[str, int | str] = {
        "unit": "BPS",  # which means kb/s
        "provisioning": "LOWER",
        "max_rate": link.shaper_kbps,
        "max_burst_size": link.burst_bytes,
    }
    yield Entry("tf1.tm.port.sched_shaping", key, shaping)
    yield Entry("tf1.tm.port.sched_cfg", key, {"max_rate_enable": True})


def _program(link: TofinoLink) -> Iterator[Entry]:
    """The entry that lets frames in comes last."""
    queue_kbits = link.queue_bytes * 8 // 1000
    yield Entry(
        "pipe.Ingress.shock_absorber",
        {"$METER_INDEX": link.in_port},
        {
            "$METER_SPEC_CIR_KBPS": link.meter_kbps,
            "$METER_SPEC_PIR_KBPS": link.meter_kbps,
            "$METER_SPEC_CBS_KBITS": queue_kbits,
            "$METER_SPEC_PBS_KBITS": queue_kbits,
        },
    )
    yield Entry(
        "pipe.Egress.links",
        {"out_port": link.out_port},
        {"margin": link.margin, "timeout_ticks": math.ceil(link.timeout_us / _TICK_US)},
        "Egress.judge",
    )
    yield Entry(
        "pipe.Ingress.links",
        {"in_port": link.in_port},
        {"out_port": link.out_port, "coded_port": link.coded_port, "margin": link.margin},
        "Ingress.titrate",
    )
