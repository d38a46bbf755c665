"""Comparing the predictions of two sides on one test."""

from collections.abc import Callable, Mapping
from typing import Literal, TypeAlias, TypedDict

import numpy as np

from alchemy_core.evaluate.comparisons.differences import Difference, ValuesBySeed, difference_of, measured_difference
from alchemy_core.evaluate.comparisons.intervals import Weighted
from alchemy_core.evaluate.comparisons.marks import Marks
from alchemy_core.evaluate.comparisons.measures import Measure
from alchemy_core.evaluate.comparisons.pairs import ComparedProblems, pair

MarksBySeed: TypeAlias = Mapping[int | None, Marks]
"""One side of a comparison. A lone file has the seed None."""


class SplitComparison(TypedDict):
    """How A and B differ on one test."""

    variant: str | None
    """That of B."""
    split: str | None
    paired_by: Literal["prompt", "position"] | None
    records_a: int
    """This and the next three count distinct problems."""
    records_b: int
    unmatched_a: int
    unmatched_b: int
    seeds_a: list[int]
    seeds_b: list[int]
    accuracy: Difference
    exact_match: Difference | None
    measured: Difference | None


def compare_split(a: MarksBySeed, b: MarksBySeed, measure: Measure | None) -> SplitComparison:
    """Compare two sides. All seeds of a side have the same records, so the first ones decide the pairs."""
    first_a = next(iter(a.values()))
    first_b = next(iter(b.values()))
    pairing = pair(first_a, first_b)
    paired = pairing.by is not None

    def of_both(figure: Callable[[ComparedProblems, Marks], Weighted]) -> tuple[ValuesBySeed, ValuesBySeed]:
        of_a = {seed: figure(pairing.a, marks) for seed, marks in a.items()}
        of_b = {seed: figure(pairing.b, marks) for seed, marks in b.items()}
        return of_a, of_b

    def measured_values(problems: ComparedProblems, marks: Marks) -> Weighted:
        if measure and measure.k:
            return problems.passes(marks, measure.k)
        return problems.means(marks.measured, marks)

    # A whole trace is harder to match than a bare answer, so exact match compares only on the same outputs.
    exact_match = None
    if np.array_equal(pairing.a.distinct_labels(first_a), pairing.b.distinct_labels(first_b)):
        exact_match = difference_of(*of_both(_exact_matches), paired=paired)
    measured = None
    if measure:
        measured = measured_difference(*of_both(measured_values), paired=paired, is_share=measure.is_share)

    return SplitComparison(
        variant=None,
        split=None,
        paired_by=pairing.by,
        records_a=len(pairing.a.kept),
        records_b=len(pairing.b.kept),
        unmatched_a=pairing.a.left_out,
        unmatched_b=pairing.b.left_out,
        seeds_a=[seed for seed in a if seed is not None],
        seeds_b=[seed for seed in b if seed is not None],
        accuracy=difference_of(*of_both(_accuracies), paired=paired),
        exact_match=exact_match,
        measured=measured,
    )


def _accuracies(problems: ComparedProblems, marks: Marks) -> Weighted:
    return problems.means(marks.right, marks)


def _exact_matches(problems: ComparedProblems, marks: Marks) -> Weighted:
    return problems.means(marks.exact, marks)
