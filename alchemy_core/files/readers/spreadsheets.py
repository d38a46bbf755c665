"""The formats that only other tools write: a JSON array, and a spreadsheet's CSV. Both are read in flat memory."""

import codecs
import csv
import gzip
import io
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice, pairwise, product
from pathlib import Path
from typing import Any

from alchemy_core.errors import DataError
from alchemy_core.files.readers.blocks import NumberedRow, RowBlock, Shape, refuse_repeated_columns
from alchemy_core.spec import MAX_LINE
from alchemy_core.utils.wording import plural

WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".ods")
SHEET_SUFFIXES = (".csv", ".tsv", *WORKBOOK_SUFFIXES)

_PORTION_ROWS = 128  # few, since a row may be long
_SAMPLE_BYTES = 1 << 20
_MOST_TITLE_LINES = 20
_DELIMITERS = ",;\t"
_LONE_SURROGATE = re.compile(r"\\\\|\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f]..)", re.IGNORECASE)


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
    values = json_stream.load_many(_texts(io.TextIOWrapper(file, "utf-8-sig")), tokenizer=_tokens)
    try:
        for item in next(values):
            row = json_stream.to_standard_types(item)
            number += 1
            yield number, row
        if any(True for _ in values):
            raise DataError(f"{path}: more follows the JSON array; give one array, or one object on each line")
    except (ValueError, OSError, RecursionError) as error:
        raise DataError(f"{path}: not a whole JSON array in UTF-8, after {plural(number, 'item')}: {error}") from None


def _texts(file: io.TextIOWrapper) -> Iterator[str]:
    """A reply that was cut may end in half an emoji. The tokenizer refuses that, so it is kept as its escape."""
    while text := file.read(_SAMPLE_BYTES):
        while "\\" in text[-12:] and (more := file.read(4093)):  # never cut an escape, or a pair of them
            text += more
        yield _LONE_SURROGATE.sub(lambda found: "\\" + found[0] if found[1] else found[0], text)


def _tokens(file: io.RawIOBase) -> Iterator[Any]:
    """Those of JSON, but for a comma after the last item, which a loop that prints them leaves."""
    from json_stream.select_tokenizer import default_tokenizer
    from json_stream.tokenizer import TokenType

    trailing = (TokenType.OPERATOR, ","), (TokenType.OPERATOR, "]")
    return (pair[0] for pair in pairwise(chain(default_tokenizer(file), [None])) if pair != trailing)


def sheet_rows(path: Path, headings: Collection[str]) -> Iterator[NumberedRow]:
    """The rows below the header, with the delimiter of any locale. Line breaks in cells become plain ones."""
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        raise DataError(f"{path}: save the sheet as CSV")
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    try:
        with path.open(encoding=_encoding_of(path)) as file:
            top = [file.readline().removeprefix("\ufeff")]
            while top[-1].isspace():
                top.append(file.readline())
            top += islice(file, _MOST_TITLE_LINES)
            above, delimiter = _find_header(top, headings)
            yield from _named_rows(path, chain(top[above:], file), above, delimiter)
    except csv.Error as error:
        raise DataError(f"{path}: not CSV: {error}") from None
    except UnicodeError:
        mend = 'save it as UTF-8, which Excel calls "CSV UTF-8"'
        raise DataError(f"{path}: the file is not UTF-8, and does not say what it is; {mend}") from None


def _encoding_of(path: Path) -> str:
    """Without a byte-order mark, only UTF-8 can be told from other encodings. A guess would garble atoms in silence."""
    with path.open("rb") as file:
        return "utf-16" if file.read(2) in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8"


def _find_header(top: list[str], headings: Collection[str]) -> tuple[int, str]:
    """How many lines stand above the header, and its delimiter: those that give the most of `headings`."""
    declared = next(filter(None, (re.fullmatch(r"sep=(.)\n", line) for line in top)), None)  # Excel's own way
    filled = [place for place, line in enumerate(top) if line.strip() and not (declared and line == declared[0])]
    wanted = {name.lower() for name in headings}

    def fit(choice: tuple[int, str]) -> tuple[int, int, int]:
        place, delimiter = choice
        cells = next(csv.reader([top[place]], delimiter=delimiter), [])
        return len(wanted & {cell.strip().lower() for cell in cells}), -place, len(cells)

    return max(product(filled or [0], declared[1] if declared else _DELIMITERS), key=fit)


def _named_rows(path: Path, lines: Iterable[str], above: int, delimiter: str) -> Iterator[NumberedRow]:
    reader = csv.reader(lines, delimiter=delimiter, strict=True)
    try:
        names = [name.strip() for name in next(reader, [])]
        refuse_repeated_columns(path, names)
        places = {name: place for place, name in enumerate(names)}
        places |= {name.lower(): place for name, place in places.items() if name.lower() not in names}  # `Label`
        for cells in (cells for cells in reader if "".join(cells).strip()):
            if cells == ["```"] and above and len(names) > 1:  # the end of a block of Markdown
                continue
            line = above + reader.line_num
            if any(cells[len(names) :]):
                raise DataError(f"{path}:{line}: more cells than columns; quote cells with {delimiter!r}")
            cells += [""] * (len(names) - len(cells))
            yield line, {name: cells[place] for name, place in places.items()}
    except csv.Error as error:
        raise DataError(f"{path}:{above + reader.line_num}: not CSV: {error}") from None
