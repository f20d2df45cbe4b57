"""Real TCP through a BMv2 of the testbed's own."""

from contextlib import closing

import pytest
from pyroute2 import IPRoute

from burette.errors import BuretteError
from burette.experiments.tcp import run_experiment
from burette.settings.loading import load_scenario
from burette.settings.modes import Mode
from burette.testbed.bmv2 import running_bmv2
from burette.testbed.namespaces import Namespace

pytestmark = pytest.mark.bmv2

BRIEF = ["titrator.target=bmv2", "traffic.duration=1s", "traffic.channels=0", "link.delay=10ms"]


def test_a_link_that_drops_nothing_gets_no_repair():
    # TCP cannot fill this queue in a second, and no machine is so slow as to miss this tolerance.
    roomy = ["link.rate=2 Mb/s", "link.queue=400 kB", "link.up.queue=100 kB"]
    roomy += ["titrator.timeout=100ms", "host.tolerance=10s"]
    run = run_experiment(load_scenario("geo-16", [*BRIEF, *roomy]), Mode.TITRATED)
    switch = run.counters["down.titrator"]
    assert run.faults == []
    assert run.goodput_bps > 0
    assert switch["repair_dropped_refused_packets"] > 0
    assert run.repair_ratio == 0


def test_adaptive_mode_queues_in_the_switch_and_follows_a_rate_that_it_is_told(tmp_path):
    scenario = tmp_path / "falling.toml"
    scenario.write_text(
        'base = "geo-16"\nadaptive.rate = "told"\n'
        'link = {rate = "8 Mb/s", queue = "60 kB", schedule = [{at = "0 s", rate = "2 Mb/s"}]}\n'
    )
    settings = [*BRIEF, "traffic.duration=4s", "traffic.warmup=1s", "host.tolerance=10s"]
    run = run_experiment(load_scenario(scenario, settings), Mode.ADAPTIVE)
    assert (run.faults, run.warnings, run.repair_ratio) == ([], [], 0)
    assert run.counters["down.titrator"]["expressed_packets"] > 0
    assert run.goodput_bps > 0
    # The modem would overflow if the switch kept to 8 Mb/s.
    assert run.counters["down.link"]["dropped_overflow_packets"] == 0


def test_a_run_in_which_bmv2_is_late_is_invalid():
    run = run_experiment(load_scenario("meo-320", [*BRIEF, "host.tolerance=1us"]), Mode.TITRATED)
    assert not run.valid
    assert any("BMv2 fell behind" in fault for fault in run.faults)


def test_bmv2_is_not_started_where_others_could_reach_it():
    with closing(Namespace()) as namespace, namespace.entered():
        with IPRoute() as routes:
            routes.addr("add", index=1, address="192.0.2.1", prefixlen=32)
        with pytest.raises(BuretteError, match="no IP address"), running_bmv2({}):
            pass
