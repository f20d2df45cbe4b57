"""How much memory the machine has free, and a process has used."""

import re
from pathlib import Path

from burette.errors import BuretteError


def _kernel_figure_bytes(file: str, name: str) -> int:
    return 1024 * int(re.findall(rf"{name}:\s*(\d+) kB", Path(file).read_text())[0])


def peak_resident_bytes(pid: int) -> int:
    return _kernel_figure_bytes(f"/proc/{pid}/status", "VmHWM")


def check_available(user: str, needed_bytes: int) -> None:
    """Refuses a block that could not fill up."""
    available_bytes = _kernel_figure_bytes("/proc/meminfo", "MemAvailable")
    if needed_bytes > available_bytes:
        raise BuretteError(
            f"{user} needs {needed_bytes / 1e6:,.0f} MB, but {available_bytes / 1e6:,.0f} MB are "
            "free. Lower its rate, delay or queue."
        )
