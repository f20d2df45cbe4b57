"""Runs the operator's commands as the interface comes and goes, in order, beside the traffic."""

import os
import signal
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

_LONGEST_S = 30
_MOST_OUTPUT_BYTES = 4096


class Hooks:
    def __init__(
        self, interface: str, on_up: str | None, on_down: str | None, log: Callable[[str], None]
    ) -> None:
        self._interface, self._log = interface, log
        self._commands = {"--on-up": on_up, "--on-down": on_down}
        self._runner = ThreadPoolExecutor(1)
        self._latest: Future[None] | None = None
        self._rises = 0

    @property
    def are_done(self) -> bool:
        return not self._latest or self._latest.done()

    def follow(self, is_up: bool, rises: int) -> None:
        """`rises` counts the times that the interface has come up, which shows a quick bounce."""
        now = rises if is_up else 0
        if now == self._rises:
            return
        for option, is_due in (("--on-down", self._rises), ("--on-up", now)):
            if is_due and (command := self._commands[option]):
                self._latest = self._runner.submit(self._run, option, command)
        self._rises = now

    def close(self) -> None:
        """While the interface is still there."""
        self.follow(False, 0)
        self._runner.shutdown()

    def _run(self, option: str, command: str) -> None:
        # Not a pipe, which a daemon that the command starts would hold open.
        with tempfile.TemporaryFile() as output:
            try:
                outcome = self._outcome(command, output.fileno())
            except OSError as error:
                outcome = f"could not start: {error.strerror}"
            said = os.pread(output.fileno(), _MOST_OUTPUT_BYTES, 0).decode(errors="replace")
        for line in said.splitlines():
            self._log(f"{option}: {line}")
        if outcome:
            self._log(f"{option} {outcome}. The tunnel carries on.")

    def _outcome(self, command: str, output: int) -> str | None:
        with subprocess.Popen(
            command,
            shell=True,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=os.environ | {"BURETTE_INTERFACE": self._interface},
            start_new_session=True,
        ) as process:
            try:
                status = process.wait(_LONGEST_S)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                return f"was ended after {_LONGEST_S} s"
        return f"failed with status {status}" if status else None
