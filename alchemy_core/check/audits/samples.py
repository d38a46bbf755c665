"""A small sample of a split or of files, as text."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from alchemy_core.files import TEXTS, DatasetSource, Shape, Source, numbered
from alchemy_core.records import ChainRecords, Dataset, Indices, spread
from alchemy_core.utils.arrays import columns, keyed

_MOST_BYTES = 100_000_000


def sample_of(source: Source, most: int) -> Iterator[pa.Table]:
    """About `most` records or all, and fewer of long ones, in blocks. Computed ones have their `answer` too."""
    return _of_dataset(source.dataset, most) if isinstance(source, DatasetSource) else _of_files(source, most)


def _affordable(most: int, size: int, all_bytes: int) -> int:
    return max(1, min(most, size, _MOST_BYTES * size // max(1, all_bytes)))


def _of_dataset(dataset: Dataset, most: int) -> Iterator[pa.Table]:
    """Chains may be in order. A task's problems are not, and the judge finds the first ones soonest."""
    wanted = _affordable(most, dataset.size, dataset.estimated_bytes)
    for kind in dataset.kinds:
        count = kind.size * wanted // dataset.size or 1
        indices: Indices = spread(kind.size, count) if isinstance(kind, ChainRecords) else range(count)
        for block in dataset.blocks(range(count)):
            yield kind.table(indices[block.start : block.stop], (*TEXTS, "answer"))


def _of_files(source: Source, most: int) -> Iterator[pa.Table]:
    size = all_bytes = 0
    for table in source.tables(Shape(TEXTS)):
        size += len(table)
        all_bytes += table.nbytes
    if not size:
        return
    picked = np.sort(keyed.permuted(np.arange(_affordable(most, size, all_bytes)), size, keyed.key("shortcut")))
    for table, first in numbered(source.tables(Shape(TEXTS))):
        start, stop = picked.searchsorted([first, first + len(table)])
        if start < stop:
            yield columns.take(table.select(TEXTS), picked[start:stop] - first)
