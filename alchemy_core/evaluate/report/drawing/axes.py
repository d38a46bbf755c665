"""The axes of a plot: where their values lie, and which of them have a tick."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise, product

import numpy as np

from alchemy_core.evaluate.report.chart import Chart
from alchemy_core.evaluate.report.drawing import text
from alchemy_core.evaluate.report.drawing.sketch import Axis

LEAST_ON_A_LOG_SCALE = 1e-8
_MARGIN = 0.04
_GAP = 5
_MOST_EVENLY = 10
_MOST_LOG_TICKS = 9
_ROUND_STEPS = [digit * 10**power for power, digit in product(range(12), (1, 2, 5))]

Labels = Mapping[float, Sequence[str]]
"""The lines of the label at each place."""


def figure_axis(chart: Chart, length: float, *, is_upright: bool) -> Axis:
    """The axis of the figure that the chart shows."""
    title = chart.figure_label
    if chart.scale == "share":
        parts = 4 if is_upright or length > 140 else 2
        ticks = {part / parts: [f"{part / parts:.0%}"] for part in range(parts + 1)}
        return Axis(title, -_MARGIN, 1 + _MARGIN, length, ticks, has_grid=True)

    values = chart.values
    if chart.kind != "tracks":  # the others draw intervals too
        for point in chart.points:
            values += point.estimate.interval or ()
    values = list(filter(math.isfinite, values)) or [1]

    if chart.scale == "log":
        low = max(min(values), LEAST_ON_A_LOG_SCALE) / 1.2
        high = max(*values, LEAST_ON_A_LOG_SCALE) * 1.2
        return Axis(title, low, high, length, _log_ticks(low, high), is_log=True, has_grid=True)

    low = min(0, *values)
    high = max(0, *values)
    if low == high:
        high = 0.01
    margin = _MARGIN * (high - low)
    return Axis(title, low - margin, high + margin, length, has_grid=True)


def _log_ticks(low: float, high: float) -> Labels:
    """The fewest kinds of round numbers that give three ticks."""
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)))
    for digits in ((1,), (1, 2, 5), (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8)):
        values = [digit * 10.0**power for power, digit in product(powers, digits)]
        ticks = [value for value in values if low <= value <= high]
        if len(ticks) >= 3:
            break
    every = len(ticks) // _MOST_LOG_TICKS + 1
    return {value: [f"{value:g}"] for value in ticks[::every]}


def step_axis(chart: Chart, length: float) -> Axis:
    """The axis of the training steps, from 0."""
    last = max(1, *(int(point.x) for point in chart.points))
    label_room = text.width([f"{last:,}"]) + _GAP
    least_step = last * max(1 / 6, label_room / length)
    step = next(step for step in _ROUND_STEPS if step >= least_step)
    ticks = {float(tick): [f"{tick:,}"] for tick in range(0, last + 1, step)}
    return Axis(chart.axis_label, 0, 1.02 * last, length, ticks)


def places(labels: Labels, room: float) -> dict[float, float]:
    """Where each value lies on an axis, from 0 to 1.

    A few values whose labels would touch, such as 0, 0.01 and 0.3, are spaced evenly.
    """
    values = sorted(labels)
    if len(values) == 1:
        return {values[0]: 0.5}

    scaled = [math.log(value) for value in values] if _suits_a_log_scale(values) else values
    spots = [(value - scaled[0]) / (scaled[-1] - scaled[0]) for value in scaled]
    ticks = {spot: labels[value] for spot, value in zip(spots, values, strict=True)}
    if len(values) <= _MOST_EVENLY and len(with_room(ticks, room)) < len(values):
        spots = [number / (len(values) - 1) for number in range(len(values))]
    return dict(zip(values, spots, strict=True))


def between(place: Mapping[float, float], values: Sequence[float]) -> list[float]:
    """Where values lie that are between those with a place."""
    known = list(place)
    if len(known) > 1 and _suits_a_log_scale(known):
        known = list(map(math.log, known))
        values = list(map(math.log, values))
    return [float(spot) for spot in np.interp(values, known, list(place.values()))]


def _suits_a_log_scale(values: Sequence[float]) -> bool:
    """Whether sorted values grow by about one factor, or span a wide range and crowd at its low end."""
    if values[0] <= 0:
        return False
    factors = {round(larger / smaller, 6) for smaller, larger in pairwise(values)}
    is_steady = len(factors) == 1 or 2 <= min(factors) <= max(factors) < 1.3 * min(factors)

    is_wide = values[-1] / values[0] > 15
    is_crowded_at_low_end = values[len(values) // 2] < 0.4 * values[-1]
    return is_steady or (is_wide and is_crowded_at_low_end)


def ticks_at(place: Mapping[float, float], labels: Labels, room: float) -> Labels:
    """The ticks of an axis from 0 to 1. Of a long run of whole numbers, they are the round ones that have room."""
    ticks = {spot: labels[value] for value, spot in place.items()}
    if all(larger - smaller == 1 for smaller, larger in pairwise(place)):
        for step in _ROUND_STEPS:
            round_ones = {spot: labels[value] for value, spot in place.items() if value % step == 0}
            if len(round_ones) > 1 and with_room(round_ones, room) == round_ones:
                return round_ones
    return with_room(ticks, room)


def with_room(ticks: Labels, unit: float) -> Labels:
    """The ticks whose labels do not touch, taken in their order. `unit` is the length of 1 on the axis."""
    kept: dict[float, Sequence[str]] = {}
    for spot, label in ticks.items():
        if kept:
            last = next(reversed(kept))
            needed = (text.width(kept[last]) + text.width(label)) / 2 + _GAP
            if abs(spot - last) * unit < needed:
                continue
        kept[spot] = label
    return kept
