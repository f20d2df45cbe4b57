"""Prints a benchmark's tables, and rewrites them in docs/measurements.md.

A table lies between `<!-- SCRIPT SECTION -->` and `<!-- end -->`. Nothing else on the page changes,
except for the list of machines.
"""

import argparse
import fcntl
import os
import platform
import re
import shutil
import string
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import burette
from burette.errors import BuretteError

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs/measurements.md"
# The checkout under test. It is another one if that one's Python runs these scripts.
SUBJECT = Path(burette.__file__).resolve().parents[2]
UNMEASURED = "-"
_MEASURED = (".", ":!docs", ":!*.md", ":!*/tests/*", ":!.ci", ":!Makefile", ":!packages")

Options = argparse.Namespace
Row = Sequence[str]


class Skipped(Exception):
    """The section cannot run on this machine, so its table stays as it is."""


@dataclass(frozen=True)
class Table:
    headings: Row
    rows: Iterable[Row]  # each is printed as it comes
    note: str = ""  # what a command line can change, such as the length of the runs
    incomplete: str = ""  # why it must not replace the page's table
    commit: str = ""  # of results that were stored earlier


Sections = Mapping[str, Callable[[Options], Table]]


def arguments(description: str | None, sections: Sections) -> argparse.ArgumentParser:
    def section(name: str) -> str:
        if name not in sections:
            raise argparse.ArgumentTypeError(f"there is no {name}. Use {', '.join(sections)}.")
        return name

    parser = argparse.ArgumentParser(description=description)
    names = f"{', '.join(sections)}; by default all"
    parser.add_argument("sections", nargs="*", type=section, metavar="SECTION", help=names)
    parser.add_argument("--print", action="store_true", help="leave docs/ as it is")
    parser.add_argument("--resume", action="store_true", help="skip tables that this code wrote")
    return parser


def run(script: str, sections: Sections, options: Options, page: Path = PAGE) -> None:
    for name in options.sections or sections:
        marker, commit = f"{Path(script).name} {name}", current_commit()
        print(f"\n{marker}\n", flush=True)
        try:
            written = _find(page.read_text(), marker)[1]  # before the work, which can take an hour
            if options.resume and is_current(written):
                raise Skipped("this code has been measured")
            table = sections[name](options)
            lines = [_say(table.headings), _say(["---"] * len(table.headings))]
            lines += [_say(row) for row in table.rows]
        except Skipped as reason:
            print(f"Skipped: {reason}. The page keeps its table.")
            continue
        except BuretteError as error:
            sys.exit(str(error))
        source = "; ".join(filter(None, [f"commit {table.commit or commit}", table.note]))
        print(f"\n{this_machine()}; {source}.")
        if table.incomplete:
            print(f"The page keeps its table: {table.incomplete}.")
        elif not options.print:
            with page.open("r+") as file:
                fcntl.flock(file, fcntl.LOCK_EX)  # another benchmark may end at the same time
                text = rewritten(file.read(), marker, "\n".join(lines), this_machine(), source)
                file.seek(0)
                file.write(text)
                file.truncate()


def rewritten(text: str, marker: str, table: str, machine: str, source: str) -> str:
    """A machine keeps its letter for as long as any table names it."""
    machines = dict(re.findall(r"^- \*\*([A-Z])\*\*: (.*)$", _find(text, "machines")[1], re.M))
    text = _replace(text, marker, "")
    named = set(re.findall(r"^\*Machine ([A-Z]),", text, re.M))
    machines = {key: value for key, value in machines.items() if key in named or value == machine}
    known = [key for key, value in machines.items() if value == machine]
    letter = known[0] if known else min(set(string.ascii_uppercase) - set(machines))
    machines[letter] = machine
    text = _replace(text, marker, f"{table}\n\n*Machine {letter}, {source}.*")
    listed = "\n".join(f"- **{key}**: {value}" for key, value in sorted(machines.items()))
    return _replace(text, "machines", listed)


def require(*programs: str, root: bool = False) -> None:
    if root and os.geteuid() != 0:
        raise Skipped("it needs root")
    if missing := [program for program in programs if not shutil.which(program)]:
        raise Skipped(f"it needs {' and '.join(missing)} on PATH")


def this_machine() -> str:
    processor = Path("/proc/cpuinfo").read_text()
    models, flags = re.findall(r"model name\s*: (.*)", processor), processor.split()
    model = models[0] if models else platform.machine()
    vectors = [f" with {name.upper()}" for name in ("gfni", "avx2") if name in flags]
    virtual = " virtual" if "hypervisor" in flags else ""
    linux = ".".join(platform.release().split(".")[:2])
    return f"{model}{''.join(vectors[:1])}, {os.cpu_count()}{virtual} cores, Linux {linux}"


def current_commit() -> str:
    changes = git("status", "--porcelain", "--untracked-files=no", *_MEASURED)
    commit = git("rev-parse", "--short=7", "HEAD") or "unknown"
    return f"{commit} with changes" if changes else commit


def is_current(table: str) -> bool:
    """Whether the product is as it was at the commits that the table names."""
    named = "".join(re.findall(r"ommit ([^;.]*)", table))
    if "with changes" in named or not (short := re.findall(r"\b[0-9a-f]{7}\b", named)):
        return False
    commits = (git("rev-parse", "--verify", "--quiet", each) for each in short)
    product = (*_MEASURED, ":!bench")
    return all(each and not git("diff", "--name-only", each, "--", *product) for each in commits)


def git(*words: str) -> str:
    command = ["git", "--no-optional-locks", "-C", str(SUBJECT), *words]
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


def _say(cells: Row) -> str:
    print(line := f"| {' | '.join(cells)} |", flush=True)
    return line


def _find(text: str, marker: str) -> re.Match[str]:
    found = re.search(rf"<!-- {re.escape(marker)} -->\n((?:(?!<!--).)*)<!-- end -->", text, re.S)
    if not found:
        raise BuretteError(f"{PAGE.name} lacks <!-- {marker} --> or its <!-- end -->. Add them.")
    return found


def _replace(text: str, marker: str, content: str) -> str:
    start, end = _find(text, marker).span(1)
    return f"{text[:start]}\n{content}\n\n{text[end:]}"
