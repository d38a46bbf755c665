"""Finding the records that two sets of predictions share."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from alchemy_core.arrays.rows import Numbers
from alchemy_core.comparing.intervals import Shares
from alchemy_core.comparing.marks import Marks
from alchemy_core.scoring.samples import pass_at


@dataclass(frozen=True)
class Records:
    """The records of one side that are compared. A record has several predictions where its prompt is repeated."""

    record_of: Numbers
    """For each prediction, the number of its record."""
    kept: Numbers
    """The numbers of the compared records, in the order of their partners."""

    @property
    def left_out(self) -> int:
        return int(self.record_of.max()) + 1 - len(self.kept)

    def shares(self, marks: Shares) -> Shares:
        """The mean of each compared record's marks, of those that are not NaN."""
        counts = np.bincount(self.record_of, ~np.isnan(marks))
        return (np.bincount(self.record_of, np.nan_to_num(marks)) / np.where(counts, counts, np.nan))[self.kept]

    def passes(self, right: Shares, k: int) -> Shares:
        """Each compared record's pass@k, or NaN if it has fewer predictions."""
        rights = np.bincount(self.record_of, right).astype(np.int64)
        return pass_at(k, np.bincount(self.record_of), rights)[self.kept]


@dataclass(frozen=True)
class Pairing:
    by: Literal["prompt", "position"] | None
    a: Records
    b: Records


def pair(a: Marks, b: Marks) -> Pairing:
    """Pair by prompt, or else by position, or else not at all.

    Position serves where the prompts differ but the right answers agree all the way: the same problems, in another
    notation or under other noise. To pair only the prompts that noise has spared would hide its effect.
    """
    keys_a, record_of_a = _distinct(a)
    keys_b, record_of_b = _distinct(b)
    all_a, all_b = Records(record_of_a, np.arange(len(keys_a))), Records(record_of_b, np.arange(len(keys_b)))
    shared = 0
    if a.problems is not None and b.problems is not None:
        _, kept_a, kept_b = np.intersect1d(keys_a, keys_b, assume_unique=True, return_indices=True)
        shared = len(kept_a)
    if shared < max(len(keys_a), len(keys_b)) and np.array_equal(a.answers, b.answers):
        fewer = all_a if len(keys_a) <= len(keys_b) else all_b
        return Pairing("position", fewer, fewer)
    if 2 * shared >= min(len(keys_a), len(keys_b)):  # less is overlap by chance
        return Pairing("prompt", Records(record_of_a, kept_a), Records(record_of_b, kept_b))
    return Pairing(None, all_a, all_b)


def _distinct(marks: Marks) -> tuple[Numbers, Numbers]:
    """The key of each record, and the record of each prediction. Without prompts, each prediction is a record."""
    return np.unique(np.arange(len(marks.answers)) if marks.problems is None else marks.problems, return_inverse=True)
