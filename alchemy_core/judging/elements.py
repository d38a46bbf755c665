"""Reading a text that is one element, however it is spelled: `O P Q N`, `OPQN`, `o, p, q, n`, `**O**-**P**`."""

import re
from itertools import pairwise

from alchemy_core.notations.reading.answers import AnswerForm, Atoms

_COMMON = """
above after again and answer as because below by check conclusion correct done easy either end explanation false final
finally following follows for from given good here however if impossible in incorrect input invalid is maybe no none not
note ok okay or output qed reasoning result right rot same shown since so solution sorry step steps summary sure thanks
the therefore thus true unchanged unclear undefined unknown valid verified wait when which with wrong yes
"""
COMMON_WORDS = frozenset(_COMMON.split())
"""Words that stand where an answer might, and that an alphabet of letters would spell."""

_MARKUP = (
    r"\\(?:text\w{0,3}|math\w{2,3}|operatorname|boxed|left|right|displaystyle)\b|\\[()\[\]]|```(?:[a-z]*\n)?"
    r"|</?(?:answer|final_answer|b|i|u|em|strong|code|pre|p|br)\b ?/?>|<\|\w+\|>|</s>"
)
_SPACE = r"\\[,;: ]|\\q?quad\b|&nbsp;"
_QUOTES = "`\"'\u2018\u2019\u201c\u201d{}()[]$~"
_SEPARATORS = (",", ";", "->", "\u2192", "-", "\u2013", "|", "\u00b7", "\u3001", "\uff0c", "\n")
_NOT_IN_NUMBERS = ("/", ".")
_THOUSANDS = re.compile(r"\d{1,3}(?:,\d{3})++")
_LAST_AND = re.compile(r",? and (?=\S+\Z)")


class ElementReader:
    """Case is ignored unless two atoms differ only in it, and atoms may touch unless one begins another."""

    def __init__(self, form: AnswerForm) -> None:
        alphabet, self._form = form.alphabet, form
        self.known = frozenset(alphabet)
        folded = {atom.casefold(): atom for atom in alphabet}
        self._folded = folded if len(folded) == len(alphabet) else {}
        self._sizes = sorted({len(atom) for atom in alphabet})
        self._may_touch = not any(later.startswith(atom) for atom, later in pairwise(sorted(alphabet)))
        self._has_numbers = any(atom.isdigit() for atom in alphabet)
        self._has_words = any(len(atom) > 1 and atom.isalpha() for atom in alphabet)
        separators = (form.join.strip(), *_SEPARATORS, *(() if self._has_numbers else _NOT_IN_NUMBERS))
        self.separators = [mark for mark in dict.fromkeys(separators) if mark and mark not in self.known]

        def unused(marks: str) -> str:
            """A pattern for any of these marks that no atom holds."""
            free = "".join(mark for mark in marks if not any(mark in atom for atom in alphabet))
            return f"[{re.escape(free)}]" if free else "(?!)"

        # Stars dress a word that they touch on one side only, so `3*4` is not `34`.
        stars = rf"(?<![^\W_]){unused('*_')}++(?=\S)|(?<=\S){unused('*_')}++(?![^\W_])"
        self._dress = re.compile(f"{_MARKUP}|{stars}|{unused(_QUOTES)}")

    def undressed(self, text: str) -> str:
        """Without Markdown, LaTeX, quotes and brackets."""
        return self._dress.sub("", re.sub(_SPACE, " ", text)).strip()

    def whole(self, text: str, *, strays: bool = False) -> Atoms:
        """The atoms of a text that is an element and nothing else. With `strays`, some may be outside the alphabet."""
        bare = self.undressed(text)
        for reading in (text.strip(), bare, bare.rstrip(".!").rstrip()):
            if self.is_word(reading) and reading.lower() in COMMON_WORDS:
                return ()
            if atoms := self._form.atoms(reading) or self._spelled(reading):
                return atoms
        return self._with_strays(reading) if strays else ()

    def is_word(self, text: str) -> bool:
        """Whether it may as well be English: under the alphabet A to Z, "done" spells an element."""
        return text.isalpha() and text[1:].islower() and not self.atom(text)

    def atom(self, word: str) -> str | None:
        return word if word in self.known else self._folded.get(word.casefold())

    def _spelled(self, text: str) -> Atoms:
        for parts in self._splittings(text):
            if len(atoms := tuple(filter(None, map(self.atom, parts)))) == len(parts):
                return atoms
        word = text.replace(",", "") if _THOUSANDS.fullmatch(text) else text
        return (atom,) if (atom := self.atom(word)) else self._touching(word)

    def _splittings(self, text: str) -> list[list[str]]:
        """By each separator that it has. An element has only one kind."""
        text = _LAST_AND.sub(", ", text) if "," in text and "and" not in self.known else text
        splittings = [[part.strip() for part in text.split(mark)] for mark in self.separators if mark in text]
        return splittings if "\n" in text else [*splittings, text.split()]

    def _touching(self, word: str) -> Atoms:
        atoms, place = [], 0
        while self._may_touch and place < len(word):
            for size in self._sizes:
                if atom := self.atom(word[place : place + size]):
                    break
            else:
                return ()
            atoms.append(atom)
            place += size
        return tuple(atoms)

    def _with_strays(self, text: str) -> Atoms:
        """What looks like an atom is kept, so that `O P 7 Q N` is a wrong answer, and `pink red` is not `red`."""

        def is_like_an_atom(word: str) -> bool:
            if word.isalpha() and len(word) > 1:
                return self._has_words and word.lower() not in COMMON_WORDS
            return word.isalnum() and (len(word) == 1 or (self._has_numbers and word.isdigit()))

        for parts in self._splittings(text):
            others = [part for part in parts if not self.atom(part)]
            if all(map(is_like_an_atom, others)) and (2 * len(others) <= len(parts) or text.isalpha()):
                return tuple(self.atom(part) or part for part in parts)
        return ()
