"""Taking the true answer from a label, for rows whose rules are unknown."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.evaluate.judging.answers.atoms import atoms_kind
from alchemy_core.evaluate.judging.answers.declarations import last_declared
from alchemy_core.evaluate.judging.answers.kinds import AnswerKind, kind_of_label
from alchemy_core.evaluate.judging.answers.words import TextKind
from alchemy_core.evaluate.judging.arrays import Floats
from alchemy_core.evaluate.judging.outputs import replaced_at
from alchemy_core.plugin import ANSWER
from alchemy_core.records import ANY_TEXT, AnswerForm
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Numbers


@dataclass(frozen=True)
class Labelled:
    """A `Truth` that is only what the labels say."""

    places: Numbers
    form: AnswerForm
    answers: pa.Array
    knows_alphabet: bool = False
    """Whether the alphabet of `form` is known to be that of the records, and does not merely fit."""

    def kind(self, row: int) -> AnswerKind:
        if self.knows_alphabet and self.form.alphabet:
            return atoms_kind(self.form)
        return kind_of_label(self.answers[row].as_py(), self.form)

    def accepts(self, row: int) -> None:
        return None

    @property
    def chances(self) -> Floats:
        if not self.knows_alphabet:
            return np.full(len(self.places), np.nan)
        lengths = columns.numbers(pc.count_substring(self.answers, " ")) + 1
        return np.asarray(float(len(self.form.alphabet)) ** -lengths)


def labelled(
    forms: Sequence[AnswerForm], labels: pa.Array, places: Numbers, *, knows_alphabet: bool = False
) -> Iterator[Labelled]:
    """The truths of the labels at these places. Each label is read in the first of `forms` that it has, or in none."""
    for form in forms:
        if not len(places):
            return
        answers = _exact_answers(form, columns.take(labels, places))
        fits = ~columns.is_empty(answers)
        if fits.any():
            yield Labelled(places[fits], form, columns.take(answers, fits), knows_alphabet)
        places = places[~fits]

    if len(places):
        texts = columns.take(labels, places).to_pylist()
        yield Labelled(places, ANY_TEXT, columns.strings(map(_answer_in, texts)))


def _answer_in(label: str) -> str:
    """What follows a label's marker, or what it declares after its working, or else all of it."""
    if ANSWER in label:
        _, _, after_marker = label.rpartition(ANSWER)
        answer, _, _ = after_marker.partition("</answer>")
        return answer.strip()
    declared = last_declared(label.rstrip(), TextKind(has_lines=False))
    if declared and declared.answer:
        return declared.answer
    return label.strip()


def _exact_answers(form: AnswerForm, labels: pa.Array) -> pa.Array:
    """The answer of each label that has this form, and an empty text for any other."""
    plain_answers, is_plain = form.plain_answers(labels)
    others = np.flatnonzero(~is_plain)
    other_labels = columns.take(labels, others).to_pylist()
    other_answers = columns.strings(_exact_answer(form, label) for label in other_labels)
    return replaced_at(plain_answers, others, other_answers)


def _exact_answer(form: AnswerForm, label: str) -> str:
    if atoms := form.atoms(label.strip()):
        return " ".join(atoms)
    slots = None if form.offers_several(label) else form.slots(label)
    return " ".join(form.atoms(slots.answer)) if slots else ""
