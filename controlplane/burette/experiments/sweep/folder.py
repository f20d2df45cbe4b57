"""A sweep's folder: its plan, and one file for every attempt that has ended."""

import fcntl
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, TextIO, TypeVar

from pydantic import BaseModel, ValidationError

from burette.errors import BuretteError
from burette.experiments.results import RESULTS_FILE, prepare_folder

PLAN_FILE = "sweep.json"
RUNS = "runs"
INBOX = "inbox"  # where workers that can see the folder leave their records

Stored = TypeVar("Stored", bound=BaseModel)


class PlannedPoint(BaseModel):
    """One scenario in one mode."""

    case: str
    axes: tuple[str, ...]
    base: str
    mode: str
    scenario: dict[str, Any]
    runs: dict[int, str] = {}  # each seed's key

    def setting(self, key: str) -> Any:
        if key == "base":
            return self.base
        value: Any = self.scenario
        for name in key.split("."):
            value = value.get(name, {})
        return "unset" if value == {} else value

    def describe(self, key: str) -> str:
        value = self.setting(key)
        short = {"base": self.base, "traffic.channels": f"{value} channels"}
        return short.get(key, f"{key} {value}")

    def label(self, without: str = "") -> str:
        values = [self.describe(key) for key in self.axes if key != without]
        return ", ".join(filter(None, [self.case, *values]))


class Manifest(BaseModel):
    format: Literal[1] = 1
    id: str  # tells this folder's runs from others on a worker
    name: str
    description: str
    points: list[PlannedPoint]


class Record(BaseModel):
    """An attempt at a run. It has a result, valid or not, or else an error."""

    format: Literal[1] = 1
    key: str
    attempt: int
    mode: str
    seed: int
    scenario: dict[str, Any]
    versions: dict[str, str] = {}
    machine: str = ""
    started: datetime | None = None
    run: dict[str, Any] | None = None  # as in results.json
    error: str | None = None

    @property
    def figures(self) -> dict[str, Any]:
        return self.run or {}

    @property
    def valid(self) -> bool:
        return bool(self.figures.get("valid"))

    @property
    def faults(self) -> list[str]:
        return list(self.run["faults"]) if self.run else [str(self.error)]

    @property
    def file_name(self) -> str:
        return f"{self.key}-{self.attempt}.json"


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """Whenever the process is killed, the file is either the old one or the new one."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        with draft.open("w", encoding="utf-8", newline="") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text)


def read_stored(model: type[Stored], path: Path) -> Stored:
    try:
        return model.model_validate_json(path.read_bytes())
    except ValidationError as error:
        newer = error.errors()[0]["loc"] == ("format",)
        cause = "is in another format. Upgrade Burette" if newer else "is damaged. Move it away"
        raise BuretteError(f"{path}: the file {cause}.") from None


def read_records(folder: Path, keys: set[str]) -> Iterator[Record]:
    """The attempts at these runs, in the order of their numbers. Any others are stale."""
    found = {
        path.name
        for place in (INBOX, RUNS)
        for path in (folder / place).glob("*-*.json")
        if path.name.partition("-")[0] in keys
    }
    for name in sorted(found, key=lambda name: (len(name), name)):
        yield read_record(folder, name)


def read_record(folder: Path, file_name: str) -> Record:
    # In this order, since a sweep that is under way may move it at any moment.
    try:
        return read_stored(Record, folder / INBOX / file_name)
    except FileNotFoundError:
        return read_stored(Record, folder / RUNS / file_name)


def store(folder: Path, record: Record) -> bool:
    """Says whether the record is new. One that is there already stays as it is."""
    path = folder / RUNS / record.file_name
    if path.exists():
        return False
    write_whole(path, record.model_dump_json())
    return True


def empty_inbox(folder: Path) -> list[Record]:
    """Stores what workers have left, and returns what was new."""
    new = []
    for path in sorted((folder / INBOX).glob("*.json")):
        if store(folder, record := read_stored(Record, path)):
            new.append(record)
        path.unlink()
    return new


def stored_keys(folder: Path) -> set[str]:
    return {path.name.partition("-")[0] for path in (folder / RUNS).glob("*.json")}


@contextmanager
def opened(folder: Path) -> Iterator[str]:
    """Makes the folder or takes it up again, for this process alone, and gives its id."""
    if (folder / RESULTS_FILE).exists():
        raise BuretteError(f"{folder} holds the results of `burette run`. Choose another --out.")
    prepare_folder(folder, [])
    with (folder / ".lock").open("w") as lock:
        try:
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            raise BuretteError(f"{folder}: another sweep is running in this folder.") from None
        for place in (RUNS, INBOX):
            (folder / place).mkdir(exist_ok=True)
        plan = folder / PLAN_FILE
        yield read_stored(Manifest, plan).id if plan.exists() else uuid.uuid4().hex
