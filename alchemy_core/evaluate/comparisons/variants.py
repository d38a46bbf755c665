"""What an argument of `compare` names: a predictions file, or a variant in an experiment's folder."""

import csv
import re
from dataclasses import dataclass
from pathlib import Path

from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.utils.wording import plural, quote, suggest

RESULTS = "results.csv"
_COLUMNS = ("variant", "split", "seed", "predictions")
_MOST_LISTED = 40
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]{1,3})?")


@dataclass(frozen=True)
class Variant:
    """A variant's last stage: for each test split, each seed's row of the results."""

    folder: Path
    name: str
    splits: dict[str, dict[int, dict[str, str]]]
    unlearned: list[int]
    """The seeds whose runs did not learn their training records."""

    @property
    def figures(self) -> list[str]:
        """The columns that hold a number somewhere."""
        rows = (row for seeds in self.splits.values() for row in seeds.values())
        return list(dict.fromkeys(column for row in rows for column, text in row.items() if _NUMBER.fullmatch(text)))

    def numbers(self, split: str, column: str) -> dict[int | None, float]:
        texts = {seed: row.get(column, "") for seed, row in self.splits[split].items()}
        return {seed: float(text) for seed, text in texts.items() if _NUMBER.fullmatch(text)}

    def has_edited_labels(self, split: str) -> bool:
        """The results then have no exact match."""
        return any(row.get("exact_match") == "" for row in self.splits[split].values())

    def files(self, split: str, column: str = "predictions") -> dict[int, Path]:
        return {seed: self.folder / row[column] for seed, row in self.splits[split].items() if row.get(column)}


def find_variants(path: Path, *, several: bool = False) -> list[Variant]:
    """The variant that `FOLDER/VARIANT` names, or the only one of `FOLDER`; none where the path is a file.

    With `several`, a folder stands for all that its tables show.
    """
    if (path / RESULTS).is_file():
        folder = path
        name = ""
    elif path.is_dir() or path.name == RESULTS:
        raise AlchemyError(
            f"{path}: give a predictions file, an experiment's folder (which has a {RESULTS}), or FOLDER/VARIANT"
        )
    elif not path.exists() and (path.parent / RESULTS).is_file():
        folder = path.parent
        name = path.name
    else:
        return []
    rows = _read_rows(folder / RESULTS)
    if several and not name:
        names = list(dict.fromkeys(row["variant"] for row in rows if row.get("selected", "").lower() != "false"))
    else:
        names = [_full_name(name, rows, folder)]
    try:
        return [_variant([row for row in rows if row["variant"] == name], folder) for name in names]
    except ValueError:
        raise DataError(f"{folder / RESULTS} is damaged; run the experiment again to write it anew") from None


def _read_rows(path: Path) -> list[dict[str, str]]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file))
    except (UnicodeDecodeError, csv.Error):
        rows = []
    if not rows or any(row.get(column) is None for row in rows for column in _COLUMNS):
        raise DataError(f"{path} is not as `alchemy experiment` wrote it; run the experiment again to write it anew")
    return [{column: _unquoted(text) for column, text in row.items() if column and text is not None} for row in rows]


def _unquoted(text: str) -> str:
    """Drop the apostrophe that keeps a spreadsheet from running a name as a formula."""
    return re.sub(r"^'(?=\s*[=+@-])", "", text)


def _full_name(name: str, rows: list[dict[str, str]], folder: Path) -> str:
    """A name may leave out the hash at its end."""
    variants = {row["variant"]: row for row in rows}
    if name in variants:
        return name
    matches = [variant for variant in variants if not name or re.sub(r"-[0-9a-f]{8}$", "", variant) == name]
    if len(matches) == 1:
        return matches[0]
    if list(variants) == [""]:
        raise AlchemyError(f"{folder / name}: no such file, and this experiment has no variants; name {folder} itself")
    if matches:
        problem = f"{folder} has {plural(len(variants), 'variant')}; name one:"
    else:
        guess = suggest(name, variants)
        problem = f"{folder} has no variant {quote(name)}; {guess + ' It' if guess.endswith('?') else 'it'} has:"
    lines = [f"  {folder / variant}" for variant in list(variants)[:_MOST_LISTED]]
    if len(variants) > _MOST_LISTED:
        lines.append(f"  and {len(variants) - _MOST_LISTED:,} more, in {RESULTS}")
    raise AlchemyError("\n".join([problem, *lines]))


def _variant(rows: list[dict[str, str]], folder: Path) -> Variant:
    last_stage = max(int(row.get("stage", 1)) for row in rows)
    rows = [row for row in rows if int(row.get("stage", 1)) == last_stage]
    splits: dict[str, dict[int, dict[str, str]]] = {}
    for row in rows:
        splits.setdefault(row["split"], {})[int(row["seed"])] = row
    unlearned = {int(row["seed"]) for row in rows if row.get("learned", "").lower() == "false"}
    return Variant(folder, rows[0]["variant"], splits, sorted(unlearned))
