"""The guides' own options, between real interfaces."""

import os
from functools import partial

import deployments
import pytest

from burette.testbed.isolation import run_isolated

needs_tun = pytest.mark.skipif(
    not os.access("/dev/net/tun", os.R_OK | os.W_OK), reason="this user cannot open /dev/net/tun"
)
pytestmark = [pytest.mark.realtime, needs_tun]


@pytest.fixture(scope="module")
def guided(tmp_path_factory):
    return run_isolated(partial(deployments.as_the_guide_says, tmp_path_factory.mktemp("guide")))


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    return run_isolated(partial(deployments.marks_and_drops, tmp_path_factory.mktemp("marks")))


def test_subscribers_and_the_island_end_itself_reach_the_internet(guided):
    assert (guided["subscriber"], guided["box"]) == ("198.51.100.2", "198.51.100.1")


def test_the_routes_outlive_their_source_address_and_take_it_again(guided):
    assert (guided["without_source"], guided["source_again"]) == (True, "198.51.100.1")


def test_an_end_on_a_wildcard_answers_from_the_address_that_was_called(guided):
    assert guided["answered_from"] == "192.0.2.7:7373"


def test_its_own_datagrams_stay_out_when_a_host_route_is_lost_or_the_gateway_moves(guided):
    assert (guided["without_host_route"], guided["after_changes"]) == (300_000, "198.51.100.2")
    assert guided["own"] == 0


@pytest.mark.parametrize("trace", ["burette0", "32765", "via 192.168.0.9 dev eth0 table"])
def test_a_stop_leaves_no_interface_rule_or_route(guided, trace):
    assert trace not in guided["left"]


def test_hooks_run_at_the_start_around_a_bounce_and_before_the_interface_goes(guided):
    said = [line for line in guided["log"].splitlines() if line.startswith("--on-")]
    down = ["--on-down: tbf", "--on-down failed with status 3. The tunnel carries on."]
    assert said == ["--on-up: up", *down] * 2


def test_ecn_and_dscp_reach_the_outer_header_and_a_mark_the_inner(marked):
    assert (marked["outer"], marked["inner"]) == (0xB8 | 2, 0x10 | 3)


def test_what_the_links_qdisc_drops_is_counted(marked):
    assert marked["dropped"] >= 82  # and any probes that their loss gave rise to


def test_a_narrow_hop_that_no_icmp_tells_of_is_found_and_makes_no_black_hole(tmp_path):
    seen = run_isolated(partial(deployments.narrow_hop, tmp_path))
    assert seen["downloaded"] == 300_000
    assert seen["mtus"] == (1400 - 56, 1300 - 56)
    assert "The MTU is now 1344, for datagrams of up to 1400 bytes." in seen["log"]
    assert seen["full_size"] == ["10.73.0.2", "fd73::2"]


def test_a_name_is_awaited_and_followed(tmp_path):
    peers = run_isolated(partial(deployments.moving_name, tmp_path))
    assert peers == ["192.0.2.7:7373", "192.0.2.1:7373"]


def test_a_reload_says_how_it_went_and_rotates_the_key(tmp_path):
    seen = run_isolated(partial(deployments.reloads, tmp_path))
    (status, words), shown = seen["bad"]
    assert (status, shown, words.count("\n")) == (1, {"burette0": 0}, 1)
    assert words.startswith("The settings stay as they were.")
    (status, words), shown = seen["good"]
    assert (status, shown) == (0, {"burette0": 1})
    assert "at up to 9 Mb/s.\nIt has a new key" in words
    assert (seen["waiting"], seen["rotated"], seen["restarts"]) == ((1, 100_000), 100_000, 0)


def test_a_hub_serves_three_islands_of_which_one_has_two_links(tmp_path):
    seen = run_isolated(partial(deployments.hub, tmp_path))
    assert seen["sources"] == ["198.51.100.1", "198.51.100.65", "198.51.100.129"]
    assert seen["peers"] == [f"192.168.{n}.2:{7373 + n}" for n in range(4)]
    assert seen["used"] == [[True, False], [False, True], [True, False]]
    assert list(seen["metrics"]) == ["north", "south", "westgeo", "westleo"]
    assert set(seen["metrics_later"]) == {"south", "westgeo", "westleo"}


def test_with_the_guides_ipv6_forwarding_an_advertised_default_route_is_still_taken():
    assert run_isolated(deployments.advertised_route_is_taken) == ("1\n", "ra")
