"""Finding the final answer in an output. It knows the kind of answer that is wanted, but never the true one.

The first of these that applies gives the answer:

1. the user's `--extract`;
2. the notation, where the output has exactly a label's form;
3. outside any reasoning block, the last tag or box (`declarations.py`);
4. the last phrase such as "the answer is", and failing that, one such as "the result is";
5. a guess at the closing sentences (`guesses.py`), unless the output has the notation's markers.

An answer gives way to one that follows a word such as "wait". Of several side by side, none is the answer.
"""

import re
from typing import NamedTuple

from alchemy_core.errors import AlchemyError
from alchemy_core.evaluate.judging.answers import phrases
from alchemy_core.evaluate.judging.answers.clauses import AnswerCandidate
from alchemy_core.evaluate.judging.answers.declarations import last_declared, last_result, last_tagged
from alchemy_core.evaluate.judging.answers.guesses import guess
from alchemy_core.evaluate.judging.answers.kinds import AnswerKind
from alchemy_core.evaluate.judging.arrays import Code
from alchemy_core.plugin import ANSWER, THINK
from alchemy_core.records import AnswerForm


class ReadBy(Code):
    """The way in which an answer was found."""

    NOTHING = -1
    NOTATION = 0
    DECLARED = 1
    GUESS = 2
    EXTRACT = 3


class Extracted(NamedTuple):
    """The final answer of an output."""

    text: str
    """As the output has it."""
    answer: str | None
    """As its kind reads it. None if it is no answer of that kind, though a task may still accept the text."""
    read_by: ReadBy


def compile_extract(pattern: str | None) -> re.Pattern[str] | None:
    """The user's `--extract`, as a regular expression."""
    if pattern is None:
        return None
    try:
        return re.compile(pattern)
    except (re.error, RecursionError, OverflowError) as error:
        raise AlchemyError(f"--extract is not a regular expression: {error}") from None


def extract(
    output: str, form: AnswerForm, kind: AnswerKind, *, cut_off: bool = False, pattern: re.Pattern[str] | None = None
) -> Extracted | None:
    """The final answer of an output, if it has one. In an output that was cut off, only markers, tags and boxes count.

    >>> extract("First **12**. So the answer is 1,200.0.", AnswerForm(()), NumberKind()).answer
    '1200'
    """
    if pattern:
        return _by_pattern(output, kind, pattern)

    reply = _FreeText(_outside_reasoning(output).rstrip(), kind)
    slots = None if form.offers_several(output) else form.slots(output)
    if slots is None or (cut_off and not slots.is_marked):
        return reply.answer(cut_off=cut_off)

    exact = kind.exact(slots.answer)
    if exact and slots.rest and form.has_tag:
        # What follows a chat model's tags may take them back.
        found = reply.answer(cut_off=cut_off)
        if found and found.answer == exact:
            return found._replace(read_by=ReadBy.NOTATION)
        return found
    if exact and (slots.is_marked or form.alphabet or reply.is_bare_answer(output)):
        return Extracted(slots.answer, exact, ReadBy.NOTATION)

    if slots.is_marked and not form.has_tag:
        answer = kind.read_declared(slots.answer)
        if answer:
            return Extracted(slots.answer, answer, ReadBy.DECLARED)
    return reply.answer(cut_off=cut_off, may_guess=not slots.is_marked)


def _by_pattern(output: str, kind: AnswerKind, pattern: re.Pattern[str]) -> Extracted | None:
    """The last match of the user's pattern: its first group that matched, or else all of it."""
    matches = [match for match in pattern.finditer(output) if match[0]]
    if not matches:
        return None

    last = matches[-1]
    groups = [group for group in last.groups() if group is not None]
    text = (groups[0] if groups else last[0]).strip()
    return Extracted(text, kind.exact(text) or kind.read_declared(text), ReadBy.EXTRACT)


def _outside_reasoning(text: str) -> str:
    """The text without its blocks of reasoning.

    A block that is closed and never opened began with the reply, and one that is never closed ends with it.
    """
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


class _FreeText:
    """An output in a model's own words, without its blocks of reasoning."""

    def __init__(self, text: str, kind: AnswerKind) -> None:
        self._text = text
        self._kind = kind

    def answer(self, *, cut_off: bool = False, may_guess: bool = True) -> Extracted | None:
        """The answer that it declares, or else a guess."""
        if cut_off:
            tagged = last_tagged(self._text, self._kind)
            return self._as_declared(tagged) if tagged else None
        if declared := last_declared(self._text, self._kind):
            return self._unless_corrected(declared)

        may_guess = may_guess and not self._has_markers()
        result = last_result(self._text, self._kind)
        if result is None:
            return self._guess(self._text) if may_guess else None

        # "The result is" may be that of a step, if the reply goes on to another.
        if may_guess:
            later = self._guess(self._text[result.end :], strict=True)
            if later and _replaces(later.answer, result.answer):
                return later
        return self._unless_corrected(result)

    def is_bare_answer(self, output: str) -> bool:
        """Whether the whole output is offered as the answer, where that may be any text."""
        has_reasoning = self._text != output.rstrip() or THINK in output
        if has_reasoning or "\n\n" in output.strip():
            return False
        if phrases.REFUSAL.match(output) or phrases.CORRECTION.search(output):
            return False
        if phrases.TAG.search(output) or phrases.PHRASE.search(output) or phrases.HASHES.search(output):
            return False
        return not any(map(self._kind.is_prose, output.strip().splitlines()))

    def _has_markers(self) -> bool:
        return ANSWER in self._text or THINK in self._text

    def _unless_corrected(self, declared: AnswerCandidate) -> Extracted | None:
        """A declared answer, unless the reply goes on to correct it or to take it back."""
        corrected = self._correction_after(declared.end)
        if corrected and corrected.answer and corrected.answer != declared.answer:
            return corrected
        if phrases.WITHDRAWN.match(self._text, declared.end):
            return None

        if declared.answer is None and not declared.has_rival and not self._has_markers():
            # What was declared may be a sentence that ends in the answer.
            guessed = self._guess(self._text[declared.start : declared.end], strict=True)
            if guessed:
                return guessed
        return self._as_declared(declared)

    def _correction_after(self, start: int) -> Extracted | None:
        """The answer that follows the next word such as "wait"."""
        correction = phrases.CORRECTION.search(self._text, start)
        if not correction:
            return None
        rest = self._text[correction.end() :]
        only_checks = phrases.ONLY_CHECKS.match(rest) and not phrases.CORRECTION.search(rest)
        return _FreeText(rest, self._kind).answer(may_guess=not only_checks)

    def _as_declared(self, candidate: AnswerCandidate) -> Extracted | None:
        text = self._text[candidate.start : candidate.end].strip()
        if candidate.has_rival or phrases.REFUSAL.match(text):
            return None
        return Extracted(text, candidate.answer, ReadBy.DECLARED)

    def _guess(self, text: str, *, strict: bool = False) -> Extracted | None:
        found = guess(text, self._kind, strict=strict)
        if found is None:
            return None
        return Extracted(text[found.start : found.end].strip(), found.answer, ReadBy.GUESS)


def _replaces(later: str | None, earlier: str | None) -> bool:
    """Whether a later answer takes an earlier one's place. A lone atom in a remark does not replace a whole element."""
    if not later or later == earlier:
        return False
    return " " in later or " " not in (earlier or "")
