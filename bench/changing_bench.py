"""The gateway beside its rivals on links whose rate changes: rain fades, and Starlink.

The rivals' runs and the gateway's are two sweeps, which may come from different commits.
"""

import json
import subprocess
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import page
from adaptive_bench import _extent, _goodput, _mbps, _means
from page import UNMEASURED, Options, Row, Table

from burette import load_scenario
from burette.errors import BuretteError
from burette.experiments._capacity import Capacity
from burette.experiments.sweep.folder import PLAN_FILE, RUNS
from burette.reports.study import Group, load_study
from burette.settings.link import Direction
from burette.settings.scenario import Scenario

Settings = Mapping[str, object]
Contender = tuple[str, str, Settings]  # its row's name, its mode, and what it changes

TOLD = "`{}`, told the rate"
LARGE_QUEUE_BDPS = 1.5
SATELLITE_S = 15  # how long Starlink keeps one
LAGOS_MS = range(2_400_000, 2_520_000)


@dataclass(frozen=True)
class Link:
    with_cake: bool = True  # the guest carries only slow links
    modes: tuple[str, ...] = ("tunnel",)
    traces: tuple[str, ...] = ()  # link.trace, and perhaps link.delay_trace


LEOCC = ("bw_example.txt", "delay_example.txt")
LINKS = {  # by their files in sweeps/changing/
    "geo-fades": Link(modes=("tunnel", "adaptive")),
    "leo-100": Link(with_cake=False, modes=("tunnel", "adaptive")),
    "leo-100-quarter": Link(),
    "leocc": Link(with_cake=False, traces=LEOCC),
    "leocc-quarter": Link(traces=LEOCC),
    "lagos-fifth": Link(traces=("lagos.csv",)),
}


def mean_bps(direction: Direction, seconds: float) -> float:
    return Capacity(direction).mean_bps(seconds) or 0


def lowest_bps(direction: Direction, seconds: float) -> float:
    """The lowest mean over one satellite's time. A trace's lowest rate is that of a stall."""
    capacity, steps_per_s = Capacity(direction), 20
    ends_s = (step / steps_per_s for step in range(1, round(seconds * steps_per_s) + 1))
    bits = [0, *(end_s * (capacity.mean_bps(end_s) or 0) for end_s in ends_s)]
    spans = zip(bits, bits[SATELLITE_S * steps_per_s :], strict=False)
    return min(after - before for before, after in spans) / SATELLITE_S


def rivals(link: Link, scenario: Scenario) -> Iterator[Contender]:
    seconds = scenario.traffic.duration
    ways = {"link": scenario.link, "link.up": scenario.link.up}
    yield "bare path", "plain", {"traffic.channels": 0, "traffic.bulk": False}

    def large_kb(way: Direction) -> int:
        bdp_bytes = mean_bps(way, seconds) / 8 * scenario.bare_rtt
        return round(max(LARGE_QUEUE_BDPS * bdp_bytes, way.queue) / 1e3)

    queues = {f"{key}.queue": f"{large_kb(way)} kB" for key, way in ways.items()}
    yield f"`plain`, {queues['link.queue']}", "plain", queues
    for name, rate_bps in (("lowest", lowest_bps), ("mean", mean_bps)) if link.with_cake else ():
        # cake.shaping is one share for both directions, and link.rate is each one's own. The link
        # itself has that rate only during the warm-up.
        mbps = {key: f"{rate_bps(way, seconds) / 1e6:.3g}" for key, way in ways.items()}
        rates = {f"{key}.rate": f"{rate} Mb/s" for key, rate in mbps.items()}
        yield f"`cake`, {name}: {' / '.join(dict.fromkeys(mbps.values()))} Mb/s", "cake", rates


def gateway(link: Link, _scenario: Scenario) -> Iterator[Contender]:
    for mode in link.modes:
        yield f"`{mode}`, told nothing", mode, {"adaptive.rate": "unknown"}
        yield TOLD.format(mode), mode, {"adaptive.rate": "told"}


SIDES = {"rivals": rivals, "gateway": gateway}


def cut_lagos(whole: Path, part: Path) -> Path:
    """A row ends with its time."""
    try:
        rows = [row for row in whole.read_text().split() if int(row.split(",")[-1]) in LAGOS_MS]
    except ValueError:
        rows = []
    if not rows:
        raise BuretteError(f"{whole} is not Starlink-Emulator's table of 91 minutes. Get it anew.")
    part.write_text("\n".join(rows))
    return part


def links(options: Options) -> Iterator[tuple[Link, Path, Settings]]:
    """Each with its scenario file, and the places of its traces."""
    for name in options.link or LINKS:
        link = LINKS[name]
        files = [options.traces / trace for trace in link.traces if options.traces]
        if len(link.traces) > sum(file.is_file() for file in files):
            needs = " and ".join(link.traces)
            print(f"Skipped {name}: it needs {needs} in the folder of --traces.", file=sys.stderr)
            continue
        files = [cut_lagos(f, options.out / "cut.csv") if f.stem == "lagos" else f for f in files]
        places = (str(file.resolve()) for file in files)
        traces = dict(zip(("link.trace", "link.delay_trace"), places, strict=False))
        yield link, page.ROOT / f"sweeps/changing/{name}.toml", traces


def write_sweep(side: str, options: Options) -> Path:
    lines = [f'name = "A link that changes: {side}"']
    for link, file, traces in links(options):
        scenario = load_scenario(file, traces)
        for name, mode, settings in SIDES[side](link, scenario):
            case = {"name": f"{scenario.name}: {name}", "base": str(file), "modes": [mode]}
            pairs = {**case, **traces, **settings}.items()
            lines += ["\n[[case]]", *(f"{key} = {json.dumps(value)}" for key, value in pairs)]
    if len(lines) == 1:
        raise page.Skipped("no link is left to run")
    sweep: Path = options.out / f"{side}.toml"
    sweep.write_text("\n".join([*lines, ""]))
    return sweep


def run_sweep(side: str, options: Options) -> None:
    folder = options.out / side
    folder.mkdir(parents=True, exist_ok=True)
    # A sweep adds only runs of the same build, so its first commit stands for all of them.
    if not any(folder.glob(f"{RUNS}/*.json")):
        folder.with_suffix(".commit").write_text(page.current_commit())
    command = [str(Path(sys.executable).with_name("burette")), "sweep", f"--out={folder}"]
    given = {"seeds": options.seeds, "jobs": options.jobs, "cores": options.cores}
    command += [f"--{key}={value}" for key, value in given.items() if value]
    if subprocess.run([*command, write_sweep(side, options)], stdout=sys.stderr).returncode:
        raise BuretteError(f"The sweep in {folder} did not finish. Run this again to resume it.")


def rows(groups: list[Group]) -> Iterator[Row]:
    by_link: dict[str, dict[str, Group]] = {}
    for group in groups:
        link, _, name = group.point.case.partition(": ")
        by_link.setdefault(link, {})[name] = group
    for link, field in by_link.items():
        for place, (name, group) in enumerate(field.items()):
            mode = "adaptive" if group.point.mode == "adaptive" else "tunnel"
            told, goodput, share = field.get(TOLD.format(mode)), UNMEASURED, UNMEASURED
            if group.valid and group.point.setting("traffic.bulk"):
                goodput = _mbps(group)
                if told and told.valid:
                    share = f"{_goodput(group).mean / _goodput(told).mean:.0%}"
            delay = _means(group, 1e3, 0, "call_delay_p95_s", "up_call_delay_p95_s")
            loss = _means(group, 100, 2, "call_loss_ratio", "up_call_loss_ratio")
            yield ["" if place else link, name, goodput, share, delay, loss]


def changing(options: Options) -> Table:
    options.out = options.out or page.ROOT / "results/bench" / page.current_commit() / "changing"
    for side in SIDES:
        if options.only in (None, side):
            run_sweep(side, options)
    sides = [side for side in SIDES if (options.out / side / PLAN_FILE).exists()]
    if not sides:
        raise BuretteError(f"{options.out} holds no runs. Name the folder of some with --out.")
    studies = [load_study(options.out / side).groups for side in sides]
    groups = [group for study in studies for group in study]
    covered = [{group.point.case.partition(": ")[0] for group in study} for study in studies]
    incomplete = ""
    if lacking := [group.point.case for group in groups if not group.valid]:
        incomplete = f"there is no valid run of {lacking[0]}"
    elif sum(map(len, covered)) < len(SIDES) * len(LINKS):
        incomplete = "the rivals and the gateway have not both run on every link"
    commits = (f"{(options.out / f'{side}.commit').read_text()} for the {side}" for side in sides)
    headings = ["link", "contender", "goodput, Mb/s", "of the told gateway's"]
    headings += ["call p95, down and up, ms", "call loss, down and up, %"]
    return Table(headings, rows(groups), _extent(groups), incomplete, " and ".join(commits))


SECTIONS = {"changing": changing}

if __name__ == "__main__":
    parser = page.arguments(__doc__, SECTIONS)
    parser.add_argument("--traces", type=Path, metavar="DIR", help="holds the Starlink traces")
    parser.add_argument("--out", type=Path, metavar="DIR", help="keeps the runs, and resumes them")
    parser.add_argument("--only", choices=[*SIDES, "table"], help="takes the rest from --out")
    parser.add_argument("--link", action="append", choices=LINKS, help="repeat for several")
    parser.add_argument("--seeds", default="31,32", metavar="N|A,B,...")
    parser.add_argument("--jobs", type=int, help="as for `burette sweep`")
    parser.add_argument("--cores", type=float, help="as for `burette sweep`")
    page.run(__file__, SECTIONS, parser.parse_args())
