"""Makes Debian disks for the guests, under build/packaging/guests/, and keeps them."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from packages.targets import AMD64, WORK, Target

RELEASE = os.environ.get("BURETTE_DEBIAN_RELEASE", "bookworm")
_FILES = Path(__file__).with_name("guest_files")
_TOOLS = "python3 iproute2 iputils-ping curl procps mount kmod qemu-guest-agent"
_SYSTEM = "systemd-sysv udev dbus libnss-systemd nftables"
# Its kernel needs no initrd to find an NVMe disk. This is the quickest that it accepts.
_INITRD = "tiny-initramfs"


def image(target: Target) -> Path:
    """A folder with `kernel` and `disk`. Only amd64's has systemd.

    Another processor's packages are only unpacked, since their scripts cannot run here.
    """
    recipe = b"".join(file.read_bytes() for file in (Path(__file__), *sorted(_FILES.iterdir())))
    digest = hashlib.sha256(recipe).hexdigest()[:8]
    folder = WORK / "guests" / f"{RELEASE}-{target.debian}-{digest}"
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder.parent) as scratch:
            root, made = Path(scratch, "root"), Path(scratch, "made")
            _bootstrap(target, root)
            made.mkdir()
            shutil.copy(max(root.glob("boot/vmlinuz-*")), made / "kernel")
            subprocess.run(["mke2fs", "-qt", "ext4", "-d", root, made / "disk", "2G"], check=True)
            made.rename(folder)
    return folder


def _bootstrap(target: Target, root: Path) -> None:
    packages = f"linux-image-cloud-{target.debian} {_INITRD} {_TOOLS}"
    if target == AMD64:
        options = ["--variant=apt", f"--include={packages} {_SYSTEM}"]
    else:
        options = ["--variant=extract", f"--include={packages} ?essential"]
    command = ["mmdebstrap", "--quiet", f"--architectures={target.debian}", *options, RELEASE]
    subprocess.run(["unshare", "--mount", *command, root], check=True)
    shutil.copytree(_FILES, root / "opt/test")
    (root / "etc/hostname").write_text("guest\n")
    (root / "etc/resolv.conf").write_text("")
    if target == AMD64:
        enable = ["systemctl", "--quiet", "enable", "/opt/test/network.service"]
        subprocess.run(["chroot", root, *enable], check=True)
