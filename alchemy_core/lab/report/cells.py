"""Drawing a chart as a heat map of shares, with its ticks across and its series upwards."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from alchemy_core.lab.report import text
from alchemy_core.lab.report.chart import Chart
from alchemy_core.lab.report.dimensions import grouped
from alchemy_core.lab.report.measurements import FEWEST_PROBLEMS
from alchemy_core.lab.report.sheet import grid_for, new_sheet

_ROW = 0.22
_MOST_HEIGHT = 2.2
_SCALE = 0.9
"""In inches: a row of cells, all rows of a panel, and the colour scale beside the panels."""
_THIN: dict[str, Any] = {"facecolor": "none", "edgecolor": "#c4c4c4", "hatch": "////", "linewidth": 0}


def draw_cells(chart: Chart) -> Figure:
    """Each cell has its mean in per cent, where there is room. One with too few problems is hatched and empty."""
    ticks = list({point.tick: None for point in sorted(chart.points, key=lambda point: point.x)})
    rows = chart.series
    grid = grid_for(chart, 0.15, _SCALE)
    height = min(_MOST_HEIGHT, _ROW * max(3, len(rows)))
    marks: dict[str, Artist] = {}
    if any(point.estimate.is_thin for point in chart.points):
        marks[f"Under {FEWEST_PROBLEMS} problems"] = Patch(**_THIN)
    figure, panels = new_sheet(chart, grid, height + 0.4, {}, marks)
    has_room = grid.panel_width / len(ticks) > text.width("100") and height / len(rows) > text.LINE
    for panel, points in grouped(chart.points, lambda point: point.panel).items():
        axes = panels[panel]
        means = np.full((len(rows), len(ticks)), np.nan)
        for point in points:
            across = ticks.index(point.tick)
            up = rows.index(point.series)
            mean = point.estimate.mean
            if point.estimate.is_thin:
                axes.add_patch(Rectangle((across - 0.5, up - 0.5), 1, 1, **_THIN))
                continue
            means[up, across] = mean
            if has_room:
                colour = "white" if mean > 0.6 else "black"
                axes.text(across, up, f"{100 * mean:.0f}", ha="center", va="center_baseline", color=colour, size=9)
        axes.grid(False)
        mesh = axes.pcolormesh(range(len(ticks)), range(len(rows)), means, cmap="Blues", vmin=0, vmax=1)
    shown = _named_columns(ticks, grid.panel_width / len(ticks))
    axes.set_xticks(shown, [ticks[column] for column in shown])
    every = int(np.ceil(1.2 * text.LINE * len(rows) / height))
    axes.set_yticks(range(0, len(rows), every), rows[::every])
    axes.set(xlim=(-0.5, len(ticks) - 0.5), ylim=(-0.5, len(rows) - 0.5))
    axes.figure.colorbar(
        mesh, ax=list(panels.values()), format="{x:.0%}", label=chart.figure_label, aspect=15 * grid.rows
    )
    return figure


def _named_columns(ticks: list[str], column_width: float) -> list[int]:
    """From the right, those whose names have room."""
    shown = [len(ticks) - 1]
    for column in reversed(range(len(ticks) - 1)):
        if (shown[-1] - column) * column_width > (text.width(ticks[column]) + text.width(ticks[shown[-1]])) / 2 + 0.07:
            shown.append(column)
    return shown
