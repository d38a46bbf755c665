"""The records of a split or of files in batches: all of them or, of too many, a sample."""

from collections.abc import Iterator
from typing import NamedTuple

from alchemy_core.arrays import columns
from alchemy_core.arrays.render import Fields
from alchemy_core.data.dataset import Dataset, Indices
from alchemy_core.data.probing import spread
from alchemy_core.engine.narration import Narration, truthful
from alchemy_core.engine.problems import Trace
from alchemy_core.files.shapes import TEXTS
from alchemy_core.files.sources import Source
from alchemy_core.notations.codec import Codec

MOST_RECORDS = 50_000_000
MOST_BYTES = 20_000_000_000
SAMPLED_RECORDS = 1_000_000
SAMPLED_BYTES = 300_000_000


class Batch(NamedTuple):
    """Records of one shape."""

    codec: Codec
    trace: Trace
    narration: Narration
    fields: Fields


class Reader:
    """Each pass gives the same batches in the same order. The counts of files are known after the first."""

    def __init__(self, source: Source) -> None:
        self._source, dataset = source, source.dataset
        self.size = dataset.size if dataset else 0
        self.read = _affordable(dataset) if dataset else 0
        self.is_of_files = dataset is None
        self.has_every_element = dataset is not None and dataset.split.size is None
        """Whether each chain comes with all the elements of the split."""
        self.left_out = 0
        """The records of files that follow no known rules."""

    @property
    def is_sample(self) -> bool:
        return self.read < self.size

    def __iter__(self) -> Iterator[Batch]:
        dataset = self._source.dataset
        return self._computed(dataset) if dataset else self._recognised()

    def _computed(self, dataset: Dataset) -> Iterator[Batch]:
        indices: Indices = spread(dataset.size, self.read) if self.is_sample else range(dataset.size)
        for block in dataset.blocks(range(self.read)):
            for group in dataset.groups(indices[block.start : block.stop]):
                yield Batch(group.codec, group.trace, group.narration, group.fields)

    def _recognised(self) -> Iterator[Batch]:
        size = read = recognised = 0
        for table in self._source.tables(TEXTS):
            size += len(table)
            if read >= MOST_RECORDS:
                continue
            read += len(table)
            for found in self._source.rulebook.recognise(columns.whole(table["input"]), columns.whole(table["output"])):
                recognised += len(found.places)
                for picked, fields in found.codec.write(truthful(found.trace)):
                    trace = found.trace.pick(picked)
                    yield Batch(found.codec, trace, truthful(trace), fields)
        self.size, self.read, self.left_out = size, read, read - recognised


def _affordable(dataset: Dataset) -> int:
    if dataset.size <= MOST_RECORDS and dataset.estimated_bytes <= MOST_BYTES:
        return dataset.size
    return max(1, min(dataset.size, SAMPLED_RECORDS, SAMPLED_BYTES * dataset.size // dataset.estimated_bytes))
