"""How many links a machine can carry at once and still keep their runs valid."""

from collections.abc import Sequence
from dataclasses import dataclass

from burette.settings.modes import Mode
from burette.settings.scenario import Scenario

# The rest of a machine absorbs bursts, which would otherwise make frames late.
_USABLE_SHARE = 0.6
_MEMORY_PER_LINK_BYTES = 400e6
_LEAST_CORES = 0.1
_SWITCH_CORES = 1.0


def cost_in_cores(scenario: Scenario, mode: Mode) -> float:
    """What a whole testbed takes. A faster link has larger batches, so costs less for each bit."""
    rate_bps = max(direction.peak_rate for direction in scenario.directions.values())
    proxied = mode.startswith("pep")
    stages = 1 + 0.15 * mode.codes + 0.2 * mode.titrates + 0.25 * proxied
    cores: float = 0.13 * (rate_bps / 16e6) ** 0.6 * stages + scenario.traffic.channels / 20_000
    if mode.titrates and scenario.titrator.target == "bmv2":
        cores += _SWITCH_CORES
    return max(cores, _LEAST_CORES)


@dataclass(frozen=True)
class Limit:
    """What the user allows on each machine, in place of the estimate."""

    jobs: int | None = None
    cores: float | None = None

    def room(self, cores: float, memory_bytes: int, running: Sequence[float], cost: float) -> bool:
        """An idle machine takes any run, however heavy."""
        if not running:
            return True
        if self.jobs is not None:
            if len(running) >= self.jobs or self.cores is None:
                return len(running) < self.jobs
        elif (len(running) + 1) * _MEMORY_PER_LINK_BYTES > memory_bytes:
            return False
        return sum(running) + cost <= (self.cores or _USABLE_SHARE * cores)
