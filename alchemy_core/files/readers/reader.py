"""The one reader of rows. It opens a file of any format, and gives its rows, or tables of their string fields."""

import codecs
import gzip
import re
import sys
import zlib
from collections.abc import Callable, Collection, Generator, Iterator
from io import BufferedReader
from pathlib import Path
from typing import TypeVar

import pyarrow as pa

from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.files.formats import STDIN, Format, format_of
from alchemy_core.files.readers.blocks import RECORD_SCHEMA, NumberedRow, Portion, RowBlock, RowSchema, in_portions
from alchemy_core.files.readers.json_arrays import read_array
from alchemy_core.files.readers.jsonl import read_chunks
from alchemy_core.files.readers.parquet import read_parquet
from alchemy_core.files.readers.spreadsheets import SPREADSHEET_SUFFIXES, read_spreadsheet
from alchemy_core.utils.parallel import side_by_side
from alchemy_core.utils.wording import suggest

Result = TypeVar("Result")

_GZIP_START = b"\x1f\x8b"
_PARQUET_START = b"PAR1"
_GIT_LFS_START = b"version https://git-lfs"
_JSON_OBJECT_START = re.compile(rb'{\s*"')


def read_tables(path: Path, schema: RowSchema = RECORD_SCHEMA) -> Iterator[pa.Table]:
    """The rows of a file as tables of the schema's fields. The first fault is an error."""
    return (block.table for block in read_valid_blocks(path, schema))


def read_valid_blocks(path: Path, schema: RowSchema = RECORD_SCHEMA) -> Iterator[RowBlock]:
    """The same as `read_tables`, with the rows' line numbers and the names of their extra fields."""
    for block in read_blocks(path, schema, lambda block: block):
        block.refuse_faults(path)
        if len(block.table):
            yield block


def read_blocks(path: Path, schema: RowSchema, work: Callable[[RowBlock], Result]) -> Iterator[Result]:
    """Apply `work` to each block of a file on several threads, and give the results in order. Faults are its to see."""
    return side_by_side(lambda portion: work(portion.block(schema)), read_portions(path))


def read_objects(path: Path) -> Generator[NumberedRow, None, None]:
    """Each row with its line number, whatever its fields. A line that cannot be parsed is an error."""
    for portion in read_portions(path):
        yield from portion.valid_rows(path)


def read_portions(path: Path, headings: Collection[str] | None = None) -> Generator[Portion, None, None]:
    """A file, or standard input for `-`, a few megabytes at a time.

    Records are JSON lines or Parquet. With `headings` the file is another tool's, and may be a JSON array or a
    spreadsheet too, whose header names one of them.
    """
    with _open(path) as file:
        format = _format_of_open_file(path, file)
        if format is Format.PARQUET:
            yield from read_parquet(path, file)
            return

        unpacked = gzip.GzipFile(fileobj=file) if format is Format.GZIP else file
        try:
            yield from _read_text(path, unpacked, headings)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise DataError(f"{path}: not a whole gzip file: {error}") from None


def _open(path: Path) -> BufferedReader:
    if path == STDIN:
        return open(sys.stdin.fileno(), "rb", closefd=False)
    if path.is_symlink() and not path.exists():
        raise DataError(f"{path}: this is a link to {path.readlink()}, which is missing")
    if not path.exists():
        neighbours = [str(other) for other in path.parent.glob("*") if format_of(other)]
        hint = f"; {suggest(str(path), neighbours)}" if neighbours else ""
        raise AlchemyError(f"{path}: no such file{hint}")
    if path.is_dir():
        raise AlchemyError(f"{path} is a folder; name a file")
    return path.open("rb")


def _format_of_open_file(path: Path, file: BufferedReader) -> Format | None:
    """A file's suffix tells its format. Standard input has none, so its first bytes tell."""
    start = file.peek(100)
    if start.startswith(_GIT_LFS_START):
        raise DataError(f"{path}: this is a Git LFS pointer, not the data; run git lfs pull, or download the file")
    if path != STDIN:
        return format_of(path)
    if start.startswith(_PARQUET_START):
        raise DataError("Parquet cannot be read from standard input; name its file")
    return Format.GZIP if start.startswith(_GZIP_START) else Format.JSONL


def _read_text(path: Path, file: gzip.GzipFile | BufferedReader, headings: Collection[str] | None) -> Iterator[Portion]:
    """Pass a file of text to the reader of JSON lines, of arrays or of spreadsheets."""
    start = file.peek(4096).removeprefix(codecs.BOM_UTF8).lstrip()
    if start.startswith((_GZIP_START, _PARQUET_START)):
        raise DataError(f"{path}: this is gzip or Parquet; end its name in .jsonl.gz or .parquet")

    if path.suffix.lower() in SPREADSHEET_SUFFIXES and not _JSON_OBJECT_START.match(start):
        if headings is None:
            raise DataError(f"{path}: this is a spreadsheet; records are JSON lines (.jsonl, .jsonl.gz) or Parquet")
        return in_portions(read_spreadsheet(path, file, headings))

    if start.startswith(b"["):
        if headings is None:
            raise DataError(f"{path}: this is a JSON array; write one JSON object on each line (jq -c '.[]')")
        return in_portions(read_array(path, file))

    return read_chunks(path, file)
