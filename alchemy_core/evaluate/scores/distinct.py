"""How many distinct problems some outputs answer, and so how many trials an interval may count."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from alchemy_core.utils.arrays import columns, keyed
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rows import Numbers
from alchemy_core.utils.arrays.text_hashes import text_keys

_MOST_KEPT = 2**16
_FREQUENT = 64
"""A problem with this many rows is always kept, since a sample might miss one that makes up half of the test."""


class ProblemCount(NamedTuple):
    """The number of distinct problems, and the number of independent trials that their rows are worth."""

    problems: int
    trials: float
    """Kish's effective sample size. It equals `problems` if all are repeated equally often, and is less otherwise."""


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
        self._counted_rows = 0
        self._pending = [] if keys is None else [keys]
        self._pending_rows = 0 if keys is None else len(keys)
        self._highest_sampled = np.iinfo(np.uint64).max

    def add(self, block: "DistinctProblems") -> None:
        """Take in the problems of one block, which has not been counted itself."""
        self._pending = self._pending + block._pending  # a new list, since a copy may share the old one
        self._pending_rows += block._pending_rows
        if self._pending_rows > _MOST_KEPT:
            self._count_pending()

    def count(self) -> ProblemCount:
        self._count_pending()
        is_frequent = self._counts >= _FREQUENT
        frequent = self._counts[is_frequent].astype(float)
        sampled = self._counts[~is_frequent].astype(float)

        # Each sampled problem stands for this many.
        scale = (self._counted_rows - frequent.sum()) / max(1, sampled.sum())
        problems = len(frequent) + scale * len(sampled)
        squares = np.square(frequent).sum() + scale * np.square(sampled).sum()
        trials = float(self._counted_rows**2 / max(1, squares))
        return ProblemCount(round(problems), round(trials, 6))

    def _count_pending(self) -> None:
        if not self._pending_rows:
            return
        new_keys, new_counts = np.unique(np.concatenate(self._pending), return_counts=True)
        self._counted_rows += self._pending_rows
        self._pending = []
        self._pending_rows = 0

        keys = np.concatenate([self._keys, new_keys])
        counts = np.concatenate([self._counts, new_counts])
        order = keys.argsort(kind="stable")  # quick, since both halves are sorted
        keys = keys[order]
        starts = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]]))
        keys = keys[starts]
        counts = np.add.reduceat(counts[order], starts)

        if len(keys) > _MOST_KEPT:
            self._highest_sampled = min(self._highest_sampled, int(keys[_MOST_KEPT - 1]))
        is_kept = (keys <= self._highest_sampled) | (counts >= _FREQUENT)
        self._keys = keys[is_kept]
        self._counts = counts[is_kept]
