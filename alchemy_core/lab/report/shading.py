"""Shading the depths, lengths or values of a tag that a plot's models were trained on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from alchemy_core.evaluate import Chart
from alchemy_core.lab.planning.swept_values import number_in

_NAMES = {True: "Trained on", False: "Trained on by some, or without labels"}


@dataclass
class _Band:
    """A run of trained values without a gap."""

    first: float
    last: float
    is_fully_trained: bool
    """Whether all models were trained on them, with true labels."""


def trained_places(chart: Chart) -> dict[float, str]:
    """The trained values with their ticks. The axis has them too, so that they show where no test lies among them."""
    ticks: set[str] = set()
    for panel in chart.panels:
        ticks.update(chart.trained_on(panel))

    places = {}
    for tick in sorted(ticks):
        value = number_in(tick)
        if value is not None:
            places[value] = tick
    return places


def shade_range(axes: Axes, trained_on: Mapping[str, bool], place: Mapping[float, float]) -> None:
    """Shade the trained values of a line plot. `place` says where each value lies on the axis.

    A band reaches half a step beyond its values, so that a gap in them shows even if nothing was tested there.
    """
    values = sorted(place)
    are_whole = all(value == int(value) for value in values)
    step = 1 if are_whole else min(np.diff(values), default=1)

    left, right = axes.get_xlim()
    known_values = [values[0] - step / 2, *values, values[-1] + step / 2]
    known_places = [left, *(place[value] for value in values), right]
    for band in _bands(trained_on, step):
        start, end = np.interp([band.first - step / 2, band.last + step / 2], known_values, known_places)
        axes.axvspan(start, end, **_style(band.is_fully_trained))


def shade_rows(axes: Axes, trained_on: Mapping[str, bool], ticks: Sequence[str]) -> None:
    """Shade the trained rows of a bar plot."""
    for row, tick in enumerate(ticks):
        if tick in trained_on:
            axes.axhspan(row - 0.5, row + 0.5, **_style(trained_on[tick]))


def legend(chart: Chart) -> dict[str, Artist]:
    """An entry for each kind of shading that the chart has."""
    kinds: set[bool] = set()
    for panel in chart.panels:
        kinds.update(chart.trained_on(panel).values())
    return {name: Patch(**_style(kind)) for kind, name in _NAMES.items() if kind in kinds}


def _bands(trained_on: Mapping[str, bool], step: float) -> list[_Band]:
    trained = []
    for tick, is_fully_trained in trained_on.items():
        value = number_in(tick)
        if value is not None:
            trained.append((value, is_fully_trained))

    bands: list[_Band] = []
    for value, is_fully_trained in sorted(trained):
        is_next_value = bands and round(value / step) == round(bands[-1].last / step) + 1
        if is_next_value and bands[-1].is_fully_trained == is_fully_trained:
            bands[-1].last = value
        else:
            bands.append(_Band(value, value, is_fully_trained))
    return bands


def _style(is_fully_trained: bool) -> dict[str, Any]:
    behind = {"linewidth": 0, "zorder": 0}
    if is_fully_trained:
        return {**behind, "facecolor": "#ececec"}
    return {**behind, "facecolor": "none", "edgecolor": "#dcdcdc", "hatch": "////"}
