"""The CSV files of an experiment."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from alchemy_core.files import write_text
from alchemy_core.lab.results.columns import (
    Row,
    answer_columns,
    baseline_columns,
    groups_in,
    intervention_rows,
    metric_columns,
    tag_of,
)
from alchemy_core.lab.results.experiment import Experiment
from alchemy_core.lab.results.outcomes import Check, CurvePoint, SplitOutcome


def csv_files(experiment: Experiment) -> dict[str, bytes]:
    """By name. One without rows is empty."""
    by_stage: dict[str, Callable[[SplitOutcome], list[Row]]] = {
        "curves": _curve_rows,
        "interventions": _intervention_rows,
        "probes": lambda outcome: list(outcome.probes),
        **{family: partial(_group_rows, family) for family in ("by_depth", "by_length", "by_tag")},
    }
    tables = {"results": experiment.with_places(experiment.outcomes, lambda outcome: [outcome.row])}
    for name, rows_of in by_stage.items():
        tables[name] = experiment.with_places(experiment.stage_outcomes, partial(_with_stage, rows_of))
    return {f"{name}.csv": _as_csv(rows).encode() if rows else b"" for name, rows in tables.items()}


def _with_stage(rows_of: Callable[[SplitOutcome], list[Row]], outcome: SplitOutcome) -> list[Row]:
    return [{"stage": outcome.stage.number, **row} for row in rows_of(outcome)]


def write_run_curves(folder: Path, stages: Sequence[tuple[Sequence[Check], Sequence[CurvePoint]]]) -> None:
    """The curves of one model, from the history and the curve of each of its stages."""
    rows: list[Row] = []
    steps_before = 0
    for number, (history, curve) in enumerate(stages, 1):
        rows += [{"split": point.split, "stage": number, **_point_row(point, steps_before)} for point in curve]
        steps_before += history[-1].step
    if rows:
        write_text(folder / "curves.csv", _as_csv(rows))
    else:
        (folder / "curves.csv").unlink(missing_ok=True)


def _curve_rows(outcome: SplitOutcome) -> list[Row]:
    stage = outcome.stage
    points = [point for point in stage.curve if point.split == outcome.split]
    if outcome.has_edited_labels:
        points = [point.without_exact_match() for point in points]
    return [_point_row(point, stage.steps_before) for point in points]


def _point_row(point: CurvePoint, steps_before: int) -> Row:
    return {
        "step": steps_before + point.step,
        "stage_step": point.step,
        "accuracy": point.accuracy,
        "exact_match": point.exact_match,
        "answer_exact_match": point.answer_exact_match,
    }


def _group_rows(family: str, outcome: SplitOutcome) -> list[Row]:
    rows = []
    for grouping, groups in groups_in(outcome.scores).items():
        for value, scores in groups.items() if grouping.partition(".")[0] == family else ():
            row: Row = {tag_of(grouping): value} if grouping == family else {"tag": tag_of(grouping), "value": value}
            for columns in (outcome.output_columns, answer_columns, outcome.report_columns, metric_columns):
                row |= columns(scores)
            rows.append(row | {"problems": scores["problems"]} | baseline_columns(scores))
    return rows


def _intervention_rows(outcome: SplitOutcome) -> list[Row]:
    return [row for kind, summary in outcome.interventions.items() for row in intervention_rows(kind, summary)]


def _as_csv(rows: Sequence[Row]) -> str:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_inert(row.get(column)) for column in columns] for row in rows)
    return text.getvalue()


def _inert(value: object) -> object:
    """Keep a spreadsheet from running users' text as a formula."""
    if not isinstance(value, str) or re.fullmatch(r"-?[\d.]+(e-?\d+)?", value):
        return value
    return f"'{value}" if re.match(r"\s*[=+@-]", value) else value
