"""Reading a model's outputs back into a narration. Validation, the diagnosis and the reward all read through here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa

from alchemy_core.api.templates import ANSWER
from alchemy_core.arrays import rows
from alchemy_core.arrays.rows import PAD, Numbers, Rows
from alchemy_core.arrays.tokens import around_last, windows
from alchemy_core.engine.narration import Narration
from alchemy_core.engine.problems import Trace, Working
from alchemy_core.notations.codec import Codec
from alchemy_core.notations.layout import Layout
from alchemy_core.notations.lexing import FOREIGN, MARKER, NAME, Lexed, Lexer, as_published
from alchemy_core.notations.outline import Found, Plan, Span

MALFORMED = ("empty", "no_answer_marker", "several_answer_markers", "foreign_tokens", "wrong_length")


@dataclass(frozen=True)
class Reading:
    narration: Narration
    """An element is empty where none could be read. Working has no spaces; compare it with `squashed` text."""
    element_steps: list[int]
    """The steps whose elements the template shows."""
    working_steps: list[int]
    reasoning: pa.Array
    """The text before the answer."""
    separator: str
    """The word between steps."""
    malformed: Numbers
    """For each output, the first of `MALFORMED` that applies, or -1."""
    squashed: Callable[[str], str]
    locate: Callable[[int, int], Span | None]
    """For an output and a step, where its element stands in `reasoning`."""


def read_outputs(codec: Codec, trace: Trace, outputs: pa.Array) -> Reading:
    """`trace` is the truth behind the prompts. It tells how long unmarked things are, and which steps a gap is."""
    layout = codec.layout(trace.depth)
    lexer, plan = _reader(codec, trace.depth)
    outputs = as_published(codec, outputs)
    lexed = lexer.lex(outputs, trace, plan.classes)
    cases, which = _locate(lexed, plan, _true_sizes(plan, lexer, trace))
    hidden = _Gaps(codec, layout, plan, trace, lexed).close(cases, which)

    def elements(step: int, spans: list[Span]) -> Rows:
        starts, stops = np.array(spans)[which].T
        # No chain within reach makes an element this long, and one such row would pad all the others.
        counts = np.where(stops - starts > 8 * trace.states[step].shape[1] + 64, 0, stops - starts)
        return windows(lexed.atoms, lexed.tokens.offsets[:-1] + starts, counts)

    shown = [trace.states[0], *[np.empty((len(trace), 0), np.int64)] * trace.depth]
    retracted = {}
    for step in layout.elements:
        shown[step] = elements(step, [found.elements.get(step, (0, 0)) for _, found in cases])
        if any(step in found.retracted for _, found in cases):
            retracted[step] = elements(step, [found.retracted.get(step, (0, 0)) for _, found in cases])
    working_steps = sorted({item.step for item in plan.items if item.kind == "working"})
    working: list[Working] = [None] * (trace.depth + 1)
    for step in working_steps:
        working[step] = _texts(lexed, [found.working.get(step, (0, 0)) for _, found in cases], which)
    answer = elements(trace.depth, [found.answer for _, found in cases])
    narration = Narration(trace.problems, shown, working, answer, hidden, retracted)
    malformed = np.array([_malformed(codec, plan, outline, found) for outline, found in cases])[which]
    malformed[(malformed < 0) & _has_wrong_length(narration, trace, layout)] = MALFORMED.index("wrong_length")
    reasoning = around_last(outputs, ANSWER)[0]

    def locate(row: int, step: int) -> Span | None:
        text, span = reasoning[row].as_py(), cases[which[row]][1].elements.get(step)
        return lexed.characters(row, text, *span) if text and span else None

    return Reading(
        narration, layout.elements, working_steps, reasoning, plan.separator, malformed, lexer.squashed, locate
    )


@lru_cache(maxsize=1024)
def _reader(codec: Codec, depth: int) -> tuple[Lexer, Plan]:
    lexer = Lexer(codec, codec.layout(depth))
    return lexer, Plan(codec.layout(depth), lexer)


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


def _locate(lexed: Lexed, plan: Plan, sizes: Rows) -> tuple[list[tuple[str, Found]], Numbers]:
    """Outputs with the same outline and sizes are searched once. Returns those cases, and which each output is."""
    keys = rows.keys(np.column_stack([lexed.which, sizes])) if sizes.size else lexed.which
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    outlines = [lexed.outlines[number] for number in lexed.which[first].tolist()]
    return [
        (outline, plan.locate(outline, row)) for outline, row in zip(outlines, sizes[first].tolist(), strict=True)
    ], which


def _texts(lexed: Lexed, spans: list[Span], which: Numbers) -> Working:
    starts, stops = np.array(spans)[which].T + lexed.tokens.offsets[:-1]
    words = np.array(lexed.tokens.words, object)
    return np.array(
        ["".join(words[lexed.tokens.codes[start:stop]]) for start, stop in zip(starts, stops, strict=True)], object
    )


def _malformed(codec: Codec, plan: Plan, outline: str, found: Found) -> int:
    """The kinds that an outline shows. A template for each record may write any word, and any marker."""
    markers, is_known = outline.count(MARKER), not codec.rules.template.per_record
    in_working = sum(outline.count(FOREIGN, *span) for span in found.working.values())
    is_bare = codec.rules.edits is not None and found.answer == (0, len(outline))  # edits may leave out every step
    signs = (
        not outline,
        markers == 0 and plan.markers > 0 and not is_bare,
        is_known and markers > max(1, plan.markers),
        is_known and outline.count(FOREIGN) > in_working,
    )
    return signs.index(True) if any(signs) else -1


def _has_wrong_length(narration: Narration, trace: Trace, layout: Layout) -> rows.Mask:
    wrong: rows.Mask = rows.lengths(narration.answer) != rows.lengths(trace.answer)
    for step in layout.elements:
        differs = rows.lengths(narration.elements[step]) != rows.lengths(trace.states[step])
        wrong |= differs if narration.hidden is None else differs & ~narration.hidden[:, step]
    return wrong


class _Gaps:
    """An output with too few steps was read as if it had the first ones. This finds which it really has."""

    def __init__(self, codec: Codec, layout: Layout, plan: Plan, trace: Trace, lexed: Lexed) -> None:
        self._codec, self._layout, self._plan, self._trace, self._lexed = codec, layout, plan, trace, lexed
        self._steps = [step for step in layout.elements if step < trace.depth]
        self._names_steps = "remaining" in layout.kinds and "applied" not in layout.kinds
        self._is_expected = codec.rules.edits is not None

    def close(self, cases: list[tuple[str, Found]], which: Numbers) -> rows.Mask | None:
        """Give each output with gaps a case of its own, and return the steps that it leaves out."""
        is_short = np.array([self._is_short(outline, found) for outline, found in cases])
        hidden = np.zeros((len(which), self._trace.depth + 1), bool)
        for row in np.flatnonzero(is_short[which]).tolist():
            outline, found = cases[which[row]]
            spans = self._spans(outline, found)
            steps = self._by_remaining(row, outline, spans) if self._names_steps else None
            if steps is None and (self._is_expected or not self._names_steps):
                steps = self._by_value(row, spans)
            if steps is not None:
                cases.append((outline, self._renumbered(found, steps)))
                which[row] = len(cases) - 1
                hidden[row, sorted(set(self._steps) - set(steps))] = True
        return hidden if hidden.any() else None

    def _spans(self, outline: str, found: Found) -> list[Span]:
        return list(found.elements.values()) if MARKER in outline else []

    def _is_short(self, outline: str, found: Found) -> bool:
        count = len(self._spans(outline, found))
        is_first_steps = list(found.elements)[:count] == self._layout.elements[:count]
        has_fewer = count < len(self._layout.elements) and not (found.is_cut and self._plan.separators)
        return is_first_steps and has_fewer and found.answer != (0, 0) and (count > 0 or self._is_expected)

    def _by_remaining(self, row: int, outline: str, spans: list[Span]) -> list[int] | None:
        """Where each element is followed by the transformations still to come, those say which step it is."""
        tokens, steps = self._lexed.tokens, [0]
        for (_, stop), (limit, _) in zip(spans, [*spans[1:], (len(outline), 0)], strict=False):
            step = self._trace.depth - outline.count(NAME, stop, limit)
            if step <= steps[-1] or step not in self._steps:
                return None
            first_name = tokens.words[tokens.codes[tokens.offsets[row] + outline.index(NAME, stop)]]
            if first_name != self._codec.speller.tokens[self._trace.problems.chains[row, step]]:
                return None
            steps.append(step)
        return steps[1:]

    def _by_value(self, row: int, spans: list[Span]) -> list[int] | None:
        """Each element is the next step that it is right for. Unless gaps are expected, all must be right."""
        atoms = self._lexed.atoms[self._lexed.tokens.offsets[row] :]
        candidates, steps = self._layout.elements, []
        for done, (start, stop) in enumerate(spans):
            element = atoms[start:stop].tolist()
            room = candidates[: len(candidates) - (len(spans) - done - 1)]
            right = next((step for step in room if self._truth(row, step) == element), None)
            if right is None and not self._is_expected:
                return None
            steps.append(right or room[0])
            candidates = candidates[candidates.index(steps[-1]) + 1 :]
        return steps

    def _truth(self, row: int, step: int) -> list[int]:
        return [atom for atom in self._trace.states[step][row].tolist() if atom != PAD]

    def _renumbered(self, found: Found, steps: list[int]) -> Found:
        true_step = dict(zip(self._layout.elements, steps, strict=False))

        def moved(spans: Mapping[int, Span]) -> dict[int, Span]:
            return {true_step[step]: span for step, span in spans.items() if step in true_step}

        working = moved(found.working)
        if (last := found.working.get(len(steps) + 1)) is not None:  # what follows the shown steps is the last one's
            working[self._trace.depth] = last
        return Found(moved(found.elements), moved(found.retracted), working, found.answer)
