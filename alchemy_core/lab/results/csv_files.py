"""The CSV files of an experiment, and the curves of a single model."""

import csv
import io
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from alchemy_core.files import write_text
from alchemy_core.lab.results import columns
from alchemy_core.lab.results.columns import Row
from alchemy_core.lab.results.error_counts import error_rows
from alchemy_core.lab.results.experiment import Experiment, all_columns
from alchemy_core.lab.results.outcomes import SplitOutcome
from alchemy_core.lab.results.training_log import CurvePoint, TrainingLog

_NUMBER = re.compile(r"-?[\d.]+(e-?\d+)?")
_FORMULA = re.compile(r"\s*[=+@-]")


def csv_rows(experiment: Experiment) -> dict[str, list[Row]]:
    """The rows of each file, by its name. A file that has none is not written."""
    bases = [outcome.base for outcome in experiment.outcomes if outcome.base]
    return {
        "results.csv": experiment.csv_rows,
        "base_results.csv": [experiment.key_columns(outcome) | outcome.row for outcome in bases],
        "curves.csv": _rows_of_all_stages(experiment, _curve_rows),
        "interventions.csv": _rows_of_all_stages(experiment, _intervention_rows),
        "probes.csv": _rows_of_all_stages(experiment, lambda outcome: outcome.probes),
        "by_depth.csv": _rows_of_all_stages(experiment, partial(_group_rows, "by_depth")),
        "by_length.csv": _rows_of_all_stages(experiment, partial(_group_rows, "by_length")),
        "by_tag.csv": _rows_of_all_stages(experiment, partial(_group_rows, "by_tag")),
        "errors.csv": _rows_of_all_stages(experiment, lambda outcome: error_rows(outcome.scores)),
        "losses.csv": _loss_rows(experiment),
    }


def write_run_curves(folder: Path, logs: Sequence[TrainingLog]) -> None:
    """Write the `curves.csv` of one model from the logs of its stages, or remove it if they have no curves."""
    rows: list[Row] = []
    steps_before = 0
    for number, log in enumerate(logs, 1):
        for point in log.curve:
            rows.append({"split": point.split, "stage": number, **_point_columns(point, steps_before)})
        steps_before += log.last_step

    path = folder / "curves.csv"
    if rows:
        write_text(path, as_csv(rows))
    else:
        path.unlink(missing_ok=True)


def _rows_of_all_stages(experiment: Experiment, rows_of: Callable[[SplitOutcome], Sequence[Row]]) -> list[Row]:
    """The rows of every outcome. Each begins with the columns that say whose it is."""
    rows = []
    for outcome in experiment.stage_outcomes:
        beginning = experiment.key_columns(outcome) | {"stage": outcome.stage.number}
        rows += [beginning | row for row in rows_of(outcome)]
    return rows


def _loss_rows(experiment: Experiment) -> list[Row]:
    """A row for each check of each stage. They belong to no split."""
    rows = []
    by_stage = {(outcome.variant, outcome.seed, outcome.stage.number): outcome for outcome in experiment.stage_outcomes}
    for outcome in by_stage.values():
        stage = outcome.stage
        beginning = experiment.key_columns(outcome) | {"stage": stage.number}
        del beginning["split"]
        rows += [beginning | columns.check_columns(check, stage.steps_before) for check in stage.history]
    return rows


def _curve_rows(outcome: SplitOutcome) -> list[Row]:
    stage = outcome.stage
    points = [point for point in stage.curve if point.split == outcome.split]
    if outcome.has_edited_labels:
        points = [point.without_exact_match() for point in points]
    return [_point_columns(point, stage.steps_before) for point in points]


def _point_columns(point: CurvePoint, steps_before: int) -> Row:
    return {
        "step": steps_before + point.step,
        "stage_step": point.step,
        "accuracy": point.accuracy,
        "exact_match": point.exact_match,
        "answer_exact_match": point.answer_exact_match,
        "train_accuracy": point.train_accuracy,
        **{columns.METRIC + name: mean for name, mean in point.metrics.items()},
    }


def _intervention_rows(outcome: SplitOutcome) -> list[Row]:
    rows = []
    for kind, summary in outcome.interventions.items():
        rows += columns.intervention_rows(kind, summary)
    return rows


def _group_rows(family: str, outcome: SplitOutcome) -> list[Row]:
    """A row for each depth, each length, or each value of each tag. `family` says which, as the file's name does."""
    rows = []
    for grouping, groups in columns.groups_in(outcome.scores).items():
        if grouping.partition(".")[0] != family:
            continue
        name = columns.grouped_by(grouping)
        for value, scores in groups.items():
            row: Row = {"tag": name, "value": value} if family == "by_tag" else {name: value}
            row |= outcome.output_columns(scores)
            row |= columns.answer_columns(scores)
            row |= outcome.report_columns(scores)
            row |= columns.metric_columns(scores)
            row["problems"] = scores["problems"]
            row |= columns.baseline_columns(scores)
            row["trials"] = scores["trials"]
            rows.append(row)
    return rows


def as_csv(rows: Sequence[Row]) -> str:
    """The text of a file with these rows."""
    if not rows:
        return ""

    header = all_columns(rows)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(header)
    for row in rows:
        writer.writerow([_escape_formula(row.get(column)) for column in header])
    return text.getvalue()


def _escape_formula(value: object) -> object:
    """Keep a spreadsheet from running users' text as a formula."""
    if isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        return f"'{value}"
    return value
