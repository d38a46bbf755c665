"""What a plot shows, apart from how it is drawn: rows of the long table, dealt out to an axis, colours and panels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from alchemy_core.lab.report.dimensions import Dimension, grouped, texts
from alchemy_core.lab.report.estimates import Estimate
from alchemy_core.lab.report.measurements import Measurement

ChartKind: TypeAlias = Literal["bars", "lines", "tracks", "cells"]
"""Lines join a few estimates, tracks follow each seed through training, and cells make a heat map."""
Scale: TypeAlias = Literal["share", "linear", "log"]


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


def make_chart(
    kind: ChartKind,
    rows: Sequence[Measurement],
    figure_label: str,
    *,
    axis: Sequence[Dimension],
    colours: Sequence[Dimension] = (),
    panels: Sequence[Dimension] = (),
) -> Chart:
    """Deal rows out to an axis, colours and panels. Rows that agree in all three are the seeds of one point."""
    constant = [dimension for dimension in panels if dimension.count(rows) == 1]
    panels = [dimension for dimension in panels if dimension not in constant]
    for dimension in reversed(panels):
        rows = _brought_together(rows, dimension)

    points = []
    for seeds in grouped(rows, lambda row: texts([*panels, *colours, *axis], row)).values():
        first = seeds[0]
        point = Point(
            panel="\n".join(_headings(panels, first)),
            series="; ".join(texts(colours, first)),
            tick="; ".join(texts(axis, first)),
            estimate=Estimate.from_seeds(seeds),
            x=axis[0].number(first) or 0.0,
            trained_on=first.outcome.stage.trained_on.get(first.figure, {}),
        )
        points.append(point)

    return Chart(
        kind,
        points,
        figure_label,
        axis_label=_joined_titles(axis),
        series_label=_joined_titles(colours),
        title=", ".join(_headings(constant, rows[0])),  # what all panels would say
        columns=panels[-1].count(rows) if len(panels) > 1 else None,
    )


def _brought_together(rows: Sequence[Measurement], dimension: Dimension) -> list[Measurement]:
    """The rows, reordered so that those with one value follow each other."""
    ordered = []
    for alike in grouped(rows, dimension.text).values():
        ordered += alike
    return ordered


def _headings(dimensions: Sequence[Dimension], row: Measurement) -> list[str]:
    return [dimension.heading(row) if dimension.heading else dimension.text(row) for dimension in dimensions]


def _joined_titles(dimensions: Sequence[Dimension]) -> str:
    return "; ".join(dimension.title for dimension in dimensions if dimension.title)
