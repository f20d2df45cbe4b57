"""Goodput, queue and round-trip time over the measured period, for each valid run."""

import textwrap
from pathlib import Path

from burette.experiments.results import Run
from burette.reports.table import describe
from burette.settings.modes import Mode
from burette.settings.scenario import Scenario

PLOT_FILE = "plot.png"


def save_plot(scenario: Scenario, runs: list[Run], folder: Path) -> None:
    # Imported late: it takes half a second, and starts threads that a new namespace forbids.
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 9), layout="constrained")
    figure.suptitle(textwrap.fill(describe(scenario), 120), parse_math=False, fontsize="medium")
    goodput, queue, rtt, lost = figure.subplots(4, sharex=True, height_ratios=(3, 2, 2, 1))
    if len(scenario.link.all_conditions) == 1:
        goodput.axhline(scenario.link.rate / 1e6, color="gray", linestyle=":", label="link rate")
        queue.axhline(scenario.link.queue / 1e3, color="gray", linestyle=":")
    for run in runs:
        color = f"C{list(Mode).index(run.mode)}"
        if not run.valid:
            goodput.plot([], [], color=color, label=f"{run.mode}: invalid, not shown")
            continue
        times = [step.end_s for step in run.timeline]
        rates = [step.goodput_bps / 1e6 for step in run.timeline]
        rtts = [1e3 * (step.rtt_p50_s or float("nan")) for step in run.timeline]
        label = f"{run.mode}: {run.goodput_bps / 1e6:.2f} Mb/s"
        goodput.plot(times, rates, color=color, label=label)
        throughputs = [step.throughput_bps / 1e6 for step in run.timeline]
        goodput.plot(times, throughputs, color=color, linewidth=0.6, alpha=0.6)
        queue.plot(times, [step.queue_bytes / 1e3 for step in run.timeline], color=color)
        rtt.plot(times, rtts, color=color)
        lost.plot(times, [step.probes_lost for step in run.timeline], color=color)
    goodput.set(ylabel="goodput and, thin, throughput, Mb/s", ylim=(0, None))
    queue.set(ylabel="mean queue, kB", ylim=(0, None))
    rtt.set(ylabel="median RTT, ms")
    lost.set(ylabel="probes lost", xlabel="seconds", xlim=(0, max(run.duration_s for run in runs)))
    lost.set_ylim(bottom=0)
    for axes in (goodput, queue, rtt, lost):
        axes.grid(alpha=0.3)
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(folder / PLOT_FILE, dpi=110)
