"""Answers that are atoms of an alphabet, however they are spelled: `O P Q N`, `OPQN`, `o, p, q, n`, `**O**-**P**`."""

import re
from functools import lru_cache
from itertools import pairwise

from alchemy_core.evaluate.judging.answers.markup import MarkupRemover
from alchemy_core.evaluate.judging.answers.phrases import COMMON_WORDS, CONNECTIVES, LAST_AND
from alchemy_core.records import AnswerForm

_SEPARATORS = (",", ";", "->", "\u2192", "-", "\u2013", "|", "\u00b7", "\u3001", "\uff0c", "\n")
_SEPARATORS_WITHOUT_NUMBERS = ("/", ".")
"""These part atoms too, unless an atom is a number."""
_THOUSANDS = re.compile(r"\d{1,3}(?:,\d{3})++")


class AtomsKind:
    """The `AnswerKind` of a row of atoms from a known alphabet.

    Case is ignored unless two atoms differ only in it, and atoms may touch unless one begins another.
    """

    has_lines = False

    def __init__(self, form: AnswerForm) -> None:
        alphabet = form.alphabet
        self._form = form
        self._known = frozenset(alphabet)
        self._without_markup = MarkupRemover(alphabet)

        by_lower_case = {atom.casefold(): atom for atom in alphabet}
        ignores_case = len(by_lower_case) == len(alphabet)
        self._by_lower_case = by_lower_case if ignores_case else {}
        self.connectives = CONNECTIVES.intersection(by_lower_case)

        self._sizes = sorted({len(atom) for atom in alphabet})
        self._may_touch = not any(later.startswith(atom) for atom, later in pairwise(sorted(alphabet)))
        self._has_numbers = any(atom.isdigit() for atom in alphabet)
        self._has_words = any(len(atom) > 1 and atom.isalpha() for atom in alphabet)

        separators = [form.join.strip(), *_SEPARATORS]
        if not self._has_numbers:
            separators += _SEPARATORS_WITHOUT_NUMBERS
        self._separators = [mark for mark in dict.fromkeys(separators) if mark and mark not in self._known]

    def exact(self, text: str) -> str | None:
        return " ".join(self._form.atoms(text)) or None

    def read(self, text: str) -> str | None:
        bare = self._without_markup(text)
        without_full_stop = bare.rstrip(".!").rstrip()
        for spelling in dict.fromkeys((text.strip(), bare, without_full_stop)):
            if self.is_prose(spelling) and spelling.lower() in COMMON_WORDS:
                return None
            atoms = self._form.atoms(spelling) or self._atoms_in_any_spelling(spelling)
            if atoms:
                return " ".join(atoms)
        return None

    def read_declared(self, text: str) -> str | None:
        """Keep what only looks like an atom, so that `O P 7 Q N` is a wrong answer, and `pink red` is not `red`."""
        if answer := self.read(text):
            return answer

        bare = self._without_markup(text).rstrip(".!").rstrip()
        for parts in self._splits(bare):
            strays = [part for part in parts if not self._atom(part)]
            are_few = 2 * len(strays) <= len(parts) or bare.isalpha()
            if parts and are_few and all(map(self._looks_like_an_atom, strays)):
                return " ".join(self._atom(part) or part for part in parts)
        return None

    def is_prose(self, text: str) -> bool:
        """Whether it is an ordinary word. Under the alphabet A to Z, "done" also spells an element."""
        word = text.rstrip(".!")
        return word.isalpha() and word[1:].islower() and not self._atom(word)

    def same(self, answer: str, truth: str) -> bool:
        return answer == truth

    def _atom(self, word: str) -> str | None:
        """The atom that a word spells, if any."""
        return word if word in self._known else self._by_lower_case.get(word.casefold())

    def _atoms_in_any_spelling(self, text: str) -> tuple[str, ...]:
        """The atoms of a text with any separator, or with none. Empty if it has anything else."""
        for parts in self._splits(text):
            atoms = tuple(filter(None, map(self._atom, parts)))
            if len(atoms) == len(parts):
                return atoms

        word = text.replace(",", "") if _THOUSANDS.fullmatch(text) else text
        if atom := self._atom(word):
            return (atom,)
        return self._touching_atoms(word)

    def _splits(self, text: str) -> list[list[str]]:
        """The text, split once for each separator that it has. An element uses only one of them."""
        if "," in text and "and" not in self._known:
            text = LAST_AND.sub(", ", text)

        splits = []
        for separator in self._separators:
            if separator in text:
                splits.append([part.strip() for part in text.split(separator)])
        if "\n" not in text:
            splits.append(text.split())
        return splits

    def _touching_atoms(self, word: str) -> tuple[str, ...]:
        """The atoms of a word such as `OPQN`. Empty if it has anything else."""
        if not self._may_touch:
            return ()

        atoms = []
        start = 0
        while start < len(word):
            for size in self._sizes:
                atom = self._atom(word[start : start + size])
                if atom:
                    break
            else:
                return ()
            atoms.append(atom)
            start += size
        return tuple(atoms)

    def _looks_like_an_atom(self, word: str) -> bool:
        if len(word) == 1:
            return word.isalnum()
        if word.isalpha():
            return self._has_words and word.lower() not in COMMON_WORDS
        return self._has_numbers and word.isdigit()


@lru_cache(maxsize=256)
def atoms_kind(form: AnswerForm) -> AtomsKind:
    """The kind of the answers in this form, made only once."""
    return AtomsKind(form)
