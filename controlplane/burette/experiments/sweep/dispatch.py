"""Hands a sweep's runs to workers that have room, and brings their records home.

Dask's futures die with the client, so they only start runs. What is running and what has finished
is asked of the workers themselves, and a resumed sweep is then no different from one under way.
"""

import time
import uuid
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from distributed import Client, Future

from burette.errors import BuretteError
from burette.experiments.sweep import folder, worker
from burette.experiments.sweep.capacity import Limit, cost_in_cores
from burette.experiments.sweep.folder import Record
from burette.experiments.sweep.ledger import Ledger
from burette.experiments.sweep.plan import Task
from burette.experiments.sweep.worker import Home, Running, Survey
from burette.experiments.tcp import expected_seconds

_TICK_S = 0.5
_START_UP_S = 2.0
_MOST_ERRORS_IN_A_ROW = 10
_TASKS_TO_SAMPLE = 200


@dataclass(frozen=True)
class Status:
    running: int
    workers: int
    seconds_left: float | None


@dataclass(frozen=True)
class _Started:
    future: Future[None]
    task: Task
    number: int
    address: str
    cost: float


@dataclass
class _Machine:
    cores: float = 0
    memory_bytes: int = 0
    runs: dict[str, list[Running]] = field(default_factory=dict)  # by worker

    @property
    def costs(self) -> list[float]:
        return [run.cost for runs in self.runs.values() for run in runs]


@dataclass
class Dispatcher:
    client: Client
    home: Home
    ledger: Ledger
    limit: Limit
    mix_builds: bool
    on_record: Callable[[Task, Record], None]
    on_status: Callable[[Status], None]
    _started: dict[str, _Started] = field(default_factory=dict)
    _errors_in_a_row: int = 0

    def run(self) -> None:
        try:
            while self._tick():
                time.sleep(_TICK_S)
        finally:
            with suppress(BuretteError):
                self._ask(worker.stop)

    def _tick(self) -> bool:
        # Before the survey, so that the records of these runs are in it.
        ended = [started for started in self._started.values() if started.future.done()]
        answers = self._ask(worker.survey)
        surveys = {address: s for address, s in answers.items() if isinstance(s, Survey)}
        self._collect(surveys)
        for started in ended:
            self._close(started)
        for started in [s for s in self._started.values() if s.address not in answers]:
            self._started.pop(started.task.key).future.cancel()
        if not self.ledger.open_count:
            return False
        self._check(answers, surveys)
        machines = self._machines(surveys)
        if len(surveys) == len(answers):  # a silent worker may be running anything
            self._start_runs(machines)
        self.on_status(self._status(machines, len(surveys)))
        return True

    def _ask(self, function: Callable[..., object], *arguments: object) -> dict[str, object]:
        try:
            return dict(self.client.run(function, self.home, *arguments, on_error="return"))
        except (OSError, CancelledError, AttributeError, RuntimeError):
            raise BuretteError("The scheduler is gone. Run the command again to resume.") from None

    def _collect(self, surveys: dict[str, Survey]) -> None:
        spooled = [record for survey in surveys.values() for record in survey.finished]
        for record in spooled:
            self._take(record)
        if spooled:
            self._ask(worker.discard, [record.file_name for record in spooled])
        for path in self.home.marker.parent.glob("*.json"):
            self._take(folder.read_stored(Record, path))
            path.unlink()

    def _take(self, record: Record) -> None:
        if not folder.store(self.home.folder, record) or record.key not in self.ledger.tasks:
            return
        self.ledger.add(record)
        self.on_record(self.ledger.tasks[record.key], record)
        self._errors_in_a_row = 0 if record.run else self._errors_in_a_row + 1

    def _close(self, started: _Started) -> None:
        del self._started[started.task.key]
        if started.future.status == "error":
            record = worker.blank_record(started.task, started.number)
            record.error = f"{started.address}: {started.future.exception()!r}"
            self._take(record)

    def _check(self, answers: dict[str, object], surveys: dict[str, Survey]) -> None:
        if self._errors_in_a_row >= _MOST_ERRORS_IN_A_ROW:
            raise BuretteError(
                f"{self._errors_in_a_row} attempts in a row have failed. "
                "Mend the cause, and run the command again to resume."
            )
        for address, answer in answers.items():
            if isinstance(answer, Exception) and not isinstance(answer, OSError):
                raise BuretteError(
                    f"The worker at {address} cannot run Burette: {answer}. "
                    "Install the same version on every machine."
                )
        builds = self.ledger.builds | {survey.versions["build"] for survey in surveys.values()}
        if len(builds) > 1 and not self.mix_builds:
            raise BuretteError(
                f"{self.home.folder} would mix runs from different builds of Burette "
                f"({', '.join(sorted(builds))}). Choose another --out, or pass --mix-builds."
            )

    def _machines(self, surveys: dict[str, Survey]) -> list[_Machine]:
        machines: dict[str, _Machine] = {}
        for address, survey in surveys.items():
            machine = machines.setdefault(survey.machine, _Machine())
            machine.cores = max(machine.cores, survey.cores)
            machine.memory_bytes = max(machine.memory_bytes, survey.memory_bytes)
            seen = {run.key for run in survey.running if run.sweep == self.home.id}
            machine.runs[address] = survey.running + [
                Running(self.home.id, key, started.cost)
                for key, started in self._started.items()
                if started.address == address and key not in seen
            ]
        return list(machines.values())

    def _own_runs(self, machines: list[_Machine]) -> dict[str, Running]:
        runs = (run for machine in machines for runs in machine.runs.values() for run in runs)
        return {run.key: run for run in runs if run.sweep == self.home.id}

    def _start_runs(self, machines: list[_Machine]) -> None:
        """In the plan's order, and one for each machine: starting up is a burst of work."""
        busy = self._own_runs(machines)
        free = sorted(machines, key=lambda machine: sum(machine.costs) / machine.cores)
        for task in (task for task in self.ledger.open_tasks() if task.key not in busy):
            # A run that was invalid gets more of the machine to itself.
            cost = cost_in_cores(task.scenario, task.mode) * (1 + self.ledger.times_invalid(task))
            machine = next((m for m in free if self._fits(m, m.costs, cost)), None)
            if machine is None:
                return
            free.remove(machine)
            address = min(machine.runs, key=lambda address: len(machine.runs[address]))
            number = self.ledger.next_attempt(task)
            future = self.client.submit(
                worker.attempt,
                *(self.home, task, number, cost),
                key=f"burette-{uuid.uuid4().hex}",
                workers=[address],
            )
            self._started[task.key] = _Started(future, task, number, address, cost)
            machine.runs[address].append(Running(self.home.id, task.key, cost))

    def _fits(self, machine: _Machine, running: list[float], cost: float) -> bool:
        return self.limit.room(machine.cores, machine.memory_bytes, running, cost)

    def _status(self, machines: list[_Machine], workers: int) -> Status:
        running = self._own_runs(machines)
        return Status(len(running), workers, self._seconds_left(machines, running))

    def _seconds_left(self, machines: list[_Machine], running: dict[str, Running]) -> float | None:
        """Plays the next runs through the machines, and scales that up to all that are open."""
        if not machines:
            return None
        sample = list(islice(self.ledger.open_tasks(), _TASKS_TO_SAMPLE * len(machines)))
        now_s = 0.0
        ends: list[tuple[float, int, float]] = []  # when, on which machine, at what cost
        waiting = []
        for task in sample:
            seconds = expected_seconds(task.scenario) + _START_UP_S
            if run := running.get(task.key):
                place = next(i for i, m in enumerate(machines) if _holds(m, run))
                ends.append((max(seconds - run.elapsed_s, 0), place, run.cost))
            else:
                waiting.append((seconds, cost_in_cores(task.scenario, task.mode)))
        for seconds, cost in waiting:
            while not (places := self._places(machines, ends, cost)):
                ends.remove(first := min(ends))
                now_s = first[0]
            ends.append((now_s + seconds, places[0], cost))
        return max(ends)[0] * self.ledger.open_count / len(sample)

    def _places(
        self, machines: list[_Machine], ends: list[tuple[float, int, float]], cost: float
    ) -> list[int]:
        return [
            place
            for place, machine in enumerate(machines)
            if self._fits(machine, [c for _, p, c in ends if p == place], cost)
        ]


def _holds(machine: _Machine, run: Running) -> bool:
    return any(run in runs for runs in machine.runs.values())
