"""Block, partial unit memory and sliding codes at equal overhead, and their speed.

Builds and runs hls/bench/wait_bench.cpp and window_bench.cpp.
"""

import math
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from ctypes.util import find_library
from pathlib import Path
from statistics import median
from typing import NamedTuple

import codec_bench
import loss_sequences
import page
from loss_sequences import Losses
from page import Options, Row, Skipped, Table

from burette.errors import BuretteError
from burette.settings.modes import Mode

GENERATION = 60
RANDOM = {0.003: 2, 0.016: 6, 0.05: 10}  # a loss, and the repair packets for a generation
BURSTS, BURSTS_REPAIR = (0.018, 0.645), 10  # good to bad, and bad to good
# A coded recording is replayed at its own overhead. The simulator report used uncoded ones.
RECORDINGS = [(Mode.CODED, 6), (Mode.CODED, 30), (Mode.PLAIN, 6)]
SPEED_LOSS = 0.016
COLUMNS = ["code", "step + repair", "window", "residual loss, %", "mean wait", "p99 wait"]


class Code(NamedTuple):
    step: int
    repair: int
    window: int

    @property
    def kind(self) -> str:
        if not self.window:
            return "block"
        return "partial unit memory" if self.step == GENERATION else "sliding"


def codes(repair: int) -> list[Code]:
    """All have `repair` repair packets for each generation's worth of source packets."""
    parts = math.gcd(GENERATION, repair)
    whole = [Code(GENERATION, repair, window) for window in (0, GENERATION * 3 // 2)]
    return whole + [Code(GENERATION // parts, repair // parts, GENERATION * n) for n in (1, 2)]


def output_of(program: Path, *arguments: object, given: bytes = b"") -> str:
    done = subprocess.run([program, *map(str, arguments)], input=given, capture_output=True)
    if done.returncode:
        raise BuretteError(f"{program.name} failed:\n{done.stderr.decode()}")
    return (done.stdout + done.stderr).decode()  # swif-codec can print to either


def counts_in(output: str) -> dict[str, int]:
    return {name: int(count) for name, count in re.findall(r"^(\w+) (\d+)$", output, re.M)}


def compared(
    program: Path, case: str, losses: Losses, repair: int, options: Options
) -> Iterator[Row]:
    for code in codes(repair):
        counts = counts_in(output_of(program, *code, options.limit, options.packets, given=losses))
        residual = 1 - counts["in_order"] / options.packets
        yield [
            "" if code.window else case,
            code.kind,
            f"{code.step}+{code.repair}",
            str(code.window or ""),
            f"{100 * residual:.{4 if residual < 0.001 else 2}f}",
            f"{counts['total_wait'] / counts['in_order']:.2f}",
            str(counts["p99_wait"]),
        ]


def conditions(options: Options) -> str:
    return f"{options.packets:,} source packets a row; a limit of {options.limit} packet times"


def models(options: Options) -> Table:
    program = codec_bench.build().with_name("wait_bench")

    def on_link(repair: int) -> int:
        return int(options.packets * (GENERATION + repair) / GENERATION)

    def rows() -> Iterator[Row]:
        for share, repair in RANDOM.items():
            losses = loss_sequences.independent(share, on_link(repair))
            yield from compared(program, f"{share:.1%}, random", losses, repair, options)
        losses = loss_sequences.gilbert_elliott(*BURSTS, on_link(BURSTS_REPAIR))
        case = f"{losses.count(1) / len(losses):.1%}, in bursts"
        yield from compared(program, case, losses, BURSTS_REPAIR, options)

    return Table(["loss", *COLUMNS], rows(), conditions(options))


def recorded(mode: Mode, repair: int, options: Options) -> Losses:
    if not options.recordings:
        return loss_sequences.overflow(mode, repair, options.seconds)
    file = Path(options.recordings, f"{mode.value}-{repair}-{options.seconds}s.losses")
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(loss_sequences.overflow(mode, repair, options.seconds))
    return file.read_bytes()


def overflow(options: Options) -> Table:
    program = codec_bench.build().with_name("wait_bench")

    def rows() -> Iterator[Row]:
        for mode, repair in RECORDINGS:
            losses = recorded(mode, repair, options)
            case = f"`{mode.value}`: {losses.count(1) / len(losses):.2%} of {len(losses):,}"
            yield from compared(program, case, losses, repair, options)

    note = f"recordings of {options.seconds} s; {conditions(options)}"
    return Table(["recording, and its loss", *COLUMNS], rows(), note)


def timed(program: Path, library: str, code: Code) -> dict[str, str]:
    output = output_of(program, library, *code, SPEED_LOSS)
    if not re.fullmatch(r"(\w[\w ]* \d+\n)+", output):
        raise Skipped("this swif-codec prints as it codes, which would be timed as its work")
    counts = counts_in(output)
    times_ns: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for name, encode_ns, decode_ns in re.findall(r"^round (\w+) (\d+) (\d+)$", output, re.M):
        times_ns["encode"][name].append(int(encode_ns))
        times_ns["decode"][name].append(int(decode_ns))

    def rate_gbps(time_ns: float) -> str:
        rate = 8 * counts["round_bytes"] / time_ns
        return f"{rate:.{1 if rate >= 1 else 2}f}"

    cells = {}
    for task, contenders in times_ns.items():
        theirs = contenders.pop("swif")
        cells[f"{task}: swif-codec"] = rate_gbps(median(theirs))
        for form, ours in contenders.items():
            ratio = median(their / our for their, our in zip(theirs, ours, strict=True))
            cells[f"{task}: `{form}`"] = (
                f"{rate_gbps(median(ours))} ({ratio:.{int(ratio < 100)}f}x)"
            )
        if task == "encode":
            # To recover a packet takes as many multiplications as to build one repair packet.
            used = counts["recovered"] / (counts["sources"] * code.repair / code.step)
            bound = rate_gbps(median(theirs) * used)
    cells["decode: the most that swif-codec's arithmetic allows"] = bound
    cells["packets that each recovered, of those lost"] = "{recovered} of {lost}".format(**counts)
    return cells


def speed(options: Options) -> Table:
    library = str(options.swif.resolve()) if options.swif else find_library("swif")
    if not library:
        raise Skipped("it needs swif-codec as a shared library, installed or given with --swif")
    program = codec_bench.build().with_name("window_bench")
    windowed = [code for code in codes(RANDOM[SPEED_LOSS]) if code.window]
    columns = [timed(program, library, code) for code in windowed]
    headings = [f"{code.step}+{code.repair}, window {code.window}" for code in windowed]
    rows = ([name, *(column[name] for column in columns)] for name in columns[0])
    return Table(["Gb/s", *headings], rows)


SECTIONS = {"models": models, "overflow": overflow, "speed": speed}

if __name__ == "__main__":
    parser = page.arguments(__doc__, SECTIONS)
    parser.add_argument("--packets", type=int, default=10_000_000, help="source packets a row")
    parser.add_argument(
        "--limit", type=int, default=200, help="the longest wait for a gap, in packet times"
    )
    parser.add_argument("--seconds", type=int, default=120, help="the length of each recording")
    parser.add_argument(
        "--recordings", type=Path, metavar="DIR", help="keep recorded losses here, and reuse them"
    )
    parser.add_argument("--swif", type=Path, metavar="FILE", help="swif-codec's shared library")
    page.run(__file__, SECTIONS, parser.parse_args())
