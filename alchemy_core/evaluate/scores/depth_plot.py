"""The plot of `score --report`: accuracy by depth, as SVG."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from itertools import cycle

import numpy as np

from alchemy_core.evaluate.scores.baselines import best_baseline
from alchemy_core.evaluate.scores.horizon import expected_accuracy
from alchemy_core.evaluate.scores.results import Results, Scores
from alchemy_core.utils.wording import percent

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6b4c9a", "#555555", "#8c564b")
"""The first six are Okabe and Ito's, which stay apart for colour-blind readers."""
_WIDTH = 860
_HEIGHT = 430
_LEFT = 64
_RIGHT = 836
_TOP = 14
_BOTTOM = 378
_DOTTED = 'stroke="#444" stroke-width="2" stroke-dasharray="2 4"'
_DASHED = 'stroke-width="2" stroke-dasharray="7 5"'
_ROUND_NUMBERS = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000)
_MOST_TICKS = 20
_POINTS_OF_A_CURVE = 120
_MOST_LARGE_POINTS = 40


@dataclass(frozen=True)
class _DepthAxis:
    """Depths across the plot, on a logarithmic scale where they span more than a factor of 20."""

    low: int
    high: int

    @property
    def is_logarithmic(self) -> bool:
        return self.high > 20 * self.low

    def x(self, depth: float) -> float:
        scale = math.log if self.is_logarithmic else float
        span = scale(self.high) - scale(self.low)
        share = (scale(depth) - scale(self.low)) / span if span else 0.5
        return round(_LEFT + 20 + share * (_RIGHT - _LEFT - 40), 1)

    def ticks(self) -> list[int]:
        if self.is_logarithmic:
            return [tick for tick in _ROUND_NUMBERS if self.low <= tick <= self.high]
        step = next(step for step in _ROUND_NUMBERS if (self.high - self.low) / step <= _MOST_TICKS)
        return [tick for tick in range(self.low, self.high + 1) if tick % step == 0]


def _y(share: float) -> float:
    return round(_BOTTOM - share * (_BOTTOM - _TOP), 1)


def depth_plot(models: Sequence[Results], shallowest: int, deepest: int) -> str:
    """An `<svg>` element with each model's accuracies, in its colour."""
    axis = _DepthAxis(shallowest, deepest)
    shapes = [f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="Accuracy by depth">', *_frame(axis)]
    for number, (results, colour) in enumerate(zip(models, cycle(COLOURS))):
        shift = 4 * (number - (len(models) - 1) / 2)  # so that the intervals of one depth stand side by side
        groups = {int(depth): group for depth, group in results["by_depth"].items()}
        shapes.append(f'<g stroke="{colour}" fill="{colour}">')
        shapes += _baseline(groups, axis)
        shapes.append(_trend(results, groups, axis, shift))
        shapes += _points(groups, axis, shift)
        shapes.append("</g>")
    shapes.append("</svg>")
    return "\n".join(shapes)


def _frame(axis: _DepthAxis) -> Iterator[str]:
    """The grid, the ticks and the titles of both axes."""
    for share in (0, 0.2, 0.5, 0.8, 1):
        colour = "#999" if share in (0.5, 0.8) else "#e4e4e4"
        yield f'<path d="M{_LEFT} {_y(share)}H{_RIGHT}" stroke="{colour}"/>'
        yield f'<text x="{_LEFT - 8}" y="{_y(share) + 5}" text-anchor="end">{share:.0%}</text>'
    for tick in axis.ticks():
        yield f'<path d="M{axis.x(tick)} {_BOTTOM}v6" stroke="#999"/>'
        yield f'<text x="{axis.x(tick)}" y="{_BOTTOM + 22}" text-anchor="middle">{tick}</text>'

    title = "depth, in steps (logarithmic)" if axis.is_logarithmic else "depth, in steps"
    yield f'<text x="{(_LEFT + _RIGHT) / 2}" y="{_HEIGHT - 6}" text-anchor="middle">{title}</text>'
    yield f'<text transform="translate(14 {_y(0.5)}) rotate(-90)" text-anchor="middle">accuracy</text>'


def _baseline(groups: Mapping[int, Scores], axis: _DepthAxis) -> Iterator[str]:
    """The dotted line through the highest baseline at each depth."""
    shares = {}
    for depth, group in groups.items():
        if best := best_baseline(group):
            shares[depth] = best.share
    yield _line(list(shares.items()), axis, _DOTTED)

    if len(shares) == 1:  # a line through one point cannot be seen
        depth, share = shares.popitem()
        yield f'<path d="M{axis.x(depth) - 40} {_y(share)}h80" {_DOTTED}/>'


def _trend(results: Results, groups: Mapping[int, Scores], axis: _DepthAxis, shift: float) -> str:
    """The curve of a constant error rate where it fits, and otherwise a faint line through the points."""
    horizon = results["horizon"]
    if not horizon or not horizon["step_error_fits"]:
        accuracies = [(depth, group["accuracy"]) for depth, group in groups.items()]
        return _line(accuracies, axis, 'opacity="0.5"', shift)

    depths = list(groups)
    guessing = [group["guessing"] or 0 for group in groups.values()]
    curve = []
    for depth in np.geomspace(depths[0], depths[-1], _POINTS_OF_A_CURVE).tolist():
        floor = float(np.interp(depth, depths, guessing))
        curve.append((depth, float(expected_accuracy(depth, horizon["step_error"] or 0, floor))))
    return _line(curve, axis, _DASHED)


def _points(groups: Mapping[int, Scores], axis: _DepthAxis, shift: float) -> Iterator[str]:
    """Each accuracy, on the bar of its interval."""
    is_dense = len(groups) > _MOST_LARGE_POINTS
    opacity = 0.15 if is_dense else 0.6
    radius = 2 if is_dense else 4
    for depth, group in groups.items():
        x = axis.x(depth) + shift
        low, high = group["accuracy_interval"]
        tip = f"<title>depth {depth}: {escape(percent(group['accuracy']))}</title>"
        yield f'<path d="M{x} {_y(low)}V{_y(high)}" opacity="{opacity}"/>'
        yield f'<circle cx="{x}" cy="{_y(group["accuracy"])}" r="{radius}">{tip}</circle>'


def _line(points: Sequence[tuple[float, float]], axis: _DepthAxis, style: str, shift: float = 0) -> str:
    """A line through points, each of which is a depth and a share."""
    coordinates = " ".join(f"{axis.x(depth) + shift},{_y(share)}" for depth, share in points)
    return f'<polyline points="{coordinates}" fill="none" {style}/>'
