"""Setting the outputs for chains beside the true ones, by where the judge has found their steps."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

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
from alchemy_core.evaluate.scores.outputs.chain_layouts import LayoutFinder, OutputLayout, place_after
from alchemy_core.records import AnswerForm
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Mask, Numbers


class _LaidOut(NamedTuple):
    """A whole output, and where its parts stand."""

    text: str
    layout: OutputLayout


def align_chains(solution: ChainSolution, steps: Steps) -> Iterator[Alignment]:
    """The alignment of each output."""
    aligner = _ChainAligner(solution, steps)
    return map(aligner.align, range(len(solution.places)))


class _ChainAligner:
    """The outputs for chains of one depth and template, with the true ones."""

    def __init__(self, solution: ChainSolution, steps: Steps) -> None:
        self._form = solution.form
        self._answer_comes_last = solution.form.answer_comes_last
        self._numbers = steps.numbers
        self._states = step_states(steps.flags)
        self._in_form = steps.in_form.tolist()
        self._is_exact = steps.outputs.is_exact.tolist()
        has_gaps = np.asarray(steps.flags.left_out.any(axis=0))
        has_plain_steps = ~has_gaps & ~steps.flags.retried.any(axis=0)
        self._is_misworded = (has_plain_steps & ~steps.is_worded).tolist()

        finder = LayoutFinder(solution, steps.numbers)
        truths = solution.codec.true_table(solution.trace, ["output", "reasoning"])
        no_gaps = np.zeros(len(truths), bool)
        self._truths = _laid_out(finder, np.arange(len(truths)), truths["output"], truths["reasoning"], no_gaps)

        differs = columns.mask(pc.not_equal(steps.outputs.texts, truths["output"]))
        others = np.flatnonzero(differs & steps.in_form)
        self._outputs = _laid_out(finder, others, steps.outputs.texts, steps.outputs.reasonings, has_gaps)
        """Only those that are in form, and are not the true ones."""

    def align(self, row: int) -> Alignment:
        truth = self._truths[row]
        if not self._in_form[row]:
            return Alignment(truth.text)

        output = self._outputs.get(row, truth)
        states = self._states[row]
        aligned = list(map(AlignedStep, self._numbers, states, truth.layout.step_ends, output.layout.step_ends))
        if not self._answer_comes_last:
            aligned = _with_answer_first(aligned, truth.layout, output.layout)
        return Alignment(truth.text, aligned, None if output is truth else self._first_wrong(row, output, truth))

    def _first_wrong(self, row: int, output: _LaidOut, truth: _LaidOut) -> WrongToken | None:
        """The first wrong token of the first wrong step. If no step is wrong, that of the text between them."""
        states = zip(self._numbers, self._states[row], strict=True)
        number = next((number for number, state in states if state not in ("right", "left_out")), None)
        if number is not None:
            differences = [_in_working(output, truth, number), self._in_element(output, truth, number)]
            if found := [difference for difference in differences if difference]:
                return min(found)

        if self._is_misworded[row]:
            return first_other_word(output.text, truth.text)
        if number == self._numbers[-1] and self._is_exact[row]:
            return self._in_answer(output.text, truth.text)
        return None

    def _in_element(self, output: _LaidOut, truth: _LaidOut, step: int) -> WrongToken | None:
        span = output.layout.elements.get(step)
        true_span = truth.layout.elements.get(step)
        return self._first_other_atom(output.text, span, truth.text, true_span)

    def _in_answer(self, output: str, truth: str) -> WrongToken | None:
        return self._first_other_atom(output, _answer_in(output, self._form), truth, _answer_in(truth, self._form))

    def _first_other_atom(
        self, output: str, span: Span | None, truth: str, true_span: Span | None
    ) -> WrongToken | None:
        if not span or not true_span:
            return None
        return first_difference(output, self._atoms(output, span), truth, self._atoms(truth, true_span))

    def _atoms(self, text: str, span: Span) -> list[Span]:
        atoms = () if self._form.join == " " else self._form.atoms(text[slice(*span)].strip())
        return list(spans_of(atoms, text, span[0])) or word_spans(text, span)


def _laid_out(
    finder: LayoutFinder, picked: Numbers, texts: pa.Array, reasonings: pa.Array, has_gaps: Mask
) -> dict[int, _LaidOut]:
    """Some rows of these columns, by their places."""
    if not len(picked):
        return {}
    its_texts = columns.take(texts, picked).to_pylist()
    layouts = finder.find(picked, its_texts, columns.take(reasonings, picked), has_gaps[picked])
    return dict(zip(picked.tolist(), map(_LaidOut, its_texts, layouts), strict=True))


def _in_working(output: _LaidOut, truth: _LaidOut, step: int) -> WrongToken | None:
    span = output.layout.working.get(step)
    true_span = truth.layout.working.get(step)
    if not span or not true_span:
        return None

    words = word_spans(output.text, span)
    true_words = word_spans(truth.text, true_span)
    if _joined(output.text, words) == _joined(truth.text, true_words):  # the judge passes over white space
        return None
    return first_difference(output.text, words or [(span[0], span[0])], truth.text, true_words)


def _with_answer_first(aligned: Sequence[AlignedStep], truth: OutputLayout, output: OutputLayout) -> list[AlignedStep]:
    """The steps in the order of a notation that opens with the answer. The last of the others gets all that remains."""
    *steps, answer = aligned
    if not steps:
        return [answer]

    first = answer._replace(true_end=truth.reasoning_start, end=output.reasoning_start)
    ordered = [first]
    for step in steps[:-1]:
        ordered.append(step._replace(true_end=max(step.true_end, first.true_end), end=max(step.end, first.end)))
    return [*ordered, steps[-1]._replace(true_end=answer.true_end, end=answer.end)]


def _answer_in(text: str, form: AnswerForm) -> Span | None:
    """Where an output in the notation's form has its answer."""
    parts = form.slots(text)
    answer = parts.answer.strip() if parts else ""
    if not parts or not answer:
        return None

    if form.answer_comes_last:
        start = text.rfind(answer, 0, len(text.rstrip()) - len(parts.rest))
    else:
        start = text.find(answer, place_after(form.text_before("answer").strip(), text))
    return (start, start + len(answer)) if start >= 0 else None


def _joined(text: str, words: Sequence[Span]) -> str:
    return "".join(text[start:stop] for start, stop in words)
