"""Inputs that the fuzzer found, replayed under the sanitizers with the ordinary compiler."""

import subprocess

from codec_harness import HLS


def test_decoder_keeps_its_promises_on_the_fuzz_corpus(codec):
    corpus = sorted((HLS / "tests" / "fuzz_corpus").iterdir())
    assert corpus
    subprocess.run(codec.command("fuzz_replay", *corpus), check=True)
