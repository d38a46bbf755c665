"""A figure over the seeds: its mean and its interval."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from alchemy_core.evaluate import Baseline, Interval, interval_of_mean
from alchemy_core.lab.report.measurements import LOGGED, Measurement, SampleSize
from alchemy_core.lab.results.columns import METRIC

FEWEST_PROBLEMS = 20
"""A share of fewer distinct problems is marked in plots."""


@dataclass(frozen=True)
class Estimate:
    """One figure, with its value for each seed."""

    values: dict[int, float]
    """The value of each seed."""
    size: SampleSize | None = None
    baseline: Baseline | None = None
    unlearned: frozenset[int] = frozenset()
    """The seeds whose runs did not learn their training records."""
    is_bounded: bool = True
    """Whether the figure always lies between 0 and 1."""
    lower_bounds: frozenset[int] = frozenset()
    """The seeds whose figure is only known to be above their value. With any, there is no mean."""
    is_count: bool = False
    """Whether the figure is never below 0."""

    @classmethod
    def from_seeds(cls, rows: Sequence[Measurement]) -> "Estimate":
        """Join one row of each seed."""
        return cls(
            values={row.outcome.seed: row.value for row in rows},
            size=min((row.size for row in rows if row.size), default=None),  # an interval goes by the fewest records
            baseline=rows[0].baseline,  # all seeds have the same test
            unlearned=frozenset(row.outcome.seed for row in rows if not row.outcome.stage.control.learned),
            is_bounded=not rows[0].figure.startswith((METRIC, LOGGED, "reward", "steps_to_learn")),
            lower_bounds=frozenset(row.outcome.seed for row in rows if row.is_lower_bound),
            is_count=rows[0].figure == "steps_to_learn",
        )

    @property
    def mean(self) -> float:
        """The mean over all seeds. It is NaN, which no plot draws, if that of some seed is not known."""
        return math.nan if self.lower_bounds else fmean(self.values.values())

    @property
    def has_few_problems(self) -> bool:
        """Whether it rests on too few problems to be drawn like the others."""
        return self.size is not None and self.size.problems < FEWEST_PROBLEMS

    @property
    def interval(self) -> Interval | None:
        """The 95% interval, over the records and the seeds. A figure that is no share needs several seeds for one."""
        if self.lower_bounds:
            return None
        trials = self.size.trials if self.size else None
        interval = interval_of_mean(list(self.values.values()), trials=trials, is_bounded=self.is_bounded)
        if interval and self.is_count:
            return Interval(max(0.0, interval.low), interval.high)
        return interval
