"""What a plot shows, apart from how it is drawn: rows of the long table, dealt out to an axis, colours and panels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from alchemy_core.lab.report.dimensions import Dimension, grouped, texts
from alchemy_core.lab.report.measurements import Estimate, Measurement

Kind: TypeAlias = Literal["bars", "lines", "tracks", "cells"]


@dataclass(frozen=True)
class Point:
    """An estimate and its place. `tick` is a row of bars, or a place on the horizontal axis, where it is at `x`."""

    panel: str
    series: str
    tick: str
    estimate: Estimate
    x: float = 0.0
    trained_on: Mapping[str, bool] = field(default_factory=dict)
    """The ticks that its models were trained on, and whether with true labels."""


@dataclass(frozen=True)
class Chart:
    """Lines join a few estimates, tracks follow each seed through training, and cells make a heat map."""

    kind: Kind
    points: Sequence[Point]
    figure_label: str
    axis_label: str = ""
    series_label: str = ""
    title: str = ""
    scale: Literal["share", "linear", "log"] = "share"
    stage_ends: Sequence[int] = ()
    columns: int | None = None
    """Panels in a row, where they form a grid with a meaning."""

    @property
    def panels(self) -> list[str]:
        return list(dict.fromkeys(point.panel for point in self.points))

    @property
    def series(self) -> list[str]:
        return list(dict.fromkeys(point.series for point in self.points))

    @property
    def ticks(self) -> list[str]:
        return list(dict.fromkeys(point.tick for point in self.points))

    def trained_on(self, panel: str) -> dict[str, bool]:
        """The ticks that any model of a panel was trained on, and whether all were, with true labels."""
        ranges = {id(point.trained_on): point.trained_on for point in self.points if point.panel == panel}.values()
        return {tick: all(other.get(tick) for other in ranges) for own in ranges for tick in own}

    @property
    def characters(self) -> set[str]:
        """Those of the texts that a user may have given, without white space."""
        labels = (self.figure_label, self.axis_label, self.series_label, self.title)
        return set("".join("".join((*labels, *self.panels, *self.series, *self.ticks)).split()))


def facet(
    kind: Kind,
    rows: Sequence[Measurement],
    figure_label: str,
    axis: Sequence[Dimension],
    colours: Sequence[Dimension],
    panels: Sequence[Dimension],
) -> Chart:
    """Rows that agree in all three are the seeds of one point. What all panels would say goes in the title."""
    constant = [dimension for dimension in panels if dimension.count(rows) == 1]
    panels = [dimension for dimension in panels if dimension not in constant]
    for dimension in reversed(panels):
        rows = [row for alike in grouped(rows, dimension.text).values() for row in alike]
    points = [
        Point(
            "\n".join(_headings(panels, seeds[0])),
            "; ".join(texts(colours, seeds[0])),
            "; ".join(texts(axis, seeds[0])),
            Estimate.of(seeds),
            axis[0].number(seeds[0]) or 0.0,
            seeds[0].outcome.stage.trained_on.get(seeds[0].figure, {}),
        )
        for seeds in grouped(rows, lambda row: texts([*panels, *colours, *axis], row)).values()
    ]
    title = ", ".join(_headings(constant, rows[0]))
    columns = panels[-1].count(rows) if len(panels) > 1 else None
    return Chart(kind, points, figure_label, _label(axis), _label(colours), title, columns=columns)


def _headings(dimensions: Sequence[Dimension], row: Measurement) -> list[str]:
    return [(dimension.heading or dimension.text)(row) for dimension in dimensions]


def _label(dimensions: Sequence[Dimension]) -> str:
    return "; ".join(dimension.title for dimension in dimensions if dimension.title)
