"""`burette sweep` and `burette report`, with real TCP."""

import json
import signal
import subprocess

import pandas as pd
import psutil
from support import BURETTE, is_alive, wait_until


def test_a_sweep_keeps_each_run_with_its_scenario_and_resumes(burette, tmp_path):
    settings = ["link.delay=10ms", "traffic.channels=3", "traffic.warmup=0", "traffic.duration=1s"]
    arguments = ["sweep", "geo-8", "--mode=titrated", "--seeds=7,", "--retries=0", "--jobs=2"]
    arguments += ["--grid=host.tolerance=10s,1us", *(f"--set={setting}" for setting in settings)]
    done = burette(*arguments)
    assert done.returncode == 0, done.stderr
    assert "1 of 2 runs have no valid result" in done.stdout
    assert "2 runs, 0 to do" in burette(*arguments).stderr

    folder = tmp_path / "results/geo-8"
    (run,) = pd.read_csv(folder / "runs.csv", dtype={"run": str}).to_dict("records")
    record = json.loads((folder / f"runs/{run['run']}-1.json").read_text())
    assert (record["format"], record["seed"], record["scenario"]["traffic"]["seed"]) == (1, 7, 7)
    assert {"burette", "build", "linux"} <= set(record["versions"])
    assert round(run["goodput_bps"] - record["run"]["goodput_bps"]) == 0
    assert run["host.tolerance_s"] == 10
    assert "fell behind" in pd.read_csv(folder / "invalid.csv").faults[0]

    assert burette("report", folder).returncode == 0
    assert len(pd.read_csv(folder / "timeline.csv")) == len(record["run"]["timeline"])
    assert "1 us" in (folder / "report.html").read_text()


def test_a_running_sweep_owns_its_folder_and_ends_cleanly(burette, tmp_path):
    arguments = ["sweep", "geo-8", "--mode", "plain", "--set", "traffic.channels=0"]
    with subprocess.Popen([BURETTE, *arguments], cwd=tmp_path, stderr=subprocess.PIPE) as process:
        try:

            def testbed():
                below = psutil.Process(process.pid).children(recursive=True)
                return len(below) >= 3 and below

            started = wait_until(testbed, 120)
            assert "another sweep is running" in burette(*arguments).stderr
            process.send_signal(signal.SIGTERM)
            messages = process.communicate(timeout=120)[1].decode()
        finally:
            process.kill()
    assert (process.returncode, messages.splitlines()[1:]) == (
        130,
        ["Stopped, with 1 of 1 runs to do. Run this again to resume."],
    )
    wait_until(lambda: not any(is_alive(child.pid) for child in started))
