"""`burette shell`."""

import os
import subprocess
import sys

import pytest
from support import BURETTE, descendants, is_alive, wait_until

pytestmark = pytest.mark.realtime

FETCH = """
import hashlib, os, time, urllib.request
start = time.monotonic()
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
content = opener.open(f"http://{os.environ['BURETTE_WORLD']}:8000/file").read()
print(content == open("file", "rb").read(), time.monotonic() - start)
"""


@pytest.mark.parametrize("mode", ["plain", "titrated"])
def test_a_users_programs_talk_across_the_link(burette, tmp_path, mode):
    (tmp_path / "file").write_bytes(os.urandom(100_000))
    server = f"{sys.executable} -m http.server 8000"
    done = burette(
        "shell", "meo-32", "--mode", mode, "--world", server, "--", sys.executable, "-c", FETCH
    )
    intact, seconds = done.stdout.split()
    assert intact == "True"
    assert float(seconds) > 2 * 0.12


def test_the_commands_exit_status_is_passed_on(burette):
    assert burette("shell", "geo-8", "--", "sh", "-c", "exit 7").returncode == 7


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--", "no-such-program"], "Cannot run no-such-program: No such file or directory.\n"),
        (["--world", "exit 4", "--", "true"], "--world 'exit 4' failed with status 4.\n"),
    ],
)
def test_a_program_that_does_not_start_is_named(burette, arguments, message):
    done = burette("shell", "geo-8", *arguments)
    assert (done.returncode, done.stderr) == (1, message)


def test_servers_and_all_that_they_started_end_with_a_killed_shell():
    command = [BURETTE, "shell", "geo-8", "--world", "sleep 100 | sleep 100", "--", "cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as shell:
        started = wait_until(lambda: "cat" in (found := descendants(shell.pid)).values() and found)
        assert list(started.values()).count("sleep") == 2
        shell.kill()
        wait_until(lambda: not any(map(is_alive, started)), seconds=30)
