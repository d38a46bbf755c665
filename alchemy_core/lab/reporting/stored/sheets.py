"""The lines of an experiment's CSV files, also after a spreadsheet has saved them again."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from alchemy_core.errors import DataError
from alchemy_core.files import read_portions
from alchemy_core.lab.results.columns import Row
from alchemy_core.utils.wording import quote

_HEADINGS = ("variant", "split", "seed", "stage")
_FORMULA_GUARD = re.compile(r"^'(?=\s*[=+@-])")
"""The apostrophe that keeps a spreadsheet from running a name as a formula."""
_MAY_BE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}([.,])\d{3}")
_FLAGS = {"true": True, "1": True, "false": False, "0": False}


@dataclass(frozen=True)
class Line:
    """One line of a CSV file. An empty cell and a missing column are both None, or the empty text."""

    cells: Mapping[str, str]
    place: str = ""
    """The file and the line, for messages."""

    @classmethod
    def from_row(cls, row: Row) -> "Line":
        """The line that a row is written as."""
        return cls({}).with_cells(row)

    def with_cells(self, row: Row) -> "Line":
        """A copy that has these values too."""
        cells = {column: "" if value is None else str(value) for column, value in row.items()}
        return Line({**self.cells, **cells}, self.place)

    def text(self, column: str) -> str:
        return self.cells.get(column, "")

    def columns(self, prefix: str) -> list[str]:
        """The columns that begin so, and are not empty here."""
        return [column for column, text in self.cells.items() if column.startswith(prefix) and text]

    def number(self, column: str) -> float | None:
        """A number, which may have a decimal comma or be a percentage."""
        text = self.text(column).strip()
        if not text:
            return None
        if "," in text and _MAY_BE_THOUSANDS.fullmatch(text):
            raise self._ambiguous(column)
        try:
            number = float(text.removesuffix("%").replace(",", "."))
        except ValueError:
            raise self.error(column, "is no number") from None
        return number / 100 if text.endswith("%") else number

    def share(self, column: str) -> float | None:
        share = self.number(column)
        if share is not None and not 0 <= round(share, 9) <= 1:
            raise self.error(column, "is no share from 0 to 1")
        return share

    def count(self, column: str) -> int | None:
        """A whole number from 0."""
        text = self.text(column).strip()
        if text.isdecimal():
            return int(text)
        if _MAY_BE_THOUSANDS.fullmatch(text):
            raise self._ambiguous(column)

        number = self.number(column)
        if number is None:
            return None
        if not (0 <= number < math.inf and number.is_integer()):
            raise self.error(column, "is no whole number from 0")
        return int(number)

    def flag(self, column: str) -> bool | None:
        text = self.text(column).strip().lower()
        if text and text not in _FLAGS:
            raise self.error(column, "is neither True nor False")
        return _FLAGS.get(text)

    def needed_share(self, column: str) -> float:
        share = self.share(column)
        if share is None:
            raise self._empty(column)
        return share

    def needed_count(self, column: str, least: int = 0) -> int:
        count = self.count(column)
        if count is None:
            raise self._empty(column)
        if count < least:
            raise self.error(column, f"is less than {least}")
        return count

    def error(self, column: str, fault: str) -> DataError:
        return DataError(f"{self.place}: {column}: {quote(self.text(column), 40)} {fault}")

    def _ambiguous(self, column: str) -> DataError:
        return self.error(column, "can be read in two ways; save numbers without a separator of thousands")

    def _empty(self, column: str) -> DataError:
        fault = "is empty" if column in self.cells else "is missing"
        return DataError(f"{self.place}: the column {column} {fault}; run the experiment again to write the file anew")


def read_lines(path: Path) -> list[Line]:
    """The lines of a file. One that is not there has none."""
    if not path.is_file():
        return []

    rows: list[tuple[int, Any]] = []
    for portion in read_portions(path, _HEADINGS):
        rows += portion.valid_rows(path)
    if not all(_is_all_text(row) for _, row in rows):  # the reader takes JSON too
        raise DataError(f"{path} is not CSV")

    aliases = _aliases([row for _, row in rows]) if rows else set()
    lines = []
    for number, row in rows:
        cells = {column: _FORMULA_GUARD.sub("", text) for column, text in row.items() if column not in aliases}
        lines.append(Line(cells, f"{path}:{number}"))
    return lines


def _is_all_text(row: object) -> bool:
    return isinstance(row, dict) and all(isinstance(text, str) for text in row.values())


def _aliases(rows: list[dict[str, str]]) -> set[str]:
    """The reader gives each column a second name in lower case. Those with a user's name in them would count twice."""
    aliases = set()
    for column in rows[0]:
        alias = column.lower()
        prefix, _, name = column.partition(".")
        is_users_name = prefix.islower() and name != name.lower()
        if is_users_name and all(row.get(alias) == row.get(column) for row in rows):
            aliases.add(alias)
    return aliases
