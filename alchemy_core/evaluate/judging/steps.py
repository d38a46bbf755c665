"""What is so of the steps of some outputs, and the kinds of error that follow from it, for chains and tasks alike."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from alchemy_core.evaluate.judging.outputs import Outputs
from alchemy_core.plugin import ANSWER
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Mask, Numbers

NONE = -1
"""Stands for an output that is of none of an enumeration's kinds."""
_AFTER_ALL_STEPS = 2**31


class FourWay(IntEnum):
    BOTH_RIGHT = 0
    ONLY_REASONING_RIGHT = 1
    ONLY_ANSWER_RIGHT = 2
    BOTH_WRONG = 3


class StepError(IntEnum):
    ONE_STEP_OFF = 0
    SEVERAL_STEPS_OFF = 1
    STEPS_RIGHT_WORDING_WRONG = 2
    STEP_UNREADABLE = 3


class Malformed(IntEnum):
    EMPTY = 0
    NO_ANSWER_MARKER = 1
    SEVERAL_ANSWER_MARKERS = 2
    FOREIGN_TOKENS = 3
    WRONG_LENGTH = 4


def names_of(kinds: type[IntEnum]) -> tuple[str, ...]:
    """As results spell them."""
    return tuple(kind.name.lower() for kind in kinds if kind >= 0)


class StepFlags(NamedTuple):
    """Arrays of (steps, outputs). The last step is the answer."""

    shown: Mask
    right: Mask
    checkable: Mask
    """It is known what should follow from the model's own previous step."""
    follows: Mask
    is_off: Mask
    """It could be read, and is not what should come here."""
    retried: Mask
    rightly_retried: Mask
    """What it took back did not follow."""
    left_out: Mask
    not_ready: Mask
    """The rules of a task do not allow it yet."""
    needless: Mask

    @classmethod
    def unset(cls, steps: int, outputs: int) -> "StepFlags":
        return cls(*np.zeros((len(cls._fields), steps, outputs), bool))


@dataclass
class Steps:
    """The steps of some outputs, as a chain or a task has compared them with the truth."""

    outputs: Outputs
    numbers: list[int]
    """Those that the template shows. The last is the answer."""
    in_form: Mask
    """The reasoning has the template's form. Where it has not, no flag is set."""
    flags: StepFlags
    is_worded: Mask
    """If its steps are right, so is all other text of the reasoning."""
    asks_for_steps: Mask
    """The record has reasoning."""
    may_leave_out: bool
    """Whether the records themselves leave steps out."""
    has_foreign_words: Mask
    has_wrong_length: Mask

    def __post_init__(self) -> None:
        self.in_form = self.in_form & ~self.outputs.is_empty
        if not self.in_form.all():
            self.flags = StepFlags(*(flag & self.in_form for flag in self.flags))

    def pick(self, picked: Numbers) -> "Steps":
        if len(picked) == len(self.in_form):
            return self
        return replace(
            self,
            outputs=self.outputs.pick(picked),
            in_form=self.in_form[picked],
            flags=StepFlags(*(flag[:, picked] for flag in self.flags)),
            is_worded=self.is_worded[picked],
            asks_for_steps=self.asks_for_steps[picked],
            has_foreign_words=self.has_foreign_words[picked],
            has_wrong_length=self.has_wrong_length[picked],
        )

    @property
    def first_wrong(self) -> Mask:
        wrong = self.flags.shown & ~self.flags.right
        first: Mask = wrong & (wrong.cumsum(axis=0) == 1)
        return first

    @cached_property
    def reasoning_right(self) -> Mask:
        """A gap does no harm, unless the answer comes too early, or with no step at all where the data has no gaps."""
        flags = self.flags
        has_wrong_step = (flags.shown & ~flags.right)[:-1].any(axis=0)
        shows_nothing = flags.left_out.any(axis=0) & ~flags.shown[:-1].any(axis=0)
        is_short = flags.not_ready[-1] | (shows_nothing & (not self.may_leave_out))
        return np.asarray(self.in_form & self.is_worded & ~has_wrong_step & ~is_short)

    @property
    def fit(self) -> Numbers:
        """Higher for a better reading: in form, then with right reasoning, then with more right steps at its start.

        Of two ways to write a split's records, an output is held to the better one.
        """
        is_early = self.first_wrong.cumsum(axis=0) == 0
        right_at_first = (self.flags.shown & is_early).sum(axis=0)
        lateness = np.where(self.reasoning_right, _AFTER_ALL_STEPS, right_at_first)
        is_sound = self.in_form.astype(np.int64) + self.reasoning_right
        return np.asarray(2 * (is_sound * (_AFTER_ALL_STEPS + 1) + lateness) + self.may_leave_out)

    @cached_property
    def four_way(self) -> Numbers:
        """A `FourWay` for each output in form whose record has reasoning."""
        right = self.outputs.right
        with_right_reasoning = np.where(right, FourWay.BOTH_RIGHT, FourWay.ONLY_REASONING_RIGHT)
        with_wrong_reasoning = np.where(right, FourWay.ONLY_ANSWER_RIGHT, FourWay.BOTH_WRONG)
        kinds = np.where(self.reasoning_right, with_right_reasoning, with_wrong_reasoning)
        return np.where(self.in_form & self.asks_for_steps, kinds, NONE)

    @cached_property
    def errors(self) -> Numbers:
        """A `StepError` for each output in form that has one."""
        off = self.flags.is_off.sum(axis=0)
        return _first_that_applies(
            (NONE, ~self.in_form),
            (StepError.STEP_UNREADABLE, ~self.flags.checkable[-1] & ~self.outputs.is_read),
            (StepError.ONE_STEP_OFF, off == 1),
            (StepError.SEVERAL_STEPS_OFF, off > 1),
            (StepError.STEPS_RIGHT_WORDING_WRONG, ~(self.reasoning_right & self.outputs.right)),
        )

    @cached_property
    def malformed(self) -> Numbers:
        """A `Malformed` for each output that is so, whether it is in form or not."""
        outputs = self.outputs
        markers = columns.numbers(pc.count_substring(outputs.as_published, ANSWER))
        may_be_bare = ~self.asks_for_steps | (outputs.is_bare & self.may_leave_out)
        return _first_that_applies(
            (Malformed.EMPTY, outputs.is_empty),
            (Malformed.NO_ANSWER_MARKER, (markers == 0) & ~may_be_bare),
            (Malformed.SEVERAL_ANSWER_MARKERS, (markers > 1) & (not outputs.form.repeats_marker)),
            (Malformed.FOREIGN_TOKENS, self.has_foreign_words | ~outputs.is_exact),
            (Malformed.WRONG_LENGTH, self.has_wrong_length),
        )


def _first_that_applies(*cases: tuple[int, Mask]) -> Numbers:
    kinds, conditions = zip(*cases, strict=True)
    return np.select(conditions, list(map(int, kinds)), NONE)
