"""Fetches the Python libraries that the Debian package carries."""

import shutil
import subprocess
from collections.abc import Iterator
from importlib.metadata import distributions, requires
from pathlib import Path
from tempfile import TemporaryDirectory

from packaging.requirements import Requirement

from packages.contents import LIBRARIES, PYTHONS
from packages.targets import GLIBC_MINOR, Target
from packages.wheel import PIP


def install_libraries(target: Target, folder: Path) -> None:
    """A compiled module is named for its Python, so those of every version lie side by side."""
    wanted = [text for text in requires("burette") or () if Requirement(text).name in LIBRARIES]
    _install(target, PYTHONS[0], folder, *wanted)
    # No command highlights source code or uses pydantic's old interface, and those take 5 MB.
    for unused in ("bin", "pydantic/v1"):
        shutil.rmtree(folder / unused)
    for lexer in folder.glob("pygments/lexers/*.py"):
        if lexer.stem not in ("__init__", "_mapping"):
            lexer.unlink()
    compiled = [
        f"{library.name}=={library.version}"
        for library in distributions(path=[str(folder)])
        if any(file.suffix == ".so" for file in library.files or ())
    ]
    for minor in PYTHONS[1:]:
        with TemporaryDirectory() as scratch:
            _install(target, minor, Path(scratch), "--no-deps", *compiled)
            for module in Path(scratch).rglob("*.so"):
                shutil.copy(module, folder / module.relative_to(scratch))


def _install(target: Target, minor: int, folder: Path, *arguments: str) -> None:
    command = [*PIP, "install", "--root-user-action=ignore", "--no-compile", f"--target={folder}"]
    command += ["--only-binary=:all:", f"--python-version=3.{minor}", "--no-warn-conflicts"]
    command += [f"--platform=manylinux_2_{n}_{target.machine}" for n in range(17, GLIBC_MINOR + 1)]
    subprocess.run([*command, *arguments], check=True)


def licences(folder: Path) -> Iterator[tuple[str, list[Path]]]:
    """Each library's name and version, with the files that hold its terms."""
    for library in sorted(distributions(path=[str(folder)]), key=lambda each: each.name.lower()):
        files = [
            folder / file
            for file in library.files or ()
            if file.name.upper().startswith(("LICEN", "COPYING", "NOTICE"))
        ]
        if not files:
            raise FileNotFoundError(f"{library.name} comes with no licence, so it cannot ship.")
        yield f"{library.name} {library.version}", files
