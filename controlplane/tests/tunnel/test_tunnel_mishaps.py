"""A tunnel whose interface, peer or log fails it, between real interfaces."""

import os
from functools import partial

import mishaps
import pytest

from burette.testbed.isolation import run_isolated

pytestmark = [
    pytest.mark.realtime,
    pytest.mark.skipif(
        not os.access("/dev/net/tun", os.R_OK | os.W_OK),
        reason="this user cannot open /dev/net/tun",
    ),
]


def test_addresses_and_routes_return_after_a_bounce_and_a_removal_is_named(tmp_path):
    seen = run_isolated(partial(mishaps.bounce, tmp_path))
    assert seen["intact"] == [True, True]
    assert seen["up"]
    assert seen["last_words"] == "burette0 has been removed. Start the tunnel again."


def test_with_fail_open_routes_and_carrier_follow_the_peer(tmp_path):
    seen = run_isolated(partial(mishaps.fail_open, tmp_path))
    assert seen["alone"] == ({}, False)
    assert seen["up"] == (dict.fromkeys(mishaps.ROUTES, 20), True, True)
    assert (seen["unheard"], seen["again"], seen["dead"]) == (False, True, False)


@pytest.mark.parametrize("reader_stays", [True, False], ids=["a full log", "a closed log"])
def test_neither_a_failed_log_nor_an_early_hangup_stops_it(tmp_path, reader_stays):
    assert run_isolated(partial(mishaps.bad_log, tmp_path, reader_stays)) == (True, True, 0)
