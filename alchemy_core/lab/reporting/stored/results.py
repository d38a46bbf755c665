"""An experiment as its files have it. All tables and plots of a report are made from this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from alchemy_core.lab.planning.swept_values import as_written
from alchemy_core.lab.reporting.stored.sheets import Line
from alchemy_core.lab.results.experiment_record import ExperimentRecord


@dataclass(frozen=True, eq=False)
class Variant:
    """A variant and its settings. Those that the folder does not hold are empty."""

    name: str
    """Empty in an experiment without a sweep."""
    swept: Mapping[str, Any]
    is_chosen: bool
    """False if `select` preferred another."""
    splits: Mapping[str, Mapping[str, Any]]
    """The keys of each split, with all that it inherits."""
    model: Mapping[str, Any]
    decoding: Mapping[str, Any]
    audit_warnings: Mapping[str, Sequence[str]]
    """By the name of the split."""


@dataclass(frozen=True, eq=False)
class StoredStage:
    """A stage of one variant and seed."""

    number: int
    is_last: bool
    split: str
    objective: str
    swept: Mapping[str, str]
    """The values of the stage's own sweep."""
    steps_before: int
    total_steps: int
    """The steps of this stage and all before it."""
    learned: bool
    """Whether the model passed the control."""
    records: int | None
    problems: int | None
    """The size of its split, and the distinct problems in it."""
    settings: Mapping[str, Any]
    trained_on: Mapping[str, Mapping[str, bool]]
    """The depths, lengths and tags of training so far: by grouping and value, whether it came with true labels."""
    checks: Sequence[Line]
    """Its lines of `losses.csv`."""


@dataclass(frozen=True, eq=False)
class Result:
    """The lines of one variant and seed, after one stage, on one test split."""

    variant: Variant
    seed: int
    stage: StoredStage
    split: str
    row: Line
    """Its line of `results.csv`."""
    groups: Mapping[str, Mapping[str, Line]]
    """Its lines by grouping and value. The groupings are `by_depth`, `by_length` and `by_tag.NAME`."""
    curve: Sequence[Line]
    interventions: Sequence[Line]
    probes: Sequence[Line]
    errors: Sequence[Line]

    @cached_property
    def swept(self) -> dict[str, str]:
        """The variant's value of each swept key, as text."""
        return {key: as_written(value) for key, value in self.variant.swept.items()}

    @property
    def is_validation(self) -> bool:
        return bool(self.row.flag("is_validation"))

    @property
    def keys(self) -> dict[str, str]:
        """Whose its outputs are, by the keys of a report's filters."""
        keys = {"variant": self.variant.name, "seed": str(self.seed), "stage": str(self.stage.number)}
        if not self.variant.name:
            del keys["variant"]
        return keys | {"split": self.split}

    @property
    def predictions(self) -> str:
        """What tells its outputs from others. Variants that share a model and a test have the same."""
        return self.row.text("predictions") or self.variant.name

    @property
    def run(self) -> str:
        """What tells its model from others. Variants that share the stage have the same."""
        return self.predictions.rpartition("/")[0] or self.variant.name


@dataclass(frozen=True, eq=False)
class StoredExperiment:
    """All that a results folder holds, but for the models and their outputs."""

    folder: Path
    record: ExperimentRecord
    results: Sequence[Result] = field(repr=False)
    files_with_strays: Sequence[str] = ()
    """The CSV files with lines that belong to no result, as when a user has deleted or renamed rows."""

    @cached_property
    def selected_keys(self) -> list[str]:
        """The swept keys that `select` chooses."""
        return [key for key in self.record.get("select", ()) if key in self.results[0].swept]

    @cached_property
    def shown(self) -> list[Result]:
        """The results without those of the variants that `select` dropped, in the order of the other keys' values."""
        places: dict[tuple[str, ...], int] = {}
        for result in self.results:
            places.setdefault(self._unselected_values(result), len(places))
        chosen = [result for result in self.results if result.variant.is_chosen]
        return sorted(chosen, key=lambda result: places[self._unselected_values(result)])

    @property
    def finals(self) -> list[Result]:
        """The shown results after each variant's last stage."""
        return [result for result in self.shown if result.stage.is_last]

    @property
    def deciding(self) -> list[Result]:
        """The results by which `select` chose: those of every variant's last stage, on the validation split."""
        if not self.selected_keys:
            return []
        split = self.record.get("selects_on")
        return [result for result in self.results if result.stage.is_last and result.split == split]

    def _unselected_values(self, result: Result) -> tuple[str, ...]:
        return tuple(value for key, value in result.swept.items() if key not in self.selected_keys)


def file_of(folder: Path, row: Line, column: str = "predictions") -> Path | None:
    """The file that a cell names, if it is there. A folder may be a stranger's, so no path may lead out of `runs/`."""
    parts = PurePosixPath(row.text(column).replace("\\", "/")).parts
    if parts[:1] != ("runs",) or ".." in parts:
        return None
    path = folder.joinpath(*parts)
    return path if path.is_file() else None
