"""Where the numbers on a chart's axis lie, and which of them its models were trained on."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

import numpy as np

from alchemy_core.evaluate.report.chart import Chart

MOST_NAMED = 12
"""With more places than this, Vega chooses the ticks."""
_NUMBER = re.compile(r"[-+]?(0|[1-9]\d{0,30})(\.\d+)?([eE][-+]?\d\d?)?")  # 010 is an atom


class AxisPlaces:
    """The axis of a chart of lines. It has the trained values too, so that they show where no test lies among them."""

    def __init__(self, chart: Chart) -> None:
        trained = sorted({tick for panel in chart.panels for tick in chart.trained_on(panel)})
        self.ticks = {float(tick): tick for tick in trained if _NUMBER.fullmatch(tick)}
        self.ticks |= {point.x: point.tick for point in chart.points}
        values = sorted(self.ticks)
        are_whole = all(value == int(value) for value in values)
        self._step = 1 if are_whole else min(np.diff(values).tolist(), default=1)
        self._least = values[0]
        self._grow_by_factors = _suits_a_log_scale(values)
        self._scaled = [self._scale(value) for value in values]

        # A few values that would crowd, such as 0, 0.01 and 0.3, are spaced evenly.
        most_gaps = 20 if are_whole else 6
        would_crowd = np.ptp(self._scaled) > most_gaps * min(np.diff(self._scaled), default=1)
        self._are_even = len(values) <= MOST_NAMED and bool(would_crowd)
        self.is_log = self._grow_by_factors and not self._are_even

    def of(self, value: float) -> float:
        """The place of a value. On a log scale, a band that would reach 0 ends at half of the least value."""
        if self._grow_by_factors:
            value = max(value, self._least / 2)
        if not self._are_even:
            return float(value)
        count = len(self._scaled)
        return float(np.interp(self._scale(value), self._scaled, range(count), left=-0.4, right=count - 0.6))

    def _scale(self, value: float) -> float:
        return math.log(value) if self._grow_by_factors else value

    def bands(self, trained_on: Mapping[str, bool]) -> Iterator[tuple[float, float, bool]]:
        """The ends of each run of trained values, and whether all models were trained on it, with true labels.

        A band reaches half a step beyond its values, so that a gap in them shows even if nothing was tested there.
        """
        trained = {float(tick): is_full for tick, is_full in trained_on.items() if _NUMBER.fullmatch(tick)}
        for is_full in (True, False):
            values = np.array(sorted(value for value in trained if trained[value] == is_full))
            gaps = np.flatnonzero(np.diff(values) > 1.5 * self._step)
            for run in filter(len, np.split(values, gaps + 1)):
                yield self.of(run[0] - self._step / 2), self.of(run[-1] + self._step / 2), is_full


def _suits_a_log_scale(values: Sequence[float]) -> bool:
    """Whether sorted values each double the last, or span a wide range and crowd at its low end."""
    if len(values) < 3 or values[0] <= 0:
        return False
    are_doubling = all(2 * smaller <= larger for smaller, larger in pairwise(values))
    is_crowded_at_low_end = values[len(values) // 2] < 0.4 * values[-1]
    return are_doubling or (values[-1] > 15 * values[0] and is_crowded_at_low_end)
