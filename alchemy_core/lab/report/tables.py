"""An experiment's tables, as plain text in cells, and as Markdown and LaTeX."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TypeAlias

from alchemy_core.lab.report import measures
from alchemy_core.lab.report.chart import GUESSING, Estimate
from alchemy_core.lab.report.labels import Labels
from alchemy_core.lab.report.measures import Measure
from alchemy_core.lab.results import Cell, Experiment, Outcome
from alchemy_core.wording import percent

Figures: TypeAlias = list[tuple[str, str]]
"""Part of a row: figures, each with its heading. A dash is a figure that does not exist."""

UNLEARNED = "!"
"""Marks a row in which some seed did not learn its training records."""

_AT_LEAST = "\N{GREATER-THAN OR EQUAL TO}"
_LATEX = {
    _AT_LEAST: r"$\geq$",
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # at a row's start, they would be read as options
}


@dataclass(frozen=True)
class Table:
    """The first `left` columns hold text, and the others figures."""

    header: list[str]
    rows: list[list[str]]
    left: int

    @property
    def notes(self) -> list[str]:
        """What a reader of the table alone must be told."""
        is_marked = any(cell.endswith(UNLEARNED) for row in self.rows for cell in row[self.left :])
        return [f"{UNLEARNED} A run did not learn its training records."] if is_marked else []

    def markdown(self) -> str:
        header, *rows = ([_as_markdown(cell) for cell in row] for row in (self.header, *self.rows))
        rule = ["---" if column < self.left else "---:" for column in range(len(header))]
        lines = [f"| {' | '.join(row)} |" for row in (header, rule, *rows)]
        return "\n".join([*lines, *(f"\n{note}" for note in self.notes), ""])

    def latex(self) -> str:
        header, *rows = (" & ".join(map(_as_latex, row)) + r" \\" for row in (self.header, *self.rows))
        columns = "l" * self.left + "r" * (len(self.header) - self.left)
        lines = [
            r"% Needs \usepackage{booktabs,graphicx}. It shrinks only if it is wider than the line.",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            header,
            r"\midrule",
        ]
        notes = [rf"\multicolumn{{{len(self.header)}}}{{l}}{{\footnotesize {note}}} \\" for note in self.notes]
        return "\n".join([*lines, *rows, r"\bottomrule", *notes, r"\end{tabular}}", ""])


def _as_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", _one_line(text))


def _as_latex(text: str) -> str:
    escaped = "".join(_LATEX.get(character, character) for character in _one_line(text))
    return re.sub(r"-(?=-)", "-{}", escaped)


def _one_line(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", text).split())


def results_table(experiment: Experiment) -> Table:
    """The means over seeds after the last stage, for a terminal or a notebook: splits go by their names."""
    labels = Labels(experiment)
    cells = experiment.final_cells
    places = [_place(cell.first, labels) | {"Split": cell.split, "Scenario": _scenario(cell)} for cell in cells]
    columns = ("exact_match", "reasoning_exact_match", "edit_distance", "corpus_bleu")
    return _table(places, [_headline(cell, labels) + _means(cell, labels, *columns) for cell in cells])


def tables(experiment: Experiment, labels: Labels) -> dict[str, Table]:
    """All that this experiment has, by the name of their files."""
    cells, final = experiment.stage_cells, experiment.final_cells
    places = [_place(cell.first, labels) | {"Scenario": _scenario(cell)} for cell in final]
    found = {
        "results": _table(places, [_headline(cell, labels) for cell in final]),
        "outputs": _table([_place(cell.first, labels) for cell in final], [_outputs(cell, labels) for cell in final]),
    }
    if len(cells) > len(final):
        places = [_place(cell.first, labels) | {"Stage": _stage(cell.first, labels)} for cell in cells]
        found["stages"] = _table(places, [_headline(cell, labels) for cell in cells])
    for group in ("depth", "length"):
        by_group = list(measures.by_group(final, group))
        if len({measure.at for measure in by_group}) > 1:
            found[f"by_{group}"] = _by_group(by_group, labels, group)
    if sampled := [cell for cell in final if "pass_at_k" in cell.first.scores]:
        found["pass_at_k"] = _pass_at_k(sampled, labels)
    if intervened := interventions_table(experiment, labels):
        found["interventions"] = intervened
    return found


def _place(outcome: Outcome, labels: Labels) -> dict[str, str]:
    """A space after each swept key's label keeps it apart from a column of ours with that name."""
    variant = {
        f"{labels.key(key)}{' ' * number}": labels.value(outcome, key) for number, key in enumerate(labels.keys, 1)
    }
    return variant | {"Split": labels.split(outcome.split)}


def _scenario(cell: Cell) -> str:
    return str(cell.first.row["scenario"] or "-")


def _stage(outcome: Outcome, labels: Labels) -> str:
    return f"{outcome.stage.number}: {labels.stage(outcome)}"


def _table(places: Sequence[Mapping[str, str]], figures: Sequence[Figures]) -> Table:
    """Each row has its place, and its figures under their headings. A column with no figure at all is left out."""
    filled = [column for column in range(len(figures[0])) if any(row[column][1] != "-" for row in figures)]
    header = [*(name.rstrip() for name in places[0]), *(figures[0][column][0] for column in filled)]
    rows = [
        [*place.values(), *(row[column][1] for column in filled)] for place, row in zip(places, figures, strict=True)
    ]
    return Table(header, rows, len(places[0]))


def _with_interval(heading: str, estimate: Estimate | None) -> Figures:
    if estimate is None:
        return [(heading, "-"), ("95% interval", "-")]
    mark = "" if all(estimate.learned) else UNLEARNED
    span = " to ".join(map(percent, estimate.interval or ()))
    return [(heading, percent(estimate.mean) + mark), ("95% interval", span)]


def _headline(cell: Cell, labels: Labels) -> Figures:
    accuracy = measures.estimate(cell, "accuracy")
    return [*_with_interval(labels.figure("accuracy"), accuracy), _replay(cell, "accuracy"), _guessing(accuracy)]


def _guessing(estimate: Estimate) -> tuple[str, str]:
    return GUESSING, percent(estimate.baselines.get(GUESSING))


def _outputs(cell: Cell, labels: Labels) -> Figures:
    return [
        *_means(cell, labels, "exact_match"),
        _replay(cell, "exact_match"),
        *_means(cell, labels, "reasoning_exact_match"),
        _replay(cell, "reasoning_exact_match"),
        *_means(cell, labels, "edit_distance", "corpus_bleu"),
    ]


def _replay(cell: Cell, column: str) -> tuple[str, str]:
    level = measures.replay(cell, column)
    is_bound = level is not None and level < 1 and cell.first.replay["lower_bound"]
    return "Replay", f"{_AT_LEAST}{percent(level)}" if is_bound else percent(level)


def _means(cell: Cell, labels: Labels, *columns: str) -> Figures:
    figures = []
    for column in columns:
        if column.endswith("exact_match"):
            text = percent(cell.mean(column) if cell.has(column) else None)
        else:
            text = f"{cell.mean(column):.4f}"
        figures.append((labels.figure(column), text))
    return figures


def _by_group(found: Sequence[Measure], labels: Labels, group: str) -> Table:
    figures = [
        [
            (labels.figure(group), str(measure.at)),
            ("Records", f"{measure.estimate.records:,}"),
            *_with_interval(labels.figure("accuracy"), measure.estimate),
            _guessing(measure.estimate),
        ]
        for measure in found
    ]
    return _table([_place(measure.outcome, labels) for measure in found], figures)


def _pass_at_k(cells: Sequence[Cell], labels: Labels) -> Table:
    """The majority vote stands beside the largest k, since it takes all samples."""
    places, figures = [], []
    for cell in cells:
        found = list(measures.pass_at_k([cell]))
        vote = fmean(outcome.scores["majority_accuracy"] for outcome in cell.outcomes)
        for measure in found:
            places.append(_place(cell.first, labels))
            figures.append(
                [
                    ("k", str(measure.at)),
                    *_with_interval("pass@k", measure.estimate),
                    _guessing(measure.estimate),
                    (labels.figure("majority_accuracy"), percent(vote if measure is found[-1] else None)),
                ]
            )
    return _table(places, figures)


def interventions_table(experiment: Experiment, labels: Labels) -> Table | None:
    """A variant whose traces could not be changed has a row too, in which all records are left out."""
    places, figures = [], []
    for cell in experiment.final_cells:
        shares = {(found.intervention, found.response): found.estimate for found in measures.interventions([cell])}
        for kind in cell.first.interventions:
            places.append(_place(cell.first, labels) | {"Intervention": labels.figure(kind)})
            summaries = [outcome.interventions[kind] for outcome in cell.outcomes]
            counted, records = (sum(summary[name] for summary in summaries) for name in ("counted", "records"))
            row = [("Left out", percent(1 - counted / records))]
            for response in measures.RESPONSES:
                row += _with_interval(labels.figure(response), shares.get((kind, response)))
            figures.append(row)
    return _table(places, figures) if places else None
