"""Finding the steps in the outline of one output, forgiving the words between them.

output    N O Q <back> N O P [F2] <answer> O P N
outline   a a a   b    a a a  n      m     a a a
found     step 1 is tokens 4 to 7, after it took back 0 to 3; the answer is 9 to 12
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, NamedTuple, TypeAlias

from alchemy_core.api.templates import THINK
from alchemy_core.notations.layout import Layout, Slot
from alchemy_core.notations.reading.lexing import (
    ANCHOR,
    ATOM,
    MARKER,
    NAME,
    RETRACTION,
    SEPARATOR,
    UNKNOWNS,
    VALUE,
    WORD,
    Lexer,
)

Span: TypeAlias = tuple[int, int]

_ATOMS = re.compile(f"{ATOM}+")
_BROKEN = re.compile(f"[{UNKNOWNS}]+{ATOM}")
_NAMES = re.compile(f"[{NAME}{VALUE}]*")


class Item(NamedTuple):
    """One thing that the layout has. `step` goes with an element or working, and `letter` with a word."""

    kind: Literal["word", "names", "element", "working"]
    step: int = 0
    letter: str = ""

    @property
    def is_atoms(self) -> bool:
        return self.kind == "element" or self.letter == ATOM

    def ends_with(self, letter: str) -> bool:
        return bool(letter) and letter in {"names": NAME + VALUE, "element": ATOM}.get(self.kind, self.letter)


@dataclass
class Found:
    """Where the parts of one output stand. Steps that could not be read are absent."""

    elements: dict[int, Span] = field(default_factory=dict)
    retracted: dict[int, Span] = field(default_factory=dict)
    working: dict[int, Span] = field(default_factory=dict)
    answer: Span = (0, 0)
    is_cut: bool = False
    """It has just the layout's separators, so each step was looked for between its own two."""
    is_framed: bool = True
    """Each working comes after what the template has before it."""


class Plan:
    """A layout for the steps of some numbers, as the items to look for in turn.

    A plan for a trace with gaps gives words the classes that the plan for the `whole` trace gives them.
    """

    def __init__(self, layout: Layout, lexer: Lexer, steps: Sequence[int], whole: "Plan | None" = None) -> None:
        parts = [word for part in layout.parts for word in (lexer.words(part) if isinstance(part, str) else [part])]
        self.classes: dict[str, str]
        self.separator: str
        self.classes, self.separator = (whole.classes, whole.separator) if whole else _classes(parts, lexer)
        self._separator = self.classes[self.separator]
        self.items = []
        for part in parts:
            if isinstance(part, str):
                self.items.append(Item("word", letter=self.classes.get(part) or lexer.class_of(part)))
            elif part.element is not None:
                self.items.append(Item("element", steps[part.place - 1] - (part.kind == "before")))
            elif part.kind != "filler":
                self.items.append(Item("working", steps[part.place - 1]) if part.kind == "working" else Item("names"))
        self.separators = sum(item.letter == self._separator for item in self.items)
        self.markers = sum(item.letter == MARKER for item in self.items) + bool(layout.parts)
        self.runs = sum(item.is_atoms for item in self.items)
        """How many runs of atoms a trace has at most, outside its working and its retries."""
        self.sized = [
            place
            for place, (item, following) in enumerate(zip(self.items, [*self.items[1:], Item("names")], strict=False))
            if item.kind == "working"
            or (item.kind == "element" and (following.is_atoms or following.kind == "working"))
        ]
        """The places of items whose end nothing marks, so that their true sizes must be known."""

    def locate(self, outline: str, sizes: Sequence[int]) -> Found:
        """`sizes` are the true token counts of the items in `sized`."""
        marker = outline.rfind(MARKER)
        end = len(outline) if marker < 0 else marker
        separators = [place for place, letter in enumerate(outline[:end]) if letter == self._separator]
        found = Found(is_cut=len(separators) == self.separators)
        if not outline[marker + 1 :].strip(ATOM):
            found.answer = marker + 1, len(outline)
        limits = iter([*separators, end] if found.is_cut else [end])
        size_of = dict(zip(self.sized, sizes, strict=True))
        cursor, limit = 0, next(limits)
        for place, item in enumerate(self.items):
            if item.letter == self._separator and found.is_cut:
                cursor, limit = limit + 1, next(limits)
            elif item.kind == "element":
                cursor = _read_element(found, item.step, outline, (cursor, limit), size_of.get(place))
            elif item.kind == "working":
                following = self.items[place + 1] if place + 1 < len(self.items) else None
                stop = _working_end(outline, (cursor, limit), size_of[place], following, found.is_cut)
                if place and stop > cursor:
                    found.is_framed &= self.items[place - 1].ends_with(outline[max(0, cursor - 1) : cursor])
                found.working[item.step], cursor = (cursor, stop), stop
            else:
                cursor = _skip(item, outline, (cursor, limit))
        return found


def _classes(parts: Sequence[str | Slot], lexer: Lexer) -> tuple[dict[str, str], str]:
    """The classes of a layout's words, and the word that separates its steps."""
    words = Counter(part for part in parts if isinstance(part, str) and lexer.class_of(part) != ATOM)
    classes = {word: WORD for word in words if lexer.class_of(word) in UNKNOWNS}
    for part, following in pairwise(parts):
        if not isinstance(part, str) and part.kind == "working" and following in classes:
            classes[str(following)] = ANCHOR
    separator = THINK if THINK in words or not words else words.most_common(1)[0][0]
    classes[separator] = MARKER if lexer.class_of(separator) == MARKER else SEPARATOR
    return classes, separator


def _read_element(found: Found, step: int, outline: str, within: Span, size: int | None) -> int:
    """Note the next run of atoms or, if that is taken back, the one that stands. Returns where it ends."""
    cursor, limit = within
    is_new = step > 0 and step not in found.elements
    while match := _ATOMS.search(outline, cursor, limit):
        start, cursor = match.start(), min(match.end(), match.start() + (size or len(outline)))
        if outline[cursor : cursor + 1] != RETRACTION:
            is_broken = found.is_cut and _BROKEN.match(outline, cursor, limit)  # by a foreign token inside it
            if is_new and not is_broken:
                found.elements[step] = start, cursor
            return cursor
        if is_new:
            found.retracted.setdefault(step, (start, cursor))
    return limit


def _working_end(outline: str, within: Span, size: int, following: Item | None, is_cut: bool) -> int:
    """After as many tokens as the true working has, unless the word that must follow it stands elsewhere."""
    cursor, limit = within
    expected = min(cursor + size, limit)
    if following is None or (following.letter == SEPARATOR and is_cut):
        return limit
    if following.kind != "word" or following.letter == ATOM or outline[expected : expected + 1] == following.letter:
        return expected
    anchor = (outline.rfind if is_cut else outline.find)(following.letter, cursor, limit)
    return expected if anchor < 0 else anchor


def _skip(item: Item, outline: str, within: Span) -> int:
    """Pass over a word or over transformations, where the output has them."""
    cursor, limit = within
    if item.kind == "names":
        names = _NAMES.match(outline, cursor, limit)
        return names.end() if names else cursor
    if item.letter == ATOM:
        atom = outline.find(ATOM, cursor, limit)
        return limit if atom < 0 else atom + 1
    return cursor + 1 if cursor < limit and outline[cursor] == item.letter else cursor
