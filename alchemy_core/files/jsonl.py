"""Reading JSONL: a file as chunks of whole lines, and a chunk as a block of rows."""

import codecs
import gzip
import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.json

from alchemy_core.arrays import columns
from alchemy_core.arrays.rows import Numbers
from alchemy_core.errors import DataError
from alchemy_core.files.faults import Fault
from alchemy_core.files.plain import PlainLines, plain_lines
from alchemy_core.files.shapes import Block, Shape
from alchemy_core.spec.schema import MAX_LINE
from alchemy_core.wording import byte_size, quote

CHUNK_BYTES = 2 << 20
GZIP_MAGIC = b"\x1f\x8b"


@dataclass(frozen=True)
class Chunk:
    """Some whole lines of a file."""

    data: bytes
    first: int
    """The number of the first line."""
    count: int

    def block(self, shape: Shape) -> Block:
        """Arrow reads a chunk that is plainly right. Any doubt goes to `json`, line by line."""
        return self._by_arrow(shape) or shape.block(self.objects())

    def plain(self) -> PlainLines | None:
        """The lines, if they are records spelled just as we write them."""
        return plain_lines(self.data, self.count)

    def objects(self) -> Iterator[tuple[int, object]]:
        """The value on each line that is not blank, or its fault, with the line's number."""
        for number, line in enumerate(self.data.decode().split("\n"), self.first):
            if not line.strip():
                continue
            try:
                yield number, json.loads(line)
            except (ValueError, RecursionError) as error:
                cause = str(error)
                if isinstance(error, json.JSONDecodeError):
                    cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
                yield number, Fault("not JSON", number, "", "one JSON object", f"{quote(line, 100)} ({cause})")

    def _by_arrow(self, shape: Shape) -> Block | None:
        # Arrow ignores line ends, so see that each line is one object: braces around it, and as many rows as lines.
        filled = self._lines_in_braces()
        if filled is None:
            return None
        try:
            table = pyarrow.json.read_json(
                pa.BufferReader(self.data),
                pyarrow.json.ReadOptions(use_threads=False, block_size=len(self.data) + 1),
                pyarrow.json.ParseOptions(
                    shape.schema, unexpected_field_behavior="infer" if shape.notes_extra else "ignore"
                ),
            )
        except pa.ArrowException:
            return None
        # Arrow cannot tell a null from a missing field.
        with_nulls = [name for name in shape.names if table[name].null_count]
        if len(table) != len(filled) or not set(with_nulls) <= set(shape.optional):
            return None
        for name in with_nulls:
            table = table.set_column(shape.names.index(name), name, table[name].fill_null(columns.scalar("")))
        return Block(table.select(shape.names), self.first + filled, extra=shape.extra(table.column_names))

    def _lines_in_braces(self) -> Numbers | None:
        """Which lines are not empty, if there are some and each is in braces."""
        text = np.frombuffer(self.data if self.data.endswith(b"\n") else self.data + b"\n", np.uint8)
        ends = np.flatnonzero(text == ord("\n"))
        starts = np.concatenate([[0], ends[:-1] + 1])
        ends = ends - (text[ends - 1] == ord("\r"))
        filled = np.flatnonzero(ends > starts)
        in_braces = (text[starts[filled]] == ord("{")) & (text[ends[filled] - 1] == ord("}"))
        return filled if len(filled) and in_braces.all() else None


def chunks(path: Path, file: BufferedIOBase) -> Iterator[Chunk]:
    """The lines of an open file, a few megabytes at a time. `path` is for messages."""
    first, blank = 1, True
    try:
        data = file.read(CHUNK_BYTES).removeprefix(codecs.BOM_UTF8)
        _refuse_other_formats(path, data)
        while data:
            rest = file.readline(MAX_LINE)
            if len(rest) == MAX_LINE and not rest.endswith(b"\n"):
                raise DataError(f"{path}: a line is longer than the limit of {byte_size(MAX_LINE)}")
            data += rest
            _check_utf8(path, first, data)
            blank = blank and data.isspace()
            count = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n"))) + (not data.endswith(b"\n"))
            yield Chunk(data, first, count)
            first += count
            data = file.read(CHUNK_BYTES)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise DataError(f"{path}: not a whole gzip file: {error}") from None
    if blank:
        raise DataError(f"{path}: the file is empty")


def _refuse_other_formats(path: Path, start: bytes) -> None:
    if start.lstrip().startswith(b"["):
        raise DataError(f"{path}: this is a JSON array; write one JSON object on each line (jq -c '.[]')")
    if start.startswith((GZIP_MAGIC, b"PAR1")):
        raise DataError(f"{path}: this is gzip or Parquet; end its name in .jsonl.gz or .parquet")
    if b"\r{" in start.lstrip().partition(b"\n")[0]:
        raise DataError(f"{path}: its lines end in CR alone, as on a classic Mac; save it with LF or CRLF line ends")


def _check_utf8(path: Path, first: int, data: bytes) -> None:
    try:
        if not data.isascii():
            data.decode()
    except UnicodeDecodeError as error:
        line = first + data.count(b"\n", 0, error.start)
        raise DataError(f"{path}:{line}: the file is not UTF-8; save it as UTF-8") from None
