"""Reading JSONL, gzipped JSONL and Parquet in blocks of string columns, in flat memory."""

import codecs
import gzip
import json
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.json

from alchemy_core import parallel
from alchemy_core.arrays import columns
from alchemy_core.arrays.rows import Numbers
from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.files.write import format_of
from alchemy_core.spec.schema import FIELDS, RECORD
from alchemy_core.wording import byte_size, quote, suggest

R = TypeVar("R")

MAX_LINE = 64_000_000
BLOCK_BYTES = 2 << 20
_MOST_THREADS = 4


@dataclass(frozen=True)
class Fault:
    """Something wrong on one line (for Parquet, one row) or, with line 0, in a whole file."""

    kind: str
    line: int = 0
    field: str = ""
    expected: str = ""
    found: str = ""

    def describe(self, path: Path) -> str:
        place = ":".join(filter(None, (str(path), str(self.line or ""))))
        detail = f"\n  expected {self.expected}\n  found    {self.found}" if self.expected else ""
        return ": ".join(filter(None, (place, self.field, self.kind, "" if self.expected else self.found))) + detail


@dataclass(frozen=True)
class Block:
    """The rows that have the right shape, with their line numbers, and the faults of the others."""

    table: pa.Table
    lines: Numbers
    faults: list[Fault] = field(default_factory=list)


@dataclass(frozen=True)
class Shape:
    """The string fields of a row; a null or absent one reads as empty. A `strict` row is a record."""

    names: tuple[str, ...]
    nullable: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    strict: bool = False

    @property
    def schema(self) -> pa.Schema:
        return pa.schema([(name, pa.string()) for name in self.names])


RECORDS = Shape(FIELDS, strict=True)


def read_blocks(path: Path, shape: Shape, work: Callable[[Block], R], workers: int | None = None) -> Iterator[R]:
    """Apply `work` to each block of a file, side by side and in order."""
    workers = min(workers or parallel.cores(), _MOST_THREADS)
    with parallel.threads(workers) as pool:
        loaders = _loaders(path, shape)
        yield from parallel.in_order(pool if workers > 1 else None, lambda load: work(load()), loaders, workers)


def read_tables(path: Path, shape: Shape = RECORDS) -> Iterator[pa.Table]:
    """The rows of a file that must be sound: its first fault is an error."""
    for block in read_blocks(path, shape, lambda block: block):
        if block.faults:
            raise DataError(block.faults[0].describe(path))
        if len(block.table):
            yield block.table


def numbered(tables: Iterable[pa.Table]) -> Iterator[tuple[pa.Table, int]]:
    """Each table with the index of its first row."""
    first = 0
    for table in tables:
        yield table, first
        first += len(table)


def read_objects(path: Path) -> Generator[tuple[int, Any], None, None]:
    """Each row with its line number, whatever its shape."""
    if _is_parquet(path):
        rows = (row for batch in _parquet_batches(path) for row in batch.to_pylist())
        yield from enumerate(rows, 1)
        return
    for first, data in _chunks(path):
        for number, value in _decode_lines(first, data):
            if isinstance(value, Fault):
                raise DataError(value.describe(path))
            yield number, value


def _loaders(path: Path, shape: Shape) -> Iterator[Callable[[], Block]]:
    if not _is_parquet(path):
        yield from (partial(_parse, first, data, shape) for first, data in _chunks(path))
        return
    first = 1
    for batch in _parquet_batches(path):
        yield partial(_from_batch, first, batch, shape)
        first += len(batch)


def _is_parquet(path: Path) -> bool:
    if not path.exists():
        beside = [str(other) for other in path.parent.glob("*") if format_of(other)]
        raise AlchemyError(f"{path}: no such file" + (f"; {suggest(str(path), beside)}" if beside else ""))
    if path.is_dir():
        raise AlchemyError(f"{path} is a folder; name a file")
    return format_of(path) == "parquet"


def _parquet_batches(path: Path) -> Iterator[pa.RecordBatch]:
    import pyarrow.parquet as pq

    with path.open("rb") as file:
        _refuse_stand_ins(path, file.read(100))
        try:
            parquet = pq.ParquetFile(file)
            if not parquet.metadata.num_rows:
                raise DataError(f"{path}: the file is empty")
            for group in range(parquet.num_row_groups):  # one at a time, or Arrow reads far ahead
                yield from parquet.iter_batches(8192, row_groups=[group], use_threads=False)
        except (pa.ArrowException, OSError) as error:
            raise DataError(f"{path}: not a whole Parquet file: {error}") from None


def _refuse_stand_ins(path: Path, start: bytes) -> None:
    if start.startswith(b"version https://git-lfs"):
        raise DataError(f"{path}: this is a Git LFS pointer, not the data; run git lfs pull, or download the file")


def _chunks(path: Path) -> Iterator[tuple[int, bytes]]:
    """Whole lines, a few megabytes at a time, with the number of the first."""
    first, empty = 1, True
    with path.open("rb") as raw:
        _refuse_stand_ins(path, raw.peek(100))
        file = gzip.GzipFile(fileobj=raw) if format_of(path) == "jsonl.gz" else raw
        try:
            data = file.read(BLOCK_BYTES).removeprefix(codecs.BOM_UTF8)
            if data.lstrip().startswith(b"["):
                raise DataError(f"{path}: this is a JSON array; write one JSON object on each line (jq -c '.[]')")
            if data.startswith((b"\x1f\x8b", b"PAR1")):
                raise DataError(f"{path}: this is gzip or Parquet; end its name in .jsonl.gz or .parquet")
            while data:
                rest = file.readline(MAX_LINE)
                if len(rest) == MAX_LINE:
                    raise DataError(f"{path}: a line is longer than the limit of {byte_size(MAX_LINE)}")
                data += rest
                _check_utf8(path, first, data)
                empty = empty and data.isspace()
                yield first, data
                first += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
                data = file.read(BLOCK_BYTES)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise DataError(f"{path}: not a whole gzip file: {error}") from None
    if empty:
        raise DataError(f"{path}: the file is empty")


def _check_utf8(path: Path, first: int, data: bytes) -> None:
    try:
        if not data.isascii():
            data.decode()
    except UnicodeDecodeError as error:
        line = first + data.count(b"\n", 0, error.start)
        raise DataError(f"{path}:{line}: the file is not UTF-8; save it as UTF-8") from None


def _parse(first: int, data: bytes, shape: Shape) -> Block:
    """Arrow reads a block that is plainly right. Any doubt goes to `json` and the schema, line by line."""
    text = np.frombuffer(data if data.endswith(b"\n") else data + b"\n", np.uint8)
    ends = np.flatnonzero(text == ord("\n"))
    starts = np.concatenate([[0], ends[:-1] + 1])
    ends = ends - (text[ends - 1] == ord("\r"))
    filled = np.flatnonzero(ends > starts)
    # Arrow ignores line ends, so see that each line is one object: braces around it, and as many rows as lines.
    if len(filled) and (text[starts[filled]] == ord("{")).all() and (text[ends[filled] - 1] == ord("}")).all():
        try:
            table = pyarrow.json.read_json(
                pa.BufferReader(data),
                pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
                pyarrow.json.ParseOptions(
                    shape.schema, unexpected_field_behavior="error" if shape.strict else "ignore"
                ),
            )
        except pa.ArrowException:
            pass
        else:
            # Arrow cannot tell a null from a missing field.
            nulls = [name for name in shape.names if table[name].null_count]
            if len(table) == len(filled) and set(nulls) <= set(shape.optional):
                for name in nulls:
                    table = table.set_column(shape.names.index(name), name, table[name].fill_null(columns.scalar("")))
                return Block(table, first + filled)
    return _from_objects(_decode_lines(first, data), shape)


def _from_batch(first: int, batch: pa.RecordBatch, shape: Shape) -> Block:
    names = batch.schema.names
    if sorted(names) == sorted(shape.names) or (not shape.strict and set(names) >= set(shape.names)):
        batch = batch.select(shape.names)
        if all(own.type in (pa.string(), pa.large_string()) and not own.null_count for own in batch.columns):
            return Block(pa.Table.from_batches([batch]).cast(shape.schema), first + np.arange(len(batch)))
    return _from_objects(enumerate(batch.to_pylist(), first), shape)


def _decode_lines(first: int, data: bytes) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(data.decode().split("\n"), first):
        if line.strip():
            try:
                yield number, json.loads(line)
            except (ValueError, RecursionError) as error:
                cause = f"{error.msg} at column {error.colno}" if isinstance(error, json.JSONDecodeError) else error
                yield (number, Fault("not JSON", number, "", "one JSON object", f"{quote(line, 100)} ({cause})"))


def _from_objects(objects: Iterator[tuple[int, Any]], shape: Shape) -> Block:
    rows, lines, faults = [], [], []
    for number, value in objects:
        if fault := value if isinstance(value, Fault) else _shape_fault(value, shape, number):
            faults.append(fault)
        else:
            rows.append(value)
            lines.append(number)
    table = pa.Table.from_arrays([columns.strings(row.get(n) or "" for row in rows) for n in shape.names], shape.names)
    return Block(table, np.array(lines, np.int64), faults)


def _shape_fault(value: Any, shape: Shape, line: int) -> Fault | None:
    if not isinstance(value, dict):
        return Fault("not an object", line, "", "one JSON object", quote(value))
    if shape.strict and _schema_accepts(tuple((name, isinstance(own, str)) for name, own in value.items())):
        return None
    for name in shape.names:
        if name in shape.optional and value.get(name) is None:
            continue
        if name not in value:
            return Fault("missing field", line, name, _field_list(shape.names), _field_list(value))
        if not (isinstance(value[name], str) or (value[name] is None and name in shape.nullable)):
            return Fault("not a string", line, name, "a string", quote(value[name]))
    if not shape.strict:
        return None
    unknown = next(name for name in value if name not in shape.names)
    return Fault("unknown field", line, unknown[:100], _field_list(shape.names), _field_list(value))


def _field_list(names: Sequence[str] | Mapping[str, Any]) -> str:
    return f"the fields {', '.join(names)[:200]}" if names else "no fields"


@lru_cache(maxsize=256)
def _schema_accepts(outline: tuple[tuple[str, bool], ...]) -> bool:
    """The record schema looks only at keys and types, so one verdict serves all rows with the same ones."""
    from jsonschema import Draft202012Validator

    return Draft202012Validator(RECORD).is_valid({name: "" if is_text else None for name, is_text in outline})
