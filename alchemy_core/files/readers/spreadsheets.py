"""Reading the CSV that a spreadsheet saves, in flat memory. It may have a title above its header."""

import csv
import gzip
import io
import json
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from alchemy_core.errors import DataError
from alchemy_core.files.readers.blocks import NumberedRow, refuse_repeated_columns
from alchemy_core.spec import MAX_LINE

_WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".ods")
SPREADSHEET_SUFFIXES = (".csv", ".tsv", *_WORKBOOK_SUFFIXES)

_MAX_TITLE_LINES = 20
_DELIMITERS = ",;\t"
_DELIMITER_LINE = re.compile(r"sep=(.)\n")
"""Excel's own way to declare the delimiter."""


@dataclass(frozen=True)
class _Header:
    """Where the header of a sheet is, and how its cells are parted."""

    lines_above: int
    delimiter: str


def read_spreadsheet(
    path: Path, file: gzip.GzipFile | io.BufferedReader, headings: Collection[str]
) -> Iterator[NumberedRow]:
    """The rows below the header, which is the line with the most of `headings`. `path` is for messages.

    Line breaks in cells become plain ones.
    """
    if path.suffix.lower() in _WORKBOOK_SUFFIXES:
        raise DataError(f"{path}: save the sheet as CSV")
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))

    try:
        # The call tells UTF-8, -16 and -32 apart. It never guesses a code page, which could garble atoms in silence.
        with io.TextIOWrapper(file, json.detect_encoding(file.peek(4))) as text:
            top = _top_lines(text)
            header = _find_header(top, headings)
            yield from _named_rows(path, chain(top[header.lines_above :], text), header)
    except csv.Error as error:
        raise DataError(f"{path}: not CSV: {error}") from None
    except UnicodeError:
        advice = 'save it as UTF-8, which Excel calls "CSV UTF-8"'
        raise DataError(f"{path}: the file is not UTF-8, and does not say what it is; {advice}") from None


def _top_lines(text: io.TextIOWrapper) -> list[str]:
    """The lines among which the header is. Blank ones at the very start do not count against the limit."""
    top = [text.readline().removeprefix("\ufeff")]  # a file that was converted may have kept its old mark too
    while top[-1].isspace():
        top.append(text.readline())
    return [*top, *islice(text, _MAX_TITLE_LINES)]


def _find_header(top: list[str], headings: Collection[str]) -> _Header:
    """The line and delimiter that give the most of `headings`; of equals, the earliest line and then the most cells."""
    declaration = next((line for line in top if _DELIMITER_LINE.fullmatch(line)), None)
    delimiters = declaration[len("sep=")] if declaration else _DELIMITERS
    filled = [number for number, line in enumerate(top) if line.strip() and line != declaration]
    wanted = {name.lower() for name in headings}

    def rank(header: _Header) -> tuple[int, int, int]:
        cells = next(csv.reader([top[header.lines_above]], delimiter=header.delimiter), [])
        names = {cell.strip().lower() for cell in cells}
        return len(wanted & names), -header.lines_above, len(cells)

    candidates = [_Header(number, delimiter) for number in filled or [0] for delimiter in delimiters]
    return max(candidates, key=rank)


def _named_rows(path: Path, lines: Iterable[str], header: _Header) -> Iterator[NumberedRow]:
    """Each row as a mapping from the header's names to its cells. `lines` begin with the header."""
    reader = csv.reader(lines, delimiter=header.delimiter, strict=True)
    try:
        names = [name.strip() for name in next(reader, [])]
        refuse_repeated_columns(path, names)
        columns = _columns_by_name(names)
        may_be_fenced = header.lines_above > 0 and len(names) > 1  # as a block of Markdown is

        for cells in reader:
            is_blank = not "".join(cells).strip()
            if is_blank or (may_be_fenced and cells == ["```"]):
                continue

            line = header.lines_above + reader.line_num
            if any(cells[len(names) :]):
                raise DataError(f"{path}:{line}: more cells than columns; quote cells with {header.delimiter!r}")
            cells.extend([""] * (len(names) - len(cells)))
            yield line, {name: cells[column] for name, column in columns.items()}
    except csv.Error as error:
        raise DataError(f"{path}:{header.lines_above + reader.line_num}: not CSV: {error}") from None


def _columns_by_name(names: list[str]) -> dict[str, int]:
    """The number of each column. One called `Label` also goes by `label`, unless another has that name."""
    exact = {name: column for column, name in enumerate(names)}
    lower_case = {name.lower(): column for name, column in exact.items() if name.lower() not in exact}
    return exact | lower_case
