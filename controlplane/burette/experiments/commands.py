"""Runs a scenario's own commands beside an experiment, and records how each of them ended."""

import os
import shutil
import signal
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Thread
from typing import Literal

from burette.errors import BuretteError
from burette.experiments.results import CommandResult
from burette.settings.commands import Command, Commands, Place
from burette.testbed.network import ISLAND, WORLD, Network
from burette.testbed.programs import contained, count_sockets, environment, wait_for_socket

_LONGEST_SETUP_S = 600.0
_GRACE_S = 2.0

Role = Literal["setup", "server", "client"]


def check_commands(commands: Commands) -> None:
    """Refuses a missing program before anything starts. A setup command may make a later one."""
    for command in commands.all:
        program = command.run[0]
        made_here = "/" in program and not Path(program).is_absolute()
        if made_here and not commands.setup:
            raise BuretteError(
                f"The scenario runs {program}, but its commands start in an empty folder. "
                f'For a program beside the scenario, write "{{here}}/{Path(program)}".'
            )
        if not made_here and not shutil.which(program):
            advice = "Give each argument its own quotes." if " " in program else "Install it."
            raise BuretteError(f'The scenario runs "{program}", which is no program here. {advice}')


class _Process:
    def __init__(
        self, network: Network, command: Command, role: Role, number: int, folder: Path
    ) -> None:
        self.role = role
        self.name = command.name or Path(command.run[0]).name
        self.host: Place = command.host or ("island" if role == "client" else "world")
        self.namespace = network.island if self.host == "island" else network.world
        self._stem = f"{role}-{number}-{self.name}"
        self._folder = folder
        self._environment = environment(network)
        self._arguments = [
            word.replace("{world}", WORLD.address).replace("{island}", ISLAND.address)
            for word in command.run
        ]
        self._status: int | None = None
        self._ended_s: float | None = None
        self._cut_short = False

    def start(self) -> None:
        with (
            (self._folder / f"{self._stem}.out").open("wb") as out,
            (self._folder / f"{self._stem}.err").open("wb") as err,
            self.namespace.entered(),
        ):
            self.process = contained(
                self._arguments, env=self._environment, cwd=self._folder, stdout=out, stderr=err
            )
        self._began_s = time.monotonic()
        self._waiter = Thread(target=self._wait, daemon=True)
        self._waiter.start()

    def _wait(self) -> None:
        status = self.process.wait()
        if not self._cut_short:
            self._status, self._ended_s = status, time.monotonic()

    def ends_within(self, seconds: float) -> bool:
        self._waiter.join(seconds)
        return not self._waiter.is_alive()

    def ask_to_end(self) -> None:
        if self._ended_s is None:
            self._cut_short, self._ended_s = True, time.monotonic()
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGTERM)

    def kill(self) -> None:
        self.process.kill()
        self._waiter.join()

    def describe_end(self) -> str:
        with (self._folder / f"{self._stem}.err").open("rb") as err:
            err.seek(max(err.seek(0, os.SEEK_END) - 200, 0))
            words = err.read().decode(errors="replace").strip().splitlines()[-1:]
        return ": ".join([f"{self.role} {self.name} ended with status {self._status}", *words])

    def result(self) -> CommandResult:
        assert self._ended_s is not None
        return CommandResult(
            name=self.name,
            role=self.role,
            host=self.host,
            arguments=self._arguments,
            status=self._status,
            duration_s=self._ended_s - self._began_s,
            output=self._stem,
        )


class RunningCommands:
    def __init__(
        self, stack: ExitStack, network: Network, commands: Commands, folder: Path
    ) -> None:
        self._stack = stack
        self._started: list[_Process] = []
        roles: dict[Role, tuple[Command, ...]] = {
            "setup": commands.setup,
            "server": commands.server,
            "client": commands.client,
        }
        self._setups, self._servers, self._clients = (
            [_Process(network, command, role, n, folder) for n, command in enumerate(listed, 1)]
            for role, listed in roles.items()
        )

    def prepare(self) -> None:
        """Runs each setup command to its end, and then starts each server."""
        for setup in self._setups:
            self._start(setup)
            if not setup.ends_within(_LONGEST_SETUP_S):
                raise BuretteError(
                    f"The setup {setup.name} still runs after {_LONGEST_SETUP_S:.0f} s. "
                    "If it is a server, list it under [[commands.server]]."
                )
            if setup.result().status:
                raise BuretteError(f"The {setup.describe_end()}")
        for server in self._servers:
            with server.namespace.entered():
                sockets = count_sockets()
                self._start(server)
                wait_for_socket(sockets, server.process)
            if server.process.returncode is not None and server.ends_within(_GRACE_S):
                raise BuretteError(f"The {server.describe_end()}")

    def start_clients(self) -> None:
        for client in self._clients:
            self._start(client)

    @property
    def clients_run(self) -> bool:
        return not all(client.ends_within(0) for client in self._clients)

    def stop(self) -> None:
        """Sends SIGTERM to all that still run, without waiting."""
        for process in reversed(self._started):
            process.ask_to_end()

    def results(self) -> list[CommandResult]:
        """After stop(). Gives the commands a moment to write their last words."""
        deadline_s = time.monotonic() + _GRACE_S
        for process in self._started:
            process.ends_within(deadline_s - time.monotonic())
        return [process.result() for process in self._started]

    def faults(self) -> list[str]:
        """After stop(). A server may end by itself once it has served, but not with an error."""
        return [f"the {s.describe_end()}" for s in self._servers if s.result().status]

    def _start(self, process: _Process) -> None:
        process.start()
        self._stack.callback(process.kill)
        self._started.append(process)


@contextmanager
def user_commands(
    network: Network, commands: Commands, folder: Path | None
) -> Iterator[RunningCommands]:
    """Enters with the servers up. The commands work in `folder`, or else in a temporary one."""
    with ExitStack() as stack:
        if commands.all:
            folder = folder or Path(stack.enter_context(tempfile.TemporaryDirectory()))
            folder.mkdir(parents=True, exist_ok=True)
        running = RunningCommands(stack, network, commands, folder or Path())
        running.prepare()
        yield running
