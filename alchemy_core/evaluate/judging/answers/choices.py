"""Answers to a question with options: `(B)`, `option B`, `B) heptagon`."""

import re

from alchemy_core.evaluate.judging.answers.atoms import AtomsKind

CHOICE = re.compile(r"\([A-Z]\)")
"""A choice as a label spells it."""

_CHOSEN = re.compile(r"(?:(?i:option|choice) )?(?:\(([A-Za-z])\)|([A-Z])(?:\)|[.:]?\Z))")
_RULED_OUT = re.compile(r",? (?:or|and|is (?:not|wrong|incorrect)|isn't|cannot|can't|does not|doesn't)\b")
_MARKUP = re.compile(r"\\(?:text\w{0,3}|math\w{2,3})\b|\\[()]|[*_`$\"{}]")


class ChoiceKind:
    """The `AnswerKind` of an option's letter in brackets, as in `(B)`. The option's text may follow it."""

    has_lines = False
    connectives = frozenset[str]()

    def exact(self, text: str) -> str | None:
        return text if CHOICE.fullmatch(text) else None

    def read(self, text: str) -> str | None:
        letter = _chosen_letter(text)
        return f"({letter})" if letter else None

    read_declared = read

    def is_prose(self, text: str) -> bool:
        return False

    def same(self, answer: str, truth: str) -> bool:
        return answer == truth


class LetterKind:
    """The `AnswerKind` of one capital letter under unknown rules. It may be an atom, or the letter of an option."""

    has_lines = False
    connectives = frozenset[str]()

    def __init__(self, atoms: AtomsKind) -> None:
        self._atoms = atoms

    def exact(self, text: str) -> str | None:
        return self._atoms.exact(text)

    def read(self, text: str) -> str | None:
        if self.is_prose(text.strip()):  # an option's text, which the alphabet would spell
            return None
        return self._atoms.read(text) or _chosen_letter(text)

    def read_declared(self, text: str) -> str | None:
        return self._atoms.read(text) or _chosen_letter(text) or self._atoms.read_declared(text)

    def is_prose(self, text: str) -> bool:
        return self._atoms.is_prose(text)

    def same(self, answer: str, truth: str) -> bool:
        return answer == truth


def _chosen_letter(text: str) -> str | None:
    """The letter of the option with which a text begins, unless it goes on to name another or to rule this one out."""
    bare = _MARKUP.sub("", text).strip()
    chosen = _CHOSEN.match(bare)
    if not chosen:
        return None
    if CHOICE.search(bare, chosen.end()) or _RULED_OUT.match(bare, chosen.end()):
        return None
    return (chosen[1] or chosen[2]).upper()
