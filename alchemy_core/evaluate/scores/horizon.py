"""The depth at which a model breaks: where its accuracy falls below 80% and 50%, and its error for each step."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from alchemy_core.evaluate.judging.arrays import Floats
from alchemy_core.evaluate.scores.results import Crossing, Horizon, Scores
from alchemy_core.utils.wording import percent

_ACCEPTED_DROP = 3.841458820694124 / 2
"""How far a log likelihood may lie below the best, in a likelihood-ratio test at 95%."""
_Z_99 = 2.326
_TRIED_ERRORS = np.concatenate([[0], 1 / (1 + np.exp(np.linspace(16, -16, 8001))), [1]])
"""The errors for each step that are tried. They are within 0.4% of each other."""


@dataclass(frozen=True)
class AtDepth:
    """The accuracy at one depth."""

    depth: int
    trials: float
    """How many independent trials the accuracy rests on."""
    accuracy: float
    guessing: float | None


def horizon_of_groups(groups: Mapping[str, Scores]) -> Horizon | None:
    """The horizon over the values of a tag. None unless they are all whole numbers."""
    points = []
    for value, scores in groups.items():
        if not (value.isascii() and value.isdigit() and len(value) < 10):
            return None
        points.append(AtDepth(int(value), scores["trials"], scores["accuracy"], scores["guessing"]))
    return horizon_of(sorted(points, key=lambda point: point.depth))


def horizon_of(points: Sequence[AtDepth]) -> Horizon | None:
    """The horizon, from the accuracy at each depth, shallowest first. None for fewer than two depths."""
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
    """The accuracy if each step fails with the chance `error`, and an answer after a failure is as good as a guess."""
    return np.asarray(guessing + (1 - guessing) * (1 - error) ** depth)


def _log_likelihood(points: Sequence[AtDepth], chances: Floats) -> Floats:
    """The log likelihood of the accuracies. `chances` has one for each depth, or such a row for each hypothesis."""
    chances = chances.clip(1e-300, 1 - 1e-16)
    trials = np.array([point.trials for point in points])
    accuracies = np.array([point.accuracy for point in points])
    for_each_trial = accuracies * np.log(chances) + (1 - accuracies) * np.log1p(-chances)
    return np.asarray((trials * for_each_trial).sum(axis=-1))


def _step_error(points: Sequence[AtDepth]) -> tuple[float, list[float]]:
    """The most likely error, and the range of those that a likelihood-ratio test accepts."""
    likelihoods = np.zeros(len(_TRIED_ERRORS))
    for point in points:
        chances = expected_accuracy(point.depth, _TRIED_ERRORS, point.guessing or 0)
        likelihoods += _log_likelihood([point], chances[:, None])

    best = _TRIED_ERRORS[likelihoods.argmax()]
    accepted = _TRIED_ERRORS[likelihoods >= likelihoods.max() - _ACCEPTED_DROP]
    return float(best), [float(accepted[0]), float(accepted[-1])]


def _fits(points: Sequence[AtDepth], error: float) -> bool:
    """Whether one error for each step describes the accuracies, by Pearson's test at about 1%."""
    statistic = 0.0
    for point in points:
        chance = float(expected_accuracy(point.depth, error, point.guessing or 0))
        deviation = point.trials * (point.accuracy - chance)
        variance = point.trials * chance * (1 - chance)
        statistic += deviation**2 / (variance + 0.25)  # the quarter keeps one lucky guess from deciding it

    # Wilson and Hilferty's approximation to the quantile of chi-squared.
    degrees = len(points) - 1
    spread = 2 / (9 * degrees)
    quantile = degrees * (1 - spread + _Z_99 * math.sqrt(spread)) ** 3
    return statistic <= quantile


class _Pool(NamedTuple):
    """Neighbouring depths that share one accuracy."""

    right: float
    trials: float
    depths: int


def _never_rising(points: Sequence[AtDepth]) -> list[float]:
    """The nearest accuracies that never rise with depth. Neighbours that do rise are pooled."""
    pools: list[_Pool] = []
    for point in points:
        pool = _Pool(point.accuracy * point.trials, point.trials, depths=1)
        while pools and pools[-1].right * pool.trials < pool.right * pools[-1].trials:
            earlier = pools.pop()
            pool = _Pool(pool.right + earlier.right, pool.trials + earlier.trials, pool.depths + earlier.depths)
        pools.append(pool)

    accuracies = []
    for pool in pools:
        accuracies += [round(pool.right / pool.trials, 12)] * pool.depths
    return accuracies


def _crossing(points: Sequence[AtDepth], threshold: float) -> Crossing:
    """Where accuracy falls below a threshold.

    This assumes only that it does not rise with depth, and so is as true of a cliff as of a slope.
    """
    cuts = range(len(points) + 1)
    likelihoods = np.array([_likelihood_of_cut(points, cut, threshold) for cut in cuts])
    accepted = np.flatnonzero(likelihoods >= likelihoods.max() - _ACCEPTED_DROP)
    earliest = accepted[0]
    latest = accepted[-1]

    low = points[earliest - 1].depth + 1 if earliest > 0 else min(1, points[0].depth)
    high = points[latest].depth if latest < len(points) else None
    return Crossing(depth=_first_depth_below(points, threshold), interval=[low, high])


def _first_depth_below(points: Sequence[AtDepth], threshold: float) -> int | None:
    """The best estimate, on a straight line between the two depths around the threshold."""
    accuracies = _never_rising(points)
    first_below = sum(accuracy >= threshold for accuracy in accuracies)
    if first_below == 0:
        return points[0].depth
    if first_below == len(points):
        return None

    last_above = first_below - 1
    share = (accuracies[last_above] - threshold) / (accuracies[last_above] - accuracies[first_below])
    gap = points[first_below].depth - points[last_above].depth
    return points[last_above].depth + int(share * gap) + 1


def _likelihood_of_cut(points: Sequence[AtDepth], cut: int, threshold: float) -> float:
    """The best log likelihood if the first `cut` depths are at or above the threshold, and the others below."""
    above = np.maximum(_never_rising(points[:cut]), threshold)
    below = np.minimum(_never_rising(points[cut:]), threshold)
    return float(_log_likelihood(points, np.concatenate([above, below])))


class HorizonInWords(NamedTuple):
    """The figures of a horizon, each with its interval, or why there is none."""

    below_80: str
    below_50: str
    step_error: str


def describe_horizon(horizon: Horizon, over: str = "depth") -> HorizonInWords:
    """A horizon in words. `over` names what grows."""
    return HorizonInWords(
        below_80=_describe_crossing(horizon, horizon["below_80"], over),
        below_50=_describe_crossing(horizon, horizon["below_50"], over),
        step_error=_describe_step_error(horizon),
    )


def _describe_crossing(horizon: Horizon, crossing: Crossing, over: str) -> str:
    """`at depth 12 (95% interval 9 to 16)`, or why there is no such depth."""
    shallowest = horizon["shallowest"]
    deepest = horizon["deepest"]
    low, high = crossing["interval"]
    interval_end = f"beyond {deepest}" if high is None else high

    if crossing["depth"] is None:
        doubt = f" (perhaps from {low})" if low is not None and low <= deepest else ""
        return f"not up to {over} {deepest}, the largest tested{doubt}"
    if crossing["depth"] == shallowest:
        doubt = "" if high == shallowest else f" (the 95% interval reaches {interval_end})"
        return f"already at {over} {shallowest}, the smallest tested{doubt}"
    return f"at {over} {crossing['depth']} (95% interval {low} to {interval_end})"


def _describe_step_error(horizon: Horizon) -> str:
    """`2.0% (95% interval 1.5% to 2.6%)`, or why it is unknown."""
    if horizon["step_error_interval"] is None:
        return "unknown, as the task does not give the chance of a guess"
    interval = " to ".join(map(percent, horizon["step_error_interval"]))
    fitted = f"{percent(horizon['step_error'])} (95% interval {interval})"
    return fitted if horizon["step_error_fits"] else f"{fitted}, but no single rate fits all depths"
