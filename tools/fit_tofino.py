"""`make tofino`: compiles the Tofino program, prints what it uses, and checks its entries."""

import os
import sys
from pathlib import Path

from burette.devices.tofino.compiler import CHIP, Build, check_fit
from burette.devices.tofino.links import MOST_LINKS, PIPE_SHIFT, PORTS_IN_A_PIPE, read_links
from burette.devices.tofino.schema import check_entries
from burette.devices.tofino.settings import settings_of
from burette.errors import BuretteError

ROOT = Path(__file__).parents[1]
DRIVER_TABLES = "share/bf_rt_shared/bf_rt_tm_tf1.json"


def main() -> None:
    build = Build.compile(ROOT / "p4src/tna/titrator.p4", ROOT / "build/tofino")
    resources = build.resources()
    for name, count in resources.items():
        print(f"{name:14} {count:3} of {CHIP[name]}")
    check_fit(resources)

    # One link for each world port of the first pipe, to the same port of the last.
    ports = [f"{port}:{3 << PIPE_SHIFT | port}" for port in range(PORTS_IN_A_PIPE)]
    entries = settings_of(read_links(ports, "geo-16", [])).entries
    count = check_entries(entries, build.tables)
    print(f"The program's {count} entries for {MOST_LINKS} links match {build.tables}.")
    if installed := os.environ.get("SDE_INSTALL"):
        count = check_entries(entries, Path(installed, DRIVER_TABLES))
        print(f"The traffic manager's {count} entries match $SDE_INSTALL/{DRIVER_TABLES}.")
    else:
        print("The traffic manager's entries are not checked, since SDE_INSTALL is not set.")


if __name__ == "__main__":
    try:
        main()
    except (BuretteError, OSError) as error:
        sys.exit(str(error))
