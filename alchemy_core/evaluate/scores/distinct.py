"""How many distinct problems some outputs answer, and so how many trials an interval may count."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.utils.arrays import columns, keyed
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rows import Numbers

_FIRST_BYTES = np.array([256**count - 1 for count in range(8)], np.uint64)
_KEPT = 2**16
_FREQUENT = 64
"""A problem with this many rows is always kept, since a sample might miss one that makes up half of the test."""


class Count(NamedTuple):
    problems: int
    trials: float
    """Kish's effective sample size. It equals `problems` if all are repeated equally often, and is less otherwise."""


def text_keys(texts: pa.Array | pa.ChunkedArray) -> Hashes:
    """A hash of each text, the same in every process. It reads eight bytes at a time."""
    sizes = columns.numbers(pc.binary_length(texts))
    data = np.concatenate([columns.text_bytes(columns.whole(texts)), np.zeros(8, np.uint8)])
    word_at: Hashes = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))
    counts = sizes // 8 + 1
    firsts = counts.cumsum() - counts
    places = np.arange(counts.sum()) - firsts.repeat(counts)
    words = word_at[(sizes.cumsum() - sizes).repeat(counts) + 8 * places]
    words[firsts + counts - 1] &= _FIRST_BYTES[sizes % 8]  # the rest of a last word is the next text's
    return np.asarray(np.add.reduceat(keyed.hashed(words, places + 1), firsts))


def problem_keys(table: pa.Table, answers: pa.Array, numbers: Numbers) -> Hashes:
    """A hash of each row's prompt and true answer. A row without a prompt goes by its id, or else by its number."""
    keys = text_keys(table["prompt"])
    is_unknown = columns.is_empty(table["prompt"])
    if is_unknown.any() and "id" in table.column_names:
        keys = np.where(is_unknown, text_keys(table["id"]), keys)
        is_unknown = is_unknown & columns.is_empty(table["id"])
    keys = np.where(is_unknown, numbers.astype(np.uint64), keys)
    return keyed.hashed(keys, text_keys(answers))


class DistinctProblems:
    """Counts hashes of problems in bounded memory.

    It is exact for up to 65,536 problems. Of more it keeps a sample, those with the lowest hashes, and takes the others
    to be repeated as often as these.
    """

    def __init__(self, keys: Hashes | None = None) -> None:
        self._keys: Hashes = np.empty(0, np.uint64)
        self._counts: Numbers = np.empty(0, np.int64)
        self._uncounted = [] if keys is None else [keys]
        self._waiting = 0 if keys is None else len(keys)
        self._rows = 0
        self._highest = np.iinfo(np.uint64).max

    def add(self, other: "DistinctProblems") -> None:
        """`other` is that of one block, which has not been counted."""
        self._uncounted = self._uncounted + other._uncounted  # a new list, since a copy may share the old one
        self._waiting += other._waiting
        if self._waiting > _KEPT:
            self._merge()

    def count(self) -> Count:
        self._merge()
        is_frequent = self._counts >= _FREQUENT
        frequent = self._counts[is_frequent].astype(float)
        sampled = self._counts[~is_frequent].astype(float)
        scale = (self._rows - frequent.sum()) / max(1, sampled.sum())
        problems = len(frequent) + scale * len(sampled)
        squares = np.square(frequent).sum() + scale * np.square(sampled).sum()
        return Count(round(problems), round(float(self._rows**2 / max(1, squares)), 6))

    def _merge(self) -> None:
        if not self._waiting:
            return
        keys, counts = np.unique(np.concatenate(self._uncounted), return_counts=True)
        self._rows += self._waiting
        self._uncounted = []
        self._waiting = 0

        keys = np.concatenate([self._keys, keys])
        order = keys.argsort(kind="stable")  # quick, since both halves are sorted
        keys = keys[order]
        starts = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]]))
        counts = np.add.reduceat(np.concatenate([self._counts, counts])[order], starts)
        keys = keys[starts]

        if len(keys) > _KEPT:
            self._highest = min(self._highest, int(keys[_KEPT - 1]))
        is_kept = (keys <= self._highest) | (counts >= _FREQUENT)
        self._keys = keys[is_kept]
        self._counts = counts[is_kept]
