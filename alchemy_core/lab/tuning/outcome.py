"""What a tuning found."""

from dataclasses import dataclass
from pathlib import Path

from alchemy_core.lab.tuning.ladder import Settings


@dataclass(frozen=True)
class TrialResult:
    """One model of the race, after its last round. One that diverged or ran out of memory has a `failure`."""

    settings: Settings
    case: str
    """Its variant and seed."""
    steps: int | None
    loss: float | None
    share: float | None
    learned: bool
    failure: str | None


@dataclass(frozen=True)
class Tuning:
    """What `lab.tune` found.

    learned, output: whether any model passed the control, and if so the spec that was written.
    settings: the dotted keys that it changes; if nothing learned, those of the best trial.
    best: the trial with the winning settings, or else the one with the most right answers. None if no round ended.
    trials: each model's `settings`, `case` (its variant and seed), `steps`, `loss`, `share` and `learned`.
    can_go_on: whether the time ran out, so that the same call has more to try.
    """

    learned: bool
    output: Path | None
    settings: Settings
    best: TrialResult | None
    trials: list[TrialResult]
    can_go_on: bool
    folder: Path
    seconds: float
    notes: list[str]
    warnings: list[str]
