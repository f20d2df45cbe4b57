"""Which runs of a sweep are settled, and which still need an attempt."""

from collections import Counter
from collections.abc import Iterator

from burette.experiments.sweep.folder import Record
from burette.experiments.sweep.plan import Task


class Ledger:
    def __init__(self, tasks: list[Task], retries: int) -> None:
        self.tasks = {task.key: task for task in tasks}
        self.valid: set[str] = set()
        self.builds: set[str] = set()  # that made the valid runs
        self._open = dict(self.tasks)
        self._retries = retries
        self._last_attempt: Counter[str] = Counter()
        self._invalid: Counter[str] = Counter()
        self._errors: Counter[str] = Counter()

    def add(self, record: Record, earlier: bool = False) -> None:
        """An error from an `earlier` start of the sweep is forgiven: its cause may be gone."""
        key = record.key
        self._last_attempt[key] = max(self._last_attempt[key], record.attempt)
        if record.valid:
            self.valid.add(key)
            self.builds.add(record.versions.get("build", ""))
        elif record.run:
            self._invalid[key] += 1
        elif not earlier:
            self._errors[key] += 1
        if record.valid or self._invalid[key] + self._errors[key] > self._retries:
            self._open.pop(key, None)

    def open_tasks(self) -> Iterator[Task]:
        return iter(self._open.values())

    @property
    def open_count(self) -> int:
        return len(self._open)

    @property
    def failed_count(self) -> int:
        """Runs that ended in errors, and never in a result."""
        return sum(key not in self.valid and not self._invalid[key] for key in self._errors)

    def next_attempt(self, task: Task) -> int:
        return self._last_attempt[task.key] + 1

    def times_invalid(self, task: Task) -> int:
        return self._invalid[task.key]
