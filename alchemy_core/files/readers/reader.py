"""The one reader of rows: any file as portions, and portions as rows or as blocks of string columns."""

import codecs
import gzip
import re
import sys
import zlib
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sized
from io import BufferedReader
from pathlib import Path
from typing import TypeVar

import pyarrow as pa

from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.files.faults import Fault
from alchemy_core.files.formats import STDIN, format_of
from alchemy_core.files.readers import jsonl, parquet
from alchemy_core.files.readers import spreadsheets as foreign
from alchemy_core.files.readers.blocks import RECORDS, NumberedRow, Portion, RowBlock, Shape
from alchemy_core.utils.parallel import side_by_side
from alchemy_core.utils.wording import suggest

__all__ = ["RECORDS", "Shape"]

R = TypeVar("R")
S = TypeVar("S", bound=Sized)

_GZIP_MAGIC = b"\x1f\x8b"
_PARQUET_MAGIC = b"PAR1"


def read_tables(path: Path, shape: Shape = RECORDS) -> Iterator[pa.Table]:
    """The rows of a file that must be sound: its first fault is an error."""
    return (block.table for block in sound_blocks(path, shape))


def sound_blocks(path: Path, shape: Shape = RECORDS) -> Iterator[RowBlock]:
    """The same, with their line numbers and the names of their further fields."""
    for block in read_blocks(path, shape, lambda block: block):
        if block.faults:
            raise DataError(block.faults[0].describe(path))
        if len(block.table):
            yield block


def read_blocks(path: Path, shape: Shape, work: Callable[[RowBlock], R]) -> Iterator[R]:
    """Apply `work` to each block of a file, side by side and in order."""
    return side_by_side(lambda portion: work(portion.block(shape)), portions(path))


def read_objects(path: Path) -> Generator[NumberedRow, None, None]:
    """Each row with its line number, whatever its shape."""
    for portion in portions(path):
        yield from sound_rows(path, portion)


def sound_rows(path: Path, portion: Portion) -> Iterator[NumberedRow]:
    """A line that cannot be parsed is an error. `path` is for its message."""
    for number, row in portion.rows():
        if isinstance(row, Fault):
            raise DataError(row.describe(path))
        yield number, row


def numbered(tables: Iterable[S]) -> Iterator[tuple[S, int]]:
    """Each table with the index of its first row."""
    first = 0
    for table in tables:
        yield table, first
        first += len(table)


def portions(path: Path, headings: Collection[str] | None = None) -> Generator[Portion, None, None]:
    """A file, or standard input for `-`, a few megabytes at a time.

    Records are JSON lines or Parquet. With `headings` the file is another tool's, and may be a JSON array or a
    spreadsheet too, whose header names one of them.
    """
    with _open(path) as file:
        start = file.peek(100)
        if start.startswith(b"version https://git-lfs"):
            raise DataError(f"{path}: this is a Git LFS pointer, not the data; run git lfs pull, or download the file")
        if path == STDIN and start.startswith(_PARQUET_MAGIC):
            raise DataError("Parquet cannot be read from standard input; name its file")
        if format_of(path) == "parquet":
            yield from parquet.batches(path, file)
            return
        is_gzip = format_of(path) == "jsonl.gz" or (path == STDIN and start.startswith(_GZIP_MAGIC))
        try:
            yield from _text_portions(path, gzip.GzipFile(fileobj=file) if is_gzip else file, headings)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise DataError(f"{path}: not a whole gzip file: {error}") from None


def _text_portions(
    path: Path, file: gzip.GzipFile | BufferedReader, headings: Collection[str] | None
) -> Iterator[Portion]:
    start = file.peek(4096).removeprefix(codecs.BOM_UTF8).lstrip()
    if start.startswith((_GZIP_MAGIC, _PARQUET_MAGIC)):
        raise DataError(f"{path}: this is gzip or Parquet; end its name in .jsonl.gz or .parquet")
    if path.suffix.lower() in foreign.SHEET_SUFFIXES and not re.match(rb'{\s*"', start):
        if headings is None:
            raise DataError(f"{path}: this is a spreadsheet; records are JSON lines (.jsonl, .jsonl.gz) or Parquet")
        return foreign.in_portions(foreign.sheet_rows(path, headings))
    if start.startswith(b"["):
        if headings is None:
            raise DataError(f"{path}: this is a JSON array; write one JSON object on each line (jq -c '.[]')")
        return foreign.in_portions(foreign.array_rows(path, file))
    return jsonl.chunks(path, file)


def _open(path: Path) -> BufferedReader:
    if path == STDIN:
        return open(sys.stdin.fileno(), "rb", closefd=False)
    if path.is_symlink() and not path.exists():
        raise DataError(f"{path}: this is a link to {path.readlink()}, which is missing")
    if not path.exists():
        beside = [str(other) for other in path.parent.glob("*") if format_of(other)]
        raise AlchemyError(f"{path}: no such file" + (f"; {suggest(str(path), beside)}" if beside else ""))
    if path.is_dir():
        raise AlchemyError(f"{path} is a folder; name a file")
    return path.open("rb")
