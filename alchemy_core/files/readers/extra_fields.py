"""Reading records together with their extra fields, so that a file made from them can keep those unchanged."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import Enum, auto
from functools import partial
from pathlib import Path

import pyarrow as pa

from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.files.readers.blocks import RECORD_SCHEMA, Portion
from alchemy_core.files.readers.parquet import ParquetRows
from alchemy_core.files.readers.reader import read_portions
from alchemy_core.utils.parallel import side_by_side
from alchemy_core.utils.wording import quote

_MAX_EXTRA_FIELDS = 1000


class ExtraFields(Enum):
    """How a table holds the fields that records have beyond the standard seven."""

    DROPPED = auto()
    AS_JSON = auto()
    """Each value is JSON text, ready for a file of JSON lines."""
    AS_COLUMNS = auto()
    """Each field is a typed column, ready for Parquet."""


def read_with_extra_fields(path: Path, extra: ExtraFields) -> Iterator[pa.Table]:
    """The records of a file, with their extra fields after the standard ones. The first fault is an error."""
    tables = side_by_side(partial(_table, path, extra), read_portions(path))
    return (table for table in tables if len(table))


def _table(path: Path, extra: ExtraFields, portion: Portion) -> pa.Table:
    block = portion.block(RECORD_SCHEMA)
    block.refuse_faults(path)
    if extra is ExtraFields.DROPPED or not block.extra:
        return block.table
    if len(block.extra) > _MAX_EXTRA_FIELDS:
        raise DataError(f"{path}: its records have more than the {_MAX_EXTRA_FIELDS:,} further fields that can be kept")

    if extra is ExtraFields.AS_COLUMNS and isinstance(portion, ParquetRows):
        extra_columns = [portion.table[name] for name in block.extra]
    else:
        rows = [row for _, row in portion.rows()]
        make_column = _json_column if extra is ExtraFields.AS_JSON else _typed_column
        extra_columns = [make_column(path, name, rows) for name in block.extra]
    return pa.Table.from_arrays([*block.table.columns, *extra_columns], [*RECORD_SCHEMA.names, *block.extra])


def _json_column(path: Path, name: str, rows: list[dict[str, object]]) -> pa.Array:
    """A field's values as JSON text. Arrow would guess a type, and so make a time of a date and a null of a gap."""
    try:
        values = [json.dumps(row[name]).encode() if name in row else None for row in rows]
    except TypeError as error:
        raise AlchemyError(f"{path}: JSON cannot hold its field {quote(name)} ({error}); write Parquet") from None
    return pa.array(values, pa.large_binary())


def _typed_column(path: Path, name: str, rows: list[dict[str, object]]) -> pa.Array:
    with explaining_parquet_errors(f"the field {quote(name)} of {path}"):
        return pa.array([row.get(name) for row in rows])


@contextmanager
def explaining_parquet_errors(field: str = "a further field") -> Iterator[None]:
    """Turn Arrow's errors into advice. They arise because Parquet has one type for all values of a field."""
    try:
        yield
    except (pa.ArrowException, OverflowError, UnicodeError) as error:
        raise AlchemyError(f"Parquet cannot hold {field} ({error}); end the output's name in .jsonl") from None


def join_tables(tables: Sequence[pa.Table]) -> pa.Table:
    """One table with the fields of all. A record that lacks a field has null there."""
    with explaining_parquet_errors():
        return pa.concat_tables(tables, promote_options="permissive")


def common_schema(tables: Iterable[pa.Table]) -> pa.Schema:
    """The schema that `join_tables` would give, found without holding the tables in memory."""
    schema = RECORD_SCHEMA.arrow_schema
    for table in tables:
        with explaining_parquet_errors():
            schema = pa.unify_schemas([schema, table.schema], promote_options="permissive")
    return schema
