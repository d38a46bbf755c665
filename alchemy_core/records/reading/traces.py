"""Reading the reasoning of many outputs back into steps. The judge and validation both read through here."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from alchemy_core.plugin import Step
from alchemy_core.records.chains.narration import truthful
from alchemy_core.records.chains.problems import Trace
from alchemy_core.records.reading.parser import parser_of
from alchemy_core.records.reading.patterns import Found, Span, TrueSizes, pattern_of
from alchemy_core.records.reading.shapes import read_true_shapes
from alchemy_core.records.text.codec import Codec
from alchemy_core.records.text.reasoning import real_steps
from alchemy_core.utils.arrays import columns, rows
from alchemy_core.utils.arrays.rows import Mask, Numbers, Rows
from alchemy_core.utils.arrays.tokens import same_tokens

_LABELS = ("number", "applied", "remaining")
_CONTENTS = ("before", "after", "working")


@dataclass(frozen=True)
class Reading:
    """The steps that some outputs show. What an output does not show, or not in form, stands here as the truth."""

    in_form: Mask
    is_true: Mask
    """The reasoning is the true one word for word, apart from its retries and gaps."""
    elements: list[Rows]
    """By step."""
    hidden: Mask
    """(outputs, depth + 1): the steps that are left out."""
    absent: Mask
    """The same for their elements. A template without `after` shows each element in the line of the next step."""
    working: dict[int, dict[int, str]] = field(default_factory=dict)
    """By step and output, without white space. Only outputs that are not true have any."""
    retracted: dict[int, Rows] = field(default_factory=dict)
    """By step: the first element that was taken back, and empty for outputs without a retry."""


class ShownTrace(NamedTuple):
    """Where the steps of one output stand in its reasoning. Each mapping goes by the step's number."""

    steps: list[int]
    """Those that it shows. The last one leads to the answer."""
    elements: dict[int, Span]
    retracted: dict[int, Span]
    working: dict[int, Span]
    start: int
    """Past a first line that only repeats the input."""


def read_traces(codec: Codec, trace: Trace, reasonings: pa.Array, is_true: Mask) -> Reading:
    """`trace` is the truth behind the prompts. `is_true` flags the reasonings that are known to be the true ones."""
    hidden, absent = np.zeros((2, len(trace), trace.depth + 1), bool)
    reading = Reading(np.ones(len(trace), bool), is_true.copy(), list(trace.states), hidden, absent)
    if codec.rules.template.per_record or is_true.all():  # the first can be judged only as a whole
        return reading
    has_true_shape, elements = read_true_shapes(codec, trace, reasonings)
    reading = replace(reading, elements=elements)
    others = np.flatnonzero(~is_true & ~has_true_shape)
    if len(others):
        _read_each(codec, trace.pick(others), columns.take(reasonings, others).to_pylist(), others, reading)
    return reading


def locate_steps(codec: Codec, trace: Trace, reasonings: Sequence[str]) -> Iterator[ShownTrace | None]:
    """For each reasoning, where its steps stand, or None if it is not in form."""
    pattern = pattern_of(codec)
    kinds = codec.layout(trace.depth).kinds
    for text, truth in zip(reasonings, real_steps(codec.speller, truthful(trace), kinds), strict=True):
        sizes = _sizes(codec, truth)
        start = 0
        matched = pattern.find(text, trace.depth, sizes)
        if matched is None and (start := _past_restated_input(text, truth[0].before)):
            matched = pattern.find(text[start:], trace.depth, sizes)
        if matched is None:
            yield None
            continue
        count, found = matched
        found = {slot: (start + first, start + last) for slot, (first, last) in found.items()}
        steps = _placed(text, found, count, truth)
        yield _by_step(found, steps, "after" in kinds, start) if steps else None


def _sizes(codec: Codec, truth: Sequence[Step]) -> TrueSizes:
    split = parser_of(codec.speller).split_atoms
    atoms = [len(split(truth[0].before)), *(len(split(step.after)) for step in truth)]
    return TrueSizes(atoms, [0, *(len(squashed(step.working)) for step in truth)])


def _past_restated_input(text: str, element: str) -> int:
    """The length of a first line such as `Start: A B C`, or else 0."""
    first, line_break, _ = text.partition("\n")
    label, is_there, rest = first.rpartition(element)
    is_restated = is_there and line_break and not rest.strip("*`. \r") and not label.partition(":")[2].strip("*` ")
    return len(first) + 1 if is_restated and (":" in label or not label.strip("*` ")) else 0


def _placed(text: str, found: Found, count: int, truth: Sequence[Step]) -> list[int] | None:
    """Which steps a trace shows. After a gap, their numbers or names must tell, or else they must be the true ones."""
    depth = len(truth)
    if count == depth:
        return list(range(1, depth + 1))

    def agrees_in(kinds: Sequence[str]) -> Callable[[int, int], bool]:
        def agrees(place: int, step: int) -> bool:
            spans = ((kind, found[kind, place]) for kind in kinds if (kind, place) in found)
            true_step = truth[step - 1]
            return all(squashed(text[slice(*span)]) == squashed(str(getattr(true_step, kind))) for kind, span in spans)

        return agrees

    places = range(1, count)
    steps = range(1, depth)
    earliest = _matched(places, steps, agrees_in(_LABELS))
    latest = _matched(places[::-1], steps[::-1], agrees_in(_LABELS))
    if earliest is not None and latest is not None and earliest != latest[::-1]:
        earliest = _matched(places, steps, agrees_in((*_LABELS, *_CONTENTS)))
    return None if earliest is None else [*earliest, depth]


def _matched(places: range, steps: range, agrees: Callable[[int, int], bool]) -> list[int] | None:
    """For each place in turn, the next step that agrees with it."""
    unused = iter(steps)
    matched = []
    for place in places:
        step = next((step for step in unused if agrees(place, step)), None)
        if step is None:
            return None
        matched.append(step)
    return matched


def _by_step(found: Found, steps: list[int], shows_after: bool, start: int) -> ShownTrace:
    shown = ShownTrace(steps, {}, {}, {}, start)
    kind = "after" if shows_after else "before"
    for place, step in enumerate(steps, 1):
        made_by = step if shows_after else step - 1
        if (kind, place) in found and 0 < made_by < steps[-1]:
            shown.elements[made_by] = found[kind, place]
            if ("retracted", place) in found:
                shown.retracted[made_by] = found["retracted", place]
        if ("working", place) in found:
            shown.working[step] = found["working", place]
    return shown


def _read_each(codec: Codec, trace: Trace, texts: list[str], places: Numbers, reading: Reading) -> None:
    """Fill in the reading of the outputs at these places."""
    elements: dict[int, dict[int, list[int]]] = {step: {} for step in range(trace.depth)}
    retracted: dict[int, dict[int, list[int]]] = {step: {} for step in range(trace.depth)}
    longest = np.max([rows.lengths(state) for state in trace.states], axis=0).tolist()
    without_retries = list(texts)
    for row, shown in enumerate(locate_steps(codec, trace, texts)):
        place = int(places[row])
        text = texts[row]
        stands = _elements(codec, text, shown.elements, longest[row]) if shown else None
        taken_back = _elements(codec, text, shown.retracted, longest[row]) if shown else None
        if shown is None or stands is None or taken_back is None:
            reading.in_form[place] = False
            continue
        for step, element in stands.items():
            elements[step][place] = element
        for step, element in taken_back.items():
            retracted[step][place] = element
        for step, span in shown.working.items():
            reading.working.setdefault(step, {})[place] = squashed(text[slice(*span)])
        if len(shown.steps) < trace.depth:
            reading.hidden[place, 1:] = True
            reading.hidden[place, shown.steps] = False
            reading.absent[place, 1:-1] = True
            reading.absent[place, list(shown.elements)] = False
        without_retries[row] = _without_retries(text, shown)

    count = len(reading.in_form)
    for step in range(1, trace.depth):
        if elements[step]:
            reading.elements[step] = _put(reading.elements[step], elements[step])
        if retracted[step]:
            reading.retracted[step] = _put(np.empty((count, 0), np.int64), retracted[step])
    with_gaps = replace(truthful(trace), hidden=reading.hidden[places])
    true_texts = codec.table(with_gaps, ["reasoning"])["reasoning"]
    reading.is_true[places] = reading.in_form[places] & same_tokens(columns.strings(without_retries), true_texts)


def _elements(codec: Codec, text: str, spans: dict[int, Span], longest: int) -> dict[int, list[int]] | None:
    """None if one has an unknown atom, or is so much longer than any true element that it would pad all others."""
    split = parser_of(codec.speller).split_atoms
    numbers = codec.engine.atoms.numbers
    elements = {}
    for step, span in spans.items():
        elements[step] = [numbers.get(atom.strip(), -1) for atom in split(text[slice(*span)])]
        if -1 in elements[step] or len(elements[step]) > 8 * longest + 64:
            return None
    return elements


def _without_retries(text: str, shown: ShownTrace) -> str:
    kept = []
    cursor = shown.start
    for step in sorted(shown.retracted, key=shown.retracted.__getitem__):
        kept.append(text[cursor : shown.retracted[step][0]])
        cursor = shown.elements[step][0]
    return "".join(kept) + text[cursor:]


def _put(elements: Rows, changes: dict[int, list[int]]) -> Rows:
    """A copy, with these rows replaced."""
    changed = rows.from_lists(list(changes.values()))
    width = max(elements.shape[1], changed.shape[1])
    copy = rows.widened(elements, width).copy()
    copy[list(changes)] = rows.widened(changed, width)
    return copy


def squashed(text: str) -> str:
    return "".join(text.split())
