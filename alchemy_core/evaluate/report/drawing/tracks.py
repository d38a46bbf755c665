"""A chart of tracks, which follow each seed through training."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from alchemy_core.evaluate.report.chart import Chart
from alchemy_core.evaluate.report.drawing import styles
from alchemy_core.evaluate.report.drawing.axes import LEAST_ON_A_LOG_SCALE, figure_axis, step_axis
from alchemy_core.evaluate.report.drawing.sketch import Series, Sketch, grid_for, panel_height, series_of
from alchemy_core.evaluate.report.drawing.styles import Style

_MOST_DOTS = 7


def sketch_tracks(chart: Chart) -> Sketch:
    """A thin line for each seed, and a thick one for their mean."""
    columns, width = grid_for(chart)
    up = figure_axis(chart, panel_height(width), is_upright=True)
    sketch = Sketch(chart, columns, step_axis(chart, width), up)
    sketch.colours_title = chart.series_label
    sketch.colours = {name: styles.track_of(number) for number, name in enumerate(chart.series)}
    if any(len(point.estimate.values) > 1 for point in chart.points):
        sketch.meanings = {"One seed": styles.FAINT_LINE, "Mean": styles.LINE}

    for end in chart.stage_ends:
        sketch.meanings["End of a stage"] = styles.RULE
        for panel in chart.panels:
            sketch.add("rule", panel, styles.RULE, (end, up.start), (end, up.end))
    for series in series_of(chart):
        _add_series(sketch, series)
    return sketch


def _add_series(sketch: Sketch, series: Series) -> None:
    style = styles.track_of(series.number)
    tracks: dict[int, dict[float, float]] = defaultdict(dict)
    for point in series.points:
        for seed, value in point.estimate.values.items():
            tracks[seed][point.x] = value

    if len(tracks) > 1:
        faint = replace(styles.FAINT_LINE, stroke=style.stroke, dashes=style.dashes)
        for seed in sorted(tracks):
            _add_track(sketch, series.panel, faint, tracks[seed], with_dots=False)

    # Some seeds stop early, and a mean of the others would jump.
    means = {point.x: point.estimate.mean for point in series.points if len(point.estimate.values) == len(tracks)}
    _add_track(sketch, series.panel, style, means, with_dots=len(means) <= _MOST_DOTS)


def _add_track(sketch: Sketch, panel: str, style: Style, track: Mapping[float, float], *, with_dots: bool) -> None:
    """Add a line. A value that it joins to no other gets a dot in any case."""
    spots = list(track.items())
    if sketch.up.is_log:
        spots = [(step, max(value, LEAST_ON_A_LOG_SCALE)) for step, value in spots]

    alone = sketch.add_line(panel, style, spots)
    dot = Style(fill=style.stroke, opacity=style.opacity, shape="circle", size=10)
    dotted = spots if with_dots else alone
    for spot in dotted:
        sketch.add("point", panel, dot, spot)
