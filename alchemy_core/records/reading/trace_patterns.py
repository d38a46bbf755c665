"""The pattern of a template, which finds the slots of the steps in one output's reasoning.

The template's layout is cut into one line for each step, and the lines are matched in turn:

    layout     {after} {remaining} <think>  |  {after} {remaining}
    reasoning  N O P   [F2] [F3]   <think>  |  O P N   [F3]

No line is tried more than a few times, so the time is linear in the length of the text.
"""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from alchemy_core.errors import SpecError
from alchemy_core.plugin import BACK, FILLER
from alchemy_core.records.reading.line_regexes import LinePart, LineRegexes
from alchemy_core.records.text.codec import Codec
from alchemy_core.records.text.layout import Slot, compile_layout, shows_numbers

Span: TypeAlias = tuple[int, int]
SlotSpans: TypeAlias = dict[tuple[str, int], Span]
"""Where each slot stands in a text, by its kind and place. What a retry took back has the kind `retracted`."""

# To see where a template writes the numbers of its steps, they are raised by so much that nothing else looks alike.
_NUMBER_OFFSET = 70_000_000
_RAISED_NUMBER = re.compile(r"(7000\d{4})")


class _Sizing(Enum):
    """Which slots of a line must be as long as the true ones."""

    NONE = auto()
    ELEMENTS = auto()
    ALL = auto()


# A reading goes through all lines, and takes for each the first of its sizings that matches.
_PLAIN_READINGS = [(_Sizing.NONE,), (_Sizing.ALL,)]
"""An element ends with its atoms. Only where nothing marks that, as between two elements, must the size tell."""
_READINGS_WITH_WORKING = [(_Sizing.ALL, _Sizing.ELEMENTS, _Sizing.NONE), (_Sizing.NONE,)]
"""Working may be any text, so its last words could pass for atoms of the next element. True sizes come first."""


class TrueSizes(NamedTuple):
    """How long the true elements and working of one record are, by step."""

    atoms: Sequence[int]
    working: Sequence[int]
    """In characters, without white space."""


class PatternMatch(NamedTuple):
    """How a reasoning matches a template."""

    step_count: int
    """How many steps it shows, counting the last one, which leads to the answer."""
    spans: SlotSpans


class _Line(NamedTuple):
    """The slots of one step, with the text after each. The first line has the text before any slot."""

    parts: tuple[LinePart, ...]
    form: tuple[LinePart, ...]
    """The same without their places, so that the lines of all steps can share one expression."""


class TracePattern:
    """The pattern of one codec's reasoning, for any number of steps."""

    def __init__(self, codec: Codec) -> None:
        self._codec = codec
        self._rules = codec.rules
        self._regexes = LineRegexes(codec)
        self._lines_by_count: dict[int, list[_Line]] = {}

    def find(self, text: str, depth: int, sizes: TrueSizes) -> PatternMatch | None:
        """Match a reasoning as a whole trace, or else as one that leaves steps out. None if it is not in form."""
        shorter_counts = []
        for sizings in self._readings(depth):
            spans, matched_lines = self._match(text, depth, sizes, sizings)
            if spans is not None:
                return PatternMatch(depth, spans)
            # A shorter trace agrees with the whole one up to its last lines.
            shorter_counts += [matched_lines + 1, matched_lines]

        for count in dict.fromkeys(shorter_counts):
            if not (0 < count < depth and self._can_write(count)):
                continue
            for sizings in self._readings(count):
                spans, _ = self._match(text, count, sizes, sizings)
                if spans is not None:
                    return PatternMatch(count, spans)
        return None

    def has_foreign_words(self, text: str) -> bool:
        """Whether a text holds anything but atoms, transformations, markers, numbers and the template's words."""
        return not self._regexes.known_words.fullmatch(text)

    def _readings(self, count: int) -> Sequence[Sequence[_Sizing]]:
        return _READINGS_WITH_WORKING if "working" in self._codec.layout(count).kinds else _PLAIN_READINGS

    def _can_write(self, count: int) -> bool:
        """Whether the template can write so many steps. A plugin's may be made for whole traces only."""
        try:
            self._lines(count)
        except (SpecError, ValueError):
            return False
        return True

    def _match(
        self, text: str, count: int, sizes: TrueSizes, sizings: Sequence[_Sizing]
    ) -> tuple[SlotSpans | None, int]:
        """The spans of the slots of `count` steps, or None if a line does not match; and how many lines did."""
        lines = self._lines(count)
        may_retry = BACK in text and BACK not in self._rules.alphabet
        spans: SlotSpans = {}
        cursor = 0
        for number, line in enumerate(lines):
            is_last = line is lines[-1]
            for sizing in sizings:
                regex = self._regexes.for_line(line.form, _required_sizes(line, sizes, sizing), may_retry, is_last)
                match = regex.match(text, cursor)
                if match:
                    break
            else:
                return None, number

            for name, matched in match.groupdict().items():
                if matched is not None:
                    kind, index = name.split("_")
                    spans.setdefault((kind, line.parts[int(index)].place), match.span(name))
            cursor = match.end()
        return spans, len(lines)

    def _lines(self, count: int) -> list[_Line]:
        if count not in self._lines_by_count:
            self._lines_by_count[count] = list(map(_as_line, self._cut_into_lines(count)))
        return self._lines_by_count[count]

    def _cut_into_lines(self, count: int) -> list[list[LinePart]]:
        """The parts of the layout of `count` steps. A new line begins wherever a slot is of another step."""
        lines: list[list[LinePart]] = [[]]
        place = 0
        for layout_part in self._layout_with_raised_numbers(count):
            for part in self._line_parts(layout_part):
                if part.kind not in ("text", "number") and part.place != place:
                    lines.append([])
                    place = part.place
                lines[-1].append(part)
        return lines

    def _layout_with_raised_numbers(self, count: int) -> tuple[str | Slot, ...]:
        """The parts of a layout, with the numbers of its steps raised. One that calculates with them stays as it is."""
        plain = self._codec.layout(count).parts
        if not shows_numbers(self._rules, count):
            return plain

        raised = compile_layout(self._rules, range(_NUMBER_OFFSET + 1, _NUMBER_OFFSET + count + 1)).parts
        only_writes_them = tuple(map(_with_lowered_numbers, raised)) == plain
        return raised if only_writes_them else plain

    def _line_parts(self, layout_part: str | Slot) -> Iterator[LinePart]:
        """A part of a layout as parts of a line: without filler, and with raised numbers cut out of the text."""
        if isinstance(layout_part, Slot):
            if layout_part.kind != "filler":
                yield LinePart(layout_part.kind, layout_part.place)
            return

        constant = layout_part.replace(FILLER, "") if self._regexes.has_filler else layout_part
        for text in _RAISED_NUMBER.split(constant):
            if _RAISED_NUMBER.fullmatch(text):
                yield LinePart("number", int(text) - _NUMBER_OFFSET)
            elif text:
                yield LinePart("text", text=text)


@lru_cache(maxsize=256)
def pattern_of(codec: Codec) -> TracePattern:
    """The one pattern of a codec, which keeps its compiled expressions."""
    return TracePattern(codec)


def _as_line(parts: list[LinePart]) -> _Line:
    return _Line(tuple(parts), form=tuple(part._replace(place=0) for part in parts))


def _required_sizes(line: _Line, sizes: TrueSizes, sizing: _Sizing) -> tuple[int | None, ...]:
    """How long each part of a line must be, with None for any length."""
    if sizing is _Sizing.NONE:
        return (None,) * len(line.parts)
    return tuple(_required_size(part, sizes, sizing) for part in line.parts)


def _required_size(part: LinePart, sizes: TrueSizes, sizing: _Sizing) -> int | None:
    if part.kind == "working":
        return sizes.working[part.place] if sizing is _Sizing.ALL else None
    if part.kind == "after":
        return sizes.atoms[part.place]
    if part.kind == "before":
        return sizes.atoms[part.place - 1]
    return sizes.atoms[0]  # a second element among the arguments is as long as the input


def _with_lowered_numbers(part: str | Slot) -> str | Slot:
    if isinstance(part, Slot):
        return part
    return _RAISED_NUMBER.sub(lambda number: str(int(number[0]) - _NUMBER_OFFSET), part)
