"""The codec, which writes problems and narrations as the seven fields of records."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING

from alchemy_core.plugin import ANSWER, BACK, MARKERS, THINK
from alchemy_core.records.chains.chain_edits import Effects
from alchemy_core.records.chains.engine import Engine
from alchemy_core.records.chains.narration import Narration, truthful
from alchemy_core.records.chains.problems import Problems, Trace
from alchemy_core.records.text.explanations import rules_in_prompts, trace_form
from alchemy_core.records.text.layout import Layout
from alchemy_core.records.text.notation_patterns import fill_pattern, parse_pattern
from alchemy_core.records.text.reasoning import ReasoningWriter, WrittenReasoning
from alchemy_core.records.text.speller import DEFINITION_MARKS, Speller
from alchemy_core.spec import FIELDS, Rules, Spelling
from alchemy_core.utils.arrays.render import Field, Fields, Piece
from alchemy_core.utils.arrays.rows import Picked
from alchemy_core.utils.wording import quote

if TYPE_CHECKING:
    import pyarrow as pa

_MOST_DEPTHS_COMPILED = 256
_STEPS_IN_A_FORM = 3


class Codec:
    """Writes the records of chains under one set of rules.

    The `rules` are the engine's, or differ from them in their template and edits alone. The notation spells `input`,
    `output` and `reasoning`. The other fields always have the published spelling.
    """

    def __init__(self, engine: Engine, rules: Rules | None = None) -> None:
        self.engine = engine
        self.rules = rules or engine.rules
        self.spelling = self.rules.spelling
        self.published = Speller(engine, Spelling())
        self.speller = self.published if self.spelling.is_published else Speller(engine, self.spelling)
        self._reasoning = ReasoningWriter(self.speller, self.rules)

        if self.rules.definitions:
            self._refuse_marks_in_elements("definitions", DEFINITION_MARKS)

    def layout(self, count: int) -> Layout:
        """The reasoning of records that show `count` steps. It is empty for a template that runs for each record."""
        return self._reasoning.layout(count)

    def shown(self, depth: int) -> list[int]:
        """The steps whose elements the reasoning shows, and which edits can therefore change."""
        if self.rules.template.per_record:
            return list(range(1, depth))
        return self.layout(depth).elements

    def may_show_reasoning(self, depth: int) -> bool:
        """Whether a record of this depth can have any reasoning."""
        return self.rules.template.per_record or bool(self.layout(depth).parts)

    def effects(self, trace: Trace) -> Effects:
        """What the edits may do to records of this depth."""
        if self.rules.edits is None:
            return Effects()
        states = {step: trace.states[step] for step in self.shown(trace.depth)}
        return Effects.on_elements(self.engine, self.rules.edits, states)

    def words(self, depths: Sequence[int]) -> set[str]:
        """The words that the rules alone put in records of these depths, as the published notation spells them."""
        rules = self.rules
        words = {*rules.alphabet, *self.published.tokens, *MARKERS}
        for argument in chain.from_iterable(rules.arguments.values()):
            words.update(argument.choices or ())
        if rules.edits:
            words.add(BACK)
        if rules.definitions:
            words.update(DEFINITION_MARKS)

        if len(depths) > _MOST_DEPTHS_COMPILED:  # the first few and the last then stand for all
            depths = [*depths[:8], depths[-1]]
        for depth in depths:
            words.update(" ".join(self.layout(depth).constants).split())
        return words

    def has_fixed_words(self, depth: int) -> bool:
        """Whether `words` has all words of the records. Otherwise only the records themselves can tell."""
        if self.rules.template.per_record or self.rules.definitions or self.rules.edits:
            return False
        layout = self.layout(depth)
        return not (layout.touching or "working" in layout.kinds)

    def output_form(self, *, thinks: bool) -> str:
        """An output of three steps, with stand-ins for all that varies. It has reasoning only if it `thinks`."""
        return trace_form(self.spelling, self.layout(_STEPS_IN_A_FORM) if thinks else None)

    def write(self, narration: Narration, asked: Problems | None = None) -> Iterator[tuple[Picked, Fields]]:
        """The fields of records, in groups of one shape with their places.

        `asked` are their problems, where the narration tells of others.
        """
        if narration.retracted:
            self._refuse_marks_in_elements("edits", [BACK])

        for reasoning in self._reasoning.write(narration):
            problems = reasoning.filler.narration.problems if asked is None else asked.pick(reasoning.places)
            yield reasoning.places, self._fields(problems, reasoning)

    def write_true(self, trace: Trace) -> Iterator[tuple[Picked, Fields]]:
        """Like `write`, for records that show their trace just as it is."""
        return self.write(truthful(trace))

    def table(self, narration: Narration, names: Sequence[str] = FIELDS) -> "pa.Table":
        """Some fields of these records, as string columns."""
        from alchemy_core.utils.arrays.columns import to_table  # pyarrow is slow to import

        return to_table(len(narration), list(self.write(narration)), names)

    def true_table(self, trace: Trace, names: Sequence[str] = FIELDS) -> "pa.Table":
        """Like `table`, for records that show their trace just as it is."""
        return self.table(truthful(trace), names)

    def prompt(self, problems: Problems, *, thinks: bool) -> Field:
        """The field `input` alone."""
        element = self.speller.element(problems.elements)
        return self._input(problems, element, self.speller.whole_chain(problems), thinks)

    def joined_output(self, records: "pa.Table") -> "pa.ChunkedArray":
        """The outputs that the fields `reasoning` and `answer` of these records make."""
        import pyarrow.compute as pc  # slow to import

        from alchemy_core.utils.arrays.columns import scalar

        values = {
            "reasoning": records["reasoning"],
            "answer": pc.replace_substring(records["answer"], " ", self.spelling.join),
        }

        def filled(pattern: str) -> "pa.ChunkedArray":
            parts = []
            for constant, name in parse_pattern(pattern):
                parts.append(scalar(constant))
                if name:
                    parts.append(values[name])
            return pc.binary_join_element_wise(*parts, scalar(""))

        has_reasoning = pc.not_equal(records["reasoning"], scalar(""))
        return pc.if_else(has_reasoning, filled(self.spelling.output), filled(self.spelling.direct_output))

    def check_template(self, trace: Trace) -> None:
        """Refuse a plugin's template that would write false traces, by trying it on these records."""
        self._reasoning.check_template(truthful(trace))

    def _fields(self, problems: Problems, reasoning: WrittenReasoning) -> Fields:
        thinks = bool(reasoning.field)
        element = reasoning.filler.element(problems.elements)
        answer = reasoning.filler.element(reasoning.filler.narration.answer)
        whole_chain = self.speller.whole_chain(problems)

        prompt = self._input(problems, element, whole_chain, thinks)
        output_pattern = self.spelling.output if thinks else self.spelling.direct_output
        output = fill_pattern(output_pattern, {"reasoning": reasoning.field, "answer": (answer,)})

        if self.speller is not self.published:
            element = self.published.element(element.rows)
            answer = self.published.element(answer.rows)
            whole_chain = self.published.whole_chain(problems)
        return {
            "input": prompt,
            "output": output,
            "element": (element,),
            "transformation": whole_chain,
            "instruction": (THINK if thinks else ANSWER,),
            "reasoning": reasoning.field,
            "answer": (answer,),
        }

    def _input(self, problems: Problems, element: Piece, whole_chain: Field, thinks: bool) -> Field:
        instruction = self.spelling.think if thinks else self.spelling.direct
        values = {"element": (element,), "chain": whole_chain, "instruction": (instruction,)}
        if "{rules}" in self.spelling.input:
            values["rules"] = (rules_in_prompts(self.speller, problems),)
        return fill_pattern(self.spelling.input, values)

    def _refuse_marks_in_elements(self, key: str, marks: Sequence[str]) -> None:
        """Refuse a key of the spec whose marks could not be told from an atom, or from the join between atoms."""
        words_in_join = self.spelling.join.split(" ")[1:-1]
        for mark in marks:
            if mark in self.engine.atoms.numbers or mark in words_in_join:
                message = f"are written with {quote(mark)}, which this spec also has in its elements"
                raise self.engine.error((key,), message)
