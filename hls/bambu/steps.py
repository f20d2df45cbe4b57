"""What the steps of the flow share."""

import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

FOLDER = Path(__file__).parents[2] / "build" / "hls-open"
TOPS = ("chip_encoder", "chip_decoder")
ECP5_45 = ["--um5g-45k", "--package", "CABGA381", "--speed", "8"]  # the Versa's, for nextpnr


def run(folder: Path, step: str, command: Sequence[object]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    log = folder / f"{step}.log"
    print(f"Running {step}. Its log is {log}", flush=True)
    with log.open("w") as output:
        words = list(map(str, command))
        if subprocess.run(words, cwd=folder, stdout=output, stderr=output).returncode:
            sys.exit(f"{step} failed. The end of {log} says why.")
