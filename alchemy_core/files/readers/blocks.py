"""What a row of a file must hold, and blocks of rows that were held to that."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np
import pyarrow as pa

from alchemy_core.errors import DataError
from alchemy_core.files.faults import Fault
from alchemy_core.spec import FIELDS
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Numbers
from alchemy_core.utils.wording import quote

NumberedRow: TypeAlias = tuple[int, Any]
"""A row of any shape, or the `Fault` in its place, with its line. In Parquet and arrays, rows count from 1 instead."""


@dataclass(frozen=True)
class RowBlock:
    """The rows that have the right shape, with their line numbers, and the faults of the others."""

    table: pa.Table
    lines: Numbers
    faults: list[Fault] = field(default_factory=list)
    extra: tuple[str, ...] = ()
    """The names of further fields, which were not read."""


@dataclass(frozen=True)
class Shape:
    """The string fields of a row. One that is `nullable` may be null, and one that is `optional` absent too."""

    names: tuple[str, ...]
    nullable: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    notes_extra: bool = False
    """Whether blocks name the further fields of their rows, which takes the time to parse those."""

    @property
    def schema(self) -> pa.Schema:
        return pa.schema([(name, pa.string()) for name in self.names])

    def of_rows(self, numbered: Iterable[NumberedRow]) -> RowBlock:
        """The block of these rows. A field that is null or absent reads as empty."""
        rows = []
        lines = []
        faults = []
        for line, value in numbered:
            if fault := self._fault(value, line):
                faults.append(fault)
            else:
                rows.append(value)
                lines.append(line)
        texts = [columns.strings(row.get(name) or "" for row in rows) for name in self.names]
        extra = self._extra(name for row in rows for name in row)
        return RowBlock(pa.Table.from_arrays(texts, self.names), np.array(lines, np.int64), faults, extra)

    def of_table(self, table: pa.Table, lines: Numbers) -> RowBlock | None:
        """The block of a table whose columns plainly have this shape. Any other must be judged row by row."""
        texts = []
        for name in self.names:
            column = table[name] if name in table.column_names else pa.nulls(len(table))
            is_text = column.type in (pa.string(), pa.large_string(), pa.null())
            if not is_text or (column.null_count and name not in self.optional):  # a null may be a missing field
                return None
            column = column.cast(pa.string())
            texts.append(column.fill_null(columns.scalar("")) if column.null_count else column)
        return RowBlock(pa.Table.from_arrays(texts, self.names), lines, extra=self._extra(table.column_names))

    def _extra(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(name for name in dict.fromkeys(names) if name not in self.names) if self.notes_extra else ()

    def _fault(self, row: object, line: int) -> Fault | None:
        if not isinstance(row, dict):
            return row if isinstance(row, Fault) else Fault("not an object", line, "", "one JSON object", quote(row))
        for name in self.names:
            value = row.get(name)
            if isinstance(value, str) or (value is None and name in self.optional):
                continue
            if name not in row:
                return Fault("missing field", line, name, _field_list(self.names), _field_list(row))
            if value is not None or name not in self.nullable:
                return Fault("not a string", line, name, "a string", quote(value))
        return None


RECORDS = Shape(FIELDS, notes_extra=True)
TEXT_ROWS = Shape(("input", "output"))
"""All that training needs."""


class Portion(Protocol):
    """A few megabytes of a file in any format, which are parsed only when they are asked for."""

    def rows(self) -> Iterator[NumberedRow]: ...

    def block(self, shape: Shape) -> RowBlock: ...


def refuse_repeated_columns(path: Path, names: list[str]) -> None:
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise DataError(f"{path}: two columns are named {quote(repeated[0])}")


def _field_list(names: Iterable[str]) -> str:
    joined = ", ".join(names)
    return f"the fields {joined[:200]}" if joined else "no fields"
