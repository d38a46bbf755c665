"""Results of earlier releases in today's shape. Their files are never changed.

Their CSV files lack some columns, and they have no `experiment.json`, `base_results.csv`, `errors.csv` or `losses.csv`.
What `provenance/` and `runs/` hold of these is taken from there, and the rest stays empty.
"""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from alchemy_core.errors import DataError
from alchemy_core.evaluate import Z_95
from alchemy_core.files import EXPERIMENT_VERSION
from alchemy_core.lab.planning.swept_values import as_written
from alchemy_core.lab.reporting.stored.results import file_of
from alchemy_core.lab.reporting.stored.sheets import Line
from alchemy_core.lab.results.answer_lengths import has_one_word_answers
from alchemy_core.lab.results.columns import Row, check_columns
from alchemy_core.lab.results.error_counts import error_rows
from alchemy_core.lab.results.experiment_record import RECORD_SCHEMA, ExperimentRecord
from alchemy_core.lab.results.provenance import RESOLVED
from alchemy_core.lab.results.provenance_copies import PROVENANCE
from alchemy_core.lab.results.training_log import Check
from alchemy_core.spec import check

_UNREADABLE = (LookupError, TypeError, AttributeError, ValueError, DataError)
"""What a damaged file of `runs/` or `provenance/` raises. The report then goes without it, as if it were not there."""
_SAME_BEFORE_FINETUNING = ("variant", "split", "seed", "selected", "is_validation", "records", "problems", "trials")
_OF_THE_MODEL = ("learned", "train_exact_match", "architecture", "parameters")


def is_of_earlier_release(results: Sequence[Line]) -> bool:
    return "trials" not in results[0].cells


def upgraded_sheets(folder: Path, sheets: Mapping[str, list[Line]]) -> dict[str, list[Line]]:
    """The lines of all of today's CSV files, from those of an earlier release."""
    results = [_upgraded_result(folder, row) for row in sheets["results.csv"]]
    results = _with_answer_lengths(folder, results)
    bases = [_base_result(folder, row) for row in results if row.text("base_accuracy")]

    upgraded = {**sheets, "results.csv": results, "base_results.csv": bases, "errors.csv": [], "losses.csv": []}
    for name in ("by_depth.csv", "by_length.csv", "by_tag.csv"):
        upgraded[name] = [_with_trials_and_baseline(line) for line in sheets[name]]
    for row in results:
        upgraded["errors.csv"] += _error_lines(folder, row)
    for row in _one_of_each_stage([*bases, *results]):
        upgraded["losses.csv"] += _loss_lines(folder, row)
    return upgraded


def _upgraded_result(folder: Path, row: Line) -> Line:
    if "accuracy" not in row.cells:  # the first release had only the exact match of the answer, and no `stages`
        is_tuned = bool(row.text("base_exact_match"))
        added: Row = {"accuracy": row.needed_share("answer_exact_match"), "accuracy_is_exact_answer": True}
        added |= {"stage": 2 if is_tuned else 1, "objective": "supervised", "total_steps": row.text("steps")}
        row = row.with_cells(added)

    row = _with_trials_and_baseline(row)
    if row.text("baseline") == "replay":  # only then is it known that replay does not mislead
        row = row.with_cells({"replay_accuracy": row.text("baseline_accuracy")})
        row = row.with_cells({"replay_exact_match": row.text("replay_baseline")})
    if row.text("objective") == "grpo":
        row = row.with_cells({"learns_from": "rewards"})

    with suppress(*_UNREADABLE):
        row = row.with_cells({"bleu_applies": _stored_scores(folder, row)["bleu_applies"]["full"]})
    with suppress(*_UNREADABLE):
        losses = [logged["validation_loss"] for logged in _run_record(folder, row)["history"]]
        row = row.with_cells({"validation_loss": min(losses)})
    return row


def _with_trials_and_baseline(line: Line) -> Line:
    line = line.with_cells({"trials": _trials(line)})
    if "baseline" in line.cells or not line.text("guess_accuracy"):
        return line
    return line.with_cells({"baseline": "guessing", "baseline_accuracy": line.text("guess_accuracy")})


def _trials(line: Line) -> float:
    """The number of trials that the line's Wilson interval counted, from the end that is further from 0 and 1."""
    records = line.needed_count("records", 1)
    share = line.needed_share("accuracy")
    end = line.share("accuracy_low" if share > 0.5 else "accuracy_high")
    if end is None or end == share or not line.text("problems"):  # before that column, they were the records
        return records
    return min(records, Z_95**2 * end * (1 - end) / (share - end) ** 2)


def _with_answer_lengths(folder: Path, results: Sequence[Line]) -> list[Line]:
    one_word = {}
    for test, row in {_test_of(row): row for row in results}.items():
        if path := file_of(folder, row):
            with suppress(DataError):
                one_word[test] = has_one_word_answers(path)
    return [row.with_cells({"one_word_answers": one_word.get(_test_of(row))}) for row in results]


def _test_of(row: Line) -> tuple[str, str]:
    return row.text("variant"), row.text("split")


def _base_result(folder: Path, row: Line) -> Line:
    """The line of the model before fine-tuning, from that of the model after it."""
    kept = [*_SAME_BEFORE_FINETUNING, *_OF_THE_MODEL, *row.columns("sweep.")]
    steps = row.needed_count("total_steps") - row.needed_count("steps")
    base: Row = {column: row.text(column) for column in kept}
    base |= {column.removeprefix("base_"): row.text(column) for column in row.columns("base_")}
    base |= {"stage": 1, "objective": "supervised", "steps": steps, "total_steps": steps}

    with suppress(*_UNREADABLE):  # a test's file has the same name for every model
        parent = _run_record(folder, row)["starts_from"]
        base["predictions"] = f"runs/{parent}/tests/{Path(row.text('predictions')).name}"
        base["stage_split"] = _run_record(folder, Line.from_row(base))["training"]["split"]
    return Line({}, row.place).with_cells(base)


def _one_of_each_stage(rows: Sequence[Line]) -> list[Line]:
    return list({(row.text("variant"), row.text("seed"), row.text("stage")): row for row in rows}.values())


def _error_lines(folder: Path, row: Line) -> list[Line]:
    owner: Row = {column: row.text(column) for column in ("variant", "seed", "stage", "split")}
    try:
        return [Line.from_row(owner | counts) for counts in error_rows(_stored_scores(folder, row))]
    except _UNREADABLE:
        return []


def _loss_lines(folder: Path, row: Line) -> list[Line]:
    owner: Row = {column: row.text(column) for column in ("variant", "seed", "stage")}
    steps_before = row.needed_count("total_steps") - row.needed_count("steps")
    try:
        checks = map(Check.from_json, _run_record(folder, row)["history"])
        return [Line.from_row(owner | check_columns(logged, steps_before)) for logged in checks]
    except _UNREADABLE:
        return []


def record_from_other_files(folder: Path, rows: Sequence[Line]) -> ExperimentRecord:
    """As much of an `experiment.json` as the rest of a folder tells. `rows` are its results, in today's shape."""
    record: ExperimentRecord = {"version": EXPERIMENT_VERSION, "variants": {}}
    resolved = _read_json(folder / PROVENANCE / RESOLVED)
    with suppress(*_UNREADABLE):
        record |= _from_provenance(folder, resolved, rows)

    for row in _one_of_each_stage(rows):
        with suppress(*_UNREADABLE):
            _add_run(record, row, _run_record(folder, row))

    if any(check(record, RECORD_SCHEMA)):
        record = {"version": EXPERIMENT_VERSION}
    if rows[-1].flag("accuracy_is_exact_answer"):
        record["labels"] = {"accuracy": "Exact answer"}
    return record


def _from_provenance(folder: Path, resolved: Mapping[str, Any], rows: Sequence[Line]) -> ExperimentRecord:
    spec = resolved["spec"]
    spec_file = Path(resolved["spec_file"]).name
    cells = {row.text("variant"): row for row in rows}
    documents = {name: resolved["variants"][name] for name in resolved["variants"] if name in cells}
    first = next(iter(documents.values()))

    select = spec.get("select") or []
    stages = [first.get("training"), first.get("finetune"), *(first.get("stages") or ())]
    validated = [stage["validation"] for stage in stages if stage and stage.get("validation")]
    commands = _read_text(folder / PROVENANCE / "command.sh").splitlines()
    return {
        "alchemy": resolved["alchemy"],
        "name": unquote(Path(spec_file).stem),
        "description": spec.get("description", ""),
        "labels": first.get("labels", {}),
        "select": [select] if isinstance(select, str) else select,
        "selects_on": validated[-1] if validated else "validation",
        "spec": _read_text(folder / PROVENANCE / spec_file),
        "command": "\n".join(line for line in commands if not line.startswith("#")),
        "variants": {name: _variant(documents[name], cells[name], spec.get("sweep", {})) for name in documents},
    }


def _variant(document: Mapping[str, Any], row: Line, sweep: Mapping[str, Any]) -> dict[str, Any]:
    swept = {}
    for column in row.columns("sweep."):
        key = column.removeprefix("sweep.")
        listed = sweep[key] if isinstance(sweep.get(key), list) else []
        swept[key] = {as_written(value): value for value in listed}.get(row.text(column), row.text(column))

    trainings = [] if document.get("stages") else [document.get("training"), document.get("finetune")]
    return {
        "swept": swept,
        "splits": document["splits"],
        "model": document.get("model", {}),
        "decoding": document.get("decoding") or {"temperature": 0},
        "stages": [{"settings": training} for training in trainings if training],
    }


def _add_run(record: ExperimentRecord, row: Line, run: Mapping[str, Any]) -> None:
    """Add what a stage's `run.json` says to a record."""
    variant = record["variants"].setdefault(row.text("variant"), {})
    variant.setdefault("model", run["model"])
    stages = variant.setdefault("stages", [])
    if len(stages) == row.needed_count("stage") - 1:
        stages.append({"settings": run["training"]})

    record.setdefault("alchemy", run["versions"]["alchemy"])
    _add_once(record.setdefault("hardware", []), f"{run['device']}, {run['precision']}")
    for library, version in run["versions"].items():
        _add_once(record.setdefault("libraries", {}).setdefault(library, []), version)


def _add_once(texts: list[str], text: str) -> None:
    if text not in texts:
        texts.append(text)


def _stored_scores(folder: Path, row: Line) -> Any:
    predictions = file_of(folder, row)
    return _read_json(predictions.with_suffix(".json")) if predictions else {}


def _run_record(folder: Path, row: Line) -> Any:
    run = row.text("predictions").rpartition("/tests/")[0]
    path = file_of(folder, Line({"run": f"{run}/run.json"}), "run")
    return _read_json(path) if path else {}


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}


def _read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except (OSError, ValueError):
        return ""
