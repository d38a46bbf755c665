"""Writing a narration's reasoning by its template: once for a whole batch if it can, or else for each record."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from alchemy_core.plugin import Step
from alchemy_core.records.chains.narration import Narration
from alchemy_core.records.text.layout import Kind, Layout, Slot
from alchemy_core.records.text.speller import Speller
from alchemy_core.utils.arrays import render, rows
from alchemy_core.utils.arrays.render import Field, Piece
from alchemy_core.utils.arrays.rows import PAD, Numbers, Rows


class Filling:
    """The text of every slot, for records that show equally many steps."""

    def __init__(self, speller: Speller, narration: Narration) -> None:
        self._speller = speller
        self.narration = narration
        self._pieces: dict[int, Piece] = {}

    def field(self, layout: Layout) -> Field:
        parts: list[str | Piece] = []
        told = set()  # a retry is told where its element first stands
        for part in layout.parts:
            if isinstance(part, str):
                parts.append(part)
            elif part.element and part.element in self.narration.retracted and part.element not in told:
                parts += self._speller.corrected(self.narration.retracted[part.element], self._elements(part))
                told.add(part.element)
            else:
                parts.append(self._text(part))
        return tuple(parts)

    def element(self, elements: Rows) -> Piece:
        """The same rows give the same piece, which is then spelled only once."""
        if id(elements) not in self._pieces:
            self._pieces[id(elements)] = self._speller.element(elements)
        return self._pieces[id(elements)]

    def _text(self, slot: Slot) -> str | Piece:
        if slot.kind == "filler":
            return self._speller.filler(self._elements(slot))
        if slot.element is not None:
            return self.element(self._elements(slot))
        if self._shown is None:
            span = slice(slot.place - 1, slot.place) if slot.kind == "applied" else slice(slot.place, None)
            return self._speller.chain(self.steps[:, span])
        numbers = self._shown[:, slot.place - 1, None]
        if slot.kind == "applied":
            return self._speller.chain(self.steps[self._records[:, None], numbers - 1])
        later = numbers + np.arange(self.narration.depth - slot.place)
        steps = self.steps[self._records[:, None], later.clip(max=self.narration.depth - 1)]
        return self._speller.chain(np.where(later[:, :, None] < self.narration.depth, steps, PAD))

    def _elements(self, slot: Slot) -> Rows:
        back = int(slot.kind == "before")
        if self._shown is None:
            return self.narration.elements[slot.place - back]
        return self._stacked[self._shown[:, slot.place - 1] - back, self._records]

    @cached_property
    def steps(self) -> Rows:
        return self._speller.steps(self.narration.problems)

    @cached_property
    def _shown(self) -> Rows | None:
        """(records, places): the numbers of the steps that are shown, unless all are."""
        hidden = self.narration.hidden
        if hidden is None or not hidden.any():
            return None
        return np.nonzero(~hidden[:, 1:])[1].reshape(len(hidden), -1) + 1

    @cached_property
    def _records(self) -> Numbers:
        return np.arange(len(self.narration))

    @cached_property
    def _stacked(self) -> Rows:
        """(depth + 1, records, length)"""
        width = max(elements.shape[1] for elements in self.narration.elements)
        return np.stack([rows.widened(elements, width) for elements in self.narration.elements])


def real_steps(speller: Speller, narration: Narration, kinds: set[Kind]) -> Iterator[list[Step]]:
    """For each record, its shown steps with real text. Fields that are costly, and not among `kinds`, stay empty."""
    count = len(narration)
    depth = narration.depth

    def texts(*field: str | Piece) -> list[str]:
        return render.texts(field, count)

    steps = speller.steps(narration.problems)
    applied = zip(*(texts(speller.chain(steps[:, step : step + 1])) for step in range(depth)), strict=True)
    plain = [texts(speller.element(elements)) for elements in narration.elements]
    told = list(plain)
    for step, retracted in narration.retracted.items():
        told[step] = texts(*speller.corrected(retracted, narration.elements[step]))
    before = plain if "after" in kinds else told
    blank = [""] * count
    fillers = [texts(speller.filler(elements)) if "filler" in kinds else blank for elements in narration.elements]
    working = [blank if lines is None else lines for lines in narration.working]
    hidden = np.zeros((count, depth + 1), bool) if narration.hidden is None else narration.hidden
    for row, (names, is_hidden) in enumerate(zip(applied, hidden.tolist(), strict=True)):
        yield [
            Step(
                number=step,
                applied=names[step - 1],
                remaining=" ".join(names[step:]) if "remaining" in kinds else "",
                before=before[step - 1][row],
                after=told[step][row],
                filler=fillers[step][row],
                working=working[step][row],
            )
            for step in range(1, depth + 1)
            if not is_hidden[step]
        ]
