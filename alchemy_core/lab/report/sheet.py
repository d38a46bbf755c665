"""The frame of a plot: its panels, their labels and the legends. Lengths are in inches.

Only the figure's size is reckoned here. Matplotlib's constrained layout places everything in it.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from alchemy_core.evaluate import Chart
from alchemy_core.lab.report import text

_ONE_COLUMN = 5.0
_SEVERAL_COLUMNS = 7.0
_BESIDE_A_PANEL = 0.3
_BESIDE_AN_ENTRY = 0.55


@dataclass(frozen=True)
class Grid:
    """How a plot's panels are laid out."""

    rows: int
    columns: int
    width: float
    panel_width: float
    right: float
    """The width of what stands to the right of the panels."""


def grid_for(chart: Chart, tick_width: float = 0.35, right: float = 0) -> Grid:
    """Lay out a chart's panels. `tick_width` is that of the labels on their left."""
    count = len(chart.panels)
    left = tick_width + 0.4
    most_columns = 4 if left < 1.7 else 3
    fewest_rows = math.ceil(count / most_columns)
    columns = min(count, chart.columns or math.ceil(count / fewest_rows))

    width = _ONE_COLUMN if columns == 1 else _SEVERAL_COLUMNS
    panel_width = (width - left - right) / columns - _BESIDE_A_PANEL
    return Grid(math.ceil(count / columns), columns, width, panel_width, right)


def new_sheet(
    chart: Chart, grid: Grid, row_height: float, series: Mapping[str, Artist], marks: Mapping[str, Artist]
) -> tuple[Figure, dict[str, Axes]]:
    """A figure with each panel's empty axes, on one scale. Below them are legends of the series and of the marks."""
    figure = Figure(layout="constrained")
    # Constrained layout has one place below a figure, so each legend needs a figure around what lies above it.
    outer = figure.subfigures(squeeze=False)[0, 0]
    inner = outer.subfigures(squeeze=False)[0, 0]
    height = _add_legend(figure, "", marks, grid.width)
    height += _add_legend(outer, chart.series_label, series if len(series) > 1 else {}, grid.width)

    titles = [text.wrap(panel, grid.panel_width) for panel in chart.panels]
    all_axes = list(inner.subplots(grid.rows, grid.columns, sharex=True, sharey=True, squeeze=False).flat)
    for axes in all_axes[len(titles) :]:
        axes.remove()
    for axes, title in zip(all_axes, titles, strict=False):
        axes.set_title(title, y=1)
        axes.tick_params(labelbottom=True)
        axes.grid(axis="x" if chart.kind == "bars" else "y")
    rows_height = grid.rows * (text.height(titles) + row_height)

    across = chart.axis_label
    up = chart.series_label if chart.kind == "cells" else chart.figure_label
    if chart.kind == "bars":
        across, up = up, across
    all_columns = grid.columns * (grid.panel_width + _BESIDE_A_PANEL)
    middle = 1 - (grid.right + all_columns / 2) / grid.width
    room = all_columns - _BESIDE_A_PANEL
    for add_label, label in ((inner.suptitle, chart.title), (inner.supxlabel, across)):
        if label:
            wrapped = text.wrap(label, room)
            add_label(wrapped, x=middle)
            height += text.height([wrapped]) + 0.08
    if up:
        inner.supylabel(text.wrap(up, rows_height), ma="center")

    figure.set_size_inches(grid.width, height + rows_height)
    return figure, dict(zip(chart.panels, all_axes, strict=False))


def _add_legend(figure: Figure | SubFigure, title: str, entries: Mapping[str, Artist], room: float) -> float:
    """Add a legend below a figure, and return about how tall it is."""
    if not entries:
        return 0

    title = text.wrap(title, room - _BESIDE_AN_ENTRY)
    names = [text.wrap(name, room - 2 * _BESIDE_AN_ENTRY) for name in entries]
    widths = [text.width(name) + _BESIDE_AN_ENTRY for name in names]
    rows = 1
    if sum(widths) > room:
        most_in_a_row = int(room / max(widths))
        rows = math.ceil(len(names) / most_in_a_row)

    figure.legend(entries.values(), names, title=title, ncols=math.ceil(len(names) / rows), loc="outside lower center")
    return rows * (text.height(names) + 0.04) + text.height([title]) + 0.06
