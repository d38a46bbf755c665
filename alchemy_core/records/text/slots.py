"""The text of a narration's steps: in the slots of a layout for a whole batch, or as `Step`s for each record."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from alchemy_core.plugin import Step
from alchemy_core.records.chains.narration import Narration
from alchemy_core.records.text.layout import Layout, Slot, SlotKind
from alchemy_core.records.text.speller import Speller
from alchemy_core.utils.arrays import render, rows
from alchemy_core.utils.arrays.render import Field, Piece
from alchemy_core.utils.arrays.rows import PAD, Rows


class SlotFiller:
    """Fills in the slots of a layout, for records that show equally many steps."""

    def __init__(self, speller: Speller, narration: Narration) -> None:
        self._speller = speller
        self.narration = narration
        self._pieces: dict[int, Piece] = {}

    def fill(self, layout: Layout) -> Field:
        """The reasoning of all records."""
        untold_retries = dict(self.narration.retracted)  # a retry is told where its element first stands
        parts: list[str | Piece] = []
        for part in layout.parts:
            if isinstance(part, str):
                parts.append(part)
            elif part.element and part.element in untold_retries:
                retracted = untold_retries.pop(part.element)
                parts += self._speller.corrected(retracted, self._elements_in(part))
            else:
                parts.append(self._text_in(part))
        return tuple(parts)

    def element(self, elements: Rows) -> Piece:
        """The text of these elements. The same rows give the same piece, which is then spelled only once."""
        if id(elements) not in self._pieces:
            self._pieces[id(elements)] = self._speller.element(elements)
        return self._pieces[id(elements)]

    def _text_in(self, slot: Slot) -> str | Piece:
        if slot.kind == "filler":
            return self._speller.filler(self._elements_in(slot))
        if slot.kind == "applied":
            return self._speller.chain(self._applied_at(slot.place))
        if slot.kind == "remaining":
            return self._speller.chain(self._remaining_after(slot.place))
        return self.element(self._elements_in(slot))

    def _elements_in(self, slot: Slot) -> Rows:
        steps_back = 1 if slot.kind == "before" else 0
        if self._shown_steps is None:
            return self.narration.elements[slot.place - steps_back]

        steps = self._shown_steps[:, slot.place - 1] - steps_back
        return self._stacked_elements[steps, np.arange(len(steps))]

    def _applied_at(self, place: int) -> Rows:
        """The words of the transformation of a shown step."""
        if self._shown_steps is None:
            return self._step_words[:, place - 1 : place]

        records = np.arange(len(self.narration))[:, None]
        steps = self._shown_steps[:, place - 1, None]
        return self._step_words[records, steps - 1]

    def _remaining_after(self, place: int) -> Rows:
        """The words of the transformations after a shown step, whether or not their own steps are shown."""
        if self._shown_steps is None:
            return self._step_words[:, place:]

        depth = self.narration.depth
        records = np.arange(len(self.narration))[:, None]
        later = self._shown_steps[:, place - 1, None] + np.arange(depth - place)  # counted from 0
        words = self._step_words[records, later.clip(max=depth - 1)]
        return np.where(later[:, :, None] < depth, words, PAD)

    @cached_property
    def _step_words(self) -> Rows:
        """The words of each transformation and its arguments: (records, depth, words)."""
        return self._speller.steps(self.narration.problems)

    @cached_property
    def _shown_steps(self) -> Rows | None:
        """The numbers of the steps that are shown, as (records, places). None if all are."""
        hidden = self.narration.hidden
        if hidden is None or not hidden.any():
            return None
        _, columns = np.nonzero(~hidden[:, 1:])
        return columns.reshape(len(hidden), -1) + 1

    @cached_property
    def _stacked_elements(self) -> Rows:
        """The elements of all steps: (depth + 1, records, length)."""
        width = max(elements.shape[1] for elements in self.narration.elements)
        return np.stack([rows.widened(elements, width) for elements in self.narration.elements])


def real_steps(speller: Speller, narration: Narration, kinds: set[SlotKind]) -> Iterator[list[Step]]:
    """For each record, its shown steps with real text. Fields that are costly, and not among `kinds`, stay empty."""
    count = len(narration)
    depth = narration.depth
    blank = [""] * count

    def texts(*field: str | Piece) -> list[str]:
        return render.texts(field, count)

    # Each of these lists goes by step, and then by record.
    step_words = speller.steps(narration.problems)
    applied = [texts(speller.chain(step_words[:, step : step + 1])) for step in range(depth)]
    working = [blank if lines is None else lines for lines in narration.working]
    fillers = [texts(speller.filler(elements)) if "filler" in kinds else blank for elements in narration.elements]
    plain_elements = [texts(speller.element(elements)) for elements in narration.elements]

    # A retry is told where its element first stands.
    after = list(plain_elements)
    for step, retracted in narration.retracted.items():
        after[step] = texts(*speller.corrected(retracted, narration.elements[step]))
    before = plain_elements if "after" in kinds else after

    hidden = np.zeros((count, depth + 1), bool) if narration.hidden is None else narration.hidden
    applied_by_record = zip(*applied, strict=True)
    for row, (names, is_hidden) in enumerate(zip(applied_by_record, hidden.tolist(), strict=True)):
        yield [
            Step(
                number=step,
                applied=names[step - 1],
                remaining=" ".join(names[step:]) if "remaining" in kinds else "",
                before=before[step - 1][row],
                after=after[step][row],
                filler=fillers[step][row],
                working=working[step][row],
            )
            for step in range(1, depth + 1)
            if not is_hidden[step]
        ]
