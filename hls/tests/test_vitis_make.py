"""`make hls`, with scripts in the place of AMD's programs."""

import shutil
import subprocess

import pytest
from codec_harness import HLS

# Like the real ones, it needs to find its configuration.
MOCK = """#!/bin/sh
test -f hls_config.cfg || exit 9
echo "${PWD##*/}: ${0##*/} $*" >> "$LOG"
case "$*" in *"$FAIL_ON"*) exit 1; esac
"""


@pytest.fixture
def make_hls(tmp_path):
    for program in "make", "mkdir", "find":
        (tmp_path / program).symlink_to(shutil.which(program))
    log = tmp_path / "log"
    log.touch()

    def run(*variables, installed=("v++", "vitis-run"), fail_on="nothing"):
        for program in installed:
            (tmp_path / program).write_text(MOCK)
            (tmp_path / program).chmod(0o755)
        result = subprocess.run(
            ["make", "hls", f"WORK_DIR={tmp_path}", *variables],
            cwd=HLS.parent,
            env={"PATH": str(tmp_path), "LOG": str(log), "FAIL_ON": fail_on},
            capture_output=True,
            text=True,
        )
        return result, log.read_text().splitlines()

    return run


def test_each_top_is_simulated_synthesized_cosimulated_and_packaged(make_hls, tmp_path):
    result, calls = make_hls()
    assert result.returncode == 0
    assert calls == [
        f"{top}: {command} --config hls_config.cfg --work_dir {tmp_path / top}"
        for top in ("encoder", "decoder")
        for command in (
            "vitis-run --mode hls --csim",
            "v++ --compile --mode hls",
            "vitis-run --mode hls --cosim",
            "vitis-run --mode hls --package",
        )
    ]


def test_one_step_of_one_top_can_be_chosen(make_hls):
    _, calls = make_hls("TOPS=decoder", "STEPS=synth")
    assert [call.split()[:2] for call in calls] == [["decoder:", "v++"]]


def test_failed_step_stops_the_build(make_hls):
    result, calls = make_hls(fail_on="--compile")
    assert (result.returncode, len(calls)) == (2, 2)


@pytest.mark.parametrize("installed", [(), ("v++",), ("vitis-run",)], ids=str)
def test_missing_vitis_is_a_failure_with_a_way_out(make_hls, installed):
    result, calls = make_hls(installed=installed)
    assert (result.returncode, calls) == (2, [])
    assert "settings64.sh" in result.stderr


@pytest.mark.parametrize("variable", ["TOPS=recoder", "STEPS=route"])
def test_unknown_choice_is_refused(make_hls, variable):
    result, calls = make_hls(variable)
    assert (result.returncode, calls) == (2, [])
    assert f"{variable.replace('=', ' has ')}. Choose from" in result.stderr
