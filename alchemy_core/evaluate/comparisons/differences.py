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

Conclusion: TypeAlias = Literal["a_better", "b_better", "a_higher", "b_higher", "no_clear_difference", "too_few_seeds"]
ValuesBySeed: TypeAlias = Mapping[int | None, Weighted]
"""Each seed's values for the compared problems. A lone file has the seed None."""
MeansBySeed: TypeAlias = Mapping[int | None, float]

_WITHOUT_DIRECTION: dict[Conclusion, Conclusion] = {"a_better": "a_higher", "b_better": "b_higher"}


class Difference(TypedDict):
    """One figure for A and for B. The difference is B less A, and the intervals are around it."""

    a: float
    b: float
    difference: float
    over_records: Interval | None
    """It holds for these very models."""
    over_seeds: Interval | None
    """It holds for others that are trained alike."""
    verdict: Conclusion


def difference_of(a: ValuesBySeed, b: ValuesBySeed, *, paired: bool) -> Difference:
    """The difference in a share, of which more is better."""
    means_a = {seed: shares.mean for seed, shares in a.items()}
    means_b = {seed: shares.mean for seed, shares in b.items()}
    counts_for_a, pooled_a = _pooled(a, means_a)
    counts_for_b, pooled_b = _pooled(b, means_b)
    if paired and np.array_equal(counts_for_a, counts_for_b):
        over_records = intervals.paired(pooled_a, pooled_b)
    else:
        over_records = intervals.unpaired(pooled_a, pooled_b)

    over_seeds = None
    margin = _margin_over_seeds(means_a, means_b)
    if margin is not None:
        over_seeds = intervals.widened(over_records, _gap(means_a, means_b), margin)
    return _concluded(means_a, means_b, over_records, over_seeds)


def measured_difference(a: ValuesBySeed, b: ValuesBySeed, *, paired: bool, is_share: bool) -> Difference | None:
    """The difference in any figure that each prediction has. None if no prediction of a side counts.

    Numbers of any size are compared as shares of the range that they span.
    """
    a = {seed: found for seed, found in a.items() if found.weights.any()}
    b = {seed: found for seed, found in b.items() if found.weights.any()}
    if not (a and b):
        return None

    values = np.concatenate([found.values for found in (*a.values(), *b.values())])
    if is_share or np.isin(values, (0, 1)).all():
        low = 0.0
        span = 1.0
    else:
        low = float(np.nanmin(values))
        span = float(np.nanmax(values)) - low

    def as_shares(side: ValuesBySeed) -> ValuesBySeed:
        return {seed: Weighted((found.values - low) / (span or 1), found.weights) for seed, found in side.items()}

    in_shares = difference_of(as_shares(a), as_shares(b), paired=paired)
    return Difference(
        a=low + span * in_shares["a"],
        b=low + span * in_shares["b"],
        difference=span * in_shares["difference"],
        over_records=_stretched(in_shares["over_records"], span),
        over_seeds=_stretched(in_shares["over_seeds"], span),
        verdict=_without_direction(in_shares["verdict"]),
    )


def difference_over_seeds(a: MeansBySeed, b: MeansBySeed) -> Difference | None:
    """The difference in a figure that only a whole test has. None if a side lacks it."""
    if not (a and b):
        return None

    over_seeds = None
    margin = _margin_over_seeds(a, b)
    if margin is not None:
        gap = _gap(a, b)
        over_seeds = Interval(gap - margin, gap + margin)
    difference = _concluded(a, b, None, over_seeds)
    difference["verdict"] = _without_direction(difference["verdict"])
    return difference


def _pooled(side: ValuesBySeed, means: MeansBySeed) -> tuple[Mask, Weighted]:
    """Which problems count for some seed, and their means over the seeds."""
    table = np.array([found.values for found in side.values()])  # (seeds, problems)
    counts = ~np.isnan(table).all(axis=0)
    weights = np.max([found.weights for found in side.values()], axis=0)
    pooled = Weighted(np.nanmean(table[:, counts], axis=0), weights[counts])

    # Seeds weigh alike, however many records count for each.
    shift = fmean(means.values()) - pooled.mean
    return counts, Weighted(pooled.values + shift, pooled.weights)


def _gap(a: MeansBySeed, b: MeansBySeed) -> float:
    return fmean(b.values()) - fmean(a.values())


def _margin_over_seeds(a: MeansBySeed, b: MeansBySeed) -> float | None:
    """Half the width of the interval around the gap, if there are seeds enough for one."""
    if min(len(a), len(b)) < 2:
        return None
    if a.keys() == b.keys():  # a seed gives both the same first weights, and at times the same model
        return intervals.seed_margin([b[seed] - a[seed] for seed in a])
    return intervals.unpaired_seed_margin(list(a.values()), list(b.values()))


def _concluded(
    a: MeansBySeed, b: MeansBySeed, over_records: Interval | None, over_seeds: Interval | None
) -> Difference:
    """The difference of the means, with the verdict that its intervals allow."""
    gap = _gap(a, b)
    has_seeds = None not in a
    widest = over_seeds or over_records

    verdict: Conclusion
    if has_seeds and min(len(a), len(b)) < FEWEST_SEEDS:
        verdict = "too_few_seeds"
    elif widest and widest.excludes_zero:
        verdict = "b_better" if gap > 0 else "a_better"
    elif over_records and over_records.excludes_zero:  # these models differ, but other seeds might not
        verdict = "too_few_seeds"
    else:
        verdict = "no_clear_difference"

    return Difference(
        a=fmean(a.values()),
        b=fmean(b.values()),
        difference=gap,
        over_records=over_records,
        over_seeds=over_seeds,
        verdict=verdict,
    )


def _stretched(interval: Interval | None, factor: float) -> Interval | None:
    return Interval(factor * interval.low, factor * interval.high) if interval else None


def _without_direction(verdict: Conclusion) -> Conclusion:
    """Say "higher" for "better". Whether more of a figure is better is for the reader to say."""
    return _WITHOUT_DIRECTION.get(verdict, verdict)
