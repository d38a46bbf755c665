"""The plots of test scores: by variant, by stage, by depth, length or tag, and by the number of samples."""

from collections.abc import Sequence
from dataclasses import replace

from alchemy_core.evaluate import Chart, ChartKind
from alchemy_core.lab.reporting import dimensions
from alchemy_core.lab.reporting.dimensions import Dimension, by_place, grouped
from alchemy_core.lab.reporting.labels import Labels
from alchemy_core.lab.reporting.measurements import (
    Measurement,
    figures_starting_with,
    final_rows,
    groupings_in,
    rows_of,
)
from alchemy_core.lab.reporting.plots.chart import make_chart
from alchemy_core.lab.reporting.plots.curves import join_splits
from alchemy_core.lab.reporting.plots.layout import (
    arrange_chart,
    fixed,
    is_numeric,
    needed_dimensions,
    spans_an_axis,
    varying,
    with_fewest_values,
)
from alchemy_core.lab.results.columns import METRIC

_MOST_STAGES_SIDE_BY_SIDE = 3


def score_charts(rows: Sequence[Measurement], labels: Labels) -> dict[str, Chart | None]:
    """The charts by name. One that has nothing to show is None."""
    finals = final_rows(rows)

    by_name: dict[str, Chart | None] = {}
    for figure in ("accuracy", "exact_match", "answer_exact_match"):
        by_name[figure] = by_variant(rows_of(finals, figure), labels)
    by_name["selection"] = _selection(rows_of(finals, "selection"), labels)
    for figure in ("edit_distance", *figures_starting_with(METRIC, finals)):
        if chart := by_variant(rows_of(finals, figure), labels):
            by_name[figure] = replace(chart, scale="linear")

    by_name["stages"] = _by_stage(rows_of(rows, "accuracy"), labels)
    for grouping in groupings_in(finals):
        by_name[grouping] = _by_group(rows_of(finals, grouping), labels)
    by_name["pass_at_k"] = _pass_at_k(rows_of(rows, "pass_at_k"), labels)
    return by_name


def by_variant(rows: Sequence[Measurement], labels: Labels, apart: Dimension | None = None) -> Chart | None:
    """Lines along the swept key with the most numbers, if one has three or more; otherwise a bar for each variant.

    The splits are drawn apart, or else the values of `apart`.
    """
    if not rows:
        return None

    figure_label = labels.figure(rows[0].figure)
    apart = apart or dimensions.by_split(labels)
    keys = varying(dimensions.by_keys(labels), rows)
    whose = fixed(dimensions.by_keys(labels), rows)
    if not keys:
        return make_chart("bars", rows, figure_label, axis=[apart], panels=whose)

    numeric_keys = [key for key in keys if key.count(rows) > 2 and is_numeric(key, rows)]
    if numeric_keys:
        axis = max(numeric_keys, key=lambda key: key.count(rows))
        keys.remove(axis)
        return arrange_chart("lines", rows, figure_label, axis=axis, keys=keys + whose, others=[apart])

    colours = [with_fewest_values(keys, rows)] if len(keys) > 1 else []
    bars = [key for key in keys if key not in colours]
    return make_chart("bars", rows, figure_label, axis=bars, colours=colours, panels=[*whose, apart])


def _selection(rows: Sequence[Measurement], labels: Labels) -> Chart | None:
    """The validation accuracy of each value that `select` tried."""
    if not rows:
        return None

    figure_label = labels.figure("selection")
    keys = dimensions.by_keys(labels)
    selected = dimensions.by_selected(labels)
    if is_numeric(selected[0], rows):
        return arrange_chart("lines", rows, figure_label, axis=selected[0], keys=keys + selected[1:])
    return make_chart("bars", rows, figure_label, axis=selected, colours=keys)


def _by_stage(rows: Sequence[Measurement], labels: Labels) -> Chart | None:
    """The accuracy after each stage."""
    if len({row.result.stage.number for row in rows}) < 2:
        return None

    axis = _stage_axis(rows, labels)
    keys = dimensions.by_keys(labels)
    split = dimensions.by_split(labels)
    return arrange_chart("lines", rows, labels.figure("accuracy"), axis=axis, keys=keys, others=[split])


def _stage_axis(rows: Sequence[Measurement], labels: Labels) -> Dimension:
    """The stages by their names. They go by their numbers where all have one name, or where variants differ in it."""
    axis = Dimension("After stage", lambda row: str(row.result.stage.number), lambda row: row.result.stage.number)

    pairs = {(row.result.stage.number, labels.stage(row.result)) for row in rows}
    numbers = {number for number, _ in pairs}
    names = {name for _, name in pairs}
    if len(names) == 1 or len(pairs) > len(numbers):
        return axis

    swept_keys: list[str] = []
    for row in rows:
        swept_keys += map(labels.key, row.result.stage.swept)
    if swept_keys:
        axis = replace(axis, title=f"{', '.join(dict.fromkeys(swept_keys))}, stage by stage")
    return replace(axis, text=lambda row: labels.stage(row.result))


def _by_group(rows: Sequence[Measurement], labels: Labels) -> Chart:
    """The accuracy by depth, length or tag. Values that are words get bars.

    Variants that never meet at one value lie along one line, as splits do.
    """
    rows, curve = join_splits(rows, labels)
    axis = dimensions.by_group(labels, rows[0].figure)
    kind: ChartKind = "lines" if is_numeric(axis, rows) else "bars"

    needed = needed_dimensions([curve, *dimensions.by_keys(labels)], rows, lambda row: row.result)
    keys = [dimension for dimension in needed if dimension is not curve]
    keys += fixed(dimensions.by_keys(labels), rows)
    return arrange_chart(kind, rows, labels.figure("accuracy"), axis=axis, keys=keys, others=[curve])


def _pass_at_k(rows: Sequence[Measurement], labels: Labels) -> Chart | None:
    """Pass@k by k. With few stages each has its line, so that a model stands beside the one that it started from."""
    finals = final_rows(rows)
    if not spans_an_axis(finals):
        return None

    keys = dimensions.by_keys(labels)
    split = dimensions.by_split(labels)
    axis = by_place("Samples (k)")
    by_stage = grouped(rows, lambda row: row.result.stage.number)
    if not 1 < len(by_stage) <= _MOST_STAGES_SIDE_BY_SIDE:
        return arrange_chart("lines", finals, "pass@k", axis=axis, keys=keys, others=[split])

    # A stage that all variants share has one line, under its name.
    needed_in_stage = {}
    for number, of_stage in by_stage.items():
        needed_in_stage[number] = needed_dimensions([split, *keys], of_stage, lambda row: row.result.predictions)

    def line_name(row: Measurement) -> str:
        number = row.result.stage.number
        variant = "; ".join(key.text(row) for key in keys if key in needed_in_stage[number])
        return f"Stage {number}: {variant or labels.stage(row.result)}"

    title = "; ".join(key.title for key in varying(keys, rows))
    return make_chart("lines", rows, "pass@k", axis=[axis], colours=[Dimension(title, line_name)], panels=[split])
