"""Installs conda-forge packages into a folder, for machines that have no conda.

usage: conda_install.py FOLDER SPEC...

As with conda, CONDA_SUBDIR names another platform, such as linux-aarch64.
"""

import asyncio
import os
import sys

from rattler import Subdir, VirtualPackage, install, solve


async def install_packages(folder: str, specs: list[str]) -> None:
    other = os.environ.get("CONDA_SUBDIR")
    platforms = [Subdir(other), Subdir("noarch")] if other else None
    records = await solve(
        ["conda-forge"], specs, platforms=platforms, virtual_packages=VirtualPackage.detect()
    )
    await install(records, folder, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    try:
        asyncio.run(install_packages(sys.argv[1], sys.argv[2:]))
    except Exception as error:  # rattler's errors share no base class
        sys.exit(f"Cannot install {', '.join(sys.argv[2:])} from conda-forge: {error}")
    # rattler's threads can crash an interpreter that is shutting down.
    os._exit(0)
