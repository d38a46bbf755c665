"""The tables of a report: which rows of the long table each shows, and in which columns."""

from collections.abc import Sequence
from dataclasses import replace

from alchemy_core.check import scenario_legend
from alchemy_core.evaluate import SHORTCUT
from alchemy_core.lab.reporting import dimensions
from alchemy_core.lab.reporting.dimensions import Dimension, by_place
from alchemy_core.lab.reporting.figures import PROBES, measurements, sample_size
from alchemy_core.lab.reporting.labels import Labels
from alchemy_core.lab.reporting.measurements import (
    Measurement,
    figures_starting_with,
    final_rows,
    groupings_in,
    rows_of,
)
from alchemy_core.lab.reporting.pivot import (
    ABSENT,
    FigureColumn,
    baseline_column,
    mean_column,
    pivot,
    records_column,
    share_column,
    share_with_interval,
    steps_columns,
)
from alchemy_core.lab.reporting.stored.results import StoredExperiment
from alchemy_core.lab.results.columns import BASELINE, METRIC, RESPONSES
from alchemy_core.utils.tables import Table
from alchemy_core.utils.wording import decimal, plural


def summary_tables(experiment: StoredExperiment) -> list[Table]:
    """For a terminal or a notebook: the main results, in which splits go by their names, and a few others."""
    of_all_stages = measurements(experiment)
    rows = final_rows(of_all_stages)
    labels = Labels(experiment)
    lines = [*_variant_dimensions(labels), Dimension("Split", lambda row: row.result.split)]

    columns = _accuracy_columns(labels) + _mean_shares(labels, "exact_match") + _metric_columns(rows, labels)
    results = _results(rows, lines, columns)

    responses = share_with_interval(labels.figure("follows_edit"), "follows_edit")
    responses += _mean_shares(labels, "keeps_original", "neither")
    interventions = _interventions(rows, lines, responses, labels)
    steps = _steps_to_learn(of_all_stages, labels)
    perturbations = _perturbations(rows, lines, labels)
    return [table for table in (results, interventions, perturbations, steps) if table.rows]


def report_tables(rows: Sequence[Measurement], labels: Labels) -> dict[str, Table]:
    """All tables that this experiment has, by the name of their files."""
    finals = final_rows(rows)
    lines = [*_variant_dimensions(labels), replace(dimensions.by_split(labels), title="Split")]

    responses = []
    for response in RESPONSES:
        responses += share_with_interval(labels.figure(response), response)
    probes = [records_column("probe"), *_mean_shares(labels, *PROBES)]

    tables = {
        "results": _results(finals, lines, _accuracy_columns(labels)),
        "outputs": pivot(finals, lines, _output_columns(labels)),
        "metrics": pivot(finals, lines, _metric_columns(finals, labels)),
        "baselines": _baselines(finals, lines, labels),
        "pass_at_k": pivot(finals, [*lines, by_place("k")], _pass_at_k_columns(labels)),
        "interventions": _interventions(finals, lines, responses, labels),
        "perturbations": _perturbations(finals, lines, labels),
        "probes": pivot(finals, [*lines, dimensions.by_probed(labels), by_place("Layer")], probes),
        "selection": _selection(finals, labels),
        "steps_to_learn": _steps_to_learn(rows, labels),
    }

    has_several_stages = len(finals) < len(rows)
    if has_several_stages:
        tables["stages"] = pivot(rows, [*lines, dimensions.by_stage(labels)], _accuracy_columns(labels))

    for grouping in groupings_in(finals):
        columns = [records_column(grouping), *_accuracy_columns(labels, grouping)]
        tables[grouping] = pivot(finals, [*lines, dimensions.by_group(labels, grouping)], columns)
    return {name: table for name, table in tables.items() if table.rows}


def _variant_dimensions(labels: Labels) -> list[Dimension]:
    selected = [replace(key, title=f"{key.title} (chosen)") for key in dimensions.by_selected(labels)]
    return dimensions.by_keys(labels) + selected


def _results(rows: Sequence[Measurement], lines: Sequence[Dimension], columns: Sequence[FigureColumn]) -> Table:
    """The main table, with each split's scenario and caveats, and a legend of them."""
    rows = rows_of(rows, *(column.figure for column in columns))
    caveats = [caveat for caveat in _CAVEATS if set(map(caveat.text, rows)) - {ABSENT}]
    table = pivot(rows, [*lines, Dimension("Scenario", _scenario), *caveats], columns)

    accuracies = rows_of(rows, "accuracy")
    scenarios = [_scenario(row).partition(",")[0] for row in accuracies]
    legend = scenario_legend(scenarios)
    legend += [f"{caveat.title}: {_CAVEATS[caveat]}." for caveat in caveats]
    legend += _shortcut_legend(accuracies)
    return replace(table, notes=[*legend, *table.notes])


def _scenario(row: Measurement) -> str:
    """The audit's scenario, and what else is unseen. `ID` only says that training had the chain, so it gives way."""
    scenario = row.result.row.text("scenario")
    unseen = row.result.row.text("unseen")
    if not unseen:
        return scenario
    if scenario == "ID":
        return f"unseen {unseen}"
    return f"{scenario}, unseen {unseen}"


def _overlap(row: Measurement) -> str:
    """What training has of the records that count, in words."""
    line = row.result.row
    phrases = []
    if shared := line.count("shared_prompts"):
        phrases.append(f"{plural(shared, 'prompt')} trained on")

    in_traces = line.count("records_in_traces")
    if in_traces and not line.count("left_out"):
        phrases.append(f"{plural(in_traces, 'record')} in traces")
    return ", ".join(phrases) or ABSENT


def _not_counted(row: Measurement) -> str:
    line = row.result.row
    left_out = line.count("left_out")
    return f"{left_out:,} of {left_out + line.needed_count('records'):,}" if left_out else ABSENT


def _distinct_problems(row: Measurement) -> str:
    size = sample_size(row.result.row)
    has_many_repeats = size.problems < 0.9 * size.records
    return f"{size.problems:,} in {size.records:,}" if has_many_repeats else ABSENT


_CAVEATS = {
    Dimension("Overlap", _overlap): (
        "what training has of this split. These records count, so the score is partly one of memory"
    ),
    Dimension("Not counted", _not_counted): (
        "records whose problems the training traces of some variant show and solve. No variant is scored on them"
    ),
    Dimension("Distinct", _distinct_problems): "the different problems among the records. Intervals count these",
}
"""The columns that the main table has only where some split needs them, with their meanings."""


def _shortcut_legend(accuracies: Sequence[Measurement]) -> list[str]:
    """A line that explains the shortcut, if it is the highest baseline anywhere."""
    leading = [row for row in accuracies if row.baseline and row.baseline.name == SHORTCUT]
    places = dict.fromkeys(place for place in map(_shortcut_place, leading) if place != ABSENT)
    if not places:
        return []
    return [f"Shortcut: looking the answer up in training by {' or '.join(places)} of the prompt."]


def _baselines(rows: Sequence[Measurement], lines: Sequence[Dimension], labels: Labels) -> Table:
    """The accuracy beside each baseline."""
    columns = [share_column(labels.figure("accuracy"), "accuracy")]
    for figure in figures_starting_with(BASELINE, rows):
        columns.append(mean_column(figure.removeprefix(BASELINE), figure))
    if len(columns) == 1:
        return Table([], [])

    if any(_shortcut_place(row) != ABSENT for row in rows_of(rows, "accuracy")):
        lines = [*lines, Dimension("Place of the shortcut", _shortcut_place)]
    return pivot(rows, lines, columns)


def _shortcut_place(row: Measurement) -> str:
    return row.result.row.text("shortcut_place") or ABSENT


def _interventions(
    rows: Sequence[Measurement], lines: Sequence[Dimension], responses: Sequence[FigureColumn], labels: Labels
) -> Table:
    """The responses over all steps. A variant whose traces could not be changed has all its records left out."""
    over_all_steps = [row for row in rows if row.at == 0]
    kind = replace(dimensions.by_intervention(labels), title="Intervention")
    table = pivot(over_all_steps, [*lines, kind], [*responses, *_mean_shares(labels, "left_out")])

    note = f"{labels.figure('left_out')}: records that cannot show the effect. The other shares are of the rest."
    return replace(table, notes=[note, *table.notes])


def _perturbations(rows: Sequence[Measurement], lines: Sequence[Dimension], labels: Labels) -> Table:
    """What replacing one token of the trace does, over all positions."""
    columns = share_with_interval(labels.figure("changes_answer"), "changes_answer")
    columns += _mean_shares(labels, "changes_anyway", "no_answer")
    columns.append(mean_column(labels.figure("left_out"), "not_perturbed"))
    table = pivot([row for row in rows if row.at == 0], lines, columns)

    note = f"One token of the trace is replaced. {labels.figure('left_out')}: records that cannot show the effect."
    return replace(table, notes=[note, *table.notes])


def _selection(rows: Sequence[Measurement], labels: Labels) -> Table:
    """Every value that `select` tried, with the two figures that decide."""
    chosen_variants = {row.result.variant.name for row in rows_of(rows, "accuracy")}
    is_chosen = Dimension("Chosen", lambda row: "yes" if row.result.variant.name in chosen_variants else "")
    lines = [*dimensions.by_keys(labels), *dimensions.by_selected(labels), is_chosen]

    columns = share_with_interval(labels.figure("selection"), "selection")
    columns.append(mean_column(labels.figure("validation_loss"), "selection_loss", "{:.3g}".format))
    return pivot(rows, lines, columns)


def _steps_to_learn(rows: Sequence[Measurement], labels: Labels) -> Table:
    """The steps of each stage that has `until`."""
    lines = _variant_dimensions(labels)
    if any(row.result.stage.number > 1 for row in rows):
        lines.append(dimensions.by_stage(labels))
    table = pivot(rows, lines, steps_columns(labels.figure("steps_to_learn"), "steps_to_learn"))

    notes = ["Steps are rounded up to the next check, which an interval does not cover."]
    if any(row.is_lower_bound for row in rows):
        notes.append(">N: the seed had not met `until` by step N, when it had to cool down. Then there is no mean.")
    return replace(table, notes=notes)


def _accuracy_columns(labels: Labels, figure: str = "accuracy") -> list[FigureColumn]:
    """The accuracy, its interval and its baseline. For the accuracy by group, `figure` is the grouping."""
    return [*share_with_interval(labels.figure("accuracy"), figure), baseline_column(figure)]


def _output_columns(labels: Labels) -> list[FigureColumn]:
    columns = []
    for figure in ("exact_match", "reasoning_exact_match"):
        columns += [mean_column(labels.figure(figure), figure), baseline_column(figure)]
    for figure in ("edit_distance", "corpus_bleu"):
        columns.append(mean_column(labels.figure(figure), figure, "{:.4f}".format))
    return columns


def _pass_at_k_columns(labels: Labels) -> list[FigureColumn]:
    majority = _mean_shares(labels, "majority_accuracy")
    return [*share_with_interval("pass@k", "pass_at_k"), baseline_column("pass_at_k"), *majority]


def _metric_columns(rows: Sequence[Measurement], labels: Labels) -> list[FigureColumn]:
    return [mean_column(labels.figure(figure), figure, decimal) for figure in figures_starting_with(METRIC, rows)]


def _mean_shares(labels: Labels, *figures: str) -> list[FigureColumn]:
    return [mean_column(labels.figure(figure), figure) for figure in figures]
