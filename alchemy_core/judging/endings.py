"""Guessing the answer of a reply that declares none: the last element that stands out in its closing sentences."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from alchemy_core.judging import phrases
from alchemy_core.judging.elements import COMMON_WORDS, ElementReader
from alchemy_core.notations.reading.answers import AnswerForm, Atoms

_CLOSING = 400
"""A sentence counts only if it ends within this many characters of the end."""
_CONTEXT = 80
_MOST_TRIED = 4
_OPENING = re.compile(r"(?:\s|```[a-z]*\n|\\\[|\$\$)*+")
_WORD = re.compile(r"\S+")


class Stated(NamedTuple):
    """An answer, and where it stands. Without `atoms`, the reply offers something that is not one element."""

    atoms: Atoms
    start: int
    end: int
    has_rival: bool = False


class EndingReader:
    def __init__(self, form: AnswerForm) -> None:
        self.elements = ElementReader(form)
        connectives = "|".join(word for word in phrases.CONNECTIVES.split("|") if not self.elements.atom(word))
        self._clause_end = re.compile(rf"{phrases.CLAUSE_END}|[,;]? (?:{connectives or '(?!)'})\b(?=.)|\Z")

    def clause(self, text: str, start: int, stop: int, *, strays: bool = False) -> Stated:
        """The element that fills the clause from `start`."""
        return self.with_rival(text, self._clause(text, start, stop, strays))

    def with_rival(self, text: str, stated: Stated) -> Stated:
        """Notes whether another element is offered right after it."""
        if not ((atoms := stated.atoms) and (alternative := phrases.OR.match(text, stated.end))):
            return stated
        reach = alternative.end() + _CONTEXT + 8 * len(atoms)
        rival = self._clause(text, alternative.end(), min(len(text), reach), strays=False)
        is_word = self.elements.is_word(text[rival.start : rival.end]) and len(rival.atoms) != len(atoms)
        return stated._replace(has_rival=rival.atoms not in ((), atoms) and not is_word)

    def _clause(self, text: str, start: int, stop: int, strays: bool) -> Stated:
        opening = _OPENING.match(text, start, stop)
        start = opening.end() if opening else start
        ends = self._clause_end.finditer(text, start, stop)
        first = next(ends).start()
        if text.startswith((", and ", " and "), first, stop):  # `O, P and Q`
            second = next(ends).start()
            if atoms := self.elements.whole(text[start:second]):
                return Stated(atoms, start, second)
        return Stated(self.elements.whole(text[start:first], strays=strays), start, first)

    def read(self, text: str, *, firmly: bool = False) -> Stated | None:
        """`firmly` takes only an element that is alone, or that a word such as "gives" leads to."""
        for start, stop in _closing_sentences(text):
            is_remark = stop - start > 3 and text[start:stop].strip("*#.! ").lower() in COMMON_WORDS
            if is_remark or phrases.QUESTION.search(text, max(start, stop - _CONTEXT), stop):
                continue
            if alone := self._alone(text, start, stop):
                return alone._replace(has_rival=self._is_in_a_list(text, start, alone.atoms))
            for found in self._candidates(text, start, stop, firmly):
                before = text[max(start, found.start - _CONTEXT) : found.start]
                if found.atoms and not phrases.NO_RESULT.search(before):
                    is_hedged = phrases.HEDGE.search(before) or self._ends_in_a_rival(before, found.atoms)
                    return found._replace(has_rival=True) if is_hedged else found
        return None

    def _alone(self, text: str, start: int, stop: int) -> Stated | None:
        bullet = phrases.BULLET.match(text, start, stop)
        for first in (start, bullet.end() if bullet else start):
            bare = self.elements.undressed(text[first:stop]).rstrip(".!")
            is_heading = bare.istitle() and self.elements.is_word(bare)
            if not is_heading and (atoms := self.elements.whole(text[first:stop])):
                return Stated(atoms, first, stop)
        return None

    def _is_in_a_list(self, text: str, start: int, atoms: Atoms) -> bool:
        """Lines of other elements above it make it one of several candidates, unless they are numbered steps."""
        lines = [line for line in text[max(0, start - _CLOSING - 8 * len(atoms)) : start].split("\n") if line.strip()]
        kind = _bullet_kind(text, start)
        if kind == "number":
            heading = next((line for line in reversed(lines) if _bullet_kind(line, 0) != kind), "")
            return bool(phrases.HEDGE.search(heading))
        if not lines or _bullet_kind(lines[-1], 0) != kind or phrases.ARROW.search(lines[-1]):
            return False
        above = self._alone(lines[-1].rstrip(",; \r"), 0, len(lines[-1]))
        return above is not None and above.atoms != atoms

    def _candidates(self, text: str, start: int, stop: int, firmly: bool) -> Iterator[Stated]:
        """Those of one sentence, the likeliest first."""
        arrows = _last_matches(phrases.ARROW, text, start, stop)[:1]
        yield from self._linked(text, _last_matches(phrases.LINK, text, start, stop), stop)
        if not firmly:  # arrows may also part the atoms of one element
            yield from (
                found for found in self._standing_out(text, start, stop) if not arrows or found.end > arrows[0].end()
            )
        yield from self._linked(text, arrows, stop)

    def _linked(self, text: str, links: list[re.Match[str]], stop: int) -> Iterator[Stated]:
        for link in links:
            found = self.clause(text, link.end(), stop)
            if ":" in link[0] or not self.elements.is_word(text[found.start : found.end]):
                yield found

    def _standing_out(self, text: str, start: int, stop: int) -> Iterator[Stated]:
        """In bold or code, or at the end."""
        for span in _last_matches(phrases.EMPHASIS, text, start, stop):
            yield Stated(self.elements.whole(span[0]), *span.span())
        sentence = phrases.IS_THE_ANSWER.sub("", text[start:stop])
        first = self._last_run(sentence)
        atoms = self.elements.whole(sentence[first:])
        if len(atoms) > 1 and not self.elements.is_word(sentence[first:].rstrip(".! \r")):
            yield Stated(atoms, start + first, start + len(sentence))

    def _last_run(self, sentence: str) -> int:
        """Where the single atoms at its end begin, or else its last word."""
        words = list(_WORD.finditer(sentence))
        first = len(sentence)
        for word in reversed(words):
            bare = self.elements.undressed(word[0])
            if self.elements.atom(bare) or self.elements.atom(bare.rstrip(",.!")):
                first = word.start()
            elif bare not in self.elements.separators:
                break
        return words[-1].start() if words and first == len(sentence) else first

    def _ends_in_a_rival(self, before: str, atoms: Atoms) -> bool:
        """`ABCD, OPQN` offers two answers."""
        before = re.sub(r"(?:[,;/|]|\band\b|\bmaybe\b|\s)++\Z", "", before)
        rival = before[self._last_run(before) :]
        is_word = self.elements.is_word(self.elements.undressed(rival)) or rival == "I"
        return not is_word and self.elements.whole(rival) not in ((), atoms)


def _closing_sentences(text: str) -> Iterator[tuple[int, int]]:
    """From the last to the first."""
    limit = max(0, len(text) - _CLOSING)
    breaks = list(phrases.SENTENCE_BREAK.finditer(text, text.rfind("\n", 0, limit) + 1))
    starts = [text.rfind("\n", 0, limit) + 1, *(found.end() for found in breaks)]
    stops = [*(found.start() for found in breaks), len(text)]
    return (
        (start, stop) for start, stop in zip(starts[::-1], stops[::-1], strict=True) if stop >= max(limit, start + 1)
    )


def _last_matches(pattern: re.Pattern[str], text: str, start: int, stop: int) -> list[re.Match[str]]:
    return list(pattern.finditer(text, start, stop))[: -_MOST_TRIED - 1 : -1]


def _bullet_kind(text: str, start: int) -> str | None:
    bullet = phrases.BULLET.match(text, start)
    return bullet.lastgroup if bullet else None
