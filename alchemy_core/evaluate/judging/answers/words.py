"""Answers that are words of no known alphabet, or any other text."""

import re
from dataclasses import dataclass

from alchemy_core.evaluate.judging.answers.markup import as_plain_formula, unwrapped, without_markup
from alchemy_core.evaluate.judging.answers.phrases import ASIDE, LAST_AND

_WORD = r"-?\w(?:[\w'\u2019&-]|\.(?=\w))*+"
WORDS = re.compile(rf"{_WORD}(?:(?:, ?+| ){_WORD})*+")
"""Words or numbers, with spaces or commas between them."""
BETWEEN_WORDS = re.compile(r"(?:->|[\s,;|\u2192]|(?<=\D\s)-(?=\s)|(?<=[^\W\d])-(?=[^\W\d]))++")
"""Anything that a model may put between two words."""

_SPELLED_OUT = re.compile(r"[^\W\d](?: [^\W\d])*+")
_TWO_WORDS = re.compile(r"[a-z] [a-z]", re.IGNORECASE)
_TOKEN = re.compile(r"\w+|\S")


@dataclass(frozen=True)
class WordsKind:
    """The `AnswerKind` of words or numbers in a row, from an alphabet that nobody has listed."""

    is_single: bool
    """Whether an answer is one word."""
    has_commas: bool
    ignores_case: bool
    connectives: frozenset[str]
    has_lines = False

    def exact(self, text: str) -> str | None:
        if not WORDS.fullmatch(text):
            return None
        if "," in text and not self.has_commas:
            return None
        return self.read(text)

    def read(self, text: str) -> str | None:
        answer = self.read_declared(text)
        if answer and self.is_single and " " in answer:
            return None
        return answer

    def read_declared(self, text: str) -> str | None:
        bare = without_markup(ASIDE.sub("", text)).rstrip(".!")
        if "," in bare:
            bare = LAST_AND.sub(", ", bare)

        words = BETWEEN_WORDS.sub(" ", bare).strip()
        if not WORDS.fullmatch(words):
            return None
        if self.is_single and _SPELLED_OUT.fullmatch(words):
            words = words.replace(" ", "")
        return words.casefold() if self.ignores_case else words

    def is_prose(self, text: str) -> bool:
        return _is_sentence(text)

    def same(self, answer: str, truth: str) -> bool:
        wanted = self.read_declared(truth) or truth
        if answer == wanted:
            return True
        may_touch = not any(map(str.isdigit, wanted))
        return may_touch and answer == wanted.replace(" ", "")


@dataclass(frozen=True)
class TextKind:
    """The `AnswerKind` of any text.

    White space matters only where it parts two words. Line breaks matter where both texts have several lines.
    """

    has_lines: bool
    has_brackets: bool = True
    """Whether an answer may have any. If not, words in brackets after it are a comment."""
    connectives: frozenset[str] = frozenset()

    def exact(self, text: str) -> str | None:
        if "</answer>" in text:
            return None
        if "\n" in text and not self.has_lines:
            return None
        return unwrapped(text) or None

    def read(self, text: str) -> str | None:
        if not self.has_brackets:
            text = ASIDE.sub("", text)
        return unwrapped(text) or None

    read_declared = read

    def is_prose(self, text: str) -> bool:
        return _is_sentence(text)

    def same(self, answer: str, truth: str) -> bool:
        given = _evenly_spaced_lines(answer)
        wanted = _evenly_spaced_lines(unwrapped(truth))
        if len(given) > 1 and len(wanted) > 1:
            return given == wanted
        return " ".join(given) == " ".join(wanted)


def _evenly_spaced_lines(text: str) -> list[str]:
    """The lines that are not blank, with one space between any two words or signs."""
    lines = []
    for line in as_plain_formula(text).splitlines():
        if tokens := _TOKEN.findall(line):
            lines.append(" ".join(tokens))
    return lines


def _is_sentence(text: str) -> bool:
    return text.endswith((".", "!", ":")) and bool(_TWO_WORDS.search(text))
