"""Shading the depths, lengths or values of a tag that a plot's models were trained on."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from alchemy_core.evaluate.report.chart import Chart
from alchemy_core.evaluate.report.drawing import styles
from alchemy_core.evaluate.report.drawing.sketch import Sketch, Spot

_NUMBER = re.compile(r"[-+]?(0|[1-9]\d{0,30})(\.\d+)?([eE][-+]?\d\d?)?")
"""`010` is no number, but an atom."""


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
    return {float(tick): tick for tick in sorted(ticks) if _NUMBER.fullmatch(tick)}


def shade_ranges(sketch: Sketch, place: Mapping[float, float]) -> None:
    """Shade the trained values of a line plot. `place` says where each value lies on the axis.

    A band reaches half a step beyond its values, so that a gap in them shows even if nothing was tested there.
    """
    values = sorted(place)
    are_whole = all(value == int(value) for value in values)
    step = 1 if are_whole else min(np.diff(values), default=1)

    known_values = [values[0] - step / 2, *values, values[-1] + step / 2]
    known_places = [sketch.across.start, *(place[value] for value in values), sketch.across.end]
    for panel in sketch.chart.panels:
        for band in _bands(sketch.chart.trained_on(panel), step):
            left, right = np.interp([band.first - step / 2, band.last + step / 2], known_values, known_places).tolist()
            _shade(sketch, panel, (left, sketch.up.start), (right, sketch.up.end), band.is_fully_trained)


def shade_rows(sketch: Sketch) -> None:
    """Shade the trained rows of a bar plot."""
    ticks = sketch.chart.ticks
    across = sketch.across
    for panel in sketch.chart.panels:
        trained_on = sketch.chart.trained_on(panel)
        for row, tick in enumerate(ticks):
            if tick in trained_on:
                _shade(sketch, panel, (across.start, row + 0.5), (across.end, row - 0.5), trained_on[tick])


def _shade(sketch: Sketch, panel: str, bottom_left: Spot, top_right: Spot, is_fully_trained: bool) -> None:
    if is_fully_trained:
        sketch.add("rect", panel, styles.TRAINED, bottom_left, top_right)
        sketch.meanings["Trained on"] = styles.TRAINED
    else:
        sketch.hatch(panel, bottom_left, top_right)
        sketch.meanings["Trained on by some, or without labels"] = styles.HATCHED


def _bands(trained_on: Mapping[str, bool], step: float) -> list[_Band]:
    trained = [(float(tick), is_full) for tick, is_full in trained_on.items() if _NUMBER.fullmatch(tick)]
    bands: list[_Band] = []
    for value, is_fully_trained in sorted(trained):
        is_next_value = bands and round(value / step) == round(bands[-1].last / step) + 1
        if is_next_value and bands[-1].is_fully_trained == is_fully_trained:
            bands[-1].last = value
        else:
            bands.append(_Band(value, value, is_fully_trained))
    return bands
