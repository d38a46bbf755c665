"""Answers that are atoms of an alphabet, however they are spelled: `O P Q N`, `OPQN`, `o, p, q, n`, `**O**-**P**`."""

import re
from functools import lru_cache
from itertools import pairwise

from alchemy_core.evaluate.judging.answers.markup import Undresser
from alchemy_core.evaluate.judging.answers.phrases import COMMON_WORDS, LAST_AND
from alchemy_core.records import AnswerForm

_SEPARATORS = (",", ";", "->", "\u2192", "-", "\u2013", "|", "\u00b7", "\u3001", "\uff0c", "\n")
_NOT_IN_NUMBERS = ("/", ".")
_THOUSANDS = re.compile(r"\d{1,3}(?:,\d{3})++")


class AtomsKind:
    """Case is ignored unless two atoms differ only in it, and atoms may touch unless one begins another."""

    has_lines = False

    def __init__(self, form: AnswerForm) -> None:
        alphabet = form.alphabet
        self._form = form
        self._known = frozenset(alphabet)
        folded = {atom.casefold(): atom for atom in alphabet}
        self._folded = folded if len(folded) == len(alphabet) else {}
        self._sizes = sorted({len(atom) for atom in alphabet})
        self._may_touch = not any(later.startswith(atom) for atom, later in pairwise(sorted(alphabet)))
        self._has_numbers = any(atom.isdigit() for atom in alphabet)
        self._has_words = any(len(atom) > 1 and atom.isalpha() for atom in alphabet)
        separators = [form.join.strip(), *_SEPARATORS]
        if not self._has_numbers:
            separators += _NOT_IN_NUMBERS
        self._separators = [mark for mark in dict.fromkeys(separators) if mark and mark not in self._known]
        self._undressed = Undresser(alphabet)

    def exact(self, text: str) -> str | None:
        return " ".join(self._form.atoms(text)) or None

    def read(self, text: str) -> str | None:
        bare = self._undressed(text)
        for reading in dict.fromkeys((text.strip(), bare, bare.rstrip(".!").rstrip())):
            if self.is_prose(reading) and reading.lower() in COMMON_WORDS:
                return None
            if atoms := self._form.atoms(reading) or self._spelled(reading):
                return " ".join(atoms)
        return None

    def read_declared(self, text: str) -> str | None:
        """What looks like an atom is kept, so that `O P 7 Q N` is a wrong answer, and `pink red` is not `red`."""
        if answer := self.read(text):
            return answer
        bare = self._undressed(text).rstrip(".!").rstrip()
        for parts in self._splittings(bare):
            strays = [part for part in parts if not self._atom(part)]
            are_few = 2 * len(strays) <= len(parts) or bare.isalpha()
            if parts and are_few and all(map(self._is_like_an_atom, strays)):
                return " ".join(self._atom(part) or part for part in parts)
        return None

    def is_prose(self, text: str) -> bool:
        """Under the alphabet A to Z, "done" spells an element."""
        word = text.rstrip(".!")
        return word.isalpha() and word[1:].islower() and not self._atom(word)

    def same(self, answer: str, truth: str) -> bool:
        return answer == truth

    def _atom(self, word: str) -> str | None:
        return word if word in self._known else self._folded.get(word.casefold())

    def _spelled(self, text: str) -> tuple[str, ...]:
        for parts in self._splittings(text):
            atoms = tuple(filter(None, map(self._atom, parts)))
            if len(atoms) == len(parts):
                return atoms
        word = text.replace(",", "") if _THOUSANDS.fullmatch(text) else text
        return (atom,) if (atom := self._atom(word)) else self._touching(word)

    def _splittings(self, text: str) -> list[list[str]]:
        """By each separator that it has. An element has only one kind."""
        if "," in text and "and" not in self._known:
            text = LAST_AND.sub(", ", text)
        splittings = [[part.strip() for part in text.split(mark)] for mark in self._separators if mark in text]
        return splittings if "\n" in text else [*splittings, text.split()]

    def _touching(self, word: str) -> tuple[str, ...]:
        atoms = []
        place = 0
        while self._may_touch and place < len(word):
            for size in self._sizes:
                if atom := self._atom(word[place : place + size]):
                    break
            else:
                return ()
            atoms.append(atom)
            place += size
        return tuple(atoms)

    def _is_like_an_atom(self, word: str) -> bool:
        if word.isalpha() and len(word) > 1:
            return self._has_words and word.lower() not in COMMON_WORDS
        return word.isalnum() and (len(word) == 1 or (self._has_numbers and word.isdigit()))


@lru_cache(maxsize=256)
def atoms_kind(form: AnswerForm) -> AtomsKind:
    return AtomsKind(form)
