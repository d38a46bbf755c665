"""What the judge needs to know of a kind of problem, and what it learns of the steps of an output."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
import pyarrow as pa

from alchemy_core.arrays.rows import Mask, Numbers
from alchemy_core.notations.reading.answers import AnswerForm

FOUR_WAY = ("both_right", "only_reasoning_right", "only_answer_right", "both_wrong")
ERRORS = ("one_step_off", "several_steps_off", "steps_right_wording_wrong", "step_unreadable")
TAGS = ("chain", "length", "depth")
"""Those that results always have. The name of any other begins with `OWN_TAG`."""
OWN_TAG = "tags."

TagValue: TypeAlias = int | float | str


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
    not_ready: Mask
    """The rules of a task do not allow it yet."""
    needless: Mask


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
    """Something by which results are broken down: its different values, and which of them each row has, or -1."""

    values: Sequence[TagValue]
    which: Numbers


def tag_value(value: object) -> TagValue:
    """A number stays one, and anything else is text."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, bool):
        return json.dumps(value)
    return value if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)) else str(value)


def in_order(values: Iterable[TagValue]) -> list[TagValue]:
    return sorted(values, key=lambda value: (isinstance(value, str), value))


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

    @property
    def choices(self) -> int:
        """The number of atoms that a guess picks from."""


class Solution(Truth, Protocol):
    """A truth that was computed from the prompts, so that the steps of its rows can be judged too."""

    @property
    def tags(self) -> Mapping[str, Tag]:
        """Those of `TAGS` that have a meaning for these problems."""

    def own_tags(self) -> Sequence[Mapping[str, Any]]:
        """For each row, those that its task gives; or nothing."""

    def is_right(self, read: pa.Array) -> Mask:
        """`read` are the outputs' final answers."""

    def judge_steps(self, outputs: pa.Array, read: pa.Array) -> Iterator[tuple["Solution", Steps]]:
        """In parts, each of which has as many steps in all its outputs."""

    def explain(self, read: pa.Array, effort: int) -> Mapping[Explanation, Mask]:
        """For each explanation up to this size that gives some of the wrong answers, which."""
