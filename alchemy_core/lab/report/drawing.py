"""Drawing a chart as bars, as lines or as tracks. Each shows every seed, beside the mean."""

import io
import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from alchemy_core.lab.report import ticks
from alchemy_core.lab.report.chart import GUESSING, REPLAY, Chart, Point, Track, distinct, grouped
from alchemy_core.lab.report.sheet import Frame, grid_for, new_sheet

DPI = 200
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a $ in a user's name is a $
    "font.family": ticks.FONTS,
    "font.size": ticks.FONT_SIZE,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "xtick.major.size": 2.5,
    "ytick.major.size": 2.5,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "legend.frameon": False,
    "legend.borderpad": 0,
    "legend.borderaxespad": 0.3,
    "legend.labelspacing": 0.3,
    "legend.handlelength": 1.8,
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.3,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
}
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6b4c9a", "#555555", "#8c564b")
_STROKES = ("-", "--", "-.", (0, (8, 1.5)))
_MARKERS = "osD^vP<>"
"""Series differ in shape as well, for print without colour."""
_DASHES = {REPLAY: (0, (4, 2)), GUESSING: (0, (1, 1.5))}
_SEED: dict[str, Any] = {"marker": "o", "markersize": 2.6, "markeredgewidth": 0, "linestyle": ""}
_UNLEARNED: dict[str, Any] = {"marker": "x", "markersize": 4, "markeredgewidth": 0.9, "linestyle": ""}
_INK = "#222222"


def render(chart: Chart) -> dict[str, bytes]:
    """The chart's files, by suffix. The same chart gives the same bytes."""
    pdf, png = io.BytesIO(), io.BytesIO()
    families = map(ticks.family_with, chart.characters)
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the report says so, once
        matplotlib.rcdefaults()  # the margins hold for our style, not for a notebook's
        matplotlib.rcParams.update(STYLE)
        matplotlib.rcParams["font.family"] = distinct([*ticks.FONTS, *filter(None, families)])
        figure = draw(chart)
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
        figure.savefig(png, format="png", dpi=DPI, pil_kwargs={"compress_level": 3})
    return {"pdf": pdf.getvalue(), "png": png.getvalue()}


def draw(chart: Chart) -> Figure:
    return {"bars": _bars, "lines": _lines, "tracks": _tracks}[chart.kind](chart)


def _bars(chart: Chart) -> Figure:
    """A row for each tick, so that long names have room."""
    rows = [ticks.wrap(tick, 1.7) for tick in chart.ticks]
    grid = grid_for(chart, rows, chart.axis_label)
    scale, limits = _scale(chart)
    if chart.scale == "share" and grid.panel_width < 2:
        scale = scale[::2]
    shown = ticks.thinned(scale, grid.panel_width / (limits[1] - limits[0]))
    count = len(chart.series)
    row_height = max(ticks.height(rows) + 0.08, 0.14 * count + 0.16)
    frame = Frame(
        panel_height=max(1.0, row_height * len(rows)),
        x_ticks=shown,
        x_limits=limits,
        x_label=chart.figure_label,
        y_ticks=list(enumerate(rows)),
        y_limits=(len(rows) - 0.5, -0.5),
        y_label=chart.axis_label,
    )
    handles = {name: Line2D([], [], color=_colour(n), linewidth=6, alpha=0.6) for n, name in enumerate(chart.series)}
    figure, panels = new_sheet(chart, grid, frame, handles if count > 1 else {}, _marks(chart))
    thickness = 0.74 / count
    row_of = {tick: row for row, tick in enumerate(chart.ticks)}
    for (panel, series), points in grouped(chart.points, lambda point: (point.panel, point.series)).items():
        axes, number = panels[panel], chart.series.index(series)
        places = [row_of[point.tick] + (number - (count - 1) / 2) * thickness for point in points]
        half = 0.46 * thickness
        boxes = [
            [(0, at - half), (point.estimate.mean, at - half), (point.estimate.mean, at + half), (0, at + half)]
            for at, point in zip(places, points, strict=True)
        ]
        axes.add_collection(PolyCollection(boxes, facecolors=_colour(number), alpha=0.6, linewidths=0), autolim=False)
        intervals = [(at, point.estimate.interval) for at, point in zip(places, points, strict=True)]
        _segments(axes, [[(span.low, at), (span.high, at)] for at, span in intervals if span], _INK, linewidths=0.8)
        for name, dashes in _DASHES.items():
            levels = [(at, point.estimate.baselines.get(name)) for at, point in zip(places, points, strict=True)]
            marks = [[(x, at - 0.6 * thickness), (x, at + 0.6 * thickness)] for at, x in levels if x is not None]
            _segments(axes, marks, _INK, linewidths=1, linestyles=[dashes])
        _seeds(axes, places, points, 0.6 * thickness, _INK, upright=False)
    return figure


def _lines(chart: Chart) -> Figure:
    scale, limits = _scale(chart)
    grid = grid_for(chart, [text for _, text in scale], chart.figure_label)
    axis = ticks.axis({point.x: point.tick for point in chart.points}, grid.panel_width)
    place, room, margin = axis.places, axis.length, axis.margin
    frame = Frame(
        panel_height=_panel_height(grid.panel_width),
        x_ticks=axis.ticks,
        x_limits=(-margin, 1 + margin),
        x_label=chart.axis_label,
        y_ticks=scale,
        y_limits=limits,
        y_label=chart.figure_label,
    )
    count = len(chart.series)
    handles = {name: Line2D([], [], **_mean_style(number)) for number, name in enumerate(chart.series)}
    figure, panels = new_sheet(chart, grid, frame, handles if count > 1 else {}, _marks(chart))
    # Series stand a little apart, or those at 0% and 100% would hide each other.
    nearest = min(np.diff(list(place.values())), default=1.0)
    shift = min(0.035 / room, 0.4 * nearest / count, 1.6 * margin / count)
    for (panel, series), points in grouped(chart.points, lambda point: (point.panel, point.series)).items():
        axes, number = panels[panel], chart.series.index(series)
        points = sorted(points, key=lambda point: point.x)
        places = [place[point.x] + (number - (count - 1) / 2) * shift for point in points]
        style = _mean_style(number)
        if nearest * room < 0.06:
            style["markersize"] = 0
        axes.plot(places, [point.estimate.mean for point in points], clip_on=False, zorder=3, **style)
        intervals = [(at, point.estimate.interval) for at, point in zip(places, points, strict=True)]
        spans = [[(at, span.low), (at, span.high)] for at, span in intervals if span]
        _segments(axes, spans, _colour(number), linewidths=0.8, alpha=0.5)
        _seeds(axes, places, points, 0, _colour(number), upright=True)
    for panel, points in grouped(chart.points, lambda point: point.panel).items():
        _baselines(panels[panel], points, place, chart.series)
    return figure


def _baselines(axes: Axes, points: Sequence[Point], place: Mapping[float, float], series: Sequence[str]) -> None:
    """Each in the colour of its series, or once in black where all series have the same."""
    by_series = grouped(sorted(points, key=lambda point: point.x), lambda point: point.series)
    for name, dashes in _DASHES.items():
        lines = {
            _colour(series.index(label)): [(place[point.x], point.estimate.baselines.get(name)) for point in group]
            for label, group in by_series.items()
            if any(name in point.estimate.baselines for point in group)
        }
        if len(lines) == len(by_series) and len(set(map(tuple, lines.values()))) == 1:
            lines = {_INK: lines.popitem()[1]}
        for colour, line in lines.items():
            axes.plot(*np.array(line, float).T, linestyle=dashes, marker="_", color=colour, linewidth=0.9)


def _tracks(chart: Chart) -> Figure:
    scale, limits = _scale(chart)
    grid = grid_for(chart, [text for _, text in scale], chart.figure_label)
    last = max(track.steps[-1] for track in chart.tracks)
    steps = [step for step in MaxNLocator(5, steps=[1, 2, 5, 10], integer=True).tick_values(0, last) if step <= last]
    shown = ticks.thinned([(step, f"{step:,.0f}") for step in steps], grid.panel_width / (1.02 * last))
    frame = Frame(
        panel_height=_panel_height(grid.panel_width),
        x_ticks=shown,
        x_limits=(0, 1.02 * last),
        x_label=chart.axis_label,
        y_ticks=scale,
        y_limits=limits,
        y_label=chart.figure_label,
    )
    handles = {
        name: Line2D([], [], color=_colour(number), linestyle=_stroke(number))
        for number, name in enumerate(chart.series)
    }
    groups = grouped(chart.tracks, lambda track: (track.panel, track.series, track.is_validation))
    marks: dict[str, Artist] = {}
    if any(len(tracks) > 1 for tracks in groups.values()):
        marks["One seed"] = Line2D([], [], color=_INK, linewidth=0.6, alpha=0.5)
        marks["Mean"] = Line2D([], [], color=_INK)
    if any(track.is_validation for track in chart.tracks):
        marks["Validation"] = Line2D([], [], color=_INK, linestyle=":")
    if chart.stage_ends:
        marks["End of a stage"] = Line2D([], [], color="#aaaaaa", marker="|", markersize=9, linestyle="")
    figure, panels = new_sheet(chart, grid, frame, handles if len(handles) > 1 else {}, marks)
    for axes in panels.values():
        _segments(axes, [[(end, limit) for limit in limits] for end in chart.stage_ends], "#aaaaaa", linewidths=0.6)
    for (panel, series, is_validation), tracks in groups.items():
        number = chart.series.index(series)
        axes, colour = panels[panel], _colour(number)
        dashes = ":" if is_validation else _stroke(number)
        if len(tracks) > 1:
            seeds = [list(zip(track.steps, _scaled(chart, track.values), strict=True)) for track in tracks]
            _segments(axes, seeds, colour, linewidths=0.6, alpha=0.5, linestyles=[dashes])
            if lone := [seed[0] for seed in seeds if len(seed) == 1]:
                axes.plot(*zip(*lone, strict=True), color=colour, alpha=0.5, **_SEED)
        shared, means = _mean_track(tracks)
        axes.plot(
            shared,
            _scaled(chart, means),
            linestyle=dashes,
            marker="." if len(shared) < 8 else "",
            color=colour,
            zorder=3,
        )
    return figure


def _mean_track(tracks: Sequence[Track]) -> tuple[list[int], list[float]]:
    """At the steps that all seeds reached: some stop early."""
    by_step = [dict(zip(track.steps, track.values, strict=True)) for track in tracks]
    steps = [step for step in by_step[0] if all(step in values for values in by_step)]
    return steps, [float(np.mean([values[step] for values in by_step])) for step in steps]


def _scaled(chart: Chart, values: Sequence[float]) -> list[float]:
    """A log scale is drawn as the logarithms on a plain one, which is far quicker."""
    return [math.log10(max(value, 1e-8)) for value in values] if chart.scale == "log" else list(values)


def _scale(chart: Chart) -> tuple[list[tuple[float, str]], tuple[float, float]]:
    """The ticks and limits of the figure's axis: one for all panels."""
    if chart.scale == "share":
        return [(share, f"{share:.0%}") for share in (0, 0.25, 0.5, 0.75, 1)], (-0.03, 1.03)
    values = [value for track in chart.tracks for value in _scaled(chart, track.values)]
    for point in chart.points:
        values += [*point.estimate.values, *(point.estimate.interval or ())]
    values = [value for value in values if math.isfinite(value)]
    if chart.scale == "log":
        return _log_scale(min(values, default=0), max(values, default=0))
    levels = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(0, max([*values, 0.01]))
    return [(level, f"{level:g}") for level in levels], (-0.03 * levels[-1], 1.03 * levels[-1])


def _log_scale(least: float, most: float) -> tuple[list[tuple[float, str]], tuple[float, float]]:
    """For logarithms. The ticks are powers of ten, with twos and fives where the range is short."""
    margin = max(0.04 * (most - least), (0.8 - (most - least)) / 2)
    low, high = least - margin, most + margin
    powers = range(math.floor(high), math.floor(low) - 1, -math.ceil((high - low) / 6))
    levels = [digit * 10.0**power for power in powers for digit in ((1, 2, 5) if high - low < 2 else (1,))]
    return [(math.log10(level), f"{level:g}") for level in levels if low <= math.log10(level) <= high], (low, high)


def _panel_height(panel_width: float) -> float:
    return min(2.4, max(1.35, 0.7 * panel_width))


def _colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def _stroke(number: int) -> Any:
    """Tracks have no markers, so where the colours begin again, the stroke tells them apart."""
    return _STROKES[number // len(_COLOURS) % len(_STROKES)]


def _mean_style(number: int) -> dict[str, Any]:
    marker = _MARKERS[number % len(_MARKERS)]
    return {"color": _colour(number), "linewidth": 1.3, "marker": marker, "markersize": 4, "markerfacecolor": "white"}


def _segments(axes: Axes, segments: Sequence[Sequence[tuple[float, float]]], colour: str, **style: Any) -> None:
    if segments:
        axes.add_collection(LineCollection(segments, colors=colour, **style), autolim=False)


def _seeds(
    axes: Axes, places: Sequence[float], points: Sequence[Point], spread: float, colour: str, *, upright: bool
) -> None:
    """A dot for each of several seeds, and a cross for any that did not learn."""
    marks: dict[bool, list[tuple[float, float]]] = {True: [], False: []}
    for at, point in zip(places, points, strict=True):
        values = point.estimate.values
        for number, (value, learned) in enumerate(zip(values, point.estimate.learned, strict=True)):
            beside = at + spread * ((number + 0.5) / len(values) - 0.5)
            if len(values) > 1 or not learned:
                marks[learned].append((beside, value) if upright else (value, beside))
    for learned, spots in marks.items():
        if spots:
            style = _SEED if learned else _UNLEARNED
            axes.plot(*zip(*spots, strict=True), color=colour, alpha=0.8, clip_on=False, zorder=4, **style)


def _marks(chart: Chart) -> dict[str, Artist]:
    """The legend of all that is no series."""
    estimates = [point.estimate for point in chart.points]
    marks: dict[str, Artist] = {}
    if any(len(estimate.values) > 1 and any(estimate.learned) for estimate in estimates):
        marks["One seed"] = Line2D([], [], color=_INK, **_SEED)
    if not all(all(estimate.learned) for estimate in estimates):
        marks["Did not learn"] = Line2D([], [], color=_INK, **_UNLEARNED)
    if any(estimate.interval for estimate in estimates):
        upright: dict[str, Any] = {"marker": "|", "markersize": 9, "markeredgewidth": 0.8, "linestyle": ""}
        marks["95% interval"] = Line2D([], [], color=_INK, linewidth=0.8, **(upright if chart.kind == "lines" else {}))
    for name in distinct(name for estimate in estimates for name in estimate.baselines):
        marks[name] = Line2D([], [], color=_INK, linewidth=0.9, linestyle=_DASHES[name])
    return marks
