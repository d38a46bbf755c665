"""What a plot shows, apart from how it is drawn."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Literal, NamedTuple, TypeAlias

from alchemy_core.evaluate.comparisons.intervals import Interval, interval_of_mean
from alchemy_core.evaluate.report.output_sets import Filters
from alchemy_core.evaluate.scores.baselines import Baseline, records_of
from alchemy_core.evaluate.scores.results import Scores

ChartKind: TypeAlias = Literal["bars", "lines", "tracks", "cells"]
"""Lines join a few estimates, tracks follow each seed through training, and cells make a heat map."""
Scale: TypeAlias = Literal["share", "linear", "log"]

FEWEST_PROBLEMS = 20
"""A share of fewer distinct problems is marked in plots."""


class SampleSize(NamedTuple):
    """What a share rests on."""

    records: int
    problems: int
    """The number of distinct problems among the records."""
    trials: float
    """The number of independent trials that its interval counts."""

    @classmethod
    def from_scores(cls, scores: Scores) -> "SampleSize":
        return cls(records_of(scores), scores["problems"], scores["trials"])

    def of_subset(self, records: int) -> "SampleSize":
        """The most that so many of the records can have."""
        return SampleSize(records, min(records, self.problems), min(records, self.trials))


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


@dataclass(frozen=True)
class Point:
    """An estimate and its place in a chart."""

    panel: str
    series: str
    tick: str
    """The name of its row of bars, or of its place on the horizontal axis."""
    estimate: Estimate
    x: float = 0.0
    """Where that place is."""
    trained_on: Mapping[str, bool] = field(default_factory=dict)
    """The ticks that its models were trained on, and whether with true labels."""
    outputs: Filters | None = None
    """The outputs that a click on it opens. A click on one seed adds `seed` to these."""


@dataclass(frozen=True)
class FittedCurve:
    """A curve that was fitted to one series of a chart of lines. It takes the place of the line through its points."""

    name: str
    """What the legend calls it."""
    series: str
    values: Mapping[float, float]
    """Its value at each of many `x`, from the first point of the series to the last."""
    panel: str = ""


@dataclass(frozen=True)
class Chart:
    """The points and the labels of one plot."""

    kind: ChartKind
    points: Sequence[Point]
    figure_label: str
    axis_label: str = ""
    series_label: str = ""
    title: str = ""
    scale: Scale = "share"
    stage_ends: Sequence[int] = ()
    """The training steps at which one stage gives way to the next."""
    columns: int | None = None
    """How many panels are in a row, where they form a grid with a meaning."""
    fitted_curves: Sequence[FittedCurve] = ()
    thresholds: Sequence[float] = ()
    """Values of the figure that a rule marks, across a chart of lines."""

    @property
    def panels(self) -> list[str]:
        return list(dict.fromkeys(point.panel for point in self.points))

    @property
    def series(self) -> list[str]:
        return list(dict.fromkeys(point.series for point in self.points))

    @property
    def ticks(self) -> list[str]:
        return list(dict.fromkeys(point.tick for point in self.points))

    @property
    def values(self) -> list[float]:
        """The value of every seed at every point."""
        values: list[float] = []
        for point in self.points:
            values += point.estimate.values.values()
        return values

    def trained_on(self, panel: str) -> dict[str, bool]:
        """The ticks that any model of a panel was trained on, and whether all were, with true labels."""
        by_model = {id(point.trained_on): point.trained_on for point in self.points if point.panel == panel}
        ranges = by_model.values()

        trained_on = {}
        for ticks in ranges:
            for tick in ticks:
                trained_on[tick] = all(other.get(tick) for other in ranges)
        return trained_on

    @property
    def characters(self) -> set[str]:
        """The characters of the texts that a user may have given, without white space."""
        labels = (self.figure_label, self.axis_label, self.series_label, self.title)
        text = "".join([*labels, *self.panels, *self.series, *self.ticks])
        return {character for character in text if not character.isspace()}
