"""Judging the steps of chains: where an output first goes wrong, how, and what it computed instead."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.arrays import columns, rows
from alchemy_core.arrays.rows import Mask, Rows
from alchemy_core.arrays.tokens import tokenize, windows
from alchemy_core.engine.calling import Inputs
from alchemy_core.engine.engine import Engine
from alchemy_core.engine.problems import Trace, Working
from alchemy_core.errors import AlchemyError
from alchemy_core.judging.truths import Explanation, StepFlags, Steps, Tag
from alchemy_core.notations.reading.answers import AnswerForm, answer_form
from alchemy_core.notations.reading.fitting import true_answers
from alchemy_core.notations.reading.outputs import MALFORMED, Reading, has_true_reasoning, read_outputs
from alchemy_core.notations.reading.rulebook import Recognised, Rulebook
from alchemy_core.spec.model import Chain
from alchemy_core.spec.symbols import chain_label

MAX_SEARCHED = 20_000
_QUICK_SEARCH = 300


@dataclass(frozen=True)
class ChainSolution(Recognised):
    """The `Solution` of chains of one depth."""

    @property
    def form(self) -> AnswerForm:
        return answer_form(self.codec)

    @cached_property
    def answers(self) -> pa.Array:
        return true_answers(self.codec, self.trace)

    @property
    def choices(self) -> int:
        return len(self.form.alphabet)

    @cached_property
    def tags(self) -> Mapping[str, Tag]:
        problems = self.trace.problems
        chains, which_chain = self.codec.engine.distinct_chains(problems.chains)
        lengths, which_length = np.unique(rows.lengths(problems.elements), return_inverse=True)
        return {
            "chain": Tag(list(map(chain_label, chains)), which_chain),
            "length": Tag(lengths.tolist(), which_length),
            "depth": Tag([self.trace.depth], np.zeros(len(self.trace), np.int64)),
        }

    def own_tags(self) -> Sequence[Mapping[str, Any]]:
        return ()

    def is_right(self, read: pa.Array) -> Mask:
        return columns.mask(pc.equal(read, self.answers))

    def judge_steps(self, outputs: pa.Array, read: pa.Array) -> Iterator[tuple["ChainSolution", Steps]]:
        codec, trace, answer = self.codec, self.trace, self._as_rows(read)
        reading = read_outputs(codec, trace, outputs)
        reading = replace(reading, narration=replace(reading.narration, answer=answer))
        numbers, flags, is_missized = _compare_steps(codec.engine, trace, reading)

        # Equal elements leave open where a gap is, and so what its true text is. There the steps that stand must do.
        has_known_words = reading.malformed != MALFORMED.index("foreign_tokens")
        stands = flags.left_out.any(axis=0) & (flags.right | flags.left_out)[:-1].all(axis=0) & has_known_words
        reasoning_right = stands | has_true_reasoning(codec, trace, reading)
        four_way = 2 * ~reasoning_right + ~rows.equal(answer, trace.answer)

        readable = (flags.checkable | flags.left_out).all(axis=0)
        off = (flags.shown & ~flags.follows).sum(axis=0)
        errors = np.select([~readable, off == 1, off > 1, four_way > 0], [3, 0, 1, 2], -1)

        in_form = reasoning_right | ~reading.in_own_words
        steps = Steps(
            numbers,
            in_form,
            StepFlags(*(flag & in_form for flag in flags)),
            np.where(in_form, four_way, -1),
            np.where(in_form, errors, -1),
            np.where((reading.malformed < 0) & is_missized, MALFORMED.index("wrong_length"), reading.malformed),
            codec.has_gaps(trace),
        )
        yield self, steps

    def explain(self, read: pa.Array, effort: int) -> Mapping[Explanation, Mask]:
        answer, explained = self._as_rows(read), {}
        is_wrong = ~rows.equal(answer, self.trace.answer) & (rows.lengths(answer) > 0)
        if is_wrong.any():
            elements = self.trace.problems.elements[is_wrong]
            for chain, hits in _search(self.codec.engine, elements, answer[is_wrong], (), effort):
                explanation = Explanation(len(chain), chain, chain_label(chain) or "(no change)")
                explained[explanation] = np.zeros(len(answer), bool)
                explained[explanation][is_wrong] = hits
        return explained

    def _as_rows(self, answers: pa.Array) -> Rows:
        """One with a stray symbol is none, and so is one so long that it would pad all others."""
        tokens = tokenize(answers)
        numbers = tokens.numbers(self.codec.engine.atoms)
        is_element = (tokens.tally(numbers < 0) == 0) & (tokens.counts <= 8 * self.trace.answer.shape[1] + 64)
        return windows(numbers, tokens.offsets[:-1], tokens.counts * is_element)


def search_depth(rulebook: Rulebook, wanted: int | None) -> int:
    """The depth asked for, or else 3, or less where there are many transformations."""
    most = max((len(codec.rules.transformations) for codec in rulebook.codecs), default=1)
    if wanted is None:
        return next((depth for depth in (3, 2) if most**depth <= _QUICK_SEARCH), 1)
    if wanted > 64 or most**wanted > MAX_SEARCHED:
        raise AlchemyError(f"--search-depth {wanted} is over {MAX_SEARCHED:,} chains of {most} transformations")
    return wanted


def _compare_steps(engine: Engine, trace: Trace, reading: Reading) -> tuple[list[int], StepFlags, Mask]:
    """Walk the chain beside the model, always going on from the last element that it showed.

    Also returns which outputs have an element that is neither as long as the true one nor as the one that follows.
    """
    narration = reading.narration
    steps = sorted({*reading.element_steps, *reading.working_steps, trace.depth})
    flags = StepFlags(*np.zeros((len(StepFlags._fields), len(steps), len(trace)), bool))
    previous, has_previous = trace.states[0], np.ones(len(trace), bool)
    is_missized = np.zeros(len(trace), bool)
    places = {step: place for place, step in enumerate(steps)}
    for step in range(1, trace.depth + 1):
        if previous is trace.states[step - 1]:
            expected, expected_working = trace.states[step], trace.working[step]
        else:
            expected, expected_working = engine.step(trace.problems, step, previous, lenient=True)
        previous = expected
        if step not in places:
            continue
        shown = np.zeros(len(trace), bool)
        right, follows, is_read = np.ones((3, len(trace)), bool)
        if step in reading.working_steps:
            has_working = np.ones(len(trace), bool) if narration.hidden is None else ~narration.hidden[:, step]
            shown |= has_working
            right &= ~has_working | _same_working(reading, step, trace.working[step])
            follows &= ~has_working | _same_working(reading, step, expected_working)
        if step == trace.depth or step in reading.element_steps:
            is_answer = step == trace.depth
            element = narration.answer if is_answer else narration.elements[step]
            is_absent = reading.absent[:, step] & (not is_answer)
            is_true = rows.equal(element, trace.states[step])
            sizes = rows.lengths(element)
            is_sized = (sizes == rows.lengths(trace.states[step])) | ((sizes == rows.lengths(expected)) & (sizes > 0))
            is_missized |= ~(is_absent | is_sized)
            shown |= ~is_absent
            right &= is_absent | is_true
            follows &= is_absent | rows.equal(element, expected)
            is_read &= is_absent | (sizes > 0)
            previous = trace.states[step] if is_true.all() else rows.choose(is_absent, expected, element)
        place = places[step]
        flags.shown[place], flags.left_out[place], flags.right[place] = shown, ~shown, shown & right
        flags.checkable[place] = shown & is_read & has_previous
        flags.follows[place] = follows & flags.checkable[place]
        if step in narration.retracted:
            flags.retried[place] = rows.lengths(narration.retracted[step]) > 0
            flags.rightly_retried[place] = flags.retried[place] & ~rows.equal(narration.retracted[step], expected)
        if step in reading.element_steps:
            has_previous = np.where(reading.absent[:, step], has_previous, is_read)
    return steps, flags, is_missized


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
