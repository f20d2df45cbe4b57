"""Compiles the Tofino program, and reads in the compiler's report what it takes of the chip."""

import json
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from burette.errors import BuretteError

MOST_STAGES = 12
MAKERS = "https://github.com/p4lang/open-p4studio"

# Only a warning, but the program would take every frame for a tagged IPv4 one.
_LOST_CONDITIONS = "Can't match parser state due to previous match"

# Tofino 1 has this many of each.
CHIP = {"stages": 12, "SRAM blocks": 960, "TCAM blocks": 288, "stateful ALUs": 48, "meter ALUs": 48}


def find_compiler() -> str:
    """The makers' software installs the driver as bf-p4c. p4c's own build calls it p4c."""
    if driver := shutil.which("bf-p4c"):
        return driver
    if back_end := shutil.which("p4c-barefoot"):
        return str(Path(back_end).with_name("p4c"))
    raise BuretteError(
        "The Tofino program needs bf-p4c on PATH, or a p4c with its Tofino back end, "
        f"p4c-barefoot. Its makers give it at {MAKERS}"
    )


@dataclass(frozen=True)
class Build:
    folder: Path

    @classmethod
    def compile(cls, source: Path, folder: Path) -> Self:
        # -g asks for the report on resources.
        command = [find_compiler(), "--target", "tofino", "--arch", "tna", "-g"]
        shutil.rmtree(folder, ignore_errors=True)
        folder.parent.mkdir(parents=True, exist_ok=True)
        result = subprocess.run([*command, "-o", folder, source], capture_output=True, text=True)
        if result.returncode:
            raise BuretteError(f"{result.stderr}{command[0]} did not compile {source}.")
        if _LOST_CONDITIONS in result.stderr:
            raise BuretteError(
                f"{command[0]} left the conditions out of the parser, and its assembler says "
                f'"{_LOST_CONDITIONS}". Use another version of the compiler.'
            )
        return cls(folder)

    @property
    def tables(self) -> Path:
        return self.folder / "bfrt.json"

    def resources(self) -> dict[str, int]:
        return count_resources(json.loads((self.folder / "pipe/logs/resources.json").read_bytes()))


def count_resources(report: Any) -> dict[str, int]:
    stages = [s for s in report["resources"]["mau"]["mau_stages"] if s["logical_tables"]["ids"]]
    alus = [alu["usages"][0]["used_for"] for s in stages for alu in s["meter_alus"]["meters"]]
    return {
        "stages": 1 + max(stage["stage_number"] for stage in stages),
        "SRAM blocks": sum(len(stage["rams"]["srams"]) for stage in stages),
        "TCAM blocks": sum(len(stage["tcams"]["tcams"]) for stage in stages),
        "stateful ALUs": alus.count("stateful_ram"),
        "meter ALUs": alus.count("meter_ram") + alus.count("meter_lpf"),
    }


def check_fit(resources: dict[str, int]) -> None:
    if resources["stages"] > MOST_STAGES:
        raise BuretteError(
            f"The program takes {resources['stages']} stages, over its {MOST_STAGES}."
        )
