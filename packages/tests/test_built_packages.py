"""What `make packages` has left, checked on this machine."""

import subprocess
import sys

import pytest

from packages.contents import PYTHONS
from packages.targets import AMD64, PACKAGES, ROOT, TARGETS, WORK

pytestmark = pytest.mark.usefixtures("built")


@pytest.mark.parametrize("architecture", TARGETS)
def test_lintian_finds_nothing(architecture):
    (deb,) = PACKAGES.glob(f"*_{architecture}.deb")
    subprocess.run(["lintian", "--allow-root", "--fail-on=error,warning", deb], check=True)


@pytest.mark.parametrize("minor", PYTHONS)
def test_each_python_that_the_package_accepts_can_run_it(minor, tmp_path):
    prefix = WORK / "pythons" / f"3.{minor}"
    install = [sys.executable, ROOT / "tools" / "conda_install.py", prefix, f"python=3.{minor}"]
    subprocess.run(install, check=True)
    subprocess.run(["dpkg-deb", "--extract", *PACKAGES.glob("*_amd64.deb"), tmp_path], check=True)
    burette = [prefix / "bin" / "python3", "-IS", tmp_path / "usr" / "bin" / "burette"]
    assert "tunnel-status" in subprocess.check_output([*burette, "--help"], text=True)
    (tmp_path / "key").write_bytes(subprocess.check_output([*burette, "keygen"]))
    options = ["--local=192.0.2.1", "--address=10.73.0.1/30", f"--key-file={tmp_path / 'key'}"]
    subprocess.run([*burette, "tunnel", "geo-16", "--check", *options], check=True)


def test_the_wheel_installs_with_no_compiler_and_runs_an_experiment(tmp_path):
    (wheel,) = PACKAGES.glob(f"*_{AMD64.machine}.whl")
    subprocess.run([sys.executable, "-m", "venv", tmp_path], check=True)
    pip = [tmp_path / "bin" / "pip", "install", "--quiet", "--only-binary=:all:", wheel]
    subprocess.run(pip, check=True)
    settings = ["traffic.channels=2", "traffic.warmup=0s", "traffic.duration=3s"]
    settings += ["link.delay=10ms", "host.tolerance=5s"]
    run = [tmp_path / "bin" / "burette", "run", "geo-16", "--mode=tunnel"]
    subprocess.run([*run, *(f"--set={each}" for each in settings)], cwd=tmp_path, check=True)
