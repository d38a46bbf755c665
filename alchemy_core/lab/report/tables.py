"""The tables of a report: rows of the long table, with a line for each place and a column for each figure."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from alchemy_core.check import describe_place, scenario_legend
from alchemy_core.evaluate import SHORTCUT
from alchemy_core.lab.report import dimensions
from alchemy_core.lab.report.dimensions import Dimension, by_place, grouped, texts
from alchemy_core.lab.report.labels import Labels
from alchemy_core.lab.report.measurements import (
    PROBES,
    RESPONSES,
    Estimate,
    Measurement,
    Size,
    figures_in,
    final,
    groupings_in,
    measurements,
    only,
)
from alchemy_core.lab.results.columns import BASELINE
from alchemy_core.lab.results.outcomes import SplitOutcome
from alchemy_core.utils.tables import Table
from alchemy_core.utils.wording import decimal, percent

_ABSENT = "-"
_UNLEARNED = "!"


class Column(NamedTuple):
    heading: str
    figure: str
    cell: Callable[[Estimate], str]


def _not_counted(row: Measurement) -> str:
    left_out = row.outcome.left_out
    return f"{left_out:,} of {row.outcome.audit['records']:,}" if left_out else _ABSENT


def _repeated(row: Measurement) -> str:
    size = Size.of(row.outcome.scores)
    return f"{size.problems:,} in {size.records:,}" if size.problems < 0.9 * size.records else _ABSENT


_OVERLAPS = {
    Dimension("Overlap", lambda row: row.outcome.overlap or _ABSENT): (
        "what training has of this split. These records count, so the score is partly one of memory"
    ),
    Dimension("Not counted", _not_counted): (
        "records whose problems the training traces of some variant show and solve. No variant is scored on them"
    ),
    Dimension("Distinct", _repeated): "the different problems among the records. Intervals count these",
}
"""The columns that a table of results has only where some split needs them, with their meanings."""


def summary(outcomes: Sequence[SplitOutcome]) -> list[Table]:
    """For a terminal or a notebook: the main results, in which splits go by their names, and any interventions."""
    rows = final(measurements(outcomes))
    labels = Labels(outcomes)
    places = [*_variants(labels), Dimension("Split", lambda row: row.outcome.split)]
    results = _results(rows, places, _headline(labels) + _means(labels, "exact_match") + _metrics(rows, labels))
    first, *others = RESPONSES
    shares = _with_interval(labels.figure(first), first) + _means(labels, *others)
    return [table for table in (results, _interventions(rows, labels, places, shares)) if table.rows]


def tables(rows: Sequence[Measurement], labels: Labels) -> dict[str, Table]:
    """All that this experiment has, by the name of their files."""
    last = final(rows)
    places = _places(labels)
    outputs = [
        column
        for figure in ("exact_match", "reasoning_exact_match")
        for column in (*_means(labels, figure), _baseline(figure))
    ]
    samples = [*_with_interval("pass@k", "pass_at_k"), _baseline("pass_at_k"), *_means(labels, "majority_accuracy")]
    shares = [column for response in RESPONSES for column in _with_interval(labels.figure(response), response)]
    probed = [Column("Records", "probe", _size), *_means(labels, *PROBES)]
    found = {
        "results": _results(last, places, _headline(labels)),
        "outputs": _pivot(last, places, outputs + _means(labels, "edit_distance", "corpus_bleu")),
        "metrics": _pivot(last, places, _metrics(last, labels)),
        "baselines": _baselines(last, places, labels),
        "pass_at_k": _pivot(last, [*places, by_place("k")], samples),
        "interventions": _interventions(last, labels, places, shares),
        "probes": _pivot(last, [*places, dimensions.PROBED_STEP, by_place("Layer")], probed),
        "selection": _selection(last, labels),
    }
    if len(last) < len(rows):
        stage = Dimension("Stage", lambda row: f"{row.outcome.stage.number}: {labels.stage(row.outcome)}")
        found["stages"] = _pivot(rows, [*places, stage], _headline(labels))
    for grouping in groupings_in(last):
        records = Column("Records", grouping, _size)
        columns = [records, *_with_interval(labels.figure("accuracy"), grouping), _baseline(grouping)]
        found[grouping] = _pivot(last, [*places, dimensions.by_group(labels, grouping)], columns)
    return {name: table for name, table in found.items() if table.rows}


def _results(rows: Sequence[Measurement], places: Sequence[Dimension], columns: Sequence[Column]) -> Table:
    overlaps = [dimension for dimension in _OVERLAPS if set(map(dimension.text, rows)) - {_ABSENT}]
    table = _pivot(rows, [*places, Dimension("Scenario", _scenario), *overlaps], columns)
    legend = scenario_legend(_scenario(row).partition(",")[0] for row in only(rows, "accuracy"))
    legend += [f"{dimension.title}: {_OVERLAPS[dimension]}." for dimension in overlaps]
    return replace(table, notes=[*legend, *_shortcut_legend(rows), *table.notes])


def _shortcut_legend(rows: Sequence[Measurement]) -> list[str]:
    """Where it is the highest baseline."""
    leading = (row.outcome for row in only(rows, "accuracy") if row.baseline and row.baseline.name == SHORTCUT)
    places = dict.fromkeys(describe_place(outcome.shortcut) for outcome in leading if outcome.shortcut)
    return [f"Shortcut: looking the answer up in training by {' or '.join(places)} of the prompt."] if places else []


def _baselines(rows: Sequence[Measurement], places: Sequence[Dimension], labels: Labels) -> Table:
    """The accuracy beside each baseline."""

    def place(row: Measurement) -> str:
        return describe_place(row.outcome.shortcut) if row.outcome.shortcut else _ABSENT

    columns = [
        Column(figure.removeprefix(BASELINE), figure, lambda estimate: percent(estimate.mean))
        for figure in figures_in(rows, BASELINE)
    ]
    accuracy, _ = _with_interval(labels.figure("accuracy"), "accuracy")
    return _pivot(rows, [*places, Dimension("Place of the shortcut", place)], [accuracy, *columns])


def _interventions(
    rows: Sequence[Measurement], labels: Labels, places: Sequence[Dimension], shares: Sequence[Column]
) -> Table:
    """A variant whose traces could not be changed has a line too, in which all records are left out."""
    kind = replace(dimensions.by_intervention(labels), title="Intervention")
    table = _pivot([row for row in rows if not row.at], [*places, kind], [*shares, *_means(labels, "left_out")])
    left_out = f"{labels.figure('left_out')}: records that cannot show the effect. The other shares are of the rest."
    return replace(table, notes=[left_out, *table.notes])


def _pivot(rows: Sequence[Measurement], places: Sequence[Dimension], columns: Sequence[Column]) -> Table:
    """A column with no figure at all is left out."""
    rows = only(rows, *(column.figure for column in columns))
    lines = grouped(rows, lambda row: texts(places, row))
    cells = {column: [_cell(column, line) for line in lines.values()] for column in columns}
    cells = {column: found for column, found in cells.items() if set(found) != {_ABSENT}}
    is_marked = any(cell.endswith(_UNLEARNED) for found in cells.values() for cell in found)
    return Table(
        header=[*(place.title for place in places), *(column.heading for column in cells)],
        rows=[[*place, *figures] for place, *figures in zip(lines, *cells.values(), strict=True)],
        left=len(places),
        notes=[f"{_UNLEARNED} marks a model that did not learn its training records."] if is_marked else [],
    )


def _cell(column: Column, line: Sequence[Measurement]) -> str:
    seeds = only(line, column.figure)
    return column.cell(Estimate.of(seeds)) if seeds else _ABSENT


def _places(labels: Labels) -> list[Dimension]:
    return [*_variants(labels), replace(dimensions.by_split(labels), title="Split")]


def _variants(labels: Labels) -> list[Dimension]:
    selected = (replace(key, title=f"{key.title} (chosen)") for key in dimensions.by_selected(labels))
    return [*dimensions.by_keys(labels), *selected]


def _selection(rows: Sequence[Measurement], labels: Labels) -> Table:
    """Every value that was tried, with the two figures that decide."""
    variants = {row.outcome.variant for row in only(rows, "accuracy")}
    is_chosen = Dimension("Chosen", lambda row: "yes" if row.outcome.variant in variants else "")
    loss = Column(labels.figure("validation_loss"), "selection_loss", lambda estimate: f"{estimate.mean:.3g}")
    columns = [*_with_interval(labels.figure("selection"), "selection"), loss]
    return _pivot(rows, [*dimensions.by_keys(labels), *dimensions.by_selected(labels), is_chosen], columns)


def _scenario(row: Measurement) -> str:
    """The audit's `ID` only says that training had the chain, so it gives way to whatever else is new."""
    scenario = row.outcome.audit["scenario"]
    unseen = ", ".join(row.outcome.unseen)
    if not unseen:
        return scenario
    return f"unseen {unseen}" if scenario == "ID" else f"{scenario}, unseen {unseen}"


def _size(estimate: Estimate) -> str:
    assert estimate.size
    records, problems, _ = estimate.size
    return f"{records:,}" if problems >= records else f"{records:,} ({problems:,} distinct)"


def _headline(labels: Labels) -> list[Column]:
    return [*_with_interval(labels.figure("accuracy"), "accuracy"), _baseline("accuracy")]


def _with_interval(heading: str, figure: str) -> list[Column]:
    return [
        Column(heading, figure, lambda estimate: percent(estimate.mean) + (_UNLEARNED if estimate.unlearned else "")),
        Column("95% interval", figure, lambda estimate: " to ".join(map(percent, estimate.interval or ()))),
    ]


def _means(labels: Labels, *figures: str) -> list[Column]:
    def mean(figure: str) -> Column:
        form = "{:.4f}".format if figure in ("edit_distance", "corpus_bleu") else percent
        return Column(labels.figure(figure), figure, lambda estimate: form(estimate.mean))

    return list(map(mean, figures))


def _metrics(rows: Sequence[Measurement], labels: Labels) -> list[Column]:
    return [Column(labels.figure(name), name, lambda estimate: decimal(estimate.mean)) for name in figures_in(rows)]


def _baseline(figure: str) -> Column:
    def cell(estimate: Estimate) -> str:
        if (baseline := estimate.baseline) is None:
            return _ABSENT
        at_least = "\N{GREATER-THAN OR EQUAL TO}" if baseline.is_lower_bound else ""
        return f"{at_least}{percent(baseline.share)} ({baseline.name})"

    return Column("Baseline", figure, cell)
