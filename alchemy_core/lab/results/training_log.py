"""What a stage records while it trains: its losses, and its accuracy on the tests."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from alchemy_core.spec import Spec
from alchemy_core.utils.plain_data import fingerprint
from alchemy_core.utils.wording import listing


@dataclass(frozen=True)
class Check:
    """The mean losses and figures of the steps since the check before. `step` counts from the start of the stage."""

    step: int
    loss: float
    validation_loss: float | None = None
    figures: Mapping[str, float] = field(default_factory=dict)
    """The further figures that the objective gave, by name."""

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Check":
        figures = dict(stored)
        step = figures.pop("step")
        loss = figures.pop("loss")
        validation_loss = figures.pop("validation_loss", None)
        return cls(step, loss, validation_loss, figures)

    def to_json(self) -> dict[str, float]:
        stored = {"step": self.step, "loss": self.loss}
        if self.validation_loss is not None:
            stored["validation_loss"] = self.validation_loss
        return {**stored, **self.figures}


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
    train_accuracy: float | None = None
    """The accuracy on the stage's training prompts at this step. A stored curve may lack it."""
    metrics: Mapping[str, float] = field(default_factory=dict)
    """The mean of each of the spec's metrics on the split."""
    metric_keys: Mapping[str, str] = field(default_factory=dict)
    """Which code gave each of them."""

    def without_exact_match(self) -> "CurvePoint":
        return replace(self, exact_match=None, answer_exact_match=None)

    def with_metrics(self, keys: Mapping[str, str]) -> "CurvePoint":
        """The point with only the metrics that have these keys, so that none stands for another of the same name."""
        current = {name: key for name, key in keys.items() if self.metric_keys.get(name) == key}
        return replace(self, metrics={name: self.metrics[name] for name in current}, metric_keys=current)


def metric_keys(spec: Spec) -> dict[str, str]:
    """For each metric of a spec, a hash that changes with its code."""
    registry = spec.registry
    return {name: fingerprint(asdict(registry.origins[registry.metrics[name]])) for name in spec.evaluation.metrics}


def lacking_figures(curve: Sequence[CurvePoint], metrics: Sequence[str]) -> str | None:
    """A note on the figures that some points of a stored curve lack. A stage is not trained again for them."""
    in_all_points = set(metrics).intersection(*(point.metrics for point in curve))
    lacking = [f"the metric {name}" for name in metrics if name not in in_all_points]
    if any(point.train_accuracy is None for point in curve):
        lacking.insert(0, "the accuracy on training prompts")
    if not lacking:
        return None
    advice = "to train again and measure all, choose another --output"
    return f"a stored curve lacks {listing(lacking)}, as it was measured earlier or by other code; {advice}"


@dataclass(frozen=True)
class UntilCheck:
    """The share of some training prompts that a model answered rightly after a step, for `training.until`."""

    step: int
    share: float
    prompts: int


@dataclass
class TrainingLog:
    """All that a stage has recorded so far. It is saved with the training state, and ends up in `run.json`."""

    history: list[Check]
    curve: list[CurvePoint]
    until_checks: list[UntilCheck] = field(default_factory=list)
    """In a finished stage, the last is of the weights that were kept."""
    steps_to_learn: int | None = None
    """The step at which the model met `until`, if it did."""

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "TrainingLog":
        history = [Check.from_json(check) for check in stored.get("history", ())]
        curve = [CurvePoint(**point) for point in stored.get("curve", ())]
        until_checks = [UntilCheck(**check) for check in stored.get("until_checks", ())]
        return cls(history, curve, until_checks, stored.get("steps_to_learn"))

    def to_json(self) -> dict[str, Any]:
        return {
            "steps_to_learn": self.steps_to_learn,
            "history": [check.to_json() for check in self.history],
            "curve": [asdict(point) for point in self.curve],
            "until_checks": [asdict(check) for check in self.until_checks],
        }

    @property
    def last_step(self) -> int:
        """The step of the latest check, or 0 before the first."""
        return self.history[-1].step if self.history else 0

    @property
    def not_learned_by(self) -> int | None:
        """For a finished stage that never met `until`, the last step at which it could have."""
        if self.steps_to_learn is not None or not self.until_checks:
            return None
        before_cooling = self.until_checks[:-1]
        return before_cooling[-1].step if before_cooling else 0

    @property
    def checks_since_best(self) -> int:
        """How many checks have followed the one with the lowest validation loss."""
        losses = [check.validation_loss for check in self.history if check.validation_loss is not None]
        best = losses.index(min(losses))
        return len(losses) - 1 - best


def kept_check(history: Sequence[Check]) -> Check:
    """The check whose weights a stage keeps: the first with the lowest validation loss, or else the last."""
    validated = [check for check in history if check.validation_loss is not None]
    if not validated:
        return history[-1]
    return min(validated, key=lambda check: check.validation_loss or 0.0)
