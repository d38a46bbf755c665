"""Which plots an experiment has, which of them its page shows, and which comes first."""

from collections.abc import Mapping, Sequence

from alchemy_core.evaluate import Chart
from alchemy_core.lab.reporting.labels import Labels
from alchemy_core.lab.reporting.measurements import Measurement
from alchemy_core.lab.reporting.plots.inside import inside_charts
from alchemy_core.lab.reporting.plots.scores import score_charts
from alchemy_core.lab.reporting.plots.training import training_charts

# A plot with more could not be read.
MOST_PANELS = 36
MOST_SERIES = 36
MOST_BARS = 200

_FEWEST_ON_A_CURVE = 3
_NEARLY_ALL = 0.95
_IN_PLACE_OF_ACCURACY = ("interventions", "perturbations", "steps_to_learn", "stages")


def charts(rows: Sequence[Measurement], labels: Labels) -> dict[str, Chart]:
    """The charts that have something to show, by name."""
    by_name = score_charts(rows, labels) | inside_charts(rows, labels) | training_charts(rows, labels)
    return {name: chart for name, chart in by_name.items() if chart}


def is_too_full(chart: Chart) -> bool:
    if len(chart.panels) > MOST_PANELS:
        return True
    if chart.kind != "cells" and len(chart.series) > MOST_SERIES:
        return True
    return chart.kind == "bars" and len(chart.ticks) * len(chart.series) > MOST_BARS


def main_chart(charts: Mapping[str, Chart]) -> str | None:
    """The name of the chart that answers. It is that of the accuracy, but for two cases.

    A curve that leaves the trained range comes first. And where the accuracy tells nothing apart, what else the
    experiment measured does.
    """
    curves = [name for name in groupings(charts) if _is_a_curve(charts[name])]
    for name in curves:
        if any(point.trained_on and not point.trained_on.get(point.tick) for point in charts[name].points):
            return name

    accuracy = charts.get("accuracy")
    if accuracy and _tells_apart(accuracy):
        return "accuracy"
    by_position = charts.get("perturbations_by_position")
    if by_position and _is_a_curve(by_position):
        return "perturbations_by_position"
    if accuracy and len(accuracy.points) > 1:  # all are near 100%, and then so is each of their curves
        curves = []
    return next((name for name in (*_IN_PLACE_OF_ACCURACY, *curves, "accuracy") if name in charts), None)


def groupings(names: Mapping[str, object]) -> list[str]:
    """Those that are by a tag, by depth or by length. A task's own tag says more than the depth, so it comes first."""
    by_group = [name for name in names if name.startswith("by_")]
    return sorted(by_group, key=lambda name: not name.startswith("by_tag."))


def needless_charts(charts: Mapping[str, Chart], main: str | None) -> set[str]:
    """The names of the charts that a page leaves out: those with the figures of another, or with a single one."""
    comparable = [main, "accuracy", *groupings(charts), "exact_match", "answer_exact_match"]
    first_with_figures: dict[object, str] = {}
    needless = set()
    for name in filter(None, comparable):
        if name in charts and first_with_figures.setdefault(_figures(charts[name]), name) != name:
            needless.add(name)

    for name, chart in charts.items():
        is_in_a_table = len(chart.points) == 1 and len(chart.values) == 1
        if is_in_a_table or (name == "edit_distance" and not any(chart.values)):
            needless.add(name)
    return needless - {main}


def _is_a_curve(chart: Chart) -> bool:
    return chart.kind == "lines" and len(chart.ticks) >= _FEWEST_ON_A_CURVE


def _tells_apart(accuracy: Chart) -> bool:
    """Whether it has several points that are not all near 100%, or shows that a model did not learn."""
    means = [point.estimate.mean for point in accuracy.points]
    if len(means) == 1:
        return bool(accuracy.points[0].estimate.unlearned)
    return min(means) < _NEARLY_ALL


def _figures(chart: Chart) -> object:
    """Each point's records and its value for each seed, wherever the point stands."""
    points = []
    for point in chart.points:
        estimate = point.estimate
        records = estimate.size.records if estimate.size else 0
        values = tuple((seed, round(value, 9)) for seed, value in estimate.values.items())
        points.append((records, values))
    return tuple(sorted(points))
