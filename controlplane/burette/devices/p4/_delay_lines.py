"""The two ports on which an adaptive link's packets wait. See p4src/v1model/shock_absorber.p4."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import finsy

# Even the smallest packet takes a slot, and each slot costs BMv2 time.
_SLOTS_A_SECOND = 2500
_MOST_DOUBLINGS = 5  # a thirty-second of a full packet is less than a TCP ACK


@dataclass(frozen=True)
class DelayLines:
    ports: tuple[int, int]
    link_pps: float  # of full packets

    @property
    def _doublings(self) -> int:
        """A full packet takes 2^this slots, and twice as many when it must leave a gap."""
        wanted = math.ceil(math.log2(_SLOTS_A_SECOND / self.link_pps))
        return min(max(wanted, 1), _MOST_DOUBLINGS)

    @property
    def slots_a_second(self) -> int:
        return math.ceil(self.link_pps * (1 << self._doublings))

    def settings(self) -> dict[str, int]:
        return {
            "first_line": self.ports[0],
            "second_line": self.ports[1],
            "slot_ns": 10**9 // self.slots_a_second,
            "most_slots": 2 << self._doublings,
        }

    def groups(self) -> Iterator[finsy.P4MulticastGroupEntry]:
        """Copy 1 is the packet, and the others only take up slots."""
        for port in self.ports:
            for doublings in range(1, self._doublings + 2):
                copies = [(port, 1 + number) for number in range(1 << doublings)]
                yield finsy.P4MulticastGroupEntry(port << 3 | doublings, replicas=copies)
