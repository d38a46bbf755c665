"""Finding the final answer in an output. It knows the kind of answer that is wanted, but never the true one.

The first of these that applies gives the answer:

1. the user's `--extract`;
2. the notation, where the output has exactly a label's form;
3. outside any reasoning block, the last tag or box;
4. the last phrase such as "the answer is", and failing that, one such as "the result is";
5. a guess at the closing sentences (`guessing.py`), unless the output has the notation's markers.

An answer gives way to one that follows a word such as "wait". Of several side by side, none is the answer.
"""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from alchemy_core.errors import AlchemyError
from alchemy_core.evaluate.judging.answers import phrases
from alchemy_core.evaluate.judging.answers.clauses import Stated, clause_at, has_rival
from alchemy_core.evaluate.judging.answers.guesses import guess
from alchemy_core.evaluate.judging.answers.kinds import Kind
from alchemy_core.plugin import ANSWER, THINK
from alchemy_core.records import AnswerForm

_CONTEXT = 80
_NEAR_THE_END = 400


class ReadBy(IntEnum):
    NOTHING = -1
    NOTATION = 0
    DECLARED = 1
    GUESS = 2
    EXTRACT = 3


READ_BY = tuple(way.name.lower() for way in ReadBy if way is not ReadBy.NOTHING)


class Extracted(NamedTuple):
    text: str
    """As the output has it."""
    answer: str | None
    """As its kind reads it. None if it is no answer of that kind, though a task may still accept the text."""
    read_by: ReadBy


class _Declaration(NamedTuple):
    cue: int
    """Where its tag or phrase begins."""
    stated: Stated


def compile_extract(pattern: str | None) -> re.Pattern[str] | None:
    try:
        return None if pattern is None else re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        raise AlchemyError(f"--extract is not a regular expression: {error}") from None


def extract(
    output: str, form: AnswerForm, kind: Kind, *, cut_off: bool = False, pattern: re.Pattern[str] | None = None
) -> Extracted | None:
    """Of an output that was cut off, only markers, tags and boxes count.

    >>> extract("First **12**. So the answer is 1,200.0.", AnswerForm(()), NUMBER).answer
    '1200'
    """
    if pattern:
        return _by_pattern(output, kind, pattern)
    slots = None if form.offers_several(output) else form.slots(output)
    is_marked = slots is not None and slots.is_marked
    reply = _Reply(outside_reasoning(output).rstrip(), kind)
    if slots and (is_marked or not cut_off):
        exact = kind.exact(slots.answer)
        if exact and slots.rest and form.has_tag:  # what follows a chat model's tags may take them back
            found = reply.answer(cut_off)
            return found._replace(read_by=ReadBy.NOTATION) if found and found.answer == exact else found
        if exact and (is_marked or form.alphabet or reply.is_bare(output)):
            return Extracted(slots.answer, exact, ReadBy.NOTATION)
        if is_marked and not form.has_tag and (answer := kind.read_declared(slots.answer)):
            return Extracted(slots.answer, answer, ReadBy.DECLARED)
    return reply.answer(cut_off, may_guess=not is_marked)


def declared_in(label: str, kind: Kind) -> str | None:
    """What a worked label gives as its answer, after a tag, a box or a phrase."""
    last = _Reply(label.rstrip(), kind).last_declared()
    return last and last.stated.answer


def outside_reasoning(text: str) -> str:
    """A block that is closed and never opened began with the reply, and one that is never closed ends with it."""
    kept: list[str] = []
    start = 0
    is_inside = False
    for mark in phrases.REASONING_MARK.finditer(text):
        if phrases.CLOSES_REASONING.search(mark[0]):
            if not is_inside:
                kept.clear()
            start = mark.end()
            is_inside = False
        elif not is_inside and not phrases.SEPARATES_STEPS.match(text, mark.start()):
            kept.append(text[start : mark.start()])
            is_inside = True
    if not is_inside:
        kept.append(text[start:])
    return "\n".join(kept)


def _by_pattern(output: str, kind: Kind, pattern: re.Pattern[str]) -> Extracted | None:
    """The last match: its first group that matched, or else all of it."""
    matches = [match for match in pattern.finditer(output) if match[0]]
    if not matches:
        return None
    text = next((group for group in matches[-1].groups() if group is not None), matches[-1][0]).strip()
    return Extracted(text, kind.exact(text) or kind.read_declared(text), ReadBy.EXTRACT)


class _Reply:
    """An output in a model's own words, without its reasoning blocks."""

    def __init__(self, text: str, kind: Kind) -> None:
        self._text = text
        self._kind = kind

    def answer(self, cut_off: bool = False, *, may_guess: bool = True) -> Extracted | None:
        if cut_off:
            last = self._last_of(self._tags())
            return self._declared(last.stated) if last else None
        if last := self.last_declared():
            return self._unless_corrected(last)
        may_guess &= ANSWER not in self._text and THINK not in self._text
        last = next(self._phrases(firm=False), None)
        if last is None:
            return self._guessed(self._text) if may_guess else None
        # "The result is" may be that of a step, if the reply goes on to another.
        later = self._guessed(self._text[last.stated.end :], firmly=True) if may_guess else None
        if later and _outweighs(later.answer, last.stated.answer):
            return later
        return self._unless_corrected(last)

    def is_bare(self, output: str) -> bool:
        """Whether the whole output is offered as the answer, where that may be any text."""
        is_whole = self._text == output.rstrip() and THINK not in output and "\n\n" not in output.strip()
        if not is_whole or phrases.REFUSAL.match(output) or phrases.CORRECTION.search(output):
            return False
        declares = phrases.TAG.search(output) or phrases.PHRASE.search(output) or phrases.HASHES.search(output)
        return not declares and not any(map(self._kind.is_prose, output.strip().splitlines()))

    def last_declared(self) -> _Declaration | None:
        return self._last_of(self._tags()) or self._after_hashes() or self._last_of(self._phrases(firm=True))

    def _unless_corrected(self, declaration: _Declaration) -> Extracted | None:
        text = self._text
        stated = declaration.stated
        if correction := phrases.CORRECTION.search(text, stated.end):
            rest = text[correction.end() :]
            only_checks = phrases.ONLY_CHECKS.match(rest) and not phrases.CORRECTION.search(rest)
            later = _Reply(rest, self._kind).answer(may_guess=not only_checks)
            if later and later.answer and later.answer != stated.answer:
                return later
        if phrases.WITHDRAWN.match(text, stated.end):
            return None
        if stated.answer is None and not stated.has_rival and ANSWER not in text and THINK not in text:
            # It may be a sentence that ends in the answer.
            return self._guessed(text[stated.start : stated.end], firmly=True) or self._declared(stated)
        return self._declared(stated)

    def _declared(self, stated: Stated) -> Extracted | None:
        text = self._text[stated.start : stated.end].strip()
        if stated.has_rival or phrases.REFUSAL.match(text):
            return None
        return Extracted(text, stated.answer, ReadBy.DECLARED)

    def _guessed(self, text: str, *, firmly: bool = False) -> Extracted | None:
        found = guess(text, self._kind, firmly=firmly)
        return found and Extracted(text[found.start : found.end].strip(), found.answer, ReadBy.GUESS)

    def _last_of(self, declarations: Iterator[_Declaration]) -> _Declaration | None:
        """They come from the last to the first. The last has a rival if another answer is declared just before it."""
        last = following = next(declarations, None)
        if last is None or following is None:
            return None
        for earlier in declarations:
            is_beside = phrases.NOTHING_BETWEEN.fullmatch(self._text, earlier.stated.end, following.cue)
            if not (earlier.stated.answer and is_beside):
                break
            if earlier.stated.answer != last.stated.answer:
                return last._replace(stated=last.stated._replace(has_rival=True))
            following = earlier
        return last

    def _tags(self) -> Iterator[_Declaration]:
        text = self._text
        kind = self._kind
        for cue, stop in _backwards(phrases.TAG, text):
            start = cue.end()
            closing = _closing_of(cue, text, stop)
            if closing is None:
                if not phrases.TALK_OF_TAGS.match(text, start, stop):
                    yield _Declaration(cue.start(), clause_at(text, start, stop, kind, is_declared=True))
            elif not phrases.PLACEHOLDER.fullmatch(text, start, closing.start()):
                stated = self._enclosed(start, closing.start())
                yield _Declaration(cue.start(), stated._replace(has_rival=has_rival(text, closing.end(), stated, kind)))

    def _enclosed(self, start: int, end: int) -> Stated:
        """All that a tag or box holds, or else what follows words such as "The element becomes"."""
        answer = self._kind.read_declared(self._text[start:end])
        if answer is None and (lead_in := phrases.LEAD_IN.match(self._text, start, end)):
            answer = self._kind.read(self._text[lead_in.end() : end])
        return Stated(answer, start, end)

    def _after_hashes(self) -> _Declaration | None:
        """A last line such as `#### 18`."""
        hashes = phrases.HASHES.search(self._text, self._text.rfind("\n") + 1)
        if hashes and not phrases.PHRASE.search(hashes[1]) and (answer := self._kind.read(hashes[1])):
            return _Declaration(hashes.start(), Stated(answer, *hashes.span(1)))
        return None

    def _phrases(self, *, firm: bool) -> Iterator[_Declaration]:
        """The `firm` ones have "answer" or "final", outside any sentence about a step.

        One such as "the answer is fine" may only talk about the answer, and so comes after all others.
        """
        text = self._text
        remarks = []
        for cue, stop in _backwards(phrases.PHRASE, text):
            if _is_firm(cue, text) != firm:
                continue
            stated = clause_at(text, cue.end(), stop, self._kind, is_declared=True)
            before = text[max(0, cue.start() - _CONTEXT) : cue.start()]
            is_heading = cue["heading"] and phrases.LINE_START.search(before)
            if stated.answer is None:
                if firm and (is_heading or not phrases.ORDINARY_WORDS.match(text, cue.end())):
                    yield _Declaration(cue.start(), stated._replace(end=stop) if is_heading else stated)
            elif phrases.DENIES.search(before):
                remarks.append(_Declaration(cue.start(), stated._replace(has_rival=True)))
            elif self._is_remark(before, stated) and not is_heading and "final" not in cue[0].lower():
                remarks.append(_Declaration(cue.start(), stated))
            else:
                yield _Declaration(cue.start(), stated)
        yield from remarks

    def _is_remark(self, before: str, stated: Stated) -> bool:
        said = self._text[stated.start : stated.end].strip()
        is_english = said.islower() and (self._kind.is_prose(said) or not self._kind.read(said))
        return is_english or said in phrases.REMARKS or bool(phrases.POINTS_BACK.search(before))


def _is_firm(cue: re.Match[str], text: str) -> bool:
    if not cue["firm"]:
        return False
    sentence = text[max(0, cue.start() - _CONTEXT) : cue.end()]
    return "final" in cue[0].lower() or not phrases.ABOUT_A_STEP.search(sentence)


def _outweighs(later: str | None, earlier: str | None) -> bool:
    """A lone atom in a later remark does not replace a whole element."""
    return bool(later) and later != earlier and (" " in (later or "") or " " not in (earlier or ""))


def _backwards(pattern: re.Pattern[str], text: str) -> Iterator[tuple[re.Match[str], int]]:
    """Each match with the place of the one after it. The last is nearly always near the end, so look there first."""
    middle = text.rfind("\n", 0, max(0, len(text) - _NEAR_THE_END)) + 1
    stop = len(text)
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
