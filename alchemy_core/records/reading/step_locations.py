"""Finding which steps an output's reasoning shows, and where in its text they stand."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from alchemy_core.plugin import Step
from alchemy_core.records.chains.narration import truthful
from alchemy_core.records.chains.problems import Trace
from alchemy_core.records.reading.prompt_parser import parser_of
from alchemy_core.records.reading.trace_patterns import PatternMatch, SlotSpans, Span, TrueSizes, pattern_of
from alchemy_core.records.text.codec import Codec
from alchemy_core.records.text.slots import real_steps

_LABELS = ("number", "applied", "remaining")
"""The kinds of slot that say which step a line is."""
_CONTENTS = ("before", "after", "working")
_MARKUP = "*` "


class StepLocations(NamedTuple):
    """Where the steps of one output stand in its reasoning. Each mapping goes by the step's number."""

    steps: list[int]
    """The steps that it shows. The last one leads to the answer."""
    elements: dict[int, Span]
    retracted: dict[int, Span]
    working: dict[int, Span]
    start: int
    """Where the steps begin: past a first line that only repeats the input."""


def locate_steps(codec: Codec, trace: Trace, reasonings: Sequence[str]) -> Iterator[StepLocations | None]:
    """For each reasoning, where its steps stand, or None if it is not in form. `trace` is the truth."""
    pattern = pattern_of(codec)
    kinds = codec.layout(trace.depth).kinds
    truths = real_steps(codec.speller, truthful(trace), kinds)

    for text, truth in zip(reasonings, truths, strict=True):
        sizes = _true_sizes(codec, truth)
        match = pattern.find(text, trace.depth, sizes)

        start = 0 if match else _past_restated_input(text, truth[0].before)
        if start:
            match = _moved(pattern.find(text[start:], trace.depth, sizes), start)

        steps = _shown_steps(text, match, truth) if match else None
        if match and steps:
            yield _by_step(match.spans, steps, "after" in kinds, start)
        else:
            yield None


def without_spaces(text: str) -> str:
    return "".join(text.split())


def _true_sizes(codec: Codec, truth: Sequence[Step]) -> TrueSizes:
    split_atoms = parser_of(codec.speller).split_atoms
    elements = [truth[0].before] + [step.after for step in truth]
    working = [0] + [len(without_spaces(step.working)) for step in truth]
    return TrueSizes([len(split_atoms(element)) for element in elements], working)


def _past_restated_input(text: str, element: str) -> int:
    """The length of a first line that only repeats the input, as `Start: A B C` or `**A B C**` does. Otherwise 0."""
    first_line, line_break, _ = text.partition("\n")
    before, is_there, after = first_line.rpartition(element)
    if not (line_break and is_there) or after.strip(_MARKUP + ".\r"):
        return 0

    if ":" in before:  # any label may stand before a colon
        _, _, before = before.partition(":")
    if before.strip(_MARKUP):
        return 0
    return len(first_line) + 1


def _moved(match: PatternMatch | None, distance: int) -> PatternMatch | None:
    """A match in the end of a text, as a match in all of it."""
    if match is None:
        return None
    spans = {slot: (start + distance, stop + distance) for slot, (start, stop) in match.spans.items()}
    return PatternMatch(match.step_count, spans)


def _shown_steps(text: str, match: PatternMatch, truth: Sequence[Step]) -> list[int] | None:
    """Which steps a trace shows. After a gap, their numbers or names must tell, or else they must be the true ones."""
    depth = len(truth)
    if match.step_count == depth:
        return list(range(1, depth + 1))

    def has_labels_of(place: int, step: int) -> bool:
        return _slots_agree(text, match.spans, place, truth[step - 1], _LABELS)

    def is_wholly(place: int, step: int) -> bool:
        return _slots_agree(text, match.spans, place, truth[step - 1], _LABELS + _CONTENTS)

    # The labels tell the steps if they give the same ones from the front and from the back.
    places = range(1, match.step_count)
    steps = range(1, depth)
    assigned = _assign_in_order(places, steps, has_labels_of)
    from_the_back = _assign_in_order(places[::-1], steps[::-1], has_labels_of)
    if assigned is not None and from_the_back is not None and assigned != from_the_back[::-1]:
        assigned = _assign_in_order(places, steps, is_wholly)
    return None if assigned is None else [*assigned, depth]


def _slots_agree(text: str, spans: SlotSpans, place: int, true_step: Step, kinds: Sequence[str]) -> bool:
    """Whether these kinds of slot, in the shown step at this place, hold what a true step has."""
    for kind in kinds:
        if (kind, place) in spans:
            start, stop = spans[kind, place]
            true_text = str(getattr(true_step, kind))
            if without_spaces(text[start:stop]) != without_spaces(true_text):
                return False
    return True


def _assign_in_order(places: range, steps: range, fits: Callable[[int, int], bool]) -> list[int] | None:
    """For each place in turn, the next step that fits it. None if the steps run out."""
    unused_steps = iter(steps)
    assigned = []
    for place in places:
        step = next((step for step in unused_steps if fits(place, step)), None)
        if step is None:
            return None
        assigned.append(step)
    return assigned


def _by_step(spans: SlotSpans, steps: list[int], shows_after: bool, start: int) -> StepLocations:
    """Sort the spans by the steps that made their text. Without `after`, a step's line has the element before it."""
    locations = StepLocations(steps, elements={}, retracted={}, working={}, start=start)
    element_kind = "after" if shows_after else "before"
    for place, step in enumerate(steps, 1):
        made_by = step if shows_after else step - 1
        is_intermediate = 0 < made_by < steps[-1]
        if is_intermediate and (element_kind, place) in spans:
            locations.elements[made_by] = spans[element_kind, place]
            if ("retracted", place) in spans:
                locations.retracted[made_by] = spans["retracted", place]

        if ("working", place) in spans:
            locations.working[step] = spans["working", place]
    return locations
