"""Reading the reasoning of many outputs back into steps. The judge and validation both read through here."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from alchemy_core.records.chains.narration import truthful
from alchemy_core.records.chains.problems import Trace, Working
from alchemy_core.records.reading.prompt_parser import parser_of
from alchemy_core.records.reading.step_locations import StepLocations, locate_steps, without_spaces
from alchemy_core.records.reading.trace_patterns import Span, pattern_of
from alchemy_core.records.reading.true_shapes import read_true_shapes
from alchemy_core.records.text.codec import Codec
from alchemy_core.utils.arrays import columns, rows
from alchemy_core.utils.arrays.rows import Mask, Numbers, Rows
from alchemy_core.utils.arrays.tokens import same_tokens

_Element: TypeAlias = list[int]
_UNKNOWN_ATOM = -1


@dataclass(frozen=True)
class TraceReading:
    """The steps that some outputs show. What an output does not show, or not in form, stands here as the truth."""

    in_form: Mask
    """Which outputs match the template."""
    is_true: Mask
    """Which have the true reasoning word for word, apart from their retries and gaps."""
    elements: list[Rows]
    """The elements that they show, by step."""
    hidden: Mask
    """(outputs, depth + 1): the steps that are left out."""
    absent: Mask
    """The same for their elements. A template without `after` shows each element in the line of the next step."""
    working: dict[int, dict[int, str]] = field(default_factory=dict)
    """By step and output, without white space. Only outputs that are not true have any."""
    retracted: dict[int, Rows] = field(default_factory=dict)
    """By step: the first element that was taken back, and empty for outputs without a retry."""

    def has_working(self, step: int, expected: Working) -> Mask:
        """Which outputs show this working at a step, apart from white space. One of which none was read does too."""
        agrees = np.ones(len(self.in_form), bool)
        for row, text in self.working.get(step, {}).items():
            expected_text = "" if expected is None else without_spaces(expected[row])
            agrees[row] = text == expected_text
        return agrees


class TraceReader:
    """Reads reasonings by the template of one codec. Each `trace` is the truth behind their prompts."""

    def __init__(self, codec: Codec) -> None:
        self._codec = codec

    def read(self, trace: Trace, reasonings: pa.Array, is_true: Mask) -> TraceReading:
        """The steps that these reasonings show. `is_true` flags those that are known to be the true ones."""
        reading = TraceReading(
            in_form=np.ones(len(trace), bool),
            is_true=is_true.copy(),
            elements=list(trace.states),
            hidden=np.zeros((len(trace), trace.depth + 1), bool),
            absent=np.zeros((len(trace), trace.depth + 1), bool),
        )
        can_only_be_judged_whole = self._codec.rules.template.per_record
        if can_only_be_judged_whole or is_true.all():
            return reading

        has_true_shape, elements = read_true_shapes(self._codec, trace, reasonings)
        reading = replace(reading, elements=elements)

        others = np.flatnonzero(~is_true & ~has_true_shape)
        if len(others):
            texts = columns.take(reasonings, others).to_pylist()
            self._read_one_by_one(trace.pick(others), texts, others, reading)
        return reading

    def locate_steps(self, trace: Trace, reasonings: Sequence[str]) -> Iterator[StepLocations | None]:
        """For each reasoning, where its steps stand, or None if it is not in form."""
        return locate_steps(self._codec, trace, reasonings)

    def has_foreign_words(self, reasoning: str) -> bool:
        """Whether a reasoning holds anything but atoms, transformations, markers, numbers and the template's words."""
        return pattern_of(self._codec).has_foreign_words(reasoning)

    def _read_one_by_one(self, trace: Trace, texts: list[str], places: Numbers, reading: TraceReading) -> None:
        """Fill in the reading of the outputs at these places, by the template's pattern."""
        # An element far longer than any true one would pad all others.
        longest_true = np.max([rows.lengths(state) for state in trace.states], axis=0)
        length_limits = (8 * longest_true + 64).tolist()

        # These go by step, and then by place.
        all_elements: dict[int, dict[int, _Element]] = defaultdict(dict)
        all_retracted: dict[int, dict[int, _Element]] = defaultdict(dict)
        without_retries = list(texts)

        for row, locations in enumerate(self.locate_steps(trace, texts)):
            place = int(places[row])
            text = texts[row]
            if locations is None:
                reading.in_form[place] = False
                continue

            elements = self._parse_elements(text, locations.elements, length_limits[row])
            retracted = self._parse_elements(text, locations.retracted, length_limits[row])
            if elements is None or retracted is None:
                reading.in_form[place] = False
                continue

            for step, element in elements.items():
                all_elements[step][place] = element
            for step, element in retracted.items():
                all_retracted[step][place] = element
            _note_working_and_gaps(reading, place, text, locations)
            without_retries[row] = _without_retries(text, locations)

        _note_elements(reading, all_elements, all_retracted)

        truth_with_gaps = replace(truthful(trace), hidden=reading.hidden[places])
        true_texts = self._codec.table(truth_with_gaps, ["reasoning"])["reasoning"]
        reading.is_true[places] = reading.in_form[places] & same_tokens(columns.strings(without_retries), true_texts)

    def _parse_elements(self, text: str, spans: dict[int, Span], length_limit: int) -> dict[int, _Element] | None:
        """The elements at these spans, by step. None if one has an unknown atom, or is too long."""
        split_atoms = parser_of(self._codec.speller).split_atoms
        numbers = self._codec.engine.atoms.numbers

        elements = {}
        for step, (start, stop) in spans.items():
            element = [numbers.get(atom.strip(), _UNKNOWN_ATOM) for atom in split_atoms(text[start:stop])]
            if _UNKNOWN_ATOM in element or len(element) > length_limit:
                return None
            elements[step] = element
        return elements


def _note_working_and_gaps(reading: TraceReading, place: int, text: str, locations: StepLocations) -> None:
    for step, (start, stop) in locations.working.items():
        reading.working.setdefault(step, {})[place] = without_spaces(text[start:stop])

    depth = locations.steps[-1]
    if len(locations.steps) < depth:
        reading.hidden[place, 1:] = True
        reading.hidden[place, locations.steps] = False
        reading.absent[place, 1:-1] = True
        reading.absent[place, list(locations.elements)] = False


def _note_elements(
    reading: TraceReading, elements: dict[int, dict[int, _Element]], retracted: dict[int, dict[int, _Element]]
) -> None:
    """Put elements that go by step, and then by place, in the arrays of a reading."""
    for step, by_place in elements.items():
        reading.elements[step] = _with_rows_replaced(reading.elements[step], by_place)

    no_retries = np.empty((len(reading.in_form), 0), np.int64)
    for step in sorted(retracted):
        reading.retracted[step] = _with_rows_replaced(no_retries, retracted[step])


def _with_rows_replaced(elements: Rows, replacements: dict[int, _Element]) -> Rows:
    new_rows = rows.from_lists(list(replacements.values()))
    width = max(elements.shape[1], new_rows.shape[1])
    copy = rows.widened(elements, width).copy()
    copy[list(replacements)] = rows.widened(new_rows, width)
    return copy


def _without_retries(text: str, locations: StepLocations) -> str:
    """A reasoning from its first step on, without the attempts that it takes back."""
    kept = []
    cursor = locations.start
    for step in sorted(locations.retracted, key=locations.retracted.__getitem__):
        attempts_start, _ = locations.retracted[step]
        kept.append(text[cursor:attempts_start])
        cursor, _ = locations.elements[step]
    return "".join(kept) + text[cursor:]
