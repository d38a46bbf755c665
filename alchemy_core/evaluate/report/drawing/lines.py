"""A chart of lines through the means of each series. Its horizontal axis runs from 0 to 1, with a margin."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import median

import numpy as np

from alchemy_core.evaluate.report.chart import Chart, FittedCurve
from alchemy_core.evaluate.report.drawing import axes, estimates, shading, styles, text
from alchemy_core.evaluate.report.drawing.sketch import Axis, Series, Sketch, Spot, grid_for, panel_height, series_of

_MARKER_WIDTH = 5
_MOST_SHIFT = 3
_MOST_LABEL_ROOM = 65


def sketch_lines(chart: Chart) -> Sketch:
    """The means of each series with their intervals and seeds, above the trained range and the baselines."""
    columns, width = grid_for(chart)
    across, place = _axis_of_places(chart, width)
    sketch = Sketch(chart, columns, across, axes.figure_axis(chart, panel_height(width), is_upright=True))
    sketch.colours_title = chart.series_label
    sketch.colours = {name: styles.marker_of(number) for number, name in enumerate(chart.series)}
    sketch.meanings = estimates.legend(chart)
    shading.shade_ranges(sketch, place)

    all_series = series_of(chart)
    for panel in chart.panels:
        for threshold in chart.thresholds:
            sketch.add("rule", panel, styles.RULE, (across.start, threshold), (across.end, threshold))
        if estimates.baseline_names(chart):
            _add_baselines(sketch, [series for series in all_series if series.panel == panel], place)

    # Series stand a little apart, or those at 0% and 100% would hide each other.
    count = len(chart.series)
    gaps = np.diff(list(place.values())).tolist() or [1]
    is_dense = median(gaps) * across.unit < _MARKER_WIDTH
    shift = min(_MOST_SHIFT / across.unit, 0.4 * min(gaps) / count, 1.6 * -across.start / count)
    for series in all_series:
        offset = (series.number - (count - 1) / 2) * shift
        shifted = {x: spot + offset for x, spot in place.items()}
        _add_trend(sketch, series, shifted)
        _add_means(sketch, series, shifted, is_dense=is_dense)
        _add_seeds(sketch, series, shifted)
    return sketch


def _axis_of_places(chart: Chart, width: float) -> tuple[Axis, dict[float, float]]:
    """The horizontal axis, and where each `x` lies on it."""
    ticks = shading.trained_places(chart) | {point.x: point.tick for point in chart.points}
    margin = max(0.07, 0.4 / len(ticks))
    unit = width / (1 + 2 * margin)

    longest_word = text.width(" ".join(ticks.values()).split())
    label_room = min(_MOST_LABEL_ROOM, max(longest_word, 0.85 * width / len(ticks)))
    labels = {x: text.wrap(tick, label_room) for x, tick in ticks.items()}
    place = axes.places(labels, unit)
    return Axis(chart.axis_label, -margin, 1 + margin, width, axes.ticks_at(place, labels, unit)), place


def _add_trend(sketch: Sketch, series: Series, place: Mapping[float, float]) -> None:
    """Add the fitted curve of a series, or else a line that joins its means, but for any of few problems."""
    colour = styles.colour_of(series.number)
    for curve in sketch.chart.fitted_curves:
        if (curve.panel, curve.series) == (series.panel, series.name):
            sketch.add_line(series.panel, styles.FITTED.coloured(colour), _spots_of(curve, place))
            sketch.meanings[curve.name] = styles.FITTED
            return

    spots = []
    for point in series.points:
        mean = math.nan if point.estimate.has_few_problems else point.estimate.mean
        spots.append((place[point.x], mean))
    sketch.add_line(series.panel, styles.LINE.coloured(colour), spots)


def _spots_of(curve: FittedCurve, place: Mapping[float, float]) -> list[Spot]:
    spots = axes.between(place, list(curve.values))
    return list(zip(spots, curve.values.values(), strict=True))


def _add_means(sketch: Sketch, series: Series, place: Mapping[float, float], *, is_dense: bool) -> None:
    """Add the marker of each mean, on its interval. Where markers would touch, they are smaller."""
    colour = styles.colour_of(series.number)
    marker = styles.marker_of(series.number)
    bar = styles.UPRIGHT_INTERVAL.coloured(colour)
    if is_dense:
        marker = replace(marker, fill=colour, stroke_width=0.4, size=4)
        bar = replace(bar, opacity=0.25)

    for point in series.points:
        x = place[point.x]
        estimate = point.estimate
        style = styles.STAR.coloured(colour) if estimate.has_few_problems else marker
        sketch.add("point", series.panel, style, (x, estimate.mean), tip=estimates.tip_of(sketch.chart, point))
        if interval := estimate.interval:
            sketch.add("rule", series.panel, bar, (x, interval.low), (x, interval.high))


def _add_seeds(sketch: Sketch, series: Series, place: Mapping[float, float]) -> None:
    """Add the seeds of each point. One that lies on the mean of any series leaves clicks to it."""
    means = defaultdict(list)
    for point in sketch.chart.points:
        if point.panel == series.panel:
            means[point.x].append(point.estimate.mean)

    colour = styles.colour_of(series.number)
    reach = 0.7 * _MARKER_WIDTH / sketch.up.unit
    for point in series.points:
        for value, style, tip in estimates.seed_marks(sketch.chart, point):
            is_on_a_mean = any(abs(value - mean) < reach for mean in means[point.x])
            seed_tip = tip._replace(takes_clicks=not is_on_a_mean)
            sketch.add("point", series.panel, style.coloured(colour), (place[point.x], value), tip=seed_tip)


def _add_baselines(sketch: Sketch, in_panel: Sequence[Series], place: Mapping[float, float]) -> None:
    """Add each series' baseline in its colour, or one in ink where all series of the panel have the same."""
    lines = [_baseline_spots(series, place) for series in in_panel]
    colours = [styles.colour_of(series.number) for series in in_panel]
    if all(line == lines[0] for line in lines):
        lines = lines[:1]
        colours = [styles.INK]

    panel = in_panel[0].panel
    reach = -sketch.across.start / 2
    for line, colour in zip(lines, colours, strict=True):
        style = styles.BASELINE.coloured(colour)
        for x, share in sketch.add_line(panel, style, line):  # a line through one spot could not be seen
            sketch.add("rule", panel, style, (x - reach, share), (x + reach, share))


def _baseline_spots(series: Series, place: Mapping[float, float]) -> list[Spot]:
    spots = []
    for point in series.points:
        baseline = point.estimate.baseline
        spots.append((place[point.x], baseline.share if baseline else math.nan))
    return spots
