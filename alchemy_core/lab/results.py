"""The results of an experiment: plain data, from which the tables, the CSV files and the report are drawn."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any, Literal, TypeAlias

from alchemy_core.spec.model import Spec

Row: TypeAlias = dict[str, Any]
"""A line of a CSV file. None is a figure that does not exist."""

LEARNED = 0.9
"""A model below this on its own training records has not learned them."""

PARTS = {"full": "", "reasoning": "reasoning_", "answer": "answer_"}
"""The parts of an output that are scored, and how their columns begin."""


@dataclass(frozen=True)
class Check:
    """Means over the steps since the check before. `step` counts from the start of the stage."""

    step: int
    loss: float
    validation_loss: float | None = None
    reward: float | None = None
    """In `grpo`, the mean reward of the samples."""
    kept: float | None = None
    """The share of prompts that taught something: labelled in `self_label`, or with unequal rewards in `grpo`."""


@dataclass(frozen=True)
class CurvePoint:
    """A test split's accuracy during training. `step` counts from the start of the stage."""

    step: int
    split: str
    exact_match: float
    answer_exact_match: float


@dataclass(frozen=True)
class Control:
    """How well a model does on its own training records.

    Random edits cannot be matched, so with them the model is given each record's trace, and must go on as it does.
    """

    share: float
    kind: Literal["exact_match", "answer_given_trace"] = "exact_match"

    @property
    def learned(self) -> bool:
        return self.share >= LEARNED


@dataclass(frozen=True, eq=False)
class TrainedStage:
    """The model that a stage leaves, and how it came about. Variants that share the stage share its `folder`."""

    folder: Path
    number: int
    """From 1."""
    is_last: bool
    split: str
    objective: str
    swept: Mapping[str, str]
    """The values of the stage's own sweep."""
    steps_before: int
    history: Sequence[Check]
    curve: Sequence[CurvePoint]
    control: Control
    architecture: str
    positions: str
    parameters: int
    device: str
    precision: str
    versions: Mapping[str, str]

    @property
    def steps(self) -> int:
        return self.history[-1].step


@dataclass(frozen=True, eq=False)
class Outcome:
    """One variant and seed, after one stage, on one test split."""

    spec: Spec = field(repr=False)
    seed: int
    stage: TrainedStage = field(repr=False)
    split: str
    predictions: Path
    scores: Mapping[str, Any] = field(repr=False)
    """What `alchemy score --json` prints."""
    audit: Mapping[str, Any] = field(repr=False)
    """What `alchemy audit --json` prints for this split, against all that was trained on so far."""
    interventions: Mapping[str, Mapping[str, Any]] = field(default_factory=dict, repr=False)
    """For each kind, the key `intervention` of its scores."""

    @property
    def variant(self) -> str:
        return self.spec.variant or ""

    @property
    def swept(self) -> dict[str, str]:
        return {key: plain(value) for key, value in self.spec.swept.items()}

    def label(self, without: str | None = None) -> str:
        """The variant, for people."""
        settings = [f"{key} = {value}" for key, value in self.swept.items() if key != without]
        return ", ".join(setting.removeprefix("splits.") for setting in settings)

    @property
    def record(self) -> dict[str, Any]:
        """The model's `run.json`."""
        record: dict[str, Any] = json.loads((self.stage.folder / "run.json").read_bytes())
        return record

    @property
    def last(self) -> Any:
        return type("Last", (), {"path": self.stage.folder})

    @property
    def place(self) -> Row:
        """The columns with which each CSV file begins."""
        swept = {f"sweep.{key}": value for key, value in self.swept.items()}
        return {"variant": self.variant, **swept, "split": self.split, "seed": self.seed}

    @cached_property
    def row(self) -> Row:
        """The line of `results.csv`."""
        full, stage = self.scores["full"], self.stage
        row = self.place | {"records": self.scores["num_samples"]}
        for part, prefix in PARTS.items():
            figures = self.scores[part]
            row[f"{prefix}exact_match"] = figures["exact_match_accuracy"]
            row[f"{prefix}edit_distance"] = figures["avg_edit_distance"]
            row[f"{prefix}replay_baseline"] = self.audit["replay"][part]
        row["exact_match_low"], row["exact_match_high"] = full["exact_match_interval"]
        return row | {
            "bleu": full["avg_bleu_score"],
            "corpus_bleu": full["corpus_bleu"],
            "scenario": self.audit["scenario"],
            "train_chains": self.audit["train_chains"],
            "train_exact_match": stage.control.share,
            "learned": stage.control.learned,
            "architecture": stage.architecture,
            "positions": stage.positions,
            "parameters": stage.parameters,
            "steps": stage.steps,
            "predictions": self.predictions.relative_to(stage.folder.parent.parent).as_posix(),
            "stage": stage.number,
            "stage_split": stage.split,
            "objective": stage.objective,
            "total_steps": stage.steps_before + stage.steps,
            "control": stage.control.kind,
        }


def plain(value: Any) -> str:
    """A value of a spec, as its author would write it."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {plain(item)}" for key, item in value.items()) + "}"
    return f"[{', '.join(map(plain, value))}]" if isinstance(value, list) else str(value)


@dataclass(frozen=True)
class Cell:
    """One variant, after one stage, on one test split, over all seeds."""

    outcomes: list[Outcome]

    @property
    def first(self) -> Outcome:
        return self.outcomes[0]

    @property
    def split(self) -> str:
        return self.first.split

    @property
    def unlearned(self) -> list[int]:
        return [outcome.seed for outcome in self.outcomes if not outcome.stage.control.learned]

    def has(self, column: str) -> bool:
        """Whether this figure exists: a split without reasoning has none for it."""
        return all(outcome.row.get(column) is not None for outcome in self.outcomes)

    def values(self, column: str) -> list[float]:
        return [outcome.row[column] for outcome in self.outcomes]

    def mean(self, column: str) -> float:
        return fmean(self.values(column))


@dataclass(frozen=True, repr=False)
class Experiment:
    """What `experiment` returns. `trained` and `tested` count the work that this call did, and did not find done."""

    name: str
    folder: Path
    outcomes: list[Outcome]
    trained: int
    tested: int
    notes: Sequence[str] = ()
    """What a reader should know that is no fault, such as which splits were not tested."""

    def __repr__(self) -> str:
        return f"<Experiment {self.name}: {len(self.rows):,} rows in {self.folder}>"

    @property
    def rows(self) -> list[Row]:
        """The lines of `results.csv`, ready for `pandas.DataFrame`."""
        return [outcome.row for outcome in self.outcomes]

    @property
    def cells(self) -> list[Cell]:
        """Every stage of every variant, on every test split."""
        grouped = defaultdict(list)
        for outcome in self.outcomes:
            grouped[outcome.variant, outcome.stage.number, outcome.split].append(outcome)
        return [Cell(outcomes) for outcomes in grouped.values()]

    @property
    def final_cells(self) -> list[Cell]:
        """Those of each variant's last stage."""
        return [cell for cell in self.cells if cell.first.stage.is_last]

    @property
    def warnings(self) -> list[str]:
        lines = {
            f"{outcome.label() + ', ' if outcome.swept else ''}seed {outcome.seed} did not learn its training records "
            f"({outcome.stage.control.share:.1%} exact), so its other figures mean nothing; train longer": None
            for outcome in self.outcomes
            if not outcome.stage.control.learned
        }
        if len({row["architecture"] for row in self.rows}) > 1:
            return [*lines, "the runs differ in architecture: LLaMA differs from GPT-2 in more than its positions"]
        return list(lines)
