"""The depth at which a model breaks: where its accuracy falls below 80% and 50%, and its error for each step."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from alchemy_core.evaluate.scores.bleu import Floats
from alchemy_core.utils.wording import percent

_HALF_CHI_SQUARED_95 = 3.841458820694124 / 2
_ERRORS = np.concatenate([[0], 1 / (1 + np.exp(np.linspace(16, -16, 8001))), [1]])
"""The errors for each step that are tried: within 0.4% of each other."""


@dataclass(frozen=True)
class AtDepth:
    depth: int
    records: float
    """How many independent trials the accuracy rests on."""
    accuracy: float
    guessing: float | None


class Crossing(TypedDict):
    """The first depth with an accuracy below a threshold. None stands for beyond the deepest tried."""

    depth: int | None
    interval: list[int | None]


class Horizon(TypedDict):
    shallowest: int
    deepest: int
    below_80: Crossing
    below_50: Crossing
    step_error: float | None
    """None where the chance of a guess is unknown, since the fit needs it."""
    step_error_interval: list[float] | None
    step_error_fits: bool
    """False where one error for every step does not describe the accuracies, as when they fall off a cliff."""


def horizon_of(points: Sequence[AtDepth]) -> Horizon | None:
    """From the accuracy at each depth, shallowest first. None for fewer than two depths."""
    if len(points) < 2:
        return None
    error = None
    interval = None
    if all(point.guessing is not None for point in points):
        error, interval = _step_error(points)
    return Horizon(
        shallowest=points[0].depth,
        deepest=points[-1].depth,
        below_80=_crossing(points, 0.8),
        below_50=_crossing(points, 0.5),
        step_error=error,
        step_error_interval=interval,
        step_error_fits=error is not None and _fits(points, error),
    )


def expected_accuracy(depth: float, error: float | Floats, guessing: float) -> Floats:
    """If each step fails with the chance `error`, and the answer after a failure is as good as a guess."""
    return np.asarray(guessing + (1 - guessing) * (1 - error) ** depth)


def _log_likelihood(points: Sequence[AtDepth], chances: Floats) -> Floats:
    """`chances` has the chance of a right answer at each depth, or a row of them for each hypothesis."""
    chances = chances.clip(1e-300, 1 - 1e-16)
    records, accuracies = np.array([(point.records, point.accuracy) for point in points]).T
    return np.asarray((records * (accuracies * np.log(chances) + (1 - accuracies) * np.log1p(-chances))).sum(axis=-1))


def _step_error(points: Sequence[AtDepth]) -> tuple[float, list[float]]:
    """The most likely error, and the range of those that a likelihood-ratio test accepts."""
    likelihoods = np.zeros(len(_ERRORS))
    for point in points:
        likelihoods += _log_likelihood([point], expected_accuracy(point.depth, _ERRORS, point.guessing or 0)[:, None])
    accepted = _ERRORS[likelihoods >= likelihoods.max() - _HALF_CHI_SQUARED_95]
    return float(_ERRORS[likelihoods.argmax()]), [float(accepted[0]), float(accepted[-1])]


def _fits(points: Sequence[AtDepth], error: float) -> bool:
    """Pearson's test at about 1%. The added quarter keeps one lucky guess from deciding it."""
    statistic = 0.0
    for point in points:
        chance = float(expected_accuracy(point.depth, error, point.guessing or 0))
        statistic += (point.records * (point.accuracy - chance)) ** 2 / (point.records * chance * (1 - chance) + 0.25)
    freedom = len(points) - 1
    spread = 2 / (9 * freedom)
    return statistic <= freedom * (1 - spread + 2.326 * math.sqrt(spread)) ** 3  # Wilson and Hilferty's quantile


def _never_rising(points: Sequence[AtDepth]) -> list[float]:
    """The nearest accuracies that never rise with depth: neighbours that do are pooled."""
    pools: list[tuple[float, float, int]] = []
    for point in points:
        right = point.accuracy * point.records
        records = point.records
        size = 1
        while pools and pools[-1][0] * records < right * pools[-1][1]:
            earlier = pools.pop()
            right = right + earlier[0]
            records = records + earlier[1]
            size = size + earlier[2]
        pools.append((right, records, size))
    return [round(right / records, 12) for right, records, size in pools for _ in range(size)]


def _crossing(points: Sequence[AtDepth], threshold: float) -> Crossing:
    """Assumes only that accuracy does not rise with depth, so that it is as true of a cliff as of a slope."""
    accuracies = _never_rising(points)
    above = sum(accuracy >= threshold for accuracy in accuracies)
    depth: int | None = None
    if above == 0:
        depth = points[0].depth
    elif above < len(points):
        share = (accuracies[above - 1] - threshold) / (accuracies[above - 1] - accuracies[above])
        depth = points[above - 1].depth + int(share * (points[above].depth - points[above - 1].depth)) + 1
    likelihoods = [_likelihood_of_cut(points, cut, threshold) for cut in range(len(points) + 1)]
    cuts = np.flatnonzero(np.array(likelihoods) >= max(likelihoods) - _HALF_CHI_SQUARED_95)
    low = points[cuts[0] - 1].depth + 1 if cuts[0] else min(1, points[0].depth)
    return Crossing(depth=depth, interval=[low, points[cuts[-1]].depth if cuts[-1] < len(points) else None])


def _likelihood_of_cut(points: Sequence[AtDepth], cut: int, threshold: float) -> float:
    """At best, if the first `cut` depths are at or above the threshold and the others below."""
    above = np.maximum(_never_rising(points[:cut]), threshold)
    below = np.minimum(_never_rising(points[cut:]), threshold)
    return float(_log_likelihood(points, np.concatenate([above, below])))


def describe_crossing(horizon: Horizon, crossing: Crossing, over: str = "depth") -> str:
    """`at depth 12 (95% interval 9 to 16)`, or why there is no such depth."""
    low, high = crossing["interval"]
    least = horizon["shallowest"]
    most = horizon["deepest"]
    end = f"beyond {most}" if high is None else high
    if crossing["depth"] is None:
        doubt = f" (perhaps from {low})" if low is not None and low <= most else ""
        return f"not up to {over} {most}, the largest tested{doubt}"
    if crossing["depth"] == least:
        doubt = "" if high == least else f" (the 95% interval reaches {end})"
        return f"already at {over} {least}, the smallest tested{doubt}"
    return f"at {over} {crossing['depth']} (95% interval {low} to {end})"


def describe_step_error(horizon: Horizon) -> str:
    if horizon["step_error_interval"] is None:
        return "unknown, as the task does not give the chance of a guess"
    interval = " to ".join(map(percent, horizon["step_error_interval"]))
    fitted = f"{percent(horizon['step_error'])} (95% interval {interval})"
    return fitted if horizon["step_error_fits"] else f"{fitted}, but no single rate fits all depths"
