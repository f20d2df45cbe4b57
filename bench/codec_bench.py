"""The codec beside ISA-L on one core. Builds and runs hls/bench/codec_bench.cpp."""

import hashlib
import os
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from statistics import median

import page
from page import Options, Skipped, Table

from burette.errors import BuretteError

TOOLS = page.ROOT / ".venv"  # the same ISA-L, whichever checkout is under test
TASKS = {
    "encode": "encode",
    "decode, whole inverse": "decode; ISA-L inverts the whole matrix",
    "decode, submatrix inverse": "decode; ISA-L inverts the lost packets' submatrix",
    "decode, inverse given": "decode; ISA-L is given the inverse",
    "encode, copying": "encode; Burette copies each packet",
    "decode, copying": "decode; Burette copies each packet, and ISA-L inverts the submatrix",
}
RATES = {"encode": "encode", "decode": "decode, submatrix inverse"}

_RESULT = re.compile(r"^(\d+\+\d+) +(\D+?) +([\d.]+) +[\d.]+ +([\d.]+)$", re.M)


def build() -> Path:
    if not (TOOLS / "include/isa-l").is_dir():
        raise Skipped("it needs ISA-L, which `make bench` installs")
    checkout = hashlib.sha256(bytes(page.SUBJECT)).hexdigest()[:8]
    folder = page.ROOT / f"build/bench/codec-{checkout}"
    settings = ["-DCMAKE_BUILD_TYPE=Release", "-DBURETTE_BENCH=ON", f"-DCMAKE_PREFIX_PATH={TOOLS}"]
    _output("cmake", "-S", page.SUBJECT / "hls", "-B", folder, "-G", "Ninja", *settings)
    _output("cmake", "--build", folder)
    return folder / "codec_bench"


def _output(*command: str | Path) -> str:
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    if done.returncode:
        raise BuretteError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def speed(options: Options) -> Table:
    program = build()
    output = "".join(_output(program) for _ in range(options.runs))
    rates, ratios = defaultdict(list), defaultdict(list)
    for code, task, rate_gbps, ratio in _RESULT.findall(output):
        rates[task, code].append(float(rate_gbps))
        ratios[task, code].append(float(ratio))
    codes = list(dict.fromkeys(code for _, code in rates))
    rows = [
        [f"{name}, at best, Gb/s", *(f"{max(rates[task, code]):.0f}" for code in codes)]
        for name, task in RATES.items()
    ]
    for task, name in TASKS.items():
        middles = [median(ratios[task, code]) for code in codes]
        rows.append([f"ratio: {name}", *(f"{n:.2f}" if n < 10 else f"{n:.0f}" for n in middles)])
    form = re.findall(r"form (\w+)", output)[0]
    return Table(["task", *codes], rows, f"the `{form}` form")


SECTIONS = {"speed": speed}

if __name__ == "__main__":
    parser = page.arguments(__doc__, SECTIONS)
    parser.add_argument("--runs", type=int, default=3)
    page.run(__file__, SECTIONS, parser.parse_args())
