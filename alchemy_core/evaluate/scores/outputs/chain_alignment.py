"""Setting the outputs for chains beside the true ones, by where the judge has found their steps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.evaluate.judging.chain_solutions import ChainSolution
from alchemy_core.evaluate.judging.steps import Steps
from alchemy_core.evaluate.scores.outputs.alignment import (
    AlignedStep,
    Alignment,
    Span,
    WrongToken,
    first_difference,
    first_other_word,
    spans_of,
    step_states,
    word_spans,
)
from alchemy_core.records import AnswerForm, StepLocations, Trace, TraceReader
from alchemy_core.utils.arrays import columns


@dataclass(frozen=True)
class _Located:
    """A whole output, and where its steps stand."""

    text: str
    reasoning: Span
    locations: StepLocations | None
    """They count from the start of the reasoning. None where the template shows no step before the answer."""

    @property
    def reasoning_start(self) -> int:
        """Where the reasoning begins. That is at the very end if there is none."""
        start, stop = self.reasoning
        return start if start < stop else len(self.text)

    def element(self, step: int) -> Span | None:
        return self._moved(self.locations.elements.get(step)) if self.locations else None

    def working(self, step: int) -> Span | None:
        return self._moved(self.locations.working.get(step)) if self.locations else None

    def step_ends(self, numbers: Sequence[int], separator: str) -> list[int]:
        """Where each of these steps ends: at the separator after its last slot. One that is left out is empty."""
        ends = []
        end = 0
        for number in numbers[:-1]:
            slot_ends = [span[1] for span in (self.element(number), self.working(number)) if span]
            if slot_ends:
                end = self._end_of_step(max(end, *slot_ends), separator)
            ends.append(end)
        return [*ends, len(self.text)]

    def _end_of_step(self, last_slot_end: int, separator: str) -> int:
        """A sign such as `<think>` or `;` closes its step, and a word such as `Then` opens the next."""
        _, reasoning_end = self.reasoning
        found = self.text.find(separator, last_slot_end, reasoning_end)
        if found < 0:
            return max(last_slot_end, reasoning_end)
        return found if separator.isalpha() else found + len(separator)

    def _moved(self, span: Span | None) -> Span | None:
        start = self.reasoning[0]
        return span and (start + span[0], start + span[1])


def align_chains(solution: ChainSolution, steps: Steps) -> Iterator[Alignment]:
    """The alignment of each output."""
    aligner = _ChainAligner(solution, steps)
    return map(aligner.align, range(len(solution.places)))


class _ChainAligner:
    """The outputs for chains of one depth and template, with the true ones."""

    def __init__(self, solution: ChainSolution, steps: Steps) -> None:
        self._solution = solution
        self._steps = steps
        self._reader = TraceReader(solution.codec)
        self._separator = _separator(solution)
        self._states = step_states(steps.flags)

        truths = solution.codec.true_table(solution.trace, ["output", "reasoning"])
        self._truths = self._locate(solution.trace, truths["output"], truths["reasoning"])

        differs = columns.mask(pc.not_equal(steps.outputs.texts, truths["output"]))
        others = np.flatnonzero(differs & steps.in_form)
        texts = columns.take(steps.outputs.texts, others)
        located = self._locate(solution.trace.pick(others), texts, columns.take(steps.outputs.reasonings, others))
        self._outputs = dict(zip(others.tolist(), located, strict=True))
        """By row, those that are in form and are not the true ones."""

    def align(self, row: int) -> Alignment:
        truth = self._truths[row]
        if not self._steps.in_form[row]:
            return Alignment(truth.text)

        output = self._outputs.get(row, truth)
        numbers = self._steps.numbers
        true_ends = truth.step_ends(numbers, self._separator)
        ends = true_ends if output is truth else output.step_ends(numbers, self._separator)
        aligned = list(map(AlignedStep, numbers, self._states[row], true_ends, ends))
        first_wrong = None if output is truth else self._first_wrong(row, aligned)
        if not self._solution.form.answer_comes_last:
            aligned = _with_answer_first(aligned, truth, output)
        return Alignment(truth.text, aligned, first_wrong)

    def _locate(self, trace: Trace, text_column: pa.Array, reasoning_column: pa.Array) -> list[_Located]:
        if not len(trace):
            return []
        texts = text_column.to_pylist()
        reasonings = reasoning_column.to_pylist()
        has_steps = len(self._steps.numbers) > 1 or "working" in self._solution.codec.layout(trace.depth).kinds
        all_locations = self._reader.locate_steps(trace, reasonings) if has_steps else [None] * len(texts)

        opening = self._solution.form.text_before("reasoning").strip()
        located = []
        for text, reasoning, locations in zip(texts, reasonings, all_locations, strict=True):
            start = max(0, text.find(reasoning, _past(opening, text)))
            located.append(_Located(text, (start, start + len(reasoning)), locations))
        return located

    def _first_wrong(self, row: int, aligned: Sequence[AlignedStep]) -> WrongToken | None:
        """The first wrong token of the first wrong step. If no step is wrong, that of the text between them."""
        truth = self._truths[row]
        output = self._outputs[row]
        number = next((step.number for step in aligned if step.state not in ("right", "left_out")), None)
        if number is not None:
            differences = [self._in_working(output, truth, number), self._in_element(output, truth, number)]
            if found := [difference for difference in differences if difference]:
                return min(found)

        has_plain_steps = not (self._steps.flags.retried[:, row] | self._steps.flags.left_out[:, row]).any()
        if has_plain_steps and not self._steps.is_worded[row]:
            return first_other_word(output.text, truth.text)
        if number == aligned[-1].number and self._steps.outputs.is_exact[row]:
            return self._in_answer(output.text, truth.text)
        return None

    def _in_working(self, output: _Located, truth: _Located, step: int) -> WrongToken | None:
        span = output.working(step)
        true_span = truth.working(step)
        if not span or not true_span:
            return None
        words = word_spans(output.text, span)
        true_words = word_spans(truth.text, true_span)
        if _joined(output.text, words) == _joined(truth.text, true_words):  # the judge passes over white space
            return None
        return first_difference(output.text, words or [(span[0], span[0])], truth.text, true_words)

    def _in_element(self, output: _Located, truth: _Located, step: int) -> WrongToken | None:
        return self._first_other_atom(output.text, output.element(step), truth.text, truth.element(step))

    def _in_answer(self, output: str, truth: str) -> WrongToken | None:
        form = self._solution.form
        return self._first_other_atom(output, _answer_in(output, form), truth, _answer_in(truth, form))

    def _first_other_atom(
        self, output: str, span: Span | None, truth: str, true_span: Span | None
    ) -> WrongToken | None:
        if not span or not true_span:
            return None
        return first_difference(output, self._atoms(output, span), truth, self._atoms(truth, true_span))

    def _atoms(self, text: str, span: Span) -> list[Span]:
        atoms = self._solution.form.atoms(text[slice(*span)].strip())
        return list(spans_of(atoms, text, span[0])) or word_spans(text, span)


def _with_answer_first(aligned: Sequence[AlignedStep], truth: _Located, output: _Located) -> list[AlignedStep]:
    """The steps in the order of a notation that opens with the answer. The last of the others gets all that remains."""
    *steps, answer = aligned
    if not steps:
        return [answer]

    first = answer._replace(true_end=truth.reasoning_start, end=output.reasoning_start)
    ordered = [first]
    for step in steps[:-1]:
        ordered.append(step._replace(true_end=max(step.true_end, first.true_end), end=max(step.end, first.end)))
    return [*ordered, steps[-1]._replace(true_end=answer.true_end, end=answer.end)]


def _separator(solution: ChainSolution) -> str:
    """What parts two steps: a line break, or the first word that stands free between them. It may be nothing."""
    parts = solution.codec.layout(solution.trace.depth).parts
    second_step = next((index for index, part in enumerate(parts) if not isinstance(part, str) and part.place > 1), 0)
    between = parts[second_step - 1] if second_step else solution.codec.spelling.separator
    if not isinstance(between, str):
        return ""
    if "\n" in between:
        return "\n"

    _, _, free = between.partition(" ")
    words = [word for word in free.split() if not any(map(str.isdigit, word))]
    return words[0] if words else ""


def _past(opening: str, text: str) -> int:
    """The place after the words with which the notation opens an output."""
    return text.index(opening) + len(opening) if opening in text else 0


def _answer_in(text: str, form: AnswerForm) -> Span | None:
    """Where an output in the notation's form has its answer."""
    parts = form.slots(text)
    answer = parts.answer.strip() if parts else ""
    if not parts or not answer:
        return None

    if form.answer_comes_last:
        start = text.rfind(answer, 0, len(text.rstrip()) - len(parts.rest))
    else:
        start = text.find(answer, _past(form.text_before("answer").strip(), text))
    return (start, start + len(answer)) if start >= 0 else None


def _joined(text: str, words: Sequence[Span]) -> str:
    return "".join(text[start:stop] for start, stop in words)
