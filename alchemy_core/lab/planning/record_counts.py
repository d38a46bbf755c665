"""What only reading a split's records can tell: all their words, and how many distinct problems they have."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import pyarrow as pa

from alchemy_core.evaluate import DistinctProblems
from alchemy_core.files import TEXT_FIELDS, DatasetSource, Source
from alchemy_core.utils.arrays.text_hashes import text_keys
from alchemy_core.utils.arrays.tokens import tokenize

MOST_READ = 1_000_000
"""Computed records are all read up to this size."""
_SAMPLED = 200_000
"""How many records of a larger split are read for their words."""
_BLOCK = 8192


class RecordCounts(NamedTuple):
    """What reading a split has found."""

    words: frozenset[str] = frozenset()
    """The words of its records. It is empty where rules list them, as they do for files and for most chains."""
    problems: int | None = None
    """The number of distinct problems, or None where the records are too many to read."""
    may_lack_words: bool = False
    """Whether only a sample was read, and its second half still had new words."""


def count_records(source: Source) -> RecordCounts:
    """Read a split. Computed records are read once for all the variants that have them."""
    if source.files:  # a cache would keep their records in memory
        return _count(source, with_words=False)
    return _count_once(_CacheKey(source.fingerprint, source))


def keep_task_records(source: Source) -> None:
    """Have a split's tasks draw each record once, since planning and every epoch of every seed read them again."""
    if isinstance(source, DatasetSource):
        for records in source.dataset.tasks:
            records.keep_in_memory()


def has_open_vocabulary(source: Source) -> bool:
    """Whether Python code writes its words, so that no rule lists them."""
    return isinstance(source, DatasetSource) and bool(source.dataset.plain_primitives)


@dataclass(frozen=True)
class _CacheKey:
    """A source that equals any other with the same fingerprint."""

    fingerprint: str
    source: Source = field(compare=False)


@lru_cache(maxsize=64)
def _count_once(key: _CacheKey) -> RecordCounts:
    return _count(key.source, with_words=has_open_vocabulary(key.source))


def _count(source: Source, *, with_words: bool) -> RecordCounts:
    if source.files or source.records.size <= MOST_READ:
        return _count_all(source, with_words=with_words)
    if with_words:
        return _words_of_a_sample(source)
    return RecordCounts()


def _count_all(source: Source, *, with_words: bool) -> RecordCounts:
    words: set[str] = set()
    problems = DistinctProblems()
    for indices in _blocks(source, source.records.size):
        table = source.records.table(indices, TEXT_FIELDS)
        problems.add(DistinctProblems(text_keys(table["input"])))
        if with_words:
            words |= _words_in(table)
    return RecordCounts(frozenset(words - {""}), problems.count().problems)


def _words_of_a_sample(source: Source) -> RecordCounts:
    stride = source.records.size // _SAMPLED
    words: set[str] = set()
    last_new_word_at = 0
    for places in _blocks(source, _SAMPLED):
        table = source.records.table([place * stride for place in places], TEXT_FIELDS)
        if new_words := _words_in(table) - words:
            words |= new_words
            last_new_word_at = places.start
    return RecordCounts(frozenset(words - {""}), may_lack_words=last_new_word_at > _SAMPLED // 2)


def _blocks(source: Source, count: int) -> Iterator[range]:
    size = source.dataset.block_size if isinstance(source, DatasetSource) else _BLOCK
    for start in range(0, count, size):
        yield range(start, min(start + size, count))


def _words_in(table: pa.Table) -> set[str]:
    return {*tokenize(table["input"]).words, *tokenize(table["output"]).words}
