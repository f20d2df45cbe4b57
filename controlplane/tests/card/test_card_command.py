"""`burette titrate --card` on mock sysfs files. sim/benches runs the same driver on the RTL."""

import errno
import json
import os
import socket
import subprocess
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from urllib.request import urlopen

import pytest
from support import BURETTE, stop_insistently

from burette.devices.opennic import Card, open_card
from burette.devices.pci import device_folder, open_bar
from burette.devices.registers import register_map
from burette.errors import BuretteError
from burette.settings.loading import load_scenario
from burette.settings.modes import Mode
from burette.settings.presets import PRESETS
from burette.testbed.titrator import titrator_configs, watch_card

BAR_BYTES = 4 << 20
BASES = {"plugin": 0x100000, "down": 0x101000, "up": 0x102000}
FRAME_WORDS, DESCRIPTOR_WORDS = 65536, 16384  # as the plugin is shipped


class MockCard:
    """A device's folder. Its BAR is a plain file, in which each register keeps what it is given."""

    def __init__(self, folder):
        self.folder, self.bar = folder, folder / "resource2"
        folder.mkdir()
        (folder / "vendor").write_text("0x10ee\n")
        self.bar.touch()
        os.truncate(self.bar, BAR_BYTES)
        self.set("plugin", identity=int.from_bytes(b"BNIC"), map_version=1, ready=1)
        self.set("plugin", cycle_ns=4, adaptive=1)
        self.set("plugin", frame_words=FRAME_WORDS, descriptor_words=DESCRIPTOR_WORDS)
        for way in ("down", "up"):
            self.set(way, identity=int.from_bytes(b"BTIT"), map_version=2, data_width=512)

    def set(self, block, **values):
        with self.bar.open("r+b") as bar:
            for address, word in self._writes(block, values):
                os.pwrite(bar.fileno(), word.to_bytes(4, "little"), BASES[block] + address)

    def get(self, block, name):
        words = self._writes(block, {name: 0})
        with self.bar.open("rb") as bar:
            held = os.pread(bar.fileno(), 4 * len(words), BASES[block] + words[0][0])
        return int.from_bytes(held, "little")

    def ring(self, way, name):
        words, base = divmod(self.get(way, f"{name}_ring"), 1 << 32)
        return base, base + words

    def _writes(self, block, values):
        return register_map("opennic" if block == "plugin" else "titrator").writes(values)


@pytest.fixture
def mock(tmp_path):
    return MockCard(tmp_path / "0000:d8:00.0")


def configs(*overrides, preset="geo-16", mode=Mode.TITRATED):
    return titrator_configs(load_scenario(preset, overrides), mode)


def apply(mock, settings):
    with open_card(str(mock.folder)) as card:
        return card.apply(settings)


def test_each_direction_gets_its_settings_and_shows_its_counters(mock, burette):
    mock.set("up", source_forwarded=(4500 << 64) + 3)
    command = ("titrate", "geo-16", "--card", mock.folder, "--once", "--json")
    result = burette(*command, "--set", "link.up.rate=4 Mb/s")
    assert result.returncode == 0, result.stderr
    assert mock.get("down", "byte_time") == 500 << 40  # ns
    assert mock.get("up", "byte_time") == 2000 << 40
    assert mock.get("down", "shock_absorber_limit") == 110_000
    assert mock.get("plugin", "titrate") == 1
    counters = json.loads(result.stdout)["links"]
    assert counters["up"]["source_forwarded_packets"] == 3
    assert counters["up"]["source_forwarded_bytes"] == 4500
    assert counters["down"]["source_forwarded_packets"] == 0
    bar = mock.bar.read_bytes()
    assert not (bar[:0x100000] + bar[0x103000:]).strip(b"\0"), "it wrote to the shell's registers"


def test_plain_mode_turns_the_titrators_off(mock, burette):
    mock.set("plugin", titrate=1)
    mock.set("down", repair_dropped_memory=7654)
    result = burette("titrate", "geo-16", "--card", mock.folder, "--mode", "plain")
    assert result.returncode == 0, result.stderr
    assert mock.get("plugin", "titrate") == 0
    assert "memory" in result.stdout
    assert "7,654" in result.stdout


def test_card_goes_on_titrating_after_the_command_is_stopped(mock):
    command = [BURETTE, "titrate", "geo-16", "--card", mock.folder, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert set(json.loads(process.stdout.readline())["links"]) == {"down", "up"}
            with pytest.raises(BuretteError, match="Another burette is using"):
                apply(mock, configs())
        finally:
            stop_insistently(process.pid)
    assert process.returncode == 0
    assert mock.get("plugin", "titrate") == 1


def test_prometheus_gets_the_cards_counters(mock, burette):
    mock.set("up", source_forwarded=(4500 << 64) + 3)
    command = ["titrate", "geo-16", "--card", mock.folder, "--json", "--metrics"]
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        assert f"No metrics on {address}" in burette(*command, address).stderr
        assert "no --once" in burette(*command, address, "--once").stderr
        assert mock.get("plugin", "titrate") == 0
    with subprocess.Popen([BURETTE, *command, address], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            page = urlopen(f"http://{address}/metrics").read().decode()
        finally:
            stop_insistently(process.pid)
    assert 'burette_titrator_source_forwarded_bytes_total{link="up"} 4500.0' in page
    assert 'burette_titrator_up{link="down"} 1.0' in page


@pytest.mark.parametrize(
    ("number", "remedy"),
    [(errno.EINVAL, "driver onic has claimed it.*iomem=relaxed"), (errno.EPERM, "takes root")],
)
def test_a_refused_mapping_names_its_remedy(mock, monkeypatch, number, remedy):
    def refuse(*arguments, **options):
        raise OSError(number, os.strerror(number))

    (driver := mock.folder.with_name("onic")).mkdir()
    (mock.folder / "driver").symlink_to(driver)
    monkeypatch.setattr("mmap.mmap", refuse)
    with pytest.raises(BuretteError, match=remedy):
        apply(mock, configs())


@pytest.mark.parametrize("preset", [name for name in PRESETS if name.startswith("geo-")])
def test_frame_rings_share_the_memory_without_overlap(mock, preset):
    apply(mock, configs(preset=preset))
    spans = sorted(mock.ring("down", f"{name}_frame") for name in ("main", "repair", "express"))
    assert (spans[0][0], spans[-1][1]) == (0, FRAME_WORDS)
    assert all(end == start for (_, end), (start, _) in pairwise(spans))
    # A full queue of 65-byte frames, each two words for 51 bytes.
    start, end = mock.ring("down", "main_frame")
    assert end - start > 2 * load_scenario(preset, ()).directions["down"].queue / 51
    for queue in ("shock_absorber", "redundancy", "residual"):
        start, end = mock.ring("down", queue)
        assert end - start == DESCRIPTOR_WORDS


@pytest.mark.parametrize("preset", ["geo-8", "geo-16", "geo-32", "meo-32"])
def test_the_shipped_memory_holds_adaptive_modes_whole_queue_of_full_packets(mock, preset):
    settings = configs(preset=preset, mode=Mode.ADAPTIVE)
    apply(mock, settings)
    start, end = mock.ring("down", "main_frame")
    longest_queue = settings["down"].burst_level_bytes + settings["down"].horizon_bytes
    assert end - start > longest_queue / 1500 * 24  # words in a frame
    assert mock.ring("down", "express_frame")[1] == FRAME_WORDS
    assert (mock.get("down", "subscribers"), mock.get("up", "subscribers")) == (0, 1)


def test_a_card_with_the_first_register_map_gets_the_levels_that_it_was_made_for(mock):
    mock.set("down", map_version=1)
    apply(mock, configs(mode=Mode.ADAPTIVE))
    residual = mock.get("down", "residual_limit")
    levels = ("spill_level", "burst_level", "light_flow_limit", "horizon", "tick_rate")
    # At 2 MB a second: 63 ms, 90 ms, and 1.8 s beside two light flows.
    expected = [residual + 126_000, residual + 180_000, 110_000, 3_820_000, 0]
    assert [mock.get("down", name) for name in levels] == expected
    reserve = mock.bar.read_bytes()[BASES["down"] + 0x78 :][:4]
    assert int.from_bytes(reserve, "little") == 9000
    assert mock.get("up", "tick_rate")


def test_only_new_rings_restart_the_titrators(mock):
    apply(mock, configs())
    mock.set("plugin", restart=0)
    apply(mock, configs("link.rate=8 Mb/s"))
    assert (mock.get("plugin", "restart"), mock.get("down", "byte_time")) == (0, 1000 << 40)
    apply(mock, configs("link.queue=60 kB"))
    assert mock.get("plugin", "restart") == 1


@pytest.mark.parametrize(("preset", "mode"), [("meo-320", "titrated"), ("geo-64", "adaptive")])
def test_settings_beyond_the_memory_change_nothing_and_name_a_build_that_fits(mock, preset, mode):
    settings, before = configs(preset=preset, mode=Mode(mode)), mock.bar.read_bytes()
    with pytest.raises(BuretteError, match="build the plugin with") as refusal:
        apply(mock, settings)
    assert mock.bar.read_bytes() == before
    for advice in str(refusal.value).rstrip(".").split("build the plugin with ")[1].split(" and "):
        name, words = advice.split(" = ")
        register = "frame_words" if name == "BuretteFrameWords" else "descriptor_words"
        mock.set("plugin", **{register: int(words)})
    apply(mock, settings)
    assert mock.get("plugin", "titrate") == 1


def test_settings_that_the_build_cannot_serve_change_nothing(mock):
    mock.set("plugin", cycle_ns=32, adaptive=0)
    before = mock.bar.read_bytes()
    with pytest.raises(BuretteError, match="built without adaptive mode"):
        apply(mock, configs(mode=Mode.ADAPTIVE))
    with pytest.raises(BuretteError, match="uplink's rate is above the 16 Gb/s"):
        apply(mock, configs("link.up.rate=16.1 Gb/s"))
    assert mock.bar.read_bytes() == before
    apply(mock, configs("link.rate=16 Gb/s"))


def test_restart_reports_the_frames_that_did_not_drain_and_a_reset_that_does_not_end(mock):
    mock.set("up", residual=5)
    with open_bar(str(mock.folder), 0x10EE, 2, range(0x100000, 0x103000)) as bus:
        card = Card(bus, "the card", patience_s=0)
        assert card.apply(configs()) == 5
        mock.set("plugin", ready=0)
        with pytest.raises(BuretteError, match="did not come out of their reset"):
            card.apply({way: replace(c, overhead_bytes=9) for way, c in configs().items()})
    assert mock.get("plugin", "titrate") == 0


@pytest.mark.parametrize(
    ("registers", "message"),
    [({"titrate": 0}, "has been reset"), ({"identity": 0xFFFFFFFF}, "does not answer")],
)
def test_watching_notices_a_card_that_has_stopped(mock, registers, message):
    with open_card(str(mock.folder)) as card:
        card.apply(configs())
        readings = watch_card(card, lambda seconds: False)
        next(readings)
        mock.set("plugin", **registers)
        with pytest.raises(BuretteError, match=message):
            next(readings)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda mock: (mock.folder / "vendor").unlink(), "There is no PCI device"),
        (lambda mock: (mock.folder / "vendor").write_text("0x8086\n"), "of vendor 0x8086"),
        (lambda mock: mock.bar.unlink(), "has no BAR 2"),
        (lambda mock: os.truncate(mock.bar, 1 << 20), "has no BAR 2 that reaches 0x103000"),
        (lambda mock: mock.set("plugin", identity=0xFFFFFFFF), "does not answer"),
        (lambda mock: mock.set("plugin", identity=0xDEADBEEF), "identity register reads 0xdead"),
        (lambda mock: mock.set("up", map_version=99), "map_version register reads 0x63"),
    ],
)
def test_wrong_device_is_refused_before_any_write(mock, spoil, message):
    spoil(mock)
    before = {file: file.read_bytes() for file in mock.folder.iterdir()}
    with pytest.raises(BuretteError, match=message):
        apply(mock, configs())
    assert {file: file.read_bytes() for file in mock.folder.iterdir()} == before


def test_addresses_are_taken_as_lspci_prints_them():
    for address in ("d8:00.0", "0000:d8:00.0", "0000:D8:00.0"):
        assert device_folder(address) == Path("/sys/bus/pci/devices/0000:d8:00.0")
    with pytest.raises(BuretteError, match="not a PCI address"):
        device_folder("eth0")


def test_card_goes_with_no_other_target(mock, burette):
    result = burette("titrate", "geo-16", "--card", mock.folder, "--ports", "1:2")
    assert result.returncode != 0
    assert "Name either two interfaces" in result.stderr
