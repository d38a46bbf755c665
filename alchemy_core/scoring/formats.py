"""The rows of a file that another tool wrote: JSON lines, Parquet, a JSON array or a spreadsheet's CSV."""

import codecs
import csv
import gzip
import io
import json
import re
import zlib
from collections.abc import Generator
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

from alchemy_core.errors import DataError
from alchemy_core.files.jsonl import CHUNK_BYTES
from alchemy_core.files.read import read_objects
from alchemy_core.files.write import format_of
from alchemy_core.runtime import log
from alchemy_core.spec.schema import MAX_LINE
from alchemy_core.wording import byte_size, quote

Objects: TypeAlias = Generator[tuple[int, Any], None, None]
"""Rows, each with its line or, in an array, its number."""

_BETWEEN_ITEMS = re.compile(r"[\s,]*")


def is_lines_or_parquet(path: Path) -> bool:
    """Whether the readers of record files take this file."""
    return not (path.is_file() and (_is_spreadsheet(path) or _is_array(path)))


def objects_in(path: Path) -> Objects:
    if is_lines_or_parquet(path):
        return read_objects(path)
    return _spreadsheet_rows(path) if _is_spreadsheet(path) else _array_items(path)


def _open(path: Path) -> gzip.GzipFile | io.BufferedReader:
    return gzip.open(path) if format_of(path) == "jsonl.gz" else path.open("rb")


def _is_spreadsheet(path: Path) -> bool:
    if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise DataError(f"{path}: save the sheet as CSV")
    return path.suffix.lower() in (".csv", ".tsv")


def _is_array(path: Path) -> bool:
    try:
        with _open(path) as file:
            return file.read(4096).removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"[")
    except (EOFError, gzip.BadGzipFile, zlib.error):
        return False  # the reader of lines names the fault


def _array_items(path: Path) -> Objects:
    """One item at a time, so that memory stays flat."""
    decoder, number = json.JSONDecoder(), 0
    try:
        with io.TextIOWrapper(_open(path), "utf-8-sig") as file:
            text, place = file.read(max(4096, CHUNK_BYTES)).lstrip(), 1
            while True:
                place = _BETWEEN_ITEMS.match(text, place).end()  # type: ignore[union-attr]
                if text.startswith("]", place):
                    break
                try:
                    item, place = decoder.raw_decode(text, place)
                except (ValueError, RecursionError) as error:
                    text, place = text[place:], 0
                    if len(text) > MAX_LINE or not (more := file.read(max(CHUNK_BYTES, len(text)))):
                        cause = getattr(error, "msg", error) if text else "the array is not closed"
                        limit = f", or is over {byte_size(MAX_LINE)}" if len(text) > MAX_LINE else ""
                        raise DataError(f"{path}: item {number + 1:,} is not JSON ({cause}){limit}") from None
                    text += more
                    continue
                number += 1
                yield number, item
            if (text[place + 1 :] + file.read(CHUNK_BYTES)).strip():
                raise DataError(f"{path}: more follows the JSON array; give one array, or one object on each line")
    except UnicodeDecodeError:
        raise DataError(f"{path}: the file is not UTF-8; save it as UTF-8") from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise DataError(f"{path}: not a whole gzip file: {error}") from None


def _spreadsheet_rows(path: Path) -> Objects:
    """With a header, and the commas, semicolons or tabs of any locale. Line breaks in cells become plain ones."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    with path.open(encoding=_encoding_of(path), errors="replace") as file:
        first = next((line for line in file if line.strip()), "")
        declared = re.fullmatch(r"sep=(.)\n", first)
        delimiter = declared[1] if declared else max(",;\t", key=first.count)
        reader = csv.reader(file if declared else chain([first], file), delimiter=delimiter, strict=True)
        try:
            names = [name.strip() for name in next(reader, [])]
            if repeated := [name for name in names if name and names.count(name) > 1]:
                raise DataError(f"{path}: two columns are named {quote(repeated[0])}")
            # A header may have `Label` for `label`.
            aliases = {name.lower(): place for place, name in enumerate(names) if name.lower() not in names}
            for cells in (cells for cells in reader if "".join(cells).strip()):
                if any(cells[len(names) :]):
                    raise DataError(
                        f"{path}:{reader.line_num}: more cells than columns; quote cells with {delimiter!r}"
                    )
                cells += [""] * (len(names) - len(cells))
                row = {alias: cells[place] for alias, place in aliases.items()}
                yield reader.line_num, dict(zip(names, cells, strict=False)) | row
        except csv.Error as error:
            raise DataError(f"{path}:{reader.line_num}: not CSV: {error}") from None


def _encoding_of(path: Path) -> str:
    decoder = codecs.getincrementaldecoder("utf-8")()
    with path.open("rb") as file:
        if file.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return "utf-16"
        try:
            while data := file.read(CHUNK_BYTES):
                decoder.decode(data)
        except UnicodeDecodeError:
            log.warning(f"{path} is not UTF-8, and is read as Windows-1252, in which Excel saves plain CSV")
            return "cp1252"
    return "utf-8-sig"
