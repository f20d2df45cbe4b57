"""The tops pass their C benches, and a bench fails a top that is broken."""

import subprocess
from functools import cache

import pytest
from vitis_harness import TOPS, Top

SANITIZE = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


@pytest.fixture(scope="module")
def run_bench(tmp_path_factory):
    @cache
    def bench(name):
        return Top(name).compile("tb", tmp_path_factory.mktemp(name) / "bench.o", "-c")

    def run(top, *flags):
        folder = tmp_path_factory.mktemp(top.name)
        objects = [top.compile("syn", folder / "top.o", "-c", *flags), bench(top.name)]
        subprocess.run(["c++", *flags, *objects, "-o", folder / "bench"], check=True)
        environment = {"ASAN_OPTIONS": "detect_leaks=0"}
        return subprocess.run(
            [folder / "bench"], stdout=subprocess.PIPE, text=True, env=environment
        )

    return run


@pytest.mark.parametrize("name", TOPS)
def test_top_passes_its_bench(run_bench, name):
    result = run_bench(Top(name), *SANITIZE)
    assert result.stdout.startswith("PASS")
    assert result.returncode == 0


@pytest.mark.parametrize(
    ("name", "file", "old", "new", "complaint"),
    [
        ("encoder", "kernels/portable_mac.hpp", "bit < 8", "bit < 7", "a byte of TDATA"),
        ("encoder", "vitis/framing.hpp", "left_ <= kBeatBytes", "left_ < kBeatBytes", "TLAST"),
        ("decoder", "vitis/framing.hpp", "i < bytes ?", "i <= bytes ?", "bytes that came"),
        ("decoder", "vitis/framing.hpp", "kernel.advance(time_ns_, sender);", "", "timeout"),
    ],
    ids=["arithmetic", "tlast", "padding", "tick"],
)
def test_bench_fails_a_broken_top(run_bench, tmp_path, name, file, old, new, complaint):
    result = run_bench(Top(name).altered(tmp_path, (file, old, new)))
    assert complaint in result.stdout
    assert result.returncode == 1
