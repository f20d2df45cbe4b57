"""A small sweep with real TCP, its CSV in pandas, and its report in a browser."""

import csv
import json
import shutil
import signal
import subprocess

import pandas as pd
import psutil
import pytest
from playwright.sync_api import sync_playwright
from support import BURETTE, is_alive, wait_until

from burette.reports.page.render import save_report
from burette.reports.study import load_study

NAME = '=1+1;=2</script><img src=x onerror="document.title=1">{{7*7}} é'
CASE = "@<b>bold</b> &amp; <a href='x'>link</a>"
SWEEP = f"""\
name = {json.dumps(NAME)}
base = "geo-8"
modes = ["titrated"]
seeds = 2
link.delay = "10 ms"
traffic.duration = "1 s"
traffic.warmup = 0
host.tolerance = "10 s"
grid.traffic.channels = [2, 5]

[[case]]
name = {json.dumps(CASE)}

[[case]]
name = "hopeless"
seeds = 1
traffic.channels = 1
host.tolerance = "1 us"
"""
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    room = tmp_path_factory.mktemp("sweep")
    (room / "s.toml").write_text(SWEEP, encoding="utf-8")
    for command in ("sweep s.toml --out out --jobs 3 --retries 0", "report out"):
        subprocess.run([BURETTE, *command.split()], cwd=room, check=True, timeout=300)
    return room / "out"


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
    points = list(zip(runs["traffic.channels"], runs.seed, strict=True))
    assert points == [(2, 1), (2, 2), (5, 1), (5, 2)]
    settings = runs[["link.rate_bps", "link.delay_s", "link.queue_bytes"]].drop_duplicates()
    assert settings.to_numpy().tolist() == [[8e6, 0.01, 100e3]]
    assert runs.goodput_bps.between(0, 16e6).all()
    assert set(pd.read_csv(folder / "timeline.csv").run) == set(runs.run)
    flows = pd.read_csv(folder / "completion.csv").groupby("run").flows.sum()
    assert dict(flows) == dict(zip(runs.run, runs.completed_flows, strict=True))
    assert list(pd.read_csv(folder / "invalid.csv").case) == ["hopeless"]


@pytest.mark.parametrize("table", ["runs", "summary", "timeline", "completion"])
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
    assert "the host fell behind" in page.inner_text("#invalid")

    rates = pd.read_csv(folder / "runs.csv").groupby("traffic.channels").goodput_bps
    (trace,) = page.evaluate("document.getElementById('goodput').data")
    assert trace["x"] == [2, 5]
    assert trace["y"] == pytest.approx(list(rates.mean() / 1e6), rel=1e-4)
    assert trace["error_y"]["array"] == pytest.approx(list(rates.std() / 1e6), rel=1e-4)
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


def test_a_single_run_has_a_report_too(folder, opened, tmp_path):
    record = load_study(folder).groups[0].valid[0]
    runs = [record.run, record.run | {"mode": "plain", "valid": False, "faults": ["<i>late"]}]
    results = {"format": 1, "scenario": record.scenario, "versions": {}, "runs": runs}
    (tmp_path / "results.json").write_text(json.dumps(results))
    save_report(load_study(tmp_path), tmp_path / "report.html")
    page = opened(tmp_path / "report.html")
    shown = float(page.inner_text("#goodput .value"))
    assert shown == pytest.approx(record.run["goodput_bps"] / 1e6, rel=0.01)
    assert "<i>late" in page.inner_text("#invalid")


def test_a_folder_without_results_is_named(burette):
    done = burette("report", "absent")
    assert (done.returncode, done.stderr[:20]) == (1, "absent holds neither")


def test_a_running_sweep_owns_its_folder_and_ends_cleanly(burette, tmp_path):
    arguments = ["sweep", "geo-8", "--mode", "plain", "--set", "traffic.channels=0"]
    with subprocess.Popen([BURETTE, *arguments], cwd=tmp_path, stderr=subprocess.PIPE) as process:
        try:

            def testbed():
                below = psutil.Process(process.pid).children(recursive=True)
                return len(below) >= 3 and below

            started = wait_until(testbed, 120)
            assert "another sweep is running" in burette(*arguments).stderr
            process.send_signal(signal.SIGTERM)
            messages = process.communicate(timeout=120)[1].decode()
        finally:
            process.kill()
    assert (process.returncode, messages.splitlines()[1:]) == (
        130,
        ["Stopped, with 1 of 1 runs to do. Run this again to resume."],
    )
    wait_until(lambda: not any(is_alive(child.pid) for child in started))
