"""The contenders that bench/changing_bench.py sets up, and the table that it makes of them."""

from argparse import Namespace
from importlib import import_module

import pytest
from support import ROOT

from burette.errors import BuretteError
from burette.experiments.sweep.folder import PlannedPoint, Record
from burette.reports.study import Group
from burette.settings.sweep import load_sweep


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")
    return import_module("changing_bench")


def rivals(bench, folder, *links):
    file = bench.write_sweep("rivals", Namespace(link=links, traces=folder, out=folder))
    return {point.case: point.scenario for point in load_sweep(file).points}


def test_the_rivals_are_sized_from_the_schedule_and_keep_its_rates(bench, tmp_path):
    # 55 s at 16, 10 s at 12, 10 s at 9 and 45 s at 6 Mb/s make 11.33. Its BDP is 935 kB.
    found = rivals(bench, tmp_path, "geo-fades")
    names = ["bare path", "`plain`, 1403 kB", "`cake`, lowest: 6 Mb/s", "`cake`, mean: 11.3 Mb/s"]
    assert list(found) == [f"GEO fades: {name}" for name in names]
    bare, _, lowest, _ = found.values()
    assert (lowest.link.rate, lowest.link.up.rate) == (6e6, 6e6)
    assert lowest.link.timetable == lowest.link.up.timetable == bare.link.timetable


def test_the_quarter_is_the_preset_with_a_quarter_of_its_rates_and_queues(bench, tmp_path):
    found = rivals(bench, tmp_path, "leo-100", "leo-100-quarter")
    whole = found["leo-100: bare path"]
    quarter = found["leo-100 at a quarter: `cake`, lowest: 15 / 3.75 Mb/s"]
    for way, direction in whole.directions.items():
        steps = direction.timetable.steps
        expected = [(at, c._replace(rate=c.rate / 4, queue=c.queue / 4)) for at, c in steps]
        assert list(quarter.directions[way].timetable.steps) == expected


def test_only_the_two_minutes_of_lagos_play_and_each_way_has_its_own_rates(bench, tmp_path):
    def down_mbps(second):
        return 50 if 2410 <= second < 2425 else 130 if 2400 <= second < 2520 else 1

    rows = (f"5,{down_mbps(s)},80,80,0,0,{1000 * s}\n" for s in range(2600))
    (tmp_path / "lagos.csv").write_text("".join(rows))
    assert list(rivals(bench, tmp_path, "lagos-fifth"))[2:] == [
        "Lagos at a fifth: `cake`, lowest: 10 / 1 Mb/s",
        "Lagos at a fifth: `cake`, mean: 24 / 1 Mb/s",
    ]
    (tmp_path / "lagos.csv").write_text("<html>")
    with pytest.raises(BuretteError, match="is not Starlink-Emulator's table"):
        rivals(bench, tmp_path, "lagos-fifth")


def test_a_link_without_its_trace_is_skipped_by_name(bench, tmp_path, capsys):
    assert all(case.startswith("leo-100") for case in rivals(bench, tmp_path, "leo-100", "leocc"))
    assert "Skipped leocc: it needs bw_example.txt and delay_example.txt" in capsys.readouterr().err


def test_goodput_is_a_share_of_the_told_gateways_on_the_same_link(bench):
    def group(case, mode, mbps):
        scenario = {"traffic": {"bulk": mbps > 0}}
        point = PlannedPoint(case=case, axes=(), base="", mode=mode, scenario=scenario)
        run = {"goodput_bps": mbps * 1e6, "call_delay_p95_s": 0.35, "up_call_delay_p95_s": 0.33}
        run |= {"call_loss_ratio": 0.01, "up_call_loss_ratio": 0}
        return Group(
            point, 1, [Record(key="k", attempt=1, mode=mode, seed=1, scenario={}, run=run)], []
        )

    groups = [
        group("A: bare path", "plain", 0),
        group("A: `cake`", "cake", 6),
        group("B: `cake`", "cake", 6),
        group("A: `tunnel`, told the rate", "tunnel", 8),
        group("A: `adaptive`, told nothing", "adaptive", 9),
        group("A: `adaptive`, told the rate", "adaptive", 10),
    ]
    rows = list(bench.rows(groups))
    assert rows[0] == ["A", "bare path", "-", "-", "350, 330", "1.00, 0.00"]
    assert [row[3] for row in rows[1:]] == ["75%", "100%", "90%", "100%", "-"]
