"""The three file formats, written from blocks and hashed on the way."""

import gzip
import io
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, TypeAlias

import numpy as np
from blake3 import blake3

from alchemy_core.files.digests import Digest

if TYPE_CHECKING:
    import pyarrow as pa

FORMATS = ("jsonl", "jsonl.gz", "parquet")
_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n"}

Buffer: TypeAlias = bytes | memoryview
Packed: TypeAlias = Any
"""A block that is ready for its file: an Arrow table for Parquet, and otherwise a buffer."""


@dataclass(frozen=True)
class Written:
    """A file that a job wrote, or `skipped` as already done."""

    path: Path
    records: int
    bytes: int
    skipped: bool = False


def pack_lines(lines: Buffer, format: str) -> Buffer:
    """JSON lines as a block of a file. Each block is a gzip member of its own, so workers compress them."""
    return gzip.compress(lines, compresslevel=4, mtime=0) if format == "jsonl.gz" else lines


def pack_table(table: "pa.Table", format: str) -> Packed:
    return table if format == "parquet" else pack_lines(json_lines(table), format)


def json_lines(table: "pa.Table") -> Buffer:
    """Any table, spelled as `json.dumps` would spell its rows.

    A column of large binaries holds each value as JSON already, and null in a row that lacks the field.
    """
    import pyarrow as pa
    import pyarrow.compute as pc

    from alchemy_core.utils.arrays import columns

    if spelled := [field.name for field in table.schema if field.type == pa.large_binary()]:
        return _with_spelled(json_lines(table.drop_columns(spelled)), table.select(spelled))
    parts: list[pa.Array | pa.Scalar] = []
    for name in table.column_names:
        escaped = _escaped(columns.whole(table[name]))
        if escaped is None:
            return "".join(json.dumps(row) + "\n" for row in table.to_pylist()).encode()
        before = '", ' if parts else "{"
        parts += [columns.scalar(f'{before}{json.dumps(name)}: "'), escaped]
    lines = pc.binary_join_element_wise(*parts, columns.scalar('"}\n'), columns.scalar(""))
    return columns.text_bytes(lines).data


def _with_spelled(lines: Buffer, spelled: "pa.Table") -> bytes:
    keys = [f", {json.dumps(name)}: ".encode() for name in spelled.column_names]
    rows = zip(*(column.to_pylist() for column in spelled.columns), strict=True)
    parts = []
    for line, values in zip(bytes(lines).splitlines(), rows, strict=True):
        parts.append(line.removesuffix(b"}"))
        parts += [key + value for key, value in zip(keys, values, strict=True) if value is not None]
        parts.append(b"}\n")
    return b"".join(parts)


def _escaped(column: "pa.Array") -> "pa.Array | None":
    """Strings as they stand between JSON's quotes, or None unless they are all printable ASCII and line breaks."""
    import pyarrow as pa
    import pyarrow.compute as pc

    from alchemy_core.utils.arrays import columns

    if column.type != pa.string() or column.null_count:
        return None
    data = columns.text_bytes(column)
    unprintable = data[data - np.uint8(ord(" ")) > ord("~") - ord(" ")]
    if (unprintable != ord("\n")).any():
        return None
    text = data.tobytes()
    for character, escape in _ESCAPES.items():
        if character.encode() in text:
            column = pc.replace_substring(column, character, escape)
    return column


def write_file(path: Path, blocks: Iterable[Packed], format: str) -> Digest:
    with path.open("wb") as file:
        hashing = _Hashing(file)
        write_stream(hashing, blocks, format)
        file.flush()
        os.fsync(file.fileno())
        return Digest(file.tell(), hashing.hasher.hexdigest())


def write_stream(file: "BinaryIO | _Hashing", blocks: Iterable[Packed], format: str) -> None:
    if format != "parquet":
        for block in blocks:
            file.write(block)
        return
    import pyarrow.parquet as pq

    blocks = iter(blocks)
    first = next(blocks)
    repeating = ["transformation", "instruction"]
    with pq.ParquetWriter(file, first.schema, use_dictionary=repeating, write_statistics=False) as writer:
        writer.write_table(first)
        for table in blocks:
            writer.write_table(table)


class _Hashing(io.RawIOBase):
    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.hasher = blake3()

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self.hasher.update(memoryview(data).cast("B"))
        return self.file.write(data)
