"""Replays the fuzzers' corpora under ASan and UBSan, built with the ordinary compiler."""

import subprocess
import sys

import pytest
from support import ROOT

SOURCE = ROOT / "sim/fuzz"
BUILD = ROOT / "build/tunnel-fuzz"


@pytest.mark.parametrize(
    ("target", "folder"), [("datagram", "corpus"), ("report", "report_corpus")]
)
def test_the_corpus_breaks_no_promise(target, folder):
    options = ["-GNinja", f"-DPython_EXECUTABLE={sys.executable}", "-DCMAKE_CXX_COMPILER=g++"]
    subprocess.run(["cmake", "-S", SOURCE, "-B", BUILD, *options], check=True)
    subprocess.run(["cmake", "--build", BUILD, "-j2"], check=True)
    corpus = sorted((SOURCE / folder).iterdir())
    assert corpus
    replayed = subprocess.check_output([BUILD / f"{target}_fuzz", *corpus], text=True)
    assert replayed == f"replayed {len(corpus)}\n"
