"""A sweep's CSV in pandas, and its report in a browser. The figures are made up."""

import csv
import json
import shutil

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from burette.errors import BuretteError
from burette.experiments.results import Results, Run
from burette.experiments.sweep.folder import store
from burette.experiments.sweep.plan import make_plan
from burette.experiments.sweep.session import resumed
from burette.experiments.sweep.worker import blank_record
from burette.reports.page.render import save_report
from burette.reports.study import load_study
from burette.reports.tidy import save_tables, save_timeline
from burette.settings.loading import load_scenario
from burette.settings.sweep import load_sweep

NAME = '=1+1;=2</script><img src=x onerror="document.title=1">{{7*7}} é'
CASE = "@<b>bold</b> &amp; <a href='x'>link</a>"
SWEEP = f"""\
name = {json.dumps(NAME)}
base = "geo-16"
modes = ["titrated"]
seeds = 4
grid.traffic.channels = [5, 2]

[[case]]
name = {json.dumps(CASE)}
"""
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]


def made_up(mode, mbps, faults=()):
    rates = {"goodput_bps": mbps * 1e6, "bulk_goodput_bps": 1e6, "rtt_p50_s": 0.5, "probes_lost": 0}
    lateness = dict.fromkeys(("lateness_p50_s", "lateness_p99_s", "lateness_max_s"))
    return Run(
        **rates,
        **dict.fromkeys(("data_delay_p50_s", "data_delay_p95_s", "data_delay_p99_s"), 0.3),
        **dict.fromkeys(("repair_ratio", "repair_bytes", "probes_sent", "failed_flows"), 0),
        mode=mode,
        valid=not faults,
        faults=faults,
        duration_s=2,
        bulk_rate_bps=1e6,
        utilisation=0.5,
        rtt_p95_s=0.6,
        completed_flows=9,
        link_bytes={"goodput": 300, "idle": 100},
        completion=[{"least_bytes": 1, "below_bytes": 1000, "flows": 9, "p50_s": 1, "p95_s": 2}],
        host={"cpu_cores": 0, "peak_memory_bytes": 0, "real_time_priority": True, **lateness},
        counters={},
        timeline=[{"end_s": n, "queue_bytes": 1000 * n, **rates} for n in (1, 2)],
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Seeds 1 to 3 get seed x channels Mb/s, and seed 4 is invalid."""
    folder = tmp_path_factory.mktemp("sweep")
    (folder / "s.toml").write_text(SWEEP, encoding="utf-8")
    sweep = load_sweep(str(folder / "s.toml"))
    with resumed(sweep, plan := make_plan(sweep), folder, retries=0):
        for task in plan.tasks:
            record, traffic = blank_record(task, 1), task.scenario.traffic
            faults = ["<i>late"] * (traffic.seed == 4)
            record.run = made_up(task.mode, traffic.seed * traffic.channels, faults).model_dump()
            store(folder, record)
    study = load_study(folder)
    save_tables(study, folder)
    save_timeline(study, folder)
    save_report(study, folder / "report.html")
    return folder


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("The report's tests need chromium on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def opened(browser):
    """Afterwards, checks that the page raised no error and asked for nothing."""
    page = browser.new_page(offline=True, viewport={"width": 360, "height": 740})
    page.set_default_timeout(120_000)
    complaints = []
    page.on("pageerror", complaints.append)
    page.on("console", lambda note: note.type == "error" and complaints.append(note.text))
    page.on("request", lambda ask: ask.url.endswith("report.html") or complaints.append(ask.url))

    def open_report(path):
        page.goto(path.as_uri())
        page.wait_for_selector("#tradeoff .point", state="attached")
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        return page

    yield open_report
    page.close()
    assert not complaints


def test_pandas_reads_the_tables_as_numbers_in_base_units(folder):
    runs = pd.read_csv(folder / "runs.csv")
    assert dict(runs.groupby("traffic.channels").goodput_bps.mean()) == {2: 4e6, 5: 10e6}
    settings = runs[["link.rate_bps", "link.delay_s", "link.queue_bytes", "coding.pace"]]
    assert settings.drop_duplicates().to_numpy().tolist() == [[16e6, 0.25, 120e3, 1.1]]
    assert list(pd.read_csv(folder / "timeline.csv").queue_bytes) == [1000, 2000] * 6
    assert pd.read_csv(folder / "completion.csv").flows.sum() == 6 * 9
    assert list(pd.read_csv(folder / "invalid.csv").seed) == [4, 4]
    assert pd.read_csv(folder / "commands.csv").empty


@pytest.mark.parametrize("table", ["runs", "summary", "timeline", "completion", "invalid"])
def test_a_name_is_no_formula(folder, table):
    with (folder / f"{table}.csv").open(encoding="utf-8", newline="") as file:
        assert {(r["name"], r["case"]) for r in csv.DictReader(file)} == {
            ("'" + NAME.replace(";=", ";'="), f"'{CASE}")
        }


def test_the_report_draws_the_results_offline_and_keeps_names_as_text(folder, opened):
    page = opened(folder / "report.html")
    assert (page.title(), page.inner_text("h1")) == (f"{NAME} · Burette", NAME)
    assert page.inner_text("#legend .family") == CASE
    assert page.locator("img, #legend b, #results b").count() == 0
    assert "<i>late" in page.inner_text("#invalid")

    (trace,) = page.evaluate("document.getElementById('goodput').data")
    assert (trace["x"], trace["y"], trace["error_y"]["array"]) == ([2, 5], [4, 10], [2, 5])
    assert page.evaluate("document.getElementById('queue-time').data[0].y") == [1, 2]
    assert page.inner_text("#bytes .value") == "75.0% goodput"
    for chart in ("goodput", "bulk", "rtt", "utilisation", "tradeoff"):
        assert page.locator(f"#{chart} .point").count() == 2
    for chart in ("queue-time", "rtt-time", "goodput-time", "completion"):
        assert page.locator(f"#{chart} .scatterlayer .trace").count() == 1

    page.evaluate("Plotly.Fx.hover('goodput', [{curveNumber: 0, pointNumber: 0}])")
    assert CASE in page.text_content("#goodput .hovertext")
    page.select_option("#view", "2 channels")
    assert f"{CASE}, 2 channels" in page.inner_text("#bytes .row")
    page.select_option("#tradeoff-view", "5 channels")
    assert page.locator("#tradeoff .point").count() == 1
    page.click("#legend button[aria-pressed]")
    assert page.locator(".point, .row").count() == 0


def test_a_single_run_has_a_report_too(opened, tmp_path):
    runs = [made_up("plain", 3), made_up("coded", 7, ["<i>late"]), made_up("pep", 5)]
    Results(scenario=load_scenario("geo-16").model_dump(mode="json"), runs=runs).save(tmp_path)
    save_report(load_study(tmp_path), tmp_path / "report.html")
    page = opened(tmp_path / "report.html")
    assert page.locator("#goodput span").all_inner_texts() == ["plain", "3.00", "pep", "5.00"]
    assert "<i>late" in page.inner_text("#invalid")


def test_a_folder_without_results_is_named(tmp_path):
    with pytest.raises(BuretteError, match="absent holds neither"):
        load_study(tmp_path / "absent")
