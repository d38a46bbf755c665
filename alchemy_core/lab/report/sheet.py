"""The frame of a plot: its panels, their labels and the legend. Lengths are in inches.

Margins come from measured text, since matplotlib's own layout draws everything once more.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from alchemy_core.lab.report import ticks
from alchemy_core.lab.report.chart import Chart
from alchemy_core.lab.report.ticks import FONT_SIZE, LINE, SPACING

_ONE_PANEL, _SEVERAL_PANELS = 5.0, 7.0
_EDGE, _RIGHT, _BETWEEN = 0.06, 0.24, 0.3
_HANDLE = 3.7 * FONT_SIZE / 72
"""What a legend's entry takes beside its text."""


@dataclass(frozen=True)
class Grid:
    columns: int
    rows: int
    width: float
    left: float

    @property
    def panel_width(self) -> float:
        return (self.width - self.left - _RIGHT - _BETWEEN * (self.columns - 1)) / self.columns


def grid_for(chart: Chart, y_ticks: Sequence[str], y_label: str) -> Grid:
    count = len(chart.panels)
    left = _EDGE + max(map(ticks.width, y_ticks)) + 0.12 + (2 * LINE if y_label else 0)
    most = 4 if left < 1.7 else 3
    columns = min(count, chart.columns or math.ceil(count / math.ceil(count / most)))
    width = _ONE_PANEL if columns == 1 else _SEVERAL_PANELS
    return Grid(columns, math.ceil(count / columns), width, left)


@dataclass(frozen=True)
class Frame:
    """What surrounds the panels. All share their scales, so only the outer ones need labels on their ticks."""

    panel_height: float
    x_ticks: Sequence[tuple[float, str]]
    x_limits: tuple[float, float]
    x_label: str
    y_ticks: Sequence[tuple[float, str]]
    y_limits: tuple[float, float]
    y_label: str


def new_sheet(
    chart: Chart, grid: Grid, frame: Frame, series: Mapping[str, Artist], marks: Mapping[str, Artist]
) -> tuple[Figure, dict[str, Axes]]:
    """An empty figure with each panel's axes. Below them is a legend of the series, and one of the other marks."""
    titles = [ticks.wrap(panel, grid.panel_width + _BETWEEN / 2) for panel in chart.panels]
    x_label = ticks.wrap(frame.x_label, grid.width - grid.left)
    legends = [_Legend(chart.series_label, series, grid.width), _Legend("", marks, grid.width)]
    above = ticks.height(titles) + 0.16
    row_height = above + frame.panel_height + ticks.height([text for _, text in frame.x_ticks]) + 0.13
    below = ticks.height([x_label]) + 0.08 + sum(legend.height for legend in legends)
    height = grid.rows * row_height + below + _EDGE
    figure = Figure((grid.width, height))

    panels = {}
    for number, (panel, title) in enumerate(zip(chart.panels, titles, strict=True)):
        row, column = divmod(number, grid.columns)
        left = grid.left + column * (grid.panel_width + _BETWEEN)
        bottom = height - row * row_height - above - frame.panel_height
        box = (left / grid.width, bottom / height, grid.panel_width / grid.width, frame.panel_height / height)
        axes = panels[panel] = figure.add_axes(box)
        axes.set_title(title, y=1.0, pad=5, fontsize=FONT_SIZE, linespacing=SPACING)
        _set_ticks(axes, frame, is_first=column == 0, grid_along="x" if chart.kind == "bars" else "y")

    middle = (grid.left + grid.width - _RIGHT) / 2 / grid.width
    figure.text(middle, (below + _EDGE) / height, x_label, ha="center", va="top", linespacing=SPACING)
    panels_height = grid.rows * row_height
    y_label = ticks.wrap(frame.y_label, panels_height)
    centre = 1 - (above + panels_height - (row_height - above - frame.panel_height)) / 2 / height
    figure.text(
        (_EDGE + LINE) / grid.width, centre, y_label, ha="center", va="center", rotation=90, linespacing=SPACING
    )
    top = _EDGE + sum(legend.height for legend in legends)
    for legend in legends:
        legend.add_to(figure, top / height)
        top -= legend.height
    return figure, panels


def _set_ticks(axes: Axes, frame: Frame, *, is_first: bool, grid_along: str) -> None:
    axes.set_xlim(frame.x_limits)
    axes.set_ylim(frame.y_limits)
    axes.set_xticks([at for at, _ in frame.x_ticks], [text for _, text in frame.x_ticks], linespacing=SPACING)
    y_ticks = frame.y_ticks if is_first else ()
    axes.set_yticks([at for at, _ in y_ticks], [text for _, text in y_ticks], linespacing=SPACING)
    # A label at a fixed place spares matplotlib measuring the ticks for it.
    axes.xaxis.set_label_coords(0, 0)
    axes.yaxis.set_label_coords(0, 0)
    if grid_along == "x":
        axes.vlines([at for at, _ in frame.x_ticks], *frame.y_limits, color="#e4e4e4", linewidth=0.6, zorder=0)
    else:
        axes.hlines([at for at, _ in frame.y_ticks], *frame.x_limits, color="#e4e4e4", linewidth=0.6, zorder=0)


class _Legend:
    def __init__(self, title: str, entries: Mapping[str, Artist], room: float) -> None:
        room -= 2 * _EDGE
        self.title = ticks.wrap(title, room) if entries else ""
        self.handles = list(entries.values())
        self.texts = [ticks.wrap(text, room - _HANDLE) for text in entries]
        widths = [ticks.width(text) + _HANDLE for text in self.texts]
        most_across = len(widths) if sum(widths) <= room else int(room / max(widths))
        rows = math.ceil(len(widths) / max(1, most_across))
        self.columns = math.ceil(len(widths) / max(1, rows))
        self.height = rows * (ticks.height(self.texts) + 0.04) + ticks.height([self.title]) + (0.09 if rows else 0)

    def add_to(self, figure: Figure, top: float) -> None:
        if not self.handles:
            return
        legend = figure.legend(
            self.handles,
            self.texts,
            title=self.title,
            ncols=self.columns,
            loc="upper center",
            bbox_to_anchor=(0.5, top),
        )
        for text in (legend.get_title(), *legend.texts):
            text.set_linespacing(SPACING)
