"""Whatever a user writes gets one line back, and none of it can drive the terminal."""

import io
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
from rich.table import Table
from rich.text import Text

from burette.cli import output
from burette.errors import BuretteError
from burette.settings import _files
from burette.settings.keys import read_key
from burette.settings.loading import load_scenario
from burette.settings.sweep import load_sweep
from burette.settings.tunnel import load_end

DEEP = "[" * 600 + "]" * 600
each_reader = pytest.mark.parametrize("load", [load_scenario, load_sweep])


def refusal(load, *arguments):
    with pytest.raises(BuretteError) as caught:
        load(*arguments)
    (line,) = str(caught.value).splitlines()
    assert len(line) < 500
    return line


@each_reader
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"link.rate = {DEEP}", "nested over"),
        (f"link.rate = {DEEP[400:-400]}", "nested over"),
        ("a." * 1100 + "a = 1", "nested over"),
        ("a . 'b'.\"c\"." * 70_000 + "a = 1", "nested over"),
        ("traffic.seed = " + "9" * 5000, "digits"),
        ("name = 0x" + "f" * 5000, "digits"),
        ('link.trace = "a\\u0000"', "no file's name"),
        ('link.trace = "a\\nb"', "No such file"),
        (f'link.trace = "{"a" * 5000}"', "too long"),
        ('link.delay_trace = "\\u0000"', "no file's name"),
        ('traffic.flow_sizes = "a\\u0000"', "No such file"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_beyond_what_python_can_hold_is_refused(load, tmp_path, line, cause):
    (tmp_path / "s.toml").write_text(f'base = "geo-16"\n{line}')
    assert cause in refusal(load, tmp_path / "s.toml")


@each_reader
@pytest.mark.parametrize("base", ["a\\u0000", "a" * 300], ids=["null", "long"])
def test_a_base_that_no_file_can_be_named_is_refused(load, tmp_path, base):
    (tmp_path / "s.toml").write_text(f'base = "{base}"')
    with pytest.raises(BuretteError, match="neither a preset nor a file"):
        load(tmp_path / "s.toml")


@pytest.fixture
def odd_file(tmp_path, monkeypatch):
    monkeypatch.setattr(_files, "_WRITER_WAIT_S", 0.01)

    def make(kind):
        path = tmp_path / "odd"
        if kind == "endless":
            return Path("/dev/zero")
        if kind == "folder":
            path.mkdir()
        elif kind == "huge":
            path.touch()
            os.truncate(path, 10**11)  # sparse
        else:
            os.mkfifo(path)
        if kind == "silent pipe":
            monkeypatch.setattr(_files, "_LONGEST_WAIT_S", 0.05)
            stack.callback(os.close, os.open(path, os.O_RDWR))
        return path

    with ExitStack() as stack:
        yield make


ODD_FILES = {
    "endless": "over the limit",
    "huge": "over the limit",
    "folder": "Is a directory",
    "pipe": "nothing writes to this pipe",
    "silent pipe": "has not ended",
}


@pytest.mark.parametrize("role", [None, "base", "link.trace"])
@pytest.mark.parametrize("kind", ODD_FILES)
def test_a_file_that_cannot_be_read_to_its_end_is_refused(odd_file, tmp_path, kind, role):
    source = odd = odd_file(kind)
    if role:
        source = tmp_path / "s.toml"
        source.write_text(f'{role} = "{odd}"\n' + 'base = "geo-16"' * (role != "base"))
    for line in (refusal(load_scenario, source), refusal(load_end, str(source), [], False)):
        assert line.startswith(f"{odd}: ")
        assert ODD_FILES[kind] in line


@pytest.mark.parametrize("key", ["link.trace", "traffic.flow_sizes"])
@pytest.mark.parametrize("start", ["", "1\n"], ids=["above the rows", "below them"])
def test_a_table_of_endless_empty_lines_is_not_read_to_its_end(tmp_path, key, start):
    (file := tmp_path / "table").write_text(start + "\n" * 200_000 + "2\n")
    assert "hardly any line" in refusal(load_scenario, "geo-16", {key: file})


@pytest.mark.parametrize("kind", ODD_FILES)
def test_a_key_file_that_cannot_be_read_to_its_end_is_refused(odd_file, kind):
    odd = odd_file(kind)
    assert refusal(read_key, odd).startswith(str(odd))


def test_a_process_substitution_is_waited_for_and_means_the_same_at_a_reload(monkeypatch):
    monkeypatch.setattr(_files, "_WRITER_WAIT_S", 0.01)
    script = """sleep 0.1; echo 'base = "geo-16"'; sleep 0.1; echo 'link.loss = "3%"'"""
    with subprocess.Popen(["sh", "-c", script], stdout=subprocess.PIPE) as writer:
        for _ in range(2):
            assert load_scenario(f"/dev/fd/{writer.stdout.fileno()}").link.loss == 0.03


def test_a_named_pipe_may_get_its_writer_a_little_late(tmp_path, monkeypatch):
    monkeypatch.setattr(_files, "_WRITER_WAIT_S", 60)
    monkeypatch.setattr(_files, "_LONGEST_WAIT_S", 60)
    os.mkfifo(pipe := tmp_path / "s.toml")
    with ThreadPoolExecutor() as pool:
        loaded = pool.submit(load_scenario, pipe)
        pipe.write_text('base = "geo-16"')  # opens only once the reader has
        assert loaded.result().link.rate == 16e6


@each_reader
def test_an_endless_chain_of_bases_is_refused(load, tmp_path):
    for number in range(1100):
        (tmp_path / f"{number}.toml").write_text(f'base = "{number + 1}.toml"')
    assert "chain of bases" in refusal(load, tmp_path / "0.toml")


@each_reader
def test_overrides_beyond_what_python_can_hold_are_refused(load):
    endless = {}
    endless["link"] = endless
    assert "nested over" in refusal(load, "geo-16", endless)
    assert "nested over" in refusal(load, "geo-16", [f"link.schedule={DEEP}"])
    assert "digits" in refusal(load, "geo-16", {"traffic.seed": 10**5000})
    assert "whole number" in refusal(load, "geo-16", ["traffic.seed=" + "9" * 5000])
    assert "no file's name" in refusal(load, "geo-16", {"link.trace": "a\0"})


@pytest.mark.parametrize("text", ["{here}/box 'a b'", '["{here}/box", "a b"]'])
def test_a_command_on_the_command_line_keeps_its_words(tmp_path, monkeypatch, text):
    (folder := tmp_path / "my files").mkdir()
    monkeypatch.chdir(folder)
    command = load_scenario("geo-16", [f"custom.command={text}"]).custom.command
    assert command == (f"{folder}/box", "a b")


@pytest.mark.parametrize("console", [output.results, output.messages])
def test_a_console_shows_escape_codes_as_text(console, monkeypatch):
    monkeypatch.setattr(console, "_file", io.StringIO())
    table = Table("\x1b]0;x\x07")
    table.add_row("\x9b2J\udcff")
    console.print(table, Text("\x1b[2J"))
    shown = console.file.getvalue()
    assert all(text in shown for text in (r"\x1b]0;x\x07", r"\x9b2J\udcff", r"\x1b[2J"))


@pytest.mark.parametrize(
    "arguments",
    [["\x1b]0;x\x07"], ["geo-16", "--out", "/dev/null/\x1b]0;x\x07"], ["geo-16", "\x1b]0;x\x07"]],
    ids=["ours", "the system's", "usage"],
)
def test_an_error_shows_escape_codes_as_text(burette, arguments):
    assert r"\x1b]0;x" in burette("run", *arguments).stderr


def test_a_librarys_warning_shows_escape_codes_as_text():
    code = (
        "import atexit, warnings; from burette.cli.main import main; "
        "atexit.register(lambda: warnings.warn('no glyph for ' + chr(27))); main()"
    )
    done = subprocess.run([sys.executable, "-c", code, "keygen"], capture_output=True, text=True)
    assert r"no glyph for \x1b" in done.stderr
