"""Drawing a chart as a heat map of shares, with its ticks across and its series upwards."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from alchemy_core.evaluate import FEWEST_PROBLEMS, Chart, Point
from alchemy_core.lab.report import text
from alchemy_core.lab.report.dimensions import grouped
from alchemy_core.lab.report.sheet import grid_for, new_sheet

# In inches.
_ROW_HEIGHT = 0.22
_MOST_PANEL_HEIGHT = 2.2
_COLOUR_BAR_WIDTH = 0.9

_FEW_PROBLEMS: dict[str, Any] = {"facecolor": "none", "edgecolor": "#c4c4c4", "hatch": "////", "linewidth": 0}


def draw_cells(chart: Chart) -> Figure:
    """Draw a heat map. Each cell has its mean in per cent, where there is room."""
    from_the_left = sorted(chart.points, key=lambda point: point.x)
    ticks = list(dict.fromkeys(point.tick for point in from_the_left))
    rows = chart.series
    grid = grid_for(chart, tick_width=0.15, right=_COLOUR_BAR_WIDTH)
    height = min(_MOST_PANEL_HEIGHT, _ROW_HEIGHT * max(3, len(rows)))
    column_width = grid.panel_width / len(ticks)

    marks: dict[str, Artist] = {}
    if any(point.estimate.has_few_problems for point in chart.points):
        marks[f"Under {FEWEST_PROBLEMS} problems"] = Patch(**_FEW_PROBLEMS)
    figure, panels = new_sheet(chart, grid, height + 0.4, {}, marks)

    with_numbers = column_width > text.width("100") and height / len(rows) > text.LINE
    for panel, points in grouped(chart.points, lambda point: point.panel).items():
        axes = panels[panel]
        mesh = _draw_panel(axes, points, ticks, rows, with_numbers=with_numbers)

    # The panels share their axes, so the last one's ticks are those of all.
    named = _named_columns(ticks, column_width)
    axes.set_xticks(named, [ticks[column] for column in named])
    every = int(np.ceil(1.2 * text.LINE * len(rows) / height))
    axes.set_yticks(range(0, len(rows), every), rows[::every])
    axes.set(xlim=(-0.5, len(ticks) - 0.5), ylim=(-0.5, len(rows) - 0.5))
    axes.figure.colorbar(
        mesh, ax=list(panels.values()), format="{x:.0%}", label=chart.figure_label, aspect=15 * grid.rows
    )
    return figure


def _draw_panel(axes: Axes, points: list[Point], ticks: list[str], rows: list[str], *, with_numbers: bool) -> QuadMesh:
    """Colour the cells of one panel. One with too few problems is hatched and empty."""
    means = np.full((len(rows), len(ticks)), np.nan)
    for point in points:
        column = ticks.index(point.tick)
        row = rows.index(point.series)
        if point.estimate.has_few_problems:
            axes.add_patch(Rectangle((column - 0.5, row - 0.5), 1, 1, **_FEW_PROBLEMS))
            continue

        mean = point.estimate.mean
        means[row, column] = mean
        if with_numbers:
            colour = "white" if mean > 0.6 else "black"
            axes.text(column, row, f"{100 * mean:.0f}", ha="center", va="center_baseline", color=colour, size=9)

    axes.grid(False)
    return axes.pcolormesh(range(len(ticks)), range(len(rows)), means, cmap="Blues", vmin=0, vmax=1)


def _named_columns(ticks: list[str], column_width: float) -> list[int]:
    """The columns whose names have room, taken from the right."""
    named = [len(ticks) - 1]
    for column in reversed(range(len(ticks) - 1)):
        neighbour = named[-1]
        distance = (neighbour - column) * column_width
        needed = (text.width(ticks[column]) + text.width(ticks[neighbour])) / 2 + 0.07
        if distance > needed:
            named.append(column)
    return named
