"""`burette tunnel` between real interfaces, in private namespaces."""

import base64
import json
import os
import subprocess
from functools import partial

import live_tunnel
import pytest
from prometheus_client.parser import text_string_to_metric_families
from support import BURETTE, descendants, stop_insistently, wait_until

from burette.testbed.isolation import run_isolated

pytestmark = [
    pytest.mark.realtime,
    pytest.mark.skipif(
        not os.access("/dev/net/tun", os.R_OK | os.W_OK),
        reason="this user cannot open /dev/net/tun",
    ),
]

TIMESTAMP_OPTION_BYTES = 12
LONGEST_BATCH_PACKETS = 64  # the kernel may count a dropped batch once


@pytest.fixture(scope="module", params=[4, 6], ids=["over-ipv4", "over-ipv6"])
def carried(request, tmp_path_factory):
    job = partial(live_tunnel.carry, tmp_path_factory.mktemp("carry"), request.param)
    return run_isolated(job) | {"overhead": {4: 20, 6: 40}[request.param] + 8 + 12 + 16}


@pytest.fixture(scope="module")
def operated(tmp_path_factory):
    return run_isolated(partial(live_tunnel.operate, tmp_path_factory.mktemp("operate")))


def test_tcp_of_both_versions_crosses_intact_with_a_clamped_mss(carried):
    mtu = 1500 - carried["overhead"]
    room = mtu - 20 - TIMESTAMP_OPTION_BYTES
    assert carried["mtu"] == mtu
    assert carried["transfers"] == [(True, room - 20), (True, room - 40)]


def test_at_full_speed_the_tunnel_loses_nothing_that_it_does_not_count(carried):
    for sender, receiver in carried["counters"]:
        counted = sender["outer.dropped_send_buffer"]
        counted += receiver["outer.dropped_receive_buffer"] * LONGEST_BATCH_PACKETS
        assert sender["inner.accepted_packets"] > 2 * 20_000_000 / carried["mtu"]
        assert sender["inner.accepted_packets"] - receiver["inner.delivered_packets"] <= counted
        assert receiver["inner.dropped_refused"] == receiver["channel.dropped_forged"] == 0


def test_a_packet_that_is_too_big_gets_its_reply(carried):
    assert carried["learned"] == [carried["mtu"]] * 2


def test_a_narrower_path_lowers_the_mtu_and_nothing_is_fragmented(carried):
    mtu = 1400 - carried["overhead"]
    assert carried["narrow_mtu"] == mtu
    assert carried["narrow_transfer"] == (True, mtu - 60 - TIMESTAMP_OPTION_BYTES)
    assert carried["router_fragments"] == carried["island_fragments"] == 0


def test_a_wrong_key_passes_nothing_and_both_logs_say_so(operated):
    assert not operated["wrong_key"]["up"]
    assert operated["wrong_key"]["counters"]["inner.delivered_packets"] == 0
    assert "Refused a handshake from 198.51.100.2:7373: wrong key" in operated["public"]
    assert "No answer from 192.0.2.2:7373" in operated["public"]


def test_each_end_comes_back_from_sigkill(operated):
    assert operated["after_restarts"]


def test_no_key_shows_in_a_log_a_metric_or_a_command_line(operated):
    for key in operated["keys"]:
        assert key[:16] not in operated["public"]
        assert base64.b64decode(key).hex()[:16] not in operated["public"]


def test_rate_and_code_change_by_command_and_by_reload(operated):
    assert operated["set"].stdout == "burette0 now has code 30+5, titrated at 50 Mb/s.\n"
    assert "coding.port cannot change" in operated["refused"].stderr
    assert "burette0 is up" in operated["view"]
    assert "code 30+7, titrated at 50 Mb/s" in operated["view"]
    assert operated["after_changes"]


def test_another_user_may_not_control_the_tunnel(operated):
    if operated["stranger"] is None:
        pytest.skip("only root can become another user")
    assert operated["stranger"] == "Only root and the tunnel's own user may control it."


def test_metrics_are_served_on_loopback_alone(operated):
    families = text_string_to_metric_families(operated["metrics"])
    values = {sample.name: sample.value for family in families for sample in family.samples}
    assert (values["burette_up"], values["burette_rate_bits_per_second"]) == (1, 50e6)
    assert values["burette_titrator_source_forwarded_bytes_total"] > 100_000
    assert [line.split()[3] for line in operated["listeners"].splitlines()] == ["127.0.0.1:9373"]


def test_repeated_stops_end_the_tunnel_and_its_live_view_in_good_order(operated):
    assert operated["ending"] == (0, False, False)
    assert operated["viewer_ending"] == (0, b"")


def test_a_soak_that_is_stopped_at_once_still_gives_its_verdict(tmp_path):
    command = [BURETTE, "soak", "--rate=1Mb/s", "--json"]
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as soak:
        wait_until(lambda: descendants(soak.pid))
        stop_insistently(soak.pid)
        assert json.load(soak.stdout)["passed"]
    assert soak.returncode == 0
    assert not list(tmp_path.iterdir())


def test_adaptive_mode_takes_a_new_ceiling(tmp_path):
    intact, status = run_isolated(partial(live_tunnel.adapt, tmp_path))
    assert intact == [True, True]
    assert status["adaptive"]
    assert 0 < status["rate_bps"] <= 80e6  # a busy machine may be the slower
    assert status["counters"]["titrator.expressed_packets"] > 0


@pytest.mark.parametrize("mode", ["titrated", "adaptive"])
def test_a_short_soak_passes(burette, mode):
    result = burette("soak", "--duration=6s", "--rate=20Mb/s", f"--mode={mode}", "--json")
    report = json.loads(result.stdout)
    assert (result.returncode, report["faults"]) == (0, [])
    assert report["restarts"] > 0
    assert report["delivered_packets"] > 0
