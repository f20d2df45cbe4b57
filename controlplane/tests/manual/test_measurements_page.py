"""bench/page.py rewrites one table of docs/measurements.md, and nothing else."""

import re

import pytest
from bench import page

BEFORE = """\
<!-- machines -->

- **A**: an old machine

<!-- end -->
Prose with a \\1.
<!-- some_bench.py first -->

| old |

*Machine A, commit 1111111.*

<!-- end -->
More prose.
<!-- some_bench.py second -->

| older |

*Machine A, commit 1111111.*

<!-- end -->
"""


def table(_options):
    return page.Table(["mode", "rate"], iter([["plain", r"\1"]]), note="runs of 2 s")


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a benchmark with this command line, and returns the page."""
    monkeypatch.setattr(page, "this_machine", lambda: "a new machine")
    monkeypatch.setattr(page, "current_commit", lambda: "2222222")
    (file := tmp_path / "measurements.md").write_text(BEFORE)

    def run(*words, **sections):
        sections = {"first": table, "second": table} | sections
        options = page.arguments("", sections).parse_args(words)
        page.run("bench/some_bench.py", sections, options, file)
        return file.read_text()

    return run


def test_a_section_rewrites_its_own_table_and_lists_its_machine(run):
    new = "| mode | rate |\n| --- | --- |\n| plain | \\1 |\n\n"
    new += "*Machine B, commit 2222222; runs of 2 s.*"
    expected = BEFORE.replace("| old |\n\n*Machine A, commit 1111111.*", new)
    expected = expected.replace("an old machine\n", "an old machine\n- **B**: a new machine\n")
    assert run("first") == expected
    assert run("first") == expected


def test_a_machine_that_no_table_names_leaves_the_list(run):
    text = run()
    assert re.findall(r"^- .*", text, re.M) == ["- **B**: a new machine"]
    assert text.count("*Machine B,") == 2


def test_printing_writes_nothing(run, capsys):
    assert run("--print") == BEFORE
    assert "| plain |" in capsys.readouterr().out


def test_resuming_skips_a_table_until_more_than_the_manual_has_changed(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "SUBJECT", tmp_path)
    for name in ("code.py", "README.md"):
        (tmp_path / name).write_text("first")
    page.git("init")
    page.git("add", ".")
    page.git("-c", "user.name=a", "-c", "user.email=a@a.invalid", "commit", "--message=first")
    caption = f"*Machine A, commit {page.current_commit()}; runs of 2 s.*"
    (tmp_path / "README.md").write_text("second")
    assert page.is_current(caption)
    assert not page.is_current("*Machine A, commit 1111111.*")
    (tmp_path / "code.py").write_text("second")
    assert not page.is_current(caption)
    assert not page.is_current(f"*Machine A, commit {page.current_commit()}.*")


def test_a_missing_peer_is_named_and_only_its_table_stays(run, capsys):
    text = run(first=lambda _options: page.require("no-such-peer"))
    assert "| old |" in text
    assert "| older |" not in text
    assert "it needs no-such-peer on PATH" in capsys.readouterr().out


def test_an_incomplete_table_is_only_printed(run):
    assert run("first", first=lambda _: page.Table(["a"], [], incomplete="no rival")) == BEFORE


def test_a_section_without_markers_is_refused_before_it_measures(run):
    with pytest.raises(SystemExit, match=r"lacks <!-- some_bench\.py third -->"):
        run("third", third=lambda _options: pytest.fail("it measured"))


def test_the_page_has_every_benchmark_and_lists_every_machine():
    text = page.PAGE.read_text()
    scripts = re.findall(r"<!-- (\S+) \w+ -->\n[^<]*<!-- end -->", text)
    assert set(scripts) == {file.name for file in page.ROOT.glob("bench/*_bench.py")}
    assert len(scripts) + 1 == text.count("<!-- end -->")
    listed = re.findall(r"^- \*\*([A-Z])\*\*", text, re.M)
    assert set(re.findall(r"^\*Machine (\w+)", text, re.M)) == set(listed)
