"""Runs `burette tunnel` on the testbed's two hosts, as an operator would."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from burette.devices.native import spawn
from burette.errors import BuretteError
from burette.testbed.namespaces import Namespace
from burette.tunnel import control
from burette.tunnel.end import DEFAULT_INTERFACE, Status

WORLD_INSIDE = "198.19.0.1"
ISLAND_INSIDE = "198.19.0.2"

_BURETTE = [sys.executable, "-P", "-c", "from burette.cli.main import main; main()"]
_LONGEST_START_S = 300.0  # on a machine that others overload


class EndProcess:
    def __init__(self, namespace: Namespace, arguments: Sequence[str | Path], log: Path) -> None:
        self.namespace = namespace
        self.arguments = list(arguments)
        self.log = log
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        with self.namespace.entered(), self.log.open("wb") as log:
            self._process = spawn([*_BURETTE, "tunnel", *self.arguments], stderr=log)

    def kill(self) -> None:
        """With SIGKILL, so that the end has no chance to tidy up."""
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None

    close = kill

    def wait_until_started(self) -> None:
        self._wait_for("started", lambda status: True)

    def wait_until_up(self) -> None:
        self._wait_for("up", lambda status: status["up"])

    def _wait_for(self, state: str, holds: Callable[[Status], bool]) -> None:
        deadline_s = time.monotonic() + _LONGEST_START_S
        while time.monotonic() < deadline_s:
            self.check_running()
            with suppress(BuretteError):
                if holds(self.status()):
                    return
            time.sleep(0.05)
        raise BuretteError(f"The tunnel was not {state} after {_LONGEST_START_S:.0f} s.")

    def check_running(self) -> None:
        if self._process and (status := self._process.poll()) is not None:
            last_words = self.log.read_text().strip().rpartition("\n")[2]
            raise BuretteError(last_words or f"The tunnel stopped with status {status}.")

    def status(self) -> Status:
        status: Status = self._ask({})
        return status

    def change(self, *overrides: str) -> None:
        self._ask({"set": overrides})

    @property
    def pids(self) -> list[int]:
        """The command, and then its dataplane."""
        assert self._process
        pid = self._process.pid
        return [pid, *map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())]

    def allocated_bytes(self) -> int:
        """Not the resident size, which rises for as long as it takes traffic to fill the rings."""
        pages = sum(int(Path(f"/proc/{pid}/statm").read_text().split()[5]) for pid in self.pids)
        return pages * os.sysconf("SC_PAGE_SIZE")

    def _ask(self, request: dict[str, object]) -> Any:
        with self.namespace.entered():
            return control.ask(DEFAULT_INTERFACE, request)
