"""Finding the problems that two sets of predictions share."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from alchemy_core.evaluate.comparisons.intervals import Weighted
from alchemy_core.evaluate.comparisons.marks import Marks
from alchemy_core.evaluate.judging.arrays import Floats
from alchemy_core.evaluate.scores.samples import pass_at
from alchemy_core.utils.arrays.rows import Numbers


@dataclass(frozen=True)
class ComparedProblems:
    """The distinct problems of one side that are compared. Repeats and samples give one several predictions."""

    problem_of: Numbers
    """For each prediction, the number of its problem."""
    kept: Numbers
    """The numbers of the compared problems, in the order of their partners."""

    @property
    def left_out(self) -> int:
        """How many problems have no partner."""
        return int(self.problem_of.max()) + 1 - len(self.kept)

    def means(self, values: Floats, marks: Marks) -> Weighted:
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
        by_record = pass_at(k, np.bincount(record_of), rights)
        return self.means(by_record[record_of], marks)

    def distinct_labels(self, marks: Marks) -> Numbers:
        """The hashes of the compared problems' labels, sorted."""
        return np.unique(marks.labels[np.isin(self.problem_of, self.kept)])


@dataclass(frozen=True)
class Pairing:
    """The problems of both sides that are compared, and by what they are paired, if they are."""

    by: Literal["prompt", "position"] | None
    a: ComparedProblems
    b: ComparedProblems


def pair(a: Marks, b: Marks) -> Pairing:
    """Pair by prompt, or else by position, or else not at all.

    Position serves where the prompts differ but the right answers agree all the way: the same problems, in another
    notation or under other noise. To pair only the prompts that noise has spared would hide its effect.
    """
    keys_a, problem_of_a = _distinct_problems(a)
    keys_b, problem_of_b = _distinct_problems(b)
    all_a = ComparedProblems(problem_of_a, np.arange(len(keys_a)))
    all_b = ComparedProblems(problem_of_b, np.arange(len(keys_b)))
    fewer, more = sorted((all_a, all_b), key=lambda side: len(side.kept))

    shared_a = shared_b = np.empty(0, np.int64)
    if a.problems is not None and b.problems is not None:
        _, shared_a, shared_b = np.intersect1d(keys_a, keys_b, assume_unique=True, return_indices=True)

    if len(shared_a) < len(more.kept) and np.array_equal(a.answers, b.answers):
        return Pairing("position", fewer, fewer)
    if 2 * len(shared_a) >= len(fewer.kept):  # less is overlap by chance
        return Pairing("prompt", ComparedProblems(problem_of_a, shared_a), ComparedProblems(problem_of_b, shared_b))
    return Pairing(None, all_a, all_b)


def _distinct_problems(marks: Marks) -> tuple[Numbers, Numbers]:
    """The key of each problem, and the problem of each prediction. Without prompts, each record is a problem."""
    if marks.problems is not None:
        return np.unique(marks.problems, return_inverse=True)
    records = np.arange(len(marks.answers)) if marks.record_of is None else marks.record_of
    return np.unique(records, return_inverse=True)
