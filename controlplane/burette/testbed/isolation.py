"""Runs a job in a process with a private network, which cannot outlive its caller."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar, cast

from burette.devices.native import spawn
from burette.errors import BuretteError, describe_os_error
from burette.testbed.namespaces import leave_host_network

Result = TypeVar("Result")
Progress = TypeVar("Progress")

_WORKER = f"from {__name__} import _work; _work()"


def run_isolated(
    job: Callable[[Callable[[Progress], None]], Result],
    on_progress: Callable[[Progress], None] | None = None,
) -> Result:
    """`job` must pickle, and so must its result and whatever it reports as progress."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with spawn([sys.executable, "-P", "-c", _WORKER], **pipes) as worker:
        assert worker.stdin
        assert worker.stdout
        try:
            with suppress(BrokenPipeError), worker.stdin:
                pickle.dump(sys.path, worker.stdin)
                pickle.dump(job, worker.stdin)
            while True:
                kind, content = pickle.load(worker.stdout)
                if kind == "result":
                    return cast(Result, content)
                if kind == "error":
                    raise BuretteError(content)
                if on_progress:
                    on_progress(content)
        except EOFError:
            raise BuretteError(f"The testbed stopped with status {worker.wait()}.") from None
        finally:
            worker.kill()


def _work() -> None:
    # Whatever else prints must not garble the messages.
    messages = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def send(kind: str, content: object) -> None:
        pickle.dump((kind, content), messages)
        messages.flush()

    try:
        # First, since loading the job may start threads.
        leave_host_network()
        sys.path[:] = pickle.load(sys.stdin.buffer)
        job = pickle.load(sys.stdin.buffer)
        send("result", job(lambda progress: send("progress", progress)))
    except BuretteError as error:
        send("error", str(error))
    except OSError as error:
        send("error", describe_os_error(error))
