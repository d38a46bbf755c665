"""What one model did in training, and on one test split."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from alchemy_core.check import Audit, Shortcut, describe_place
from alchemy_core.evaluate import Baseline, InterventionSummary, Results, Scores
from alchemy_core.lab.results import columns
from alchemy_core.lab.results.columns import Row
from alchemy_core.lab.results.replay import Part, replay_baseline
from alchemy_core.plugin import Teacher
from alchemy_core.spec import Spec
from alchemy_core.utils.wording import plural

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
    exact_match: float | None
    answer_exact_match: float | None
    accuracy: float
    left_out: int = 0
    """How many of the split's records did not count when it was measured."""

    def without_exact_match(self) -> "CurvePoint":
        return replace(self, exact_match=None, answer_exact_match=None)


@dataclass(frozen=True)
class Control:
    """How good a model's own outputs are for its training prompts.

    Right answers are enough where a label is only one of the right outputs, or is not even that.
    """

    share: float
    kind: Literal["exact_match", "accuracy"] = "exact_match"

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
    records: int = 0
    """Those of its split."""
    problems: int | None = None
    """The distinct ones among them, where they were counted."""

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
    """What `alchemy score --json` prints, with `shortcut` among the baselines."""
    audit: Audit = field(repr=False)
    """What `alchemy audit --json` prints for this split, against all that was trained on so far, but for `shortcut`."""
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
    left_out: int = 0
    """The records that are in no figure, since training's traces show their problems."""
    has_edited_labels: bool = False
    """Then nothing compares an output with its label."""
    shortcut: Shortcut | None = None
    """On the records that count."""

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
    def overlap(self) -> str:
        """What training has of the records that count, in words."""
        found = []
        if shared := self.audit["shared_prompts"]:
            found.append(f"{plural(shared, 'prompt')} trained on")
        if (shown := self.shown["records_in_traces"]) and not self.left_out:
            found.append(f"{plural(shown, 'record')} in traces")
        return ", ".join(found)

    def output_columns(self, scores: Scores, shown: Audit | None = None) -> Row:
        """For all its records, or for a group of them."""
        row = columns.output_columns(scores, shown)
        return dict.fromkeys(row) | {"records": row["records"]} if self.has_edited_labels else row

    def report_columns(self, scores: Scores, replay: Baseline | None = None) -> Row:
        row = columns.report_columns(scores, replay)
        return row | {"with_reasoning_exact_match": None} if self.has_edited_labels else row

    def _horizon_columns(self) -> Row:
        """They are empty where so much is left out that only one depth remains."""
        if not self.left_out:
            return columns.horizon_columns(self.scores)
        tasks = self.spec.split(self.split).tasks
        ranged = [name for task in tasks for name, values in task.values.items() if len(values) > 1]
        return columns.horizon_columns(self.scores, expected=["", *(f".{name}" for name in ranged)])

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
            "noise": is_noisy(self.spec, self.split) and not self.stage.has_seen_noise,
        }
        names = [name for name, is_unseen in found.items() if is_unseen]
        names += [f"{tag} (tag)" if tag in found else tag for tag in audit["unseen_tags"]]
        if names:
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
            **self.output_columns(self.scores, self.shown),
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
            **self._horizon_columns(),
            **columns.intervention_columns(self.interventions),
            **before,
            **self.report_columns(self.scores, self.replay("answer")),
            "unseen": ", ".join(self.unseen),
            "kept_step": stage.kept.step,
            "is_validation": self.is_validation,
            "problems": self.scores["problems"],
            "left_out": self.left_out,
            "shared_prompts": self.audit["shared_prompts"],
            "records_in_traces": self.shown["records_in_traces"],
            "train_records": stage.records,
            "train_problems": stage.problems,
            **{f"{kind}_predictions": self._relative(path) for kind, path in self.intervened.items()},
            **columns.metric_columns(self.scores),
            **columns.baseline_columns(self.scores),
            "shortcut_place": describe_place(self.shortcut) if self.shortcut else None,
        }


def is_noisy(spec: Spec, split: str) -> bool:
    noise = spec.split(split).noise
    return bool(noise and noise.p)


def plain(value: object) -> str:
    """A value of a spec, as its author would write it."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {plain(item)}" for key, item in value.items()) + "}"
    return f"[{', '.join(map(plain, value))}]" if isinstance(value, list) else str(value)
