"""Whether a stage's loss was still falling when it ended."""

from collections.abc import Sequence
from enum import Enum
from statistics import fmean

from alchemy_core.lab.results.training_log import Check

_JUDGED_SHARE = 0.8
_PARTS = 4
_LEAST_FALL = 0.1


class LossTrend(Enum):
    """Each value is what a user is told."""

    FALLING = "its loss was still falling"
    FLAT = "its loss had gone flat"
    UNKNOWN = "it had too few checks to tell if its loss was still falling"


def loss_trend(history: Sequence[Check]) -> LossTrend:
    """The loss is falling if its mean in the last quarter of the checks is a tenth below that of every earlier one.

    The last fifth of the steps is left out. The rate falls towards 0 there, which lowers even a loss that is stuck,
    and then flattens any.
    """
    losses = [check.loss for check in history if check.step <= _JUDGED_SHARE * history[-1].step]
    if len(losses) < _PARTS:
        return LossTrend.UNKNOWN

    ends = [len(losses) * part // _PARTS for part in range(_PARTS + 1)]
    *earlier, last = (fmean(losses[ends[part] : ends[part + 1]]) for part in range(_PARTS))
    if last < (1 - _LEAST_FALL) * min(earlier):
        return LossTrend.FALLING
    return LossTrend.FLAT
