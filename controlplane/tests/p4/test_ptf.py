"""Runs the cases in ptf-tests/ on BMv2."""

import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

SUITE = ROOT / "ptf-tests"


@pytest.mark.bmv2
def test_every_ptf_case_passes(tmp_path, capfd):
    command = ["unshare", "--net", Path(sys.executable).with_name("ptf"), "--fail-skipped"]
    command += ["--test-dir", SUITE / "cases", "--platform-dir", SUITE / "targets"]
    command += ["--platform", "bmv2", "--qlen", "1000", "--log-file", tmp_path / "ptf.log"]
    result = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=1500
    )
    with capfd.disabled():
        print(f"\n{result.stdout}")
    assert result.returncode == 0
    cases = sum(path.read_text().count("def runTest") for path in SUITE.glob("cases/*.py"))
    assert f"Ran {cases} tests" in result.stdout
