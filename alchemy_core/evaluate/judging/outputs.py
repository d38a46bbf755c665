"""Outputs with their final answers: first extracted, and then compared with the truth."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.evaluate.judging.answers.extractor import Extracted, ReadBy, extract
from alchemy_core.evaluate.judging.answers.kinds import Kind
from alchemy_core.plugin import ANSWER
from alchemy_core.records import AnswerForm
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Mask, Numbers
from alchemy_core.utils.arrays.tokens import around_last


class Truth(Protocol):
    """The true answers of some rows."""

    @property
    def places(self) -> Numbers:
        """Of its rows among all that are judged together."""

    @property
    def form(self) -> AnswerForm: ...

    @property
    def answers(self) -> pa.Array:
        """With spaces between their atoms."""

    def kind(self, row: int) -> Kind: ...

    def accepts(self, row: int) -> Callable[[str], bool] | None:
        """A task's own judge of an answer's text, which takes the place of the comparison."""


@dataclass(frozen=True)
class Outputs:
    """The outputs for the rows of one truth."""

    texts: pa.Array
    form: AnswerForm
    read: pa.Array
    """Their final answers. Empty where none could be read."""
    read_by: Numbers
    right: Mask

    def pick(self, picked: Numbers) -> "Outputs":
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
        return np.asarray(self.read_by != ReadBy.NOTHING)

    @property
    def is_exact(self) -> Mask:
        """The answer stands where the notation has it, and is spelled as it would be there."""
        return np.asarray(self.read_by == ReadBy.NOTATION)

    @cached_property
    def as_published(self) -> pa.Array:
        return self.form.as_published(self.texts)

    @cached_property
    def is_marked(self) -> Mask:
        return columns.mask(pc.match_substring(self.as_published, ANSWER))

    @property
    def is_bare(self) -> Mask:
        """It is an answer and nothing else."""
        return self.is_exact & ~self.is_marked

    @cached_property
    def reasonings(self) -> pa.Array:
        """The text before each answer. Without a marker that is all of it, unless it is a bare answer."""
        before, _ = around_last(self.as_published, ANSWER)
        unmarked = np.flatnonzero(~self.is_marked & ~self.is_exact)
        if len(unmarked):
            everywhere = np.arange(len(before))
            before = columns.merged(len(before), [(everywhere, before), (unmarked, columns.take(self.texts, unmarked))])
        return pc.utf8_trim_whitespace(before)


def read_outputs(
    truth: Truth, texts: pa.Array, cut_off: Mask | None = None, pattern: re.Pattern[str] | None = None
) -> Outputs:
    """`cut_off` flags the outputs that ran out of tokens, and `pattern` is the user's `--extract`."""
    count = len(texts)
    form = truth.form
    cut_off = np.zeros(count, bool) if cut_off is None else cut_off
    read, is_plain = form.plain_answers(texts, truth.answers)
    is_plain &= ~cut_off & (pattern is None)
    read_by = np.full(count, ReadBy.NOTATION)
    right = columns.mask(pc.equal(read, truth.answers))
    others = np.flatnonzero(~is_plain)
    if not len(others):
        return Outputs(texts, form, read, read_by, right)

    answers = []
    true_answers = columns.take(truth.answers, others).to_pylist()
    for row, text, true in zip(others.tolist(), columns.take(texts, others).to_pylist(), true_answers, strict=True):
        kind = truth.kind(row)
        found = extract(text, form, kind, cut_off=bool(cut_off[row]), pattern=pattern)
        accepts = truth.accepts(row)
        answer, right[row] = _compared(found, true, kind, accepts)
        if found is None or not answer:
            read_by[row] = ReadBy.NOTHING
        elif accepts and found.read_by == ReadBy.DECLARED and "</answer>" in text:
            read_by[row] = ReadBy.NOTATION  # such a task has no one spelling, and tags are how it asks for an answer
        else:
            read_by[row] = found.read_by
        answers.append(answer)
    read = columns.merged(count, [(np.arange(count), read), (others, columns.strings(answers))])
    return Outputs(texts, form, read, read_by, right)


def _compared(
    found: Extracted | None, truth: str, kind: Kind, accepts: Callable[[str], bool] | None
) -> tuple[str, bool]:
    """The answer as results show it, which is empty if there is none, and whether it is right."""
    if found is None:
        return "", False
    answer = found.answer or ""
    if accepts:
        if found.read_by != ReadBy.NOTATION and " or " in found.text and " or " not in truth:
            return "", False  # a lenient judge would find the right one among the alternatives
        accepted = next((text for text in dict.fromkeys((answer, found.text)) if text and accepts(text)), None)
        return accepted or answer, accepted is not None
    if answer and kind.same(answer, truth):
        return truth, True
    return answer, False
