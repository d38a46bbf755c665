"""The formats that only other tools write: a JSON array, and a spreadsheet's CSV. Both are read in flat memory."""

import csv
import gzip
import io
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, filterfalse, islice
from pathlib import Path

from alchemy_core.errors import DataError
from alchemy_core.files.shapes import NumberedRow, RowBlock, Shape, refuse_repeated_columns
from alchemy_core.runtime import log
from alchemy_core.spec.schema import MAX_LINE

WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".ods")
SHEET_SUFFIXES = (".csv", ".tsv", *WORKBOOK_SUFFIXES)

_PORTION_ROWS = 128  # few, since a row may be long
_SAMPLE_BYTES = 1 << 20
_MOST_TITLE_LINES = 20
_DELIMITERS = "\t;,"
"""Where a header has several, the first counts: names hold commas more often than semicolons."""


@dataclass(frozen=True)
class ParsedRows:
    """Some rows of a format that can only be parsed from its start."""

    parsed: list[NumberedRow]

    def rows(self) -> Iterator[NumberedRow]:
        return iter(self.parsed)

    def block(self, shape: Shape) -> RowBlock:
        return shape.of_rows(self.parsed)


def in_portions(rows: Iterator[NumberedRow]) -> Iterator[ParsedRows]:
    while parsed := list(islice(rows, _PORTION_ROWS)):
        yield ParsedRows(parsed)


def array_rows(path: Path, file: gzip.GzipFile | io.BufferedReader) -> Iterator[NumberedRow]:
    """The items of the one array in an open file. `path` is for messages."""
    import json_stream

    number = 0
    values = json_stream.load_many(io.TextIOWrapper(file, "utf-8-sig"))
    try:
        for item in next(values):
            row = json_stream.to_standard_types(item)
            number += 1
            yield number, row
        if any(True for _ in values):
            raise DataError(f"{path}: more follows the JSON array; give one array, or one object on each line")
    except (ValueError, OSError, RecursionError) as error:
        raise DataError(f"{path}: not a whole JSON array in UTF-8, after {number:,} items: {error}") from None


def sheet_rows(path: Path, headings: Collection[str]) -> Iterator[NumberedRow]:
    """The rows below the header, with the delimiter of any locale. Line breaks in cells become plain ones."""
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        raise DataError(f"{path}: save the sheet as CSV")
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    try:
        with path.open(encoding=_encoding_of(path)) as file:
            top = [file.readline().removeprefix("\ufeff"), *islice(file, _MOST_TITLE_LINES)]
            above, delimiter = _find_header(top, headings)
            yield from _named_rows(path, chain(top[above:], file), above, delimiter)
    except UnicodeError:
        raise DataError(f"{path}: the file is not in one encoding throughout; save it as UTF-8") from None


def _encoding_of(path: Path) -> str:
    """By the byte-order mark, or else the first that fits. A statistical guess can take UTF-8 for something else."""
    from bs4.dammit import UnicodeDammit

    with path.open("rb") as file:
        samples = iter(lambda: file.read(_SAMPLE_BYTES) + file.readline(), b"")
        sample = next(filterfalse(bytes.isascii, samples), b"\n")
    sample += b"\0" * (len(sample) % 2)  # in UTF-16 a line end has a second byte
    encoding = str(UnicodeDammit(sample, user_encodings=["utf-8", "windows-1252", "latin-1"]).original_encoding)
    if not encoding.startswith("utf"):
        log.warning("%s is not UTF-8, and is read as %s, in which Excel saves plain CSV", path, encoding.title())
    return encoding


def _find_header(top: list[str], headings: Collection[str]) -> tuple[int, str]:
    """How many lines stand above the header, and its delimiter. It is the first line to name one of `headings`."""
    declared = next(filter(None, (re.fullmatch(r"sep=(.)\n", line) for line in top)), None)  # Excel's own way
    filled = [place for place, line in enumerate(top) if line.strip() and not (declared and line == declared[0])]
    wanted = {name.lower() for name in headings}
    naming = [place for place in filled if wanted & set(map(str.strip, re.split(r'[,;\t"]', top[place].lower())))]
    above = next(iter(naming or filled), 0)
    if declared:
        return above, declared[1]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    try:
        return above, sniffer.sniff(top[above].replace('"', ""), _DELIMITERS).delimiter
    except csv.Error:
        return above, ","  # a single column has none


def _named_rows(path: Path, lines: Iterable[str], above: int, delimiter: str) -> Iterator[NumberedRow]:
    reader = csv.reader(lines, delimiter=delimiter, strict=True)
    try:
        names = [name.strip() for name in next(reader, [])]
        refuse_repeated_columns(path, names)
        places = {name: place for place, name in enumerate(names)}
        places |= {name.lower(): place for name, place in places.items() if name.lower() not in names}  # `Label`
        for cells in (cells for cells in reader if "".join(cells).strip()):
            line = above + reader.line_num
            if any(cells[len(names) :]):
                raise DataError(f"{path}:{line}: more cells than columns; quote cells with {delimiter!r}")
            cells += [""] * (len(names) - len(cells))
            yield line, {name: cells[place] for name, place in places.items()}
    except csv.Error as error:
        raise DataError(f"{path}:{above + reader.line_num}: not CSV: {error}") from None
