"""Dealing out an experiment's splits and swept keys to the colours and panels of a plot."""

from collections.abc import Callable, Iterable, Sequence

from alchemy_core.lab.report.chart import Point
from alchemy_core.lab.report.labels import Labels
from alchemy_core.lab.report.measures import Measure
from alchemy_core.lab.results import Outcome


class Layout:
    """Variants take the colours, and splits the panels.

    Without variants, the splits take the colours. Where splits need no panels, and several keys are swept, the key
    with the fewest values takes them.
    """

    def __init__(self, labels: Labels, outcomes: Sequence[Outcome], keys: Sequence[str], *, by_split: bool = True):
        self.labels = labels
        self._by_split = by_split
        self._values = {key: len({outcome.swept[key] for outcome in outcomes}) for key in keys}
        self.keys = [key for key in keys if self._values[key] > 1]
        self.has_splits = by_split and len({outcome.split for outcome in outcomes}) > 1
        self._panel_key = self.key_with_fewest_values() if len(self.keys) > 1 and not self.has_splits else None
        self._series_keys = [key for key in self.keys if key != self._panel_key]

    def key_with_fewest_values(self) -> str:
        return min(reversed(self.keys), key=self._values.__getitem__)

    @property
    def variant_label(self) -> str:
        return "; ".join(map(self.labels.key, self.keys))

    def variant(self, outcome: Outcome) -> str:
        return self.labels.variant(outcome, self.keys)

    @property
    def series_label(self) -> str:
        return "; ".join(map(self.labels.key, self._series_keys))

    def series(self, outcome: Outcome, split: str | None = None) -> str:
        if self.keys or not self._by_split:
            return self.labels.variant(outcome, self._series_keys)
        return self.labels.split(split or outcome.split)

    def panel(self, outcome: Outcome, split: str | None = None) -> str:
        if self._panel_key:
            return self.labels.setting(outcome, self._panel_key)
        if not self._by_split or (self.has_splits and not self.keys):
            return ""
        return self.labels.split(split or outcome.split)

    def lines(self, found: Iterable[Measure], place: Callable[[Measure], tuple[float, str]]) -> list[Point]:
        """`place` gives a measure's value on the horizontal axis, and its tick."""
        points = []
        for measure in found:
            x, tick = place(measure)
            points.append(Point(self.panel(measure.outcome), self.series(measure.outcome), tick, measure.estimate, x))
        return points
