"""95% intervals for shares and their differences, which keep a width at 0% and 100%."""

import math
from collections.abc import Sequence
from statistics import fmean, variance
from typing import NamedTuple

import numpy as np

from alchemy_core.evaluate.judging.arrays import Floats
from alchemy_core.evaluate.scores.wilson import Z_95, wilson_interval

_T_BY_DEGREES = {1: 12.7062, 2: 4.3027, 3: 3.1824, 4: 2.7764}


class Interval(NamedTuple):
    """A 95% interval."""

    low: float
    high: float

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0


class Weighted(NamedTuple):
    """A value for each distinct problem, and how many records it stands for.

    A problem that does not count has the value NaN and the weight 0.
    """

    values: Floats
    weights: Floats

    @property
    def mean(self) -> float:
        return float(np.average(np.nan_to_num(self.values), weights=self.weights))

    @property
    def errors(self) -> Floats:
        """Each problem's part in the error of the mean. Their squares add up to its variance."""
        return np.asarray((self.values - self.mean) * self.weights / self.weights.sum())

    def joined_by(self, *values: float) -> "Weighted":
        """The same with made-up problems of these values, each as heavy as the problem of a typical record."""
        typical_weight = np.average(self.weights, weights=self.weights)
        weights = [typical_weight] * len(values)
        return Weighted(np.append(self.values, values), np.append(self.weights, weights))


def paired(a: Weighted, b: Weighted) -> Interval:
    """The interval for the mean of b less that of a, on the same problems.

    One made-up problem in favour of each side joins them, so that few disagreements, or none, still leave doubt. For
    problems that are asked once, and are right or wrong, this is Bonett and Price's interval.
    """
    a = a.joined_by(1, 0)
    b = b.joined_by(0, 1)
    return _normal_interval(b.mean - a.mean, np.square(b.errors - a.errors).sum())


def unpaired(a: Weighted, b: Weighted) -> Interval:
    """The interval for the mean of b less that of a, on different problems. Each side gains a right and a wrong one."""
    a = a.joined_by(0, 1)
    b = b.joined_by(0, 1)
    return _normal_interval(b.mean - a.mean, np.square(a.errors).sum() + np.square(b.errors).sum())


def _normal_interval(difference: float, its_variance: float) -> Interval:
    margin = Z_95 * math.sqrt(its_variance)
    return Interval(max(-1.0, difference - margin), min(1.0, difference + margin))


def seed_margin(values: Sequence[float]) -> float:
    """Half the width of Student's interval for the mean of two or more seeds."""
    return t_quantile(len(values) - 1) * math.sqrt(variance(values) / len(values))


def unpaired_seed_margin(a: Sequence[float], b: Sequence[float]) -> float:
    """Half the width of Welch's interval for the difference between two sets of two or more seeds."""
    variance_a = variance(a) / len(a)
    variance_b = variance(b) / len(b)
    total = variance_a + variance_b
    if not total:
        return 0.0
    degrees = total**2 / (variance_a**2 / (len(a) - 1) + variance_b**2 / (len(b) - 1))
    whole_degrees = max(1, int(degrees + 1e-9))
    return t_quantile(whole_degrees) * math.sqrt(total)


def widened(over_records: Interval, centre: float, margin: float, least: float = -1.0) -> Interval:
    """Widen an interval over records by the margin over seeds. They share the records, so neither covers the other."""
    low = centre - math.hypot(margin, centre - over_records.low)
    high = centre + math.hypot(margin, over_records.high - centre)
    return Interval(max(least, low), min(1.0, high))


def interval_of_mean(values: Sequence[float], *, trials: float | None, is_bounded: bool) -> Interval | None:
    """The interval for the mean of a figure, given its value for each seed.

    A share of `trials` problems has one over the records, which several seeds widen. Any other figure has one only over
    several seeds, which stays between 0 and 1 if the figure `is_bounded`.
    """
    mean = fmean(values)
    if trials is not None:
        return _widened_by_seeds(values, Interval(*wilson_interval(mean, trials)))
    if len(values) < 2:
        return None
    if is_bounded:
        return _widened_by_seeds(values, Interval(mean, mean))
    margin = seed_margin(values)
    return Interval(mean - margin, mean + margin)


def _widened_by_seeds(shares: Sequence[float], over_records: Interval) -> Interval:
    """The interval for the mean of each seed's share. With one seed, only the records count."""
    if len(shares) < 2:
        return over_records
    return widened(over_records, fmean(shares), seed_margin(shares), least=0.0)


def t_quantile(degrees: int) -> float:
    """The 97.5% point of Student's t, to three decimals, by Fisher's series; the base install has no SciPy."""
    if degrees in _T_BY_DEGREES:
        return _T_BY_DEGREES[degrees]
    z = Z_95
    terms = (
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return z + sum(term / degrees**power for power, term in enumerate(terms, 1))
