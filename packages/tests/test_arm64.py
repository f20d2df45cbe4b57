"""The arm64 build, on an emulated processor."""

import json
import os
import shlex
import subprocess
import sys

import pytest
from guests import two_ends
from traffic_between_ends import check_a_download, wait_for_the_tunnel

from packages.targets import ARM64, LINKER_FLAGS, ROOT

pytestmark = pytest.mark.usefixtures("built")

OPTIONS = {
    "world": "--local 192.0.2.1 --address 10.73.0.1/30 --route 198.51.100.0/24",
    "island": "--island --local 0.0.0.0 --peer 192.0.2.1 --address 10.73.0.2/30 "
    "--route 203.0.113.0/24",
}


def test_the_codec_passes_its_tests():
    compiler = ARM64.tool("g++")
    sysroot = subprocess.check_output([compiler, "-print-sysroot"], text=True).strip()
    cross = {
        "CXX": str(compiler),
        "LDFLAGS": LINKER_FLAGS,
        "BURETTE_CODEC_MACHINE": ARM64.machine,
        "BURETTE_CODEC_EMULATOR": shlex.join(["qemu-aarch64", "-cpu", "cortex-a53", "-L", sysroot]),
    }
    folder = ROOT / "hls" / "tests"
    tests = sorted([*folder.glob("test_codec_*.py"), *folder.glob("test_window_*.py")])
    subprocess.run([sys.executable, "-m", "pytest", *tests], env=os.environ | cross, check=True)


@pytest.fixture(scope="module")
def ends():
    """An amd64 world end and an arm64 island end, on a link that loses packets."""
    with two_ends(ARM64) as (world, island):
        assert island.run("uname -m") == "aarch64"
        world.run("dpkg --install burette_*.deb")
        island.run("dpkg --install --force-depends burette_*.deb")  # dpkg knows of nothing else
        key = island.run("burette keygen")
        for end in (world, island):
            end.run(f"umask 077; echo {key} >key; sysctl net.ipv4.ip_forward=1")
        for way in ("eth0", "cable"):
            world.run(f"tc -n modem qdisc replace dev {way} root netem delay 25ms loss 3%")
        yield world, island


@pytest.mark.parametrize("mode", ["coded", "titrated", "adaptive"])
def test_an_arm64_end_and_an_amd64_end_repair_each_others_traffic(ends, mode):
    world, island = ends
    shared = f"--key-file key --mode {mode} --set link.rate=2Mb/s --set link.delay=25ms"
    if mode == "titrated":  # it cannot see loss on the link, so it needs a margin to repair it
        shared += " --set titrator.margin=6"
    pids = [end.run(f"burette tunnel {shared} {OPTIONS[end.side]} &>log & echo $!") for end in ends]
    try:
        wait_for_the_tunnel(world)
        check_a_download(world, island)
        check_a_download(island, world)
        for end in ends:
            counters = json.loads(end.run("burette tunnel-status --json"))["counters"]
            assert counters["decoder.recovered_packets"] > 0
    finally:
        for end, pid in zip(ends, pids, strict=True):
            end.run(f"cat log; kill {pid}")
            end.wait_for("! ip link show burette0 &>/dev/null")
