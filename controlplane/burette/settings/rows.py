"""Reads a table of whole numbers, as a program, a person or a spreadsheet has saved it."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from burette.errors import BuretteError
from burette.settings.text import read_text

_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]).*")  # but not a spreadsheet's #N/A or #REF!
_WORD = re.compile(r"[^\s,;|\"']+")
_NUMBER = re.compile(r"[-+]?[0-9]+(\.[0-9]*)?([eE][-+]?[0-9]{1,2})?")
# A number in groups of thousands, or what a separator has left of one.
_THOUSANDS = re.compile(r"[0-9]{1,3}([.,'\s][0-9]{3})+|0[0-9]{2}")
# What stands where a number should: a missing value, or digits of any script.
_VALUE = re.compile(r"[-+]?(nan|inf|infinity|n/?a|null|none|\d[\d.]*%?)", re.IGNORECASE)
_MOST_DIGITS = 30
_PLAIN_ROW = re.compile(r"(0|[1-9][0-9]{0,19})(,(0|[1-9][0-9]{0,19}))*")


@dataclass
class NumberTable:
    """Iterate over it for each row's line number and values. Titles and comments are skipped."""

    path: Path
    limit_bytes: int
    heading: str = ""  # the last line of text above the first row
    remark: int = 0  # the first line of text below that row that has a digit

    def __iter__(self) -> Iterator[tuple[int, list[int]]]:
        for number, cells, plain in self._rows():
            yield number, list(map(int, cells)) if plain else [self.whole(number, c) for c in cells]

    def cells(self) -> Iterator[tuple[int, list[str]]]:
        """The rows as text, for a table in which not every number is whole."""
        return ((number, cells) for number, cells, _ in self._rows())

    def _rows(self) -> Iterator[tuple[int, list[str], bool]]:
        columns = 0
        for number, line in enumerate(read_text(self.path, self.limit_bytes).split("\n"), 1):
            if plain := bool(_PLAIN_ROW.fullmatch(line)):  # most lines of the longest files
                values = line.split(",")
            elif not (values := self._read(number, line, started=columns > 0)):
                continue
            if columns and len(values) != columns:
                self._refuse_thousands(number, values)
                raise self.error(
                    number,
                    f"there are {len(values)} values, but {columns} in the rows above. "
                    "Fill every column, and write numbers without commas or spaces.",
                )
            columns = len(values)
            yield number, values, plain

    def error(self, line_number: int, cause: str) -> BuretteError:
        return BuretteError(f"{self.path}, line {line_number}: {cause}")

    def _read(self, number: int, line: str, started: bool) -> list[str]:
        content = _COMMENT.sub("", line).strip()
        words = _WORD.findall(content)
        if not words:
            return []
        if _is_text(words, started):
            if not started:
                self.heading = content
            elif not self.remark and re.search(r"\d", content):
                self.remark = number
            return []
        separator = next((mark for mark in ";\t|," if mark in content), " ")
        try:
            (cells,) = csv.reader([content], delimiter=separator, skipinitialspace=True)
        except csv.Error as error:
            raise self.error(number, f"{error}.") from None
        return [cell.strip() for cell in cells if cell.strip()]

    def _refuse_thousands(self, number: int, cells: list[str]) -> None:
        if cell := next(filter(_THOUSANDS.fullmatch, cells), None):
            raise self.error(number, f"{cell!r} looks like groups of thousands. Write digits only.")

    def whole(self, number: int, cell: str) -> int:
        self._refuse_thousands(number, [cell])
        if _NUMBER.fullmatch(cell) and len(cell) < _MOST_DIGITS:
            value = Decimal(cell)
            if value == int(value):
                return int(value)
        raise self.error(number, f"{cell[:_MOST_DIGITS]!r} is not a whole number.")


def _is_text(cells: list[str], started: bool) -> bool:
    """A row with a typing error is no text: it must be reported, not skipped."""
    if cells[0].startswith("#") or all(map(_VALUE.fullmatch, cells)):
        return False
    words = sum(cell.isalpha() or not re.search("[0-9]", cell) for cell in cells)
    starts_with_a_word = not re.match("[-+.]?[0-9]", cells[0])
    if started:
        return starts_with_a_word and words >= len(cells) / 2
    numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)
    return numbers <= len(cells) / 2 and (starts_with_a_word or words > 0)
