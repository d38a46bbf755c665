"""Comparing the steps that models showed with the true trace of their chains."""

from dataclasses import dataclass

import numpy as np

from alchemy_core.evaluate.judging.steps import StepFlags
from alchemy_core.records import Codec, Trace, TraceReading, Working
from alchemy_core.utils.arrays import rows
from alchemy_core.utils.arrays.rows import Mask, Rows


@dataclass
class _Step:
    """One step of all outputs, while it is compared."""

    number: int
    expected: Rows
    """The elements that follow from each model's own previous step."""
    expected_working: Working
    shown: Mask
    is_read: Mask
    right: Mask
    follows: Mask


class ChainWalk:
    """Walks the chains beside the models, always going on from the last element that each has shown.

    `run` fills in `flags` and `has_wrong_length`.
    """

    def __init__(self, codec: Codec, trace: Trace, reading: TraceReading, answers: Rows) -> None:
        self._engine = codec.engine
        self._trace = trace
        self._reading = reading
        self._answers = answers

        layout = codec.layout(trace.depth)
        self._with_element = {*layout.elements, trace.depth}
        self._with_working = {slot.place for slot in layout.slots if slot.kind == "working"}

        self.numbers = sorted(self._with_element | self._with_working)
        """The steps that the template shows."""
        self.flags = StepFlags.unset(len(self.numbers), len(trace))
        self.has_wrong_length = np.zeros(len(trace), bool)
        """Whether an output has an element that is neither as long as the true one nor as the one that follows."""

    def run(self) -> None:
        places = {number: place for place, number in enumerate(self.numbers)}
        elements = self._trace.states[0]
        for number in range(1, self._trace.depth + 1):
            step = self._next_step(number, elements)
            elements = step.expected
            if number in self._with_working:
                self._compare_working(step)
            if number in self._with_element:
                elements = self._compare_elements(step)
            if number in places:
                self._set_flags(places[number], step)

    def _next_step(self, number: int, previous: Rows) -> _Step:
        """The step that follows from these elements. While no model has gone astray, the trace already has it."""
        trace = self._trace
        if previous is trace.states[number - 1]:
            expected = trace.states[number]
            working = trace.working[number]
        else:
            expected, working = self._engine.step(trace.problems, number, previous, lenient=True)

        shown = np.zeros(len(trace), bool)
        is_read, right, follows = np.ones((3, len(trace)), bool)
        return _Step(number, expected, working, shown, is_read, right, follows)

    def _compare_working(self, step: _Step) -> None:
        true_working = self._trace.working[step.number]
        step.shown |= ~self._reading.hidden[:, step.number]
        step.right &= self._reading.has_working(step.number, true_working)
        step.follows &= self._reading.has_working(step.number, step.expected_working)

    def _compare_elements(self, step: _Step) -> Rows:
        """Compare the elements that were shown, and return those from which the next step starts."""
        is_answer = step.number == self._trace.depth
        given = self._answers if is_answer else self._reading.elements[step.number]
        true = self._trace.states[step.number]
        is_absent = self._reading.absent[:, step.number]
        is_true = rows.equal(given, true)
        lengths = rows.lengths(given)

        step.is_read = lengths > 0
        step.shown |= ~is_absent
        step.right &= is_true
        step.follows &= is_absent | rows.equal(given, step.expected)

        has_true_length = lengths == rows.lengths(true)
        has_expected_length = step.is_read & (lengths == rows.lengths(step.expected))
        self.has_wrong_length |= ~has_true_length & ~has_expected_length

        if step.expected is true and is_true.all():
            return true
        return rows.choose(is_absent, step.expected, given)

    def _set_flags(self, place: int, step: _Step) -> None:
        flags = self.flags
        checkable = step.shown & step.is_read
        flags.shown[place] = step.shown
        flags.left_out[place] = ~step.shown
        flags.right[place] = step.shown & step.right
        flags.checkable[place] = checkable
        flags.follows[place] = checkable & step.follows
        flags.is_off[place] = checkable & ~step.follows

        if step.number in self._reading.retracted:
            retracted = self._reading.retracted[step.number]
            retried = rows.lengths(retracted) > 0
            flags.retried[place] = retried
            flags.rightly_retried[place] = retried & ~rows.equal(retracted, step.expected)
