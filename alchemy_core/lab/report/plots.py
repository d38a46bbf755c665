"""The plots of a report: which rows of the long table each shows, and what goes on its axis."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Literal, TypeAlias

from alchemy_core.lab.report import dimensions
from alchemy_core.lab.report.chart import Chart, Kind, facet
from alchemy_core.lab.report.curves import joined
from alchemy_core.lab.report.dimensions import Dimension, by_place, grouped, texts
from alchemy_core.lab.report.labels import Labels
from alchemy_core.lab.report.measurements import (
    LOGGED,
    PROBES,
    RESPONSES,
    Measurement,
    figures_in,
    final,
    groupings_in,
    only,
)

Rows: TypeAlias = Sequence[Measurement]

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
    "curves": "The share of right final answers on each test split during training.",
    "loss": "The loss during training.",
    "reward": "In GRPO, the mean reward of the samples; in self-labelling, the share of the labels that are right.",
    "kept": "The share of prompts that got a label in self-labelling, or unequal rewards in GRPO.",
}
"""By the name of each plot's files."""
FAMILIES = {
    "metrics": "The mean of the metric {}.",
    "training": "The value {}, which the objective logged.",
    "by_tag": "The share of right final answers at each value of the tag {}, across the test splits.",
}
"""Plots of plugins' figures, whose files are named `FAMILY.NAME`."""

_MOST_STAGES_SIDE_BY_SIDE = 3


def caption(name: str) -> str:
    family, _, own = name.partition(".")
    return FAMILIES[family].format(own) if own else CAPTIONS[name]


def charts(rows: Rows, labels: Labels) -> dict[str, Chart]:
    """Those that have something to show, by name."""
    last = final(rows)
    found = {
        **{
            name: _by_variant(only(last, name), labels)
            for name in ("accuracy", "exact_match", "answer_exact_match")
            if only(last, name)
        },
        "selection": _selection(only(last, "selection"), labels),
        **{
            name: replace(_by_variant(only(last, name), labels), scale="linear")
            for name in ("edit_distance", *figures_in(last))
            if only(last, name)
        },
        "stages": _by_stage(only(rows, "accuracy"), labels),
        **{name: _by_group(only(last, name), labels) for name in groupings_in(last)},
        "pass_at_k": _pass_at_k(only(rows, "pass_at_k"), labels),
        "interventions": _interventions([row for row in only(last, *RESPONSES) if not row.at], labels),
        "interventions_by_step": _interventions_by_step([row for row in only(last, *RESPONSES) if row.at], labels),
        "probes": _probes(only(last, *PROBES), labels),
        **_training(rows, labels),
    }
    return {name: chart for name, chart in found.items() if chart}


def _spread(
    kind: Kind, rows: Rows, figure_label: str, axis: Dimension, keys: Sequence[Dimension], others: Sequence[Dimension]
) -> Chart:
    """Swept keys take the colours, and the other dimensions the panels. If only one side varies, it gives one up."""
    colours = _varying(keys, rows)
    varying = _varying(others, rows)
    panels = list(others)
    if varying and not colours:
        colours = [varying[-1]]
        panels.remove(varying[-1])
    elif len(colours) > 1 and not varying:
        panels.append(_with_fewest_values(colours, rows))
        colours.remove(panels[-1])
    return facet(kind, rows, figure_label, [axis], colours, panels)


def _varying(candidates: Sequence[Dimension], rows: Rows) -> list[Dimension]:
    return [dimension for dimension in candidates if dimension.count(rows) > 1]


def _with_fewest_values(candidates: Sequence[Dimension], rows: Rows) -> Dimension:
    return min(reversed(candidates), key=lambda dimension: dimension.count(rows))


def _needed(candidates: Sequence[Dimension], rows: Rows, source: Callable[[Measurement], Hashable]) -> list[Dimension]:
    """Those without which one seed would have rows from several sources at one place."""
    kept = list(candidates)
    for dimension in candidates:
        others = [other for other in kept if other is not dimension]
        places = [(texts(others, row), row.outcome.seed, row.at, row.group) for row in rows]
        if len(set(places)) == len(set(zip(places, map(source, rows), strict=True))):
            kept = others
    return kept


def _spans_an_axis(rows: Rows) -> bool:
    return len({row.at for row in rows}) > 1


def _by_variant(rows: Rows, labels: Labels) -> Chart:
    """Lines along the swept key with the most numbers, if one has three or more; otherwise a bar for each variant."""
    figure_label = labels.figure(rows[0].figure)
    split = dimensions.by_split(labels)
    keys = _varying(dimensions.by_keys(labels), rows)
    if numeric := [key for key in keys if key.count(rows) > 2 and None not in map(key.number, rows)]:
        axis = max(numeric, key=lambda key: key.count(rows))
        return _spread("lines", rows, figure_label, axis, [key for key in keys if key is not axis], [split])
    if not keys:
        return facet("bars", rows, figure_label, [split], [], [])
    colours = [_with_fewest_values(keys, rows)] if len(keys) > 1 else []
    return facet("bars", rows, figure_label, [key for key in keys if key not in colours], colours, [split])


def _selection(rows: Rows, labels: Labels) -> Chart | None:
    if not rows:
        return None
    keys = dimensions.by_keys(labels)
    (axis, *others) = dimensions.by_selected(labels)
    if None in map(axis.number, rows):
        return facet("bars", rows, labels.figure("selection"), [axis, *others], keys, [])
    return _spread("lines", rows, labels.figure("selection"), axis, [*keys, *others], [])


def _by_stage(rows: Rows, labels: Labels) -> Chart | None:
    """Stages go by their numbers where all have one name, or where variants differ in what a stage is."""
    names = {(row.outcome.stage.number, labels.stage(row.outcome)) for row in rows}
    if len(dict(names)) < 2:
        return None
    axis = Dimension("After stage", lambda row: str(row.outcome.stage.number), lambda row: row.outcome.stage.number)
    if len(dict(names)) == len(names) and len({name for _, name in names}) > 1:
        swept = ", ".join(dict.fromkeys(labels.key(key) for row in rows for key in row.outcome.stage.swept))
        title = f"{swept}, stage by stage" if swept else axis.title
        axis = replace(axis, title=title, text=lambda row: labels.stage(row.outcome))
    keys = dimensions.by_keys(labels)
    split = dimensions.by_split(labels)
    return _spread("lines", rows, labels.figure("accuracy"), axis, keys, [split])


def _by_group(rows: Rows, labels: Labels) -> Chart:
    """Variants that never meet at one value lie along one line, as splits do. Words for values get bars."""
    rows, curve = joined(rows, labels)
    axis = dimensions.by_group(labels, rows[0].figure)
    keys = dimensions.by_keys(labels)
    needed = _needed([curve, *keys], rows, lambda row: row.outcome)
    kind: Kind = "bars" if None in map(axis.number, rows) else "lines"
    return _spread(kind, rows, labels.figure("accuracy"), axis, [key for key in keys if key in needed], [curve])


def _pass_at_k(rows: Rows, labels: Labels) -> Chart | None:
    """With few stages each has its line, so that a model stands beside the one that it started from."""
    if not _spans_an_axis(final(rows)):
        return None
    keys = dimensions.by_keys(labels)
    split = dimensions.by_split(labels)
    axis = by_place("Samples (k)")
    stages = grouped(rows, lambda row: row.outcome.stage.number)
    if not 1 < len(stages) <= _MOST_STAGES_SIDE_BY_SIDE:
        return _spread("lines", final(rows), "pass@k", axis, keys, [split])
    # A stage that all variants share has one line, under its name.
    apart = {
        number: _needed([split, *keys], staged, lambda row: row.outcome.predictions)
        for number, staged in stages.items()
    }

    def name(row: Measurement) -> str:
        number = row.outcome.stage.number
        variant = "; ".join(key.text(row) for key in keys if key in apart[number])
        return f"Stage {number}: {variant or labels.stage(row.outcome)}"

    title = "; ".join(key.title for key in _varying(keys, rows))
    return facet("lines", rows, "pass@k", [axis], [Dimension(title, name)], [split])


def _interventions(rows: Rows, labels: Labels) -> Chart | None:
    if not rows:
        return None
    keys = _varying(dimensions.by_keys(labels), rows)
    split = dimensions.by_split(labels)
    kind = dimensions.by_intervention(labels)
    bars, panels = (keys, [split, kind]) if keys else ([split], [kind])
    return facet("bars", rows, "Share of answers", bars, [dimensions.by_figure(labels)], panels)


def _interventions_by_step(rows: Rows, labels: Labels) -> Chart | None:
    if not _spans_an_axis(rows):
        return None
    others = [dimensions.by_split(labels), dimensions.by_intervention(labels), dimensions.by_figure(labels)]
    axis = by_place("Step of the intervention")
    return _spread("lines", rows, "Share of answers", axis, dimensions.by_keys(labels), others)


def _probes(rows: Rows, labels: Labels) -> Chart | None:
    if not rows:
        return None
    rows = [row for row in rows if not row.outcome.is_validation] or rows
    places = _varying([*dimensions.by_keys(labels), dimensions.by_split(labels)], rows) or [dimensions.by_split(labels)]
    panels = [*places, dimensions.by_figure(labels)]
    chart = facet("cells", rows, "Probe accuracy", [dimensions.PROBED_STEP], [by_place("Layer")], panels)
    if any(point.estimate.unlearned for point in chart.points):
        return replace(chart, title=f"{chart.title}\nA model did not learn its training records".lstrip())
    return chart


def _training(rows: Rows, labels: Labels) -> dict[str, Chart]:
    keys = dimensions.by_keys(labels)
    axis = by_place("Training step")
    tested = only(rows, "accuracy")
    # A swept key that changes only the tests has no line for the loss.
    trained = _needed(keys, final(tested), lambda row: row.outcome.stage.folder)
    found = {}
    if curves := only(rows, "curve"):
        split = dimensions.by_split(labels)
        found["curves"] = _spread("tracks", curves, labels.figure("accuracy"), axis, keys, [split])
    if only(rows, "validation_loss"):
        both = only(rows, "loss", "validation_loss")
        found["loss"] = _spread("tracks", both, "Loss", axis, trained, [dimensions.by_figure(labels)])
    for name in ("loss", "reward", "kept", *figures_in(rows, LOGGED)):
        if name not in found and (checks := only(rows, name)):
            found[name] = _spread("tracks", checks, labels.figure(name), axis, trained, [])
    runs = grouped((row.outcome for row in tested), lambda outcome: (outcome.variant, outcome.seed))
    ends = {frozenset(outcome.stage.steps_before for outcome in run) - {0} for run in runs.values()}
    agreed = sorted(ends.pop()) if len(ends) == 1 else []
    return {name: replace(chart, stage_ends=agreed, scale=_scale(name, chart)) for name, chart in found.items()}


def _scale(name: str, chart: Chart) -> Literal["share", "linear", "log"]:
    values = [value for point in chart.points for value in point.estimate.values.values()]
    if name == "loss":
        return "log" if min(values) >= 0 else "linear"
    return "share" if not name.startswith(LOGGED) and 0 <= min(values) <= max(values) <= 1 else "linear"
