"""Where a notation has the answer in an output, and how it spells it. This reading is exact, and knows no English."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.plugin import ANSWER, THINK
from alchemy_core.records.reading.output_patterns import OutputParts, OutputPattern
from alchemy_core.records.text.codec import Codec
from alchemy_core.records.text.layout import compile_layout
from alchemy_core.records.text.notation_patterns import parse_pattern
from alchemy_core.spec import Rules, Spelling
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Mask
from alchemy_core.utils.arrays.tokens import around_last

_PUBLISHED = Spelling()
_MOST_ATOMS_IN_A_REGEX = 1000


@dataclass(frozen=True)
class AnswerForm:
    """How some records give their answers. It is plain data, so that an exported task can carry it."""

    alphabet: tuple[str, ...]
    """Empty where an answer may be any text."""
    join: str = _PUBLISHED.join
    output: str = _PUBLISHED.output
    direct_output: str = _PUBLISHED.direct_output
    repeats_marker: bool = False
    """Whether the reasoning itself may hold `<answer>`, as under `separator: "{answer}"`."""

    @staticmethod
    @lru_cache(maxsize=1024)
    def of_codec(codec: Codec) -> "AnswerForm":
        """The form in which a codec writes answers."""
        # A model may follow any template of a mix, so whether the marker repeats is a matter of the whole split.
        all_rules = [codec.rules, *codec.engine.split.all_rules]
        repeats_marker = any(map(_may_write_marker, all_rules))

        spelling = codec.spelling
        return AnswerForm(codec.rules.alphabet, spelling.join, spelling.output, spelling.direct_output, repeats_marker)

    @property
    def is_published(self) -> bool:
        """Whether the answer is all that follows the last `<answer>`."""
        return self.output == _PUBLISHED.output and self.direct_output == _PUBLISHED.direct_output

    @property
    def has_tag(self) -> bool:
        """Whether it marks the answer as chat models do."""
        return ANSWER in self.output

    @property
    def answer_comes_last(self) -> bool:
        _, first_slot = parse_pattern(self.output)[0]
        return first_slot == "reasoning"

    def text_before(self, slot: str) -> str:
        """The notation's own text before the `reasoning` or the `answer`."""
        return next(text for text, name in parse_pattern(self.output) if name == slot)

    def slots(self, text: str) -> OutputParts | None:
        """Cut an output into its reasoning and its answer. None if it has neither of the notation's patterns."""
        with_reasoning, without_reasoning = self._patterns
        text = text.strip()

        direct = without_reasoning.cut(text)
        if direct and not direct.rest and self.atoms(direct.answer):
            return direct
        return with_reasoning.cut(text) or direct

    def atoms(self, text: str) -> tuple[str, ...]:
        """The atoms of a text that is one element, spelled with the join or with spaces. Otherwise none."""
        if "\n" in text:
            return ()

        atoms = text.split()
        if self.join != " " and not self._known_atoms.issuperset(atoms):
            atoms = text.split(self.join) if self.join else self._any_atom.findall(text)
            if self.join.join(atoms) != text:
                return ()
        return tuple(atoms) if self._known_atoms.issuperset(atoms) else ()

    def offers_several(self, text: str) -> bool:
        """Whether an output marks more answers than one."""
        return not self.repeats_marker and text.count(ANSWER) > max(1, self.output.count(ANSWER))

    def plain_answers(self, outputs: pa.Array, truths: pa.Array | None = None) -> tuple[pa.Array, Mask]:
        """A short cut for the published format: each answer, and whether it is written just as a record would.

        Without an alphabet, that is known only of an answer that is its row's truth to the letter.
        """
        is_plain = np.zeros(len(outputs), bool)
        if not self.is_published:
            return outputs, is_plain

        reasonings, answers = around_last(outputs, ANSWER)
        answers = pc.utf8_trim_whitespace(answers)
        if 0 < len(self.alphabet) <= _MOST_ATOMS_IN_A_REGEX:
            is_plain = columns.mask(pc.match_substring_regex(answers, self._element_for_arrow))
        elif truths is not None:
            is_plain = columns.mask(pc.equal(answers, truths)) & ~columns.is_empty(truths)

        if self.repeats_marker:
            return answers, is_plain
        has_earlier_marker = columns.mask(pc.match_substring(reasonings, ANSWER))
        return answers, is_plain & ~has_earlier_marker

    def as_published(self, outputs: pa.Array) -> pa.Array:
        """Outputs as `reasoning <answer> answer`. Those that lack the notation's patterns stay as they are."""
        if self.is_published:
            return outputs
        return columns.strings(map(self._one_as_published, outputs.to_pylist()))

    def _one_as_published(self, output: str) -> str:
        parts = self.slots(output)
        if parts is None:
            return output
        if parts.reasoning is None:
            return parts.answer
        return f"{parts.reasoning} {ANSWER} {parts.answer}"

    @cached_property
    def _known_atoms(self) -> frozenset[str]:
        return frozenset(self.alphabet)

    @cached_property
    def _any_atom(self) -> re.Pattern[str]:
        return re.compile("|".join(map(re.escape, self.alphabet)))

    @cached_property
    def _element_for_arrow(self) -> str:
        """A regular expression, in Arrow's dialect, for atoms with single spaces between them."""
        any_atom = "|".join(map(_escape_for_arrow, self.alphabet))
        return f"^(?:{any_atom})(?: (?:{any_atom}))*$"

    @cached_property
    def _patterns(self) -> tuple[OutputPattern, OutputPattern]:
        """The patterns for outputs with reasoning, and without."""
        with_reasoning = OutputPattern(self.output, self.alphabet, self.join)
        without_reasoning = OutputPattern(self.direct_output, self.alphabet, self.join)
        return with_reasoning, without_reasoning


ANY_TEXT = AnswerForm(alphabet=())
"""The published format, for an answer without an alphabet."""


def without_instruction(prompt: str) -> str:
    """A prompt, less the published marker that asks for a trace or for none."""
    return prompt.rstrip().removesuffix(THINK).removesuffix(ANSWER)


def _escape_for_arrow(text: str) -> str:
    return "".join(f"\\x{{{ord(character):x}}}" for character in text)


def _may_write_marker(rules: Rules) -> bool:
    """Whether a template may write `<answer>` within the reasoning."""
    if rules.template.per_record:
        return True

    try:
        layout = compile_layout(rules, (1, 2, 3))
    except ValueError:  # a fault of the template, which its own split reports
        return False
    return any(ANSWER in text for text in layout.constants)
