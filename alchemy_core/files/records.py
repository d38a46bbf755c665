"""Records for the lab, by index: computed by the engine, or held from files."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from alchemy_core.api.templates import MARKERS
from alchemy_core.arrays import columns, keyed
from alchemy_core.arrays.rows import Numbers
from alchemy_core.arrays.tokens import tokenize
from alchemy_core.data.dataset import Dataset, Indices
from alchemy_core.data.space import MAX_NUMBER
from alchemy_core.errors import AlchemyError
from alchemy_core.files.read import read_tables
from alchemy_core.files.write import digest_of
from alchemy_core.spec.load import fingerprint
from alchemy_core.wording import figure

TEXTS = ("input", "output")


class FileRecords:
    """The part of a Dataset that the lab uses, over record files."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.name = str(paths[0])
        self.symbols = dict.fromkeys(MARKERS)
        tables = []
        for table in (table for path in paths for table in read_tables(path)):
            self.symbols |= dict.fromkeys(word for name in TEXTS for word in tokenize(table[name]).words if word)
            tables.append(table.select(TEXTS).cast(pa.schema([(name, pa.large_string()) for name in TEXTS])))
        self._table = pa.concat_tables(tables).combine_chunks()
        self.size = len(self._table)
        self.fingerprint = fingerprint([digest_of(path).blake3 for path in paths])

    def table(self, indices: Indices, names: Sequence[str]) -> pa.Table:
        return columns.take(self._table.select(names), np.asarray(indices))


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


def symbols_of(datasets: Iterable[Dataset]) -> list[str]:
    """Every token that these splits can hold, and their unused transformations too."""
    return sorted({symbol for dataset in datasets for symbol in dataset.symbols})
