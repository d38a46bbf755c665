"""Reading JSON lines: a file as chunks of whole lines, and a chunk as rows or as a block."""

import codecs
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from alchemy_core.errors import DataError
from alchemy_core.files.faults import Fault
from alchemy_core.files.readers.blocks import NumberedRow, Portion, RowBlock, RowSchema
from alchemy_core.spec import MAX_LINE
from alchemy_core.utils.arrays.rows import Numbers
from alchemy_core.utils.wording import byte_size, quote

CHUNK_BYTES = 2 << 20


@dataclass(frozen=True)
class Chunk(Portion):
    """Some whole lines of a file."""

    data: bytes
    first_line: int

    def rows(self) -> Iterator[NumberedRow]:
        lines = enumerate(self.data.decode().split("\n"), self.first_line)
        return ((number, _parse_line(line, number)) for number, line in lines if line.strip())

    def block(self, schema: RowSchema) -> RowBlock:
        """Arrow reads a chunk that is plainly right. In any doubt, `json` reads it line by line."""
        return self._block_by_arrow(schema) or schema.check_rows(self.rows())

    def _block_by_arrow(self, schema: RowSchema) -> RowBlock | None:
        # Arrow ignores line ends, so see that each line is one object: braces around it, and as many rows as lines.
        filled = self._lines_in_braces()
        if filled is None:
            return None

        read_options = pyarrow.json.ReadOptions(use_threads=False, block_size=len(self.data) + 1)
        on_extra = "infer" if schema.lists_extra else "ignore"
        parse_options = pyarrow.json.ParseOptions(schema.arrow_schema, unexpected_field_behavior=on_extra)
        try:
            table = pyarrow.json.read_json(pa.BufferReader(self.data), read_options, parse_options)
        except pa.ArrowException:
            return None

        if len(table) != len(filled):
            return None
        return schema.check_columns(table, self.first_line + filled)

    def _lines_in_braces(self) -> Numbers | None:
        """The indices of the lines that are not empty, if there are some and each is in braces."""
        data = self.data if self.data.endswith(b"\n") else self.data + b"\n"
        text = np.frombuffer(data, np.uint8)
        breaks = np.flatnonzero(text == ord("\n"))
        starts = np.concatenate([[0], breaks[:-1] + 1])
        ends = np.where(text[breaks - 1] == ord("\r"), breaks - 1, breaks)

        filled = np.flatnonzero(ends > starts)
        opens = text[starts[filled]] == ord("{")
        closes = text[ends[filled] - 1] == ord("}")
        if len(filled) and opens.all() and closes.all():
            return filled
        return None


def read_chunks(path: Path, file: BufferedIOBase) -> Iterator[Chunk]:
    """The lines of an open file, a few megabytes at a time. `path` is for messages."""
    data = file.read(CHUNK_BYTES).removeprefix(codecs.BOM_UTF8)
    _refuse_other_layouts(path, data)

    first_line = 1
    is_blank = True
    while data:
        data += _rest_of_line(path, file)
        _refuse_other_encodings(path, data, first_line)
        is_blank = is_blank and data.isspace()
        yield Chunk(data, first_line)

        first_line += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
        data = file.read(CHUNK_BYTES)

    if is_blank:
        raise DataError(f"{path}: the file is empty")


def _rest_of_line(path: Path, file: BufferedIOBase) -> bytes:
    rest = file.readline(MAX_LINE)
    if len(rest) == MAX_LINE and not rest.endswith(b"\n"):
        raise DataError(f"{path}: a line is longer than the limit of {byte_size(MAX_LINE)}")
    return rest


def _refuse_other_layouts(path: Path, start: bytes) -> None:
    """Refuse JSON that is not one object on each line. It would give many faults, and none would name the cause."""
    line = start.lstrip().partition(b"\n")[0]
    if line.rstrip() == b"{":
        raise DataError(f"{path}: this JSON is spread over lines; write one JSON object on each line (jq -c .)")
    if b"\r{" in line:
        raise DataError(f"{path}: its lines end in CR alone, as on a classic Mac; save it with LF or CRLF line ends")


def _refuse_other_encodings(path: Path, data: bytes, first_line: int) -> None:
    if data.isascii():  # the usual case, which is quicker to see
        return
    try:
        data.decode()
    except UnicodeDecodeError as error:
        line = first_line + data.count(b"\n", 0, error.start)
        raise DataError(f"{path}:{line}: the file is not UTF-8; save it as UTF-8") from None


class _AmbiguousObject(dict[str, Any]):
    """An object with a key given twice. Readers of JSON differ on which value holds, and Arrow takes neither."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        counts = Counter(key for key, _ in pairs)
        self.repeated_key = max(counts, key=counts.__getitem__)


def _make_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values = dict(pairs)
    return values if len(values) == len(pairs) else _AmbiguousObject(pairs)


_DECODER = json.JSONDecoder(object_pairs_hook=_make_object)


def _parse_line(line: str, number: int) -> Any:
    """The value on a line, or its `Fault`."""
    try:
        value = _DECODER.decode(line)
    except (ValueError, RecursionError) as error:
        cause = str(error)
        if isinstance(error, json.JSONDecodeError):
            cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        return Fault("not JSON", number, expected="one JSON object", found=f"{quote(line, 100)} ({cause})")

    if isinstance(value, _AmbiguousObject):
        return Fault("field given twice", number, value.repeated_key[:60])
    return value
