"""Reading a model's outputs back into a narration. Validation, the diagnosis and the reward all read through here."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pyarrow as pa

from alchemy_core.api.templates import ANSWER
from alchemy_core.arrays import columns, rows
from alchemy_core.arrays.rows import Numbers, Rows
from alchemy_core.arrays.tokens import around_last, same_tokens, windows
from alchemy_core.engine.narration import Narration, truthful
from alchemy_core.engine.problems import Trace, Working
from alchemy_core.notations.codec import Codec
from alchemy_core.notations.gaps import Gaps
from alchemy_core.notations.layout import Layout
from alchemy_core.notations.lexing import FOREIGN, MARKER, Lexed, Lexer, as_published
from alchemy_core.notations.outline import Found, Plan, Span
from alchemy_core.notations.parsing import parser_of
from alchemy_core.notations.speller import BACK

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
    expects_gaps = codec.has_gaps(trace)
    hidden = Gaps(codec, plan, trace, lexed, are_expected=expects_gaps).close(cases, which)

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
    malformed = np.array([_malformed(codec, plan, outline, found, expects_gaps) for outline, found in cases])[which]
    malformed[(malformed < 0) & _has_wrong_length(narration, trace, layout)] = MALFORMED.index("wrong_length")
    reasoning = around_last(outputs, ANSWER)[0]

    def locate(row: int, step: int) -> Span | None:
        text, span = reasoning[row].as_py(), cases[which[row]][1].elements.get(step)
        return lexed.characters(row, text, *span) if text and span else None

    return Reading(
        narration, layout.elements, working_steps, reasoning, plan.separator, malformed, lexer.squashed, locate
    )


def has_true_reasoning(codec: Codec, trace: Trace, reading: Reading) -> rows.Mask:
    """Whether each reasoning is, word for word, the truth as it is written with that output's retries."""
    told = reading.narration
    truth = replace(truthful(trace), retracted=told.retracted)
    true_text = codec.table(truth, ["reasoning"])["reasoning"]
    is_true = same_tokens(reading.reasoning, true_text)
    if told.retracted and not is_true.all():  # of several tries at one step, a narration has the first and the last
        shortened = columns.strings(_without_middle_tries(codec, text) for text in reading.reasoning.to_pylist())
        is_true |= same_tokens(shortened, true_text)
    return is_true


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


def _malformed(codec: Codec, plan: Plan, outline: str, found: Found, expects_gaps: bool) -> int:
    """The kinds that an outline shows. A template for each record may write any word, and any marker."""
    markers, is_known = outline.count(MARKER), not codec.rules.template.per_record
    in_working = sum(outline.count(FOREIGN, *span) for span in found.working.values())
    is_bare = expects_gaps and found.answer == (0, len(outline))  # edits may leave out every step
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
