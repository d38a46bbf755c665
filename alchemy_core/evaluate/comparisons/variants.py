"""Reading the variant of an experiment that an argument of `compare` names, from the experiment's `results.csv`."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.utils.wording import plural, quote, suggest

CsvRow: TypeAlias = dict[str, str]

STEPS_TO_LEARN = ("steps_to_learn", "base_steps_to_learn")
"""The columns that `training.until` gives. They are the same for every split, and empty if a seed did not learn."""

_RESULTS = "results.csv"
_NEEDED_COLUMNS = ("variant", "split", "seed", "predictions")
_MOST_LISTED = 40
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]{1,3})?")
_HASH_AT_THE_END = re.compile(r"-[0-9a-f]{8}$")
_FORMULA_GUARD = re.compile(r"^'(?=\s*[=+@-])")
"""The apostrophe that keeps a spreadsheet from running a name as a formula."""


@dataclass(frozen=True)
class VariantResults:
    """The results of a variant's last stage."""

    folder: Path
    name: str
    splits: dict[str, dict[int, CsvRow]]
    """For each test split, each seed's row."""
    unlearned: list[int]
    """The seeds whose runs did not learn their training records."""

    @property
    def numeric_columns(self) -> list[str]:
        """The columns that hold a number in some row, or would if a seed had learned. Some are listed repeatedly."""
        columns = []
        for by_seed in self.splits.values():
            for row in by_seed.values():
                columns += [column for column, text in row.items() if _NUMBER.fullmatch(text)]
                columns += [column for column in row if column in STEPS_TO_LEARN]
        return columns

    def seeds_without(self, split: str, column: str) -> list[int]:
        """The seeds that have no value in a column."""
        numbers = self.numbers(split, column)
        return [seed for seed in self.splits[split] if seed not in numbers]

    def numbers(self, split: str, column: str) -> dict[int | None, float]:
        """The value in a column, for each seed that has one."""
        texts = {seed: row.get(column, "") for seed, row in self.splits[split].items()}
        return {seed: float(text) for seed, text in texts.items() if _NUMBER.fullmatch(text)}

    def has_edited_labels(self, split: str) -> bool:
        """Whether edits changed the split's labels. The results then have no exact match."""
        return any(row.get("exact_match") == "" for row in self.splits[split].values())

    def files(self, split: str, column: str = "predictions") -> dict[int, Path]:
        """The file that a column names, for each seed that has one."""
        return {seed: self.folder / row[column] for seed, row in self.splits[split].items() if row.get(column)}


def find_variants(path: Path, *, several: bool = False) -> list[VariantResults]:
    """The variant that `FOLDER/VARIANT` names, or the only one of `FOLDER`. There is none where the path is a file.

    With `several`, a folder stands for all variants that its tables show.
    """
    if (path / _RESULTS).is_file():
        return _read_variants(path, "", several)
    if path.is_dir() or path.name == _RESULTS:
        raise AlchemyError(
            f"{path}: give a predictions file, an experiment's folder (which has a {_RESULTS}), or FOLDER/VARIANT"
        )
    if not path.exists() and (path.parent / _RESULTS).is_file():
        return _read_variants(path.parent, path.name, several=False)
    return []


def _read_variants(folder: Path, wanted: str, several: bool) -> list[VariantResults]:
    rows = _read_rows(folder / _RESULTS)
    if several:
        names = [row["variant"] for row in rows if not _is_false(row, "selected")]
    else:
        all_names = list(dict.fromkeys(row["variant"] for row in rows))
        names = [_full_name(wanted, all_names, folder)]

    try:
        return [_last_stage_of(name, rows, folder) for name in dict.fromkeys(names)]
    except ValueError:
        raise DataError(f"{folder / _RESULTS} is damaged; run the experiment again to write it anew") from None


def _read_rows(path: Path) -> list[CsvRow]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = [_as_written(row) for row in csv.DictReader(file)]
    except (UnicodeDecodeError, csv.Error):
        rows = []
    if not rows or not all(row.keys() >= set(_NEEDED_COLUMNS) for row in rows):
        raise DataError(f"{path} is not as `alchemy experiment` wrote it; run the experiment again to write it anew")
    return rows


def _as_written(row: dict[str | None, str | None]) -> CsvRow:
    """The cells that have both a column and a text, without the guard against formulas."""
    return {column: _FORMULA_GUARD.sub("", text) for column, text in row.items() if column and text is not None}


def _is_false(row: CsvRow, column: str) -> bool:
    return row.get(column, "").lower() == "false"


def _full_name(wanted: str, names: list[str], folder: Path) -> str:
    """The one variant that is meant. Its name may leave out the hash at the end, or be empty if there is no other."""
    if wanted in names:
        return wanted
    matches = [name for name in names if not wanted or _HASH_AT_THE_END.sub("", name) == wanted]
    if len(matches) == 1:
        return matches[0]
    if names == [""]:
        raise AlchemyError(
            f"{folder / wanted}: no such file, and this experiment has no variants; name {folder} itself"
        )

    if matches:
        lines = [f"{folder} has {plural(len(names), 'variant')}; name one:"]
    else:
        suggestion = suggest(wanted, names)
        lead_in = f"{suggestion} It" if suggestion.endswith("?") else "it"
        lines = [f"{folder} has no variant {quote(wanted)}; {lead_in} has:"]
    lines += [f"  {folder / name}" for name in names[:_MOST_LISTED]]
    if len(names) > _MOST_LISTED:
        lines.append(f"  and {len(names) - _MOST_LISTED:,} more, in {_RESULTS}")
    raise AlchemyError("\n".join(lines))


def _last_stage_of(name: str, all_rows: list[CsvRow], folder: Path) -> VariantResults:
    rows = [row for row in all_rows if row["variant"] == name]
    last_stage = max(int(row.get("stage", 1)) for row in rows)

    splits: dict[str, dict[int, CsvRow]] = {}
    unlearned = set()
    for row in rows:
        if int(row.get("stage", 1)) != last_stage:
            continue
        seed = int(row["seed"])
        splits.setdefault(row["split"], {})[seed] = row
        if _is_false(row, "learned"):
            unlearned.add(seed)
    return VariantResults(folder, name, splits, sorted(unlearned))
