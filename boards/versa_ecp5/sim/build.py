"""Generates the gateware for simulation and compiles it, unless nothing has changed."""

import fcntl
import os
import subprocess
import sys
from hashlib import sha256
from pathlib import Path

from hls.bambu.steps import FOLDER as VERILOG

HERE = Path(__file__).parent
ROOT = HERE.parents[2]
FOLDER = ROOT / "build" / "versa_sim"
PROGRAM = FOLDER / "obj" / "versa_sim"

_LIB = ROOT / "host" / "lib"
_HARNESS = [HERE / "main.cpp", HERE / "gateware.cpp", _LIB / "control" / "command.cpp"]
_VERILATOR = [
    *("verilator", "--cc", "--exe", "--build", "-O3", "--top-module", "versa_sim"),
    *("--x-assign", "fast", "--x-initial", "fast", "--no-timing", "--no-assert"),
    *("-Wno-fatal", "-Wno-lint", "-Wno-style"),  # the RTL has its own lint; the rest is LiteX's
    *(
        "-CFLAGS",
        f"-std=c++20 -I{_LIB.parent} -I{ROOT / 'hls'}",
        "-MAKEFLAGS",
        "OPT_FAST=-O2 OPT_GLOBAL=-O1",
    ),
    *("--Mdir", PROGRAM.parent.name, "-o", PROGRAM.name, "-f", "sources.f"),
]


def build(design: str = "link") -> Path:
    """Returns the program. Its folder's parent has the generated files."""
    folder = FOLDER if design == "link" else FOLDER.with_name(f"versa_{design}_sim")
    program = folder / PROGRAM.relative_to(FOLDER)
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "stamp").open("a+") as stamp:
        fcntl.flock(stamp, fcntl.LOCK_EX)  # tests run in several processes
        stamp.seek(0)
        if stamp.read() == (digest := _digest(design)) and program.exists():
            return program
        stamp.truncate(0)
        options = ["--out", folder, "--design", design]
        _run([sys.executable, "-m", "boards.versa_ecp5.simulation", *options], ROOT)
        _run([*_VERILATOR, *_HARNESS], folder)
        stamp.write(digest)
    return program


def _digest(design: str) -> str:
    files = [
        *(VERILOG.glob("*.v") if design == "gateway" else ()),
        HERE.parent / "simulation.py",
        *(HERE.parent / "gateware").glob("*.py"),
        *HERE.glob("*pp"),
        *(_LIB / "control").iterdir(),
        *(_LIB / "os").iterdir(),
        *(file for file in (ROOT / "rtl").rglob("*.*") if file.suffix != ".pyc"),
        ROOT / "pyproject.toml",
        Path(__file__),
    ]
    return sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()


def _run(command: list[object], folder: Path) -> None:
    # An enclosing make's flags are not meant for Verilator's.
    environment = {name: value for name, value in os.environ.items() if name != "MAKEFLAGS"}
    words = list(map(str, command))
    result = subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True)
    if result.returncode:
        raise RuntimeError(f"{' '.join(words)} failed:\n{result.stdout}{result.stderr}")
