"""A split as a sequence of records, each a pure function of the spec and its index."""

import json
import operator
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple, SupportsIndex, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from alchemy_core.plugin import Problem, Registry
from alchemy_core.records.datasets.chain_records import ChainRecords
from alchemy_core.spec import FIELDS, SPLIT, Spec, Split, TaskSettings, restore
from alchemy_core.utils.arrays import keyed
from alchemy_core.utils.arrays.indices import Indices, spread
from alchemy_core.utils.arrays.rows import Numbers
from alchemy_core.utils.arrays.shares import apportion
from alchemy_core.utils.plain_data import fingerprint
from alchemy_core.utils.wording import figure

if TYPE_CHECKING:
    import pyarrow as pa

    from alchemy_core.records.datasets.task_records import TaskRecords
    from alchemy_core.records.reading.rulebook import Rulebook

Record: TypeAlias = dict[str, str]

BLOCK_BYTES = 8 << 20
"""The usual size of the records that are computed at once."""

# Each step of a deep chain is a pass of its own, which needs some records to be worth its fixed cost.
_RECORDS_IN_A_DEEP_BLOCK = 6144
_DEEP_BLOCK_BYTES = 28 << 20

_RECORDS_IN_A_TASK_BLOCK = 8192
_RECORDS_ITERATED_AT_ONCE = 2048
_SAMPLED_RECORDS = 256
_SAMPLED_BYTES = 2**20


class _Selection(NamedTuple):
    """Those of some records that belong to the chains, or to one task."""

    kind: "ChainRecords | TaskRecords"
    places: Numbers
    """Where they stand among the records that were asked for."""
    numbers: Numbers
    """Their numbers within their kind."""


class Dataset:
    """The records of one split, as dicts: by index, slice or iteration. Each is computed when it is asked for.

    `size` is their number, even past what `len` can give. Get one from `alchemy_core.load`.
    """

    def __init__(self, spec: Spec, split: str | None = None) -> None:
        self.spec = spec
        self.split = spec.split(split)
        if self.split.files:
            message = "files: its records are in those files; name them in place of the spec"
            raise spec.error(self.split, ("files",), message)

        chain_count, *task_counts = record_counts(spec, self.split)
        self.chains = None if chain_count == 0 else ChainRecords(spec, replace(self.split, size=chain_count))
        counted_tasks = zip(self.split.tasks, task_counts, strict=True)
        self.tasks = [_task_records(spec, self.split, settings, count) for settings, count in counted_tasks if count]

        self.kinds: list[ChainRecords | TaskRecords] = [self.chains] if self.chains else []
        self.kinds += self.tasks
        self.size: int = sum(kind.size for kind in self.kinds)
        self.estimated_bytes = sum(kind.estimated_bytes for kind in self.kinds)
        """The size as JSONL."""
        self.shows_reasoning = any(kind.shows_reasoning for kind in self.kinds)
        """Whether any record can have reasoning."""
        self._record_bytes = max(kind.record_bytes for kind in self.kinds)
        self.block_size = self._choose_block_size()
        """How many records are best computed at once."""

    def __repr__(self) -> str:
        return f"<Dataset {self.name}: {figure(self.size)} records>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (json.dumps(self.spec.document), self.spec.name, self.spec.registry, self.split.name)

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> int:
        if self.size > sys.maxsize:
            raise OverflowError(f"len() cannot give {figure(self.size)}; use .size")
        return self.size

    @overload
    def __getitem__(self, index: SupportsIndex) -> Record: ...
    @overload
    def __getitem__(self, index: slice) -> list[Record]: ...
    def __getitem__(self, index: SupportsIndex | slice) -> Record | list[Record]:
        if isinstance(index, slice):
            return self.__getitems__(range(self.size)[index])
        return self.__getitems__([index])[0]

    def __getitems__(self, indices: Iterable[SupportsIndex]) -> list[Record]:
        """Several records in one pass of the engine. PyTorch's DataLoader calls this."""
        numbers = [operator.index(index) for index in indices]
        if not numbers:
            return []
        for number in numbers:
            if not -self.size <= number < self.size:
                raise IndexError(f"no record {number} among {figure(self.size)}")

        lines = self.jsonl([number % self.size for number in numbers]).tobytes()
        as_array = b"[" + lines[:-1].replace(b"\n", b",") + b"]"
        records: list[Record] = json.loads(as_array)
        return records

    def __iter__(self) -> Iterator[Record]:
        for block in self.blocks(most=_RECORDS_ITERATED_AT_ONCE):
            yield from self.__getitems__(block)

    @property
    def name(self) -> str:
        return "/".join(filter(None, (self.spec.name, self.spec.variant, self.split.name)))

    @cached_property
    def rulebook(self) -> "Rulebook":
        """The rules by which these records, and outputs for them, are read."""
        from alchemy_core.records.reading.named_rules import used_transformations
        from alchemy_core.records.reading.rulebook import Rulebook  # pyarrow is slow to import
        from alchemy_core.records.reading.task_book import TaskBook

        return Rulebook(
            codecs=self.chains.codecs if self.chains else [],
            tasks=TaskBook([records.engine for records in self.tasks]),
            has_noise=self.split.noise is not None,
            transformations=used_transformations([self.spec]),
        )

    @property
    def only_chains(self) -> ChainRecords | None:
        """The chains, if the split has no task, so that their indices are its own."""
        return None if self.tasks else self.chains

    def solve(self, prompt: str) -> Problem:
        """The steps and the answer for any prompt of these chains, or of a task with rules.

        For a chain, the steps are the element after each step but the last, whatever the template shows.

        >>> load("F1F2").solve("A B C D [F1] [F2] <think>").steps
        ['N O P Q']
        """
        from alchemy_core.records.reading.solver import solve_prompt  # pyarrow is slow to import

        return solve_prompt(self.rulebook, prompt)

    @cached_property
    def symbols(self) -> set[str]:
        """Every word that these records can hold, and their unused transformations too."""
        return set(chain.from_iterable(kind.symbols for kind in self.kinds))

    @cached_property
    def plain_primitives(self) -> list[str]:
        """The names of the primitives, templates and tasks that run Python for each record."""
        names = chain.from_iterable(kind.plain_primitives for kind in self.kinds)
        return sorted(set(names))

    @cached_property
    def fingerprint(self) -> str:
        """Changes with whatever can change these records, and not with other splits or the lab's keys."""
        document = self.spec.document
        split = self.split
        level = document["splits"][split.name] if split.name else document
        settings = {key: value for key, value in level.items() if key in SPLIT}

        chain_digests = None
        if self.chains:
            settings = self.chains.sampler.with_file_digests(settings)
            chain_digests = self.chains.digests

        # Some records stand for the libraries that plugins use, which no digest covers.
        records = self.sample()
        return fingerprint(split.name, document["seed"], settings, chain_digests, self.spec.plugins(split), records)

    def sample(self) -> list[Record]:
        """The records by which two computations of a dataset are compared."""
        return self.examples(min(_SAMPLED_RECORDS, 1 + _SAMPLED_BYTES // self._record_bytes))

    def examples(self, count: int) -> list[Record]:
        """Records from all over the dataset; the first ones of an ordered set would show little."""
        return self.__getitems__(spread(self.size, count))

    def blocks(self, span: range | None = None, most: int = sys.maxsize) -> Iterator[range]:
        """Ranges of indices that take a few megabytes each."""
        if span is None:
            span = range(self.size)
        step = min(self.block_size, most)
        for start in range(span.start, span.stop, step):
            yield range(start, min(start + step, span.stop))

    def jsonl(self, indices: Indices) -> NDArray[np.uint8]:
        """These records as lines of JSON."""
        if len(self.kinds) == 1:
            return self.kinds[0].jsonl(indices)

        lines = np.empty(len(indices), object)
        for selection in self._by_kind(indices):
            text = selection.kind.jsonl(selection.numbers).tobytes()
            lines[selection.places] = text.splitlines(keepends=True)
        return np.frombuffer(b"".join(lines), np.uint8)

    def table(self, indices: Indices, names: Sequence[str] = FIELDS) -> "pa.Table":
        """These records as string columns."""
        import pyarrow as pa  # slow to import

        if len(self.kinds) == 1 or not len(indices):
            return self.kinds[0].table(indices, names)

        selections = list(self._by_kind(indices))
        joined = pa.concat_tables(selection.kind.table(selection.numbers, names) for selection in selections)
        places = np.concatenate([selection.places for selection in selections])
        return joined.take(places.argsort()).combine_chunks()

    def _by_kind(self, indices: Indices) -> Iterator[_Selection]:
        """Sort records by their kinds. These lie end to end, and a shuffle leads from an index to a place in them."""
        key = keyed.key(self.split.seed, "kinds", self.split.name)
        shuffled = keyed.permuted(np.array(indices, np.int64), self.size, key)

        start = 0
        for kind in self.kinds:
            places = np.flatnonzero((start <= shuffled) & (shuffled < start + kind.size))
            if len(places):
                yield _Selection(kind, places, shuffled[places] - start)
            start += kind.size

    def _choose_block_size(self) -> int:
        usual = BLOCK_BYTES // self._record_bytes
        for_deep_chains = min(_RECORDS_IN_A_DEEP_BLOCK, _DEEP_BLOCK_BYTES // self._record_bytes)
        most = self.chains.sampler.most_at_once if self.chains else _RECORDS_IN_A_TASK_BLOCK
        return min(max(1, usual, for_deep_chains), most)


def record_counts(spec: Spec, split: Split) -> list[int | None]:
    """The number of records of all chains together, and then of each task. None means all that the chains have."""
    if not split.tasks:
        return [split.size]
    if split.size is None:
        raise spec.error(split, ("task",), "task: its problems are drawn, so say how many, as in `size: 1000`")

    chain_weight = sum(component.weight for component in split.components)
    task_weights = [task.weight for task in split.tasks]
    return list(apportion(split.size, [chain_weight, *task_weights]))


def _task_records(spec: Spec, split: Split, settings: TaskSettings, size: int) -> "TaskRecords":
    # A spec of chains starts sooner without these.
    from alchemy_core.records.datasets.task_records import TaskRecords
    from alchemy_core.records.tasks.task_engine import TaskEngine

    return TaskRecords(TaskEngine(spec, split, settings), size)


@lru_cache(maxsize=16)
def _unpickle(document: str, name: str, registry: Registry, split: str | None) -> Dataset:
    """Make a dataset again from its spec. A worker that is sent the same one for each block makes it only once."""
    return Dataset(restore(json.loads(document), name, registry), split)
