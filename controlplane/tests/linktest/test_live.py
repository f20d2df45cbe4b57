"""The command, with real packets. A busy machine may get no verdict, but never a wrong one."""

import json
import subprocess

import pytest
from support import BURETTE, stop_insistently

pytestmark = pytest.mark.realtime

EXIT_STATUS = {"pass": 0, "fail": 3, "cannot judge": 4}


@pytest.fixture
def linktest(burette, tmp_path):
    def run(*arguments):
        finished = burette("linktest", *arguments, "--json", "--out", "out")
        assert finished.stdout, finished.stderr
        result = json.loads(finished.stdout)
        assert finished.returncode == EXIT_STATUS[result["verdict"]]
        assert result["format"] == 1
        assert json.loads((tmp_path / "out/linktest.json").read_text()) == result
        assert (tmp_path / "out/linktest.png").read_bytes().startswith(b"\x89PNG")
        return result

    return run


def verdicts(result):
    if result["verdict"] == "cannot judge":
        pytest.skip(f"this machine is too busy: {result['faults'] or result['stages']}")
    return [stage["verdict"] for stage in result["stages"]]


def test_the_emulator_passes_even_with_a_slow_and_lossy_return_link(linktest):
    back = ["--set", "link.up.rate=0.5Mb/s", "--set", "link.up.loss=10%"]
    result = linktest("geo-16", "--set", "link.delay=100ms", *back)
    assert verdicts(result) == ["pass"] * 4
    assert result["measured"]["rate_bps"] == pytest.approx(16e6, rel=0.005)
    assert result["measured"]["queue_bytes"] == pytest.approx(120_000, abs=3000)


def test_an_emulator_that_is_late_cannot_be_judged(linktest):
    result = linktest("--set", "link.delay=5ms", "--set", "host.tolerance=1us")
    assert result["verdict"] == "cannot judge"
    assert "the host fell behind" in result["faults"][0]


def test_loopback_is_no_bottleneck_and_a_stopped_server_is_noticed(linktest, burette):
    serve = [BURETTE, "linktest", "--serve", "127.0.0.1:0"]
    with subprocess.Popen(serve, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = server.stderr.readline().split()[2].rstrip(",")
            result = linktest("geo-8", "--set", "link.delay=0s", "--peer", address)
        finally:
            stop_insistently(server.pid)
    assert server.returncode == 0

    again = burette("linktest", "--peer", address)
    assert again.returncode == 1
    assert f"{address}: cannot" in again.stderr
    assert "Connection refused" in again.stderr
    assert verdicts(result) == ["pass", "fail", "fail", "fail"]
