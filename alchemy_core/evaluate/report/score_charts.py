"""The charts of `score --report`, for one model or several."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from alchemy_core.evaluate.report.chart import Chart, Estimate, FittedCurve, Point, SampleSize
from alchemy_core.evaluate.scores.baselines import best_baseline
from alchemy_core.evaluate.scores.horizon import expected_accuracy
from alchemy_core.evaluate.scores.results import Results, Scores

_POINTS_OF_A_CURVE = 120


def by_model(models: Mapping[str, Results]) -> Chart:
    """A bar for each model."""
    points = [Point("", "", name, _accuracy(results), outputs={"model": [name]}) for name, results in models.items()]
    return Chart("bars", points, "Accuracy")


def by_group(groups: Mapping[str, Mapping[str, Scores]], key: str, axis_label: str) -> Chart:
    """Each model's accuracy at each value of a tag, which `key` filters by. Numbers get lines, and words bars."""
    values = {value for of_model in groups.values() for value in of_model}
    is_numeric = all(map(_is_number, values))

    points = []
    for name, of_model in groups.items():
        series = name if len(groups) > 1 else ""
        for value, scores in of_model.items():
            x = float(value) if is_numeric else 0.0
            points.append(Point("", series, value, _accuracy(scores), x, outputs={"model": [name], key: [value]}))
    return Chart("lines" if is_numeric else "bars", points, "Accuracy", axis_label, series_label="Model")


def by_depth(models: Mapping[str, Results]) -> Chart:
    """The accuracy by depth, with the curve of a constant error rate wherever that fits."""
    curves = []
    for name, results in models.items():
        horizon = results["horizon"]
        if horizon and horizon["step_error_fits"]:
            values = _fitted_values(results["by_depth"], horizon["step_error"] or 0)
            curves.append(FittedCurve("Constant error for each step", name if len(models) > 1 else "", values))

    chart = by_group({name: results["by_depth"] for name, results in models.items()}, "depth", "Depth (steps)")
    return replace(chart, fitted_curves=curves, thresholds=(0.5, 0.8))


def _fitted_values(groups: Mapping[str, Scores], step_error: float) -> dict[float, float]:
    depths = list(map(int, groups))
    guessing = [group["guessing"] or 0 for group in groups.values()]
    values = {}
    for depth in np.geomspace(depths[0], depths[-1], _POINTS_OF_A_CURVE).tolist():
        floor = float(np.interp(depth, depths, guessing))
        values[depth] = float(expected_accuracy(depth, step_error, floor))
    return values


def _accuracy(scores: Scores) -> Estimate:
    return Estimate({0: scores["accuracy"]}, SampleSize.from_scores(scores), best_baseline(scores))


def _is_number(text: str) -> bool:
    try:
        return bool(np.isfinite(float(text)))
    except ValueError:
        return False
