"""Reading JSONL, gzipped JSONL and Parquet in blocks of string columns, in flat memory."""

import gzip
import sys
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from io import BufferedReader
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import pyarrow as pa

from alchemy_core import parallel
from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.files import jsonl, parquet
from alchemy_core.files.faults import Fault
from alchemy_core.files.shapes import RECORDS, TEXTS, Block, Shape
from alchemy_core.files.write import STDIN, format_of
from alchemy_core.wording import suggest

__all__ = ["RECORDS", "TEXTS", "Block", "Fault", "Shape"]

R = TypeVar("R")
S = TypeVar("S", bound=Sized)
Piece: TypeAlias = jsonl.Chunk | parquet.Batch
"""Some rows of a file that are not parsed yet."""

_MOST_THREADS = 4


def read_tables(path: Path, shape: Shape = RECORDS) -> Iterator[pa.Table]:
    """The rows of a file that must be sound: its first fault is an error."""
    return (block.table for block in sound_blocks(path, shape))


def sound_blocks(path: Path, shape: Shape = RECORDS) -> Iterator[Block]:
    """The same, with their line numbers and the names of their further fields."""
    for block in read_blocks(path, shape, lambda block: block):
        if block.faults:
            raise DataError(block.faults[0].describe(path))
        if len(block.table):
            yield block


def read_blocks(path: Path, shape: Shape, work: Callable[[Block], R], workers: int | None = None) -> Iterator[R]:
    """Apply `work` to each block of a file, side by side and in order."""
    return read_pieces(path, lambda piece: work(piece.block(shape)), workers)


def read_pieces(path: Path, work: Callable[[Piece], R], workers: int | None = None) -> Iterator[R]:
    """The same for work that may not need to parse them."""
    workers = min(workers or parallel.cores(), _MOST_THREADS)
    with parallel.threads(workers) as pool:
        yield from parallel.in_order(pool if workers > 1 else None, work, pieces(path), workers)


def read_objects(path: Path) -> Generator[tuple[int, Any], None, None]:
    """Each row with its line number, whatever its shape."""
    for piece in pieces(path):
        for number, value in piece.objects():
            if isinstance(value, Fault):
                raise DataError(value.describe(path))
            yield number, value


def numbered(tables: Iterable[S]) -> Iterator[tuple[S, int]]:
    """Each table with the index of its first row."""
    first = 0
    for table in tables:
        yield table, first
        first += len(table)


def pieces(path: Path) -> Iterator[Piece]:
    """A file, or standard input for `-`, a few megabytes at a time."""
    with _open(path) as file:
        start = file.peek(100)
        if start.startswith(b"version https://git-lfs"):
            raise DataError(f"{path}: this is a Git LFS pointer, not the data; run git lfs pull, or download the file")
        if path == STDIN and start.startswith(b"PAR1"):
            raise DataError("Parquet cannot be read from standard input; name its file")
        if format_of(path) == "parquet":
            yield from parquet.batches(path, file)
        elif format_of(path) == "jsonl.gz" or (path == STDIN and start.startswith(jsonl.GZIP_MAGIC)):
            yield from jsonl.chunks(path, gzip.GzipFile(fileobj=file))
        else:
            yield from jsonl.chunks(path, file)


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
