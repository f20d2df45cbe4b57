"""The commands that carry traffic, under a stand-in for systemd's notification socket."""

import os
import socket
import subprocess

import pytest
from support import BURETTE

WIRED = "ip link add name a type veth peer name b; ip link set dev a up; ip link set dev b up"
LINKS = {
    "titrate": ["titrate", "geo-16", "a", "b", "--mode=adaptive"],
    "emulate": ["emulate", "geo-16", "a", "b"],
}
BAD_KEY = ["tunnel", "--local=0.0.0.0", "--address=10.73.0.1/30", "--key-file=/dev/null"]


@pytest.fixture
def manager(tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(str(tmp_path / "notify"))
        listener.settimeout(120)
        yield listener


def start(manager, tmp_path, arguments):
    unit = {"NOTIFY_SOCKET": manager.getsockname(), "RUNTIME_DIRECTORY": str(tmp_path)}
    private = ["unshare", "-rn", "sh", "-c", f'{WIRED}; exec "$@"', "sh"]
    return subprocess.Popen([*private, BURETTE, *arguments], env=os.environ | unit)


@pytest.mark.parametrize("command", LINKS)
def test_it_says_when_it_is_ready_and_then_that_it_lives(manager, tmp_path, command):
    with start(manager, tmp_path, LINKS[command]) as process:
        heard = [manager.recv(999).split()[0] for _ in range(3)]
        process.terminate()
    assert (heard, process.returncode) == ([b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"], 0)
    assert not (tmp_path / "failures").exists()


def test_a_bad_key_fails_the_start_and_later_starts_wait_until_it_is_stopped(manager, tmp_path):
    for _ in range(2):
        assert start(manager, tmp_path, BAD_KEY).wait() == 1
        assert manager.recv(999).startswith(b"STATUS=/dev/null does not hold a key.")
    assert start(manager, tmp_path, BAD_KEY).wait() == 1
    assert manager.recv(999) == b"STATUS=After 2 failures in a row, the next start is in 1 s."
    manager.recv(999)

    (tmp_path / "failures").write_text("|" * 5000)
    with start(manager, tmp_path, BAD_KEY) as process:
        assert manager.recv(999).endswith(b"the next start is in 30 s.")
        process.terminate()
    assert (process.returncode, (tmp_path / "failures").exists()) == (0, False)


@pytest.mark.parametrize("command", LINKS)
@pytest.mark.parametrize(("rate", "status"), [("9Mb/s", 0), ("9", 1)])
def test_a_check_gives_one_line_and_needs_no_interface(burette, command, rate, status):
    result = burette(*LINKS[command], f"--set=link.rate={rate}", "--check")
    assert (result.returncode, result.stderr.count("\n")) == (status, 1)
