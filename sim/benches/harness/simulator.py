"""Builds a simulator, under a lock, and runs a module's benches in it."""

import fcntl
import re
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from unittest.mock import patch
from xml.etree import ElementTree

from cocotb_tools.runner import get_runner

HERE = Path(__file__).parent
RTL = HERE.parents[2] / "rtl"
BUILD = HERE.parents[2] / "build" / "benches"
WAIVERS = RTL / "waivers.vlt"

# Compiling costs more than simulating: one translation unit, and no optimization.
_MAKE_FLAGS = "-s VM_PARALLEL_BUILDS=0 OPT_FAST=-O0 OPT_GLOBAL=-O0"


@dataclass(frozen=True)
class Design:
    """A top module on top of rtl/. A file of benches may name one as its DESIGN."""

    top: str
    sources: tuple[Path, ...]
    includes: tuple[Path, ...] = ()


EVERY_MODULE = Design("benches", (HERE / "benches.vlt", HERE / "leaves.sv", HERE / "benches.sv"))


@cache
def rtl_sources() -> list[Path]:
    """In the order in which they compile, the generated register blocks first."""
    registers = BUILD / "registers"
    with _lock("registers"):
        descriptions = [*RTL.glob("registers/*.rdl"), *RTL.glob("registers/*.py")]
        if _is_outdated(registers / "registers.json", descriptions):
            generate = [sys.executable, RTL / "registers" / "generate.py", "--out", registers]
            subprocess.run(generate, check=True)
    return [
        *sorted(registers.glob("*_regs_pkg.sv")),
        *sorted(registers.glob("*_regs.sv")),
        *(RTL / name for name in (RTL / "sources.f").read_text().split()),
    ]


def simulate(module: str, names: Iterable[str], design: Design) -> dict[str, str | None]:
    """Gives the failure of each bench that ran, or None where it passed."""
    results = BUILD / "results" / f"{module}.xml"
    folder = _build(design)
    with suppress(SystemExit):  # how the runner says that a bench failed; the results say which
        get_runner("verilator").test(
            module,
            design.top,
            hdl_toplevel_lang="verilog",
            build_dir=folder,
            test_dir=results.parent,
            results_xml=str(results),
            test_filter=rf"\.({'|'.join(map(re.escape, names))})$",
            seed=1,
            extra_env={
                "COCOTB_LOG_LEVEL": "WARNING",
                "GPI_LOG_LEVEL": "ERROR",
                # By default it imports every module itself, which breaks an editable install.
                "COCOTB_REWRITE_ASSERTION_FILES": "test_*.py */harness/*.py",
            },
            log_file=results.with_suffix(".log"),
        )
    return {
        case.attrib["name"]: next(
            (part.text or str(part.attrib) for part in case if part.tag in ("failure", "error")),
            None,
        )
        for case in ElementTree.parse(results).iter("testcase")
    }


@cache
def _build(design: Design) -> Path:
    folder = BUILD / design.top
    sources = [WAIVERS, *rtl_sources(), *design.sources]
    included = [file for include in design.includes for file in include.iterdir()]
    with _lock(design.top), patch.dict("os.environ", MAKEFLAGS=_MAKE_FLAGS):
        if _is_outdated(folder / design.top, sources + included):
            get_runner("verilator").build(
                sources=sources,
                includes=design.includes,
                hdl_toplevel=design.top,
                build_dir=folder,
                build_args=["--no-public-flat-rw", "-Wno-fatal"],
                timescale=("1ns", "1ns"),
            )
            (folder / design.top).touch()
    return folder


def _is_outdated(target: Path, sources: list[Path]) -> bool:
    newest = max(source.stat().st_mtime for source in sources)
    return not target.exists() or target.stat().st_mtime < newest


def _lock(name: str):
    BUILD.mkdir(parents=True, exist_ok=True)
    file = (BUILD / f"{name}.lock").open("w")
    fcntl.flock(file, fcntl.LOCK_EX)
    return file
