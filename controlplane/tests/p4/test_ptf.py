"""Runs the cases in ptf-tests/ on BMv2."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

SUITE = Path(__file__).parents[3] / "ptf-tests"
GROUPS = sorted(path.stem for path in SUITE.glob("cases/*.py") if "runTest" in path.read_text())


@pytest.mark.bmv2
@pytest.mark.parametrize("group", GROUPS)
def test_ptf_cases_pass(group, tmp_path):
    command = ["unshare", "--net", Path(sys.executable).with_name("ptf"), "--fail-skipped"]
    command += ["--test-dir", SUITE / "cases", "--platform-dir", SUITE / "targets"]
    command += ["--platform", "bmv2", "--qlen", "1000", "--log-file", tmp_path / "ptf.log", group]
    result = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=600
    )
    assert result.returncode == 0, result.stdout
    cases = (SUITE / f"cases/{group}.py").read_text().count("def runTest")
    assert re.search(f"^Ran {cases} tests? ", result.stdout, re.MULTILINE), result.stdout
