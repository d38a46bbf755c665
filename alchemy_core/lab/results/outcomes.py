"""What one model did in training, and on one test split."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from alchemy_core.api.objectives import Teacher
from alchemy_core.auditing.results import Audit
from alchemy_core.lab.results import columns
from alchemy_core.lab.results.columns import Row
from alchemy_core.lab.results.replay import Part, replay_baseline
from alchemy_core.scoring.baselines import Baseline
from alchemy_core.scoring.interventions import InterventionSummary
from alchemy_core.scoring.results import Results
from alchemy_core.spec.model import Spec

LEARNED = 0.9
"""A model below this on its own training records has not learned them."""


@dataclass(frozen=True)
class Check:
    """Means over the steps since the check before. `step` counts from the start of the stage."""

    step: int
    loss: float
    validation_loss: float | None = None
    figures: Mapping[str, float] = field(default_factory=dict)
    """Those that the objective gave."""

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> "Check":
        figures = dict(stored)
        return cls(figures.pop("step"), figures.pop("loss"), figures.pop("validation_loss", None), figures)

    def stored(self) -> dict[str, float]:
        """As JSON, without the figures that the stage lacks."""
        validated = {} if self.validation_loss is None else {"validation_loss": self.validation_loss}
        return {"step": self.step, "loss": self.loss, **validated, **self.figures}


def kept_check(history: Sequence[Check]) -> Check:
    """That of the weights which a stage leaves: the first with the lowest validation loss, or else the last."""
    validated = (check for check in history if check.validation_loss is not None)
    return min(validated, key=lambda check: check.validation_loss or 0.0, default=history[-1])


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
    Files may hold random traces and not say so, so with them right answers are enough.
    """

    share: float
    kind: Literal["exact_match", "answer_given_trace", "accuracy"] = "exact_match"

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
    learns_from: Teacher
    has_seen_noise: bool
    """In this stage or an earlier one."""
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
    trained_on: Mapping[str, Mapping[str, bool]] = field(default_factory=dict)
    """For each of `groups_in`, the values in this stage or an earlier one, and whether they had true labels."""

    @property
    def steps(self) -> int:
        return self.history[-1].step

    @property
    def kept(self) -> Check:
        return kept_check(self.history)


@dataclass(frozen=True, eq=False)
class SplitOutcome:
    """One variant and seed, after one stage, on one test split."""

    spec: Spec = field(repr=False)
    seed: int
    stage: TrainedStage = field(repr=False)
    split: str
    predictions: Path
    scores: Results = field(repr=False)
    """What `alchemy score --json` prints."""
    audit: Audit = field(repr=False)
    """What `alchemy audit --json` prints for this split, against all that was trained on so far."""
    shown: Audit = field(repr=False)
    """The audit against only the stages that showed labels: a chain that was only practised cannot be replayed."""
    interventions: Mapping[str, InterventionSummary] = field(default_factory=dict, repr=False)
    """By kind."""
    base: "SplitOutcome | None" = field(default=None, repr=False)
    """With `finetune`, that of the model before it."""
    intervened: Mapping[str, Path] = field(default_factory=dict, repr=False)
    """The predictions under each kind of intervention."""
    probes: Sequence[Row] = field(default=(), repr=False)
    """For each step and layer, the figures of `probes.csv`."""

    @property
    def variant(self) -> str:
        return self.spec.variant or ""

    @property
    def swept(self) -> dict[str, str]:
        return {key: plain(value) for key, value in self.spec.swept.items()}

    @property
    def is_validation(self) -> bool:
        return self.split in self.spec.validation_splits

    def replay(self, part: Part) -> Baseline | None:
        return replay_baseline(self.scores, self.shown, part)

    @property
    def unseen(self) -> list[str]:
        """What the test has and training lacks, apart from chains, of which alone the audit's `scenario` speaks."""
        audit = self.audit
        found = {
            "depths": bool(audit["unseen_depths"]),
            "lengths": bool(audit["unseen_lengths"]),
            "atoms": bool(audit["unseen_atoms"]),
            "arguments": bool(audit["unseen_arguments"]),
            "tables": any(functions["unseen"] for functions in (audit["unseen_definitions"] or {}).values()),
            **dict.fromkeys(audit["unseen_tags"], True),
            "noise": is_noisy(self.spec, self.split) and not self.stage.has_seen_noise,
        }
        if names := [name for name, is_unseen in found.items() if is_unseen]:
            return names
        # These two follow from much of the above, so they are named only where they stand alone.
        if audit["scenario"] == "ID" and audit["unseen_tokens"]:
            return ["tokens"]
        return ["atom positions"] if audit["tgc"]["atoms_unseen_at_position"] else []

    @property
    def place(self) -> Row:
        """The columns with which each CSV file begins."""
        swept = {f"sweep.{key}": value for key, value in self.swept.items()}
        return {"variant": self.variant, **swept, "split": self.split, "seed": self.seed}

    def _relative(self, path: Path) -> str:
        return path.relative_to(self.stage.folder.parent.parent).as_posix()

    @cached_property
    def row(self) -> Row:
        """The line of `results.csv`."""
        stage = self.stage
        before = {f"base_{name}": self.base.row[name] for name in ("exact_match", "accuracy")} if self.base else {}
        return {
            **self.place,
            **columns.output_columns(self.scores, self.shown),
            "scenario": self.audit["scenario"],
            "train_chains": self.audit["train_chains"],
            "train_exact_match": stage.control.share,
            "learned": stage.control.learned,
            "architecture": stage.architecture,
            "positions": stage.positions,
            "parameters": stage.parameters,
            "steps": stage.steps,
            "predictions": self._relative(self.predictions),
            "stage": stage.number,
            "stage_split": stage.split,
            "objective": stage.objective,
            "total_steps": stage.steps_before + stage.steps,
            "control": stage.control.kind,
            **{f"stage.{key}": value for key, value in stage.swept.items()},
            **columns.answer_columns(self.scores),
            **columns.horizon_columns(self.scores),
            **columns.intervention_columns(self.interventions),
            **before,
            **columns.report_columns(self.scores, self.replay("answer")),
            "unseen": ", ".join(self.unseen),
            "kept_step": stage.kept.step,
            "is_validation": self.is_validation,
            **{f"{kind}_predictions": self._relative(path) for kind, path in self.intervened.items()},
            **columns.metric_columns(self.scores),
        }


def is_noisy(spec: Spec, split: str) -> bool:
    noise = spec.split(split).noise
    return bool(noise and noise.p)


def plain(value: object) -> str:
    """A value of a spec, as its author would write it."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {plain(item)}" for key, item in value.items()) + "}"
    return f"[{', '.join(map(plain, value))}]" if isinstance(value, list) else str(value)
