"""Each fault raises its own alert and no other, and all queries ask for what a tunnel exports."""

import json
import os
import re
import shutil
import subprocess
from functools import partial

import pytest
from promises import tunnel_outputs
from support import ROOT

from burette.testbed.isolation import run_isolated

RULES = ROOT / "deploy/alerts.yml"
DASHBOARD = json.loads((ROOT / "deploy/dashboard.json").read_text())
QUERIES = [target["expr"] for panel in DASHBOARD["panels"] for target in panel["targets"]]
ALERTS = set(re.findall(r"- alert: (\w+)", RULES.read_text()))
MINUTES = 90

needs_promtool = pytest.mark.skipif(
    not shutil.which("promtool"), reason="promtool, which comes with Prometheus, is not on PATH"
)


def steady(value):
    return f"{value}+0x{MINUTES}"


def rising(per_second):
    return f"0+{60 * per_second}x{MINUTES}"


def metrics_in(text):
    return set(re.findall(r"\bburette_\w+", text))


ENDED = "1+0x9 stale"
BUSY = dict.fromkeys(metrics_in(RULES.read_text()), steady(0)) | {
    "burette_up": steady(1),
    "burette_reload_ok": steady(1),
    "burette_inner_accepted_packets_total": rising(1000),
    "burette_inner_delivered_packets_total": rising(1000),
    "burette_governor_echoed_packets_total": rising(1000),
}
IDLE = {name: steady(5000) for name in BUSY if name.endswith("_total")}
ALL_LOST = {"burette_governor_measured_loss_ppm": steady(10**6)}
STRANGER = {"burette_channel_dropped_wrong_key_total": rising(1)}
SILENT = {"burette_up": steady(0)}


def losing(per_second, of=1000):
    return {
        "burette_governor_lost_packets_total": rising(per_second),
        "burette_governor_echoed_packets_total": rising(of),
    }


# How the tunnel `north` differs from a busy and healthy one, and what that raises.
TUNNEL_CASES = {
    "healthy": ({}, []),
    "idle, with its last figures": (IDLE | ALL_LOST, []),
    "killed beside another": (dict.fromkeys(BUSY, ENDED), ["TunnelGone"]),
    "killed and back": ({"burette_up": "1+0x9 stale _x9 1+0x70"}, []),
    "silent peer": (SILENT | ALL_LOST, ["PeerSilent"]),
    "silent for a moment": ({"burette_up": f"1+0x{MINUTES - 1} 0"}, []),
    "deaf peer": (ALL_LOST, ["PeerDeaf"]),
    "one restart": ({"burette_channel_peer_restarts_total": "0+0x80 1+0x9"}, []),
    "many restarts": ({"burette_channel_peer_restarts_total": "0+1x90"}, ["PeerRestarting"]),
    "bad file": ({"burette_reload_ok": steady(0)}, ["ReloadFailed"]),
    "rotating": ({"burette_channel_holds_old_key": "0+0x60 1+0x29"}, []),
    "half rotated": ({"burette_channel_holds_old_key": steady(1)}, ["KeyRotationUnfinished"]),
    "stranger": (STRANGER, []),
    "wrong key": (STRANGER | SILENT, ["PeerSilent", "WrongKey"]),
    "loop": ({"burette_inner_dropped_own_total": rising(1)}, ["RoutingLoop"]),
    "loop for a moment": ({"burette_inner_dropped_own_total": "0+0x86 9+0x3"}, []),
    "narrow path": ({"burette_channel_split_packets_total": rising(5)}, ["PathTooNarrow"]),
    "4% lost": (losing(40), []),
    "6% lost": (losing(60), ["LinkLossy"]),
    "half of a trickle lost": (losing(1, of=2), []),
    "0.5% not repaired": ({"burette_decoder_unrecovered_packets": rising(5)}, []),
    "2% not repaired": ({"burette_decoder_unrecovered_packets": rising(20)}, ["LossNotRepaired"]),
    "slow reader": ({"burette_inner_dropped_queue_total": rising(5)}, ["HostDropping"]),
    "full sender": ({"burette_outer_dropped_send_buffer_total": rising(5)}, ["HostDropping"]),
    "full receiver": ({"burette_outer_dropped_receive_buffer_total": rising(5)}, ["HostDropping"]),
    "full qdisc": ({"burette_outer_dropped_queue_total": rising(5)}, ["InterfaceDropping"]),
}
# The scrape's own `up`, when no tunnel's series is left.
SCRAPE_CASES = {"1+0x9 0+0x80": "Unreachable", ENDED: "NotScraped"}


def promtool(*arguments):
    done = subprocess.run(["promtool", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def rule_test(name, up, tunnels, firing):
    """`firing` has the labels of every alert that fires in the last minute."""
    target = 'job="burette", instance="hub"'
    series = {f"up{{{target}}}": up} | {
        f'{metric}{{{target}, interface="{interface}"}}': values
        for interface, metrics in tunnels.items()
        for metric, values in metrics.items()
    }
    return {
        "name": name,
        "interval": "1m",
        "input_series": [{"series": key, "values": values} for key, values in series.items()],
        "promql_expr_test": [
            {
                "expr": 'count by (alertname, interface) (ALERTS{alertstate="firing"})',
                "eval_time": f"{MINUTES}m",
                "exp_samples": [{"labels": f"{{{labels}}}", "value": 1} for labels in firing],
            }
        ],
    }


@needs_promtool
def test_each_fault_raises_its_alert_and_no_other(tmp_path):
    tests = [
        rule_test(
            name,
            steady(1),
            {"north": BUSY | changes, "south": {"burette_up": steady(1)}},
            [f'alertname="Burette{alert}", interface="north"' for alert in alerts],
        )
        for name, (changes, alerts) in TUNNEL_CASES.items()
    ] + [
        rule_test(alert, up, {"north": dict.fromkeys(BUSY, ENDED)}, [f'alertname="Burette{alert}"'])
        for up, alert in SCRAPE_CASES.items()
    ]
    (file := tmp_path / "t.yml").write_text(
        json.dumps({"rule_files": [str(RULES)], "tests": tests})
    )
    promtool("check", "rules", "--lint-fatal", RULES)
    promtool("test", "rules", file)


def test_every_alert_is_tried_and_in_the_manual():
    tried = {alert for _, alerts in TUNNEL_CASES.values() for alert in alerts}
    assert {f"Burette{alert}" for alert in (*tried, *SCRAPE_CASES.values())} == ALERTS
    page = (ROOT / "docs/reference/monitoring.md").read_text()
    assert set(re.findall(r"^\| `(Burette\w+)`", page, re.M)) == ALERTS


@needs_promtool
def test_the_dashboards_queries_parse_and_follow_its_variables(tmp_path):
    for query in QUERIES:
        chosen = query.count('{instance=~"$instance", interface=~"$interface"}')
        assert chosen == query.count("burette_"), query
    rules = [
        {"record": f"query_{number}", "expr": re.sub(r"\$__\w+", "5m", query)}
        for number, query in enumerate(QUERIES)
    ]
    (file := tmp_path / "r.yml").write_text(json.dumps({"groups": [{"name": "a", "rules": rules}]}))
    promtool("check", "rules", file)


@pytest.mark.realtime
@pytest.mark.skipif(
    not os.access("/dev/net/tun", os.R_OK | os.W_OK), reason="this user cannot open /dev/net/tun"
)
def test_a_tunnel_exports_every_metric_that_is_asked_for():
    folder = ROOT / "controlplane/tests/promises/recorded/5e53abd"  # for a key and a scenario
    samples = run_isolated(partial(tunnel_outputs.outputs, folder))["adaptive"]["metrics"]
    asked = metrics_in(RULES.read_text() + json.dumps(DASHBOARD))
    assert asked - metrics_in(" ".join(samples)) == set()
