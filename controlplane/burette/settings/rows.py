"""Reads a table of numbers, as a program, a person or a spreadsheet has saved it."""

import csv
import re
from array import array
from bisect import bisect_right
from collections.abc import Container, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from burette.errors import BuretteError
from burette.settings import _cells
from burette.settings.text import read_text

# A number in groups of thousands, or what a separator has left of one.
_THOUSANDS = re.compile(r"[0-9]{1,3}([.,'\s][0-9]{3})+|0[0-9]{2}")
_ONE_GROUP = re.compile(r"[-+]?[1-9][0-9]{0,2}([.,])[0-9]{3}")
_PLAIN_WHOLE = r"(?:[1-9][0-9]{0,19}+|0)"
_PLAIN_FRACTION = _PLAIN_WHOLE + r"(?:\.[0-9]{1,20}+)?+"
_MOST_DIGITS = 30
_LONGEST_LINE = 100_000  # within what the csv module takes for a cell
_MOST_OTHER_LINES = 100_000  # beyond two for each row
_INDEX_NAMES = ("", "index", "unnamed: 0")
# How pandas and spreadsheets write a missing value in a lone column, with a row below it.
_MISSING_ALONE = re.compile(r'^""\n(?=[0-9])', re.MULTILINE)
_SUMMARY = re.compile(r"\W*(grand )?(total|sum|mean|average)", re.IGNORECASE)


class _Head(NamedTuple):
    """What a table's first row and the lines above it say."""

    line: int  # of that row; 0 if there is none
    cells: list[str]
    names: list[str]  # one for each cell, or none
    commented_names: list[str]  # those in a comment, which may be no names at all
    separator: str = ","
    has_index: bool = False  # a first column of pandas' or R's own, which is left out
    offset: int = 0
    texts: tuple[tuple[int, str], ...] = ()  # each line of text above the row, with its number
    comments: tuple[str, ...] = ()  # those above the row, or beside it

    @property
    def notes(self) -> list[str]:
        """Whatever may give a unit that the columns' names lack."""
        texts, comments = [text for _, text in self.texts], list(self.comments)
        if len(self.cells) > 1 and self.names:
            texts.pop()
        return texts + comments


class _Numbers(NamedTuple):
    values: "array[float]"  # row after row
    rows: "array[int]"  # the first row of each run of adjacent lines
    lines: "array[int]"  # and its line

    def line_of(self, row: int) -> int:
        run = bisect_right(self.rows, row) - 1
        return self.lines[run] + row - self.rows[run]


@dataclass
class NumberTable:
    """Iterate over it for each row's line number and values. Titles and comments are skipped."""

    path: Path
    limit_bytes: int
    heading: str = ""  # the last line of text above the first row
    remark: int = 0  # the first line of text below that row that has a digit

    def __iter__(self) -> Iterator[tuple[int, list[int]]]:
        for number, cells in self.cells():
            yield number, [self.whole(number, cell) for cell in cells]

    def cells(self) -> Iterator[tuple[int, list[str]]]:
        """The rows as text, for a table in which not every number is whole."""
        number, offset = self._head.line, self._head.offset
        rows = 0
        while number and offset < len(self._text):
            line, offset = self._line(number, offset, rows)
            if cells := self._row(number, line):
                rows += 1
                yield number, cells
            number += 1

    def error(self, line_number: int, cause: str) -> BuretteError:
        return BuretteError(f"{self.path}, line {line_number}: {cause}")

    def whole(self, number: int, cell: str) -> int:
        self._refuse_thousands(number, [cell])
        if _cells.NUMBER.fullmatch(cell) and len(cell) < _MOST_DIGITS:
            value = Decimal(cell)
            if value == int(value):
                return int(value)
        raise self.error(number, f"{cell[:_MOST_DIGITS]!r} is not a whole number.")

    @cached_property
    def _text(self) -> str:
        return read_text(self.path, self.limit_bytes) + "\n"

    @cached_property
    def _head(self) -> _Head:
        texts: dict[int, str] = {}
        comments: list[str] = []
        number, offset, comment = 0, 0, ""
        while offset < len(self._text):
            number += 1
            line, after = self._line(number, offset, rows=0)
            content = _cells.COMMENT.sub("", line)
            if remark := line[len(content) :].strip("# \t"):
                comments.append(remark)
            if _cells.is_blank(content):
                comment = line.partition("#")[2] or comment
            elif _cells.is_text(content, below_a_row=False):
                texts[number], self.heading = content, content.strip()
            else:
                head = self._head_at(number, offset, content, texts, comment)
                return head._replace(texts=tuple(texts.items()), comments=tuple(comments))
            offset = after
        for number, text in texts.items():
            self._refuse_a_spoilt_row(number, text, len(_cells.split(text)))
        return _Head(0, [], [], [])

    def _head_at(
        self, number: int, offset: int, line: str, texts: dict[int, str], comment: str
    ) -> _Head:
        row = self._split(number, line)
        cells = list(filter(None, row))
        for above, text in reversed(texts.items()):
            self._refuse_a_spoilt_row(above, text, len(cells))
            if len(cells) > 1 and _cells.names_above([text], row):
                break  # what stands above a heading is a title
        names = _cells.names_above(list(texts.values()), row)
        index = len(names) > 1 and names[0].lower() in _INDEX_NAMES and all(names[1:])
        commented = _cells.names_above([comment], row) if comment and not names else []
        separator = _cells.separator_of(line)
        return _Head(number, cells[index:], names[index:], commented, separator, index, offset)

    def _numbers(
        self, *, fractions: bool, most_rows: int, unread: Container[int] = (), paced: bool = False
    ) -> _Numbers:
        """Every row. Runs of rows as programs write them are taken at once, for speed.

        The `unread` columns may hold anything. If the rows are `paced`, only their count tells
        the time, so no text among them is skipped.
        """
        head, text = self._head, self._text
        read = self._fraction if fractions else self.whole
        columns = len(head.cells) + head.has_index
        if columns == 1:
            # Above whole numbers, an empty cell is more likely the gap below a title.
            self._refuse_a_missing_value(head.offset if self.heading and not fractions else 0)
        plain = _PLAIN_FRACTION if fractions and "." in self._decimal_marks else _PLAIN_WHOLE
        row = f"{re.escape(head.separator)} *+".join([plain] * columns)
        runs = re.compile(f"(?: *+{row} *+\n){{1,20000}}+")
        found = _Numbers(array("d"), array("q"), array("q"))
        number, offset, rows = head.line, head.offset, 0
        gap: tuple[int, str] | None = None
        while offset < len(text):
            if run := runs.match(text, offset):
                words, offset = run[0].replace(head.separator, " ").split(), run.end()
                lines = len(words) // columns
                if head.has_index:
                    del words[::columns]
                values = list(map(float, words))
            else:
                (line, offset), lines = self._line(number, offset, rows), 1
                cells = enumerate(self._row(number, line))
                values = [0 if place in unread else read(number, cell) for place, cell in cells]
                if paced and not values and (skipped := self._skipped(line)):
                    gap = gap or (number, skipped)
                    if _cells._marks_no_sample(skipped):
                        raise self._no_sample(number, skipped)
            if values:
                if gap:
                    raise self._no_sample(*gap)
                found.values.fromlist(values)
                found.rows.append(rows)
                found.lines.append(number)
                if (rows := rows + lines) > most_rows:
                    raise BuretteError(f"{self.path}: it has over {most_rows:,} rows. Shorten it.")
            number += lines
        return found

    def _skipped(self, line: str) -> str:
        """The text of a line that is no row, unless it is a total or the heading again."""
        text = _cells.COMMENT.sub("", line).strip()
        return "" if _cells.is_blank(text) or _SUMMARY.match(text) or text == self.heading else text

    def _no_sample(self, number: int, text: str) -> BuretteError:
        return self.error(
            number,
            f"{text.strip()[:60]!r} is no number, and to skip it would shift the rows in time. "
            "Write a value in its place, or start the line with # if it is a remark.",
        )

    def _line(self, number: int, offset: int, rows: int) -> tuple[str, int]:
        """`rows` have come before it. To skip millions of other lines would take minutes."""
        if number > 3 * rows + _MOST_OTHER_LINES:
            raise self.error(number, "hardly any line so far is a row of numbers. Is this a table?")
        end = self._text.index("\n", offset)
        if end - offset > _LONGEST_LINE:
            raise self.error(number, f"it has over {_LONGEST_LINE:,} characters. Is this a table?")
        return self._text[offset:end], end + 1

    def _row(self, number: int, line: str) -> list[str]:
        """The cells of a line at or below the first row. Text has none."""
        columns = len(self._head.cells) + self._head.has_index
        content = _cells.COMMENT.sub("", line)
        if _cells.is_blank(content):
            return []
        if number > self._head.line and _cells.is_text(content, below_a_row=True):
            if not _SUMMARY.match(content):
                self._refuse_a_spoilt_row(number, content, columns)
            if not self.remark and re.search(r"\d", content):
                self.remark = number
            return []
        cells = list(filter(None, self._split(number, content)))
        if len(cells) != columns:
            self._refuse_thousands(number, cells)
            raise self.error(
                number,
                f"there are {len(cells)} values, but {columns} in the rows above. "
                "Fill every column, and write numbers without commas or spaces.",
            )
        return cells[self._head.has_index :]

    def _split(self, number: int, line: str) -> list[str]:
        try:
            return _cells.split(line)
        except csv.Error as error:
            raise self.error(number, f"{error}.") from None

    def _refuse_a_spoilt_row(self, number: int, text: str, columns: int) -> None:
        if _cells.could_be_a_row(text, columns):
            raise self.error(
                number,
                f"{text.strip()[:60]!r} could be a row or a remark. "
                "Write only numbers in a row, and start a remark with #.",
            )

    def _refuse_a_missing_value(self, start: int) -> None:
        """In a table of one column, where it would pass for an empty line or an empty column."""
        head, text = self._head, self._text
        if '""' in text and (missing := _MISSING_ALONE.search(text, start)):
            raise self.error(text.count("\n", 0, missing.end()), "the value is missing.")
        line, _ = self._line(head.line, head.offset, rows=0)
        row, names = _cells.split(line), _cells.split(self.heading)
        if head.separator != " " and len(row) == len(names) and all(names) and not all(row):
            raise self.error(head.line, f"there is 1 value, but the heading is {self.heading!r}.")

    def _refuse_thousands(self, number: int, cells: list[str]) -> None:
        if cell := next(filter(_THOUSANDS.fullmatch, cells), None):
            raise self.error(number, f"{cell!r} looks like groups of thousands. Write digits only.")

    def _fraction(self, number: int, cell: str) -> float:
        grouped = _ONE_GROUP.fullmatch(cell)
        if grouped and grouped[1] not in self._decimal_marks:
            raise self.error(
                number,
                f"{cell!r} could hold thousands or decimals. Write it as "
                f"{cell.replace(grouped[1], '')} or as {cell.replace(',', '.')}0.",
            )
        if re.fullmatch("0[0-9]{2}", cell):
            self._refuse_thousands(number, [cell])
        written = re.sub(r"^([-+]?)\.", r"\g<1>0.", cell.replace(",", "."))
        if not _cells.NUMBER.fullmatch(written) or len(cell) >= _MOST_DIGITS:
            raise self.error(number, f"{cell[:_MOST_DIGITS]!r} is not a number.")
        return float(written)

    @cached_property
    def _decimal_marks(self) -> str:
        """Those that cannot mark thousands here, as the separator or another number shows."""
        separator, rows = self._head.separator, self._text[self._head.offset :]
        proof = r"(?<![0-9.,])0{0}[0-9]|[0-9]{0}([0-9]{{1,2}}|[0-9]{{4,}})(?![0-9])"
        comma = separator != "," and re.search(proof.format(","), rows)
        point = re.search(proof.format(r"\."), rows) or not (comma or separator == ";")
        return "," * bool(comma) + "." * bool(point)
