"""The records of a split or of files in batches: all of them or, of too many, a sample."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.evaluate import ChainSolution, TaskSolution, solve
from alchemy_core.files import TEXT_ROWS, DatasetSource, Source
from alchemy_core.plugin import ANSWER, THINK
from alchemy_core.records import ChainRecords, Group, Indices, Match, TaskRecords, spread, truthful
from alchemy_core.utils.arrays import columns, render, rows, tokens
from alchemy_core.utils.arrays.keyed import Hashes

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
    """All of them, if they come from a file or a task."""
    problems: Sequence[tuple[str, str]] = ()
    """For each that is a known task's, the task's name and the answer."""
    tags: Sequence[Mapping[str, Any]] = ()

    def prompts(self, *, as_text: bool) -> Hashes:
        """A hash of each. One of a field is much quicker than one of text, but the two may not be compared."""
        if self.texts is not None:
            prompts = self.texts["input"]
            for name in {name for name, _ in self.problems}:  # a task's problem is the same with and without its steps
                prompts = pc.replace_substring(prompts, f"[{name}] {ANSWER}", f"[{name}] {THINK}")
            return tokens.keys(prompts)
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
        self._source = source
        self._dataset = dataset = source.dataset if isinstance(source, DatasetSource) else None
        self.size = dataset.size if dataset else 0
        self._kinds = dataset.kinds if dataset else []
        self.read = sum(map(_affordable, self._kinds))
        self.is_of_files = dataset is None
        self.has_every_element = dataset is not None and dataset.split.size is None
        """Whether each chain comes with all the elements of the split."""
        self.left_out = 0
        """The records of files that follow no known rules."""

    @property
    def is_sample(self) -> bool:
        return self.read < self.size

    def excerpts(self) -> Iterator[Excerpt]:
        if not (dataset := self._dataset):
            yield from self._recognised()
            return
        for kind in self._kinds:
            read = _affordable(kind)
            indices: Indices = spread(kind.size, read) if read < kind.size else range(kind.size)
            for block in dataset.blocks(range(read)):
                some = indices[block.start : block.stop]
                yield Excerpt(list(kind.groups(some))) if isinstance(kind, ChainRecords) else _drawn(kind, list(some))

    def groups(self) -> Iterator[Group]:
        return (group for excerpt in self.excerpts() for group in excerpt.groups)

    def _recognised(self) -> Iterator[Excerpt]:
        size = read = recognised = 0
        for table in self._source.tables(TEXT_ROWS):
            size += len(table)
            if read >= MOST_RECORDS:
                continue
            read += len(table)
            groups = []
            prompts = columns.whole(table["input"])
            labels = columns.whole(table["output"])
            rulebook = self._source.rulebook
            matches: list[Match] = []
            for found in solve(rulebook, prompts, labels).solutions:
                recognised += len(found.places)
                if isinstance(found, TaskSolution):
                    matches += found.matches
                    continue
                assert isinstance(found, ChainSolution)
                for picked, fields in found.codec.write(truthful(found.trace)):
                    trace = found.trace.pick(picked)
                    groups.append(Group(found.places[picked], found.codec, trace, truthful(trace), fields))
            problems = [(match.engine.task.name, match.posed.problem.answer) for match in matches]
            yield Excerpt(
                groups,
                table,
                problems,
                [*(rulebook.tasks.describe(match).tags for match in matches), *rulebook.column_tags(prompts)],
            )
        self.size = size
        self.read = read
        self.left_out = read - recognised


def _drawn(records: TaskRecords, numbers: list[int]) -> Excerpt:
    posed = list(records.engine.draws(numbers))
    inputs, outputs, *_ = zip(*records.written(numbers, posed), strict=True)
    texts = pa.table({"input": columns.strings(inputs), "output": columns.strings(outputs)})
    problems = [(records.engine.task.name, one.problem.answer) for one in posed]
    return Excerpt([], texts, problems, [one.tags for one in posed])


def _affordable(records: ChainRecords | TaskRecords) -> int:
    most = MOST_RECORDS if isinstance(records, ChainRecords) else SAMPLED_RECORDS
    if records.size <= most and records.estimated_bytes <= MOST_BYTES:
        return records.size
    return max(1, min(records.size, SAMPLED_RECORDS, SAMPLED_BYTES * records.size // records.estimated_bytes))
