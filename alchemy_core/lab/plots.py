"""The figures of an experiment. Each shows every seed, beside the mean."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullFormatter, PercentFormatter

from alchemy_core.lab.results import Cell, Experiment, Outcome

STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a $ in a user's name is a $
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "pdf.fonttype": 42,
    "svg.hashsalt": "alchemy",
}
_COLOURS = "#0072b2 #d55e00 #009e73 #cc79a7 #e69f00 #56b4e9 #6b4c9a #777777 #8c564b #b5b500".split()  # noqa: SIM905
_TITLES = {
    "exact_match": "Exact match, full output",
    "answer_exact_match": "Exact match, answer",
    "edit_distance": "Edit distance, full output",
}


def figures(experiment: Experiment) -> dict[str, Figure]:
    cells = experiment.cells
    numeric = [key for key in cells[0].first.swept if _is_axis({cell.first.swept[key] for cell in cells})]
    plots = {column: _curves(cells, column, numeric[0]) if numeric else _bars(cells, column) for column in _TITLES}
    return plots | {"loss": _losses(experiment.outcomes)}


def _is_axis(values: set[str]) -> bool:
    try:
        return len({float(value) for value in values}) > 2
    except ValueError:
        return False


def _grouped(items: Sequence[Any], key: Callable[[Any], str]) -> dict[str, list[Any]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def _colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def _bars(cells: list[Cell], column: str) -> Figure:
    splits, series = (list(_grouped(cells, lambda cell: cell.split)), _grouped(cells, lambda cell: cell.first.label()))
    figure = Figure((min(14, max(6.5, 0.3 * len(cells) + 2)), 4), layout="constrained")
    axes, width = figure.subplots(), 0.8 / len(series)
    for number, own in enumerate(series.values()):
        for cell in own:
            x = splits.index(cell.split) - 0.4 + (number + 0.5) * width
            axes.bar(x, cell.mean(column), 0.92 * width, color=_colour(number), alpha=0.45)
            _seeds(axes, x + width / 2 * np.linspace(-1, 1, len(cell.outcomes) + 2)[1:-1], cell, column, number)
            if (baseline := _baseline(cell, column)) is not None:
                axes.hlines(baseline, x - width / 2, x + width / 2, "black", "dashed", linewidth=1, clip_on=False)
    axes.set_xticks(range(len(splits)), splits, rotation=30 if len(splits) > 7 else 0)
    return _finish(figure, [axes], column, list(series), cells)


def _curves(cells: list[Cell], column: str, key: str) -> Figure:
    by_chains = "chains" in key.split(".") and len({cell.first.row["train_chains"] for cell in cells}) > 2

    def x_of(cell: Cell) -> float:
        return float(cell.first.row["train_chains"] if by_chains else cell.first.swept[key])

    several = len(cells[0].first.swept) > 1
    panels = _grouped(cells, lambda cell: cell.split if several else "")
    name: Callable[[Cell], str] = (lambda cell: cell.first.label(without=key)) if several else (lambda cell: cell.split)
    names, across = list(_grouped(cells, name)), min(3, len(panels))
    down = math.ceil(len(panels) / across)
    figure = Figure((max(6.5, 4 * across), 1 + 3 * down), layout="constrained")
    grid = [figure.add_subplot(down, across, number + 1) for number in range(len(panels))]
    for axes, (title, panel) in zip(grid, panels.items(), strict=True):
        for label, own in _grouped(panel, name).items():
            number, own = names.index(label), sorted(own, key=x_of)
            xs, colour = [x_of(cell) for cell in own], _colour(names.index(label))
            axes.plot(xs, [cell.mean(column) for cell in own], color=colour)
            low, high = ([extreme(cell.values(column)) for cell in own] for extreme in (min, max))
            axes.fill_between(xs, low, high, color=colour, alpha=0.15, linewidth=0)
            for x, cell in zip(xs, own, strict=True):
                _seeds(axes, np.full(len(cell.outcomes), x), cell, column, number)
            axes.plot(xs, np.array([_baseline(cell, column) for cell in own], float), "--", color=colour, linewidth=1)
        xs = sorted({x_of(cell) for cell in panel})
        if xs[0] > 0 and xs[-1] / xs[0] > 15:
            axes.set_xscale("log")
            axes.xaxis.set_minor_formatter(NullFormatter())
        axes.set_xticks(xs, [f"{x:g}" for x in xs])
        axes.set(title=title, xlabel="training chains" if by_chains else key.removeprefix("splits."))
    return _finish(figure, grid, column, names, cells)


def _baseline(cell: Cell, column: str) -> float | None:
    """Replaying a seen chain is the task itself, so there it is no baseline."""
    if "exact_match" not in column or cell.first.row["scenario"] == "ID":
        return None
    return cell.mean(column.replace("exact_match", "replay_baseline"))


def _seeds(axes: Axes, xs: Any, cell: Cell, column: str, number: int) -> None:
    for x, own in zip(xs, cell.outcomes, strict=True):
        marker = "o" if own.row["learned"] else "x"
        axes.plot(
            x, own.row[column], marker, color=_colour(number), markersize=3.5 if marker == "o" else 5, clip_on=False
        )


def _finish(figure: Figure, grid: Sequence[Axes], column: str, names: list[str], cells: list[Cell]) -> Figure:
    extras = {"one seed": Line2D([], [], color="black", marker="o", markersize=3.5, linestyle="")}
    if any(cell.unlearned for cell in cells):
        extras["did not learn its training records"] = Line2D([], [], color="black", marker="x", linestyle="")
    for axes in grid:
        axes.set_ylim(bottom=0)
        if "exact_match" in column:
            axes.set_ylim(-0.02, 1.03)
            axes.yaxis.set_major_formatter(PercentFormatter(1))
    if any(_baseline(cell, column) is not None for cell in cells):
        extras["replay baseline"] = Line2D([], [], color="black", linestyle="--", linewidth=1)
    grid[0].set_ylabel(_TITLES[column])
    return _with_legend(figure, names, extras)


def _losses(outcomes: list[Outcome]) -> Figure:
    figure = Figure((6.5, 4), layout="constrained")
    axes = figure.subplots()
    runs = {own.last.path: own for own in reversed(outcomes)}
    series = _grouped([own for own in outcomes if runs[own.last.path] is own], lambda own: own.label())
    extras = {}
    for number, own in enumerate(series.values()):
        for history in (outcome.record["history"] for outcome in own):
            for name, style in (("loss", ".-" if len(history) < 5 else "-"), ("validation_loss", ":")):
                if name in history[0]:
                    points = [check["step"] for check in history], [check[name] for check in history]
                    axes.plot(*points, style, color=_colour(number), linewidth=1)
            if "validation_loss" in history[0]:
                extras["validation"] = Line2D([], [], color="black", linestyle=":")
    axes.set(xlabel="step", ylabel="Training loss, for each seed", yscale="log")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter(NullFormatter())
    return _with_legend(figure, list(series) if len(series) > 1 else [], extras)


def _with_legend(figure: Figure, names: list[str], extras: dict[str, Line2D]) -> Figure:
    handles = {name: Line2D([], [], color=_colour(n), linewidth=4) for n, name in enumerate(names) if name} | extras
    if handles:
        across = max(1, min(len(handles), int(11 * figure.get_figwidth()) // (max(map(len, handles)) + 7)))
        figure.set_figheight(figure.get_figheight() + 0.22 * (math.ceil(len(handles) / across) - 1))
        figure.legend(handles.values(), handles, loc="outside lower center", ncols=across, frameon=False)
    return figure
