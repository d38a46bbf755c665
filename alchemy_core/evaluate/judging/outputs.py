"""Outputs with their final answers: first extracted, and then compared with the truth."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.evaluate.judging.answers.extractor import Extracted, ReadBy, extract
from alchemy_core.evaluate.judging.answers.kinds import AnswerKind
from alchemy_core.evaluate.judging.arrays import Floats
from alchemy_core.plugin import ANSWER, FILLER
from alchemy_core.records import AnswerForm
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Mask, Numbers
from alchemy_core.utils.arrays.tokens import around_last

Accepts: TypeAlias = Callable[[str], bool]
"""A task's own judge of an answer's text."""


class Truth(Protocol):
    """The true answers of some rows."""

    @property
    def places(self) -> Numbers:
        """Where its rows stand among all that are judged together."""

    @property
    def form(self) -> AnswerForm:
        """Where an output has its answer, and how it spells it."""

    @property
    def answers(self) -> pa.Array:
        """The answers, with spaces between their atoms."""

    @property
    def chances(self) -> Floats:
        """For each row, the chance that a guess is right. NaN where nobody has said."""

    def kind(self, row: int) -> AnswerKind:
        """How this row's answer is read and compared."""

    def accepts(self, row: int) -> Accepts | None:
        """What takes the place of the comparison, if this row's task has its own."""


@dataclass(frozen=True)
class Outputs:
    """The outputs for the rows of one truth, with their final answers."""

    texts: pa.Array
    form: AnswerForm
    read: pa.Array
    """The final answers. Empty where none could be read."""
    read_by: Numbers
    """A `ReadBy` for each."""
    right: Mask

    def pick(self, picked: Numbers) -> "Outputs":
        """Some of its rows, in order."""
        if len(picked) == len(self.texts):
            return self
        texts = columns.take(self.texts, picked)
        read = columns.take(self.read, picked)
        return Outputs(texts, self.form, read, self.read_by[picked], self.right[picked])

    @cached_property
    def is_empty(self) -> Mask:
        return columns.is_empty(pc.utf8_trim_whitespace(self.texts))

    @property
    def is_read(self) -> Mask:
        """Whether an answer could be read."""
        return np.asarray(self.read_by != ReadBy.NOTHING)

    @property
    def is_exact(self) -> Mask:
        """Whether the answer stands where the notation has it, and is spelled as it would be there."""
        return np.asarray(self.read_by == ReadBy.NOTATION)

    @cached_property
    def as_published(self) -> pa.Array:
        """The texts as `reasoning <answer> answer`, whatever their notation."""
        return self.form.as_published(self.texts)

    @cached_property
    def is_marked(self) -> Mask:
        """Whether the output has the marker of an answer."""
        return columns.mask(pc.match_substring(self.as_published, ANSWER))

    @property
    def is_bare(self) -> Mask:
        """Whether the output is an answer and nothing else."""
        return self.is_exact & ~self.is_marked

    @cached_property
    def reasonings(self) -> pa.Array:
        """The text before each answer. Without a marker that is all of it, unless it is a bare answer."""
        before, _ = around_last(self.as_published, ANSWER)
        unmarked = np.flatnonzero(~self.is_marked & ~self.is_exact)
        if len(unmarked):
            before = replaced_at(before, unmarked, columns.take(self.texts, unmarked))
        return pc.utf8_trim_whitespace(before)

    @property
    def has_only_fillers(self) -> Mask:
        """Whether the reasoning is fillers and nothing else."""
        return columns.mask(pc.match_substring_regex(self.reasonings, rf"^(?:{FILLER}\s*)+$"))


def replaced_at(column: pa.Array, places: Numbers, texts: pa.Array) -> pa.Array:
    """A column with other texts at some places."""
    everywhere = np.arange(len(column))
    return columns.merged(len(column), [(everywhere, column), (places, texts)])


class _FinalAnswer(NamedTuple):
    """The answer of one output, as results show it."""

    text: str
    read_by: ReadBy
    is_right: bool


_NO_ANSWER = _FinalAnswer("", ReadBy.NOTHING, is_right=False)


def read_outputs(
    truth: Truth, texts: pa.Array, cut_off: Mask | None = None, pattern: re.Pattern[str] | None = None
) -> Outputs:
    """Find the final answer of each output, and compare it with the truth.

    `cut_off` flags the outputs that ran out of tokens, and `pattern` is the user's `--extract`.
    """
    form = truth.form
    if cut_off is None:
        cut_off = np.zeros(len(texts), bool)

    # Outputs that are written just like a record are read all at once.
    read, is_plain = form.plain_answers(texts, truth.answers)
    is_plain &= ~cut_off & (pattern is None)
    read_by = np.full(len(texts), ReadBy.NOTATION)
    right = columns.mask(pc.equal(read, truth.answers))
    others = np.flatnonzero(~is_plain)
    if not len(others):
        return Outputs(texts, form, read, read_by, right)

    other_texts = columns.take(texts, others).to_pylist()
    true_answers = columns.take(truth.answers, others).to_pylist()
    answers = []
    for row, text, true_answer in zip(others.tolist(), other_texts, true_answers, strict=True):
        kind = truth.kind(row)
        found = extract(text, form, kind, cut_off=bool(cut_off[row]), pattern=pattern)
        if found is None:
            answer = _NO_ANSWER
        elif accepts := truth.accepts(row):
            answer = _judged_by_task(found, text, true_answer, accepts)
        else:
            answer = _compared(found, true_answer, kind)
        answers.append(answer.text)
        read_by[row] = answer.read_by
        right[row] = answer.is_right

    read = replaced_at(read, others, columns.strings(answers))
    return Outputs(texts, form, read, read_by, right)


def _compared(found: Extracted, true_answer: str, kind: AnswerKind) -> _FinalAnswer:
    """An answer, compared by its kind. A right one is shown in the truth's spelling."""
    if not found.answer:
        return _NO_ANSWER
    if kind.same(found.answer, true_answer):
        return _FinalAnswer(true_answer, found.read_by, is_right=True)
    return _FinalAnswer(found.answer, found.read_by, is_right=False)


def _judged_by_task(found: Extracted, output: str, true_answer: str, accepts: Accepts) -> _FinalAnswer:
    """An answer, offered to its task's own judge: first as it was read, and then as it was written."""
    has_alternatives = " or " in found.text and " or " not in true_answer
    if has_alternatives and found.read_by != ReadBy.NOTATION:
        return _NO_ANSWER  # a lenient judge would find the right one among them

    read_by = found.read_by
    if read_by == ReadBy.DECLARED and "</answer>" in output:
        read_by = ReadBy.NOTATION  # such a task has no one spelling, and tags are how it asks for an answer

    for spelling in dict.fromkeys((found.answer, found.text)):
        if spelling and accepts(spelling):
            return _FinalAnswer(spelling, read_by, is_right=True)
    if not found.answer:
        return _NO_ANSWER
    return _FinalAnswer(found.answer, read_by, is_right=False)
