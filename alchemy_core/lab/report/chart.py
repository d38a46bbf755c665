"""What a plot shows, apart from how it is drawn: rows of the long table, dealt out to an axis, colours and panels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from alchemy_core.lab.report.dimensions import Dimension, grouped, texts
from alchemy_core.lab.report.measurements import Estimate, Measurement


@dataclass(frozen=True)
class Point:
    """An estimate and its place. `tick` is a row of bars, or a place on the horizontal axis, where it is at `x`."""

    panel: str
    series: str
    tick: str
    estimate: Estimate
    x: float = 0.0


@dataclass(frozen=True)
class Chart:
    """Lines join a few estimates, and tracks follow each seed through training."""

    kind: Literal["bars", "lines", "tracks"]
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

    @property
    def characters(self) -> set[str]:
        """Those of the texts that a user may have given, without white space."""
        labels = (self.figure_label, self.axis_label, self.series_label, self.title)
        return set("".join("".join((*labels, *self.panels, *self.series, *self.ticks)).split()))


def facet(
    kind: Literal["bars", "lines", "tracks"],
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
