"""A stop interrupts nothing, wherever it lands and however often it comes."""

import subprocess
import sys

import pytest

# raise_signal runs the handler before it returns, so each signal lands exactly where it is written.
PROGRAM = """
import asyncio, signal
from burette.cli.signals import Stop

class SignalsAsPythonEnds:
    def __del__(self, send=signal.raise_signal, number=signal.{name}):
        send(number)

async def request():
    signal.raise_signal(signal.{name})
    await asyncio.sleep(0)
    print("answered")

signal.signal(signal.SIGINT, signal.{inherited})
last = SignalsAsPythonEnds()
stop = Stop()
print(stop.came())
asyncio.run(request())
print(stop.came(within_s=600), stop.came())
signal.raise_signal(signal.{name})
print("cleaned up")
"""


@pytest.mark.parametrize(
    ("name", "inherited"),
    [("SIGINT", "default_int_handler"), ("SIGINT", "SIG_IGN"), ("SIGTERM", "default_int_handler")],
)
def test_a_stop_in_a_request_in_the_clean_up_and_at_exit_gives_the_orderly_end(name, inherited):
    command = [sys.executable, "-c", PROGRAM.format(name=name, inherited=inherited)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout.splitlines() == ["False", "answered", "True True", "cleaned up"]
