"""The learning rate of each step of a stage, and the step at which the stage ends."""

import math
from dataclasses import dataclass

from alchemy_core.lab.settings.stages import Stage

_WARMUP_BASE = 1000
"""With `until`, `warmup` is a share of this many steps."""
_STEPS_FOR_ONE_OF_COOLING = 4
_CHECKS_IN_A_DOUBLING = 16


@dataclass(frozen=True)
class Schedule:
    """The course of a stage that may take `most_steps`.

    With `until`, the rate stays at its peak until the model has learned or the `deadline` has come, and then cools
    down. Nothing before the cooling depends on `most_steps`, so a run can go on from there with more of them.
    """

    stage: Stage
    most_steps: int
    learned_at: int | None = None
    """The step at which the model met `until`, once it has."""

    @property
    def deadline(self) -> int:
        """With `until`, the last step at which the model can learn and still has the steps to cool down."""
        if not self._cools:
            return self.most_steps
        return self.most_steps * _STEPS_FOR_ONE_OF_COOLING // (_STEPS_FOR_ONE_OF_COOLING + 1)

    @property
    def last_shared_check(self) -> int:
        """With `until`, the last check that a run with more steps would reach with the same weights."""
        return self.deadline - self.deadline % self.stage.check_every

    @property
    def end(self) -> int:
        """The number of steps, as far as it is known."""
        if self.learned_at is None:
            return self.most_steps
        if not self._cools:
            return self.learned_at
        return self.learned_at + math.ceil(self.learned_at / _STEPS_FOR_ONE_OF_COOLING)

    def asks_prompts_at(self, done: int) -> bool:
        """Whether to see after so many steps if the model meets `until`. The gaps grow, to a 16th of the steps."""
        if not self.stage.until or self.learned_at is not None or done > self.deadline:
            return False
        gap = self.stage.check_every
        while done >= 2 * gap * _CHECKS_IN_A_DOUBLING:
            gap *= 2
        return done % gap == 0

    def rate(self, step: int) -> float:
        """The rate of a step, counted from 0."""
        if self.stage.until:
            return self._rate_with_until(step)

        warmup = math.ceil(self.stage.warmup * self.most_steps)
        if step < warmup:
            return self.stage.lr * (step + 1) / warmup
        return self.stage.lr * self._share_of_peak((step - warmup) / (self.most_steps - warmup))

    @property
    def _cools(self) -> bool:
        return self.stage.schedule != "constant"

    def _rate_with_until(self, step: int) -> float:
        rate = self.stage.lr
        warmup = math.ceil(self.stage.warmup * _WARMUP_BASE)
        if step < warmup:
            rate *= (step + 1) / warmup

        cools_from = self.learned_at or self.deadline
        if step < cools_from:
            return rate
        return rate * self._share_of_peak((step - cools_from) / (self.end - cools_from))

    def _share_of_peak(self, elapsed: float) -> float:
        """What is left of the rate when this share of its fall has passed."""
        if self.stage.schedule == "cosine":
            return (1 + math.cos(math.pi * elapsed)) / 2
        if self.stage.schedule == "linear":
            return 1 - elapsed
        return 1
