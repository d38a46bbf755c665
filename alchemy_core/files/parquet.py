"""Reading Parquet, a batch of rows at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path

import numpy as np
import pyarrow as pa

from alchemy_core.errors import DataError
from alchemy_core.files.shapes import Block, Shape

_BATCH_ROWS = 8192


@dataclass(frozen=True)
class Batch:
    """Some rows of a file."""

    rows: pa.RecordBatch
    first: int
    """The number of the first row, counted from 1 as lines are."""

    @property
    def count(self) -> int:
        return len(self.rows)

    def block(self, shape: Shape) -> Block:
        names = self.rows.schema.names
        if all(names.count(name) == 1 and _is_text(self.rows[name]) for name in shape.names):
            table = pa.Table.from_batches([self.rows.select(shape.names)]).cast(shape.schema)
            return Block(table, self.first + np.arange(self.count), extra=shape.extra(names))
        return shape.block(self.objects())

    def plain(self) -> None:
        """Parquet has no lines."""

    def objects(self) -> Iterator[tuple[int, object]]:
        return enumerate(self.rows.to_pylist(), self.first)


def _is_text(column: pa.Array) -> bool:
    return column.type in (pa.string(), pa.large_string()) and not column.null_count


def batches(path: Path, file: BufferedIOBase) -> Iterator[Batch]:
    """The rows of an open file. `path` is for messages."""
    import pyarrow.parquet as pq

    first = 1
    try:
        parquet = pq.ParquetFile(file)
        if not parquet.metadata.num_rows:
            raise DataError(f"{path}: the file is empty")
        for group in range(parquet.num_row_groups):  # one at a time, or Arrow reads far ahead
            for rows in parquet.iter_batches(_BATCH_ROWS, row_groups=[group], use_threads=False):
                yield Batch(rows, first)
                first += len(rows)
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"{path}: not a whole Parquet file: {error}") from None
