"""The emulator's speed beside other emulators, its memory, and its replay of traces."""

import shutil
import subprocess
from pathlib import Path

import page
from emulator import memory, speed, tcp, traces
from page import Options, Skipped, Table

from burette.testbed.namespaces import leave_host_network


def _enter_private_network() -> None:
    page.require(root=True)  # for real-time priority and large socket buffers
    leave_host_network()


def speed_table(options: Options) -> Table:
    _enter_private_network()
    reasons = {name: speed.SUBJECTS[name].why_not() for name in options.emulator or speed.SUBJECTS}
    rows = speed.rows([name for name, reason in reasons.items() if not reason])
    chosen = "--emulator picks the rows" if options.emulator else ""
    version = subprocess.getoutput("rattan -V") if shutil.which("rattan") else ""
    return Table(speed.HEADINGS, rows, version, next(filter(None, reasons.values()), chosen))


def tcp_table(_options: Options) -> Table:
    page.require("iperf3")
    _enter_private_network()
    return Table(tcp.HEADINGS, tcp.rows(), "medians of three runs")


def memory_table(options: Options) -> Table:
    _enter_private_network()
    return Table(memory.HEADINGS, memory.rows(options.soak_seconds))


def traces_table(options: Options) -> Table:
    if not (options.trace or options.live):
        raise Skipped("it needs Mahimahi or TheaterQ files, after --trace or --live")
    _enter_private_network()
    return Table(traces.HEADINGS, traces.rows(options.trace, options.live))


SECTIONS = {"speed": speed_table, "tcp": tcp_table, "memory": memory_table, "traces": traces_table}

if __name__ == "__main__":
    parser = page.arguments(__doc__, SECTIONS)
    parser.add_argument("--trace", type=Path, nargs="+", default=[], help="in virtual time")
    parser.add_argument("--live", type=Path, nargs="+", default=[], help="traces, in real time")
    parser.add_argument("--emulator", choices=speed.SUBJECTS, action="append", help="print these")
    parser.add_argument("--soak-seconds", type=float, default=30, help="of the long memory run")
    page.run(__file__, SECTIONS, parser.parse_args())
