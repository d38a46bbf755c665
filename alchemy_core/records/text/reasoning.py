"""Writing a narration's reasoning by its template: once for a whole batch if it can, or else for each record."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from alchemy_core.records.chains.narration import Narration
from alchemy_core.records.text.layout import SLOT_KINDS, Layout, compile_layout, shows_numbers, with_separators
from alchemy_core.records.text.placeholders import USE_PER_RECORD, run_pure_template, run_template
from alchemy_core.records.text.slots import SlotFiller, real_steps
from alchemy_core.records.text.speller import Speller
from alchemy_core.spec import Rules
from alchemy_core.utils.arrays import render, rows
from alchemy_core.utils.arrays.render import Field, Piece
from alchemy_core.utils.arrays.rows import Picked
from alchemy_core.utils.wording import quote

_UNKNOWN_LAYOUT = Layout(())


class WrittenReasoning(NamedTuple):
    """The reasoning of those records of a narration that have one shape."""

    places: Picked
    field: Field
    """Empty if these records have no reasoning."""
    filler: SlotFiller
    """It holds the narration of these records, and the elements that were spelled for them."""


class ReasoningWriter:
    """Writes the field `reasoning` by one template. A fault of the template is reported at its line of the spec."""

    def __init__(self, speller: Speller, rules: Rules) -> None:
        self._speller = speller
        self._rules = rules
        self._template = rules.template
        self._layouts: dict[int, Layout] = {}

    def layout(self, count: int) -> Layout:
        """The layout for records that show `count` steps. It is empty for a template that runs for each record."""
        if self._template.per_record:
            return _UNKNOWN_LAYOUT

        if count not in self._layouts:
            with self._blaming_template():
                self._layouts[count] = compile_layout(self._rules, range(1, count + 1))
        return self._layouts[count]

    def write(self, narration: Narration) -> Iterator[WrittenReasoning]:
        """The reasoning of all records, in groups of one shape."""
        if self._must_run_per_record(narration):
            return self._write_per_record(narration)
        return self._write_by_layout(narration)

    def check_template(self, narration: Narration) -> None:
        """Refuse a plugin's template that is random, or that writes other text for real atoms than for placeholders."""
        if self._template.is_pattern:
            return

        # Any other template was seen not to be random when its layout was compiled.
        run = run_pure_template if self._template.per_record else run_template
        with self._blaming_template():
            all_steps = real_steps(self._speller, narration, set(SLOT_KINDS))
            real_texts = [with_separators(self._rules, run(self._template, steps)) for steps in all_steps]

            for written in self.write(narration):
                expected = np.array(real_texts, object)[written.places]
                for text, real_text in zip(render.texts(written.field, len(expected)), expected, strict=True):
                    if text != real_text:
                        raise ValueError(
                            f"treats a placeholder as text: it writes {quote(text)}, but on real atoms "
                            f"{quote(real_text)}; {USE_PER_RECORD}{self._template.definition_line}"
                        )

    def _must_run_per_record(self, narration: Narration) -> bool:
        """Whether no layout can serve many records: working is text, and gaps give each its own step numbers."""
        if self._template.per_record or "working" in self.layout(narration.depth).kinds:
            return True
        if narration.hidden is None:
            return False
        return bool(narration.retracted) or shows_numbers(self._rules, narration.depth)

    def _write_by_layout(self, narration: Narration) -> Iterator[WrittenReasoning]:
        """One group for each number of steps that are left out."""
        gap_counts = np.zeros(1, np.int64) if narration.hidden is None else narration.hidden.sum(axis=1)
        for gaps, picked in rows.groups(gap_counts):
            filler = SlotFiller(self._speller, narration.pick(picked))
            yield WrittenReasoning(picked, filler.fill(self.layout(narration.depth - gaps)), filler)

    def _write_per_record(self, narration: Narration) -> Iterator[WrittenReasoning]:
        """One group for the records that get some text, and one for those that get none."""
        kinds = set(SLOT_KINDS) if self._template.per_record else self.layout(narration.depth).kinds
        with self._blaming_template():
            all_steps = real_steps(self._speller, narration, kinds)
            texts = [with_separators(self._rules, run_template(self._template, steps)) for steps in all_steps]

        for has_text, picked in rows.groups(np.array([bool(text) for text in texts], np.int8)):
            field: Field = ()
            if has_text:
                field = (Piece.from_texts(np.array(texts, object)[picked].tolist()),)
            yield WrittenReasoning(picked, field, SlotFiller(self._speller, narration.pick(picked)))

    @contextmanager
    def _blaming_template(self) -> Iterator[None]:
        """Turn the ValueError of a wrong template into an error of the spec."""
        try:
            yield
        except ValueError as error:
            engine = self._speller.engine
            origin = engine.spec.registry.origins.get(self._template)
            name = f"{self._template.name} of {origin.plugin}" if origin else self._template.name
            raise engine.spec.error(engine.split, ("template",), f"the template {name} {error}") from None
