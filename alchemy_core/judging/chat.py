"""Reading the answer of a reply that is not in the notation's form. The reader never sees the true answer.

1. Reasoning: what stands in a reasoning block does not count.
2. Tag: the last `<answer>` or `\\boxed{}` declares the answer.
3. Phrase: or else the last "the answer is" does, or else the last "the result is".
4. Ending: where nothing is declared, the answer is guessed from the closing sentences.
5. Correction: an answer gives way to one that follows a word such as "wait".
6. Rivals: of several candidates side by side, none is the answer.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from alchemy_core.judging import phrases
from alchemy_core.judging.endings import EndingReader, Stated
from alchemy_core.notations.reading.answers import AnswerForm, Atoms

_CONTEXT = 80
_NEAR_THE_END = 400


class Answer(NamedTuple):
    atoms: Atoms
    read_by: Literal["notation", "declared", "guess", "extract"]


class _Declaration(NamedTuple):
    cue: int
    """Where its tag or phrase begins."""
    stated: Stated


class ChatReader:
    """Of the answers in one alphabet.

    >>> ChatReader(AnswerForm(tuple("NOPQ"))).read("First **NOPQ**. So the answer is o, p, q, n.")
    Answer(atoms=('O', 'P', 'Q', 'N'), read_by='declared')
    """

    def __init__(self, form: AnswerForm) -> None:
        self._endings = EndingReader(form)
        self.elements = self._endings.elements

    def read(self, text: str, *, cut_off: bool = False) -> Answer | None:
        """Of a reply that was cut off, only tags and boxes count."""
        text = outside_reasoning(text)
        if not cut_off:
            return self._read(text.rstrip())
        tagged = self._last_of(text, self._tagged(text))
        return Answer(tagged.atoms, "declared") if tagged and tagged.atoms and not tagged.has_rival else None

    def _read(self, text: str) -> Answer | None:
        if firm := self._last_of(text, self._tagged(text)) or self._last_of(text, self._phrased(text, firm=True)):
            return self._declared(text, firm)
        if (last := next(self._phrased(text, firm=False), None)) is None:
            return self._guessed(text)
        passing = last.stated
        # "The result is" may be that of a step, if the reply goes on to another.
        later = self._guessed(text[passing.end :], firmly=True)
        if later and later.atoms != passing.atoms and len(later.atoms) >= min(2, len(passing.atoms)):
            return later
        return self._declared(text, passing)

    def _declared(self, text: str, stated: Stated) -> Answer | None:
        correction = phrases.CORRECTION.search(text, stated.end)
        if correction and (later := self._read(text[correction.end() :])) and later.atoms != stated.atoms:
            return later
        if stated.has_rival:
            return None
        if not stated.atoms:  # it may be a sentence that ends in the answer
            return self._guessed(text[stated.start : stated.end], firmly=True)
        return None if phrases.WITHDRAWN.match(text, stated.end) else Answer(stated.atoms, "declared")

    def _guessed(self, text: str, *, firmly: bool = False) -> Answer | None:
        found = self._endings.read(text, firmly=firmly)
        if found is None or found.has_rival or phrases.WITHDRAWN.match(text, found.end):
            return None
        return Answer(found.atoms, "guess")

    def _last_of(self, text: str, declarations: Iterator[_Declaration]) -> Stated | None:
        """The last declaration, unless another answer is declared just before it."""
        if (last := next(declarations, None)) is None:
            return None
        following = last
        for earlier in declarations:
            if not (
                earlier.stated.atoms and phrases.NOTHING_BETWEEN.fullmatch(text, earlier.stated.end, following.cue)
            ):
                break
            if earlier.stated.atoms != last.stated.atoms:
                return last.stated._replace(has_rival=True)
            following = earlier
        return last.stated

    def _tagged(self, text: str) -> Iterator[_Declaration]:
        for cue, stop in _backwards(phrases.TAG, text):
            start = cue.end()
            if closing := _closing_of(cue, text, stop):
                if phrases.PLACEHOLDER.fullmatch(text, start, closing.start()):
                    continue
                atoms = self.elements.whole(text[start : closing.start()], strays=True)
                yield _Declaration(cue.start(), self._endings.with_rival(text, Stated(atoms, start, closing.end())))
            elif not phrases.TALK_OF_TAGS.match(text, start, stop):
                yield _Declaration(cue.start(), self._endings.clause(text, start, stop, strays=True))

    def _phrased(self, text: str, *, firm: bool) -> Iterator[_Declaration]:
        """The `firm` ones are those with "answer" or "final", outside any sentence about a step."""
        for cue, stop in _backwards(phrases.PHRASE, text):
            sentence = text[max(0, cue.start() - _CONTEXT) : cue.end()]
            is_firm = bool(cue["firm"]) and ("final" in cue[0].lower() or not phrases.ABOUT_A_STEP.search(sentence))
            if is_firm != firm:
                continue
            stated = self._endings.clause(text, cue.end(), stop, strays=True)
            if any(map(self.elements.atom, stated.atoms)):
                yield _Declaration(cue.start(), stated)
            elif firm and cue["heading"] and phrases.LINE_START.search(sentence[: -len(cue[0])]):
                yield _Declaration(
                    cue.start(), Stated(stated.atoms, stated.start, stated.end if stated.atoms else stop)
                )
            elif firm and not phrases.ORDINARY_WORDS.match(text, cue.end()):
                yield _Declaration(cue.start(), stated)


def outside_reasoning(text: str) -> str:
    """A block that is closed and never opened began with the reply, and one that is never closed ends with it."""
    kept: list[str] = []
    start, is_inside = 0, False
    for mark in phrases.REASONING_MARK.finditer(text):
        if phrases.CLOSES_REASONING.search(mark[0]):
            kept, start, is_inside = kept if is_inside else [], mark.end(), False
        elif not is_inside and not phrases.SEPARATES_STEPS.match(text, mark.start()):
            kept.append(text[start : mark.start()])
            is_inside = True
    return "\n".join(kept if is_inside else [*kept, text[start:]])


def _backwards(pattern: re.Pattern[str], text: str) -> Iterator[tuple[re.Match[str], int]]:
    """Each match with the place of the one after it. The last is nearly always near the end, so look there first."""
    middle, stop = text.rfind("\n", 0, max(0, len(text) - _NEAR_THE_END)) + 1, len(text)
    for start in (middle, 0) if middle else (0,):
        for match in reversed(list(pattern.finditer(text, start, stop))):
            yield match, stop
            stop = match.start()


def _closing_of(cue: re.Match[str], text: str, stop: int) -> re.Match[str] | None:
    if cue[0].startswith("<"):
        return phrases.CLOSING_TAG.search(text, cue.end(), stop)
    depth = 1
    for brace in phrases.BRACE.finditer(text, cue.end(), stop):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return brace
    return None


@lru_cache(maxsize=64)
def chat_reader(form: AnswerForm) -> ChatReader:
    return ChatReader(form)
