"""Records for the lab, by index: computed by the engine, or held from files."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from alchemy_core.api.templates import MARKERS
from alchemy_core.engine import columns, keyed, rows
from alchemy_core.engine.dataset import Dataset, Indices
from alchemy_core.engine.layout import Slot
from alchemy_core.engine.parse import tokenize
from alchemy_core.engine.rows import Numbers
from alchemy_core.engine.space import MAX_NUMBER
from alchemy_core.errors import AlchemyError, figure
from alchemy_core.files.read import read_tables
from alchemy_core.files.write import digest_of
from alchemy_core.spec.load import fingerprint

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
    symbols: set[str] = set()
    for dataset in datasets:
        symbols.update(dataset.engine.vocabulary.tokens)
        for depth in {depth for chains in dataset.sampler.chains for depth in np.unique(rows.lengths(chains)).tolist()}:
            symbols.update(piece for piece in dataset.engine.layout(depth)["reasoning"] if not isinstance(piece, Slot))
    return sorted(symbols)
