"""Compiles a Vitis top with an ordinary compiler, from the files and flags of its configuration."""

import configparser
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from codec_harness import HLS

TOPS = ["encoder", "decoder"]
STRICT = [
    *("-pedantic-errors", "-Wall", "-Wextra", "-Werror", "-Wno-unknown-pragmas"),
    *("-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics"),
    f"-I{HLS / 'tests' / 'stand_ins'}",
]


@dataclass(frozen=True)
class Top:
    name: str
    hls: Path = HLS

    @property
    def folder(self) -> Path:
        return self.hls / "vitis" / self.name

    def setting(self, key: str) -> str:
        config = configparser.ConfigParser()
        config.read_string("[v++]\n" + (self.folder / "hls_config.cfg").read_text())
        return config["hls"][key]

    def flags(self, side: str) -> list[str]:
        return [*self.setting(f"{side}.cflags").split(), *STRICT]

    def compile(self, side: str, output: Path, *flags: str, compiler: str = "c++") -> Path:
        """`side` is "syn" for the top and "tb" for its bench."""
        command = [compiler, *self.flags(side), *flags, self.setting(f"{side}.file")]
        subprocess.run([*command, "-o", output], cwd=self.folder, check=True)
        return output

    def altered(self, copy: Path, *changes: tuple[str, str, str]) -> "Top":
        """Each change is a file under hls/, a text that it has once, and what replaces that."""
        for part in "kernels", "vitis":
            shutil.copytree(self.hls / part, copy / part)
        for file, old, new in changes:
            text = (copy / file).read_text()
            assert text.count(old) == 1
            (copy / file).write_text(text.replace(old, new))
        return Top(self.name, copy)
