"""The tests of built packages run only from `make test-packages`."""

import os
import shutil

import pytest

pytest.register_assert_rewrite("guests", "traffic_between_ends")

# Each program, with the Debian package that has it.
TOOLS = {
    "lintian": "lintian",
    "mke2fs": "e2fsprogs",
    "mmdebstrap": "mmdebstrap",
    "qemu-aarch64": "qemu-user",
    "qemu-system-aarch64": "qemu-system-arm",
    "qemu-system-x86_64": "qemu-system-x86",
}


@pytest.fixture(scope="session")
def built():
    if not os.environ.get("BURETTE_PACKAGE_TESTS"):
        pytest.skip("takes too long for every change; run `make test-packages`")
    if os.geteuid():
        pytest.exit("Run this as root, who alone can make the guests' disks.", returncode=1)
    if missing := [package for tool, package in TOOLS.items() if not shutil.which(tool)]:
        pytest.exit(f"First: apt install --no-install-recommends {' '.join(missing)}", returncode=1)
