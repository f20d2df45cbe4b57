"""What the link test cannot judge is refused before anything is sent."""

import pytest

from burette.errors import BuretteError
from burette.experiments.linktest.ends import Address
from burette.experiments.linktest.plan import plan_test
from burette.settings.loading import load_scenario


@pytest.mark.parametrize(
    ("settings", "way_out"),
    [
        (["link.loss=1%"], "--set link.loss=0%"),
        (["link.good_to_bad=1%", "link.bad_to_good=50%"], "--set link.good_to_bad=0%"),
        (["link.jitter=5ms"], "--set link.jitter=0s"),
        (["link.rate=63kb/s"], "64 kb/s to 10 Gb/s"),
        (["link.rate=11Gb/s", "link.delay=1ms"], "64 kb/s to 10 Gb/s"),
        (["link.queue=14kB"], "15 kB or more"),
        (["link.rate=4Gb/s", "link.delay=1ms"], "250 kB or more"),
        (["link.rate=64kb/s", "link.queue=1MB"], "smaller queue"),
    ],
)
def test_a_refusal_names_the_way_out(settings, way_out):
    scenario = load_scenario("geo-16", settings)
    with pytest.raises(BuretteError, match=way_out):
        plan_test(scenario)


@pytest.mark.parametrize(
    ("text", "host", "port"),
    [
        ("island.example", "island.example", 7374),
        ("192.0.2.1:9000", "192.0.2.1", 9000),
        ("2001:db8::1", "2001:db8::1", 7374),
        ("[2001:db8::1]", "2001:db8::1", 7374),
        ("[fe80::1%eth0]:9000", "fe80::1%eth0", 9000),
    ],
)
def test_an_address_may_have_a_port(text, host, port):
    assert Address.parse(text) == Address(host, port)


@pytest.mark.parametrize("text", ["", ":9000", "host:", "host:http", "host:65536", "[::1"])
def test_a_malformed_address_is_refused(text):
    with pytest.raises(BuretteError, match="is not an address"):
        Address.parse(text)
