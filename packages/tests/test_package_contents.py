"""The Debian package's commands need nothing that it leaves out. These need no built package."""

import re
import shutil
import subprocess
import sys
from importlib.metadata import packages_distributions
from pathlib import Path

import grimp
import pytest

import burette
from burette.devices.native import program_path
from packages.build import check_size
from packages.contents import COMMAND_MODULES, COMMANDS, LIBRARIES, leave_out_the_rest
from packages.manual_pages import manual_pages

# Only a P4 switch or a trace leads to these, and the package has neither.
ON_DEMAND = ("burette.devices.p4", "burette.testbed.bmv2", "burette.settings.traces")
HEAVY = ("numpy", "pandas", "matplotlib", "plotly", "dask", "distributed", "finsy", "thriftpy2")
# A None in sys.modules makes an import fail as if the library were not installed.
START = f"""\
import sys
sys.modules.update(dict.fromkeys({HEAVY}))
sys.meta_path[:] = [each for each in sys.meta_path if "burette" not in type(each).__module__]
from burette.cli._start import start
start()
"""


@pytest.fixture(scope="module")
def packaged(tmp_path_factory):
    """Runs a copy of the command that is cut down as the package's is."""
    folder = tmp_path_factory.mktemp("packaged")
    copy = shutil.copytree(Path(burette.__file__).parent, folder / "burette")
    shutil.copytree(program_path("burette-host").parent, copy / "_native", dirs_exist_ok=True)
    leave_out_the_rest(copy)
    (folder / "trace").write_text("1\n2\n")

    def run(*arguments):
        command = [sys.executable, "-c", START, *arguments]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True)

    return run


def test_no_import_however_late_reaches_a_library_that_the_package_lacks():
    graph = grimp.build_graph(
        "burette",
        include_external_packages=True,
        exclude_type_checking_imports=True,
        cache_dir=None,
    )
    for module in [each for each in graph.modules if each.startswith(ON_DEMAND)]:
        graph.remove_module(module)
    starts = [f"burette.cli.{module}" for module in ("_start", *COMMAND_MODULES)]
    reached = set().union(*map(graph.find_upstream_modules, starts))
    outside = {name.partition(".")[0] for name in reached} - {"burette", *sys.stdlib_module_names}
    owners = packages_distributions()
    assert {owners[name][0].replace("_", "-") for name in outside} == set(LIBRARIES)


def test_the_help_loads_every_command_and_names_those_left_out(packaged):
    done = packaged("--help")
    assert done.returncode == 0, done.stderr
    listed, _, left_out = done.stdout.partition("Not in this package:")
    assert all(f" {command} " in listed for command in COMMANDS)
    assert " sweep " not in listed
    assert " sweep," in left_out


@pytest.mark.parametrize(
    ("arguments", "lacking"),
    [
        ("run geo-16", "burette run"),
        ("linktest --help", "burette linktest"),
        ("titrate geo-16 --switch 127.0.0.1:1 --ports 1:2", "finsy"),
        ("emulate geo-16 none0 none1 --set link.trace=trace", "numpy"),
    ],
)
def test_what_is_left_out_says_in_one_line_how_to_get_it(packaged, arguments, lacking):
    done = packaged(*arguments.split())
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert lacking in line
    assert "with pip" in line


def test_a_manual_page_has_every_option_of_the_help(packaged):
    page = dict(manual_pages("1", "2000-01-01"))["burette-tunnel"].replace(r"\-", "-")
    options = set(re.findall(r"(--[a-z-]+)\s", packaged("tunnel", "--help").stdout))
    assert "--key-file" in options
    assert options <= set(re.findall(r"--[a-z-]+", page))


def test_a_package_over_the_limit_fails_the_build_and_is_not_left_behind(tmp_path):
    package = tmp_path / "large.deb"
    package.touch()
    check_size(package, 50_000_000)
    with pytest.raises(SystemExit, match="The limit is 50 MB"):
        check_size(package, 50_000_001)
    assert not package.exists()
