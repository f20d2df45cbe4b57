"""The link test: what it says of right links, wrong links and TBF."""

import subprocess
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import page
from attempts import INVALID, first_valid
from page import UNMEASURED, Options, Row, Table

from burette.devices.host import Host
from burette.devices.link import LinkConfig
from burette.experiments.linktest.emulated import record_downlink, record_emulated
from burette.experiments.linktest.judge import judge
from burette.experiments.linktest.plan import Plan, plan_test
from burette.experiments.linktest.recording import Recording
from burette.experiments.linktest.results import Judgement, Verdict
from burette.experiments.validity import counter_faults, lateness_faults
from burette.settings.loading import load_scenario
from burette.settings.scenario import Scenario
from burette.settings.units import nanoseconds
from burette.testbed.blocks import link_config
from burette.testbed.isolation import run_isolated
from burette.testbed.network import HOST_INTERFACE, ISLAND, WORLD, host_pair
from burette.testbed.terrestrial import delay_line_config

Tests = dict[str, Callable[[], Judgement]]

PRESETS = ("geo-8", "geo-16", "geo-32", "geo-64", "meo-32", "meo-64", "meo-160", "meo-320")
ETHERNET_HEADER_BYTES = 14
COLUMNS: dict[str, Callable[[Judgement], str]] = {
    "rate, Mb/s": lambda judged: _figure(judged.measured.rate_bps, 1e6, 3),
    "round trip, ms": lambda judged: _figure(judged.measured.rtt_s, 1e-3, 2),
    "queue, kB": lambda judged: _figure(judged.measured.queue_bytes, 1e3, 1),
}
BRIEF = ("rate, Mb/s", "queue, kB")


def emulated(name: str, *settings: str) -> Judgement:
    scenario = load_scenario(name, settings)
    plan = plan_test(scenario)
    return judge(plan, record_emulated(plan, scenario)[0])


def built(scenario: Scenario, links: Sequence[LinkConfig], tbf: str = "") -> Judgement:
    """Tests a row of links, behind a TBF if one is given, as if it were the scenario's link."""
    # The worker finds the job by its module's name, which must not be __main__.
    from linktest_bench import record_built

    plan = plan_test(scenario)
    return judge(plan, run_isolated(partial(record_built, plan, scenario, links, tbf)))


def record_built(
    plan: Plan,
    scenario: Scenario,
    links: Sequence[LinkConfig],
    tbf: str,
    _report: Callable[[None], None],
) -> Recording:
    with host_pair(scenario) as network, Host() as host:
        names = [f"down{number}" for number in range(len(links))]
        for name, link in zip(names, links, strict=True):
            host.add_link(name, link)
        host.add_link("up", link_config(scenario.link.up, seed=1))
        host.add_path("down", names, (WORLD.interface, ISLAND.interface), ring_frames=8192)
        host.add_path("up", ["up"], (ISLAND.interface, WORLD.interface))
        host.start(slack_ns=nanoseconds(scenario.host.slack), patience_ns=0)
        if tbf:
            with network.world.entered():
                command = f"tc qdisc add dev {HOST_INTERFACE} root tbf {tbf}"
                subprocess.run(command.split(), check=True)
        recording = record_downlink(plan, network)
        faults = lateness_faults(host.take_histogram("lateness"), scenario.host.tolerance)
        faults += counter_faults({"down": host.path_counters("down")})
    return replace(recording, faults=(*faults, *recording.faults))


def emulator(_options: Options) -> Table:
    tests: Tests = {
        f"`{name}`, {load_scenario(name).link.queue / 1e3:,.0f} kB": partial(emulated, name)
        for name in PRESETS
    }
    for queue_kb in (120, 6250, 31250):
        settings = ("link.rate=1Gb/s", f"link.queue={queue_kb} kB")
        tests[f"1 Gb/s, 250 ms, {queue_kb:,} kB"] = partial(emulated, "geo-16", *settings)
    for rate in ("5 Gb/s", "10 Gb/s"):
        fast = (f"link.rate={rate}", "link.delay=5 ms", "link.queue=6 MB")
        tests[f"{rate}, 5 ms, 6,000 kB"] = partial(emulated, "geo-16", *fast)
    return _table(tests, list(COLUMNS))


def wrong(_options: Options) -> Table:
    scenario = load_scenario("geo-16")
    right = link_config(scenario.link, seed=1)
    faults = {
        "rate 5% low": [replace(right, rate_bps=15.2e6)],
        "rate 5% high": [replace(right, rate_bps=16.8e6)],
        "queue 20% small": [replace(right, queue_bytes=96_000)],
        "queue 20% large": [replace(right, queue_bytes=144_000)],
        "a second 120 kB buffer ahead, at 24 Mb/s": [
            replace(right, rate_bps=24e6, delay_ns=0),
            right,
        ],
        "a burst allowance of 15 kB": [replace(right, burst_bytes=15_000)],
    }
    return _table({name: partial(built, scenario, links) for name, links in faults.items()}, BRIEF)


def tbf(_options: Options) -> Table:
    page.require("tc")
    tests: Tests = {}
    # The typical burst is the least that tc-tbf(8) advises, rate / HZ, at HZ = 250.
    for name in ("geo-16", "meo-320"):
        scenario = load_scenario(name, [f"link.overhead={ETHERNET_HEADER_BYTES}B"])
        link = scenario.link
        terrestrial = delay_line_config(scenario, "down", scenario.world.delay, 1)
        delay_line = replace(terrestrial, delay_ns=nanoseconds(link.delay))
        for burst_bytes in (round(link.rate / 8 / 250), 1540):
            options = f"rate {link.rate:.0f}bit limit {link.queue} burst {burst_bytes}"
            test = partial(built, scenario, [delay_line], options)
            tests[f"`{name}`, TBF with a burst of {burst_bytes:,} B"] = test
    return _table(tests, BRIEF)


def _table(tests: Tests, columns: Sequence[str]) -> Table:
    def rows() -> Iterator[Row]:
        for name, test in tests.items():
            if judged := first_valid(test):
                yield [name, *(COLUMNS[column](judged) for column in columns), _verdict(judged)]
            else:
                yield [name, *[UNMEASURED] * len(columns), INVALID]

    return Table(["link", *columns, "stages"], rows())


def _figure(value: float | None, unit: float, digits: int) -> str:
    return f"{value / unit:,.{digits}f}" if value else UNMEASURED


def _verdict(judged: Judgement) -> str:
    parts = []
    for verdict, words in ((Verdict.FAIL, "fails"), (Verdict.CANNOT_JUDGE, "cannot judge")):
        if stages := [str(stage.stage) for stage in judged.stages if stage.verdict == verdict]:
            parts.append(f"{words} {' and '.join(stages)}")
    return "; ".join(parts) or "passes all"


SECTIONS = {"emulator": emulator, "wrong": wrong, "tbf": tbf}

if __name__ == "__main__":
    page.run(__file__, SECTIONS, page.arguments(__doc__, SECTIONS).parse_args())
