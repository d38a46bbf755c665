"""Building the regular expression for one line of a template, with any atoms and transformations in its slots.

Nearly all repeats are possessive (`*+`), so that no text is tried twice.
"""

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import NamedTuple

from alchemy_core.plugin import BACK, FILLER, THINK, UNKNOWN
from alchemy_core.records.text.codec import Codec

_MOST_LISTED_ATOMS = 1000
_SPACE_IN_LINE = r"[^\S\n]"
_STEPS_OF_USUAL_LAYOUT = 4


class LinePart(NamedTuple):
    """A part of a line: constant text, the number of a step, or a slot."""

    kind: str
    """`text`, `number`, or a kind of slot."""
    place: int = 0
    """Which of the shown steps it belongs to, counted from 1."""
    text: str = ""


class LineRegexes:
    """The regular expressions for the lines of one codec's reasoning."""

    def __init__(self, codec: Codec) -> None:
        self._codec = codec
        self._rules = codec.rules
        self._usual_layout = codec.layout(_STEPS_OF_USUAL_LAYOUT)
        self.has_filler = "filler" in self._usual_layout.kinds or bool(codec.rules.template.fillers)
        """Filler says nothing, so where the template has some, it counts as white space."""
        self._space = rf"(?:\s|{FILLER})*+" if self.has_filler else r"\s*+"
        self.for_line = lru_cache(maxsize=4096)(self._compile_line)

    @cached_property
    def known_words(self) -> re.Pattern[str]:
        """Matches a text of nothing but atoms, transformations, markers, numbers and the template's words."""
        words = self._codec.words([_STEPS_OF_USUAL_LAYOUT])
        words.update(self._codec.speller.tokens, self._codec.spelling.join.split(), [BACK])
        words -= {*self._rules.alphabet, UNKNOWN}
        return re.compile(rf"(?:\s|{_any_of(words)}|{self._atom}|\d)*+")

    def _compile_line(
        self, line: tuple[LinePart, ...], sizes: tuple[int | None, ...], may_retry: bool, is_last: bool
    ) -> re.Pattern[str]:
        """The expression for a line. `sizes` says how long each part must be, with None for any length.

        Each slot is a group that is named by its kind and its index in the line, such as `after_2`. What a retry took
        back before it is `retracted_2`. The places of the parts do not matter.
        """
        pieces = []
        begins_text_line = True
        for index, (part, size) in enumerate(zip(line, sizes, strict=True)):
            if part.kind == "text":
                pieces.append(self._constant(part.text))
            else:
                # A slot that may be empty must leave the line break after it alone.
                stays_in_line = part.kind in ("working", "remaining") and not begins_text_line
                pieces.append(rf"{_SPACE_IN_LINE}*+" if stays_in_line else self._space)
                if may_retry and part.kind in ("before", "after"):
                    pieces.append(self._attempts(index, size))
                pieces.append(f"(?P<{part.kind}_{index}>{self._slot(part.kind, size)})")
            begins_text_line = part.text.endswith("\n")

        if is_last:
            pieces.append(rf"{self._space}\Z")
        return re.compile("".join(pieces))

    def _constant(self, text: str) -> str:
        """The words of a text, with any white space before each. A line break counts only where it has no words."""
        if not text.strip() and "\n" in text:
            return rf"{_SPACE_IN_LINE}*+\n"
        return "".join(self._space + re.escape(word) for word in text.split())

    def _attempts(self, index: int, size: int | None) -> str:
        """Any number of elements that are taken back. The first of them is a group."""
        element = self._element(size)
        back = rf"\s*+{BACK}\s*+"
        return f"(?:(?P<retracted_{index}>{element}){back}(?:{element}{back})*+)?+"

    def _slot(self, kind: str, size: int | None) -> str:
        if kind == "number":
            return r"\d++"
        if kind == "applied":
            return self._transformation(size)
        if kind == "remaining":
            return rf"(?:{_SPACE_IN_LINE}*+{self._transformation(size)})*+"
        if kind == "working":
            return self._working(size)
        return self._element(size)

    def _working(self, size: int | None) -> str:
        """Any text within a line and a step: `size` characters that are no spaces, or else as few as will do."""
        character = rf"(?:{_SPACE_IN_LINE}*+(?!{THINK})\S)"
        if size is None:
            return f"{character}*?"
        return f"{character}{{{size}}}"

    def _transformation(self, size: int | None) -> str:
        """Any transformation, with its arguments. `size` is the length of a second element among them."""
        choices = []
        for name in sorted(self._rules.transformations, key=len, reverse=True):
            words = [re.escape(self._codec.spelling.token(name))]
            for argument in self._rules.arguments.get(name, ()):
                words.append(_any_of(argument.choices) if argument.choices else self._element(size))
            choices.append(r"\s++".join(words))

        not_within_a_word = r"(?!(?<=\w)\w)"
        return f"(?:{'|'.join(choices)}){not_within_a_word}"

    def _element(self, size: int | None) -> str:
        """An element of `size` atoms, or else of as many as there are."""
        further = "*+" if size is None else f"{{{max(size - 1, 0)}}}"
        word_ends = rf"(?![\w{self._atom_characters}])"
        if not self._codec.spelling.join:
            return f"{self._atom}{self._atom}{further}{word_ends}"

        whole_atom = f"{self._atom}(?:(?={self._join})|{word_ends})"
        return f"{whole_atom}(?:{self._join}{whole_atom}){further}"

    @cached_property
    def _atom(self) -> str:
        """Any atom. In a vast alphabet it is any word of the alphabet's characters, which the reader looks up."""
        alphabet = self._rules.alphabet
        if len(alphabet) <= _MOST_LISTED_ATOMS:
            return _any_of(alphabet)
        longest = max(map(len, alphabet))
        return f"(?:[{self._atom_characters}]{{1,{longest}}})"

    @cached_property
    def _atom_characters(self) -> str:
        """The characters of all atoms, for use within brackets."""
        characters = set("".join(self._rules.alphabet))
        return re.escape("".join(sorted(characters)))

    @cached_property
    def _join(self) -> str:
        """What stands between two atoms. It may hold a line break, unless the template has some of its own."""
        space = _SPACE_IN_LINE if self._usual_layout.has_line_breaks else r"\s"
        mark = self._codec.spelling.join.strip()
        if not mark:
            return f"{space}++"
        return f"{space}*+{re.escape(mark)}{space}*+"


def _any_of(words: Iterable[str]) -> str:
    longest_first = sorted(words, key=lambda word: (-len(word), word))
    return f"(?:{'|'.join(map(re.escape, longest_first))})"
