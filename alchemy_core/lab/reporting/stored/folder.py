"""Reading a results folder, and joining the lines of its files into results. It runs nothing and writes nothing."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.files import EXPERIMENT_VERSION
from alchemy_core.lab.reporting.stored.earlier import is_of_earlier_release, record_from_other_files, upgraded_sheets
from alchemy_core.lab.reporting.stored.results import Result, StoredExperiment, StoredStage, Variant
from alchemy_core.lab.reporting.stored.sheets import Line, read_lines
from alchemy_core.lab.results.columns import Row
from alchemy_core.lab.results.experiment_record import EXPERIMENT_RECORD, RECORD_SCHEMA, ExperimentRecord
from alchemy_core.spec import check
from alchemy_core.utils.wording import listing

_RESULTS = "results.csv"
_OF_ALL_RELEASES = ("curves.csv", "interventions.csv", "probes.csv", "by_depth.csv", "by_length.csv", "by_tag.csv")
_OF_THIS_RELEASE = ("base_results.csv", "errors.csv", "losses.csv")
_NEEDED_COLUMNS = ("variant", "split", "seed", "records")

Sheets: TypeAlias = Mapping[str, Sequence[Line]]
"""The lines of each CSV file, by its name."""
Owner: TypeAlias = tuple[str, int, int, str]
"""Whose a line is: its variant, seed, stage and split."""


def read_experiment(folder: Path) -> StoredExperiment:
    """The experiment in a results folder, which any release may have written. Only `results.csv` must be there."""
    sheets = {_RESULTS: _read_results(folder)}
    sheets |= {name: read_lines(folder / name) for name in _OF_ALL_RELEASES}

    if is_of_earlier_release(sheets[_RESULTS]):
        sheets = upgraded_sheets(folder, sheets)
    else:
        sheets |= {name: read_lines(folder / name) for name in _OF_THIS_RELEASE}

    if (folder / EXPERIMENT_RECORD).is_file():
        record = _read_record(folder / EXPERIMENT_RECORD)
    else:
        record = record_from_other_files(folder, [*sheets["base_results.csv"], *sheets[_RESULTS]])
    return _Joiner(sheets, record).experiment(folder)


def from_rows(folder: Path, rows: Mapping[str, Sequence[Row]], record: ExperimentRecord) -> StoredExperiment:
    """What `read_experiment` will give once these rows and this record are written."""
    sheets = {name: list(map(Line.from_row, of_file)) for name, of_file in rows.items()}
    return _Joiner(sheets, record).experiment(folder)


def _read_results(folder: Path) -> list[Line]:
    path = folder / _RESULTS
    if not path.is_file():
        raise AlchemyError(_why_no_results(folder))

    lines = read_lines(path)
    if not lines:
        raise DataError(f"{path} has no results; run the experiment again to write it anew")
    if missing := [column for column in _NEEDED_COLUMNS if column not in lines[0].cells]:
        raise DataError(f"{path} is not as `alchemy experiment` writes it: it has no column {listing(missing)}")
    return lines


def _why_no_results(folder: Path) -> str:
    wanted = f"give the folder that `alchemy experiment` wrote, which has a {_RESULTS}"
    if folder.is_file() and (folder.parent / _RESULTS).is_file():
        return f"{folder} is a file; give its folder, {folder.parent}"
    if folder.is_file():
        return f"{folder} is a file; {wanted}. For a file of predictions, use `alchemy score --report`"
    if not folder.is_dir():
        return f"{folder}: no such folder; {wanted}"
    if inner := sorted(path.parent for path in folder.glob(f"*/{_RESULTS}")):
        return f"{folder} holds the folders of experiments; name one of {listing(inner)}"
    if (folder / "runs").is_dir():
        return f"{folder} has no {_RESULTS}, so its experiment has not finished; run that again, and it goes on"
    return f"{folder} has no {_RESULTS}; {wanted}"


def _read_record(path: Path) -> ExperimentRecord:
    advice = "mend it, or remove it for a report without its labels and notes"
    try:
        record: ExperimentRecord = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise DataError(f"{path} is not JSON ({error}); {advice}") from None

    version = record.get("version") if isinstance(record, dict) else None
    if isinstance(version, int) and version > EXPERIMENT_VERSION:
        raise DataError(f"{path} was written by a later release of Alchemy; upgrade to read it")
    for keys, message in check(record, RECORD_SCHEMA):
        place = ": ".join(map(str, (path, *keys)))
        raise DataError(f"{place}: {message}; {advice}")
    return record


def _owner(line: Line) -> Owner:
    return line.text("variant"), line.needed_count("seed"), line.needed_count("stage", 1), line.text("split")


class _Joiner:
    """Gives each line of the results the lines of the other files that belong to it."""

    def __init__(self, sheets: Sheets, record: ExperimentRecord) -> None:
        self._record = record
        self._entries: Mapping[str, Any] = record.get("variants", {})
        self._rows = self._ordered([*sheets["base_results.csv"], *sheets[_RESULTS]])

        self._lines: dict[tuple[str, Owner], list[Line]] = defaultdict(list)
        for name, lines in sheets.items():
            for line in lines:
                self._lines[name, _owner(line)].append(line)

        self._last_stages: dict[str, int] = defaultdict(int)
        for variant, _, stage, _ in self._rows:
            self._last_stages[variant] = max(stage, self._last_stages[variant])
        self._variants = self._read_variants()

    def experiment(self, folder: Path) -> StoredExperiment:
        owners = {*self._rows, *((variant, seed, stage, "") for variant, seed, stage, _ in self._rows)}
        with_strays = dict.fromkeys(name for name, owner in self._lines if owner not in owners)

        results = [self._result(owner, row) for owner, row in self._rows.items()]
        if not any(result.variant.is_chosen for result in results):
            raise DataError(f"{folder / _RESULTS} has no row of a variant that `select` chose")
        return StoredExperiment(folder, self._record, results, list(with_strays))

    def _ordered(self, rows: Sequence[Line]) -> dict[Owner, Line]:
        """The rows by variant, seed and stage, however a spreadsheet has sorted them."""
        by_owner: dict[Owner, Line] = {}
        for row in rows:
            first = by_owner.setdefault(_owner(row), row)
            if first is not row:
                raise DataError(f"{row.place} has the same variant, seed, stage and split as {first.place}")

        variants = _places([*self._entries, *(owner[0] for owner in by_owner)])
        seeds = _places([owner[1] for owner in by_owner])
        in_order = sorted(by_owner, key=lambda owner: (variants[owner[0]], seeds[owner[1]], owner[2]))
        return {owner: by_owner[owner] for owner in in_order}

    def _read_variants(self) -> dict[str, Variant]:
        """Swept values come from the record if it has all variants, since a spreadsheet turns `2-8` into a date."""
        rows = {owner[0]: row for owner, row in self._rows.items()}
        swept = {name: self._entries.get(name, {}).get("swept") for name in rows}
        if None in swept.values() or len({tuple(values) for values in swept.values()}) > 1:
            swept = {name: _named_cells(row, "sweep.") for name, row in rows.items()}

        variants = {}
        for name, row in rows.items():
            entry = self._entries.get(name, {})
            variants[name] = Variant(
                name=name,
                swept=swept[name],
                is_chosen=row.flag("selected") is not False,
                splits=entry.get("splits", {}),
                model=entry.get("model", {}),
                decoding=entry.get("decoding", {}),
                audit_warnings=entry.get("audit_warnings", {}),
            )
        return variants

    def _result(self, owner: Owner, row: Line) -> Result:
        variant, seed, _, split = owner
        return Result(
            variant=self._variants[variant],
            seed=seed,
            stage=self._stage(owner, row),
            split=split,
            row=row,
            groups=self._groups(owner),
            curve=_by_step(self._lines["curves.csv", owner]),
            interventions=self._lines["interventions.csv", owner],
            probes=self._lines["probes.csv", owner],
            errors=self._lines["errors.csv", owner],
        )

    def _stage(self, owner: Owner, row: Line) -> StoredStage:
        variant, seed, number, _ = owner
        entries = self._entries.get(variant, {}).get("stages", ())
        entry = entries[number - 1] if number <= len(entries) else {}
        total_steps = row.needed_count("total_steps")
        return StoredStage(
            number=number,
            is_last=number == self._last_stages[variant],
            split=row.text("stage_split"),
            objective=row.text("objective"),
            swept={key: value for key, value in _named_cells(row, "stage.").items() if value},
            steps_before=total_steps - row.needed_count("steps"),
            total_steps=total_steps,
            learned=row.flag("learned") is not False,
            records=row.count("train_records"),
            problems=row.count("train_problems"),
            settings=entry.get("settings", {}),
            trained_on=entry.get("trained_on", {}),
            checks=_by_step(self._lines["losses.csv", (variant, seed, number, "")]),
        )

    def _groups(self, owner: Owner) -> dict[str, dict[str, Line]]:
        groups: dict[str, dict[str, Line]] = defaultdict(dict)
        for name in ("depth", "length"):
            for line in self._lines[f"by_{name}.csv", owner]:
                groups[f"by_{name}"][str(line.needed_count(name))] = line
        for line in self._lines["by_tag.csv", owner]:
            groups[f"by_tag.{line.text('tag')}"][line.text("value")] = line
        return dict(groups)


def _places(values: Sequence[Any]) -> dict[Any, int]:
    """The distinct values, each with its place among them."""
    return {value: place for place, value in enumerate(dict.fromkeys(values))}


def _named_cells(row: Line, prefix: str) -> dict[str, str]:
    """The cells whose columns begin so, by the rest of their names."""
    return {column.removeprefix(prefix): text for column, text in row.cells.items() if column.startswith(prefix)}


def _by_step(lines: Sequence[Line]) -> list[Line]:
    return sorted(lines, key=lambda line: line.needed_count("step"))
