"""What only reading a split's records can tell: all their words, and how many distinct problems they have."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from alchemy_core.evaluate import DistinctProblems, text_keys
from alchemy_core.files import TEXTS, DatasetSource, Source
from alchemy_core.utils.arrays.tokens import tokenize

MOST_READ = 1_000_000
_READ_OF_MORE = 200_000
_BLOCK = 8192


class Census(NamedTuple):
    """What reading a split has found."""

    words: frozenset[str] = frozenset()
    """Empty where `symbols` has them all, as it does for files and for most chains."""
    problems: int | None = None
    """None where the records are too many to read."""
    may_lack_words: bool = False
    """Not all records were read, and the last ones still had new words."""


@dataclass(frozen=True)
class _Records:
    """A source that equals any other with the same records, so that variants read theirs once."""

    fingerprint: str
    source: Source = field(compare=False)


def census(source: Source) -> Census:
    if source.files:  # a cache would keep their records in memory
        return _read(source, with_words=False)
    return _of_computed(_Records(source.fingerprint, source))


def has_open_vocabulary(source: Source) -> bool:
    """Whether Python code writes its words, so that no rule lists them."""
    return isinstance(source, DatasetSource) and bool(source.dataset.plain_primitives)


@lru_cache(maxsize=64)
def _of_computed(records: _Records) -> Census:
    return _read(records.source, with_words=has_open_vocabulary(records.source))


def _read(source: Source, *, with_words: bool) -> Census:
    size = source.records.size
    is_whole = size <= MOST_READ or bool(source.files)
    if not (is_whole or with_words):
        return Census()
    count = size if is_whole else _READ_OF_MORE
    block = source.dataset.block_size if isinstance(source, DatasetSource) else _BLOCK
    words: set[str] = set()
    problems = DistinctProblems()
    last_new_word = 0
    for start in range(0, count, block):
        indices = range(start, min(start + block, count))
        table = source.records.table(indices if is_whole else [index * (size // count) for index in indices], TEXTS)
        problems.add(DistinctProblems(text_keys(table["input"])))
        if with_words and (new := {word for name in TEXTS for word in tokenize(table[name]).words} - words):
            words |= new
            last_new_word = start
    if is_whole:
        return Census(frozenset(words - {""}), problems.count().problems)
    return Census(frozenset(words - {""}), may_lack_words=last_new_word > count // 2)
