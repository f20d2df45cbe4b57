"""`burette titrate` against a real BMv2, whose tables a second P4Runtime client reads back."""

import asyncio
import json
import os
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from urllib.request import urlopen

import finsy
import pytest
import trustme
from prometheus_client.parser import text_string_to_metric_families
from pyroute2 import IPRoute
from support import BURETTE, descendants, stop_insistently, wait_until

from burette.devices.native import spawn
from burette.devices.p4.pipeline import compile_pipeline
from burette.testbed.bmv2 import running_bmv2

pytestmark = pytest.mark.bmv2

ADDRESS = "127.0.0.1:9559"
TITRATE = [BURETTE, "titrate", "--switch", ADDRESS]

FOREIGN_PROGRAM = """
#include <v1model.p4>
struct none_t {}
parser P(packet_in p, out none_t h, inout none_t m, inout standard_metadata_t s) {
    state start { transition accept; }
}
control C(inout none_t h, inout none_t m) { apply {} }
control M(inout none_t h, inout none_t m, inout standard_metadata_t s) { apply {} }
control D(packet_out p, in none_t h) { apply {} }
@pkginfo(name="router") V1Switch(P(), C(), M(), M(), C(), D()) main;
"""


@contextmanager
def bmv2(options=()):
    """With ports 1 to 6, which lead nowhere."""
    ports = {number: f"port{number}" for number in range(1, 7)}
    with IPRoute() as routes, ExitStack() as stack:
        for name in ports.values():
            routes.link("add", kind="veth", ifname=name, peer=f"far-{name}")
            stack.callback(routes.link, "del", ifname=name)
            routes.link("set", ifname=name, state="up")
        with running_bmv2(ports, ADDRESS, options):
            yield


@pytest.fixture
def switch():
    with bmv2():
        yield


def once(*options, ports="1:2"):
    command = [*TITRATE, "geo-16", "--ports", ports, "--once", *options]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def assert_refused(result, complaint):
    assert result.returncode != 0
    assert complaint in result.stderr
    assert result.stderr.count("\n") == 1, result.stderr


@contextmanager
def titrating(*options, scenario="geo-16", links=2):
    """Yields the command once it has shown counters. `timeout` ends a test that waits in vain."""
    command = ["timeout", "300", *TITRATE, scenario, "--ports", "1:2", "--json", *options]
    with (
        NamedTemporaryFile() as output,  # a pipe would fill, and stop the command
        spawn(command, stdout=output, stderr=subprocess.PIPE, text=True) as process,
    ):
        try:
            readings = Path(output.name)
            wait_until(lambda: "\n" in readings.read_text() or process.poll() is not None, 300)
            assert process.poll() is None, process.stderr.read()
            first = json.loads(readings.read_text().splitlines()[0])
            assert list(first["links"]) == ["1:2 down", "1:2 up", "3:4 down", "3:4 up"][:links]
            yield process
        finally:
            process.terminate()


def with_controller(work, **options):
    async def session():
        settings = finsy.SwitchOptions(device_id=0, initial_election_id=1)(**options)
        async with finsy.Switch("test", ADDRESS, settings) as switch:
            return await work(switch)

    return asyncio.run(session())


async def pipeline_name(switch):
    return switch.p4info.name


def load_foreign_pipeline(folder):
    source = folder / "p4src/v1model/router.p4"
    source.parent.mkdir(parents=True)
    source.write_text(FOREIGN_PROGRAM)
    foreign = compile_pipeline(source)
    with_controller(pipeline_name, p4info=foreign.p4info, p4blob=foreign.program)


def rates_by_port():
    async def read(switch):
        entries = switch.read(finsy.P4TableEntry("links"))
        return {entry["in_port"]: entry.action.args["rate_bps"] async for entry in entries}

    return with_controller(read)


def test_a_second_call_changes_adds_and_removes_links(switch):
    assert "1:2 down source" in once("--ports", "5:6").stdout
    assert rates_by_port() == dict.fromkeys((1, 2, 5, 6), 16_000_000)
    result = once("--ports", "3:4=geo-8", "--set", "link.up.rate=1 Mb/s")
    assert result.stderr == "Removing link 5:6, which --ports does not name.\n"
    assert rates_by_port() == {1: 16_000_000, 2: 1_000_000, 3: 8_000_000, 4: 1_000_000}


def test_a_port_that_the_switch_lacks_is_named(switch):
    assert " ".join(once(ports="1:9").stderr.split()) == (
        "The switch has no port 9, so its link carries nothing. Its ports are: 1, 2, 3, 4, 5, 6."
    )


def test_looking_shows_every_link_and_changes_nothing(switch):
    look = [*TITRATE, "--read-only", "--once", "--json"]
    assert_refused(subprocess.run(look, capture_output=True, text=True), "has no pipeline")
    once("--ports", "6:3", "--mode", "adaptive")
    links = json.loads(subprocess.check_output(look))["links"]
    assert list(links) == ["1:2 down", "1:2 up", "6:3 down", "6:3 up"]
    with titrating("--ports", "3:4", links=4) as controller:
        subprocess.check_output([*look, "geo-8", "--ports", "5:6", "--election-id", "11"])
        assert set(rates_by_port()) == {1, 2, 3, 4}
        assert controller.poll() is None


def test_links_that_a_passing_client_removed_are_restored(switch):
    with titrating() as first:
        assert once("--election-id", "11", ports="3:4").returncode == 0
        assert "Another client has changed" in first.stderr.readline()
        assert "Removing link 3:4" in first.stderr.readline()
        wait_until(lambda: set(rates_by_port()) == {1, 2}, 20)


def test_a_switch_goes_between_modes_and_programs(switch, tmp_path):
    async def count_groups(switch):
        return len([group async for group in switch.read(finsy.P4MulticastGroupEntry())])

    # At 16 Mb/s a packet takes one slot, or a group of 2 or 4, on two lines in each direction.
    for mode, groups in (("adaptive", 8), ("titrated", 0), ("adaptive", 8)):
        assert once("--mode", mode).returncode == 0
        assert with_controller(count_groups) == groups
    load_foreign_pipeline(tmp_path)
    assert once("--mode", "adaptive", "--replace").returncode == 0
    assert with_controller(count_groups) == 8


def test_a_rate_that_needs_too_many_multicast_nodes_changes_nothing(tmp_path):
    scenario, draft = tmp_path / "island.toml", tmp_path / "draft"
    scenario.write_text('link.rate = "16 Mb/s"\n')
    draft.write_text('link.rate = "1 Mb/s"\n')
    with (
        bmv2(["--max-l1-entries", "100"]),
        titrating("--mode=adaptive", scenario=scenario) as process,
    ):
        draft.replace(scenario)
        assert "--max-l1-entries" in process.stderr.readline()
        time.sleep(1.5)  # some more readings
        assert (rates_by_port()[1], process.poll()) == (16_000_000, None)


def test_prometheus_gets_each_links_counters(switch):
    with titrating("--mode", "adaptive", "--metrics", "127.0.0.1"):
        page = urlopen("http://127.0.0.1:9374/metrics").read().decode()
    families = {family.name: family for family in text_string_to_metric_families(page)}
    up = {each.labels["link"]: each.value for each in families["burette_titrator_up"].samples}
    assert up == {"1:2 down": 1, "1:2 up": 1}
    assert families["burette_titrator_spilled_packets"].type == "counter"
    assert families["burette_titrator_shock_absorber_bytes"].type == "gauge"


@pytest.mark.parametrize("mode", ["titrated", "adaptive"])
def test_edits_to_the_scenario_apply_and_a_bad_one_changes_nothing(switch, tmp_path, mode):
    scenario, draft = tmp_path / "island.toml", tmp_path / "draft"

    def set_rate(text):
        draft.write_text(f'base = "geo-16"\nlink.rate = "{text}"\n')
        draft.replace(scenario)

    set_rate("4 Mb/s")
    with titrating("--mode", mode, scenario=scenario) as process:
        set_rate("fast")
        assert "keeps its settings" in process.stderr.readline()
        assert rates_by_port()[1] == 4_000_000
        set_rate("6 Mb/s")
        assert "new settings apply" in process.stderr.readline()
        assert rates_by_port()[1] == 6_000_000
        process.send_signal(signal.SIGINT)
        assert (process.wait(), process.stderr.read()) == (0, "")


@pytest.mark.parametrize("frozen", [False, True], ids=["answering", "frozen"])
def test_repeated_stops_give_the_orderly_end_whatever_the_switch_does(switch, frozen):
    (frozen_pid,) = (
        pid for pid, name in descendants(os.getpid()).items() if "simple_switch" in name
    )
    with titrating() as process:
        (command,) = descendants(process.pid)
        if frozen:
            os.kill(frozen_pid, signal.SIGSTOP)
            time.sleep(1)  # until a reading is under way
        stop_insistently(command)
        assert (process.wait(), process.stderr.read()) == (0, "")


def test_a_restarted_switch_is_restored_with_no_help():
    with ExitStack() as first_life:
        first_life.enter_context(bmv2())
        with titrating() as process:
            first_life.close()
            assert "cannot reach the switch" in process.stderr.readline()
            with bmv2():
                assert "The switch is back" in process.stderr.readline()
                assert rates_by_port() == {1: 16_000_000, 2: 16_000_000}


def test_an_unreachable_switch_is_named():
    assert_refused(once(), f"{ADDRESS}: cannot reach the switch")


def test_an_unreachable_thrift_server_is_named(switch):
    assert_refused(once("--thrift", "127.0.0.1:9091"), "127.0.0.1:9091: no BMv2 Thrift server")


def test_a_wrong_device_id_is_named(switch):
    assert_refused(once("--device-id", "7"), "device id")


def test_the_loser_of_an_election_says_so_and_changes_nothing(switch):
    with titrating() as first:
        assert_refused(once(ports="3:4"), "lost the election")
        assert set(rates_by_port()) == {1, 2}
        with titrating("--election-id", "11"):
            assert first.wait() != 0
            assert "lost the election" in first.stderr.read()


def test_a_foreign_pipeline_is_overwritten_only_on_request(switch, tmp_path):
    load_foreign_pipeline(tmp_path)
    assert_refused(once(), "runs another pipeline (router)")
    assert with_controller(pipeline_name) == "router"
    assert once("--replace").returncode == 0
    assert set(rates_by_port()) == {1, 2}


def test_tls_needs_the_right_certificates_at_both_ends(tmp_path):
    authority = trustme.CA()
    identity = authority.issue_cert("127.0.0.1")
    ca, stranger, cert, key = (tmp_path / name for name in ("ca", "stranger", "cert", "key"))
    authority.cert_pem.write_to_path(ca)
    trustme.CA().cert_pem.write_to_path(stranger)
    identity.cert_chain_pems[0].write_to_path(cert)
    identity.private_key_pem.write_to_path(key)
    server = ["--grpc-server-ssl", "--grpc-server-with-client-auth", "--grpc-server-cacert", ca]
    server += ["--grpc-server-cert", cert, "--grpc-server-key", key]
    own = ["--tls-cert", cert, "--tls-key", key]
    with bmv2(server):
        assert once("--tls-ca", ca, *own).returncode == 0
        assert_refused(once(), "--tls options")
        assert_refused(once("--tls-ca", ca), "--tls options")
        assert_refused(once("--tls-ca", stranger, *own), "--tls options")
        assert_refused(once("--tls-ca", key), "is not a certificate")
