"""Why each prediction is wrong: at which step, by what kind of error, and what it computed instead."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from alchemy_core.arrays import rows
from alchemy_core.arrays.rows import Mask, Numbers, Rows
from alchemy_core.engine.calling import Inputs
from alchemy_core.engine.engine import Engine
from alchemy_core.engine.problems import Trace, Working
from alchemy_core.errors import AlchemyError
from alchemy_core.notations.outputs import MALFORMED, Reading, has_true_reasoning, read_outputs
from alchemy_core.notations.rulebook import Recognised, Rulebook
from alchemy_core.spec.model import Chain

FOUR_WAY = ("both_right", "only_reasoning_right", "only_answer_right", "both_wrong")
ERRORS = ("one_step_off", "several_steps_off", "steps_right_wording_wrong", "step_unreadable")
MAX_SEARCHED = 20_000
_QUICK_SEARCH = 300


class StepFlags(NamedTuple):
    """What is so of each step in each record: arrays of (steps, records)."""

    shown: Mask
    """False in a gap, where all the others are false too."""
    right: Mask
    checkable: Mask
    """This step and the shown one before it could both be read."""
    follows: Mask
    """It is what the chain makes of the model's own previous step."""
    retried: Mask
    rightly_retried: Mask
    """What it took back did not follow."""


@dataclass(frozen=True)
class Diagnosis:
    """For records of one depth. A kind is a place in `FOUR_WAY`, `ERRORS` or `MALFORMED`, or -1 for none."""

    found: Recognised
    steps: list[int]
    """Those that the template shows. The last is the answer."""
    flags: StepFlags
    four_way: Numbers
    errors: Numbers
    malformed: Numbers
    instead: dict[Chain, Mask]
    """For each chain that gives some of the wrong answers, which."""

    @property
    def first_wrong(self) -> Mask:
        wrong = self.flags.shown & ~self.flags.right
        first: Mask = wrong & (wrong.cumsum(axis=0) == 1)
        return first


def search_depth(rulebook: Rulebook, wanted: int | None) -> int:
    """The depth asked for, or else 3, or less where there are many transformations."""
    most = max(len(codec.rules.transformations) for codec in rulebook.codecs)
    if wanted is None:
        return next((depth for depth in (3, 2) if most**depth <= _QUICK_SEARCH), 1)
    if wanted > 64 or most**wanted > MAX_SEARCHED:
        raise AlchemyError(f"--search-depth {wanted} is over {MAX_SEARCHED:,} chains of {most} transformations")
    return wanted


def diagnose(found: Recognised, outputs: pa.Array, depth: int, answers: Rows | None = None) -> Diagnosis:
    """Compare outputs, one for each row of `found`, with the truth; and try chains up to `depth` on wrong answers.

    `answers` take the place of those that the notation reads, where a more forgiving reader has found them.
    """
    engine, trace = found.codec.engine, found.trace
    reading = read_outputs(found.codec, trace, outputs)
    if answers is not None:
        reading = replace(reading, narration=replace(reading.narration, answer=answers))
    steps, flags = compare_steps(engine, trace, reading)

    # Equal elements leave open where a gap is, and so what its true text is. There the steps that stand must do.
    has_gap = ~flags.shown.all(axis=0)
    stands = (flags.right | ~flags.shown)[:-1].all(axis=0) & (reading.malformed != MALFORMED.index("foreign_tokens"))
    reasoning_right = np.where(has_gap, stands, has_true_reasoning(found.codec, trace, reading))
    answer = reading.narration.answer
    answer_right = rows.equal(answer, trace.answer)
    four_way = 2 * ~reasoning_right + ~answer_right

    readable = (flags.checkable | ~flags.shown).all(axis=0)
    off = (flags.shown & ~flags.follows).sum(axis=0)
    errors = np.select(
        [readable & (off == 1), readable & (off > 1), readable & (four_way > 0), ~readable], range(4), -1
    )

    wrong = ~answer_right & (rows.lengths(answer) > 0)
    instead = {}
    for chain, hits in _search(engine, trace.problems.elements[wrong], answer[wrong], (), depth) if wrong.any() else ():
        instead[chain] = np.zeros(len(trace), bool)
        instead[chain][wrong] = hits
    return Diagnosis(found, steps, flags, four_way, errors, reading.malformed, instead)


def compare_steps(engine: Engine, trace: Trace, reading: Reading) -> tuple[list[int], StepFlags]:
    """Walk the chain beside the model, always going on from the last element that it showed."""
    narration = reading.narration
    steps = sorted({*reading.element_steps, *reading.working_steps, trace.depth})
    flags = StepFlags(*np.zeros((len(StepFlags._fields), len(steps), len(trace)), bool))
    previous, has_previous = trace.states[0], np.ones(len(trace), bool)
    places = {step: place for place, step in enumerate(steps)}
    for step in range(1, trace.depth + 1):
        if previous is trace.states[step - 1]:
            expected, expected_working = trace.states[step], trace.working[step]
        else:
            expected, expected_working = engine.step(trace.problems, step, previous, lenient=True)
        if step not in places:
            previous = expected
            continue
        shown = np.ones(len(trace), bool) if narration.hidden is None else ~narration.hidden[:, step]
        right, follows, is_read = shown.copy(), shown.copy(), shown.copy()
        if step in reading.working_steps:
            right &= _same_working(reading, step, trace.working[step])
            follows &= _same_working(reading, step, expected_working)
        previous = expected
        if step == trace.depth or step in reading.element_steps:
            element = narration.answer if step == trace.depth else narration.elements[step]
            is_true = rows.equal(element, trace.states[step])
            right &= is_true
            follows &= rows.equal(element, expected)
            is_read &= rows.lengths(element) > 0
            previous = trace.states[step] if is_true.all() else rows.choose(shown, element, expected)
        place = places[step]
        flags.shown[place], flags.right[place] = shown, right
        flags.checkable[place] = is_read & has_previous
        flags.follows[place] = follows & flags.checkable[place]
        if step in narration.retracted:
            flags.retried[place] = rows.lengths(narration.retracted[step]) > 0
            flags.rightly_retried[place] = flags.retried[place] & ~rows.equal(narration.retracted[step], expected)
        if step in reading.element_steps:
            has_previous = np.where(shown, is_read, has_previous)
    return steps, flags


def _same_working(reading: Reading, step: int, expected: Working) -> Mask:
    shown = reading.narration.working[step]
    assert shown is not None
    same: Mask = shown == ("" if expected is None else np.array([reading.squashed(text) for text in expected], object))
    return same


def _search(engine: Engine, elements: Rows, answers: Rows, chain: Chain, depth: int) -> Iterator[tuple[Chain, Mask]]:
    """Every chain, of transformations that draw nothing, that begins with `chain` and gives some of the answers."""
    if (hits := rows.equal(elements, answers)).any():
        yield chain, hits
    if len(chain) == depth:
        return
    for name in engine.rules.transformations:
        if name in engine.rules.arguments or name in engine.rules.definitions:
            continue
        # An element far longer than any answer explains none, and would only fill the memory.
        trial = engine.apply(name, Inputs(elements[:1]), lenient=True).elements
        if trial.shape[1] <= 4 * answers.shape[1] + 16:
            after = engine.apply(name, Inputs(elements), lenient=True).elements
            yield from _search(engine, after, answers, (*chain, name), depth)
