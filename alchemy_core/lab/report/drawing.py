"""Drawing a chart as bars, as lines or as tracks. Each shows every seed, beside the mean."""

import io
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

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

from alchemy_core.evaluate import COLOURS, FEWEST_PROBLEMS, Chart, Estimate, Point
from alchemy_core.lab.report import shading, text
from alchemy_core.lab.report.cells import draw_cells
from alchemy_core.lab.report.dimensions import grouped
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
"""The markers of the series, which differ in shape as well, for print without colour."""
_BASELINE: dict[str, Any] = {"linewidth": 0.9, "linestyle": (0, (4, 2))}
_SEED: dict[str, Any] = {"marker": "o", "markersize": 2.6, "markeredgewidth": 0, "linestyle": ""}
_UNLEARNED: dict[str, Any] = {"marker": "x", "markersize": 4, "markeredgewidth": 0.9, "linestyle": ""}
_LOWER_BOUND: dict[str, Any] = {"markersize": 5, "markeredgewidth": 0, "linestyle": ""}
_FEW_PROBLEMS: dict[str, Any] = {"marker": "*", "markersize": 8, "markeredgewidth": 0, "alpha": 0.5, "linestyle": ""}
_INK = "#222222"
_LEAST_BASELINE = 0.01
"""The lowest baseline that is drawn. A lower one would lie on the axis."""


def render(chart: Chart) -> dict[str, bytes]:
    """The chart's files, by suffix. The same chart gives the same bytes."""
    pdf = io.BytesIO()
    png = io.BytesIO()
    families = [text.family_with(character) for character in sorted(chart.characters)]
    fonts = text.FONTS + [family for family in families if family]
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the report says so, once
        matplotlib.rcdefaults()  # a notebook may have another style
        matplotlib.rcParams.update(STYLE)
        matplotlib.rcParams["font.family"] = list(dict.fromkeys(fonts))
        figure = draw(chart)
        figure.savefig(png, format="png", dpi=DPI, pil_kwargs={"compress_level": 3})
        figure.set_layout_engine(None)  # it is laid out now
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return {"pdf": pdf.getvalue(), "png": png.getvalue()}


def draw(chart: Chart) -> Figure:
    by_kind = {"bars": _draw_bars, "lines": _draw_lines, "tracks": _draw_tracks, "cells": draw_cells}
    figure = by_kind[chart.kind](chart)
    for label in figure.findobj(Text):
        label.set_linespacing(text.LINE_SPACING)  # the default differs with the font and with matplotlib's version
    return figure


class _Series(NamedTuple):
    """One series in one panel."""

    axes: Axes
    number: int
    points: list[Point]
    """From left to right."""


def _each_series(chart: Chart, panels: Mapping[str, Axes]) -> Iterator[_Series]:
    names = chart.series
    for (panel, name), points in grouped(chart.points, lambda point: (point.panel, point.series)).items():
        yield _Series(panels[panel], names.index(name), sorted(points, key=lambda point: point.x))


def _draw_bars(chart: Chart) -> Figure:
    """Draw horizontal bars, with a row for each tick, so that long names have room."""
    names = [text.wrap(tick, 1.7) for tick in chart.ticks]
    count = len(chart.series)
    grid = grid_for(chart, max(map(text.width, names)))
    row_height = max(text.height(names) + 0.08, 0.14 * count + 0.16)
    height = max(1.0, len(names) * row_height)
    handles = {name: Line2D([], [], color=_colour(n), linewidth=6, alpha=0.6) for n, name in enumerate(chart.series)}
    figure, panels = new_sheet(chart, grid, height + 0.4, handles, _marks(chart))

    first = figure.axes[0]
    first.set_yticks(range(len(names)), names)
    first.set_ylim(len(names) - 0.5, -0.5)
    first.set_xlim(_set_ticks(first.xaxis, chart, bins=2 if grid.panel_width < 2 else 4))
    for panel, axes in panels.items():
        shading.shade_rows(axes, chart.trained_on(panel), chart.ticks)

    thickness = 0.74 / count
    row_of = {tick: row for row, tick in enumerate(chart.ticks)}
    with_baselines = bool(_baseline_names(chart))
    for series in _each_series(chart, panels):
        offset = (series.number - (count - 1) / 2) * thickness
        estimates = {row_of[point.tick] + offset: point.estimate for point in series.points}
        _add_bars(series.axes, estimates, _colour(series.number), thickness, with_baselines=with_baselines)
    return figure


def _add_bars(
    axes: Axes, estimates: Mapping[float, Estimate], colour: str, thickness: float, *, with_baselines: bool
) -> None:
    """Add the bars of one series, each at its height, with their intervals, baselines and seeds."""
    half = 0.46 * thickness
    boxes = []
    intervals = []
    baselines = []
    for y, estimate in estimates.items():
        length = 0 if estimate.lower_bounds else estimate.mean
        boxes.append([(0, y - half), (length, y - half), (length, y + half), (0, y + half)])
        if interval := estimate.interval:
            intervals.append([(end, y) for end in interval])
        if with_baselines and estimate.baseline:
            share = estimate.baseline.share
            baselines.append([(share, y - 1.3 * half), (share, y + 1.3 * half)])

    fills = ["none" if estimate.has_few_problems else colour for estimate in estimates.values()]
    edges = [0.8 if estimate.has_few_problems else 0 for estimate in estimates.values()]
    bars = PolyCollection(boxes, facecolors=fills, edgecolors=colour, alpha=0.6, linewidths=edges)
    axes.add_collection(bars, autolim=False)
    _add_segments(axes, intervals, _INK, linewidth=0.8)
    _add_segments(axes, baselines, _INK, **_BASELINE)
    _add_seeds(axes, estimates, 0.6 * thickness, _INK, upright=False)


def _draw_lines(chart: Chart) -> Figure:
    """Draw a line through the means of each series. The horizontal axis runs from 0 to 1, with a margin."""
    grid = grid_for(chart)
    labels = shading.trained_places(chart) | {point.x: point.tick for point in chart.points}
    margin = max(0.07, 0.4 / len(labels))
    room = grid.panel_width / (1 + 2 * margin)

    words = " ".join(labels.values()).split()
    longest_word = max(map(text.width, words), default=0)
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
    count = len(chart.series)
    nearest = min(np.diff(list(place.values())), default=1.0)
    shift = min(0.035 / room, 0.4 * nearest / count, 1.6 * margin / count)
    for series in _each_series(chart, panels):
        offset = (series.number - (count - 1) / 2) * shift
        estimates = {place[point.x] + offset: point.estimate for point in series.points}
        _add_line(series.axes, estimates, series.number, with_markers=nearest * room >= 0.06)

    if _baseline_names(chart):
        _add_baseline_lines(chart, panels, place)
    return figure


def _add_line(axes: Axes, estimates: Mapping[float, Estimate], number: int, *, with_markers: bool) -> None:
    """Add the line of one series, with its intervals and seeds. It does not join a share of few problems."""
    colour = _colour(number)
    style = _mean_style(number)
    if not with_markers:
        style["markersize"] = 0
    means = [np.nan if estimate.has_few_problems else estimate.mean for estimate in estimates.values()]
    axes.plot(list(estimates), means, clip_on=False, zorder=3, **style)

    unjoined = {x: estimate.mean for x, estimate in estimates.items() if estimate.has_few_problems}
    if unjoined:
        axes.plot(list(unjoined), list(unjoined.values()), color=colour, clip_on=False, zorder=3, **_FEW_PROBLEMS)

    intervals = []
    for x, estimate in estimates.items():
        if interval := estimate.interval:
            intervals.append([(x, end) for end in interval])
    _add_segments(axes, intervals, colour, linewidth=0.8, alpha=0.5)
    _add_seeds(axes, estimates, 0, colour, upright=True)


def _add_baseline_lines(chart: Chart, panels: Mapping[str, Axes], place: Mapping[float, float]) -> None:
    """Add each series' baseline in its colour, or one in black where all series of a panel have the same."""
    for axes, in_panel in grouped(_each_series(chart, panels), lambda series: series.axes).items():
        lines = [_baseline_shares(series.points, place) for series in in_panel]
        colours = [_colour(series.number) for series in in_panel]
        if all(line == lines[0] for line in lines):
            lines = lines[:1]
            colours = [_INK]
        for line, colour in zip(lines, colours, strict=True):
            axes.plot(list(line), np.array(list(line.values()), float), marker="_", color=colour, **_BASELINE)


def _baseline_shares(points: Sequence[Point], place: Mapping[float, float]) -> dict[float, float | None]:
    shares = {}
    for point in points:
        baseline = point.estimate.baseline
        shares[place[point.x]] = baseline.share if baseline else None
    return shares


def _draw_tracks(chart: Chart) -> Figure:
    """Draw a thin line for each seed through training, and a thick one for their mean."""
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
    for series in _each_series(chart, panels):
        _add_tracks(series)

    first = figure.axes[0]
    last_step = max(point.x for point in chart.points)
    label_width = text.width(f"{last_step:,.0f}") + 0.1
    bins = min(5, max(1, int(grid.panel_width / label_width)))
    steps = ticker.MaxNLocator(bins, steps=[1, 2, 5, 10], integer=True).tick_values(0, last_step)
    first.set_xticks([step for step in steps if 0 <= step <= last_step])
    first.xaxis.set_major_formatter("{x:,.0f}")
    first.set(xlim=(0, 1.02 * last_step), ylim=_set_ticks(first.yaxis, chart))
    return figure


def _add_tracks(series: _Series) -> None:
    style = {"color": _colour(series.number), "linestyle": _stroke(series.number)}
    tracks: dict[int, dict[float, float]] = defaultdict(dict)
    for point in series.points:
        for seed, value in point.estimate.values.items():
            tracks[seed][point.x] = value

    if len(tracks) > 1:
        for _, track in sorted(tracks.items()):
            marker = "." if len(track) == 1 else ""
            series.axes.plot(list(track), list(track.values()), marker=marker, linewidth=0.6, alpha=0.5, **style)

    # Some seeds stop early, and a mean of the others would jump.
    means = {point.x: point.estimate.mean for point in series.points if len(point.estimate.values) == len(tracks)}
    marker = "." if len(means) < 8 else ""
    series.axes.plot(list(means), list(means.values()), marker=marker, zorder=3, **style)


def _set_ticks(axis: Axis, chart: Chart, bins: int = 4) -> tuple[float, float]:
    """Set the ticks of the figure's axis, which all panels share, and return its limits."""
    if chart.scale == "share":
        axis.set_ticks(np.linspace(0, 1, bins + 1))
        axis.set_major_formatter("{x:.0%}")
        return -0.03, 1.03

    values = chart.values
    if chart.scale == "log":
        low = max(min(values), 1e-8) / 1.2
        high = max(*values, 1e-8) * 1.2
        axis.axes.set_yscale("log")
        axis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,)))
        axis.set_minor_locator(ticker.NullLocator())
        axis.set_major_formatter("{x:g}")
        return low, high

    if chart.kind != "tracks":  # the others draw intervals too
        for point in chart.points:
            values += point.estimate.interval or ()
    low = min(0, *values)
    high = max(0, *values)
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
    """The dashes of a track. Tracks have no markers, so where the colours begin again, this tells them apart."""
    return _STROKES[number // len(COLOURS) % len(_STROKES)]


def _mean_style(number: int) -> dict[str, Any]:
    marker = _MARKERS[number % len(_MARKERS)]
    return {"color": _colour(number), "linewidth": 1.3, "marker": marker, "markersize": 4, "markerfacecolor": "white"}


def _add_segments(axes: Axes, segments: Sequence[Sequence[tuple[float, float]]], colour: str, **style: Any) -> None:
    if segments:
        axes.add_collection(LineCollection(segments, colors=colour, **style), autolim=False)


def _add_seeds(axes: Axes, estimates: Mapping[float, Estimate], spread: float, colour: str, *, upright: bool) -> None:
    """Add a dot for each of several seeds, a cross for any that did not learn, and an arrowhead for a lower bound."""
    dots = []
    crosses = []
    arrowheads = []
    for at, estimate in estimates.items():
        for number, (seed, value) in enumerate(estimate.values.items()):
            beside = at + spread * ((number + 0.5) / len(estimate.values) - 0.5)
            spot = (beside, value) if upright else (value, beside)
            if seed in estimate.lower_bounds:
                arrowheads.append(spot)
            elif seed in estimate.unlearned:
                crosses.append(spot)
            elif len(estimate.values) > 1:
                dots.append(spot)
    for spots, style in ((dots, _SEED), (crosses, _UNLEARNED), (arrowheads, _arrowhead(upright=upright))):
        if spots:
            axes.plot(*zip(*spots, strict=True), color=colour, alpha=0.8, clip_on=False, zorder=4, **style)


def _arrowhead(*, upright: bool) -> dict[str, Any]:
    return _LOWER_BOUND | {"marker": "^" if upright else ">"}


def _baseline_names(chart: Chart) -> list[str]:
    """The names of the baselines that are high enough to be seen."""
    baselines = (point.estimate.baseline for point in chart.points)
    return sorted({baseline.name for baseline in baselines if baseline and baseline.share >= _LEAST_BASELINE})


def _marks(chart: Chart) -> dict[str, Artist]:
    """The legend's entries for all that is no series."""
    estimates = [point.estimate for point in chart.points]
    marks: dict[str, Artist] = {}
    if any(len(estimate.values) > max(1, len(estimate.unlearned | estimate.lower_bounds)) for estimate in estimates):
        marks["One seed"] = Line2D([], [], color=_INK, **_SEED)
    if any(estimate.unlearned - estimate.lower_bounds for estimate in estimates):
        marks["Did not learn"] = Line2D([], [], color=_INK, **_UNLEARNED)
    if any(estimate.lower_bounds for estimate in estimates):
        marks["Not learned by then"] = Line2D([], [], color=_INK, **_arrowhead(upright=chart.kind == "lines"))
    if any(estimate.has_few_problems for estimate in estimates):
        hollow = Patch(facecolor="none", edgecolor=_INK, linewidth=0.8)
        mark = hollow if chart.kind == "bars" else Line2D([], [], color=_INK, **_FEW_PROBLEMS)
        marks[f"Under {FEWEST_PROBLEMS} problems"] = mark
    if any(estimate.interval for estimate in estimates):
        upright: dict[str, Any] = {"marker": "|", "markersize": 9, "markeredgewidth": 0.8, "linestyle": ""}
        style = upright if chart.kind == "lines" else {}
        marks["95% interval"] = Line2D([], [], color=_INK, linewidth=0.8, **style)
    if names := _baseline_names(chart):
        marks[f"Best baseline: {' or '.join(names)}"] = Line2D([], [], color=_INK, **_BASELINE)
    return marks | shading.legend(chart)
