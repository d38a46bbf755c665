"""Finding the problems that two sets of predictions share."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from alchemy_core.evaluate.comparisons.intervals import Shares, Weighted
from alchemy_core.evaluate.comparisons.marks import Marks
from alchemy_core.evaluate.scores.samples import pass_at
from alchemy_core.utils.arrays.rows import Numbers


@dataclass(frozen=True)
class Compared:
    """The distinct problems of one side that are compared. Repeats and samples give one several predictions."""

    problem_of: Numbers
    """For each prediction, the number of its problem."""
    kept: Numbers
    """The numbers of the compared problems, in the order of their partners."""

    @property
    def left_out(self) -> int:
        return int(self.problem_of.max()) + 1 - len(self.kept)

    def shares(self, values: Shares, marks: Marks) -> Weighted:
        """The mean of each compared problem's values that are not NaN. It weighs as much as it has records."""
        weights = np.where(np.isnan(values), 0, marks.weights)
        records = np.bincount(self.problem_of, weights).astype(float)
        sums = np.bincount(self.problem_of, weights * np.nan_to_num(values))
        means = sums / np.where(records, records, np.nan)
        return Weighted(means[self.kept], records[self.kept])

    def passes(self, marks: Marks, k: int) -> Weighted:
        """Each compared problem's pass@k, or NaN if its records have fewer samples."""
        record_of = self.problem_of if marks.record_of is None else marks.record_of
        rights = np.bincount(record_of, marks.right).astype(np.int64)
        return self.shares(pass_at(k, np.bincount(record_of), rights)[record_of], marks)


@dataclass(frozen=True)
class Pairing:
    by: Literal["prompt", "position"] | None
    a: Compared
    b: Compared


def pair(a: Marks, b: Marks) -> Pairing:
    """Pair by prompt, or else by position, or else not at all.

    Position serves where the prompts differ but the right answers agree all the way: the same problems, in another
    notation or under other noise. To pair only the prompts that noise has spared would hide its effect.
    """
    keys_a, problem_of_a = _distinct(a)
    keys_b, problem_of_b = _distinct(b)
    all_a = Compared(problem_of_a, np.arange(len(keys_a)))
    all_b = Compared(problem_of_b, np.arange(len(keys_b)))
    shared = 0
    if a.problems is not None and b.problems is not None:
        _, kept_a, kept_b = np.intersect1d(keys_a, keys_b, assume_unique=True, return_indices=True)
        shared = len(kept_a)
    if shared < max(len(keys_a), len(keys_b)) and np.array_equal(a.answers, b.answers):
        fewer = all_a if len(keys_a) <= len(keys_b) else all_b
        return Pairing("position", fewer, fewer)
    if 2 * shared >= min(len(keys_a), len(keys_b)):  # less is overlap by chance
        return Pairing("prompt", Compared(problem_of_a, kept_a), Compared(problem_of_b, kept_b))
    return Pairing(None, all_a, all_b)


def _distinct(marks: Marks) -> tuple[Numbers, Numbers]:
    """The key of each problem, and the problem of each prediction. Without prompts, each record is a problem."""
    if marks.problems is not None:
        return np.unique(marks.problems, return_inverse=True)
    records = np.arange(len(marks.answers)) if marks.record_of is None else marks.record_of
    return np.unique(records, return_inverse=True)
