"""The processors that packages are built for, with the tools that the Makefile sets up for each."""

import json
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGES = ROOT / "build" / "packages"
WORK = ROOT / "build" / "packaging"
GLIBC_MINOR = 28
# The compilers' C++ library is newer than Debian 12's, so it is linked in.
LINKER_FLAGS = "-static-libstdc++ -static-libgcc -Wl,--as-needed,-z,relro,-z,now"


@dataclass(frozen=True)
class Target:
    debian: str
    machine: str

    @property
    def folder(self) -> Path:
        return WORK / self.machine

    @property
    def openssl(self) -> Path:
        """The copy in conda's cache. An installed one lacks its licence, and names its folder."""
        (record,) = self.folder.glob("openssl/conda-meta/openssl-*.json")
        return Path(json.loads(record.read_text())["extracted_package_dir"])

    def tool(self, name: str) -> Path:
        return WORK / "compilers" / "bin" / f"{self.machine}-conda-linux-gnu-{name}"


AMD64 = Target("amd64", "x86_64")
ARM64 = Target("arm64", "aarch64")
TARGETS = {target.debian: target for target in (AMD64, ARM64)}
