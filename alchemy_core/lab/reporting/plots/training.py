"""The plots of training: the steps that it took, the curves, the losses, and the figures of objectives."""

from collections.abc import Sequence
from dataclasses import replace

from alchemy_core.evaluate import Chart, Scale
from alchemy_core.lab.reporting import dimensions
from alchemy_core.lab.reporting.dimensions import Dimension, by_place, grouped
from alchemy_core.lab.reporting.figures import METRIC_CURVE
from alchemy_core.lab.reporting.labels import Labels
from alchemy_core.lab.reporting.measurements import Measurement, figures_starting_with, final_rows, rows_of
from alchemy_core.lab.reporting.plots.layout import arrange_chart, needed_dimensions
from alchemy_core.lab.reporting.plots.scores import by_variant
from alchemy_core.lab.results.columns import LOGGED, METRIC, OBJECTIVE_FIGURES

_TRAINING_STEP = by_place("Training step")


def training_charts(rows: Sequence[Measurement], labels: Labels) -> dict[str, Chart | None]:
    """The charts by name. One that has nothing to show is None, or absent."""
    by_name = {"steps_to_learn": _steps_to_learn(rows_of(rows, "steps_to_learn"), labels)}
    stage_ends = _stage_ends(rows_of(rows, "accuracy"))
    for name, chart in (_curves(rows, labels) | _losses(rows, labels)).items():
        by_name[name] = replace(chart, stage_ends=stage_ends, scale=_scale(name, chart))
    return by_name


def _steps_to_learn(rows: Sequence[Measurement], labels: Labels) -> Chart | None:
    """The steps of each stage that has `until`. They are the same for all splits."""
    is_one_stage = all(row.result.stage.is_last and row.result.stage.number == 1 for row in rows)
    stage = Dimension("", lambda _: "") if is_one_stage else dimensions.by_stage(labels)
    chart = by_variant(rows, labels, apart=stage)
    return replace(chart, scale="linear") if chart else None


def _curves(rows: Sequence[Measurement], labels: Labels) -> dict[str, Chart]:
    """The accuracy and each metric during training. The training prompts are drawn like one more split."""

    def records_of(row: Measurement) -> str:
        return labels.figure("train_accuracy") if row.figure == "train_curve" else labels.split(row.result.split)

    def chart(curves: Sequence[Measurement], label: str) -> Chart:
        keys = dimensions.by_keys(labels)
        records = Dimension("", records_of)
        return arrange_chart("tracks", curves, label, axis=_TRAINING_STEP, keys=keys, others=[records])

    by_name = {}
    if curves := rows_of(rows, "curve"):
        by_name["curves"] = chart(curves + rows_of(rows, "train_curve"), labels.figure("accuracy"))
    for figure in figures_starting_with(METRIC_CURVE, rows):
        metric = METRIC + figure.removeprefix(METRIC_CURVE)
        by_name[figure] = chart(rows_of(rows, figure), labels.figure(metric))
    return by_name


def _losses(rows: Sequence[Measurement], labels: Labels) -> dict[str, Chart]:
    """The loss, and each figure of the objectives. A swept key that changes only the tests has no line here."""
    accuracies = final_rows(rows_of(rows, "accuracy"))
    keys = needed_dimensions(dimensions.by_keys(labels), accuracies, lambda row: row.result.run)

    by_name = {}
    if rows_of(rows, "validation_loss"):
        losses = rows_of(rows, "loss", "validation_loss")
        kinds = [dimensions.by_figure(labels)]
        by_name["loss"] = arrange_chart("tracks", losses, "Loss", axis=_TRAINING_STEP, keys=keys, others=kinds)

    for figure in ("loss", *OBJECTIVE_FIGURES, *figures_starting_with(LOGGED, rows)):
        checks = rows_of(rows, figure)
        if checks and figure not in by_name:
            by_name[figure] = arrange_chart("tracks", checks, labels.figure(figure), axis=_TRAINING_STEP, keys=keys)
    return by_name


def _stage_ends(rows: Sequence[Measurement]) -> list[int]:
    """The steps at which one stage gives way to the next, if all runs agree on them."""
    ends_of_runs = set()
    for of_run in grouped(rows, lambda row: (row.result.variant.name, row.result.seed)).values():
        starts = frozenset(row.result.stage.steps_before for row in of_run)
        ends_of_runs.add(starts - {0})
    if len(ends_of_runs) > 1:
        return []
    return sorted(ends_of_runs.pop())


def _scale(name: str, chart: Chart) -> Scale:
    """The scale that suits a chart by training step."""
    lowest = min(chart.values)
    if lowest < 0 or name.startswith((LOGGED, METRIC_CURVE)):
        return "linear"
    if name == "loss":
        return "log"
    return "share" if max(chart.values) <= 1 else "linear"
