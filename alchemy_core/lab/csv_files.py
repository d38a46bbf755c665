"""The CSV files of an experiment."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from alchemy_core.files.atomic import write_text
from alchemy_core.lab.figures import Row, answer_figures, intervention_rows, output_figures
from alchemy_core.lab.results import Check, CurvePoint, Experiment, Outcome


def write_csv_files(experiment: Experiment) -> None:
    _write(experiment.folder / "results.csv", experiment.rows)
    tables: dict[str, Callable[[Outcome], list[Row]]] = {
        "curves": _curve_rows,
        "interventions": _intervention_rows,
        "by_depth": partial(_group_rows, "depth"),
        "by_length": partial(_group_rows, "length"),
    }
    for name, rows_of in tables.items():
        rows = [
            outcome.place | {"stage": outcome.stage.number} | row
            for outcome in experiment.stage_outcomes
            for row in rows_of(outcome)
        ]
        _write(experiment.folder / f"{name}.csv", rows)


def write_run_curves(folder: Path, stages: Sequence[tuple[Sequence[Check], Sequence[CurvePoint]]]) -> None:
    """The curves of one model, from the history and the curve of each of its stages."""
    rows, steps_before = [], 0
    for number, (history, curve) in enumerate(stages, 1):
        rows += [{"split": point.split, "stage": number} | _point_row(point, steps_before) for point in curve]
        steps_before += history[-1].step
    _write(folder / "curves.csv", rows)


def _curve_rows(outcome: Outcome) -> list[Row]:
    stage = outcome.stage
    return [_point_row(point, stage.steps_before) for point in stage.curve if point.split == outcome.split]


def _point_row(point: CurvePoint, steps_before: int) -> Row:
    return {
        "step": steps_before + point.step,
        "stage_step": point.step,
        "accuracy": point.accuracy,
        "exact_match": point.exact_match,
        "answer_exact_match": point.answer_exact_match,
    }


def _group_rows(key: str, outcome: Outcome) -> list[Row]:
    groups = outcome.scores[f"by_{key}"].items()
    return [{key: int(value)} | output_figures(scores) | answer_figures(scores) for value, scores in groups]


def _intervention_rows(outcome: Outcome) -> list[Row]:
    return [row for kind, summary in outcome.interventions.items() for row in intervention_rows(kind, summary)]


def _write(path: Path, rows: Sequence[Row]) -> None:
    """Without rows there is no file, not even that of an earlier call."""
    if not rows:
        path.unlink(missing_ok=True)
        return
    columns = list(dict.fromkeys(column for row in rows for column in row))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_inert(row.get(column)) for column in columns] for row in rows)
    write_text(path, text.getvalue())


def _inert(value: Any) -> Any:
    """Keep a spreadsheet from running users' text as a formula."""
    if not isinstance(value, str) or re.fullmatch(r"-?[\d.]+(e-?\d+)?", value):
        return value
    return f"'{value}" if re.match(r"\s*[=+@-]", value) else value
