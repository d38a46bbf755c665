"""What a row of a file must hold, and blocks of rows that were held to that."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from alchemy_core.arrays import columns
from alchemy_core.arrays.rows import Numbers
from alchemy_core.files.faults import Fault
from alchemy_core.spec.schema import FIELDS
from alchemy_core.wording import quote


@dataclass(frozen=True)
class Block:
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

    def extra(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(name for name in dict.fromkeys(names) if name not in self.names) if self.notes_extra else ()

    def block(self, objects: Iterable[tuple[int, object]]) -> Block:
        """The block of these values, each given with its line. A field that is null or absent reads as empty."""
        rows, lines, faults = [], [], []
        for line, value in objects:
            if isinstance(value, Fault):
                faults.append(value)
            elif not isinstance(value, dict):
                faults.append(Fault("not an object", line, "", "one JSON object", quote(value)))
            elif fault := self._fault(value, line):
                faults.append(fault)
            else:
                rows.append(value)
                lines.append(line)
        texts = [columns.strings(row.get(name) or "" for row in rows) for name in self.names]
        extra = self.extra(name for row in rows for name in row)
        return Block(pa.Table.from_arrays(texts, self.names), np.array(lines, np.int64), faults, extra)

    def _fault(self, row: dict[str, object], line: int) -> Fault | None:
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
TEXTS = Shape(("input", "output"))
"""All that training needs."""


def _field_list(names: Iterable[str]) -> str:
    joined = ", ".join(names)
    return f"the fields {joined[:200]}" if joined else "no fields"
