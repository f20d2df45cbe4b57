"""The Verilog of `make hls-open` in cocotb, and what can be checked of that flow without Bambu."""

import os
import subprocess
from unittest.mock import patch

import pytest
from cocotb_tools.runner import get_results, get_runner
from codec_harness import HLS
from hls.bambu import verilog
from hls.bambu.steps import FOLDER, TOPS


@pytest.mark.skipif(
    not verilog.exists(), reason="needs the Verilog of `make hls-open`, and so Bambu"
)
@pytest.mark.parametrize("top", TOPS)
def test_kernel_agrees_with_the_host_under_pauses_on_both_sides(fast_codec, top):
    runner = get_runner("verilator")
    with patch.dict("os.environ", MAKEFLAGS="-s OPT_FAST=-O0 OPT_GLOBAL=-O0"):
        runner.build(
            sources=[verilog.file_of(top)],
            hdl_toplevel=top,
            build_dir=FOLDER / top / "cocotb",
            build_args=["-Wno-fatal", "-Wno-lint", "-Wno-style", "--no-timing"],
            timescale=("1ns", "1ns"),
        )
    environment = {
        "BURETTE_CODEC_FOLDER": str(fast_codec.folder),
        "COCOTB_REWRITE_ASSERTION_FILES": "verilog_benches.py",
    }
    results = runner.test("verilog_benches", top, test_filter=top, extra_env=environment)
    assert get_results(results) == (4, 0)


def test_without_bambu_the_flow_says_where_to_get_it(tmp_path):
    for program in ("make", "find"):
        (tmp_path / program).symlink_to(f"/usr/bin/{program}")
    done = subprocess.run(
        ["make", "hls-open"],
        cwd=HLS.parent,
        env=os.environ | {"PATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode != 0
    assert "https://github.com/ferrandi/PandA-bambu/releases" in done.stdout


def test_the_tops_are_cxx14_as_bambu_needs():
    includes = [f"-I{HLS}", f"-I{HLS}/tests/stand_ins"]
    options = ["-std=c++14", "-pedantic-errors", "-fsyntax-only", "-D__BAMBU__"]
    subprocess.run(["c++", *options, *includes, HLS / "chip" / "tops.cpp"], check=True)
