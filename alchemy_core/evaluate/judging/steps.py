"""The judged steps of some outputs, and the kinds of error that follow from them, for chains and tasks alike."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from alchemy_core.evaluate.judging.arrays import Code
from alchemy_core.evaluate.judging.outputs import Outputs
from alchemy_core.plugin import ANSWER
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Mask, Numbers, Picked

_AFTER_ALL_STEPS = 2**31


class FourWay(Code):
    """Right or wrong reasoning, against a right or wrong answer."""

    NONE = -1
    BOTH_RIGHT = 0
    ONLY_REASONING_RIGHT = 1
    ONLY_ANSWER_RIGHT = 2
    BOTH_WRONG = 3


class StepError(Code):
    """What is wrong with an output that has the template's form."""

    NONE = -1
    ONE_STEP_OFF = 0
    SEVERAL_STEPS_OFF = 1
    STEPS_RIGHT_WORDING_WRONG = 2
    STEP_UNREADABLE = 3


class Malformed(Code):
    """How an output differs from anything that a record could have."""

    NONE = -1
    EMPTY = 0
    NO_ANSWER_MARKER = 1
    SEVERAL_ANSWER_MARKERS = 2
    FOREIGN_TOKENS = 3
    WRONG_LENGTH = 4


class StepFlags(NamedTuple):
    """What holds for each step of each output, as arrays of (steps, outputs). The last step is the answer."""

    shown: Mask
    right: Mask
    checkable: Mask
    """It is known what should follow from the model's own previous step."""
    follows: Mask
    """It is what follows from the model's own previous step."""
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
        """Flags that are all false."""
        return cls(*np.zeros((len(cls._fields), steps, outputs), bool))

    def pick(self, picked: Picked) -> "StepFlags":
        """The flags of some outputs."""
        return StepFlags(*(flag[:, picked] for flag in self))


@dataclass
class Steps:
    """The steps of some outputs, as a chain or a task has compared them with the truth."""

    outputs: Outputs
    numbers: list[int]
    """The numbers of the steps that the template shows. The last is the answer."""
    in_form: Mask
    """Whether the reasoning has the template's form. Where it has not, no flag is set."""
    flags: StepFlags
    is_worded: Mask
    """Whether all other text of the reasoning is right, given that its steps are."""
    asks_for_steps: Mask
    """Whether the record has reasoning."""
    may_leave_out: bool
    """Whether the records themselves leave steps out."""
    has_foreign_words: Mask
    has_wrong_length: Mask

    def __post_init__(self) -> None:
        self.in_form = self.in_form & ~self.outputs.is_empty
        if not self.in_form.all():
            self.flags = StepFlags(*(flag & self.in_form for flag in self.flags))

    def pick(self, picked: Numbers) -> "Steps":
        """The steps of some outputs, in order."""
        if len(picked) == len(self.in_form):
            return self
        return replace(
            self,
            outputs=self.outputs.pick(picked),
            in_form=self.in_form[picked],
            flags=self.flags.pick(picked),
            is_worded=self.is_worded[picked],
            asks_for_steps=self.asks_for_steps[picked],
            has_foreign_words=self.has_foreign_words[picked],
            has_wrong_length=self.has_wrong_length[picked],
        )

    @property
    def first_wrong(self) -> Mask:
        """For each step of each output, whether it is the first wrong one."""
        wrong = self.flags.shown & ~self.flags.right
        first: Mask = wrong & (wrong.cumsum(axis=0) == 1)
        return first

    @cached_property
    def reasoning_right(self) -> Mask:
        """Whether all that stands before the answer is right.

        A gap does no harm, unless the answer comes too early, or with no step at all where the data has no gaps.
        """
        flags = self.flags
        shown = flags.shown[:-1]
        has_wrong_step = (shown & ~flags.right[:-1]).any(axis=0)

        is_short = flags.not_ready[-1]
        if not self.may_leave_out:
            shows_nothing = flags.left_out.any(axis=0) & ~shown.any(axis=0)
            is_short = is_short | shows_nothing
        return np.asarray(self.in_form & self.is_worded & ~has_wrong_step & ~is_short)

    @property
    def fit(self) -> Numbers:
        """How well each output fits this template. Of two ways to write a split, it is held to the better one.

        The number ranks, in turn: being in form, right reasoning, more right steps at the start, and allowing gaps.
        """
        is_before_a_mistake = self.first_wrong.cumsum(axis=0) == 0
        right_at_start = (self.flags.shown & is_before_a_mistake).sum(axis=0)
        progress = np.where(self.reasoning_right, _AFTER_ALL_STEPS, right_at_start)

        soundness = self.in_form.astype(np.int64) + self.reasoning_right
        rank = soundness * (_AFTER_ALL_STEPS + 1) + progress
        return np.asarray(2 * rank + self.may_leave_out)

    @cached_property
    def four_way(self) -> Numbers:
        """A `FourWay` for each output. It is `NONE` unless the output is in form, and its record has reasoning."""
        reasoning_right = self.reasoning_right
        answer_right = self.outputs.right
        return _first_that_applies(
            (FourWay.NONE, ~(self.in_form & self.asks_for_steps)),
            (FourWay.BOTH_RIGHT, reasoning_right & answer_right),
            (FourWay.ONLY_REASONING_RIGHT, reasoning_right),
            (FourWay.ONLY_ANSWER_RIGHT, answer_right),
            otherwise=FourWay.BOTH_WRONG,
        )

    @cached_property
    def errors(self) -> Numbers:
        """A `StepError` for each output."""
        steps_off = self.flags.is_off.sum(axis=0)
        return _first_that_applies(
            (StepError.NONE, ~self.in_form),
            (StepError.STEP_UNREADABLE, ~self.flags.checkable[-1] & ~self.outputs.is_read),
            (StepError.ONE_STEP_OFF, steps_off == 1),
            (StepError.SEVERAL_STEPS_OFF, steps_off > 1),
            (StepError.STEPS_RIGHT_WORDING_WRONG, ~(self.reasoning_right & self.outputs.right)),
            otherwise=StepError.NONE,
        )

    @cached_property
    def malformed(self) -> Numbers:
        """A `Malformed` for each output, whether it is in form or not."""
        outputs = self.outputs
        markers = columns.numbers(pc.count_substring(outputs.as_published, ANSWER))
        may_be_bare = ~self.asks_for_steps | (outputs.is_bare & self.may_leave_out)
        return _first_that_applies(
            (Malformed.EMPTY, outputs.is_empty),
            (Malformed.NO_ANSWER_MARKER, (markers == 0) & ~may_be_bare),
            (Malformed.SEVERAL_ANSWER_MARKERS, (markers > 1) & (not outputs.form.repeats_marker)),
            (Malformed.FOREIGN_TOKENS, self.has_foreign_words | ~outputs.is_exact),
            (Malformed.WRONG_LENGTH, self.has_wrong_length),
            otherwise=Malformed.NONE,
        )


def _first_that_applies(*cases: tuple[Code, Mask], otherwise: Code) -> Numbers:
    """For each output, the code of the first case whose condition holds."""
    codes = [int(code) for code, _ in cases]
    conditions = [condition for _, condition in cases]
    return np.select(conditions, codes, int(otherwise))
