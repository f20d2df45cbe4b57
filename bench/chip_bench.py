"""Real TCP through the Verilog of the chip's coder, beside the host's kernels."""

from collections.abc import Iterator
from statistics import mean

import page
from attempts import first_valid
from page import UNMEASURED, Options, Row, Skipped, Table

from burette import Mode, load_scenario, run_experiment
from burette.errors import BuretteError
from burette.testbed import _chip

PATH = ["link.loss=2%", "coding.generation=30", "coding.repair=6", "traffic.channels=0"]
PATH += ["host.tolerance=20ms"]  # to simulate a recovery takes a few milliseconds
CODERS = {
    "Verilog": "coding.target=rtl",
    "host, at once": "coding.delivery=at-once",
    "host, in order": "coding.delivery=in-order",
}


def goodput_bps(coder: str, rate_mbps: float, options: Options) -> float | None:
    def once(seed: int) -> float | None:
        settings = [f"link.rate={rate_mbps}Mb/s", f"traffic.duration={options.seconds}s"]
        scenario = load_scenario(options.preset, [*PATH, *settings, f"traffic.seed={seed}", coder])
        run = first_valid(lambda: run_experiment(scenario, Mode.CODED))
        return run.goodput_bps if run else None

    runs = [once(seed) for seed in range(1, options.seeds + 1)]
    return mean(filter(None, runs)) if all(runs) else None


def tcp(options: Options) -> Table:
    try:
        _chip.library()
    except BuretteError:
        raise Skipped("it needs the Verilog of `make hls-open`") from None

    def rows() -> Iterator[Row]:
        for rate_mbps in options.rates:
            rates = (goodput_bps(coder, rate_mbps, options) for coder in CODERS.values())
            yield [f"{rate_mbps:g}", *(f"{bps / 1e6:.2f}" if bps else UNMEASURED for bps in rates)]

    note = f"`{options.preset}`; means of {options.seeds} runs of {options.seconds} s"
    return Table(["link, Mb/s", *(f"{name}, Mb/s" for name in CODERS)], rows(), note)


SECTIONS = {"tcp": tcp}

if __name__ == "__main__":
    parser = page.arguments(__doc__, SECTIONS)
    parser.add_argument("--preset", default="meo-32", help="for the link's delay and queue")
    parser.add_argument("--rates", type=float, nargs="+", default=[4, 8], metavar="MBPS")
    parser.add_argument("--seconds", type=int, default=20, help="the length of each run")
    parser.add_argument("--seeds", type=int, default=2)
    page.run(__file__, SECTIONS, parser.parse_args())
