"""Builds a manylinux wheel of all of Burette."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from packages.targets import GLIBC_MINOR, LINKER_FLAGS, ROOT, Target

PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
# Debian's usual hardening, and no trace of the folder that it was built in.
_FLAGS = f"-fstack-protector-strong -D_FORTIFY_SOURCE=2 -ffile-prefix-map={ROOT}=."
# Linux's numbers that are newer than the old glibc's headers. Both processors have the same.
_FLAGS += " -DMADV_POPULATE_WRITE=23 -DPACKET_IGNORE_OUTGOING=23 -DUDP_SEGMENT=103 -DUDP_GRO=104"


def build_wheel(target: Target, out: Path) -> Path:
    with TemporaryDirectory(dir=target.folder) as scratch:
        _compile(target, Path(scratch))
        (plain,) = Path(scratch).glob("*.whl")
        # It names the wheel for the oldest system that its programs can run on.
        repair = [sys.executable, "-m", "auditwheel", "repair", f"--wheel-dir={out}", str(plain)]
        subprocess.run(repair, check=True)
    (wheel,) = out.glob(f"*_{target.machine}.whl")
    if min(map(int, re.findall(r"manylinux_2_(\d+)", wheel.name))) > GLIBC_MINOR:
        raise OSError(f"{wheel.name} needs a newer glibc than 2.{GLIBC_MINOR}.")
    return wheel


def _compile(target: Target, out: Path) -> None:
    licence = target.folder / "LICENSE.openssl"
    shutil.copy(target.openssl / "info" / "licenses" / "LICENSE.txt", licence)
    # conda's own specs would have every program look for libraries in the compiler's folder.
    specs = target.folder / "gcc.specs"
    specs.write_bytes(subprocess.check_output([target.tool("g++"), "-dumpspecs"]))
    cmake = {
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_SYSTEM_PROCESSOR": target.machine,
        "CMAKE_CXX_COMPILER": str(target.tool("g++")),
        "CMAKE_EXE_LINKER_FLAGS": f"{LINKER_FLAGS} -specs={specs}",
        "CMAKE_MODULE_LINKER_FLAGS": f"{LINKER_FLAGS} -specs={specs}",
        "CMAKE_CXX_FLAGS": _FLAGS,
        "CRYPTO_INCLUDE_DIR": str(target.openssl / "include"),
        "CRYPTO_LIBRARY": str(target.openssl / "lib" / "libcrypto.so.3"),
        "BURETTE_DECLARATIONS": str(ROOT / "build" / "native" / "host" / "declarations.json"),
    }
    settings = {f"cmake.define.{name}": value for name, value in cmake.items()} | {
        "build-dir": str(target.folder / "native"),
        "install.strip": "true",
        "wheel.license-files": str(licence.relative_to(ROOT)),
    }
    command = [*PIP, "wheel", "--no-build-isolation", "--no-deps", f"--wheel-dir={out}", str(ROOT)]
    command += [f"--config-settings={name}={value}" for name, value in settings.items()]
    platform = {"_PYTHON_HOST_PLATFORM": f"linux-{target.machine}"}
    subprocess.run(command, env=os.environ | platform, check=True)
