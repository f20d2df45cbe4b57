"""Tests marked bmv2 need the real tools, and the private network that `make test-p4` gives them."""

import os

import pytest
from pyroute2 import IPRoute

from burette.errors import BuretteError
from burette.testbed.bmv2 import check_tools, has_ip_address


@pytest.fixture(autouse=True)
def _real_tools(request, monkeypatch):
    if not request.node.get_closest_marker("bmv2"):
        return
    try:
        check_tools()
    except BuretteError as error:
        pytest.skip(str(error))
    with IPRoute() as routes:
        if os.geteuid() != 0 or has_ip_address(routes):
            pytest.skip("BMv2 needs a network namespace of its own. Run `make test-p4`.")
    monkeypatch.setenv("XDG_CACHE_HOME", str(request.config.rootpath / "build/cache"))
