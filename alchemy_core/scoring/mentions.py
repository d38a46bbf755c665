"""Finding elements in free text, however they are spelled: `O P Q N`, `OPQN`, `o, p, q, n`, `**O**-**P**`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, TypeAlias

Atoms: TypeAlias = tuple[str, ...]

MARKUP = (
    r"\\[A-Za-z]+|</?(?:answer|final_answer|b|i|u|em|strong|code|pre|p|br)\b ?/?>|<\|\w+\|>|</s>|&nbsp;|```[a-z]*\n"
)
"""LaTeX commands, tags and the head of a code block: letters that spell nothing."""

_WORD = r"[^\W_]+(?:['\u2019](?:s|t|m|d|ll|re|ve)\b(?!['\u2019]))?"
_DRESS = re.compile(rf"{MARKUP}|\\[,;: ]|[*_`\"'\u2018\u2019\u201c\u201d{{}}$~\\]|[)\]],?[(\[]")
_SEPARATORS = {"", ",", ";", "-", "\u2013", "|", "/", "->", "\u2192", "\u00b7", "\u3001", "\uff0c"}
# "I" and "a" are words as well as atoms. What follows tells which.
_ENGLISH = re.compile(
    r"I +(?:think|believe|hope|guess|know|need|am|was|will|would|ha(?:ve|d)|do|did|can|could|cannot|made|g[eo]t|used?"
    r"|applied|give|[a-z]+n['\u2019]t)\b"
    r"|a +(?!(?:or|and|is|as|in|with|when|because|since|after|which|so|then)\b)[a-z]{2}"
)
_REST_OF_LINE = re.compile(r"[^\w\n]*(?:\n|\Z)")
_SENTENCE_END = re.compile(r"[^\w\n]*?(?:[.!\n]|\Z)")


@dataclass(frozen=True)
class Mention:
    """An element in a text. A stray symbol inside it is kept, so that `O P 7 Q N` is not taken for `O P Q N`."""

    atoms: Atoms
    start: int
    end: int
    wordlike: bool = False
    """Whether it may as well be a word: under the alphabet A to Z, "done" spells an element."""


class _Token(NamedTuple):
    atoms: Atoms
    """Several for `OPQN`, and none for a word that spells no atoms."""
    start: int
    end: int


class MentionFinder:
    """Finds the elements of one alphabet. `join` is one more separator, beside the usual ones."""

    def __init__(self, alphabet: Sequence[str], join: str = "") -> None:
        self._known = frozenset(alphabet)
        self._separators = _SEPARATORS | {join.strip()}
        folded = {atom.casefold(): atom for atom in alphabet}
        self._folded = folded if len(folded) == len(alphabet) else {}
        self._sizes = sorted({len(atom) for atom in alphabet})
        # `111` can be cut in two ways if 1 and 11 are both atoms.
        self._joinable = not any(later.startswith(atom) for atom, later in pairwise(sorted(alphabet)))
        self._has_numbers = any(atom.isdigit() for atom in alphabet)
        self._has_words = any(len(atom) > 1 and atom.isalpha() for atom in alphabet)
        punctuated = sorted((atom for atom in alphabet if not atom.isalnum()), key=len, reverse=True)
        markup = r"</?answer>" if "\\" in self._known else MARKUP
        if join.strip().isalnum():
            markup += rf"|\b{re.escape(join.strip())}\b"
        self._token = re.compile(f"{markup}|({'|'.join([*map(re.escape, punctuated), _WORD])})")

    def find(self, text: str, start: int, stop: int, *, across_lines: bool = False) -> Iterator[Mention]:
        """Each longest run of atoms with one kind of separator. `across_lines` allows an atom on each line."""
        run: list[_Token] = []
        separator: str | None = None
        for token in self._tokens(text, start, stop):
            if run:
                if separator == "," and text[token.start : token.end] == "and":
                    continue
                gap = self._separator(text, run[-1], token, across_lines)
                if gap is not None and (separator in (None, gap) or (separator, gap) == (",", "and")):
                    if not token.atoms and self._has_words and _SENTENCE_END.match(text, token.end, stop):
                        token = token._replace(atoms=(text[token.start : token.end],))  # `red green purple.`
                    if token.atoms:
                        run.append(token)
                        separator = gap
                        continue
                yield from self._mention(text, run)
            run, separator = [token] if token.atoms else [], None
        yield from self._mention(text, run)

    def starts_at(self, text: str, start: int, stop: int) -> Mention | None:
        """The element that the first word from `start` begins, if it begins one."""
        first = next(self._tokens(text, start, stop), None)
        if first is None or not first.atoms:
            return None
        mention = next(self.find(text, first.start, stop, across_lines=True), None)
        return mention if mention and mention.start == first.start else None

    def _tokens(self, text: str, start: int, stop: int) -> Iterator[_Token]:
        for match in self._token.finditer(text, start, stop):
            if word := match[1]:
                is_english = word in ("I", "a") and _ENGLISH.match(text, match.start(), stop)
                yield _Token(() if is_english else self._spelled_by(word), *match.span())

    def _spelled_by(self, word: str) -> Atoms:
        if atom := self._atom(word):
            return (atom,)
        if joined := self.cut(word):
            return joined
        is_stray_symbol = len(word) == 1 or (self._has_numbers and word.isdigit())
        return (word,) if is_stray_symbol else ()

    def _atom(self, word: str) -> str | None:
        return word if word in self._known else self._folded.get(word.casefold())

    def cut(self, word: str) -> Atoms:
        """`OPQN` as its atoms, or nothing."""
        atoms, place = [], 0
        while self._joinable and place < len(word):
            for size in self._sizes:
                if atom := self._atom(word[place : place + size]):
                    break
            else:
                return ()
            atoms.append(atom)
            place += size
        return tuple(atoms)

    def _separator(self, text: str, before: _Token, token: _Token, across_lines: bool) -> str | None:
        """What parts two tokens, without its white space; None if they cannot belong to one element."""
        gap = text[before.end : token.start]
        if gap and (len(before.atoms) > 1 or len(token.atoms) > 1):
            return None
        if "\n" in gap:
            is_next_line = gap.count("\n") == 1 and "".join(gap.split()) in ("", ",", '","')
            is_column = is_next_line and _REST_OF_LINE.match(text, token.end)
            return "\n" if across_lines and is_column else None
        squeezed = "".join(gap.split())
        if squeezed in ("and", ",and") and "and" not in self._separators:
            return "and"
        is_separator = gap == "." or squeezed in self._separators or _DRESS.sub("", squeezed) in self._separators
        return squeezed if is_separator else None

    def _mention(self, text: str, run: list[_Token]) -> Iterator[Mention]:
        atoms = tuple(atom for token in run for atom in token.atoms)
        if not self._known.isdisjoint(atoms):
            written = text[run[0].start : run[-1].end]
            wordlike = len(atoms) > 1 and written.isalpha() and written[1:].islower()
            yield Mention(atoms, run[0].start, run[-1].end, wordlike)
