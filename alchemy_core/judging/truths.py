"""What the judge needs to know of a kind of problem, and what it learns of the steps of an output."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import pyarrow as pa

from alchemy_core.arrays.rows import Mask, Numbers
from alchemy_core.notations.reading.answers import AnswerForm

FOUR_WAY = ("both_right", "only_reasoning_right", "only_answer_right", "both_wrong")
ERRORS = ("one_step_off", "several_steps_off", "steps_right_wording_wrong", "step_unreadable")
TAGS = ("chain", "length", "depth")


class StepFlags(NamedTuple):
    """What is so of each step in each output: arrays of (steps, outputs)."""

    shown: Mask
    right: Mask
    checkable: Mask
    """This step and the shown one before it could both be read."""
    follows: Mask
    """It is what the rules make of the model's own previous step."""
    retried: Mask
    rightly_retried: Mask
    """What it took back did not follow."""
    left_out: Mask


@dataclass(frozen=True)
class Steps:
    """The steps of some outputs. A kind is a place in `FOUR_WAY`, `ERRORS` or `MALFORMED`, or -1 for none."""

    numbers: list[int]
    """Those that the template shows. The last is the answer."""
    in_form: Mask
    """The output has the template's form. Where it has not, no flag is set, and it has no `four_way` or error."""
    flags: StepFlags
    four_way: Numbers
    errors: Numbers
    malformed: Numbers
    may_leave_out: bool
    """Whether the records themselves leave steps out."""

    @property
    def first_wrong(self) -> Mask:
        wrong = self.flags.shown & ~self.flags.right
        first: Mask = wrong & (wrong.cumsum(axis=0) == 1)
        return first


class Tag(NamedTuple):
    """Something by which results are broken down: its different values, and which of them each row has."""

    values: Sequence[int | str]
    which: Numbers


class Explanation(NamedTuple):
    """A mistaken way to an answer. They sort with the simplest first."""

    size: int
    parts: tuple[str, ...]
    label: str


class Truth(Protocol):
    """The true answers of some rows."""

    @property
    def places(self) -> Numbers: ...

    @property
    def form(self) -> AnswerForm: ...

    @property
    def answers(self) -> pa.Array:
        """With spaces between their atoms."""


class Solution(Truth, Protocol):
    """A truth that was computed from the prompts, so that the steps of its rows can be judged too."""

    def tag(self, name: str) -> Tag:
        """One of `TAGS`."""

    def judge_steps(self, outputs: pa.Array, read: pa.Array) -> Steps:
        """`read` are the outputs' final answers."""

    def explain(self, read: pa.Array, effort: int) -> Mapping[Explanation, Mask]:
        """For each explanation up to this size that gives some of the wrong answers, which."""
