"""Tells a server that has fallen silent under load from one whose flows the link has held up."""

import math
from collections.abc import Sequence

from burette.testbed.traffic import Sample

# How unlikely a silence must be. A sweep has thousands of runs, and each has many servers.
_CHANCE = 1e-7
_SYN_RETRY_S = 1.0
_TELLING_PROBES = 50


class SilenceWatch:
    """Give it every sample from the start of the load."""

    def __init__(self, addresses: Sequence[str], first: Sample, longest_rtt_s: float) -> None:
        self._addresses = addresses
        self._first = self._last = first
        self._last_served = [first] * len(addresses)
        self._patience_s = 3 * longest_rtt_s + _SYN_RETRY_S

    def add(self, sample: Sample) -> None:
        for host, (old, new) in enumerate(zip(self._last.servers, sample.servers, strict=True)):
            if new.served_flows > old.served_flows:
                self._last_served[host] = sample
        self._last = sample

    def faults(self, probes_sent: int, probes_lost: int) -> list[str]:
        last = self._last
        if not any(server.served_flows for server in last.servers):
            # Requests are as small as probes, so a link that lost no probe is not to blame.
            is_clean = probes_sent >= _TELLING_PROBES and not probes_lost
            waited_s = last.time_s - self._first.time_s
            asked = sum(server.asked_flows for server in last.servers)
            if asked > 1 and is_clean and waited_s > 2 * self._patience_s:
                return [f"every server was silent: none of {asked} flows was served"]
        faults = []
        for host, address in enumerate(self._addresses):
            if refused := last.servers[host].refused_flows:
                faults.append(f"server {address} was silent: it refused {refused} connections")
            elif host > 0 and (ignored := self._ignored_flows(host)):
                faults.append(
                    f"server {address} was silent: it served none of its last {ignored} flows, "
                    "while the others went on"
                )
        return faults

    def _ignored_flows(self, host: int) -> int:
        """Channels choose servers at random, so a bad link fails the flows of all alike."""
        since, last = self._last_served[host], self._last
        if last.time_s - since.time_s < self._patience_s:
            return 0
        pairs = list(zip(since.servers, last.servers, strict=True))
        own = last.servers[host].asked_flows - since.servers[host].asked_flows
        asked = sum(new.asked_flows - old.asked_flows for old, new in pairs[1:])
        # No more can be unserved than are so now, and any of those may be of this time.
        unserved = min(sum(new.asked_flows - new.served_flows for _, new in pairs[1:]), asked)
        own = min(own, unserved)
        chance = math.prod((unserved - n) / (asked - n) for n in range(own))
        return own if chance < _CHANCE else 0
