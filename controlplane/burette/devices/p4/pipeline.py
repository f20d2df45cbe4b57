"""Compiles p4src/ with the p4c on PATH, once for each version of either."""

import hashlib
import os
import shutil
import subprocess
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from burette.errors import BuretteError

COMPILER = "p4c-bm2-ss"
PACKAGES = "https://github.com/p4lang/p4c#installing-packaged-versions-of-p4c"


@dataclass(frozen=True)
class Pipeline:
    p4info: Path
    program: Path


def require_tools(*names: str) -> None:
    if missing := [name for name in names if not shutil.which(name)]:
        raise BuretteError(
            f"The switch titrator needs {' and '.join(missing)} on PATH. "
            f"The makers' packages are at {PACKAGES}"
        )


def compile_pipeline(source: Path | None = None) -> Pipeline:
    """The default source is the installed titrator. Its includes lie in the folder above it."""
    require_tools(COMPILER)
    source = source or Path(str(files("burette") / "_native/p4src/v1model/titrator.p4"))
    if not source.is_file():
        raise BuretteError(f"{source} is missing. Run `make build`, or install Burette with pip.")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "burette"
    stem = cache.resolve() / _fingerprint(source)
    pipeline = Pipeline(stem.with_suffix(".txtpb"), stem.with_suffix(".json"))
    if not (pipeline.p4info.exists() and pipeline.program.exists()):
        try:
            cache.mkdir(parents=True, exist_ok=True)
            _compile(source, pipeline)
        except OSError as error:
            raise BuretteError(
                f"{cache}: {error.strerror}. Set XDG_CACHE_HOME to a folder that you can write to."
            ) from None
    return pipeline


def _fingerprint(source: Path) -> str:
    digest = hashlib.sha256(subprocess.run([COMPILER, "--version"], capture_output=True).stdout)
    for path in [source, *sorted(source.parent.parent.glob("*/*.p4"))]:
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def _compile(source: Path, pipeline: Pipeline) -> None:
    # Files are moved into place whole, so that an interrupted run leaves nothing half written.
    with TemporaryDirectory(dir=pipeline.program.parent) as scratch:
        p4info, program = Path(scratch, pipeline.p4info.name), Path(scratch, pipeline.program.name)
        # The output names its sources. Relative names make it the same wherever they lie, so a
        # switch that already runs this program is not reloaded.
        result = subprocess.run(
            [COMPILER, "--p4runtime-files", p4info, "-o", program, source.name],
            cwd=source.parent,
            capture_output=True,
            text=True,
        )
        if result.returncode:
            lines = result.stderr.splitlines()
            cause = next((line for line in lines if "error" in line), " ".join(lines[-1:]))
            raise BuretteError(f"{COMPILER} did not compile {source}: {cause}")
        p4info.replace(pipeline.p4info)
        program.replace(pipeline.program)
