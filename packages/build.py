"""Leaves a wheel and a Debian package for each processor in build/packages. Run `make packages`."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from zipfile import ZipFile

from packages.contents import LARGEST_BYTES
from packages.deb import Release, build_deb
from packages.targets import PACKAGES, ROOT, TARGETS
from packages.wheel import build_wheel


def release() -> Release:
    """The version holds the last commit's time, so that apt takes a later build for an upgrade."""
    time = datetime.now(UTC)
    with suppress(OSError, subprocess.CalledProcessError):  # not a git checkout
        seconds = subprocess.check_output(
            ["git", "-C", ROOT, "log", "-1", "--format=%ct"], stderr=subprocess.DEVNULL
        )
        time = datetime.fromtimestamp(int(seconds), UTC)
    return Release(f"{version('burette')}+{time:%Y%m%d.%H%M%S}", time)


def check_size(package: Path, installed_bytes: int) -> None:
    sizes = f"{package.stat().st_size / 1e6:.1f} MB, and {installed_bytes / 1e6:.1f} MB installed"
    if installed_bytes > LARGEST_BYTES:
        package.unlink()
        sys.exit(f"{package.name} is {sizes}. The limit is {LARGEST_BYTES / 1e6:.0f} MB.")
    print(f"{package}: {sizes}", flush=True)


def main() -> None:
    this = release()
    os.environ["SOURCE_DATE_EPOCH"] = f"{this.time.timestamp():.0f}"
    shutil.rmtree(PACKAGES, ignore_errors=True)
    PACKAGES.mkdir(parents=True)
    for target in TARGETS.values():
        print(f"Building for {target.debian}.", flush=True)
        wheel = build_wheel(target, PACKAGES)
        with ZipFile(wheel) as archive:
            check_size(wheel, sum(member.file_size for member in archive.infolist()))
        check_size(*build_deb(target, wheel, this, PACKAGES))


if __name__ == "__main__":
    try:
        main()
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"Cannot build the packages: {error}")
