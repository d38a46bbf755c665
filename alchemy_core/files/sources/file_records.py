"""The records of files, in blocks or by index, and random samples of records."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.files.digests import digest_of
from alchemy_core.files.readers.blocks import TEXT_FIELDS, TEXT_SCHEMA, RowSchema
from alchemy_core.files.readers.reader import read_tables
from alchemy_core.plugin import MARKERS
from alchemy_core.records import Dataset
from alchemy_core.utils.arrays import columns, keyed
from alchemy_core.utils.arrays.indices import MAX_NUMBER, Indices
from alchemy_core.utils.arrays.tokens import tokenize
from alchemy_core.utils.plain_data import fingerprint
from alchemy_core.utils.wording import figure, listing, plural

_TOKENIZED_AT_ONCE = 2**14


@dataclass(frozen=True)
class FileSample:
    """A sample of some files: `size` records that `seed` picks, in the order that they have there."""

    size: int
    seed: int


def file_tables(paths: Sequence[Path], schema: RowSchema, sample: FileSample | None = None) -> Iterator[pa.Table]:
    """The rows of these files, or a sample of them, in flat memory."""
    if sample is None:
        for path in paths:
            yield from read_tables(path, schema)
        return

    count = sum(len(table) for table in file_tables(paths, schema))
    if sample.size > count:
        raise AlchemyError(f"size is {figure(sample.size)}, but {listing(paths)} has only {plural(count, 'record')}")
    picked = keyed.permuted(np.arange(sample.size), count, keyed.key(sample.seed, "files"))
    yield from columns.take_across(file_tables(paths, schema), picked)


class FileRecords:
    """The `input` and `output` of the rows of some files, held in memory. They are indexed as a `Dataset` is."""

    def __init__(self, paths: Sequence[Path], sample: FileSample | None = None) -> None:
        self.name = str(paths[0])
        tables = list(file_tables(paths, TEXT_SCHEMA, sample))
        if not tables:
            raise DataError(f"{self.name} has no records")

        large = pa.schema([(name, pa.large_string()) for name in TEXT_FIELDS])  # a plain column holds 2 GB at most
        self._table = pa.concat_tables(table.cast(large) for table in tables).combine_chunks()
        self.size = len(self._table)

        checksums = [digest_of(path).blake3 for path in paths]
        self.fingerprint = fingerprint(checksums, asdict(sample)) if sample else fingerprint(checksums)

    @cached_property
    def symbols(self) -> set[str]:
        """Every word of these records, and the markers."""
        words = set(MARKERS)
        for start in range(0, self.size, _TOKENIZED_AT_ONCE):
            stop = min(start + _TOKENIZED_AT_ONCE, self.size)
            for texts in self.table(range(start, stop)).columns:
                words.update(tokenize(texts).words)
        return words - {""}

    def table(self, indices: Indices, names: Sequence[str] = TEXT_FIELDS) -> pa.Table:
        """These records as string columns."""
        taken = columns.take(self._table.select(names), np.asarray(indices))
        return taken.cast(pa.schema([(name, pa.string()) for name in names]))


Records: TypeAlias = Dataset | FileRecords
"""Records by index, whether they are computed or come from files."""


def sample_table(records: Records, count: int, *purpose: object) -> pa.Table:
    """The `input` and `output` of up to `count` distinct records. The same `purpose` picks the same ones."""
    if records.size > MAX_NUMBER:
        raise AlchemyError(f"{records.name} has {figure(records.size)} records; give it a size")
    indices = keyed.permuted(np.arange(min(count, records.size)), records.size, keyed.key(*purpose))
    return records.table(indices, TEXT_FIELDS)
