"""A chart of bars. They are horizontal, so that long names have room."""

from alchemy_core.evaluate.report.chart import Chart, Point
from alchemy_core.evaluate.report.drawing import estimates, shading, styles, text
from alchemy_core.evaluate.report.drawing.axes import figure_axis
from alchemy_core.evaluate.report.drawing.sketch import Axis, Sketch, grid_for, series_of

_NAME_ROOM = 120
_LEAST_HEIGHT = 50


def sketch_bars(chart: Chart) -> Sketch:
    """A row for each tick, with a bar for each series."""
    ticks = chart.ticks
    count = len(chart.series)
    names = {float(row): text.wrap(tick, _NAME_ROOM) for row, tick in enumerate(ticks)}
    columns, width = grid_for(chart, max(map(text.width, names.values())))
    name_height = text.LINE_HEIGHT * max(map(len, names.values()))
    row_height = max(name_height + 6, 10 * count + 12)
    height = max(_LEAST_HEIGHT, len(ticks) * row_height)

    rows = Axis(chart.axis_label, len(ticks) - 0.5, -0.5, height, names)
    sketch = Sketch(chart, columns, figure_axis(chart, width, is_upright=False), rows)
    sketch.colours_title = chart.series_label
    sketch.colours = {name: styles.BAR.coloured(styles.colour_of(number)) for number, name in enumerate(chart.series)}
    sketch.meanings = estimates.legend(chart)
    shading.shade_rows(sketch)

    thickness = 0.74 / count
    with_baselines = bool(estimates.baseline_names(chart))
    for series in series_of(chart):
        offset = (series.number - (count - 1) / 2) * thickness
        for point in series.points:
            y = ticks.index(point.tick) + offset
            _add_bar(sketch, point, y, thickness, styles.colour_of(series.number))
            _add_seeds(sketch, point, y, 0.6 * thickness)
            if with_baselines and point.estimate.baseline:
                share = point.estimate.baseline.share
                reach = 0.6 * thickness
                sketch.add("rule", point.panel, styles.BASELINE, (share, y - reach), (share, y + reach))
    return sketch


def _add_bar(sketch: Sketch, point: Point, y: float, thickness: float, colour: str) -> None:
    """Add a bar with its interval. Its whole row takes clicks, since a bar at 0% has no area."""
    estimate = point.estimate
    top = y - 0.46 * thickness
    bottom = y + 0.46 * thickness
    style = styles.HOLLOW if estimate.has_few_problems else styles.BAR
    sketch.add("rect", point.panel, style.coloured(colour), (0, top), (estimate.mean, bottom))

    tip = estimates.tip_of(sketch.chart, point)
    sketch.add("rect", point.panel, styles.INVISIBLE, (sketch.across.start, top), (sketch.across.end, bottom), tip=tip)
    if interval := estimate.interval:
        sketch.add("rule", point.panel, styles.INTERVAL, (interval.low, y), (interval.high, y))


def _add_seeds(sketch: Sketch, point: Point, y: float, spread: float) -> None:
    """Add the seeds one below the other, so that equal ones can be counted."""
    seeds = list(estimates.seed_marks(sketch.chart, point))
    for number, (value, style, tip) in enumerate(seeds):
        offset = spread * ((number + 0.5) / len(seeds) - 0.5)
        sketch.add("point", point.panel, style, (value, y + offset), tip=tip)
