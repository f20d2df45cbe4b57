"""The processor time and memory that heavy loads cost the testbed."""

from collections.abc import Iterator
from functools import partial

import page
from attempts import INVALID, first_valid
from page import Options, Row, Table

from burette.experiments.results import Run
from burette.experiments.tcp import run_experiment
from burette.settings.loading import load_scenario
from burette.settings.modes import Mode, Stage


def _around_40_ms(count: int) -> list[str]:
    delays = " ".join(f"{40 + 3 * (n - (count - 1) / 2)}ms" for n in range(count))
    return ["traffic.channels=500", "world.delay=40ms", f"world.delays={delays}"]


LOADS = {f"{count:,}": [f"traffic.channels={count}"] for count in (200, 500, 1000, 2000)}
LOADS |= {"500, servers at 40 ms": _around_40_ms(1), "500, at 22 delays": _around_40_ms(22)}
HEAVIEST = {"meo-64": 2000, "meo-320": 300}


def _run(options: Options, preset: str, mode: Mode, *settings: str) -> Run | None:
    scenario = load_scenario(preset, [f"traffic.duration={options.seconds}s", *settings])
    return first_valid(partial(run_experiment, scenario, mode))


def channels(options: Options) -> Table:
    headings = ["channels", "goodput, Mb/s", "flows/s", "host cores", "generator cores"]
    headings += ["host MB", "generator MB"]

    def rows() -> Iterator[Row]:
        for name, settings in LOADS.items():
            run = _run(options, "meo-64", Mode.TITRATED, *settings)
            if not (run and run.generator):
                yield [name, *[INVALID] * (len(headings) - 1)]
                continue
            yield [
                name,
                f"{run.goodput_bps / 1e6:.1f}",
                f"{run.completed_flows / run.duration_s:,.0f}",
                *(f"{part.cpu_cores:.2f}" for part in (run.host, run.generator)),
                *(f"{part.peak_memory_bytes / 1e6:.0f}" for part in (run.host, run.generator)),
            ]

    return Table(headings, rows(), f"one run of {options.seconds} s")


def modes(options: Options) -> Table:
    def cells(mode: Mode) -> Iterator[str]:
        for preset, count in HEAVIEST.items():
            run = _run(options, preset, mode, f"traffic.channels={count}")
            if run and run.generator:
                yield f"{run.goodput_bps / 1e6:.1f}"
                yield f"{run.host.cpu_cores + run.generator.cpu_cores:.2f}"
            else:
                yield from (INVALID, INVALID)

    headings = ["mode"]
    for preset, count in HEAVIEST.items():
        headings += [f"`{preset}`, {count:,} channels: Mb/s", "cores"]
    rows = ([f"`{mode}`", *cells(mode)] for mode in Mode if Stage.QDISC not in mode.row.stages)
    return Table(headings, rows, f"one run of {options.seconds} s")


def gigabit(options: Options) -> Table:
    """No run is repeated, since what is asked is how often one is valid."""
    settings = ["link.rate=1 Gb/s", "link.queue=6 MB", f"traffic.duration={options.seconds}s"]

    def row(seed: int) -> Row:
        scenario = load_scenario("meo-320", [*settings, f"traffic.seed={seed}"])
        run = run_experiment(scenario, Mode("tunnel"))
        late = (run.host.lateness_p50_s, run.host.lateness_p99_s)
        return [
            str(seed),
            "yes" if run.valid else f"no: {run.faults[0]}",
            f"{run.goodput_bps / 1e6:.0f}",
            f"{run.host.cpu_cores:.2f}",
            ", ".join(f"{(time_s or 0) * 1e3:.1f}" for time_s in late),
        ]

    headings = ["seed", "valid", "goodput, Mb/s", "host cores", "lateness, p50 and p99, ms"]
    return Table(headings, map(row, (1, 2, 3)), f"runs of {options.seconds} s")


SECTIONS = {"channels": channels, "modes": modes, "gigabit": gigabit}

if __name__ == "__main__":
    parser = page.arguments(__doc__, SECTIONS)
    parser.add_argument("--seconds", type=int, default=20, help="the length of each run")
    page.run(__file__, SECTIONS, parser.parse_args())
