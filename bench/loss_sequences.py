"""Which packets a link loses: drawn from a model, or recorded from a queue that overflows."""

import random
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from attempts import first_valid
from page import Skipped
from scapy.utils import RawPcapReader

from burette.errors import BuretteError
from burette.experiments.tcp import run_experiment
from burette.settings.loading import load_scenario
from burette.settings.modes import Mode

Losses = bytes  # one for each packet on the link: 1 if it is lost, or else 0

# The tolerance lets a busy machine record: the queue drops by due times, however late it runs.
ISLAND = ["world.delay=80ms", "host.snap=128B", "host.slack=1ms", "host.tolerance=20ms"]


def independent(share: float, packets: int) -> Losses:
    draw = random.Random(1).random
    return bytes(draw() < share for _ in range(packets))


def gilbert_elliott(to_bad: float, to_good: float, packets: int) -> Losses:
    """The bad state loses every packet, and the good one none."""
    draw, bad = random.Random(1).random, False
    return bytes(bad := draw() >= to_good if bad else draw() < to_bad for _ in range(packets))


@dataclass(frozen=True)
class _Recording:
    losses: Losses
    faults: list[str]


def overflow(mode: Mode, repair: int, seconds: int) -> Losses:
    """What the downlink's queue of geo-16 drops from the preset's real TCP traffic."""
    scenario = load_scenario(
        "geo-16", [*ISLAND, f"coding.repair={repair}", f"traffic.duration={seconds}s"]
    )

    def record() -> _Recording:
        with TemporaryDirectory() as folder:
            run = run_experiment(scenario, mode, captures=Path(folder))
            files = sorted(Path(folder).rglob("down-*.pcap"))
            link = next(i for i, file in enumerate(files) if file.stem.endswith("-link"))
            losses = _missing(_frames(files[link - 1]), _frames(files[link]))
        # The counters leave out the warm-up, which the captures have.
        dropped = run.counters["down.link"]["dropped_overflow_packets"]
        if not run.faults and losses.count(1) < dropped:
            raise BuretteError(
                f"The captures show {losses.count(1)} drops of the link's {dropped}."
            )
        return _Recording(losses, run.faults)

    if not (recording := first_valid(record)):
        raise Skipped("the machine is too busy to record a queue")
    return recording.losses


def _frames(file: Path) -> list[bytes]:
    with RawPcapReader(str(file)) as reader:
        return [frame for frame, _ in reader]


def _missing(offered: list[bytes], crossed: list[bytes]) -> Losses:
    """The link keeps order. What was still on it when the run ended is left out."""
    losses, waiting = bytearray(), iter(offered)
    for frame in crossed:
        while next(waiting) != frame:
            losses.append(1)
        losses.append(0)
    return bytes(losses)
