"""Reading the records of a split or of files in batches: all of them or, of too many, a sample."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.evaluate import solve
from alchemy_core.files import TEXT_FIELDS, DatasetSource, Source
from alchemy_core.plugin import ANSWER, THINK
from alchemy_core.records import ChainRecords, Dataset, RecordGroup, Rulebook, TaskRecords
from alchemy_core.utils.arrays import columns, render, rows, tokens
from alchemy_core.utils.arrays.indices import Indices, spread
from alchemy_core.utils.arrays.keyed import Hashes

# A split beyond the first two limits is sampled, down to the last two.
MOST_RECORDS = 50_000_000
MOST_BYTES = 20_000_000_000
SAMPLED_RECORDS = 1_000_000
SAMPLED_BYTES = 300_000_000


@dataclass(frozen=True)
class Excerpt:
    """Records that are read at once. Their prompts and words are known even where their rules are not."""

    groups: list[RecordGroup]
    """The records that are chains under known rules."""
    texts: pa.Table | None = None
    """The input and output of all the records, if they come from a file or a task."""
    task_names: Sequence[str] = ()
    """The task of each record that is a known task's."""
    task_answers: Sequence[str] = ()
    """The answer of each such record."""
    tags: Sequence[Mapping[str, Any]] = ()

    def prompt_keys(self, *, as_text: bool) -> Hashes:
        """A hash of each prompt. Hashing a chain's field is much quicker than its text, but the two differ."""
        if self.texts is not None:
            prompts = self.texts["input"]
            for name in set(self.task_names):  # a task's problem is the same with and without its steps
                prompts = pc.replace_substring(prompts, f"[{name}] {ANSWER}", f"[{name}] {THINK}")
            return tokens.keys(prompts)

        if as_text:
            return np.concatenate([tokens.keys(prompts_of_group(group)) for group in self.groups])
        return np.concatenate([render.keys(group.fields["input"], len(group.trace)) for group in self.groups])

    def words(self) -> set[str]:
        """The distinct words of the inputs and outputs."""
        words = set()
        for group in self.groups:
            words |= render.words(group.fields["input"]) | render.words(group.fields["output"])

        if self.texts is not None:
            is_in_no_group = np.ones(len(self.texts), bool)
            for group in self.groups:
                is_in_no_group[group.places] = False
            for texts in columns.take(self.texts.select(TEXT_FIELDS), is_in_no_group).columns:
                words.update(tokens.tokenize(texts).words)
        return words - {""}


def prompts_of_group(group: RecordGroup) -> pa.Array:
    """The prompts of a group of chain records, as text."""
    return columns.to_column(len(group.trace), [(rows.ALL, group.fields["input"])])


class ExcerptReader:
    """Reads a source as excerpts. Each pass gives the same records in the same order.

    The counts of files are known only after the first pass.
    """

    def __init__(self, source: Source) -> None:
        dataset = source.dataset if isinstance(source, DatasetSource) else None
        self._source = source
        self._dataset = dataset

        self.is_of_files = dataset is None
        self.has_every_element = dataset is not None and dataset.split.size is None
        """Whether each chain comes with all the elements of the split."""
        self.size = dataset.size if dataset else 0
        """How many records there are."""
        self.read = sum(map(_count_to_read, dataset.kinds)) if dataset else 0
        """How many of them a pass reads."""
        self.left_out = 0
        """How many of those follow no known rules, as only records of files can."""

    @property
    def is_sample(self) -> bool:
        return self.read < self.size

    def excerpts(self) -> Iterator[Excerpt]:
        if self._dataset:
            return _excerpts_of_dataset(self._dataset)
        return self._excerpts_of_files()

    def groups(self) -> Iterator[RecordGroup]:
        """Only the records that are chains under known rules."""
        for excerpt in self.excerpts():
            yield from excerpt.groups

    def _excerpts_of_files(self) -> Iterator[Excerpt]:
        size = 0
        read = 0
        recognised = 0
        for table in self._source.text_tables():
            size += len(table)
            if read >= MOST_RECORDS:
                continue

            excerpt = _excerpt_of_texts(table, self._source.rulebook)
            read += len(table)
            recognised += len(excerpt.task_names) + sum(len(group.trace) for group in excerpt.groups)
            yield excerpt

        self.size = size
        self.read = read
        self.left_out = read - recognised


def _count_to_read(records: ChainRecords | TaskRecords) -> int:
    most = MOST_RECORDS if isinstance(records, ChainRecords) else SAMPLED_RECORDS
    if records.size <= most and records.estimated_bytes <= MOST_BYTES:
        return records.size
    fitting = SAMPLED_BYTES * records.size // records.estimated_bytes
    return max(1, min(records.size, SAMPLED_RECORDS, fitting))


def _excerpts_of_dataset(dataset: Dataset) -> Iterator[Excerpt]:
    for kind in dataset.kinds:
        count = _count_to_read(kind)
        indices: Indices = spread(kind.size, count) if count < kind.size else range(kind.size)
        for block in dataset.blocks(range(count)):
            block_indices = indices[block.start : block.stop]
            if isinstance(kind, ChainRecords):
                yield Excerpt(list(kind.groups(block_indices)))
            else:
                yield _excerpt_of_task(kind, list(map(int, block_indices)))


def _excerpt_of_task(records: TaskRecords, indices: list[int]) -> Excerpt:
    described = records.described(indices)
    inputs, outputs, *_ = zip(*(record.fields for record in described), strict=True)
    return Excerpt(
        groups=[],
        texts=pa.table({"input": columns.strings(inputs), "output": columns.strings(outputs)}),
        task_names=[records.engine.task.name] * len(described),
        task_answers=[record.true_answer for record in described],
        tags=[record.tags for record in described],
    )


def _excerpt_of_texts(table: pa.Table, rulebook: Rulebook) -> Excerpt:
    """Solve the prompts of a file, to find the records that follow known rules."""
    prompts = columns.whole(table["input"])
    solved = solve(rulebook, prompts, columns.whole(table["output"]))

    groups: list[RecordGroup] = []
    for solution in solved.chains:
        groups += RecordGroup.without_edits(solution.codec, solution.places, solution.trace)

    matches = [match for solution in solved.tasks for match in solution.matches]
    task_tags = [rulebook.tasks.describe(match).tags for match in matches]
    return Excerpt(
        groups=groups,
        texts=table,
        task_names=[match.engine.task.name for match in matches],
        task_answers=[match.posed.problem.answer for match in matches],
        tags=[*task_tags, *rulebook.column_tags(prompts)],
    )
