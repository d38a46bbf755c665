"""A codec writes problems and narrations as the seven fields of records, under one set of rules."""

import string
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from alchemy_core.plugin import ANSWER, BACK, MARKERS, THINK, definition_line
from alchemy_core.records.chains.engine import Engine
from alchemy_core.records.chains.narration import Effects, Narration, effects_of
from alchemy_core.records.chains.problems import Problems, Trace
from alchemy_core.records.text import placeholders
from alchemy_core.records.text.explanations import rules_in_prompts
from alchemy_core.records.text.layout import KINDS, Layout, compile_layout, separated, shows_numbers
from alchemy_core.records.text.reasoning import Filling, real_steps
from alchemy_core.records.text.speller import DEFINITION_MARKS, Speller
from alchemy_core.spec import FIELDS, Rules, Spelling
from alchemy_core.utils.arrays import render, rows
from alchemy_core.utils.arrays.render import Field, Fields, Piece
from alchemy_core.utils.arrays.rows import Picked
from alchemy_core.utils.wording import quote

if TYPE_CHECKING:
    import pyarrow as pa


class Codec:
    """`rules` are the engine's, or differ from them in their template and edits alone.

    The notation spells `input`, `output` and `reasoning`. The other fields always have the published spelling.
    """

    def __init__(self, engine: Engine, rules: Rules | None = None) -> None:
        self.engine = engine
        self.rules = rules or engine.rules
        self.spelling = self.rules.spelling
        self.published = Speller(engine, Spelling())
        self.speller = self.published if self.spelling.is_published else Speller(engine, self.spelling)
        self._layouts: dict[int, Layout] = {}
        if self.rules.definitions:
            self._refuse_atoms("definitions", DEFINITION_MARKS)

    def layout(self, count: int) -> Layout:
        """The reasoning of records that show `count` steps. A template for each record has none that is known."""
        if count not in self._layouts:
            with self._template_faults():
                self._layouts[count] = (
                    Layout(()) if self.rules.template.per_record else compile_layout(self.rules, range(1, count + 1))
                )
        return self._layouts[count]

    def shown(self, depth: int) -> list[int]:
        """The steps whose elements the reasoning shows, and which edits can therefore change."""
        return list(range(1, depth)) if self.rules.template.per_record else self.layout(depth).elements

    def effects(self, trace: Trace) -> Effects:
        """What the edits may do to records of this depth."""
        edits = self.rules.edits
        if edits is None:
            return Effects()
        return effects_of(self.engine, edits, {step: trace.states[step] for step in self.shown(trace.depth)})

    def has_gaps(self, trace: Trace) -> bool:
        """Whether records of this depth may themselves leave steps out."""
        return self.effects(trace).leaves_gaps

    def words(self, depths: Sequence[int]) -> set[str]:
        """The words that the rules alone put in records of these depths, as the published notation spells them."""
        rules = self.rules
        words = {*rules.alphabet, *self.published.tokens, *MARKERS}
        words.update(
            word for arguments in rules.arguments.values() for argument in arguments for word in argument.choices or ()
        )
        words.update([BACK] if rules.edits else [], DEFINITION_MARKS if rules.definitions else [])
        for depth in depths if len(depths) <= 256 else (*depths[:8], depths[-1]):
            words.update(word for part in self.layout(depth).parts if isinstance(part, str) for word in part.split())
        return words

    def has_fixed_words(self, depth: int) -> bool:
        """Whether `words` has all of them. Otherwise only records can tell."""
        layout = self.layout(depth)
        is_open = self.rules.template.per_record or self.rules.definitions or self.rules.edits
        return not (is_open or layout.touching or "working" in layout.kinds)

    def write(self, narration: Narration, asked: Problems | None = None) -> Iterator[tuple[Picked, Fields]]:
        """Records in groups of one shape. `asked` are their problems, where the narration tells of others."""
        if narration.retracted:
            self._refuse_atoms("edits", [BACK])
        for picked, filling, reasoning in self._reasonings(narration):
            told = narration.pick(picked) if filling is None else filling.narration
            filling = filling or Filling(self.speller, told)
            yield picked, self._fields(told.problems if asked is None else asked.pick(picked), filling, reasoning)

    def table(self, narration: Narration, names: Sequence[str] = FIELDS) -> "pa.Table":
        """Some fields of these records, as string columns."""
        from alchemy_core.utils.arrays.columns import to_table  # pyarrow is slow to import

        return to_table(len(narration), list(self.write(narration)), names)

    def prompt(self, problems: Problems, *, thinks: bool) -> Field:
        """The field `input` alone."""
        chain = self._chain(self.speller, problems)
        return self._input(problems, self.speller.element(problems.elements), chain, thinks)

    def check_template(self, narration: Narration) -> None:
        """Hold a plugin's template to what it writes when it is given real text."""
        template = self.rules.template
        if template.is_pattern:
            return
        with self._template_faults():
            real = [
                separated(self.rules, placeholders.run_guarded(template, steps))
                for steps in real_steps(self.speller, narration, set(KINDS))
            ]
            for picked, fields in self.write(narration):
                expected = np.array(real, object)[picked]
                for ours, theirs in zip(render.texts(fields["reasoning"], len(expected)), expected, strict=True):
                    if ours != theirs:
                        raise ValueError(
                            f"treats a placeholder as text: it writes {quote(ours)}, but on real atoms "
                            f"{quote(theirs)}; {placeholders.PER_RECORD}{definition_line(template)}"
                        )

    def _reasonings(self, narration: Narration) -> Iterator[tuple[Picked, Filling | None, Field]]:
        if self._goes_by_record(narration):
            kinds = set(KINDS) if self.rules.template.per_record else self.layout(narration.depth).kinds
            with self._template_faults():
                texts = [
                    separated(self.rules, placeholders.run(self.rules.template, steps))
                    for steps in real_steps(self.speller, narration, kinds)
                ]
            for has_text, picked in rows.groups(np.array([bool(text) for text in texts], np.int8)):
                yield picked, None, (Piece.of(np.array(texts, object)[picked].tolist()),) if has_text else ()
            return
        left_out = np.zeros(1, np.int64) if narration.hidden is None else narration.hidden.sum(axis=1)
        for count, picked in rows.groups(left_out):
            filling = Filling(self.speller, narration.pick(picked))
            yield picked, filling, filling.field(self.layout(narration.depth - count))

    def _goes_by_record(self, narration: Narration) -> bool:
        """Whether no layout can serve many records: working is text, and gaps give each its own step numbers."""
        if self.rules.template.per_record or "working" in self.layout(narration.depth).kinds:
            return True
        return narration.hidden is not None and (
            bool(narration.retracted) or shows_numbers(self.rules, narration.depth)
        )

    def _fields(self, problems: Problems, filling: Filling, reasoning: Field) -> Fields:
        element = filling.element(problems.elements)
        answer = filling.element(filling.narration.answer)
        chain = self._chain(self.speller, problems)
        pattern = self.spelling.output if reasoning else self.spelling.direct_output
        fields = {
            "input": self._input(problems, element, chain, bool(reasoning)),
            "output": _filled(pattern, {"reasoning": reasoning, "answer": (answer,)}),
        }
        if self.speller is not self.published:
            element, answer = (self.published.element(piece.rows) for piece in (element, answer))
            chain = self._chain(self.published, problems)
        return fields | {
            "element": (element,),
            "transformation": chain,
            "instruction": (THINK if reasoning else ANSWER,),
            "reasoning": reasoning,
            "answer": (answer,),
        }

    def _input(self, problems: Problems, element: Piece, chain: Field, thinks: bool) -> Field:
        instruction = self.spelling.think if thinks else self.spelling.direct
        values = {"element": (element,), "chain": chain, "instruction": (instruction,)}
        if "{rules}" in self.spelling.input:
            values["rules"] = (rules_in_prompts(self.speller, problems),)
        return _filled(self.spelling.input, values)

    @staticmethod
    def _chain(speller: Speller, problems: Problems) -> Field:
        return speller.chain(speller.steps(problems)), *speller.definitions(problems)

    def _refuse_atoms(self, key: str, marks: Sequence[str]) -> None:
        if clash := [
            mark for mark in marks if mark in self.engine.atoms.numbers or mark in self.spelling.join.split(" ")[1:-1]
        ]:
            raise self.engine.error(
                (key,), f"are written with {quote(clash[0])}, which this spec also has in its elements"
            )

    @contextmanager
    def _template_faults(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            template = self.rules.template
            origin = self.engine.spec.registry.origins.get(template)
            name = f"{template.name} of {origin.plugin}" if origin else template.name
            raise self.engine.spec.error(self.engine.split, ("template",), f"the template {name} {error}") from None


def _filled(pattern: str, values: Mapping[str, Field]) -> Field:
    parts: list[str | Piece] = []
    for constant, name in parse_pattern(pattern):
        parts += [constant, *(values[name] if name else ())]
    return tuple(part for part in parts if part)


@cache
def parse_pattern(pattern: str) -> list[tuple[str, str | None]]:
    """Each placeholder of a notation's pattern with the text before it, and None with the text after the last."""
    parts: list[tuple[str, str | None]] = []
    constant = ""
    for text, name, _, _ in string.Formatter().parse(pattern):
        constant += text
        if name is not None:
            parts.append((constant, name))
            constant = ""
    return [*parts, (constant, None)]
