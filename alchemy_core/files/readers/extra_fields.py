"""Reading records together with their further fields, so that a file made from them can keep those unchanged."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Literal, TypeAlias

import pyarrow as pa

from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.files.readers.blocks import RECORDS, Portion
from alchemy_core.files.readers.parquet import ParquetRows
from alchemy_core.files.readers.reader import portions
from alchemy_core.utils.parallel import side_by_side
from alchemy_core.utils.wording import quote

Keeping: TypeAlias = Literal["json", "columns"] | None
"""How further fields are held: as JSON text for `json_lines`, as typed columns for Parquet, or not at all."""

_MOST_FIELDS = 1000


def read_records(path: Path, keeping: Keeping) -> Iterator[pa.Table]:
    """The records of a file that must be sound. Their further fields follow the seven."""
    tables = side_by_side(partial(_table, path, keeping), portions(path))
    return (table for table in tables if len(table))


def _table(path: Path, keeping: Keeping, portion: Portion) -> pa.Table:
    block = portion.block(RECORDS)
    if block.faults:
        raise DataError(block.faults[0].describe(path))
    table = block.table
    if not (keeping and block.extra):
        return table
    if len(block.extra) > _MOST_FIELDS:
        raise DataError(f"{path}: its records have more than the {_MOST_FIELDS:,} further fields that can be kept")
    if keeping == "columns" and isinstance(portion, ParquetRows):
        further = [portion.table[name] for name in block.extra]
    else:
        rows = [row for _, row in portion.rows()]
        to_column = _json_column if keeping == "json" else _typed_column
        further = [to_column(path, name, rows) for name in block.extra]
    return pa.Table.from_arrays([*table.columns, *further], [*RECORDS.names, *block.extra])


def _json_column(path: Path, name: str, rows: list[dict[str, object]]) -> pa.Array:
    """Arrow would guess a type, and so make a time of a date and a null of an absent field."""
    try:
        return pa.array([json.dumps(row[name]).encode() if name in row else None for row in rows], pa.large_binary())
    except TypeError as error:
        raise AlchemyError(f"{path}: JSON cannot hold its field {quote(name)} ({error}); write Parquet") from None


def _typed_column(path: Path, name: str, rows: list[dict[str, object]]) -> pa.Array:
    with fitting_parquet(f"the field {quote(name)} of {path}"):
        return pa.array([row.get(name) for row in rows])


@contextmanager
def fitting_parquet(what: str = "a further field") -> Iterator[None]:
    """Parquet has one type for all values of a field."""
    try:
        yield
    except (pa.ArrowException, OverflowError, UnicodeError) as error:
        raise AlchemyError(f"Parquet cannot hold {what} ({error}); end the output's name in .jsonl") from None


def joined(tables: Sequence[pa.Table]) -> pa.Table:
    """One table with the fields of all. A record that lacks one has null there."""
    with fitting_parquet():
        return pa.concat_tables(tables, promote_options="permissive")


def common_schema(tables: Iterable[pa.Table]) -> pa.Schema:
    """That of `joined`, without holding the tables."""
    schema = RECORDS.schema
    for table in tables:
        with fitting_parquet():
            schema = pa.unify_schemas([schema, table.schema], promote_options="permissive")
    return schema
