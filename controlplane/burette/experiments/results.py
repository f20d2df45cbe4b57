"""The results of `burette run`, as docs/results.md describes them, and their folder."""

import itertools
import os
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, computed_field

from burette.errors import BuretteError
from burette.settings.modes import Mode

RESULTS_FILE = "results.json"


class HostHealth(BaseModel):
    cpu_cores: float
    peak_memory_bytes: int
    lateness_p50_s: float | None
    lateness_p99_s: float | None
    lateness_max_s: float | None
    real_time_priority: bool


class Interval(BaseModel):
    """A slice of the measured period. Probes belong to the slice in which they were sent."""

    end_s: float
    goodput_bps: float
    bulk_goodput_bps: float
    rtt_p50_s: float | None
    probes_lost: int


class Run(BaseModel):
    mode: Mode
    valid: bool
    faults: list[str]
    goodput_bps: float
    bulk_goodput_bps: float
    repair_ratio: float
    repair_bytes: int
    rtt_p50_s: float | None
    rtt_p95_s: float | None
    data_delay_p50_s: float | None
    data_delay_p95_s: float | None
    data_delay_p99_s: float | None
    probes_sent: int
    probes_lost: int
    completed_flows: int
    failed_flows: int
    duration_s: float
    host: HostHealth
    counters: dict[str, dict[str, int]]
    timeline: list[Interval]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def data_delay_between(self) -> Literal["hosts", "proxies"]:
        """No TCP packet goes from host to host where proxies split the connections."""
        return "proxies" if self.mode.splits else "hosts"


def _versions() -> dict[str, str]:
    return {"burette": version("burette"), "linux": platform.release()}


class Results(BaseModel):
    format: Literal[1] = 1
    scenario: dict[str, Any]
    versions: dict[str, str] = Field(default_factory=_versions)
    runs: list[Run] = []

    def save(self, folder: Path) -> None:
        """Whenever the process is killed, the file is either the old one or the new one."""
        draft = folder / f".{RESULTS_FILE}.draft"
        with draft.open("w", encoding="utf-8") as file:
            file.write(self.model_dump_json(indent=1))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(folder / RESULTS_FILE)

    @classmethod
    def load(cls, folder: Path) -> "Results":
        return cls.model_validate_json((folder / RESULTS_FILE).read_bytes())


def prepare_folder(folder: Path, names: list[str]) -> None:
    """Makes the folder, and moves any files with these names to a subfolder, earlier-N."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK):
            raise BuretteError(f"{folder}: Permission denied. Choose another folder.")
        earlier = [folder / name for name in names if (folder / name).exists()]
        if earlier:
            shelves = (folder / f"earlier-{number}" for number in itertools.count(1))
            shelf = next(path for path in shelves if not path.exists())
            shelf.mkdir()
            for path in earlier:
                path.rename(shelf / path.name)
    except OSError as error:
        raise BuretteError(f"{folder}: {error.strerror}. Choose another folder.") from None


def prepare_captures(folder: Path | None) -> None:
    if folder:
        patterns = ("down-[0-9]-*.pcap", "up-[0-9]-*.pcap")
        prepare_folder(folder, [file.name for p in patterns for file in folder.glob(p)])
