"""Has Bambu turn hls/chip/tops.cpp into Verilog."""

import re
import shutil
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

from hls.bambu.messages import CHIP
from hls.bambu.steps import FOLDER, TOPS, run

_SHARED = ("coefficients", "field", "wire")
_OPTIONS = [
    *("--compiler=I386_CLANG16", "--std=c++14", "-O2", "--generate-interface=INFER"),
    *("--device-name=LFE5UM85F8BG756C", "--reset-level=high"),
    # Its estimates of logic are several times too slow. With less, a beat takes a fifth cycle.
    "--clock-period=28",
    "--channels-type=MEM_ACC_11",  # with two ports to write, it builds each RAM of four
    "--do-not-use-asynchronous-memories",  # which would be on the longest path
]


def file_of(top: str) -> Path:
    return FOLDER / f"{top}.v"


def exists() -> bool:
    """Whether there is Verilog of the kernels as they are now, with their default parameters."""
    stamps = (file_of(top).with_suffix(".made") for top in TOPS)
    return all(stamp.exists() and stamp.read_text() == _digest([]) for stamp in stamps)


def _digest(defines: Sequence[str]) -> str:
    shared = (CHIP.with_name("kernels") / f"{name}.hpp" for name in _SHARED)
    sources = b"".join(file.read_bytes() for file in [*sorted(CHIP.iterdir()), *shared])
    return sha256(sources + " ".join([*defines, *_OPTIONS]).encode()).hexdigest()


def generate(top: str, defines: Sequence[str]) -> None:
    folder, stamp = FOLDER / top, file_of(top).with_suffix(".made")
    shutil.rmtree(folder, ignore_errors=True)
    stamp.unlink(missing_ok=True)
    source = [CHIP / "tops.cpp", f"-I{CHIP.parent}", *defines, f"--top-fname={top}"]
    run(folder, "bambu", ["bambu", *source, *_OPTIONS])
    file_of(top).write_text(_standing_alone((folder / f"{top}.v").read_text(), top, folder))
    stamp.write_text(_digest(defines))


def _standing_alone(text: str, top: str, folder: Path) -> str:
    """Bambu gives both kernels' parts the same names, and finds their ROMs from where it ran."""
    parts = set(re.findall(r"^module (\w+)", text, re.M)) - {top}
    text = re.sub(r"\w+", lambda word: f"{top}_{word[0]}" if word[0] in parts else word[0], text)
    # Its hint that no word is read as it is written, as Yosys spells it.
    text = re.sub(r'reg .*"no_rw_check"', r"(* no_rw_check *) \g<0>", text)
    return re.sub(r'"([\w.]+\.mem)"', lambda name: f'"{folder / name[1]}"', text)
