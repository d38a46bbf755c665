"""What one model did in training, and on one test split."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from alchemy_core.check import Audit, Shortcut, describe_place
from alchemy_core.evaluate import Baseline, InterventionSummary, Results, Scores
from alchemy_core.lab.planning.swept_values import as_written
from alchemy_core.lab.results import columns
from alchemy_core.lab.results.columns import Row
from alchemy_core.lab.results.loss_trend import LossTrend, loss_trend
from alchemy_core.lab.results.replay import OutputPart, replay_baseline
from alchemy_core.lab.results.training_log import Check, CurvePoint, kept_check
from alchemy_core.plugin import LearnsFrom
from alchemy_core.spec import Spec

LEARNED = 0.9
"""A model that scores below this on its own training records has not learned them."""


@dataclass(frozen=True)
class Control:
    """A model's score on its own training prompts.

    It is the exact match. Where a label is only one of the right outputs, or is not even that, it is the accuracy.
    """

    share: float
    kind: Literal["exact_match", "accuracy"] = "exact_match"

    @property
    def learned(self) -> bool:
        return self.share >= LEARNED


@dataclass(frozen=True, eq=False)
class TrainedStage:
    """A finished stage, and the model that it left. Variants that share the stage share its `folder`."""

    folder: Path
    number: int
    """Its place in the run, from 1."""
    is_last: bool
    split: str
    objective: str
    learns_from: LearnsFrom
    has_seen_noise: bool
    """Whether this stage or an earlier one trained on noisy records."""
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
    """The depths, lengths and tags of training so far: by grouping and value, whether it came with true labels."""
    records: int = 0
    """The size of its split."""
    problems: int | None = None
    """The number of distinct problems in its split, where they were counted."""
    until: float | None = None
    steps_to_learn: int | None = None
    """With `until`, the step of this stage at which the model met it."""
    not_learned_by: int | None = None
    """If it never did, the last step at which it could have."""

    @property
    def steps(self) -> int:
        return self.history[-1].step

    @property
    def total_steps(self) -> int:
        """The steps of this stage and all before it."""
        return self.steps_before + self.steps

    @property
    def kept(self) -> Check:
        """The check whose weights were kept."""
        return kept_check(self.history)

    @property
    def loss_trend(self) -> LossTrend:
        return loss_trend(self.history)

    def until_columns(self, prefix: str = "") -> Row:
        """Its columns of `results.csv` that only `until` gives."""
        if not self.until:
            return {}
        return {f"{prefix}steps_to_learn": self.steps_to_learn, f"{prefix}not_learned_by": self.not_learned_by}


@dataclass(frozen=True, eq=False)
class SplitOutcome:
    """The results of one variant and seed, after one stage, on one test split."""

    spec: Spec = field(repr=False)
    seed: int
    stage: TrainedStage = field(repr=False)
    split: str
    predictions: Path
    scores: Results = field(repr=False)
    """What `alchemy score --json` prints, with `shortcut` among the baselines."""
    audit: Audit = field(repr=False)
    """What `alchemy audit --json` prints for this split, against all that was trained on so far, but for `shortcut`."""
    labelled_audit: Audit = field(repr=False)
    """The audit against only the stages that showed labels: a chain that was only practised cannot be replayed."""
    interventions: Mapping[str, InterventionSummary] = field(default_factory=dict, repr=False)
    """The summary of each kind of intervention."""
    base: "SplitOutcome | None" = field(default=None, repr=False)
    """With `finetune`, the outcome of the model before it."""
    intervened: Mapping[str, Path] = field(default_factory=dict, repr=False)
    """The file of predictions under each kind of intervention."""
    probes: Sequence[Row] = field(default=(), repr=False)
    """For each step and layer, the figures of `probes.csv`."""
    left_out: int = 0
    """How many records are in no figure, since training's traces show their problems."""
    has_edited_labels: bool = False
    """Whether edits changed the labels by chance. Then no figure compares an output with its label."""
    shortcut: Shortcut | None = None
    """The shortcut baseline, on the records that count."""
    has_one_word_answers: bool = False

    @property
    def variant(self) -> str:
        return self.spec.variant or ""

    @property
    def swept(self) -> dict[str, str]:
        """The variant's value of each swept key, as text."""
        return {key: as_written(value) for key, value in self.spec.swept.items()}

    @property
    def is_validation(self) -> bool:
        return self.split in self.spec.validation_splits

    def replay(self, part: OutputPart) -> Baseline | None:
        """The replay baseline for a part of the output, where it means something."""
        return replay_baseline(self.scores, self.labelled_audit, part)

    @property
    def unseen(self) -> list[str]:
        """What the test has and training lacks. Chains are not among it, since the audit's `scenario` tells of them."""
        audit = self.audit
        definitions = audit["unseen_definitions"] or {}
        is_unseen = {
            "depths": bool(audit["unseen_depths"]),
            "lengths": bool(audit["unseen_lengths"]),
            "atoms": bool(audit["unseen_atoms"]),
            "arguments": bool(audit["unseen_arguments"]),
            "tables": any(functions["unseen"] for functions in definitions.values()),
            "noise": is_noisy(self.spec, self.split) and not self.stage.has_seen_noise,
        }
        names = [name for name in is_unseen if is_unseen[name]]
        for tag in audit["unseen_tags"]:
            names.append(f"{tag} (tag)" if tag in is_unseen else tag)
        if names:
            return names

        # These two follow from much of the above, so they are named only where they stand alone.
        if audit["scenario"] == "ID" and audit["unseen_tokens"]:
            return ["tokens"]
        if audit["tgc"]["atoms_unseen_at_position"]:
            return ["atom positions"]
        return []

    @property
    def key_columns(self) -> Row:
        """The columns that say whose a row is. Each CSV file begins with them."""
        swept = {f"sweep.{key}": value for key, value in self.swept.items()}
        return {"variant": self.variant, **swept, "split": self.split, "seed": self.seed}

    @cached_property
    def row(self) -> Row:
        """The line of `results.csv`."""
        stage = self.stage
        return {
            **self.key_columns,
            **self.output_columns(self.scores, self.labelled_audit),
            "scenario": self.audit["scenario"],
            "train_chains": self.audit["train_chains"],
            "train_exact_match": stage.control.share,
            "learned": stage.control.learned,
            "architecture": stage.architecture,
            "positions": stage.positions,
            "parameters": stage.parameters,
            "steps": stage.steps,
            "predictions": self._in_results_folder(self.predictions),
            "stage": stage.number,
            "stage_split": stage.split,
            "objective": stage.objective,
            "total_steps": stage.total_steps,
            "control": stage.control.kind,
            **{f"stage.{key}": value for key, value in stage.swept.items()},
            **columns.answer_columns(self.scores),
            **self._horizon_columns(),
            **columns.intervention_columns(self.interventions),
            **self._base_columns(),
            **self.report_columns(self.scores, self.replay("answer")),
            "unseen": ", ".join(self.unseen),
            "kept_step": stage.kept.step,
            "is_validation": self.is_validation,
            "problems": self.scores["problems"],
            "left_out": self.left_out,
            "shared_prompts": self.audit["shared_prompts"],
            "records_in_traces": self.labelled_audit["records_in_traces"],
            "train_records": stage.records,
            "train_problems": stage.problems,
            **{f"{kind}_predictions": self._in_results_folder(path) for kind, path in self.intervened.items()},
            **columns.metric_columns(self.scores),
            **columns.baseline_columns(self.scores),
            "shortcut_place": describe_place(self.shortcut) if self.shortcut else None,
            **stage.until_columns(),
            "trials": self.scores["trials"],
            **self._replay_columns(),
            "bleu_applies": self.scores["bleu_applies"]["full"],
            "one_word_answers": self.has_one_word_answers,
            "learns_from": stage.learns_from,
            "validation_loss": stage.kept.validation_loss,
        }

    def output_columns(self, scores: Scores, audit: Audit | None = None) -> Row:
        """How the outputs compare with the labels, for all its records or for a group of them."""
        row = columns.output_columns(scores, audit)
        if self.has_edited_labels:
            return dict.fromkeys(row) | {"records": row["records"]}
        return row

    def report_columns(self, scores: Scores, replay: Baseline | None = None) -> Row:
        """The best baseline and the exact match of the reasoning, for all its records or for a group of them."""
        row = columns.report_columns(scores, replay)
        if self.has_edited_labels:
            row["with_reasoning_exact_match"] = None
        return row

    def _replay_columns(self) -> Row:
        """The replay baselines that a report shows. They are empty where replay would mislead."""
        replays = {
            "replay_accuracy": self.replay("answer"),
            "replay_exact_match": self.replay("full"),
            "replay_reasoning_exact_match": self.replay("reasoning"),
        }
        row: Row = {column: replay.share if replay else None for column, replay in replays.items()}
        row["replay_is_lower_bound"] = bool(self.labelled_audit["replay"]["lower_bound"])
        return row

    def _horizon_columns(self) -> Row:
        """The horizons. Where so much is left out that only one depth remains, their columns are there but empty."""
        if not self.left_out:
            return columns.horizon_columns(self.scores)

        suffixes = [""]
        for task in self.spec.split(self.split).tasks:
            suffixes += [f".{name}" for name, values in task.values.items() if len(values) > 1]
        return columns.horizon_columns(self.scores, suffixes)

    def _base_columns(self) -> Row:
        """The scores from before fine-tuning."""
        if self.base is None:
            return {}
        return {
            "base_exact_match": self.base.row["exact_match"],
            "base_accuracy": self.base.row["accuracy"],
            **self.base.stage.until_columns("base_"),
        }

    def _in_results_folder(self, path: Path) -> str:
        results_folder = self.stage.folder.parent.parent
        return path.relative_to(results_folder).as_posix()


def is_noisy(spec: Spec, split: str) -> bool:
    noise = spec.split(split).noise
    return bool(noise and noise.p)
