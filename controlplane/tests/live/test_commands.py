"""A scenario's own commands under `burette run`."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import BURETTE, ROOT, TOLERANT, descendants, is_alive, wait_until

from burette.errors import BuretteError
from burette.experiments.commands import check_commands
from burette.settings.loading import load_scenario

HEAD = """
base = "meo-32"
link.delay = "5 ms"
host.tolerance = "2 s"
traffic = {channels = 0, bulk = false, duration = "60 s"}
"""


@pytest.fixture
def scenario(tmp_path):
    def write(*commands):
        """Each is a role and its arguments."""
        tables = (f"[[commands.{role}]]\nrun = {json.dumps(run)}\n" for role, *run in commands)
        path = tmp_path / "my scenarios" / "own.toml"
        path.parent.mkdir(exist_ok=True)
        path.write_text(HEAD + "".join(tables))
        return path

    return write


def test_commands_cross_the_link_and_leave_their_output_and_status(burette, scenario, tmp_path):
    odd = "$HOME; `id` {x} 'a' *"
    path = scenario(
        ("setup", "sh", "-c", 'echo "$0" > page', odd),
        ("server", sys.executable, "{here}/server.py"),
        ("client", sys.executable, "{here}/client.py", "{world}"),
        ("client", "sh", "-c", 'echo "$BURETTE_ISLAND" >&2; sleep 0.5; exit 3'),
    )
    (path.parent / "server.py").write_text(
        "import signal, socket, sys\n"
        "signal.signal(signal.SIGTERM, lambda *_: sys.exit('last words'))\n"
        "listener = socket.create_server(('', 80))\n"
        "open('listening', 'w')\n"
        "listener.accept()[0].sendall(open('page', 'rb').read())\n"
        "signal.pause()\n"
    )
    (path.parent / "client.py").write_text(
        "import os, socket, sys, time\n"
        "while not os.path.exists('listening'): time.sleep(0.01)\n"
        "print(socket.create_connection((sys.argv[1], 80)).makefile().read(), end='')\n"
    )
    done = burette("run", path, "--mode=pep", "--json", "--out=out")
    assert done.returncode == 0, done.stderr
    (run,) = json.loads(done.stdout)["runs"]
    assert run["faults"] == []
    assert run["duration_s"] < 60
    assert [(c["role"], c["host"], c["status"]) for c in run["commands"]] == [
        ("setup", "world", 0),
        ("server", "world", None),
        ("client", "island", 0),
        ("client", "island", 3),
    ]
    _, server, fetch, failing = run["commands"]
    assert 0.5 < failing["duration_s"] < server["duration_s"]
    folder = tmp_path / "out/commands/1-pep"
    assert (folder / f"{fetch['output']}.out").read_text() == f"{odd}\n"
    assert (folder / f"{failing['output']}.err").read_text() == "198.18.0.2\n"
    assert (folder / f"{server['output']}.err").read_text() == "last words\n"
    assert "client sh ended with status 3" in done.stderr


def test_a_server_that_fails_voids_the_run_and_a_late_client_is_ended(burette, scenario):
    fails = (
        "import os, socket, sys, time\n"
        "listener = socket.create_server(('', 80))\n"
        "while not os.path.exists('begun'): time.sleep(0.01)\n"
        "sys.exit('out of luck')"
    )
    path = scenario(
        ("server", sys.executable, "-Sc", fails), ("client", "sh", "-c", ": > begun; sleep 600")
    )
    done = burette("run", path, "--mode=plain", "--json", "--set=traffic.duration=3s")
    (run,) = json.loads(done.stdout)["runs"]
    name = Path(sys.executable).name
    assert run["faults"] == [f"the server {name} ended with status 1: out of luck"]
    assert run["commands"][1]["status"] is None


def test_a_failed_setup_stops_the_run_with_its_last_line(burette, scenario):
    done = burette("run", scenario(("setup", "sh", "-c", "echo no key >&2; exit 2")))
    assert done.returncode == 1
    assert "The setup sh ended with status 2: no key" in done.stderr


def test_sigkill_ends_the_commands_and_their_daemons(scenario, tmp_path):
    path = scenario(("client", "sh", "-c", "trap '' TERM; (setsid tail -f /dev/null &); sleep 600"))
    command = [BURETTE, "run", path, "--mode=pep", "--out", tmp_path]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        started = wait_until(
            lambda: {"tail", "sleep"} <= {*(found := descendants(process.pid)).values()} and found
        )
        process.send_signal(signal.SIGKILL)
    wait_until(lambda: not any(map(is_alive, started)))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (
            '[[commands.client]]\nrun = "ping -c 1"',
            r"client\[1\].run .* is not a list of arguments",
        ),
        ("[[commands.client]]\nrun = []", "is not a list of arguments"),
        ('[[commands.client]]\nrun = ["sleep", 1.10]', "Put each one in quotes"),
        ('[[commands.client]]\nrun = ["ls", "\\u0000"]', "null character"),
        ('[[commands.client]]\nrun = ["ls -l"]', "Give each argument its own quotes"),
        ('[[commands.client]]\nrun = ["no-such-program"]', "Install it"),
        ('[[commands.client]]\nrun = ["./mine"]', 'write "{here}/mine"'),
        ('[[commands.client]]\nrun = ["ls"]\nname = "../up"', "cannot name a file"),
        ('[[commands.client]]\nrun = ["ls"]\nhost = "moon"', "should be 'world' or 'island'"),
        ('[[commands.client]]\nname = "a"', r"client\[1\].run is missing"),
        ('[commands.server]\nrun = ["ls"]', r"\[\[commands.server\]\], in double brackets"),
        ('[[commands]]\nrun = ["ls"]', r"with \[\[commands.client\]\]"),
        pytest.param('[[commands.client]]\nrun = ["ls"]\n' * 101, "over 100 entries", id="many"),
    ],
)
def test_a_bad_command_is_refused_before_anything_starts(tmp_path, table, message):
    (tmp_path / "bad.toml").write_text(HEAD + table)
    with pytest.raises(BuretteError, match=message):
        check_commands(load_scenario(tmp_path / "bad.toml").commands)


def test_commands_may_be_set_and_cleared_from_the_command_line(scenario):
    overrides = ["commands.server=[]", 'commands.client=[{Run = ["id"], Host = "World"}]']
    commands = load_scenario(scenario(("server", "ls")), overrides).commands
    assert [(command.run, command.host) for command in commands.all] == [(("id",), "world")]


def test_the_quic_example_downloads_across_the_link(burette, tmp_path):
    path = f"{os.environ['PATH']}:/usr/sbin"
    if not all(shutil.which(name, path=path) for name in ("gtlsclient", "gtlsserver", "openssl")):
        pytest.skip("needs ngtcp2: apt install ngtcp2-client ngtcp2-server openssl")
    example = shutil.copytree(ROOT / "examples/download-100mb", tmp_path / "example") / "quic.toml"
    example.write_text(example.read_text().replace("/100000000", "/100000"))
    link = ("delay=5ms", "rate=5Mb/s", "queue=50kB", "up.queue=20kB")
    short = ("--mode=pep+titrated", *TOLERANT, *(f"--set=link.{setting}" for setting in link))
    done = burette("run", example, *short, "--json", env=os.environ | {"PATH": path})
    assert done.returncode == 0, done.stderr
    (run,) = json.loads(done.stdout)["runs"]
    assert [command["status"] for command in run["commands"]] == [0, None, 0]
    assert run["throughput_bps"] / 8 * run["duration_s"] > 100_000
