"""`make tofino`: compiles the Tofino program, prints what it uses, and checks its entries."""

import os
import sys
from pathlib import Path

from burette.devices.tofino.compiler import CHIP, Build, check_fit
from burette.devices.tofino.links import MOST_LINKS, PIPE_SHIFT, PORTS_IN_A_PIPE, read_links
from burette.devices.tofino.schema import check_entries
from burette.devices.tofino.settings import settings_of
from burette.errors import BuretteError
from burette.settings.modes import Mode

ROOT = Path(__file__).parents[1]
DRIVER_TABLES = [f"share/bf_rt_shared/bf_rt_{name}_tf1.json" for name in ("tm", "mirror")]
# With these, 64 links like geo-16 fit the chip's memory.
SETTINGS = {
    Mode.TITRATED: ["link.queue=50 kB"],
    Mode.ADAPTIVE: ["link.up.rate=2 Mb/s", "adaptive.buffer=55 ms"],
}


def main() -> None:
    build = Build.compile(ROOT / "p4src/tna/titrator.p4", ROOT / "build/tofino")
    resources = build.resources()
    for name, count in resources.items():
        print(f"{name:14} {count:3} of {CHIP[name]}")
    check_fit(resources)

    # One link for each world port of the first pipe, to the same port of the last.
    ports = [f"{port}:{3 << PIPE_SHIFT | port}" for port in range(PORTS_IN_A_PIPE)]
    installed = os.environ.get("SDE_INSTALL")
    for mode, overrides in SETTINGS.items():
        entries = settings_of(read_links(ports, "geo-16", overrides, mode)).entries
        count = check_entries(entries, build.tables)
        print(f"{mode}: the program's {count} entries for {MOST_LINKS} links match {build.tables}.")
        if installed:
            count = sum(check_entries(entries, Path(installed, name)) for name in DRIVER_TABLES)
            print(f"{mode}: the driver's {count} entries match its descriptions in $SDE_INSTALL.")
    if not installed:
        print("The driver's entries are not checked, since SDE_INSTALL is not set.")


if __name__ == "__main__":
    try:
        main()
    except (BuretteError, OSError) as error:
        sys.exit(str(error))
