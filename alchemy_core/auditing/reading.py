"""The records of a split or of files in batches: all of them or, of too many, a sample."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from alchemy_core.arrays import columns, render, rows, tokens
from alchemy_core.arrays.keyed import Hashes
from alchemy_core.data.dataset import Dataset, Indices
from alchemy_core.data.groups import Group
from alchemy_core.data.probing import spread
from alchemy_core.engine.narration import truthful
from alchemy_core.files.shapes import TEXTS
from alchemy_core.files.sources import Source

MOST_RECORDS = 50_000_000
MOST_BYTES = 20_000_000_000
SAMPLED_RECORDS = 1_000_000
SAMPLED_BYTES = 300_000_000


@dataclass(frozen=True)
class Excerpt:
    """Records that are read at once. Their prompts and words are known even where their rules are not."""

    groups: list[Group]
    """Those that follow known rules."""
    texts: pa.Table | None = None
    """All of them, if they come from a file."""

    def prompts(self, *, as_text: bool) -> Hashes:
        """A hash of each. One of a field is much quicker than one of text, but the two may not be compared."""
        if self.texts is not None:
            return tokens.keys(self.texts["input"])
        fields = [(group.fields["input"], len(group.trace)) for group in self.groups]
        if as_text:
            return np.concatenate([tokens.keys(columns.to_column(n, [(rows.ALL, field)])) for field, n in fields])
        return np.concatenate([render.keys(field, n) for field, n in fields])

    def words(self) -> set[str]:
        words = set().union(*(render.words((*group.fields["input"], *group.fields["output"])) for group in self.groups))
        if self.texts is not None:
            is_left_out = np.ones(len(self.texts), bool)
            for group in self.groups:
                is_left_out[group.places] = False
            for texts in columns.take(self.texts.select(["input", "output"]), is_left_out).columns:
                words.update(tokens.tokenize(texts).words)
        return words - {""}


class Reader:
    """Each pass gives the same records in the same order. The counts of files are known after the first."""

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

    def excerpts(self) -> Iterator[Excerpt]:
        dataset = self._source.dataset
        return self._computed(dataset) if dataset else self._recognised()

    def groups(self) -> Iterator[Group]:
        return (group for excerpt in self.excerpts() for group in excerpt.groups)

    def _computed(self, dataset: Dataset) -> Iterator[Excerpt]:
        indices: Indices = spread(dataset.size, self.read) if self.is_sample else range(dataset.size)
        for block in dataset.blocks(range(self.read)):
            yield Excerpt(list(dataset.groups(indices[block.start : block.stop])))

    def _recognised(self) -> Iterator[Excerpt]:
        size = read = recognised = 0
        for table in self._source.tables(TEXTS):
            size += len(table)
            if read >= MOST_RECORDS:
                continue
            read += len(table)
            groups = []
            prompts, labels = columns.whole(table["input"]), columns.whole(table["output"])
            for found in self._source.rulebook.recognise(prompts, labels).groups:
                recognised += len(found.places)
                for picked, fields in found.codec.write(truthful(found.trace)):
                    trace = found.trace.pick(picked)
                    groups.append(Group(found.places[picked], found.codec, trace, truthful(trace), fields))
            yield Excerpt(groups, table)
        self.size, self.read, self.left_out = size, read, read - recognised


def _affordable(dataset: Dataset) -> int:
    if dataset.size <= MOST_RECORDS and dataset.estimated_bytes <= MOST_BYTES:
        return dataset.size
    return max(1, min(dataset.size, SAMPLED_RECORDS, SAMPLED_BYTES * dataset.size // dataset.estimated_bytes))
