"""95% intervals for shares and their differences, which keep a width at 0% and 100%."""

import math
from collections.abc import Sequence
from statistics import fmean, variance
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Shares: TypeAlias = NDArray[np.float64]
"""For each problem, the share of its predictions that are right: 0 or 1 where it has one prediction."""

_Z = 1.959963984540054
_T_BY_DEGREES = {1: 12.7062, 2: 4.3027, 3: 3.1824, 4: 2.7764}


class Interval(NamedTuple):
    low: float
    high: float

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0


class Weighted(NamedTuple):
    """A value for each distinct problem, and how many records it stands for. One that does not count is NaN, for 0."""

    values: Shares
    weights: Shares

    @property
    def mean(self) -> float:
        return float(np.average(np.nan_to_num(self.values), weights=self.weights))

    @property
    def errors(self) -> Shares:
        """Each problem's part in the error of the mean. Their squares add up to its variance."""
        return np.asarray((self.values - self.mean) * self.weights / self.weights.sum())

    def joined_by(self, *values: float) -> "Weighted":
        """With made-up problems, each of the weight of a typical record's problem."""
        typical = np.average(self.weights, weights=self.weights)
        return Weighted(np.append(self.values, values), np.append(self.weights, [typical] * len(values)))


def paired(a: Weighted, b: Weighted) -> Interval:
    """For the mean of b less that of a, on the same problems.

    One made-up problem in favour of each side joins them, so that few disagreements, or none, still leave doubt. For
    problems that are asked once, and are right or wrong, this is Bonett and Price's interval.
    """
    a = a.joined_by(1, 0)
    b = b.joined_by(0, 1)
    return _around(b.mean - a.mean, _Z * math.sqrt(np.square(b.errors - a.errors).sum()))


def unpaired(a: Weighted, b: Weighted) -> Interval:
    """For the mean of b less that of a, on different problems. Each side gains a right and a wrong one."""
    a = a.joined_by(0, 1)
    b = b.joined_by(0, 1)
    return _around(b.mean - a.mean, _Z * math.sqrt(np.square(a.errors).sum() + np.square(b.errors).sum()))


def seed_margin(values: Sequence[float]) -> float:
    """Half the width of Student's interval for the mean of two or more seeds."""
    return t_quantile(len(values) - 1) * math.sqrt(variance(values) / len(values))


def unpaired_seed_margin(a: Sequence[float], b: Sequence[float]) -> float:
    """Half the width of Welch's interval for the difference between two sets of two or more seeds."""
    errors = [variance(side) / len(side) for side in (a, b)]
    if not sum(errors):
        return 0.0
    degrees = sum(errors) ** 2 / (errors[0] ** 2 / (len(a) - 1) + errors[1] ** 2 / (len(b) - 1))
    return t_quantile(max(1, int(degrees + 1e-9))) * math.sqrt(sum(errors))


def widened(over_records: Interval, centre: float, margin: float, least: float = -1.0) -> Interval:
    """Add the doubt over seeds to that over records. All seeds share the records, so neither covers the other."""
    low = centre - math.hypot(margin, centre - over_records.low)
    high = centre + math.hypot(margin, over_records.high - centre)
    return Interval(max(least, low), min(1.0, high))


def of_mean(shares: Sequence[float], over_records: Interval) -> Interval:
    """For the mean of each seed's share. With one seed, only the records count."""
    if len(shares) < 2:
        return over_records
    return widened(over_records, fmean(shares), seed_margin(shares), least=0.0)


def t_quantile(degrees: int) -> float:
    """The 97.5% point of Student's t, to three decimals, by Fisher's series; the base install has no SciPy."""
    if degrees in _T_BY_DEGREES:
        return _T_BY_DEGREES[degrees]
    terms = (
        (_Z**3 + _Z) / 4,
        (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / 96,
        (3 * _Z**7 + 19 * _Z**5 + 17 * _Z**3 - 15 * _Z) / 384,
        (79 * _Z**9 + 776 * _Z**7 + 1482 * _Z**5 - 1920 * _Z**3 - 945 * _Z) / 92160,
    )
    return _Z + sum(term / degrees**power for power, term in enumerate(terms, 1))


def _around(centre: float, margin: float) -> Interval:
    return Interval(max(-1.0, float(centre - margin)), min(1.0, float(centre + margin)))
