"""The marks of each kind of chart. Each shows every seed, beside the mean."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from alchemy_core.evaluate.report.chart import Chart, Point
from alchemy_core.evaluate.report.drawing import styles
from alchemy_core.evaluate.report.drawing.places import MOST_NAMED, AxisPlaces
from alchemy_core.evaluate.report.drawing.sketch import Pen, Sketch, Tip
from alchemy_core.evaluate.report.drawing.styles import Style
from alchemy_core.utils.wording import decimal, percent

_LEAST_BASELINE = 0.01  # a lower one would lie on the axis
_LEAST_ON_A_LOG_SCALE = 1e-8
_MOST_MARKERS = 40
_BLUES = ((240, 246, 252), (100, 165, 212), (8, 48, 107))
"""The red, green and blue of cells at 0%, 50% and 100%."""


def sketch_of(chart: Chart) -> Sketch:
    return {"bars": _bars, "lines": _lines, "tracks": _tracks, "cells": _cells}[chart.kind](chart)


def _bars(chart: Chart) -> Sketch:
    """Horizontal bars, with a row for each tick, so that long names have room."""
    ticks = chart.ticks
    sketch = Sketch(chart, dict(enumerate(ticks)))
    count = len(chart.series)
    half = 0.34 / count
    baseline = _baseline_style(chart)
    for number, pen, points in _each_series(sketch):
        sketch.colours[points[0].series] = styles.BAR.of_series(number)
        ink = pen._replace(series=None)
        for point in points:
            estimate = point.estimate
            at = ticks.index(point.tick) + 0.74 * (number - (count - 1) / 2) / count
            ink.add("band", Style(), (at - half, 0), (at + half, 0), tip=_tip(chart, point))  # a bar at 0 has no area
            style = styles.HOLLOW if estimate.has_few_problems else styles.BAR
            pen.add("rect", style, (at - half, 0), (at + half, estimate.mean))
            _add_seeds(ink, point, at, spread=1.3 * half)
            if interval := estimate.interval:
                ink.add("rule", styles.INTERVAL, (at, interval.low), (at, interval.high))
            if baseline and estimate.baseline:
                share = estimate.baseline.share
                ink.add("rule", baseline, (at - 1.3 * half, share), (at + 1.3 * half, share))

    for panel in chart.panels:
        for tick, is_full in chart.trained_on(panel).items():
            if tick in ticks:
                _shade(Pen(sketch, panel), ticks.index(tick) - 0.5, ticks.index(tick) + 0.5, is_full)
    return sketch


def _lines(chart: Chart) -> Sketch:
    """A line through the means of each series, or its fitted curve. No line joins a share of few problems."""
    places = AxisPlaces(chart)
    sketch = Sketch(chart, has_log_places=places.is_log)
    if len(places.ticks) <= MOST_NAMED:
        sketch.ticks = {places.of(x): tick for x, tick in places.ticks.items()}
    for panel in chart.panels:
        _add_background(Pen(sketch, panel), places)

    curves = {(curve.panel, curve.series): curve for curve in chart.fitted_curves}
    for number, pen, points in _each_series(sketch, apart=min(3, 14 / len(chart.series))):
        marker = styles.marker_of(number)
        sketch.colours[points[0].series] = marker.of_series(number)
        if len(points) > _MOST_MARKERS:
            marker = replace(marker, fill=styles.INK, size=2)

        means = []
        for point in points:
            estimate = point.estimate
            at = places.of(point.x)
            means.append((at, math.nan if estimate.has_few_problems else estimate.mean))
            style = styles.STAR if estimate.has_few_problems else marker
            pen.add("point", style, (at, estimate.mean), tip=_tip(chart, point))
            _add_seeds(pen, point, at)
            if interval := estimate.interval:
                pen.add("rule", styles.UPRIGHT_INTERVAL, (at, interval.low), (at, interval.high))

        if curve := curves.get((pen.panel, points[0].series)):
            pen.line(replace(styles.FITTED, meaning=curve.name), [(places.of(x), y) for x, y in curve.values.items()])
        else:
            pen.line(styles.LINE, means, alone=Style())
    return sketch


def _add_background(pen: Pen, places: AxisPlaces) -> None:
    """Add a panel's trained range, thresholds and baselines. These are in ink if all series have the same."""
    chart = pen.sketch.chart
    for band in places.bands(chart.trained_on(pen.panel)):
        _shade(pen, *band)
    for value in chart.thresholds:
        pen.add("rule", styles.THRESHOLD, (places.of(min(places.ticks)), value), (places.of(max(places.ticks)), value))

    baselines: dict[int | None, list[tuple[float, float]]] = defaultdict(list)
    for number, _, points in _each_series(pen.sketch, only=pen.panel):
        for point in points:
            baseline = point.estimate.baseline
            baselines[number].append((places.of(point.x), baseline.share if baseline else math.nan))
    first, *others = baselines.values()
    if all(other == first for other in others):
        baselines = {None: first}
    if style := _baseline_style(chart):
        for series, spots in baselines.items():
            pen._replace(series=series).line(style, spots, alone=style)


def _tracks(chart: Chart) -> Sketch:
    """A thin line for each seed through training, and a thick one for their mean."""
    sketch = Sketch(chart)
    least = _LEAST_ON_A_LOG_SCALE if chart.scale == "log" else -math.inf
    for number, pen, points in _each_series(sketch):
        style = styles.track_of(number)
        sketch.colours[points[0].series] = style.of_series(number)
        tracks = defaultdict(list)
        for point in points:
            for seed, value in point.estimate.values.items():
                tracks[seed].append((point.x, max(value, least)))
        if len(tracks) > 1:
            for track in tracks.values():
                pen.line(replace(styles.SEED_TRACK, dashes=style.dashes), track)
            sketch.meanings["Mean"] = styles.LINE

        # Some seeds stop early, and a mean of the others would jump.
        of_all = [point for point in points if len(point.estimate.values) == len(tracks)]
        pen.line(style, [(point.x, max(point.estimate.mean, least)) for point in of_all])

    for panel in chart.panels:
        for end in chart.stage_ends:
            Pen(sketch, panel).add("band", styles.STAGE_END, (end, 0), (end, 0))
    return sketch


def _cells(chart: Chart) -> Sketch:
    """A heat map of shares, with its ticks across and its series upwards. A cell of few problems is empty."""
    ticks = list(dict.fromkeys(point.tick for point in sorted(chart.points, key=lambda point: point.x)))
    sketch = Sketch(chart, dict(enumerate(ticks)))
    sketch.colours = {f"{share:.0%}": _cell(share) for share in (0, 0.25, 0.5, 0.75, 1)}
    for row, pen, points in _each_series(sketch):
        ink = pen._replace(series=None)
        for point in points:
            mean = point.estimate.mean
            column = ticks.index(point.tick)
            style = replace(styles.HOLLOW, opacity=0.3) if point.estimate.has_few_problems else _cell(mean)
            ink.add("rect", style, (column - 0.5, row - 0.5), (column + 0.5, row + 0.5), tip=_tip(chart, point))
            if not point.estimate.has_few_problems:
                colour = "white" if mean > 0.62 else "black"  # not ink or paper, since a cell is the same in the dark
                ink.add("text", Style(fill=colour), (column, row), text=f"{100 * mean:.0f}")
    return sketch


def _cell(share: float) -> Style:
    """The style of a cell. Its outline keeps a seam from showing between it and the next."""
    levels = [round(np.interp(share, (0, 0.5, 1), channel)) for channel in zip(*_BLUES, strict=True)]
    colour = "#" + bytes(levels).hex()
    return Style(fill=colour, stroke=colour, stroke_width=0.3)


def _each_series(sketch: Sketch, apart: float = 0, only: str | None = None) -> Iterator[tuple[int, Pen, list[Point]]]:
    """The number, the pen and the points of each series in each panel.

    Lines stand `apart`, or those at 0% and 100% would hide each other.
    """
    names = sketch.chart.series
    groups = defaultdict(list)
    for point in sketch.chart.points:
        if only in (None, point.panel):
            groups[names.index(point.series), point.panel].append(point)
    for number, panel in sorted(groups):
        pen = Pen(sketch, panel, number, apart * (number - (len(names) - 1) / 2))
        yield number, pen, sorted(groups[number, panel], key=lambda point: point.x)


def _shade(pen: Pen, start: float, end: float, is_fully_trained: bool) -> None:
    pen.add("band", styles.TRAINED if is_fully_trained else styles.PARTLY_TRAINED, (start, 0), (end, 0))


def _baseline_style(chart: Chart) -> Style | None:
    """The style that names the baselines, if any is high enough to be seen."""
    baselines = (point.estimate.baseline for point in chart.points)
    names = sorted({baseline.name for baseline in baselines if baseline and baseline.share >= _LEAST_BASELINE})
    return replace(styles.BASELINE, meaning=f"Best baseline: {' or '.join(names)}") if names else None


def _add_seeds(pen: Pen, point: Point, at: float, spread: float = 0) -> None:
    """Add a dot for each of several seeds, a cross for any that did not learn, and an arrowhead for a lower bound."""
    chart = pen.sketch.chart
    estimate = point.estimate
    for number, (seed, value) in enumerate(estimate.values.items()):
        figure = _spelled(chart, value)
        if seed in estimate.lower_bounds:
            style = styles.ARROW_RIGHT if chart.kind == "bars" else styles.ARROW_UP
            figure = f"more than {figure}"
        elif seed in estimate.unlearned:
            style = styles.UNLEARNED
            figure += " (did not learn)"
        elif len(estimate.values) > 1:
            style = styles.SEED
        else:
            continue
        outputs = None if point.outputs is None else {**point.outputs, "seed": [str(seed)]}
        is_on_the_mean = chart.kind == "lines" and math.isclose(value, estimate.mean, abs_tol=0.02)
        tip = Tip(f"{_name(chart, point)}, seed {seed}: {figure}", outputs, takes_clicks=not is_on_the_mean)
        pen.add("point", style, (at + spread * ((number + 0.5) / len(estimate.values) - 0.5), value), tip=tip)


def _tip(chart: Chart, point: Point) -> Tip:
    """`Test, CoT, Depth 3: 85.0% (95% interval 80.1% to 89.2%)`, and the outputs of all seeds."""
    estimate = point.estimate
    figure = "no mean" if estimate.lower_bounds else _spelled(chart, estimate.mean)
    if interval := estimate.interval:
        figure += f" (95% interval {_spelled(chart, interval.low)} to {_spelled(chart, interval.high)})"
    if estimate.has_few_problems:
        figure += f", {styles.FEW_PROBLEMS.lower()}"
    return Tip(f"{_name(chart, point)}: {figure}", point.outputs)


def _name(chart: Chart, point: Point) -> str:
    series = f"{chart.series_label} {point.series}" if chart.kind == "cells" else point.series
    parts = [*point.panel.splitlines(), series, f"{chart.axis_label} {point.tick}"]
    return ", ".join(part.strip() for part in parts if part.strip()) or chart.figure_label


def _spelled(chart: Chart, value: float) -> str:
    return percent(value) if chart.scale == "share" else decimal(value)
