"""`burette shell`."""

import os
import shutil
import subprocess
import sys

import pytest
from support import BURETTE, descendants, is_alive, wait_until

pytestmark = pytest.mark.realtime

FETCH = """
import hashlib, os, time, urllib.request
while os.system("nsenter --net=$BURETTE_WORLD_NET grep -q :1F40 /proc/net/tcp"):  # port 8000
    time.sleep(0.1)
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


def test_a_server_may_put_itself_in_the_background_and_nothing_outlives_the_shell(
    burette, tmp_path
):
    (tmp_path / "file").write_text("content")
    server = f"{sys.executable} -m http.server 8000 &"
    client = (
        "sh",
        "-c",
        'sleep 100 >/dev/null 2>&1 & echo $!; "$@"',
        "sh",
        sys.executable,
        "-c",
        FETCH,
    )
    orphan, intact, _ = burette("shell", "meo-32", "--world", server, "--", *client).stdout.split()
    assert intact == "True"
    assert not is_alive(int(orphan))


@pytest.mark.skipif(not shutil.which("tshark"), reason="tshark is not on PATH")
def test_tshark_opens_a_capture_of_each_point(burette, tmp_path):
    send = "import socket; socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('198.18.0.1', 9))"
    burette("shell", "geo-8", "--mode=coded", "--pcap=.", "--", sys.executable, "-c", send)
    for point, port in (("up-0-input", "9"), ("up-1-encoder", "7373")):
        fields = ["tshark", "-r", tmp_path / f"{point}.pcap", "-T", "fields", "-e", "udp.dstport"]
        assert subprocess.run(fields, capture_output=True, text=True).stdout.split()[0] == port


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
        wait_until(lambda: [*descendants(shell.pid).values()].count("sleep") == 2)
        started = wait_until(lambda: "cat" in (found := descendants(shell.pid)).values() and found)
        shell.kill()
        wait_until(lambda: not any(map(is_alive, started)), seconds=30)
