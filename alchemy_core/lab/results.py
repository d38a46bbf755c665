"""The results of an experiment: plain data, from which the tables, the CSV files and the report are drawn."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

from alchemy_core import models
from alchemy_core.errors import AlchemyError
from alchemy_core.lab.doubts import warnings_about
from alchemy_core.lab.figures import Row, answer_figures, intervention_columns, output_figures
from alchemy_core.spec.model import Spec
from alchemy_core.wording import listing, quote

LEARNED = 0.9
"""A model below this on its own training records has not learned them."""

_SHOWN_ROWS = 60


@dataclass(frozen=True)
class Check:
    """Means over the steps since the check before. `step` counts from the start of the stage."""

    step: int
    loss: float
    validation_loss: float | None = None
    reward: float | None = None
    """In `grpo`, the mean reward of the samples; in `self_label`, the share of the labels whose answer is right."""
    kept: float | None = None
    """The share of prompts that taught something: labelled in `self_label`, or with unequal rewards in `grpo`."""

    def stored(self) -> dict[str, float]:
        """As JSON, without the figures that the stage lacks."""
        return {name: value for name, value in vars(self).items() if value is not None}


@dataclass(frozen=True)
class CurvePoint:
    """A test split's accuracy during training. `step` counts from the start of the stage."""

    step: int
    split: str
    exact_match: float
    answer_exact_match: float
    accuracy: float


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
    labelled_audit: Mapping[str, Any] | None = field(default=None, repr=False)
    """The audit against only the stages that were shown labels. By default, `audit`."""
    base: "Outcome | None" = field(default=None, repr=False)
    """With `finetune`, that of the model before it."""

    @property
    def replay(self) -> Mapping[str, Any]:
        """The replay baselines. A chain that was only practised has never been shown, so it cannot be replayed."""
        replay: Mapping[str, Any] = (self.labelled_audit or self.audit)["replay"]
        return replay

    @property
    def has_unshown_chains(self) -> bool:
        return bool((self.labelled_audit or self.audit)["scenario"] != "ID")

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
    def place(self) -> Row:
        """The columns with which each CSV file begins."""
        swept = {f"sweep.{key}": value for key, value in self.swept.items()}
        return {"variant": self.variant, **swept, "split": self.split, "seed": self.seed}

    @cached_property
    def row(self) -> Row:
        """The line of `results.csv`."""
        stage = self.stage
        before = {f"base_{name}": self.base.row[name] for name in ("exact_match", "accuracy")} if self.base else {}
        return {
            **self.place,
            **output_figures(self.scores, self.replay),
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
            **{f"stage.{key}": value for key, value in stage.swept.items()},
            **answer_figures(self.scores),
            **intervention_columns(self.interventions),
            **before,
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
    stage_outcomes: list[Outcome]
    """Those of every stage."""
    trained: int
    tested: int
    notes: Sequence[str] = ()
    """What a reader should know that is no fault, such as which splits were not tested."""

    def __repr__(self) -> str:
        from alchemy_core.lab.report.tables import results_table  # the report is drawn from these types

        table = results_table(self)
        lines = [table.header, *table.rows[:_SHOWN_ROWS]]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        shown = ["  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)) for line in lines]
        if len(table.rows) > _SHOWN_ROWS:
            shown.append(f"... and {len(table.rows) - _SHOWN_ROWS:,} more")
        return "\n".join([f"Experiment {self.name}, in {self.folder}", *map(str.rstrip, shown), *table.notes])

    def _repr_html_(self) -> str:
        from alchemy_core.lab.report.page import notebook_table

        return notebook_table(self)

    def load(self, variant: str | None = None, seed: int | None = None, stage: int | None = None) -> tuple[Any, Any]:
        """A run's PyTorch model and its `transformers` tokenizer.

        The arguments take the values of the rows' columns. By default it is the first seed, after the last stage.
        """
        outcomes = self.stage_outcomes
        if variant is None and outcomes[0].variant != outcomes[-1].variant:
            variant = ""
        choices: dict[str, tuple[Any, Callable[[Outcome], Any]]] = {
            "variant": (variant, lambda outcome: outcome.variant),
            "seed": (seed, lambda outcome: outcome.seed),
            "stage": (stage, lambda outcome: outcome.stage.number),
        }
        for name, (wanted, value_of) in choices.items():
            known = dict.fromkeys(map(value_of, outcomes))
            if wanted is not None and wanted not in known:
                raise AlchemyError(f"name one {name} of {listing(map(quote, known), 16)}")
            outcomes = [outcome for outcome in outcomes if wanted in (None, value_of(outcome))]
        chosen = next(outcome for outcome in outcomes if stage or outcome.stage.is_last)
        return models.as_pytorch(chosen.stage.folder, chosen.spec.registry)

    @property
    def outcomes(self) -> list[Outcome]:
        """One for each row. With `finetune` they are those of the fine-tuned models, and each has its `base`."""
        bases = {outcome.base for outcome in self.stage_outcomes}
        return [outcome for outcome in self.stage_outcomes if outcome not in bases]

    @property
    def rows(self) -> list[Row]:
        """The lines of `results.csv`, ready for `pandas.DataFrame`."""
        rows = [outcome.row for outcome in self.outcomes]
        columns = dict.fromkeys(column for row in rows for column in row)
        return [columns | row for row in rows]

    @property
    def cells(self) -> list[Cell]:
        """The outcomes, with their seeds together."""
        return _over_seeds(self.outcomes)

    @property
    def stage_cells(self) -> list[Cell]:
        return _over_seeds(self.stage_outcomes)

    @property
    def final_cells(self) -> list[Cell]:
        """Those of each variant's last stage."""
        return _over_seeds([outcome for outcome in self.stage_outcomes if outcome.stage.is_last])

    @property
    def warnings(self) -> list[str]:
        """What makes some figures mean less than they seem to."""
        return warnings_about(self.stage_outcomes)


def _over_seeds(outcomes: Sequence[Outcome]) -> list[Cell]:
    grouped = defaultdict(list)
    for outcome in outcomes:
        grouped[outcome.variant, outcome.stage.number, outcome.split].append(outcome)
    return [Cell(seeds) for seeds in grouped.values()]
