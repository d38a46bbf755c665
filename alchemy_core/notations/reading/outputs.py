"""Reading a model's outputs back into a narration. Validation and the judge both read through here."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
import pyarrow as pa

from alchemy_core.api.templates import ANSWER, BACK
from alchemy_core.arrays import columns, rows
from alchemy_core.arrays.rows import Mask, Numbers, Rows
from alchemy_core.arrays.tokens import around_last, same_tokens, windows
from alchemy_core.engine.narration import Narration, truthful
from alchemy_core.engine.problems import Trace, Working
from alchemy_core.notations.codec import Codec
from alchemy_core.notations.layout import compile_layout
from alchemy_core.notations.reading import gaps, own_words
from alchemy_core.notations.reading.answers import answer_form
from alchemy_core.notations.reading.gaps import Shown
from alchemy_core.notations.reading.lexing import FOREIGN, MARKER, UNKNOWNS, Lexer
from alchemy_core.notations.reading.outline import Found, Plan, Span
from alchemy_core.notations.reading.parsing import parser_of

MALFORMED = ("empty", "no_answer_marker", "several_answer_markers", "foreign_tokens", "wrong_length")


@dataclass(frozen=True)
class Reading:
    narration: Narration
    """An element is empty where none could be read. Working has no spaces; compare it with `squashed` text."""
    element_steps: list[int]
    """The steps whose elements the template shows."""
    working_steps: list[int]
    absent: Mask
    """(records, depth + 1): the elements that a gap leaves out."""
    reasoning: pa.Array
    """The text before the answer."""
    separator: str
    """The word between steps."""
    malformed: Numbers
    """For each output, the first of `MALFORMED` that applies, or -1. Lengths are left to the judge."""
    in_own_words: Mask
    """The output is not in the template's form, so what was read of its steps cannot be trusted."""
    squashed: Callable[[str], str]
    locate: Callable[[int, int], Span | None]
    """For an output and a step, where its element stands in `reasoning`."""


def read_outputs(codec: Codec, trace: Trace, outputs: pa.Array) -> Reading:
    """`trace` is the truth behind the prompts. It tells how long unmarked things are, and which steps a gap is."""
    outputs = answer_form(codec).as_published(outputs)
    return _Search(codec, trace, own_words.without_restated_input(codec, trace, outputs)).reading()


class _Search:
    """Outputs with the same outline and sizes are one case, which is searched once."""

    def __init__(self, codec: Codec, trace: Trace, outputs: pa.Array) -> None:
        self._codec, self._trace, self._layout = codec, trace, codec.layout(trace.depth)
        self._lexer, self._plan = _reader(codec, trace.depth)
        self._lexed = self._lexer.lex(outputs, trace, self._plan.classes)
        self._reasoning = around_last(outputs, ANSWER)[0]
        self._expects_gaps = codec.has_gaps(trace)
        self._working_steps = sorted({item.step for item in self._plan.items if item.kind == "working"})
        self._cases: list[tuple[str, Found]] = []
        self._which = np.zeros(len(trace), np.int64)
        self._hidden = np.zeros((len(trace), trace.depth + 1), bool)
        self._locate(self._plan, np.arange(len(trace)))
        for shown, places in self._gaps().items():
            if len(shown) < trace.depth and (plan := _plan_with_gaps(codec, shown)):
                self._locate(plan, np.array(places))
                self._hidden[np.ix_(places, sorted(set(range(1, trace.depth)) - set(shown)))] = True

    def reading(self) -> Reading:
        narration, layout = self._narration(), self._layout
        # A template with no `after` shows each element on the line of the next step.
        absent = self._hidden if "after" in layout.kinds else np.roll(self._hidden, -1, axis=1)
        is_missized = np.zeros(len(narration), bool)
        for step in layout.elements:
            is_missized |= (rows.lengths(narration.elements[step]) != self._length(step)) & ~absent[:, step]
        return Reading(
            narration,
            layout.elements,
            self._working_steps,
            absent,
            self._reasoning,
            self._plan.separator,
            self._by_case(self._malformed),
            self._in_own_words(narration, is_missized),
            self._lexer.squashed,
            self._characters,
        )

    def _locate(self, plan: Plan, places: Numbers) -> None:
        is_all = len(places) == len(self._trace)
        sizes = _true_sizes(plan, self._lexer, self._trace if is_all else self._trace.pick(places))
        outlines = self._lexed.which[places]
        keys = rows.keys(np.column_stack([outlines, sizes])) if sizes.size else outlines
        _, first, which = np.unique(keys, return_index=True, return_inverse=True)
        self._which[places] = len(self._cases) + which
        for number, true_sizes in zip(outlines[first].tolist(), sizes[first].tolist(), strict=True):
            outline = self._lexed.outlines[number]
            self._cases.append((outline, plan.locate(outline, true_sizes)))

    def _gaps(self) -> dict[Shown, list[int]]:
        """The outputs that may leave steps out, by the steps that they show."""
        groups, unsettled = defaultdict(list), []
        lists_remaining = "remaining" in self._layout.kinds and "applied" not in self._layout.kinds
        for row in np.flatnonzero(self._by_case(self._may_have_gaps)).tolist():
            if lists_remaining and (shown := self._by_remaining(row)):
                groups[shown].append(row)
            elif self._expects_gaps or not (lists_remaining or self._has_foreign_words(row)):
                unsettled.append(row)
        if unsettled:
            trace, texts = self._trace.pick(np.array(unsettled)), columns.take(self._reasoning, np.array(unsettled))
            found = gaps.by_likeness(
                self._codec, self._lexer, trace, texts.to_pylist(), are_expected=self._expects_gaps
            )
            for row, shown in zip(unsettled, found, strict=True):
                if shown:
                    groups[shown].append(row)
        return groups

    def _may_have_gaps(self, outline: str, found: Found) -> bool:
        if self._trace.depth == 1 or found.answer == (0, 0) or not self._layout.elements:
            return False
        if found.is_cut and self._separators_count_steps and not self._working_steps:
            return False
        return self._expects_gaps or (MARKER in outline and 0 < len(found.elements) < len(self._layout.elements))

    @cached_property
    def _separators_count_steps(self) -> bool:
        """Not so where the commonest word of a template is a step's number."""
        shorter = _plan_with_gaps(self._codec, (1, *range(3, self._trace.depth + 1)))
        return self._plan.separators > (shorter.separators if shorter and self._trace.depth > 2 else 0)

    def _has_foreign_words(self, row: int) -> bool:
        return not self._working_steps and FOREIGN in self._cases[self._which[row]][0]

    def _by_remaining(self, row: int) -> Shown | None:
        outline, tokens = self._cases[self._which[row]][0], self._lexed.tokens
        if not (found := gaps.by_remaining(outline[: max(0, outline.rfind(MARKER))], self._trace.depth)):
            return None
        shown, starts = found
        names, chain = self._codec.speller.tokens, self._trace.problems.chains[row]
        firsts = (tokens.words[tokens.codes[tokens.offsets[row] + start]] for start in starts)
        return shown if all(first == names[chain[step]] for first, step in zip(firsts, shown, strict=False)) else None

    def _narration(self) -> Narration:
        trace, all_found = self._trace, [found for _, found in self._cases]
        elements = [trace.states[0], *[np.empty((len(trace), 0), np.int64)] * trace.depth]
        retracted = {}
        for step in self._layout.elements:
            elements[step] = self._elements(step, [found.elements.get(step, (0, 0)) for found in all_found])
            if any(step in found.retracted for found in all_found):
                retracted[step] = self._elements(step, [found.retracted.get(step, (0, 0)) for found in all_found])
        working: list[Working] = [None] * (trace.depth + 1)
        for step in self._working_steps:
            working[step] = np.array(["".join(words) for words in self._working[step]], object)
        answer = self._elements(trace.depth, [found.answer for found in all_found])
        hidden = self._hidden if self._hidden.any() else None
        return Narration(trace.problems, elements, working, answer, hidden, retracted)

    def _elements(self, step: int, spans: list[Span]) -> Rows:
        starts, stops = np.array(spans)[self._which].T
        # No chain within reach makes an element this long, and one such row would pad all the others.
        counts = np.where(stops - starts > 8 * self._trace.states[step].shape[1] + 64, 0, stops - starts)
        return windows(self._lexed.atoms, self._lexed.tokens.offsets[:-1] + starts, counts)

    @cached_property
    def _working(self) -> dict[int, list[list[str]]]:
        """By step, the words of each output's working."""
        tokens, working = self._lexed.tokens, {}
        words = np.array(tokens.words, object)
        for step in self._working_steps:
            spans = np.array([found.working.get(step, (0, 0)) for _, found in self._cases])
            starts, stops = spans[self._which].T + tokens.offsets[:-1]
            working[step] = [
                words[tokens.codes[start:stop]].tolist() for start, stop in zip(starts, stops, strict=True)
            ]
        return working

    def _malformed(self, outline: str, found: Found) -> int:
        """The kinds that an outline shows. A template for each record may write any word, and any marker."""
        markers, is_known = outline.count(MARKER), not self._codec.rules.template.per_record
        is_bare = self._expects_gaps and found.answer == (0, len(outline))  # edits may leave out every step
        signs = (
            not outline,
            markers == 0 and self._plan.markers > 0 and not is_bare,
            is_known and markers > max(1, self._plan.markers),
            is_known and any(letter in own_words.outside_working(outline, found) for letter in UNKNOWNS),
        )
        return signs.index(True) if any(signs) else -1

    def _in_own_words(self, narration: Narration, is_missized: Mask) -> Mask:
        if self._codec.rules.template.per_record:
            return np.zeros(len(narration), bool)
        signs = self._by_case(lambda outline, found: own_words.sign(outline, found, self._plan))
        is_reworded: Mask = (signs == own_words.CERTAIN) | ((signs == own_words.IF_MISSIZED) & is_missized)
        for step in self._working_steps:
            is_reworded |= own_words.in_working(self._lexer, self._working[step], self._trace.working[step])
        return is_reworded

    def _characters(self, row: int, step: int) -> Span | None:
        text, span = self._reasoning[row].as_py(), self._cases[self._which[row]][1].elements.get(step)
        return self._lexed.characters(row, text, *span) if text and span else None

    def _length(self, step: int) -> Numbers:
        return rows.lengths(self._trace.states[step])

    def _by_case(self, value: Callable[[str, Found], int]) -> Numbers:
        return np.array([value(outline, found) for outline, found in self._cases], np.int64)[self._which]


def is_told_as(codec: Codec, narration: Narration, reasoning: pa.Array) -> Mask:
    """Whether each reasoning is, word for word, what the codec writes for this narration."""
    written = codec.table(narration, ["reasoning"])["reasoning"]
    is_same = same_tokens(reasoning, written)
    if narration.retracted and not is_same.all():  # of several tries at a step, a narration has the first and the last
        shortened = columns.strings(_without_middle_tries(codec, text) for text in reasoning.to_pylist())
        is_same |= same_tokens(shortened, written)
    return is_same


def has_true_reasoning(codec: Codec, trace: Trace, reading: Reading) -> Mask:
    """Whether each reasoning is the truth, as it is written with that output's retries and gaps."""
    told = reading.narration
    return is_told_as(codec, replace(truthful(trace), retracted=told.retracted, hidden=told.hidden), reading.reasoning)


def _without_middle_tries(codec: Codec, text: str) -> str:
    """`A <back> B <back> C` becomes `A <back> C`."""
    if text.count(BACK) < 2:
        return text
    first, *middle, last = text.split(BACK)

    def is_element(part: str) -> bool:
        atoms = parser_of(codec.speller).split_atoms(part.strip())
        return "\n" not in part and all(atom in codec.engine.atoms.numbers for atom in atoms)

    return BACK.join([first, *(part for part in middle if not is_element(part)), last])


@lru_cache(maxsize=1024)
def _reader(codec: Codec, depth: int) -> tuple[Lexer, Plan]:
    lexer = Lexer(codec, codec.layout(depth))
    return lexer, Plan(codec.layout(depth), lexer, range(1, depth + 1))


@lru_cache(maxsize=1024)
def _plan_with_gaps(codec: Codec, shown: Shown) -> Plan | None:
    """None where the template cannot write these steps alone."""
    lexer, whole = _reader(codec, shown[-1])
    try:
        return Plan(compile_layout(codec.rules, shown), lexer, shown, whole)
    except ValueError:
        return None


def _true_sizes(plan: Plan, lexer: Lexer, trace: Trace) -> Rows:
    """(records, items): the token counts of what `plan.sized` names."""
    sizes = np.zeros((len(trace), len(plan.sized)), np.int64)
    for column, place in enumerate(plan.sized):
        item = plan.items[place]
        if item.kind == "element":
            sizes[:, column] = rows.lengths(trace.states[item.step])
        elif (texts := trace.working[item.step]) is not None:
            sizes[:, column] = [len(lexer.words(text)) for text in texts]
    return sizes
