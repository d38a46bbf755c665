"""Taking the true answer from a label, for rows whose rules are unknown."""

import re
import string
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from alchemy_core.arrays import columns
from alchemy_core.arrays.rows import Numbers
from alchemy_core.judging.chat import chat_reader
from alchemy_core.judging.elements import COMMON_WORDS
from alchemy_core.notations.reading.answers import AnswerForm, Atoms, after_marker

_PAIRS = [("yes", "no"), ("true", "false")]
_KINDS = [
    string.ascii_uppercase,
    string.ascii_lowercase,
    string.digits,
    "()[]{}<>",
    *([case(word) for word in pair] for pair in _PAIRS for case in (str.lower, str.title)),
]
_ALPHANUMERIC = AnswerForm(tuple(string.ascii_letters + string.digits))


class Labelled(NamedTuple):
    """A `Truth` that is only what the labels say."""

    places: Numbers
    form: AnswerForm
    answers: pa.Array

    @property
    def choices(self) -> int:
        return len(self.form.alphabet)


def labelled(forms: Sequence[AnswerForm], labels: pa.Array, places: Numbers) -> Iterator[Labelled]:
    """The labels at these places, each in the first of `forms` that it has. The form of the rest is inferred."""
    for form in forms:
        if not len(places):
            return
        answers = [_exact_answer(form, label) for label in columns.take(labels, places).to_pylist()]
        fits = np.array(list(map(bool, answers)))
        if fits.any():
            yield Labelled(places[fits], form, columns.strings(" ".join(atoms) for atoms in answers if atoms))
        places = places[~fits]
    if len(places):
        yield _inferred(columns.take(labels, places).to_pylist(), places)


def alphabet_like(atoms: Sequence[str]) -> Atoms:
    """A stand-in for an unknown alphabet: these atoms, and all others of their kinds."""
    known = set(atoms)
    for kind in _KINDS:
        if not known.isdisjoint(kind):
            known.update(kind)
    return tuple(sorted(known or string.ascii_letters))


def _exact_answer(form: AnswerForm, label: str) -> Atoms:
    slots = None if form.offers_several(label) else form.slots(label)
    return form.atoms(label.strip()) or form.atoms(slots.answer if slots else "")


def _inferred(labels: list[str], places: Numbers) -> Labelled:
    endings = list(map(after_marker, labels))
    answers, join = [_last_element(text, markers) for text, markers in endings], " "
    words = [atoms[0] for atoms in answers if len(atoms) == 1 and atoms[0].isalnum()]
    # `OPQN` is four atoms, but `yes` is one.
    if (
        len(words)
        == sum(map(bool, answers))
        > 2 * sum(word.lower() in COMMON_WORDS and not word.isupper() for word in words)
    ):
        answers, join = [tuple("".join(atoms)) for atoms in answers], ""
    alphabet = alphabet_like([atom for atoms in answers for atom in atoms])
    form = AnswerForm(alphabet, join, repeats_marker=any(markers > 1 for _, markers in endings))
    return Labelled(places, form, columns.strings(map(" ".join, answers)))


def _last_element(text: str, markers: int) -> Atoms:
    if re.fullmatch(r"\w++(?:(?:, ?|-|\|)\w++)++", text):
        return tuple(re.findall(r"\w+", text))
    is_sentence = not markers and re.search(r"[:=>{\n]|\bis\b", text)
    stated = chat_reader(_ALPHANUMERIC).read(text) if is_sentence else None
    return stated.atoms if stated else tuple(text.split())
