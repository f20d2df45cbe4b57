"""Keys, addresses and settings, as a user gives them."""

import base64

import pytest

from burette.errors import BuretteError
from burette.settings._peers import auto_port, read_peer
from burette.settings.addresses import interface_address, socket_address
from burette.settings.keys import read_key
from burette.settings.tunnel import load_end
from burette.tunnel import blocks

KEY = bytes(range(32))
KEY_TEXT = base64.b64encode(KEY).decode()


def test_keygen_writes_a_new_key_each_time(burette, tmp_path):
    keys = set()
    for _ in range(2):
        (tmp_path / "key").write_text(burette("keygen").stdout)
        keys.add(read_key(tmp_path / "key"))
    assert [len(key) for key in keys] == [32, 32]


@pytest.mark.parametrize("encoding", ["ascii", "utf-8-sig", "utf-16"])
def test_a_key_saved_on_windows_is_read(tmp_path, encoding):
    (tmp_path / "key").write_bytes(f"{KEY_TEXT} \r\n\r\n".encode(encoding))
    assert read_key(tmp_path / "key") == KEY


@pytest.mark.parametrize("content", ["", KEY_TEXT[:-2], KEY_TEXT * 2, f"key={KEY_TEXT}"])
def test_a_damaged_key_is_refused_without_being_quoted(tmp_path, content):
    (tmp_path / "key").write_text(content)
    with pytest.raises(BuretteError, match="does not hold a key") as refusal:
        read_key(tmp_path / "key")
    assert KEY_TEXT[:8] not in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("192.0.2.1", "192.0.2.1:7373"),
        ("192.0.2.1:9", "192.0.2.1:9"),
        ("2001:db8::9", "[2001:db8::9]:7373"),
        ("[2001:db8::1]", "[2001:db8::1]:7373"),
        ("[::]:9", "[::]:9"),
    ],
)
def test_an_address_may_carry_a_port(text, meaning):
    assert str(socket_address("--peer", text, 7373)) == meaning


@pytest.mark.parametrize(
    "text", ["world", "World.Example.", "1.hub-2.example:9", "3com.example", "a.b1", "a.2b", "7-up"]
)
def test_a_peer_may_be_a_name(text):
    assert str(read_peer(text, 7373)) == (text if ":" in text else f"{text}:7373")


@pytest.mark.parametrize(
    ("ends", "port"),
    [
        (["10.73.0.1/30", "10.73.0.2/30"], 7373),
        (["10.73.0.13/30", "10.73.0.14/30"], 7376),
        (["10.73.3.253/30", "10.73.3.254/30"], 7628),
        (["fd73:0:0:5::1/64", "fd73:0:0:5::2/64"], 7378),
    ],
)
def test_both_ends_derive_the_same_port_from_their_network(ends, port):
    assert [auto_port(7373, interface_address("--address", end)) for end in ends] == [port, port]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"--peer": "192.0.2.300"}, "--peer 192.0.2.300 is not an IP address"),
        ({"--peer": "192.0.2"}, "--peer 192.0.2 is not an IP address"),
        ({"--peer": "udp://island.example"}, "is not an IP address"),
        ({"--peer": "island.example:0"}, "port out of range"),
        ({"--route-source": "198.51.100.1"}, "needs an IPv4 --route"),
        ({"--via": "burette0"}, "is the tunnel itself"),
        ({"--peer": "192.0.2.2:70000"}, "port out of range"),
        ({"--peer": "2001:db8::2"}, "both be IPv4 or both be IPv6"),
        ({"--peer": "192.0.2.1"}, "cannot be the other end"),
        ({"--address": "10.73.0.1"}, "with a prefix length"),
        ({"--route": "10.0.0.1/8"}, "no host bits"),
        ({"--interface": "a/b"}, "is not a name"),
        ({"--key-file": "missing"}, "missing: No such file"),
        ({"--key-file": KEY_TEXT}, "the name of a file, not the key"),
        ({"--set": "link.rate=16"}, "has no unit"),
        ({}, "--local 192.0.2.1:7373: Cannot assign requested address"),
    ],
)
def test_a_mistake_gets_one_line(burette, tmp_path, change, message):
    (tmp_path / "key").touch(mode=0o600)
    (tmp_path / "key").write_text(KEY_TEXT)
    options = {"--local": "192.0.2.1", "--address": "10.73.0.1/30", "--key-file": "key"} | change
    arguments = [f"{option}={value}" for option, value in options.items()]
    # With lo up, the kernel refuses to bind an address that it does not have.
    private = ["unshare", "-rn", "sh", "-c", 'ip link set lo up; exec "$@"', "sh"]
    result = burette("tunnel", *arguments, prefix=private)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert message in result.stderr
    assert KEY_TEXT not in result.stderr


def test_an_end_titrates_only_if_its_own_direction_has_a_rate():
    def rate_bps(*overrides, island):
        config, _ = blocks.titration(load_end(None, overrides, island), 4)
        return config and config.rate_bps

    assert rate_bps(island=False) is rate_bps("link.up.rate=2Mb/s", island=False) is None
    assert rate_bps("link.rate=9Mb/s", "link.up.rate=2Mb/s", island=False) == 9e6
    assert rate_bps("link.rate=9Mb/s", "link.up.rate=2Mb/s", island=True) == 2e6


def test_delivery_is_paced_only_by_a_rate_that_is_given_for_the_receiving_direction():
    def pace_bps(*overrides):
        return [blocks.code(load_end(None, overrides, island)).pace_bps for island in (False, True)]

    assert pace_bps("link.rate=1Mb/s", "link.loss=1%") == [0, 0]
    assert pace_bps("link.up.rate=2Mb/s") == [2_200_000, 0]
    assert pace_bps("link.rate=10Mb/s", "link.up.rate=2Mb/s") == [2_200_000, 11_000_000]


def test_the_default_queue_follows_the_first_rate_and_then_stays():
    first = load_end(None, ["link.rate=80Mb/s"], False)
    assert first.outgoing.queue == 600_000
    assert load_end(None, ["link.rate=40Mb/s"], False, first).outgoing.queue == 600_000


def test_the_titrator_charges_for_the_tag_and_the_outer_header():
    settings = load_end("geo-16", ["link.overhead=10B"], False)
    assert [blocks.titration(settings, ip)[0].overhead_bytes for ip in (4, 6)] == [26, 46]


@pytest.mark.parametrize(
    ("settings", "status", "message"),
    [
        ('link.rate = "16 Mb/s"', 0, "in order"),
        ("link.rate = 16", 1, "has no unit"),
        ('link.trace = "a\\u0000"', 1, "no file's name can hold"),
        (f"link.schedule = {'[' * 600}{']' * 600}", 1, "deep"),
    ],
    ids=["good", "no unit", "a null character", "nested 600 deep"],
)
def test_a_check_gives_one_line_and_starts_nothing(burette, tmp_path, settings, status, message):
    (tmp_path / "key").touch(mode=0o600)
    (tmp_path / "key").write_text(KEY_TEXT)
    (tmp_path / "end.toml").write_text(settings)
    options = ["--local=192.0.2.1", "--address=10.73.0.1/30", "--key-file=key", "--mode=adaptive"]
    result = burette("tunnel", "end.toml", *options, "--check", prefix=["unshare", "-rn"])
    assert (result.returncode, result.stderr.count("\n")) == (status, 1)
    assert message in result.stderr
