"""Records for the lab, by index: computed by the engine, or held from files."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.files.digests import digest_of
from alchemy_core.files.readers.reader import Shape, numbered, read_tables
from alchemy_core.plugin import MARKERS
from alchemy_core.records import MAX_NUMBER, Dataset, Indices
from alchemy_core.spec import fingerprint
from alchemy_core.utils.arrays import columns, keyed
from alchemy_core.utils.arrays.rows import Numbers
from alchemy_core.utils.arrays.tokens import tokenize
from alchemy_core.utils.wording import figure, listing, plural

TEXTS = ("input", "output")


@dataclass(frozen=True)
class Sample:
    """`size` records of some files, picked by `seed`, in the order that they have there."""

    size: int
    seed: int


def file_tables(paths: Sequence[Path], shape: Shape, sample: Sample | None = None) -> Iterator[pa.Table]:
    """The rows of these files, or a sample of them, in flat memory."""

    def read() -> Iterator[pa.Table]:
        return (table for path in paths for table in read_tables(path, shape))

    if sample is None:
        yield from read()
        return
    count = sum(map(len, read()))
    if sample.size > count:
        raise AlchemyError(f"size is {figure(sample.size)}, but {listing(paths)} has only {plural(count, 'record')}")
    picked = np.sort(keyed.permuted(np.arange(sample.size), count, keyed.key(sample.seed, "files")))
    for table, first in numbered(read()):
        start, stop = picked.searchsorted([first, first + len(table)])
        if start < stop:
            yield columns.take(table, picked[start:stop] - first)


class FileRecords:
    """The part of a Dataset that the lab uses, over files whose rows have `input` and `output`."""

    def __init__(self, paths: Sequence[Path], sample: Sample | None = None) -> None:
        self.name = str(paths[0])
        wide = pa.schema([(name, pa.large_string()) for name in TEXTS])
        blocks = list(file_tables(paths, Shape(TEXTS), sample))
        if not blocks:
            raise DataError(f"{self.name} has no records")
        self._table = pa.concat_tables(block.cast(wide) for block in blocks).combine_chunks()
        self.size = len(self._table)
        digests = [digest_of(path).blake3 for path in paths]
        self.fingerprint = fingerprint(digests, vars(sample)) if sample else fingerprint(digests)

    @cached_property
    def symbols(self) -> set[str]:
        """Every word of these records."""
        blocks = (self.table(range(start, min(start + 2**14, self.size))) for start in range(0, self.size, 2**14))
        words = {word for block in blocks for name in TEXTS for word in tokenize(block[name]).words}
        return {*words, *MARKERS} - {""}

    def table(self, indices: Indices, names: Sequence[str] = TEXTS) -> pa.Table:
        """These records as string columns."""
        taken = columns.take(self._table.select(names), np.asarray(indices))
        return taken.cast(pa.schema([(name, pa.string()) for name in names]))


Records = Dataset | FileRecords


def texts(records: Records, indices: Numbers) -> tuple[list[str], list[str]]:
    """The inputs and outputs of these records."""
    table = records.table(indices, TEXTS)
    return table["input"].to_pylist(), table["output"].to_pylist()


def sample(records: Records, count: int, *purpose: object) -> Numbers:
    """The indices of up to `count` distinct records."""
    if records.size > MAX_NUMBER:
        raise AlchemyError(f"{records.name} has {figure(records.size)} records; give it a size")
    return keyed.permuted(np.arange(min(count, records.size)), records.size, keyed.key(*purpose))


def symbols_of(all_records: Iterable[Records]) -> list[str]:
    """Every token that these records can hold, and their unused transformations too."""
    return sorted({symbol for records in all_records for symbol in records.symbols})
