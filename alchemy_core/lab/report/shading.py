"""Shading the depths, lengths or values of a tag that a plot's models were trained on."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from alchemy_core.lab.report.chart import Chart
from alchemy_core.lab.results.columns import number_in

_NAMES = {True: "Trained on", False: "Trained on by some, or without labels"}


def trained_places(chart: Chart) -> dict[float, str]:
    """The axis has these too, so that the trained range shows where no test lies in it."""
    ticks = {tick for panel in chart.panels for tick in chart.trained_on(panel)}
    return {x: tick for tick in sorted(ticks) if (x := number_in(tick)) is not None}


def shade_range(axes: Axes, trained_on: Mapping[str, bool], place: Mapping[float, float]) -> None:
    """A band reaches half a step beyond its values, so that a gap in them shows even if nothing was tested there."""
    values = sorted(place)
    (left, right) = axes.get_xlim()
    step = 1 if all(value == int(value) for value in values) else min(np.diff(values), default=1)
    known = [values[0] - step / 2, *values, values[-1] + step / 2]
    spots = [left, *map(place.__getitem__, values), right]
    trained = sorted((x, is_whole) for tick, is_whole in trained_on.items() if (x := number_in(tick)) is not None)
    for (_, is_whole), band in groupby(
        enumerate(trained), lambda item: (round(item[1][0] / step) - item[0], item[1][1])
    ):
        xs = [x for _, (x, _) in band]
        start, end = np.interp([xs[0] - step / 2, xs[-1] + step / 2], known, spots)
        axes.axvspan(start, end, **_style(is_whole))


def shade_rows(axes: Axes, trained_on: Mapping[str, bool], ticks: Sequence[str]) -> None:
    for row, tick in enumerate(ticks):
        if tick in trained_on:
            axes.axhspan(row - 0.5, row + 0.5, **_style(trained_on[tick]))


def legend(chart: Chart) -> dict[str, Artist]:
    found = {is_whole for panel in chart.panels for is_whole in chart.trained_on(panel).values()}
    return {name: Patch(**_style(is_whole)) for is_whole, name in _NAMES.items() if is_whole in found}


def _style(is_whole: bool) -> dict[str, Any]:
    hatched = {"facecolor": "none", "edgecolor": "#dcdcdc", "hatch": "////"}
    return {"linewidth": 0, "zorder": 0, **({"facecolor": "#ececec"} if is_whole else hatched)}
