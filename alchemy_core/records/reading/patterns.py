"""Regular expressions, compiled from a template, that find the steps in one output's reasoning.

The template's layout is cut into one line for each step, and the lines are matched in turn:

    layout     {after} {remaining} <think>  |  {after} {remaining}
    reasoning  N O P   [F2] [F3]   <think>  |  O P N   [F3]

No line is tried twice at one place, so the time is linear in the length of the text.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple, TypeAlias

from alchemy_core.errors import SpecError
from alchemy_core.plugin import BACK, FILLER, THINK, UNKNOWN
from alchemy_core.records.text.codec import Codec
from alchemy_core.records.text.layout import Slot, compile_layout, shows_numbers

Span: TypeAlias = tuple[int, int]

_FIRST_NUMBER = 70_000_000
_NUMBER = re.compile(r"(7000\d{4})")
"""Steps are numbered from `_FIRST_NUMBER` to see where a template writes their numbers."""
_MOST_LISTED = 1000
_IN_LINE = r"[^\S\n]"


class Part(NamedTuple):
    """A piece of a layout: constant `text`, a `number`, or a kind of slot. `place` counts the shown steps from 1."""

    kind: str
    place: int = 0
    text: str = ""


class TrueSizes(NamedTuple):
    """How long the true elements and working of one record are, by step."""

    atoms: Sequence[int]
    working: Sequence[int]
    """In characters, without white space."""

    def of(self, part: Part) -> int:
        if part.kind == "working":
            return self.working[part.place]
        if part.kind == "after":
            return self.atoms[part.place]
        if part.kind == "before":
            return self.atoms[part.place - 1]
        return self.atoms[0]  # of a second element among the arguments


Found: TypeAlias = dict[tuple[str, int], Span]
"""By its kind and place, where each slot stands. What a retry took back has the kind `retracted`."""


class TracePattern:
    """The pattern of one codec's reasoning, for any number of steps."""

    def __init__(self, codec: Codec) -> None:
        self._codec = codec
        self._rules = codec.rules
        self._lines: dict[int, list[list[Part]]] = {}
        self._expression = lru_cache(maxsize=4096)(self._compiled)
        usual = codec.layout(4)
        self._constants = " ".join(part for part in usual.parts if isinstance(part, str))
        self._has_filler = "filler" in usual.kinds
        self._space = rf"(?:\s|{FILLER})*+" if self._has_filler else r"\s*+"

    def find(self, text: str, depth: int, sizes: TrueSizes) -> tuple[int, Found] | None:
        """How many steps the text shows, with the last one, and where their slots stand. None if it is not in form.

        Where nothing marks the end of an element, as between two elements, it must have the true size.
        """
        counts = [depth]
        tried = set()
        while counts:
            count = counts.pop(0)
            if count in tried or not 0 < count <= depth:
                continue
            tried.add(count)
            if count < depth and not self._can_write(count):
                continue
            for given in (None, sizes):
                found, matched = self._match(text, count, given)
                if found is not None:
                    return count, found
                if count == depth:  # a shorter trace agrees with the whole one up to its last lines
                    counts += [matched + 1, matched]
        return None

    def has_foreign_words(self, text: str) -> bool:
        """Whether it holds anything but atoms, transformations, markers, numbers and the template's words."""
        return not self._known_words.fullmatch(text)

    def _can_write(self, count: int) -> bool:
        """A plugin's template may be made for whole traces only."""
        try:
            self._lines_of(count)
        except (SpecError, ValueError):
            return False
        return True

    def _match(self, text: str, count: int, sizes: TrueSizes | None) -> tuple[Found | None, int]:
        """Also returns how many lines matched."""
        found: Found = {}
        cursor = 0
        lines = self._lines_of(count)
        may_retry = BACK in text and BACK not in self._rules.alphabet
        for number, line in enumerate(lines):
            shape = tuple((part.kind, part.text, sizes.of(part) if sizes else None) for part in line)
            match = self._expression(shape, may_retry, line is lines[-1]).match(text, cursor)
            if not match:
                return None, number
            for name, matched in match.groupdict().items():
                kind, index = name.split("_")
                if matched is not None:
                    found.setdefault((kind, line[int(index)].place), match.span(name))
            cursor = match.end()
        return found, len(lines)

    def _lines_of(self, count: int) -> list[list[Part]]:
        """The text before the first slot, and then for each step its slots with the text after them."""
        if count not in self._lines:
            lines: list[list[Part]] = [[]]
            place = 0
            for part in self._parts(count):
                if part.kind not in ("text", "number") and part.place != place:
                    lines.append([])
                    place = part.place
                lines[-1].append(part)
            self._lines[count] = lines
        return self._lines[count]

    def _parts(self, count: int) -> list[Part]:
        """A template that calculates with the numbers of its steps keeps them as text."""
        plain = self._codec.layout(count).parts
        if shows_numbers(self._rules, count):
            numbers = range(_FIRST_NUMBER + 1, _FIRST_NUMBER + count + 1)
            raised = compile_layout(self._rules, numbers).parts
            if tuple(map(_renumbered, raised)) == plain:
                plain = raised
        return [part for piece in plain for part in self._pieces(piece)]

    def _pieces(self, piece: str | Slot) -> Iterator[Part]:
        """Filler says nothing, so it counts as white space."""
        if isinstance(piece, Slot):
            if piece.kind != "filler":
                yield Part(piece.kind, piece.place)
            return
        for text in _NUMBER.split(piece.replace(FILLER, "") if self._has_filler else piece):
            if _NUMBER.fullmatch(text):
                yield Part("number", int(text) - _FIRST_NUMBER)
            elif text:
                yield Part("text", text=text)

    def _compiled(
        self, shape: tuple[tuple[str, str, int | None], ...], may_retry: bool, is_last: bool
    ) -> re.Pattern[str]:
        pieces = []
        for index, (kind, text, size) in enumerate(shape):
            if kind == "text":
                pieces.append(self._constant(text))
                continue
            may_be_empty = kind in ("working", "remaining")
            begins_a_line = index == 0 or shape[index - 1][1].endswith("\n")
            pieces.append(rf"{_IN_LINE}*+" if may_be_empty and not begins_a_line else self._space)
            if may_retry and kind in ("before", "after"):
                element = self._element(size)
                back = rf"\s*+{BACK}\s*+"
                pieces.append(f"(?:(?P<retracted_{index}>{element}){back}(?:{element}{back})*+)?+")
            pieces.append(f"(?P<{kind}_{index}>{self._slot(kind, size)})")
        if is_last:
            pieces.append(rf"{self._space}\Z")
        return re.compile("".join(pieces))

    def _constant(self, text: str) -> str:
        if not text.strip() and "\n" in text:
            return rf"{_IN_LINE}*+\n"
        return "".join(self._space + re.escape(word) for word in text.split())

    def _slot(self, kind: str, size: int | None) -> str:
        if kind == "number":
            return r"\d++"
        if kind == "applied":
            return self._transformation(size)
        if kind == "remaining":
            return rf"(?:{_IN_LINE}*+{self._transformation(size)})*+"
        if kind == "working":
            character = rf"(?:{_IN_LINE}*+(?!{THINK})\S)"
            return f"{character}*?" if size is None else f"{character}{{{size}}}"
        return self._element(size)

    def _transformation(self, size: int | None) -> str:
        """Any of them, with its arguments."""
        choices = []
        for name in sorted(self._rules.transformations, key=len, reverse=True):
            words = [re.escape(self._codec.spelling.token(name))]
            for argument in self._rules.arguments.get(name, ()):
                words.append(_any_of(argument.choices) if argument.choices else self._element(size))
            choices.append(r"\s++".join(words))
        return rf"(?:{'|'.join(choices)})(?!(?<=\w)\w)"

    def _element(self, size: int | None) -> str:
        repeats = "*+" if size is None else f"{{{max(size - 1, 0)}}}"
        characters = re.escape("".join(sorted(set("".join(self._rules.alphabet)))))
        if not self._codec.spelling.join:
            return rf"{self._atom}{self._atom}{repeats}(?![\w{characters}])"
        atom = rf"{self._atom}(?:(?={self._join})|(?![\w{characters}]))"
        return f"{atom}(?:{self._join}{atom}){repeats}"

    @cached_property
    def _atom(self) -> str:
        """In a vast alphabet, any word of its characters. The reader looks each one up."""
        alphabet = self._rules.alphabet
        if len(alphabet) <= _MOST_LISTED:
            return _any_of(alphabet)
        characters = re.escape("".join(sorted(set("".join(alphabet)))))
        return f"(?:[{characters}]{{1,{max(map(len, alphabet))}}})"

    @cached_property
    def _join(self) -> str:
        space = _IN_LINE if "\n" in self._constants else r"\s"
        mark = self._codec.spelling.join.strip()
        return f"{space}*+{re.escape(mark)}{space}*+" if mark else f"{space}++"

    @cached_property
    def _known_words(self) -> re.Pattern[str]:
        words = {*self._codec.words([4]), *self._codec.speller.tokens, *self._codec.spelling.join.split(), BACK}
        words -= {*self._rules.alphabet, UNKNOWN}
        return re.compile(rf"(?:\s|{_any_of(words)}|{self._atom}|\d)*+")


def _any_of(words: Iterable[str]) -> str:
    longest_first = sorted(words, key=lambda word: (-len(word), word))
    return f"(?:{'|'.join(map(re.escape, longest_first))})"


def _renumbered(piece: str | Slot) -> str | Slot:
    if isinstance(piece, Slot):
        return piece
    return _NUMBER.sub(lambda number: str(int(number[0]) - _FIRST_NUMBER), piece)


@lru_cache(maxsize=256)
def pattern_of(codec: Codec) -> TracePattern:
    return TracePattern(codec)
