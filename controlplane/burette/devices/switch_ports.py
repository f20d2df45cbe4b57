"""Reads which two ports of a switch each link has, for any kind of switch."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from burette.errors import BuretteError
from burette.settings.loading import load_rate, load_scenario
from burette.settings.modes import Mode
from burette.settings.scenario import Scenario


@dataclass(frozen=True)
class PortPair:
    world: int
    island: int
    scenario: Scenario

    @property
    def ways(self) -> dict[str, tuple[int, int]]:
        """For each direction, the port that frames come in on and the one that they leave by."""
        return {"down": (self.world, self.island), "up": (self.island, self.world)}

    def name(self, way: str) -> str:
        return f"{self.world}:{self.island} {way}"


def read_port_pairs(
    specifications: Iterable[str],
    scenario: str,
    overrides: Sequence[str],
    mode: Mode = Mode.TITRATED,
) -> Iterator[PortPair]:
    """Each specification is WORLD:ISLAND, two port numbers, and =SCENARIO if it has its own."""
    load = load_rate if mode.adapts else load_scenario
    used: set[int] = set()
    for text in specifications:
        match = re.fullmatch(r"([0-9]{1,9})\s*:\s*([0-9]{1,9})(?:\s*=\s*(.+))?", text.strip())
        if not match:
            raise BuretteError(f"--ports {text} is not two ports. Write it like 1:2 or 1:2=geo-8.")
        world, island = int(match[1]), int(match[2])
        if world == island or used & {world, island}:
            raise BuretteError(f"--ports {text} uses a port again. Give each link two of its own.")
        used |= {world, island}
        yield PortPair(world, island, load(match[3] or scenario, overrides))
