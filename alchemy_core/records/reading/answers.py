"""Where a notation has the answer in an output, and how it spells it. This reading is exact, and knows no English."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.errors import SpecError
from alchemy_core.plugin import ANSWER, THINK
from alchemy_core.records.text.codec import Codec, parse_pattern
from alchemy_core.records.text.layout import compile_layout
from alchemy_core.spec import Rules, Spelling
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Mask
from alchemy_core.utils.arrays.tokens import around_last
from alchemy_core.utils.wording import quote

Atoms: TypeAlias = tuple[str, ...]

_PUBLISHED = Spelling()
_MOST_IN_A_PATTERN = 1000


class Slots(NamedTuple):
    """An output, cut by a pattern of its notation."""

    reasoning: str | None
    """None under the pattern for outputs without any."""
    answer: str
    rest: str
    """What goes on after the pattern has ended."""
    is_marked: bool
    """Whether the pattern has any text of its own. A bare answer has none."""


@dataclass(frozen=True)
class AnswerForm:
    """How some records give their answers. It is plain data, so that an exported task can carry it."""

    alphabet: Atoms
    """Empty where an answer may be any text."""
    join: str = _PUBLISHED.join
    output: str = _PUBLISHED.output
    direct_output: str = _PUBLISHED.direct_output
    repeats_marker: bool = False
    """Whether the reasoning itself may hold `<answer>`, as under `separator: "{answer}"`."""

    @property
    def is_published(self) -> bool:
        """Whether the answer is all that follows the last `<answer>`."""
        return (self.output, self.direct_output) == (_PUBLISHED.output, _PUBLISHED.direct_output)

    @property
    def has_tag(self) -> bool:
        """Whether it marks the answer as chat models do."""
        return ANSWER in self.output

    @property
    def answer_comes_last(self) -> bool:
        return parse_pattern(self.output)[0][1] == "reasoning"

    def text_before(self, slot: str) -> str:
        """The notation's own text before the `reasoning` or the `answer`."""
        return next(text for text, name in parse_pattern(self.output) if name == slot)

    def slots(self, text: str) -> Slots | None:
        """None where the output has neither of the notation's patterns."""
        with_reasoning, without = self._patterns
        direct = without.cut(text := text.strip())
        if direct and not direct.rest and self.atoms(direct.answer):
            return direct
        return with_reasoning.cut(text) or direct

    def atoms(self, text: str) -> Atoms:
        """Of a text that is an element and nothing else, spelled with the join or with spaces. Otherwise nothing."""
        if "\n" in text:
            return ()
        atoms = text.split()
        if self.join != " " and not self._known.issuperset(atoms):
            atoms = text.split(self.join) if self.join else self._atom.findall(text)
            atoms = atoms if self.join.join(atoms) == text else []
        return tuple(atoms) if self._known.issuperset(atoms) else ()

    def offers_several(self, text: str) -> bool:
        return not self.repeats_marker and text.count(ANSWER) > max(1, self.output.count(ANSWER))

    def plain_answers(self, outputs: pa.Array, truths: pa.Array | None = None) -> tuple[pa.Array, Mask]:
        """A short cut for the published format: each answer, and whether it is written just as a record would.

        Without an alphabet, that is known only of an answer that is its row's truth to the letter.
        """
        is_plain = np.zeros(len(outputs), bool)
        if not self.is_published:
            return outputs, is_plain
        reasoning, answers = around_last(outputs, ANSWER)
        answers = pc.utf8_trim_whitespace(answers)
        if 0 < len(self.alphabet) <= _MOST_IN_A_PATTERN:
            is_plain = columns.mask(pc.match_substring_regex(answers, self._element))
        elif truths is not None:
            is_plain = columns.mask(pc.equal(answers, truths)) & ~columns.is_empty(truths)
        return answers, is_plain & (self.repeats_marker | ~columns.mask(pc.match_substring(reasoning, ANSWER)))

    def as_published(self, outputs: pa.Array) -> pa.Array:
        """Outputs as `reasoning <answer> answer`. Those that lack the notation's patterns stay as they are."""
        if self.is_published:
            return outputs

        def rewritten(text: str) -> str:
            if (slots := self.slots(text)) is None:
                return text
            return slots.answer if slots.reasoning is None else f"{slots.reasoning} {ANSWER} {slots.answer}"

        return columns.strings(map(rewritten, outputs.to_pylist()))

    @cached_property
    def _known(self) -> frozenset[str]:
        return frozenset(self.alphabet)

    @cached_property
    def _atom(self) -> re.Pattern[str]:
        return re.compile("|".join(map(re.escape, self.alphabet)))

    @cached_property
    def _element(self) -> str:
        atom = "|".join("".join(f"\\x{{{ord(character):x}}}" for character in atom) for atom in self.alphabet)
        return f"^(?:{atom})(?: (?:{atom}))*$"

    @cached_property
    def _patterns(self) -> tuple["_Pattern", "_Pattern"]:
        return _Pattern(self.output, self), _Pattern(self.direct_output, self)


ANY_TEXT = AnswerForm(())
"""The published format, for an answer without an alphabet."""


class _Pattern:
    """One pattern of a notation. Each of its texts is searched for once, so cutting an output takes linear time."""

    def __init__(self, pattern: str, form: AnswerForm) -> None:
        texts, self._names = zip(*parse_pattern(pattern.strip()), strict=True)
        self._is_marked = any(text.strip() for text in texts)
        self._opening = re.compile(_loosely(texts[0]))
        self._between = _finder(texts[1], form) if len(texts) > 2 else None
        self._closing = _finder(f"{texts[-1]} ", form) if texts[-1] else None

    def cut(self, text: str) -> Slots | None:
        if not (opening := self._opening.match(text)):
            return None
        start = opening.end()
        stop = len(text)
        end = len(text)
        if self._closing:
            if not (closings := list(self._closing.finditer(text, start))):
                return None
            stop, end = closings[-1].span()
        reasoning = None
        if self._between:
            if not (betweens := list(self._between.finditer(text, start, stop))):
                return None
            # Reasoning may hold any text, so the answer ends or begins at the mark that is nearest to it.
            if self._names[0] == "answer":
                answer = text[start : betweens[0].start()]
                reasoning = text[betweens[0].end() : stop]
                return Slots(reasoning.strip(), answer.strip(), text[end:].strip(), self._is_marked)
            reasoning = text[start : betweens[-1].start()].strip()
            start = betweens[-1].end()
        if self._closing:
            stop, end = next(closing for closing in closings if closing.start() >= start).span()
        return Slots(reasoning, text[start:stop].strip(), text[end:].strip(), self._is_marked)


def _loosely(text: str) -> str:
    """A regular expression for a pattern's text, with any white space between its words."""
    return r"\s*".join(map(re.escape, text.split())) or ("\n" if "\n" in text else "")


def _finder(text: str, form: AnswerForm) -> re.Pattern[str]:
    """White space around a pattern's text may be missing, unless the text could then be taken for part of an answer."""
    squeezed = "".join(text.split())
    touching = set("".join(form.alphabet) + form.join) if form.join != " " else set()
    if not squeezed or not (any(squeezed in atom for atom in form.alphabet) or touching.issuperset(squeezed)):
        return re.compile(_loosely(text))
    if not (text[0].isspace() and text[-1].isspace()):
        raise SpecError(
            f"these outputs cannot be judged: in the notation's output, {quote(text.strip())} could be part of an "
            "answer; put spaces around it"
        )
    return re.compile(r"(?<!\S)" + r"\s+".join(map(re.escape, text.split())) + r"(?!\S)")


@lru_cache(maxsize=1024)
def answer_form(codec: Codec) -> AnswerForm:
    """A model may follow any template of a mix, so whether the marker repeats is a matter of the whole split."""
    spelling = codec.spelling
    repeats_marker = any(map(_may_write_marker, [codec.rules, *codec.engine.split.all_rules]))
    return AnswerForm(codec.rules.alphabet, spelling.join, spelling.output, spelling.direct_output, repeats_marker)


def _may_write_marker(rules: Rules) -> bool:
    if rules.template.per_record:
        return True
    try:
        return any(ANSWER in part for part in compile_layout(rules, (1, 2, 3)).parts if isinstance(part, str))
    except ValueError:  # a fault of the template, which its own split reports
        return False


def after_marker(label: str) -> str:
    """The answer of a label whose notation is unknown."""
    return label.rpartition(ANSWER)[2].partition("</answer>")[0].strip()


def without_instruction(prompt: str) -> str:
    """A prompt, less the published marker that asks for a trace or for none."""
    return prompt.rstrip().removesuffix(THINK).removesuffix(ANSWER)
