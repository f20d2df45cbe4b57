"""`coding.target = "rtl"`. Here the chip's C++ stands in for its Verilog, which needs Bambu."""

import subprocess
from pathlib import Path

import pytest
from support import MS, udp_frame

from burette.errors import BuretteError
from burette.settings.loading import load_scenario
from burette.settings.modes import Mode
from burette.settings.tunnel import load_end
from burette.testbed import _chip
from burette.testbed._checks import check_chain

HLS = Path(__file__).parents[3] / "hls"
RTL = "coding.target=rtl"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    file = tmp_path_factory.mktemp("chip") / "model.so"
    options = ["-std=c++20", "-shared", "-fPIC", f"-I{HLS}", "-o", file]
    subprocess.run(["c++", *options, HLS / "tests" / "chip_model.cpp"], check=True)
    return file


@pytest.mark.parametrize("mode", [Mode.CODED, Mode.TITRATED])
def test_it_recovers_what_the_hosts_kernels_do_at_once(replay, monkeypatch, model, mode):
    monkeypatch.setattr(_chip, "library", lambda: model)
    frames = [(number * MS, udp_frame(number, 300 + number)) for number in range(1000)]
    lossy = ["link.loss=2%", "titrator.margin=6"]
    chip = replay(frames, *lossy, RTL, mode=mode)
    host = replay(frames, *lossy, "coding.delivery=at-once", mode=mode)
    assert chip.frames == host.frames
    assert chip.counters["down.encoder"] == host.counters["down.encoder"]
    assert chip.counters["down.decoder"]["recovered_packets"] > 10


def test_more_repair_than_the_chip_makes_is_refused(replay, monkeypatch, model):
    monkeypatch.setattr(_chip, "library", lambda: model)
    with pytest.raises(BuretteError, match="at most 6 repair packets"):
        replay([], RTL, "coding.repair=7", mode=Mode.CODED)


@pytest.mark.parametrize(
    ("mode", "setting", "remedy"),
    [
        (Mode.CODED, "coding.window=90", "Set coding.window = 0"),
        (Mode.TITRATED, "coding.interleave=2", "Set coding.interleave = 1"),
        (Mode.CODED, "coding.defer=1ms", "Set coding.defer = "),
        (Mode.CODED, "coding.delivery=in-order", 'Set coding.delivery = "at-once"'),
        (Mode.ADAPTIVE, RTL, 'needs coding.target = "native"'),
        (Mode("tunnel"), RTL, 'needs coding.target = "native"'),
        (Mode.CODED, RTL, "Run `make hls-open` first"),
    ],
)
def test_what_cannot_run_is_refused_beforehand(monkeypatch, mode, setting, remedy):
    monkeypatch.setattr(_chip, "LIBRARY", "absent.so")
    with pytest.raises(BuretteError, match=remedy):
        check_chain(load_scenario("geo-16", [RTL, setting]), mode)


def test_a_tunnel_refuses_it():
    with pytest.raises(BuretteError, match="codes in software"):
        load_end(None, [RTL], island=False)
