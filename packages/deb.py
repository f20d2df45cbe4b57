"""Builds the Debian package from a wheel, and from the files in debian/ and ../deploy/."""

import gzip
import hashlib
import marshal
import math
import shutil
import subprocess
from dataclasses import dataclass
from datetime import datetime
from email.utils import format_datetime
from pathlib import Path
from string import Template
from zipfile import ZipFile

from packages.contents import PYTHONS, leave_out_the_rest
from packages.libraries import install_libraries, licences
from packages.manual_pages import manual_pages
from packages.targets import GLIBC_MINOR, ROOT, Target

_DEBIAN = Path(__file__).with_name("debian")
_BLOCK_BYTES = 4096
_LIBRARY = "usr/lib/burette"
_DOCUMENTS = "usr/share/doc/burette"
# Where each file goes. A place that ends in a slash is a folder.
_PLACES = {
    "deploy/*.service": "lib/systemd/system/",
    "deploy/*.sysusers": "usr/lib/sysusers.d/burette.conf",
    "deploy/*.tmpfiles": "usr/lib/tmpfiles.d/burette.conf",
    "deploy/*.yml": "usr/share/burette/",
    "deploy/*.json": "usr/share/burette/",
    "docs/guides/*.md": f"{_DOCUMENTS}/guides/",
    "docs/reference/*.md": f"{_DOCUMENTS}/reference/",
    "packages/debian/burette": "usr/bin/",
    "packages/debian/burette.rtupdate": "usr/share/python3/runtime.d/",
    "packages/debian/lintian-overrides": "usr/share/lintian/overrides/burette",
    "packages/debian/p*": "DEBIAN/",
}


@dataclass(frozen=True)
class Release:
    version: str
    time: datetime


def build_deb(target: Target, wheel: Path, release: Release, out: Path) -> tuple[Path, int]:
    """Returns the package, and the bytes that it takes once installed."""
    tree = target.folder / "deb"
    shutil.rmtree(tree, ignore_errors=True)
    _add_code(target, wheel, tree / _LIBRARY)
    _add_files(tree)
    fields = {
        "version": release.version,
        "date": format_datetime(release.time),
        "architecture": target.debian,
        "glibc": f"2.{GLIBC_MINOR}",
        "oldest_python": f"3.{PYTHONS[0]}",
        "too_new_python": f"3.{PYTHONS.stop}",
        "maintainer": "Burette developers <burette@burette.invalid>",
    }
    _add_documents(tree, release, fields)
    installed_bytes = _bytes_on_disk(tree)
    _add_control(tree, fields | {"size_kib": str(installed_bytes // 1024)})
    _set_modes(tree)
    deb = out / f"burette_{release.version}_{target.debian}.deb"
    subprocess.run(["dpkg-deb", "--root-owner-group", "-Zxz", "--build", tree, deb], check=True)
    return deb, installed_bytes


def _bytes_on_disk(tree: Path) -> int:
    """In whole blocks, and with the bytecode that postinst will write."""
    sizes = [path.stat().st_size for path in tree.rglob("*")]
    for module in tree.rglob("*.py"):
        sizes.append(len(marshal.dumps(compile(module.read_bytes(), module.name, "exec"))))
    return sum(math.ceil(size / _BLOCK_BYTES) * _BLOCK_BYTES for size in sizes)


def _add_code(target: Target, wheel: Path, folder: Path) -> None:
    install_libraries(target, folder)
    with ZipFile(wheel) as archive:
        archive.extractall(folder)
    leave_out_the_rest(folder / "burette")
    (folder / "burette/_native/libcrypto.so.3").unlink()  # Debian's own gets security updates


def _add_files(tree: Path) -> None:
    for pattern, place in _PLACES.items():
        for file in ROOT.glob(pattern):
            _write(tree / place / (file.name if place.endswith("/") else ""), file.read_bytes())


def _add_documents(tree: Path, release: Release, fields: dict[str, str]) -> None:
    for name, page in manual_pages(release.version, release.time.date().isoformat()):
        _write(tree / f"usr/share/man/man1/{name}.1.gz", page.encode())
    _write(tree / _DOCUMENTS / "changelog.gz", _filled("changelog", fields))
    terms = "".join(
        f"\n{name}\n" + "".join(f"  /{file.relative_to(tree)}\n" for file in files)
        for name, files in licences(tree / _LIBRARY)
    )
    _write(tree / _DOCUMENTS / "copyright", _filled("copyright", {"licences": terms.rstrip()}))


def _add_control(tree: Path, fields: dict[str, str]) -> None:
    entries = [each for each in sorted(tree.rglob("*")) if not each.is_relative_to(tree / "DEBIAN")]
    _write(tree / "DEBIAN/control", _filled("control", fields))
    sums = (
        f"{hashlib.md5(file.read_bytes()).hexdigest()}  {file.relative_to(tree)}\n"
        for file in entries
        if file.is_file()
    )
    _write(tree / "DEBIAN/md5sums", "".join(sums).encode())


def _set_modes(tree: Path) -> None:
    """Neither the builder's umask nor a wheel's modes may decide."""
    for path in (tree, *tree.rglob("*")):
        in_library = path.is_relative_to(tree / _LIBRARY)
        runs = path.is_dir() or (
            path.match("_native/burette-*") if in_library else path.read_bytes().startswith(b"#!")
        )
        path.chmod(0o755 if runs else 0o644)


def _filled(name: str, fields: dict[str, str]) -> bytes:
    return Template((_DEBIAN / name).read_text()).substitute(fields).encode()


def _write(file: Path, content: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(gzip.compress(content, mtime=0) if file.suffix == ".gz" else content)
