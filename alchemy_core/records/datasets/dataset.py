"""A split as a sequence of records, each a pure function of the spec and its index."""

import json
import operator
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from alchemy_core.plugin import Problem, Registry
from alchemy_core.records.datasets.chain_records import ChainRecords, Indices
from alchemy_core.records.datasets.task_records import TaskRecords
from alchemy_core.records.datasets.trials import spread
from alchemy_core.records.tasks.task_engine import TaskEngine
from alchemy_core.spec import FIELDS, SPLIT, Spec, Split, fingerprint, restore
from alchemy_core.utils.arrays import keyed
from alchemy_core.utils.arrays.rows import Numbers
from alchemy_core.utils.arrays.shares import apportion
from alchemy_core.utils.wording import figure

if TYPE_CHECKING:
    import pyarrow as pa

    from alchemy_core.records.reading.rulebook import Rulebook

Record: TypeAlias = dict[str, str]

BLOCK_BYTES = 8 << 20
_DEEP_BLOCK = 6144
_DEEP_BLOCK_BYTES = 28 << 20
_TASK_BLOCK = 8192
_SAMPLED = 256


class Dataset:
    """The records of one split, as dicts: by index, slice or iteration. Each is computed when it is asked for.

    `size` is their number, even past what `len` can give. Get one from `alchemy_core.load`.
    """

    def __init__(self, spec: Spec, split: str | None = None) -> None:
        self.spec = spec
        self.split = spec.split(split)
        if self.split.files:
            raise spec.error(
                self.split, ("files",), "files: its records are in those files; name them in place of the spec"
            )
        chain_count, *task_counts = record_counts(spec, self.split)
        self.chains = ChainRecords(spec, replace(self.split, size=chain_count)) if chain_count != 0 else None
        self.tasks = [
            TaskRecords(TaskEngine(spec, self.split, settings), count)
            for settings, count in zip(self.split.tasks, task_counts, strict=True)
            if count
        ]
        self.kinds: list[ChainRecords | TaskRecords] = [*filter(None, [self.chains]), *self.tasks]
        self.size: int = sum(kind.size for kind in self.kinds)
        self.estimated_bytes = sum(kind.estimated_bytes for kind in self.kinds)
        """The size as JSONL."""
        self.shows_reasoning = any(kind.shows_reasoning for kind in self.kinds)
        """Whether any record can have some."""
        self._largest = largest = max(kind.record_bytes for kind in self.kinds)
        # Each step of a deep chain is a pass of its own, which needs some records to be worth its fixed cost.
        self.block_size = max(1, BLOCK_BYTES // largest, min(_DEEP_BLOCK, _DEEP_BLOCK_BYTES // largest))
        self.block_size = min(self.block_size, self.chains.sampler.most_at_once if self.chains else _TASK_BLOCK)

    def __repr__(self) -> str:
        return f"<Dataset {self.name}: {figure(self.size)} records>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (json.dumps(self.spec.document), self.spec.name, self.spec.registry, self.split.name)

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
        if outside := [number for number in numbers if not -self.size <= number < self.size]:
            raise IndexError(f"no record {outside[0]} among {figure(self.size)}")
        lines = self.jsonl([number % self.size for number in numbers]).tobytes() if numbers else b""
        records: list[Record] = json.loads(b"[" + lines[:-1].replace(b"\n", b",") + b"]")
        return records

    def __iter__(self) -> Iterator[Record]:
        for block in self.blocks(most=2048):
            yield from self.__getitems__(block)

    @property
    def name(self) -> str:
        return "/".join(filter(None, (self.spec.name, self.spec.variant, self.split.name)))

    @cached_property
    def rulebook(self) -> "Rulebook":
        from alchemy_core.records.reading.named_rules import used_transformations
        from alchemy_core.records.reading.rulebook import Rulebook  # pyarrow is slow to import
        from alchemy_core.records.reading.task_book import TaskBook

        return Rulebook(
            self.chains.codecs if self.chains else [],
            TaskBook([records.engine for records in self.tasks]),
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
        from alchemy_core.records.reading.solver import solve  # pyarrow is slow to import

        return solve(self.rulebook, prompt)

    @cached_property
    def symbols(self) -> set[str]:
        """Every word that these records can hold, and their unused transformations too."""
        return {symbol for kind in self.kinds for symbol in kind.symbols}

    @cached_property
    def plain_primitives(self) -> list[str]:
        """The names of the primitives, templates and tasks that run Python for each record."""
        return sorted({name for kind in self.kinds for name in kind.plain_primitives})

    @cached_property
    def fingerprint(self) -> str:
        """Changes with whatever can change these records, and not with other splits or the lab's keys."""
        document = self.spec.document
        split = self.split
        level = document["splits"][split.name] if split.name else document
        settings = {key: value for key, value in level.items() if key in SPLIT}
        settings = self.chains.sampler.by_content(settings) if self.chains else settings
        chains = self.chains.digests if self.chains else None
        # Some records stand for the libraries that plugins use, which no digest covers.
        return fingerprint(split.name, document["seed"], settings, chains, self.spec.plugins(split), self.sample())

    def sample(self) -> list[Record]:
        """The records by which two computations of a dataset are compared."""
        return self.examples(min(_SAMPLED, 1 + 2**20 // self._largest))

    def examples(self, count: int) -> list[Record]:
        """Records from all over the dataset; the first ones of an ordered set would show little."""
        return self.__getitems__(spread(self.size, count))

    def blocks(self, span: range | None = None, most: int = sys.maxsize) -> Iterator[range]:
        """Ranges of indices that take a few megabytes each."""
        span = range(self.size) if span is None else span
        step = min(self.block_size, most)
        return (range(start, min(start + step, span.stop)) for start in range(span.start, span.stop, step))

    def jsonl(self, indices: Indices) -> NDArray[np.uint8]:
        """These records as lines of JSON."""
        if len(self.kinds) == 1:
            return self.kinds[0].jsonl(indices)
        lines = np.empty(len(indices), object)
        for kind, picked, numbers in self._by_kind(indices):
            lines[picked] = kind.jsonl(numbers).tobytes().splitlines(keepends=True)
        return np.frombuffer(b"".join(lines), np.uint8)

    def table(self, indices: Indices, names: Sequence[str] = FIELDS) -> "pa.Table":
        """These records as string columns."""
        import pyarrow as pa  # slow to import

        if len(self.kinds) == 1 or not len(indices):
            return self.kinds[0].table(indices, names)
        kinds, picked, numbers = zip(*self._by_kind(indices), strict=True)
        joined = pa.concat_tables(kind.table(some, names) for kind, some in zip(kinds, numbers, strict=True))
        return joined.take(np.concatenate(picked).argsort()).combine_chunks()

    def _by_kind(self, indices: Indices) -> Iterator[tuple[ChainRecords | TaskRecords, Numbers, Numbers]]:
        """A shuffle gives each index its place, in the chains or in one of the tasks."""
        key = keyed.key(self.split.seed, "kinds", self.split.name)
        start = 0
        places = keyed.permuted(np.array(indices, np.int64), self.size, key)
        for kind in self.kinds:
            if len(picked := np.flatnonzero((start <= places) & (places < start + kind.size))):
                yield kind, picked, places[picked] - start
            start += kind.size


def record_counts(spec: Spec, split: Split) -> list[int | None]:
    """The records of all chains together, and of each task. Without a size, chains have all of theirs."""
    if not split.tasks:
        return [split.size]
    if split.size is None:
        raise spec.error(split, ("task",), "task: its problems are drawn, so say how many, as in `size: 1000`")
    weights = [sum(component.weight for component in split.components), *(task.weight for task in split.tasks)]
    return [*apportion(split.size, weights)]


@lru_cache(maxsize=16)
def _restored(document: str, name: str, registry: Registry, split: str | None) -> Dataset:
    return Dataset(restore(json.loads(document), name, registry), split)
