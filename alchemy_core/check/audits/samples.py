"""A small sample of a split or of files, as text."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from alchemy_core.files import TEXT_FIELDS, DatasetSource, Source
from alchemy_core.records import ChainRecords, Dataset
from alchemy_core.utils.arrays import columns, keyed
from alchemy_core.utils.arrays.indices import Indices, spread

_MAX_SAMPLE_BYTES = 100_000_000


def sample_of(source: Source, most: int) -> Iterator[pa.Table]:
    """About `most` records, and fewer of long ones, in blocks. Computed ones have their `answer` too."""
    if isinstance(source, DatasetSource):
        return _sample_of_dataset(source.dataset, most)
    return _sample_of_files(source, most)


def _sample_size(most: int, size: int, total_bytes: int) -> int:
    fitting = _MAX_SAMPLE_BYTES * size // max(1, total_bytes)
    return max(1, min(most, size, fitting))


def _sample_of_dataset(dataset: Dataset, most: int) -> Iterator[pa.Table]:
    """Chains and each task get their share of the sample.

    Chains may be in order, so theirs is spread out. A task's problems are not, and the judge finds the first soonest.
    """
    wanted = _sample_size(most, dataset.size, dataset.estimated_bytes)
    for kind in dataset.kinds:
        count = max(1, kind.size * wanted // dataset.size)
        indices: Indices = spread(kind.size, count) if isinstance(kind, ChainRecords) else range(count)
        for block in dataset.blocks(range(count)):
            yield kind.table(indices[block.start : block.stop], (*TEXT_FIELDS, "answer"))


def _sample_of_files(source: Source, most: int) -> Iterator[pa.Table]:
    """The files are read twice: to count their records, and to take some."""
    size = 0
    total_bytes = 0
    for table in source.text_tables():
        size += len(table)
        total_bytes += table.nbytes
    if not size:
        return

    count = _sample_size(most, size, total_bytes)
    picked = keyed.permuted(np.arange(count), size, keyed.key("shortcut"))
    yield from columns.take_across(source.text_tables(), picked)
