"""The difference in one figure, with its intervals over records and over seeds, and a verdict."""

from collections.abc import Mapping
from statistics import fmean
from typing import Literal, TypeAlias, TypedDict

import numpy as np

from alchemy_core.evaluate.comparisons import intervals
from alchemy_core.evaluate.comparisons.intervals import Interval, Weighted
from alchemy_core.utils.arrays.rows import Mask

FEWEST_SEEDS = 3
"""Two seeds give an interval, but it rests on one gap between two numbers."""

Verdict: TypeAlias = Literal["a_better", "b_better", "a_higher", "b_higher", "no_clear_difference", "too_few_seeds"]
BySeed: TypeAlias = Mapping[int | None, Weighted]
"""Each seed's marks for the compared problems. A lone file has the seed None."""
Means: TypeAlias = Mapping[int | None, float]

_WITHOUT_DIRECTION: dict[Verdict, Verdict] = {"a_better": "a_higher", "b_better": "b_higher"}


class Difference(TypedDict):
    """One figure for A and for B. The difference is B less A, and the intervals are its."""

    a: float
    b: float
    difference: float
    over_records: Interval | None
    over_seeds: Interval | None
    verdict: Verdict


def difference_of(a: BySeed, b: BySeed, *, paired: bool) -> Difference:
    """Of shares. The interval over records holds for these very models; that over seeds for others trained alike."""
    means_a, means_b = ({seed: shares.mean for seed, shares in side.items()} for side in (a, b))
    (counted_a, shares_a) = _by_problem(a, means_a)
    (counted_b, shares_b) = _by_problem(b, means_b)
    is_paired = paired and np.array_equal(counted_a, counted_b)
    over_records = (intervals.paired if is_paired else intervals.unpaired)(shares_a, shares_b)
    gap, margin = _over_seeds(means_a, means_b)
    return _judged(
        means_a, means_b, over_records, None if margin is None else intervals.widened(over_records, gap, margin)
    )


def measured_difference(a: BySeed, b: BySeed, *, paired: bool, is_share: bool) -> Difference | None:
    """Numbers of any size count as shares of the range that they span. None if a side has none."""
    a, b = ({seed: found for seed, found in side.items() if found.weights.any()} for side in (a, b))
    if not (a and b):
        return None
    values = np.concatenate([found.values for found in (*a.values(), *b.values())])
    is_share = is_share or bool(np.isin(values, (0, 1)).all())
    low, span = (0.0, 1.0) if is_share else (float(np.nanmin(values)), float(np.nanmax(values) - np.nanmin(values)))

    def as_shares(side: BySeed) -> BySeed:
        return {seed: Weighted((values - low) / (span or 1), weights) for seed, (values, weights) in side.items()}

    found = difference_of(as_shares(a), as_shares(b), paired=paired)
    found["a"], found["b"] = low + span * found["a"], low + span * found["b"]
    found["difference"] *= span
    for name in ("over_records", "over_seeds"):
        if interval := found[name]:
            found[name] = Interval(span * interval.low, span * interval.high)
    return _undirected(found)


def difference_over_seeds(a: Means, b: Means) -> Difference | None:
    """Of a figure that only a whole test has."""
    if not (a and b):
        return None
    gap, margin = _over_seeds(a, b)
    return _undirected(_judged(a, b, None, None if margin is None else Interval(gap - margin, gap + margin)))


def _by_problem(side: BySeed, means: Means) -> tuple[Mask, Weighted]:
    """Which problems count for some seed, and their means. Seeds weigh alike, however many records count for each."""
    table = np.array([found.values for found in side.values()])
    counted = ~np.isnan(table).all(axis=0)
    weights = np.max([found.weights for found in side.values()], axis=0)
    pooled = Weighted(np.nanmean(table[:, counted], axis=0), weights[counted])
    shift = fmean(means.values()) - pooled.mean
    return counted, Weighted(pooled.values + shift, pooled.weights)


def _over_seeds(a: Means, b: Means) -> tuple[float, float | None]:
    """The difference of the means, and half the width of its interval if there are seeds enough for one."""
    gap = fmean(b.values()) - fmean(a.values())
    if min(len(a), len(b)) < 2:
        return gap, None
    if a.keys() == b.keys():  # a seed gives both the same first weights, and at times the same model
        return gap, intervals.seed_margin([b[seed] - a[seed] for seed in a])
    return gap, intervals.unpaired_seed_margin(list(a.values()), list(b.values()))


def _judged(a: Means, b: Means, over_records: Interval | None, over_seeds: Interval | None) -> Difference:
    mean_a = fmean(a.values())
    mean_b = fmean(b.values())
    widest = over_seeds or over_records
    verdict: Verdict
    if None not in a and min(len(a), len(b)) < FEWEST_SEEDS:
        verdict = "too_few_seeds"
    elif widest and widest.excludes_zero:
        verdict = "b_better" if mean_b > mean_a else "a_better"
    elif over_records and over_records.excludes_zero:  # these models differ, but other seeds might not
        verdict = "too_few_seeds"
    else:
        verdict = "no_clear_difference"
    return Difference(
        a=mean_a,
        b=mean_b,
        difference=mean_b - mean_a,
        over_records=over_records,
        over_seeds=over_seeds,
        verdict=verdict,
    )


def _undirected(found: Difference) -> Difference:
    """Whether more of a figure is better is for the reader to say."""
    found["verdict"] = _WITHOUT_DIRECTION.get(found["verdict"], found["verdict"])
    return found
