"""Divides a Tofino's packet memory among its links' queues, and refuses links that do not fit."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

from burette.devices.tofino.links import CELL_BYTES, TofinoLink, _cells
from burette.errors import BuretteError
from burette.settings.limits import MTU_BYTES

# The smallest chips have 266,240 cells, which ingress and egress each account for. The driver keeps
# some for each queue and port, and for multicast and mirroring. It checks no sum.
EGRESS_CELLS, INGRESS_CELLS = 194_124, 253_096

# lane_t in p4src/shared/triage.p4.
SHOCK_ABSORBER, REDUNDANCY_BUFFER, EXPRESS_LANE = 0, 1, 2

_LEAST_HELD_CELLS = _cells(10 * MTU_BYTES)
_EXPRESS_OVERSHOOT_CELLS = _cells(4 * MTU_BYTES)  # of frames that come between two reports


class Pool(StrEnum):
    RESERVED = "EG_APP_POOL_0"  # never runs out, so ingress can count on it
    HELD = "EG_APP_POOL_1"
    BURSTS = "EG_APP_POOL_2"  # what adaptive shock absorbers take beyond their least


@dataclass(frozen=True)
class Queue:
    port: int
    qid: int
    priority: str
    pool: Pool
    least_cells: int
    most_cells: int

    @property
    def own_cells(self) -> int:
        """What it keeps outside its pool."""
        return self.least_cells if self.pool is Pool.BURSTS else 0


def _queues_of(link: TofinoLink) -> Iterator[Queue]:
    port, cells, held = link.out_port, link.shock_absorber_cells, link.redundancy_cells
    if link.levels.spill_bytes:
        express = _cells(link.levels.express_bytes) + _EXPRESS_OVERSHOOT_CELLS
        yield Queue(port, EXPRESS_LANE, "HIGH", Pool.RESERVED, express, express)
        yield Queue(port, SHOCK_ABSORBER, "4", Pool.BURSTS, _cells(link.standing_bytes), cells)
    else:
        yield Queue(port, SHOCK_ABSORBER, "HIGH", Pool.RESERVED, cells, cells)
    yield Queue(port, REDUNDANCY_BUFFER, "LOW", Pool.HELD, min(held, _LEAST_HELD_CELLS), held)


def divide(links: Iterable[TofinoLink]) -> tuple[dict[Pool, int], list[Queue]]:
    """The pools' sizes, and the queues with their limits. Each pool gets a like part of what its
    queues want beyond their least. Bursts seldom coincide, so one may take all of theirs."""
    queues = [queue for link in links for queue in _queues_of(link)]
    least = sum(queue.least_cells for queue in queues)
    if least > EGRESS_CELLS:
        keys = "adaptive.buffer" if any(q.pool is Pool.BURSTS for q in queues) else "link.queue"
        raise BuretteError(
            f"These links need {least * CELL_BYTES / 1e6:.2f} MB of Tofino's memory, and it has "
            f"{EGRESS_CELLS * CELL_BYTES / 1e6:.2f} MB for them. Lower {keys}, or name fewer links."
        )
    wanted = sum(queue.most_cells for queue in queues)
    part = min((EGRESS_CELLS - least) / max(wanted - least, 1), 1)

    def share(queue: Queue) -> int:
        return queue.least_cells + math.floor(part * (queue.most_cells - queue.least_cells))

    pools = {
        pool: sum(share(queue) - queue.own_cells for queue in queues if queue.pool is pool)
        for pool in Pool
    }
    return pools, [
        replace(queue, most_cells=min(queue.most_cells, queue.own_cells + pools[queue.pool]))
        if queue.pool is Pool.BURSTS
        else replace(queue, most_cells=share(queue))
        for queue in queues
    ]
