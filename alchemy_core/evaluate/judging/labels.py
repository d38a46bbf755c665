"""Taking the true answer from a label, for rows whose rules are unknown."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.evaluate.judging.answers.atoms import atoms_kind
from alchemy_core.evaluate.judging.answers.extractor import declared_in
from alchemy_core.evaluate.judging.answers.kinds import Kind, TextKind, kind_of_label
from alchemy_core.evaluate.judging.truths import Chances
from alchemy_core.plugin import ANSWER
from alchemy_core.records import ANY_TEXT, AnswerForm, after_marker
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Numbers


@dataclass(frozen=True)
class Labelled:
    """A truth that is only what the labels say."""

    places: Numbers
    form: AnswerForm
    answers: pa.Array
    knows_alphabet: bool = False
    """Whether the alphabet of `form` is known to be that of the records, and does not merely fit."""

    def kind(self, row: int) -> Kind:
        return atoms_kind(self.form) if self.form.alphabet else kind_of_label(self.answers[row].as_py())

    def accepts(self, row: int) -> None:
        return None

    @property
    def chances(self) -> Chances:
        if not self.knows_alphabet:
            return np.full(len(self.places), np.nan)
        lengths = columns.numbers(pc.count_substring(self.answers, " ")) + 1
        return np.asarray(float(len(self.form.alphabet)) ** -lengths)


def labelled(
    forms: Sequence[AnswerForm], labels: pa.Array, places: Numbers, *, knows_alphabet: bool = False
) -> Iterator[Labelled]:
    """The labels at these places, each in the first of `forms` that it has, or else in none."""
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
        yield Labelled(places, ANY_TEXT, columns.strings(map(answer_in, texts)))


def answer_in(label: str) -> str:
    """What follows its marker, or what it declares after its working, or else all of it."""
    if ANSWER in label:
        return after_marker(label)
    return declared_in(label, TextKind(has_lines=False)) or label.strip()


def _exact_answers(form: AnswerForm, labels: pa.Array) -> pa.Array:
    """Empty for a label that has not this form."""
    plain, is_plain = form.plain_answers(labels)
    others = np.flatnonzero(~is_plain)
    answers = (_exact_answer(form, label) for label in columns.take(labels, others).to_pylist())
    return columns.merged(len(labels), [(np.arange(len(labels)), plain), (others, columns.strings(answers))])


def _exact_answer(form: AnswerForm, label: str) -> str:
    slots = None if form.offers_several(label) else form.slots(label)
    return " ".join(form.atoms(label.strip()) or form.atoms(slots.answer if slots else ""))
