"""The plots of a report: which rows of the long table each shows, and what goes on its axis."""

from collections.abc import Sequence
from dataclasses import replace

from alchemy_core.evaluate import Chart, ChartKind, Scale
from alchemy_core.lab.report import dimensions
from alchemy_core.lab.report.chart import make_chart
from alchemy_core.lab.report.curves import join_splits
from alchemy_core.lab.report.dimensions import Dimension, by_place, grouped
from alchemy_core.lab.report.labels import Labels
from alchemy_core.lab.report.layout import arrange_chart, needed_dimensions, varying, with_fewest_values
from alchemy_core.lab.report.measurements import (
    LOGGED,
    PROBES,
    Measurement,
    figures_starting_with,
    final_rows,
    groupings_in,
    rows_of,
    without_validation,
)
from alchemy_core.lab.results.columns import METRIC, RESPONSES

CAPTIONS = {
    "accuracy": "The share of right final answers.",
    "exact_match": "The share of outputs that equal their label, with all reasoning.",
    "answer_exact_match": "The share of answers that are right and spelled just as in their label.",
    "edit_distance": "The edit distance from the whole output to its label, as a share of the longer one.",
    "selection": "The accuracy on the validation split of each value that was tried. The other plots show the best.",
    "stages": "The share of right final answers after each stage of training.",
    "by_depth": "The share of right final answers at each depth, across the test splits.",
    "by_length": "The share of right final answers at each length, across the test splits.",
    "pass_at_k": "The share of records with a right answer among k samples.",
    "interventions": (
        "An intervention changes the model's own trace, and the model goes on. Its answer then follows from the "
        "change, stays the original one, or neither. Records on which the first two agree are left out."
    ),
    "interventions_by_step": "The same, by the step of the intervention.",
    "probes": (
        "The share of each step's words that a linear probe reads from the residual stream at the end of the prompt, "
        "on held-out records. Layer 0 is the embedding. Only accuracy above both controls comes from training."
    ),
    "steps_to_learn": (
        "The steps after which a model answered the share `until` of its training prompts rightly. If a seed never "
        "did, an arrowhead shows how far it was tried, and there is no mean."
    ),
    "curves": "The share of right final answers on each test split during training.",
    "loss": "The loss during training.",
    "reward": "In GRPO, the mean reward of the samples; in self-labelling, the share of the labels that are right.",
    "kept": "The share of prompts that got a label in self-labelling, or unequal rewards in GRPO.",
}
"""The caption of each plot, by the name of its files."""
FAMILIES = {
    "metrics": "The mean of the metric {}.",
    "training": "The value {}, which the objective logged.",
    "by_tag": "The share of right final answers at each value of the tag {}, across the test splits.",
}
"""The captions of the plots of plugins' figures, whose files are named `FAMILY.NAME`."""

_MOST_STAGES_SIDE_BY_SIDE = 3


def caption(name: str) -> str:
    family, _, member = name.partition(".")
    if member:
        return FAMILIES[family].format(member)
    return CAPTIONS[name]


def charts(rows: Sequence[Measurement], labels: Labels) -> dict[str, Chart]:
    """The charts that have something to show, by name."""
    finals = final_rows(rows)
    responses = rows_of(finals, *RESPONSES)

    by_name: dict[str, Chart | None] = {}
    for figure in ("accuracy", "exact_match", "answer_exact_match"):
        by_name[figure] = _by_variant(rows_of(finals, figure), labels)
    by_name["selection"] = _selection(rows_of(finals, "selection"), labels)
    for figure in ("edit_distance", *figures_starting_with(METRIC, finals)):
        if chart := _by_variant(rows_of(finals, figure), labels):
            by_name[figure] = replace(chart, scale="linear")

    by_name["stages"] = _by_stage(rows_of(rows, "accuracy"), labels)
    for grouping in groupings_in(finals):
        by_name[grouping] = _by_group(rows_of(finals, grouping), labels)
    by_name["pass_at_k"] = _pass_at_k(rows_of(rows, "pass_at_k"), labels)
    by_name["interventions"] = _interventions([row for row in responses if row.at == 0], labels)
    by_name["interventions_by_step"] = _interventions_by_step([row for row in responses if row.at > 0], labels)
    by_name["probes"] = _probes(rows_of(finals, *PROBES), labels)
    by_name["steps_to_learn"] = _steps_to_learn(rows_of(rows, "steps_to_learn"), labels)
    by_name |= _training(rows, labels)
    return {name: chart for name, chart in by_name.items() if chart}


def _by_variant(rows: Sequence[Measurement], labels: Labels, apart: Dimension | None = None) -> Chart | None:
    """Lines along the swept key with the most numbers, if one has three or more; otherwise a bar for each variant.

    The splits are drawn apart, or else the values of `apart`.
    """
    if not rows:
        return None

    figure_label = labels.figure(rows[0].figure)
    apart = apart or dimensions.by_split(labels)
    keys = varying(dimensions.by_keys(labels), rows)
    if not keys:
        return make_chart("bars", rows, figure_label, axis=[apart])

    numeric_keys = [key for key in keys if key.count(rows) > 2 and _is_numeric(key, rows)]
    if numeric_keys:
        axis = max(numeric_keys, key=lambda key: key.count(rows))
        keys.remove(axis)
        return arrange_chart("lines", rows, figure_label, axis=axis, keys=keys, others=[apart])

    colours = [with_fewest_values(keys, rows)] if len(keys) > 1 else []
    bars = [key for key in keys if key not in colours]
    return make_chart("bars", rows, figure_label, axis=bars, colours=colours, panels=[apart])


def _steps_to_learn(rows: Sequence[Measurement], labels: Labels) -> Chart | None:
    """The steps of each stage that has `until`. They are the same for all splits."""
    is_one_stage = all(row.outcome.stage.is_last and row.outcome.stage.number == 1 for row in rows)
    stage = Dimension("", lambda _: "") if is_one_stage else dimensions.by_stage(labels)
    chart = _by_variant(rows, labels, apart=stage)
    return replace(chart, scale="linear") if chart else None


def _selection(rows: Sequence[Measurement], labels: Labels) -> Chart | None:
    """The validation accuracy of each value that `select` tried."""
    if not rows:
        return None

    figure_label = labels.figure("selection")
    keys = dimensions.by_keys(labels)
    selected = dimensions.by_selected(labels)
    if _is_numeric(selected[0], rows):
        return arrange_chart("lines", rows, figure_label, axis=selected[0], keys=keys + selected[1:])
    return make_chart("bars", rows, figure_label, axis=selected, colours=keys)


def _by_stage(rows: Sequence[Measurement], labels: Labels) -> Chart | None:
    """The accuracy after each stage."""
    if len({row.outcome.stage.number for row in rows}) < 2:
        return None

    axis = _stage_axis(rows, labels)
    keys = dimensions.by_keys(labels)
    split = dimensions.by_split(labels)
    return arrange_chart("lines", rows, labels.figure("accuracy"), axis=axis, keys=keys, others=[split])


def _stage_axis(rows: Sequence[Measurement], labels: Labels) -> Dimension:
    """The stages by their names. They go by their numbers where all have one name, or where variants differ in it."""
    axis = Dimension("After stage", lambda row: str(row.outcome.stage.number), lambda row: row.outcome.stage.number)

    pairs = {(row.outcome.stage.number, labels.stage(row.outcome)) for row in rows}
    numbers = {number for number, _ in pairs}
    names = {name for _, name in pairs}
    if len(names) == 1 or len(pairs) > len(numbers):
        return axis

    swept_keys: list[str] = []
    for row in rows:
        swept_keys += map(labels.key, row.outcome.stage.swept)
    if swept_keys:
        axis = replace(axis, title=f"{', '.join(dict.fromkeys(swept_keys))}, stage by stage")
    return replace(axis, text=lambda row: labels.stage(row.outcome))


def _by_group(rows: Sequence[Measurement], labels: Labels) -> Chart:
    """The accuracy by depth, length or tag. Values that are words get bars.

    Variants that never meet at one value lie along one line, as splits do.
    """
    rows, curve = join_splits(rows, labels)
    axis = dimensions.by_group(labels, rows[0].figure)
    kind: ChartKind = "lines" if _is_numeric(axis, rows) else "bars"

    needed = needed_dimensions([curve, *dimensions.by_keys(labels)], rows, lambda row: row.outcome)
    keys = [dimension for dimension in needed if dimension is not curve]
    return arrange_chart(kind, rows, labels.figure("accuracy"), axis=axis, keys=keys, others=[curve])


def _pass_at_k(rows: Sequence[Measurement], labels: Labels) -> Chart | None:
    """Pass@k by k. With few stages each has its line, so that a model stands beside the one that it started from."""
    finals = final_rows(rows)
    if not _spans_an_axis(finals):
        return None

    keys = dimensions.by_keys(labels)
    split = dimensions.by_split(labels)
    axis = by_place("Samples (k)")
    by_stage = grouped(rows, lambda row: row.outcome.stage.number)
    if not 1 < len(by_stage) <= _MOST_STAGES_SIDE_BY_SIDE:
        return arrange_chart("lines", finals, "pass@k", axis=axis, keys=keys, others=[split])

    # A stage that all variants share has one line, under its name.
    needed_in_stage = {}
    for number, of_stage in by_stage.items():
        needed_in_stage[number] = needed_dimensions([split, *keys], of_stage, lambda row: row.outcome.predictions)

    def line_name(row: Measurement) -> str:
        number = row.outcome.stage.number
        variant = "; ".join(key.text(row) for key in keys if key in needed_in_stage[number])
        return f"Stage {number}: {variant or labels.stage(row.outcome)}"

    title = "; ".join(key.title for key in varying(keys, rows))
    return make_chart("lines", rows, "pass@k", axis=[axis], colours=[Dimension(title, line_name)], panels=[split])


def _interventions(rows: Sequence[Measurement], labels: Labels) -> Chart | None:
    """The share of each response, over all steps."""
    if not rows:
        return None

    keys = varying(dimensions.by_keys(labels), rows)
    split = dimensions.by_split(labels)
    kind = dimensions.by_intervention(labels)
    response = dimensions.by_figure(labels)
    if keys:
        return make_chart("bars", rows, "Share of answers", axis=keys, colours=[response], panels=[split, kind])
    return make_chart("bars", rows, "Share of answers", axis=[split], colours=[response], panels=[kind])


def _interventions_by_step(rows: Sequence[Measurement], labels: Labels) -> Chart | None:
    if not _spans_an_axis(rows):
        return None

    axis = by_place("Step of the intervention")
    others = [dimensions.by_split(labels), dimensions.by_intervention(labels), dimensions.by_figure(labels)]
    return arrange_chart("lines", rows, "Share of answers", axis=axis, keys=dimensions.by_keys(labels), others=others)


def _probes(rows: Sequence[Measurement], labels: Labels) -> Chart | None:
    """Heat maps by step and layer: for each variant and split, the probes beside their controls."""
    if not rows:
        return None

    rows = without_validation(rows)
    split = dimensions.by_split(labels)
    panel_rows = varying([*dimensions.by_keys(labels), split], rows) or [split]
    panels = [*panel_rows, dimensions.by_figure(labels)]
    layer = by_place("Layer")
    chart = make_chart("cells", rows, "Probe accuracy", axis=[dimensions.PROBED_STEP], colours=[layer], panels=panels)

    if any(point.estimate.unlearned for point in chart.points):
        title = f"{chart.title}\nA model did not learn its training records"
        return replace(chart, title=title.lstrip())
    return chart


def _training(rows: Sequence[Measurement], labels: Labels) -> dict[str, Chart]:
    """The charts by training step: the curves, the loss, and each figure of the objectives."""
    axis = by_place("Training step")
    keys = dimensions.by_keys(labels)
    accuracies = rows_of(rows, "accuracy")
    # A swept key that changes only the tests has no line for the loss.
    training_keys = needed_dimensions(keys, final_rows(accuracies), lambda row: row.outcome.stage.folder)

    by_name = {}
    if curves := rows_of(rows, "curve"):
        splits = [dimensions.by_split(labels)]
        label = labels.figure("accuracy")
        by_name["curves"] = arrange_chart("tracks", curves, label, axis=axis, keys=keys, others=splits)
    if rows_of(rows, "validation_loss"):
        losses = rows_of(rows, "loss", "validation_loss")
        kinds = [dimensions.by_figure(labels)]
        by_name["loss"] = arrange_chart("tracks", losses, "Loss", axis=axis, keys=training_keys, others=kinds)

    for figure in ("loss", "reward", "kept", *figures_starting_with(LOGGED, rows)):
        checks = rows_of(rows, figure)
        if checks and figure not in by_name:
            by_name[figure] = arrange_chart("tracks", checks, labels.figure(figure), axis=axis, keys=training_keys)

    stage_ends = _stage_ends(accuracies)
    return {name: replace(chart, stage_ends=stage_ends, scale=_scale(name, chart)) for name, chart in by_name.items()}


def _stage_ends(rows: Sequence[Measurement]) -> list[int]:
    """The steps at which one stage gives way to the next, if all runs agree on them."""
    ends_of_runs = set()
    for of_run in grouped(rows, lambda row: (row.outcome.variant, row.outcome.seed)).values():
        starts = frozenset(row.outcome.stage.steps_before for row in of_run)
        ends_of_runs.add(starts - {0})
    if len(ends_of_runs) > 1:
        return []
    return sorted(ends_of_runs.pop())


def _scale(name: str, chart: Chart) -> Scale:
    """The scale that suits a chart by training step."""
    lowest = min(chart.values)
    if lowest < 0 or name.startswith(LOGGED):
        return "linear"
    if name == "loss":
        return "log"
    return "share" if max(chart.values) <= 1 else "linear"


def _is_numeric(dimension: Dimension, rows: Sequence[Measurement]) -> bool:
    return all(dimension.number(row) is not None for row in rows)


def _spans_an_axis(rows: Sequence[Measurement]) -> bool:
    """Whether the rows are at several values of k, or at several steps."""
    return len({row.at for row in rows}) > 1
