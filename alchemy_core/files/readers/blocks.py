"""What the readers of all formats have in common: portions of a file, the schema of a row, and checked blocks."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar, TypeAlias

import numpy as np
import pyarrow as pa

from alchemy_core.errors import DataError
from alchemy_core.files.faults import Fault
from alchemy_core.spec import FIELDS
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Numbers
from alchemy_core.utils.wording import quote

NumberedRow: TypeAlias = tuple[int, Any]
"""A line's number with its parsed value, or with the `Fault` in its place. Parquet and arrays count rows from 1."""

_ROWS_IN_A_PORTION = 128  # few, since a row may be long


@dataclass(frozen=True)
class RowBlock:
    """The rows that fit a schema, as a table with their line numbers, and the faults of the other rows."""

    table: pa.Table
    lines: Numbers
    faults: list[Fault] = field(default_factory=list)
    extra: tuple[str, ...] = ()
    """The names of the fields that the rows have beyond the schema. Their values are not in the table."""

    def refuse_faults(self, path: Path) -> None:
        """Raise the first fault, if there is one. `path` is for its message."""
        if self.faults:
            raise DataError(self.faults[0].describe(path))


@dataclass(frozen=True)
class RowSchema:
    """The string fields that a row must have. One that is `nullable` may be null, and one that is `optional` absent."""

    names: tuple[str, ...]
    nullable: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    lists_extra: bool = False
    """Whether blocks name the extra fields of their rows, which takes the time to parse those."""

    @property
    def arrow_schema(self) -> pa.Schema:
        return pa.schema([(name, pa.string()) for name in self.names])

    def check_rows(self, numbered_rows: Iterable[NumberedRow]) -> RowBlock:
        """Check rows one by one. A field that is null or absent reads as empty."""
        rows = []
        lines = []
        faults = []
        for line, row in numbered_rows:
            if fault := self._fault(row, line):
                faults.append(fault)
            else:
                rows.append(row)
                lines.append(line)

        texts = []
        for name in self.names:
            texts.append(columns.strings(row.get(name) or "" for row in rows))
        extra = self._extra_names(name for row in rows for name in row)
        return RowBlock(pa.Table.from_arrays(texts, self.names), np.array(lines, np.int64), faults, extra)

    def check_columns(self, table: pa.Table, lines: Numbers) -> RowBlock | None:
        """Check whole columns, which is quick. None means that they may not fit, and `check_rows` must decide."""
        texts = []
        for name in self.names:
            column = table[name] if name in table.column_names else pa.nulls(len(table))
            if column.type not in (pa.string(), pa.large_string(), pa.null()):
                return None
            if column.null_count and name not in self.optional:  # a null may stand for a missing field
                return None

            column = column.cast(pa.string())
            if column.null_count:
                column = column.fill_null(columns.scalar(""))
            texts.append(column)
        return RowBlock(pa.Table.from_arrays(texts, self.names), lines, extra=self._extra_names(table.column_names))

    def _extra_names(self, names: Iterable[str]) -> tuple[str, ...]:
        if not self.lists_extra:
            return ()
        return tuple(name for name in dict.fromkeys(names) if name not in self.names)

    def _fault(self, row: object, line: int) -> Fault | None:
        if not isinstance(row, dict):
            if isinstance(row, Fault):
                return row
            return Fault("not an object", line, expected="one JSON object", found=quote(row))

        for name in self.names:
            value = row.get(name)
            if isinstance(value, str) or (value is None and name in self.optional):
                continue
            if name not in row:
                return Fault("missing field", line, name, expected=_field_list(self.names), found=_field_list(row))
            if value is not None or name not in self.nullable:
                return Fault("not a string", line, name, expected="a string", found=quote(value))
        return None


def _field_list(names: Iterable[str]) -> str:
    joined = ", ".join(names)
    return f"the fields {joined[:200]}" if joined else "no fields"


TEXT_FIELDS = ("input", "output")
"""The fields of a record that a model sees. They are all that training needs."""
TEXT_SCHEMA = RowSchema(TEXT_FIELDS)
RECORD_SCHEMA = RowSchema(FIELDS, lists_extra=True)


class Portion(ABC):
    """A few megabytes of a file in any format. Where the format allows it, they are parsed only when asked for."""

    has_columns: ClassVar[bool] = True
    """Whether `block` takes whole columns, and so is quicker than going through `rows`."""

    @abstractmethod
    def rows(self) -> Iterator[NumberedRow]:
        """Each row, whatever its fields."""

    @abstractmethod
    def block(self, schema: RowSchema) -> RowBlock:
        """The rows as a table of the schema's fields."""

    def valid_rows(self, path: Path) -> Iterator[NumberedRow]:
        """The same as `rows`, but a line that cannot be parsed is an error. `path` is for its message."""
        for line, row in self.rows():
            if isinstance(row, Fault):
                raise DataError(row.describe(path))
            yield line, row


@dataclass(frozen=True)
class ParsedRows(Portion):
    """Some rows that are parsed already, since their format can only be read from its start."""

    has_columns = False
    parsed: list[NumberedRow]

    def rows(self) -> Iterator[NumberedRow]:
        return iter(self.parsed)

    def block(self, schema: RowSchema) -> RowBlock:
        return schema.check_rows(self.parsed)


def in_portions(rows: Iterator[NumberedRow]) -> Iterator[Portion]:
    """Group parsed rows into portions."""
    while parsed := list(islice(rows, _ROWS_IN_A_PORTION)):
        yield ParsedRows(parsed)


def refuse_repeated_columns(path: Path, names: list[str]) -> None:
    """Refuse a header that has a name twice. Several columns may have none."""
    for name in names:
        if name and names.count(name) > 1:
            raise DataError(f"{path}: two columns are named {quote(name)}")
