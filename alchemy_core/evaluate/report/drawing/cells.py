"""A heat map of shares, with its ticks across and its series upwards."""

import math

import numpy as np

from alchemy_core.evaluate.report.chart import Chart, Point
from alchemy_core.evaluate.report.drawing import estimates, styles, text
from alchemy_core.evaluate.report.drawing.axes import with_room
from alchemy_core.evaluate.report.drawing.sketch import Axis, Sketch, grid_for
from alchemy_core.evaluate.report.drawing.styles import Style

_ROW_HEIGHT = 16
_MOST_HEIGHT = 160
_LABEL_ROOM = 60
_BLUES = ((240, 246, 252), (100, 165, 212), (8, 48, 107))
"""The red, green and blue of 0%, 50% and 100%."""
_DARK_FROM = 0.62


def sketch_cells(chart: Chart) -> Sketch:
    """A cell for each point. It has its mean in per cent, where there is room."""
    from_the_left = sorted(chart.points, key=lambda point: point.x)
    ticks = list(dict.fromkeys(point.tick for point in from_the_left))
    rows = chart.series
    columns, width = grid_for(chart, tick_width=12)
    height = min(_MOST_HEIGHT, _ROW_HEIGHT * max(3, len(rows)))
    column_width = width / len(ticks)
    row_height = height / len(rows)

    # The last column is the answer, so names are taken from the right.
    names = {float(column): text.wrap(ticks[column], _LABEL_ROOM) for column in reversed(range(len(ticks)))}
    across = Axis(chart.axis_label, -0.5, len(ticks) - 0.5, width, with_room(names, column_width))
    every = math.ceil(text.LINE_HEIGHT / row_height)
    row_names = {float(row): text.wrap(rows[row], _LABEL_ROOM) for row in range(0, len(rows), every)}
    sketch = Sketch(chart, columns, across, Axis(chart.series_label, -0.5, len(rows) - 0.5, height, row_names))
    sketch.colours_title = chart.figure_label
    sketch.colours = {f"{share:.0%}": _shade(share) for share in (0, 0.25, 0.5, 0.75, 1)}

    with_numbers = column_width > text.width(["100"]) and row_height > text.FONT_SIZE
    for point in chart.points:
        _add_cell(sketch, point, ticks.index(point.tick), rows.index(point.series), with_number=with_numbers)
    return sketch


def _add_cell(sketch: Sketch, point: Point, column: int, row: int, *, with_number: bool) -> None:
    """Add a cell. One with too few problems is hatched and empty."""
    corners = [(column - 0.5, row - 0.5), (column + 0.5, row + 0.5)]
    tip = estimates.tip_of(sketch.chart, point)
    if point.estimate.has_few_problems:
        sketch.add("rect", point.panel, styles.INVISIBLE, *corners, tip=tip)
        sketch.hatch(point.panel, *corners)
        sketch.meanings[estimates.FEW_PROBLEMS] = styles.HATCHED
        return

    mean = point.estimate.mean
    sketch.add("rect", point.panel, _shade(mean), *corners, tip=tip)
    if with_number:
        colour = "white" if mean > _DARK_FROM else "black"  # not ink or paper, since a cell is the same in the dark
        sketch.add("text", point.panel, Style(fill=colour), (column, row), text=f"{100 * mean:.0f}")


def _shade(share: float) -> Style:
    """The style of a cell. Its outline keeps a seam from showing between it and the next."""
    levels = [round(np.interp(share, (0, 0.5, 1), channel)) for channel in zip(*_BLUES, strict=True)]
    colour = "#" + bytes(levels).hex()
    return Style(fill=colour, stroke=colour, stroke_width=0.3)
