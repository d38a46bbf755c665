"""Where the steps of chains stand in whole outputs."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from alchemy_core.evaluate.judging.chain_solutions import ChainSolution
from alchemy_core.evaluate.scores.outputs.alignment import Span
from alchemy_core.records import StepLocations, TraceReader
from alchemy_core.utils.arrays import columns, rows
from alchemy_core.utils.arrays.rows import Mask, Numbers


@dataclass(frozen=True)
class OutputLayout:
    """The places of an output's parts. Each mapping goes by the number of a step."""

    reasoning_start: int
    """It is the output's end if there is no reasoning."""
    elements: dict[int, Span]
    working: dict[int, Span]
    step_ends: list[int]
    """A step that is left out ends where the one before it does."""


class LayoutFinder:
    """Finds the layouts of outputs for one solution, whose template shows the steps of these numbers."""

    def __init__(self, solution: ChainSolution, numbers: Sequence[int]) -> None:
        self._solution = solution
        self._numbers = numbers
        self._layout = solution.codec.layout(solution.trace.depth)
        self._separator = self._find_separator()
        self._blanks = self._find_blanks()
        self._by_shape: dict[Hashable, OutputLayout] = {}

    def find(self, picked: Numbers, texts: Sequence[str], reasonings: pa.Array, has_gaps: Mask) -> list[OutputLayout]:
        """The layouts of outputs that are in form, for these rows of the solution.

        Outputs that differ only in their atoms and names have one shape, and only the first of each is read.
        """
        trace = self._solution.trace.pick(picked)
        lengths = np.stack([rows.lengths(state) for state in trace.states], axis=1).tolist()
        shapes = list(map(self._shape, texts, lengths, has_gaps.tolist()))

        first_rows = {shape: row for row, shape in enumerate(shapes) if shape not in self._by_shape}
        if first_rows:
            unread = np.array(sorted(first_rows.values()))
            its_reasonings = columns.take(reasonings, unread).to_pylist()
            all_locations: Sequence[StepLocations | None] = [None] * len(unread)
            if len(self._numbers) > 1 or "working" in self._layout.kinds:
                all_locations = list(TraceReader(self._solution.codec).locate_steps(trace.pick(unread), its_reasonings))
            for row, reasoning, locations in zip(unread.tolist(), its_reasonings, all_locations, strict=True):
                self._by_shape[shapes[row]] = self._lay_out(texts[row], reasoning, locations)
        return [self._by_shape[shape] for shape in shapes]

    def _shape(self, text: str, true_lengths: list[int], has_gaps: bool) -> Hashable:
        """All that decides where the parts stand. After a gap, only the true steps tell which one is shown."""
        if has_gaps or self._blanks is None:
            return object()
        return text.translate(self._blanks), *true_lengths

    def _find_blanks(self) -> dict[int, str] | None:
        """A table that blanks out atoms and names. None if that could hide a word of the template, or working."""
        codec = self._solution.codec
        names = "".join(codec.speller.tokens)
        characters = {*"".join(codec.rules.alphabet), *filter(str.isalnum, names)}
        constants = " ".join([*self._layout.constants, codec.spelling.join, codec.spelling.output]).split()
        if "working" in self._layout.kinds or any(characters.issuperset(word) for word in constants):
            return None
        return dict.fromkeys(map(ord, characters), "\0")

    def _lay_out(self, text: str, reasoning: str, locations: StepLocations | None) -> OutputLayout:
        opening = self._solution.form.text_before("reasoning").strip()
        start = max(0, text.find(reasoning, place_after(opening, text)))
        stop = start + len(reasoning)
        elements = _moved(locations.elements, start) if locations else {}
        working = _moved(locations.working, start) if locations else {}

        ends = []
        end = 0
        for number in self._numbers[:-1]:
            slot_ends = [spans[number][1] for spans in (elements, working) if number in spans]
            if slot_ends:
                end = self._end_of_step(text, max(end, *slot_ends), stop)
            ends.append(end)
        return OutputLayout(start if reasoning else len(text), elements, working, [*ends, len(text)])

    def _end_of_step(self, text: str, last_slot_end: int, reasoning_end: int) -> int:
        """A sign such as `<think>` or `;` closes its step, and a word such as `Then` opens the next."""
        found = text.find(self._separator, last_slot_end, reasoning_end)
        if found < 0:
            return max(last_slot_end, reasoning_end)
        return found if self._separator.isalpha() else found + len(self._separator)

    def _find_separator(self) -> str:
        """What parts two steps: a line break, or the first word that stands free between them. It may be nothing."""
        parts = self._layout.parts
        later_slots = [index for index, part in enumerate(parts) if not isinstance(part, str) and part.place > 1]
        between = parts[later_slots[0] - 1] if later_slots else self._solution.codec.spelling.separator
        if not isinstance(between, str):
            return ""
        if "\n" in between:
            return "\n"

        _, _, free = between.partition(" ")
        words = [word for word in free.split() if not any(map(str.isdigit, word))]
        return words[0] if words else ""


def place_after(opening: str, text: str) -> int:
    """The place after the words with which the notation opens a part of an output."""
    return text.index(opening) + len(opening) if opening in text else 0


def _moved(spans: dict[int, Span], distance: int) -> dict[int, Span]:
    return {step: (start + distance, stop + distance) for step, (start, stop) in spans.items()}
