"""Reading JSONL: a file as chunks of whole lines, and a chunk as a block of rows."""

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
from alchemy_core.files.readers.blocks import NumberedRow, RowBlock, Shape
from alchemy_core.spec import MAX_LINE
from alchemy_core.utils.arrays.rows import Numbers
from alchemy_core.utils.wording import byte_size, quote

CHUNK_BYTES = 2 << 20


@dataclass(frozen=True)
class Chunk:
    """Some whole lines of a file."""

    data: bytes
    first: int
    """The number of the first line."""

    def rows(self) -> Iterator[NumberedRow]:
        lines = enumerate(self.data.decode().split("\n"), self.first)
        return ((number, _row(line, number)) for number, line in lines if line.strip())

    def block(self, shape: Shape) -> RowBlock:
        """Arrow reads a chunk that is plainly right. Any doubt goes to `json`, line by line."""
        return self._by_arrow(shape) or shape.of_rows(self.rows())

    def _by_arrow(self, shape: Shape) -> RowBlock | None:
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
        return shape.of_table(table, self.first + filled) if len(table) == len(filled) else None

    def _lines_in_braces(self) -> Numbers | None:
        """Which lines are not empty, if there are some and each is in braces."""
        text = np.frombuffer(self.data if self.data.endswith(b"\n") else self.data + b"\n", np.uint8)
        ends = np.flatnonzero(text == ord("\n"))
        starts = np.concatenate([[0], ends[:-1] + 1])
        ends = ends - (text[ends - 1] == ord("\r"))
        filled = np.flatnonzero(ends > starts)
        in_braces = (text[starts[filled]] == ord("{")) & (text[ends[filled] - 1] == ord("}"))
        return filled if len(filled) and in_braces.all() else None


class _Ambiguous(dict[str, Any]):
    """An object with a key given twice. Readers of JSON differ on which value holds, and Arrow takes neither."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        ((self.repeated, _),) = Counter(key for key, _ in pairs).most_common(1)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    return found if len(found) == len(pairs) else _Ambiguous(pairs)


_DECODER = json.JSONDecoder(object_pairs_hook=_object)


def _row(line: str, number: int) -> Any:
    """The value on a line, or its fault."""
    try:
        value = _DECODER.decode(line)
    except (ValueError, RecursionError) as error:
        cause = str(error)
        if isinstance(error, json.JSONDecodeError):
            cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
        return Fault("not JSON", number, "", "one JSON object", f"{quote(line, 100)} ({cause})")
    return Fault("field given twice", number, value.repeated[:60]) if isinstance(value, _Ambiguous) else value


def chunks(path: Path, file: BufferedIOBase) -> Iterator[Chunk]:
    """The lines of an open file, a few megabytes at a time. `path` is for messages."""
    first = 1
    blank = True
    data = file.read(CHUNK_BYTES).removeprefix(codecs.BOM_UTF8)
    _refuse_other_layouts(path, data.lstrip().partition(b"\n")[0])
    while data:
        rest = file.readline(MAX_LINE)
        if len(rest) == MAX_LINE and not rest.endswith(b"\n"):
            raise DataError(f"{path}: a line is longer than the limit of {byte_size(MAX_LINE)}")
        data += rest
        _check_utf8(path, first, data)
        blank = blank and data.isspace()
        yield Chunk(data, first)
        first += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
        data = file.read(CHUNK_BYTES)
    if blank:
        raise DataError(f"{path}: the file is empty")


def _refuse_other_layouts(path: Path, first_line: bytes) -> None:
    """These would give a fault on each line, and none of them would name the cause."""
    if first_line.rstrip() == b"{":
        raise DataError(f"{path}: this JSON is spread over lines; write one JSON object on each line (jq -c .)")
    if b"\r{" in first_line:
        raise DataError(f"{path}: its lines end in CR alone, as on a classic Mac; save it with LF or CRLF line ends")


def _check_utf8(path: Path, first: int, data: bytes) -> None:
    try:
        if not data.isascii():
            data.decode()
    except UnicodeDecodeError as error:
        line = first + data.count(b"\n", 0, error.start)
        raise DataError(f"{path}:{line}: the file is not UTF-8; save it as UTF-8") from None
