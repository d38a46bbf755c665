"""The intervals hold the truth about 95 times in 100, in seeded simulations."""

import numpy as np
import pytest

from alchemy_core.evaluate.comparisons import intervals
from alchemy_core.evaluate.comparisons.differences import difference_of, measured_difference

TRIALS = 600
LEAST_COVERAGE = 0.93


def once(values):
    return intervals.Weighted(values.astype(float), 1.0 - np.isnan(values))


def covers(interval, truth):
    return interval.low <= truth <= interval.high


@pytest.mark.parametrize("records", [10, 200])
@pytest.mark.parametrize(
    ("only_a", "only_b"), [(0, 0), (0, 0.005), (0, 0.02), (0.01, 0.03), (0.2, 0.3), (0, 0.99), (0, 1)]
)
def test_paired_records_are_covered(records, only_a, only_b):
    draws = np.random.default_rng(0).random((TRIALS, records))
    a, b = (draws < only_a).astype(float), (draws >= 1 - only_b).astype(float)
    found = [intervals.paired(*map(once, sides)) for sides in zip(a, b, strict=True)]
    assert np.mean([covers(interval, only_b - only_a) for interval in found]) >= LEAST_COVERAGE


@pytest.mark.parametrize(("share_a", "share_b"), [(0, 0), (0, 1), (0.02, 0.05), (0.5, 0.6), (0.9, 0.99)])
def test_unpaired_records_are_covered(share_a, share_b):
    random = np.random.default_rng(1)
    drawn = [(random.random(40) < share_a, random.random(150) < share_b) for _ in range(TRIALS)]
    found = [intervals.unpaired(once(a), once(b)) for a, b in drawn]
    assert np.mean([covers(interval, share_b - share_a) for interval in found]) >= LEAST_COVERAGE


@pytest.mark.parametrize("seeds_b", [range(3), range(10, 15)], ids=["same seeds", "other seeds"])
@pytest.mark.parametrize(("spread_of_seeds", "spread_of_records"), [(0, 0), (0.1, 0), (0, 0.25), (0.05, 0.25)])
def test_seeds_are_covered(seeds_b, spread_of_seeds, spread_of_records):
    random = np.random.default_rng(2)

    def side(seeds, share):
        ease = share + random.uniform(-spread_of_records, spread_of_records, 100)
        skills = random.normal(0, spread_of_seeds, len(seeds))
        return {seed: once(random.random(100) < ease + skill) for seed, skill in zip(seeds, skills, strict=True)}

    found = [difference_of(side(range(3), 0.45), side(seeds_b, 0.55), paired=True) for _ in range(TRIALS // 2)]
    assert np.mean([covers(difference["over_seeds"], 0.1) for difference in found]) >= LEAST_COVERAGE


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize(("records", "uncounted"), [(20, 0), (300, 0), (300, 0.9)])
def test_skewed_numbers_are_covered_also_where_few_records_count(records, uncounted, paired):
    random = np.random.default_rng(3)

    def side(mean):
        return {None: once(np.where(random.random(records) < uncounted, np.nan, random.exponential(mean, records)))}

    found = [measured_difference(side(40), side(100), paired=paired, is_share=False) for _ in range(TRIALS // 2)]
    assert np.mean([covers(difference["over_records"], 60) for difference in found]) >= LEAST_COVERAGE


def test_the_paired_interval_is_no_wider_than_it_must_be():
    a, b = np.repeat([1.0, 0, 1, 0], [300, 100, 50, 550]), np.repeat([1.0, 1, 0, 0], [300, 100, 50, 550])
    margin = 1.96 * np.std(b - a) / 1000**0.5
    assert intervals.paired(once(a), once(b)) == pytest.approx((0.05 - margin, 0.05 + margin), abs=3e-4)


def test_students_quantiles_are_scipys():
    stats = pytest.importorskip("scipy.stats")
    degrees = [*range(1, 40), 1000]
    assert [intervals.t_quantile(n) for n in degrees] == pytest.approx(stats.t.ppf(0.975, degrees), abs=5e-4)
