"""What a kind of answer must be able to do, and which kind a true answer has.

Chains have atoms of a known alphabet. The answer of a task or a label shows its kind by its own shape, so no other row
has a say in it.
"""

import re
import string
from typing import Protocol

from alchemy_core.evaluate.judging.answers.atoms import AtomsKind, atoms_kind
from alchemy_core.evaluate.judging.answers.choices import CHOICE, ChoiceKind, LetterKind
from alchemy_core.evaluate.judging.answers.numbers import NUMERAL, NumberKind
from alchemy_core.evaluate.judging.answers.phrases import CONNECTIVES, words_and_commas
from alchemy_core.evaluate.judging.answers.words import BETWEEN_WORDS, WORDS, TextKind, WordsKind
from alchemy_core.records import AnswerForm

_SUBTRACTION = re.compile(r"[a-z]-\d|\d-\d*+[a-z]|\b[a-z]-[a-z]\b")
"""Here a hyphen is a minus, so the answer is a formula and no word."""
_MIXED_CASE = re.compile("[a-z][A-Z]")
_CAPITALS = frozenset(string.ascii_uppercase)
_ALPHABETS = (string.ascii_uppercase, string.ascii_lowercase, string.digits, "()[]{}<>")


class AnswerKind(Protocol):
    """One way to read a text as an answer, and to compare it with the truth.

    Each method that reads gives the answer in one spelling, or None if the text is no answer of this kind.
    """

    @property
    def has_lines(self) -> bool:
        """Whether an answer takes several lines."""

    @property
    def connectives(self) -> frozenset[str]:
        """Those words such as "because" that may be part of an answer, and so do not end it."""

    def exact(self, text: str) -> str | None:
        """Read a text that is spelled as a record would spell it."""

    def read(self, text: str) -> str | None:
        """Read a text that is an answer and nothing else, in any spelling."""

    def read_declared(self, text: str) -> str | None:
        """Read what is given as the answer. It may have foreign parts, which make it wrong."""

    def is_prose(self, text: str) -> bool:
        """Whether a text that could be read may as well be English."""

    def same(self, answer: str, truth: str) -> bool:
        """Whether an answer that was read is the true one."""


def kind_of_label(answer: str, form: AnswerForm) -> AnswerKind:
    """The kind of a label's answer, where its rules are unknown. `form` is one that the label happens to fit.

    Single characters are atoms, as in `O P Q N`.
    """
    characters = answer.split(" ")
    if form.alphabet:
        atoms = atoms_kind(form)
    elif all(len(character) == 1 for character in characters) and not NUMERAL.fullmatch(answer):
        atoms = _kind_of_characters(characters)
    else:
        return kind_of_answer(answer, context=answer)
    return LetterKind(atoms) if answer in _CAPITALS else atoms


def _kind_of_characters(characters: list[str]) -> AtomsKind:
    """Atoms of the alphabet that these characters come from, such as all capitals or all digits."""
    alphabet = set(characters)
    for usual in _ALPHABETS:
        if not alphabet.isdisjoint(usual):
            alphabet.update(usual)
    return atoms_kind(AnswerForm(tuple(sorted(alphabet))))


def kind_of_answer(answer: str, context: str) -> AnswerKind:
    """The kind that a true answer shows by its shape. `context` is the text of its problem."""
    if NUMERAL.fullmatch(answer):
        return NumberKind()
    if CHOICE.fullmatch(answer):
        return ChoiceKind()

    connectives = CONNECTIVES.intersection(words_and_commas(answer))
    if not WORDS.fullmatch(answer) or _SUBTRACTION.search(answer):
        return TextKind(has_lines="\n" in answer, has_brackets="(" in answer, connectives=connectives)
    return WordsKind(
        is_single=not BETWEEN_WORDS.search(answer),
        has_commas="," in answer,
        ignores_case=not _case_matters(answer, context),
        connectives=connectives,
    )


def _case_matters(answer: str, context: str) -> bool:
    """Whether two words differ only in their case, or the answer has a word such as `aBcD`."""
    if _MIXED_CASE.search(answer):
        return True
    words = set(f"{context} {answer}".replace(",", " ").split())
    return len({word.casefold() for word in words}) < len(words)
