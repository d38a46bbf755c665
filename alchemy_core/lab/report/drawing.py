"""Drawing a chart as bars, as lines or as tracks. Each shows every seed, beside the mean."""

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib import ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.text import Text

from alchemy_core.evaluate import COLOURS
from alchemy_core.lab.report import shading, text
from alchemy_core.lab.report.cells import draw_cells
from alchemy_core.lab.report.chart import Chart, Point
from alchemy_core.lab.report.dimensions import grouped
from alchemy_core.lab.report.measurements import FEWEST_PROBLEMS, Estimate
from alchemy_core.lab.report.sheet import Grid, grid_for, new_sheet

DPI = 200
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a $ in a user's name is a $
    "font.family": text.FONTS,
    "font.size": text.FONT_SIZE,
    "axes.titlesize": "medium",
    "figure.titlesize": "medium",
    "figure.labelsize": "medium",
    "figure.constrained_layout.wspace": 0.04,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "grid.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "legend.frameon": False,
    "legend.borderpad": 0,
    "legend.borderaxespad": 0.2,
    "legend.labelspacing": 0.3,
    "legend.handlelength": 1.8,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.3,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
}
_STROKES = ("-", "--", "-.", (0, (8, 1.5)))
_MARKERS = "osD^vP<>"
"""Series differ in shape as well, for print without colour."""
_BASELINE: dict[str, Any] = {"linewidth": 0.9, "linestyle": (0, (4, 2))}
_SEED: dict[str, Any] = {"marker": "o", "markersize": 2.6, "markeredgewidth": 0, "linestyle": ""}
_UNLEARNED: dict[str, Any] = {"marker": "x", "markersize": 4, "markeredgewidth": 0.9, "linestyle": ""}
_THIN: dict[str, Any] = {"marker": "*", "markersize": 8, "markeredgewidth": 0, "alpha": 0.5, "linestyle": ""}
_INK = "#222222"
_LEAST_BASELINE = 0.01
"""Below this, a baseline would lie on the axis."""


def render(chart: Chart) -> dict[str, bytes]:
    """The chart's files, by suffix. The same chart gives the same bytes."""
    pdf = io.BytesIO()
    png = io.BytesIO()
    families = map(text.family_with, sorted(chart.characters))
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the report says so, once
        matplotlib.rcdefaults()  # a notebook may have another style
        matplotlib.rcParams.update(STYLE)
        matplotlib.rcParams["font.family"] = list(dict.fromkeys([*text.FONTS, *filter(None, families)]))
        figure = draw(chart)
        figure.savefig(png, format="png", dpi=DPI, pil_kwargs={"compress_level": 3})
        figure.set_layout_engine(None)  # it is laid out now
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return {"pdf": pdf.getvalue(), "png": png.getvalue()}


def draw(chart: Chart) -> Figure:
    figure = {"bars": _bars, "lines": _lines, "tracks": _tracks, "cells": draw_cells}[chart.kind](chart)
    for label in figure.findobj(Text):
        label.set_linespacing(text.LINE_SPACING)  # the default differs with the font and with matplotlib's version
    return figure


def _bars(chart: Chart) -> Figure:
    """A row for each tick, so that long names have room."""
    names = [text.wrap(tick, 1.7) for tick in chart.ticks]
    count = len(chart.series)
    grid = grid_for(chart, max(map(text.width, names)))
    height = max(1.0, len(names) * max(text.height(names) + 0.08, 0.14 * count + 0.16))
    handles = {name: Line2D([], [], color=_colour(n), linewidth=6, alpha=0.6) for n, name in enumerate(chart.series)}
    figure, panels = new_sheet(chart, grid, height + 0.4, handles, _marks(chart))
    first = figure.axes[0]
    first.set_yticks(range(len(names)), names)
    first.set_ylim(len(names) - 0.5, -0.5)
    first.set_xlim(_set_ticks(first.xaxis, chart, 2 if grid.panel_width < 2 else 4))
    for panel, axes in panels.items():
        shading.shade_rows(axes, chart.trained_on(panel), chart.ticks)
    thickness = 0.74 / count
    row_of = {tick: row for row, tick in enumerate(chart.ticks)}
    half = 0.46 * thickness
    shows_baselines = bool(_baseline_names(chart))
    for axes, number, points in _each_series(chart, panels):
        placed = {row_of[point.tick] + (number - (count - 1) / 2) * thickness: point.estimate for point in points}
        boxes = [
            [(0, at - half), (found.mean, at - half), (found.mean, at + half), (0, at + half)]
            for at, found in placed.items()
        ]
        fills = ["none" if found.is_thin else _colour(number) for found in placed.values()]
        edges = [0.8 if found.is_thin else 0 for found in placed.values()]
        bars = PolyCollection(boxes, facecolors=fills, edgecolors=_colour(number), alpha=0.6, linewidths=edges)
        axes.add_collection(bars, autolim=False)
        spans = [[(end, at) for end in span] for at, found in placed.items() if (span := found.interval)]
        _segments(axes, spans, _INK, linewidth=0.8)
        levels = {at: found.baseline.share for at, found in placed.items() if found.baseline and shows_baselines}
        _segments(axes, [[(x, at - 1.3 * half), (x, at + 1.3 * half)] for at, x in levels.items()], _INK, **_BASELINE)
        _seeds(axes, placed, 0.6 * thickness, _INK, upright=False)
    return figure


def _lines(chart: Chart) -> Figure:
    grid = grid_for(chart)
    count = len(chart.series)
    labels = shading.trained_places(chart) | {point.x: point.tick for point in chart.points}
    margin = max(0.07, 0.4 / len(labels))
    room = grid.panel_width / (1 + 2 * margin)
    longest_word = max((text.width(word) for label in labels.values() for word in label.split()), default=0)
    label_room = min(0.9, max(longest_word, 0.85 * room / len(labels)))
    labels = {x: text.wrap(label, label_room) for x, label in labels.items()}
    place = text.places(labels, room)
    ticks = text.thinned({at: labels[x] for x, at in place.items()}, room)
    handles = {name: Line2D([], [], **_mean_style(number)) for number, name in enumerate(chart.series)}
    figure, panels = new_sheet(chart, grid, _row_height(grid) + text.height(ticks.values()), handles, _marks(chart))
    first = figure.axes[0]
    first.set_xticks(list(ticks), list(ticks.values()))
    first.set(xlim=(-margin, 1 + margin), ylim=_set_ticks(first.yaxis, chart))
    for panel, axes in panels.items():
        shading.shade_range(axes, chart.trained_on(panel), place)
    # Series stand a little apart, or those at 0% and 100% would hide each other.
    nearest = min(np.diff(list(place.values())), default=1.0)
    shift = min(0.035 / room, 0.4 * nearest / count, 1.6 * margin / count)
    for axes, number, points in _each_series(chart, panels):
        placed = {place[point.x] + (number - (count - 1) / 2) * shift: point.estimate for point in points}
        style: dict[str, Any] = _mean_style(number) | ({"markersize": 0} if nearest * room < 0.06 else {})
        means = [np.nan if found.is_thin else found.mean for found in placed.values()]
        axes.plot(list(placed), means, clip_on=False, zorder=3, **style)
        if thin := {at: found.mean for at, found in placed.items() if found.is_thin}:
            axes.plot(list(thin), list(thin.values()), color=_colour(number), clip_on=False, zorder=3, **_THIN)
        spans = [[(at, end) for end in span] for at, found in placed.items() if (span := found.interval)]
        _segments(axes, spans, _colour(number), linewidth=0.8, alpha=0.5)
        _seeds(axes, placed, 0, _colour(number), upright=True)
    if _baseline_names(chart):
        _baselines(chart, panels, place)
    return figure


def _baselines(chart: Chart, panels: Mapping[str, Axes], place: Mapping[float, float]) -> None:
    """Each in the colour of its series, or once in black where all series of a panel have the same."""
    for axes, all_series in grouped(_each_series(chart, panels), lambda series: series[0]).items():
        lines = [
            (_colour(number), {place[p.x]: p.estimate.baseline and p.estimate.baseline.share for p in points})
            for _, number, points in all_series
        ]
        if all(line == lines[0][1] for _, line in lines):
            lines = [(_INK, lines[0][1])]
        for colour, line in lines:
            axes.plot(list(line), np.array(list(line.values()), float), marker="_", color=colour, **_BASELINE)


def _tracks(chart: Chart) -> Figure:
    grid = grid_for(chart)
    handles = {name: Line2D([], [], color=_colour(n), linestyle=_stroke(n)) for n, name in enumerate(chart.series)}
    marks: dict[str, Artist] = {}
    if any(len(point.estimate.values) > 1 for point in chart.points):
        marks["One seed"] = Line2D([], [], color=_INK, linewidth=0.6, alpha=0.5)
        marks["Mean"] = Line2D([], [], color=_INK)
    if chart.stage_ends:
        marks["End of a stage"] = Line2D([], [], color="#aaaaaa", marker="|", markersize=9, linestyle="")
    figure, panels = new_sheet(chart, grid, _row_height(grid) + text.LINE, handles, marks)
    for axes in panels.values():
        for end in chart.stage_ends:
            axes.axvline(end, color="#aaaaaa", linewidth=0.6)
    for axes, number, points in _each_series(chart, panels):
        style = {"color": _colour(number), "linestyle": _stroke(number)}
        seeds = sorted({seed for point in points for seed in point.estimate.values})
        for seed in seeds if len(seeds) > 1 else ():
            track = {point.x: point.estimate.values[seed] for point in points if seed in point.estimate.values}
            marker = "." if len(track) == 1 else ""
            axes.plot(list(track), list(track.values()), marker=marker, linewidth=0.6, alpha=0.5, **style)
        # Some seeds stop early, and a mean of the others would jump.
        means = {point.x: point.estimate.mean for point in points if len(point.estimate.values) == len(seeds)}
        axes.plot(list(means), list(means.values()), marker="." if len(means) < 8 else "", zorder=3, **style)
    first = figure.axes[0]
    last = max(point.x for point in chart.points)
    bins = min(5, max(1, int(grid.panel_width / (text.width(f"{last:,.0f}") + 0.1))))
    steps = ticker.MaxNLocator(bins, steps=[1, 2, 5, 10], integer=True).tick_values(0, last)
    first.set_xticks([step for step in steps if 0 <= step <= last])
    first.xaxis.set_major_formatter("{x:,.0f}")
    first.set(xlim=(0, 1.02 * last), ylim=_set_ticks(first.yaxis, chart))
    return figure


def _each_series(chart: Chart, panels: Mapping[str, Axes]) -> Iterator[tuple[Axes, int, list[Point]]]:
    """In each panel, each series' number and its points from left to right."""
    names = chart.series
    for (panel, series), points in grouped(chart.points, lambda point: (point.panel, point.series)).items():
        yield panels[panel], names.index(series), sorted(points, key=lambda point: point.x)


def _set_ticks(axis: Axis, chart: Chart, bins: int = 4) -> tuple[float, float]:
    """Those of the figure's axis, which all panels share. Returns its limits."""
    if chart.scale == "share":
        axis.set_ticks(np.linspace(0, 1, bins + 1))
        axis.set_major_formatter("{x:.0%}")
        return -0.03, 1.03
    values = [value for point in chart.points for value in point.estimate.values.values()]
    if chart.scale == "log":
        low = max(min(values), 1e-8) / 1.2
        high = max(*values, 1e-8) * 1.2
        axis.axes.set_yscale("log")
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,)))
        axis.set_minor_locator(ticker.NullLocator())
        axis.set_major_formatter("{x:g}")
        return low, high
    ends = [end for point in chart.points for end in point.estimate.interval or () if chart.kind != "tracks"]
    low = min(0, *values, *ends)
    high = max(0, *values, *ends)
    levels = ticker.MaxNLocator(bins, steps=[1, 2, 5, 10]).tick_values(low, high if high > low else 0.01)
    axis.set_ticks(levels)
    axis.set_major_formatter("{x:g}")
    margin = 0.03 * (levels[-1] - levels[0])
    return levels[0] - margin, levels[-1] + margin


def _row_height(grid: Grid) -> float:
    return min(2.4, max(1.35, 0.7 * grid.panel_width)) + 0.25


def _colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


def _stroke(number: int) -> Any:
    """Tracks have no markers, so where the colours begin again, the stroke tells them apart."""
    return _STROKES[number // len(COLOURS) % len(_STROKES)]


def _mean_style(number: int) -> dict[str, Any]:
    marker = _MARKERS[number % len(_MARKERS)]
    return {"color": _colour(number), "linewidth": 1.3, "marker": marker, "markersize": 4, "markerfacecolor": "white"}


def _segments(axes: Axes, segments: Sequence[Sequence[tuple[float, float]]], colour: str, **style: Any) -> None:
    if segments:
        axes.add_collection(LineCollection(segments, colors=colour, **style), autolim=False)


def _seeds(axes: Axes, placed: Mapping[float, Estimate], spread: float, colour: str, *, upright: bool) -> None:
    """A dot for each of several seeds, and a cross for any that did not learn."""
    dots = list[tuple[float, float]]()
    crosses = list[tuple[float, float]]()
    for at, found in placed.items():
        for number, (seed, value) in enumerate(found.values.items()):
            beside = at + spread * ((number + 0.5) / len(found.values) - 0.5)
            spot = (beside, value) if upright else (value, beside)
            if seed in found.unlearned:
                crosses.append(spot)
            elif len(found.values) > 1:
                dots.append(spot)
    for spots, style in ((dots, _SEED), (crosses, _UNLEARNED)):
        if spots:
            axes.plot(*zip(*spots, strict=True), color=colour, alpha=0.8, clip_on=False, zorder=4, **style)


def _baseline_names(chart: Chart) -> list[str]:
    """Of those that are high enough to be seen."""
    baselines = (point.estimate.baseline for point in chart.points)
    return sorted({baseline.name for baseline in baselines if baseline and baseline.share >= _LEAST_BASELINE})


def _marks(chart: Chart) -> dict[str, Artist]:
    """The legend of all that is no series."""
    estimates = [point.estimate for point in chart.points]
    marks: dict[str, Artist] = {}
    if any(len(found.values) > max(1, len(found.unlearned)) for found in estimates):
        marks["One seed"] = Line2D([], [], color=_INK, **_SEED)
    if any(found.unlearned for found in estimates):
        marks["Did not learn"] = Line2D([], [], color=_INK, **_UNLEARNED)
    if any(found.is_thin for found in estimates):
        hollow = Patch(facecolor="none", edgecolor=_INK, linewidth=0.8)
        mark = hollow if chart.kind == "bars" else Line2D([], [], color=_INK, **_THIN)
        marks[f"Under {FEWEST_PROBLEMS} problems"] = mark
    if any(found.interval for found in estimates):
        upright: dict[str, Any] = {"marker": "|", "markersize": 9, "markeredgewidth": 0.8, "linestyle": ""}
        marks["95% interval"] = Line2D([], [], color=_INK, linewidth=0.8, **(upright if chart.kind == "lines" else {}))
    if names := _baseline_names(chart):
        marks[f"Best baseline: {' or '.join(names)}"] = Line2D([], [], color=_INK, **_BASELINE)
    return marks | shading.legend(chart)
