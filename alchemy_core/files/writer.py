"""Writing blocks of records to a file or a stream, in any format. A file is hashed as it is written.

Arrow is slow to import, so this module imports it only for a table.
"""

import gzip
import io
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, TypeAlias

from blake3 import blake3

from alchemy_core.files.digests import Digest
from alchemy_core.files.formats import Format

if TYPE_CHECKING:
    import pyarrow as pa

EncodedBlock: TypeAlias = Any
"""A block that is ready for its file: an Arrow table for Parquet, and otherwise bytes."""

_REPETITIVE_FIELDS = ["transformation", "instruction"]
"""These have few distinct values, so Parquet stores them with a dictionary."""


@dataclass(frozen=True)
class Written:
    """A file that a job wrote, or `skipped` as already done."""

    path: Path
    records: int
    bytes: int
    skipped: bool = False


def encode_lines(lines: bytes | memoryview, format: Format) -> EncodedBlock:
    """JSON lines as a block of a file. Each block is a gzip member of its own, so workers can compress them."""
    if format is Format.GZIP:
        return gzip.compress(lines, compresslevel=4, mtime=0)
    return lines


def encode_table(table: "pa.Table", format: Format) -> EncodedBlock:
    """A table as a block of a file."""
    from alchemy_core.utils.arrays.json_lines import table_as_json_lines

    if format is Format.PARQUET:
        return table
    return encode_lines(table_as_json_lines(table), format)


def write_file(path: Path, blocks: Iterable[EncodedBlock], format: Format) -> Digest:
    """Write blocks to a file, and wait until they are on the disk."""
    with path.open("wb") as file:
        hashing = _HashingWriter(file)
        write_stream(hashing, blocks, format)
        file.flush()
        os.fsync(file.fileno())
        return Digest(file.tell(), hashing.hasher.hexdigest())


def write_stream(file: BinaryIO | io.RawIOBase, blocks: Iterable[EncodedBlock], format: Format) -> None:
    """Write blocks to an open file."""
    if format is Format.PARQUET:
        _write_parquet(file, blocks)
        return
    for block in blocks:
        file.write(block)


def _write_parquet(file: BinaryIO | io.RawIOBase, tables: Iterable["pa.Table"]) -> None:
    import pyarrow.parquet as pq

    tables = iter(tables)
    first = next(tables)
    with pq.ParquetWriter(file, first.schema, use_dictionary=_REPETITIVE_FIELDS, write_statistics=False) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


class _HashingWriter(io.RawIOBase):
    """Passes bytes on to a file, and hashes them on the way."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.hasher = blake3()

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.hasher.update(memoryview(data).cast("B"))
        return self.file.write(data)
