"""Reading Parquet, a batch of rows at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path

import numpy as np
import pyarrow as pa

from alchemy_core.errors import DataError
from alchemy_core.files.readers.blocks import NumberedRow, Portion, RowBlock, RowSchema, refuse_repeated_columns

_BATCH_ROWS = 8192


@dataclass(frozen=True)
class ParquetRows(Portion):
    """Some rows of a Parquet file."""

    table: pa.Table
    first_row: int
    """Counted from 1, as lines are."""

    def rows(self) -> Iterator[NumberedRow]:
        return enumerate(self.table.to_pylist(), self.first_row)

    def block(self, schema: RowSchema) -> RowBlock:
        numbers = self.first_row + np.arange(len(self.table))
        return schema.check_columns(self.table, numbers) or schema.check_rows(self.rows())


def read_parquet(path: Path, file: BufferedIOBase) -> Iterator[ParquetRows]:
    """The rows of an open file. `path` is for messages."""
    import pyarrow.parquet as pq

    first_row = 1
    try:
        parquet = pq.ParquetFile(file)
        if not parquet.metadata.num_rows:
            raise DataError(f"{path}: the file is empty")
        refuse_repeated_columns(path, parquet.schema_arrow.names)

        for group in range(parquet.num_row_groups):  # one at a time, or Arrow reads far ahead
            for batch in parquet.iter_batches(_BATCH_ROWS, row_groups=[group], use_threads=False):
                yield ParquetRows(pa.Table.from_batches([batch]), first_row)
                first_row += len(batch)
    except (pa.ArrowException, OSError) as error:
        raise DataError(f"{path}: not a whole Parquet file: {error}") from None
