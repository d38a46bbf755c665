"""Cutting an output into its reasoning and its answer, by one pattern of its notation."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from alchemy_core.errors import SpecError
from alchemy_core.records.text.notation_patterns import parse_pattern
from alchemy_core.utils.wording import quote


class OutputParts(NamedTuple):
    """An output, cut by a pattern of its notation."""

    reasoning: str | None
    """None under the pattern for outputs without reasoning."""
    answer: str
    rest: str
    """What goes on after the pattern has ended."""
    is_marked: bool
    """Whether the pattern has any text of its own. A bare answer has none."""


class OutputPattern:
    """One pattern of a notation, such as `{reasoning} <answer> {answer}`, ready to cut outputs.

    It has up to three texts: before its slots, between them, and after them. Each is searched for once, so cutting an
    output takes linear time.
    """

    def __init__(self, pattern: str, alphabet: Sequence[str], join: str) -> None:
        texts, names = zip(*parse_pattern(pattern.strip()), strict=True)
        self._answer_comes_first = names[0] == "answer"
        self._is_marked = any(text.strip() for text in texts)

        self._opening = re.compile(_with_any_spacing(texts[0]))
        self._middle = _compile_mark(texts[1], alphabet, join) if len(texts) > 2 else None
        self._closing = _compile_mark(f"{texts[-1]} ", alphabet, join) if texts[-1] else None

    def cut(self, text: str) -> OutputParts | None:
        """The parts of an output. None if it lacks a text of the pattern."""
        opening = self._opening.match(text)
        if not opening:
            return None
        start = opening.end()

        closings = self._find_closings(text, start)
        if not closings:
            return None
        stop, end = closings[-1]

        reasoning = None
        if self._middle:
            middles = list(self._middle.finditer(text, start, stop))
            if not middles:
                return None

            # Reasoning may hold any text, so the answer ends or begins at the mark that is nearest to it.
            if self._answer_comes_first:
                answer = text[start : middles[0].start()]
                reasoning = text[middles[0].end() : stop]
                return OutputParts(reasoning.strip(), answer.strip(), text[end:].strip(), self._is_marked)
            reasoning = text[start : middles[-1].start()].strip()
            start = middles[-1].end()

        stop, end = next(span for span in closings if span[0] >= start)
        return OutputParts(reasoning, text[start:stop].strip(), text[end:].strip(), self._is_marked)

    def _find_closings(self, text: str, start: int) -> list[tuple[int, int]]:
        """The spans of the closing text. A pattern without one closes where the output ends."""
        if self._closing is None:
            return [(len(text), len(text))]
        return [closing.span() for closing in self._closing.finditer(text, start)]


def _with_any_spacing(text: str) -> str:
    """A regular expression for a pattern's text, with any white space or none between its words."""
    words = text.split()
    if not words:
        return "\n" if "\n" in text else ""
    return r"\s*".join(map(re.escape, words))


def _compile_mark(text: str, alphabet: Sequence[str], join: str) -> re.Pattern[str]:
    """A regular expression that finds a pattern's text.

    White space around the text may be missing, unless it could then be taken for part of an answer.
    """
    if not _could_be_in_an_answer("".join(text.split()), alphabet, join):
        return re.compile(_with_any_spacing(text))

    if not (text[0].isspace() and text[-1].isspace()):
        raise SpecError(
            f"these outputs cannot be judged: in the notation's output, {quote(text.strip())} could be part of an "
            "answer; put spaces around it"
        )
    words = r"\s+".join(map(re.escape, text.split()))
    return re.compile(rf"(?<!\S){words}(?!\S)")


def _could_be_in_an_answer(text: str, alphabet: Sequence[str], join: str) -> bool:
    if not text:
        return False
    if any(text in atom for atom in alphabet):
        return True

    # Under any other join than a space, it could also be made of several atoms.
    return join != " " and set(text) <= set("".join(alphabet) + join)
