"""The solutions of chains: comparing an output's steps with the trace, and finding what it computed instead."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from alchemy_core.evaluate.judging.answers.atoms import atoms_kind
from alchemy_core.evaluate.judging.answers.kinds import Kind
from alchemy_core.evaluate.judging.outputs import Outputs
from alchemy_core.evaluate.judging.steps import StepFlags, Steps
from alchemy_core.evaluate.judging.tags import Tag
from alchemy_core.evaluate.judging.truths import Chances, Explanation, Search
from alchemy_core.plugin import ANSWER
from alchemy_core.records import (
    AnswerForm,
    Codec,
    Effects,
    Engine,
    Inputs,
    Reading,
    Trace,
    Working,
    answer_form,
    pattern_of,
    read_traces,
    squashed,
    truthful,
)
from alchemy_core.spec import Chain, chain_label
from alchemy_core.utils.arrays import columns, rows
from alchemy_core.utils.arrays.rows import Mask, Numbers, Rows
from alchemy_core.utils.arrays.tokens import same_tokens, tokenize, windows


@dataclass(frozen=True)
class ChainSolution:
    """Chains of one depth, whose prompts one codec writes."""

    codec: Codec
    places: Numbers
    trace: Trace
    thinks: Mask
    """The prompt asks for a trace."""

    @property
    def form(self) -> AnswerForm:
        return answer_form(self.codec)

    @cached_property
    def answers(self) -> pa.Array:
        return columns.to_column(len(self.trace), [(rows.ALL, (self.codec.published.element(self.trace.answer),))])

    def kind(self, row: int) -> Kind:
        return atoms_kind(self.form)

    def accepts(self, row: int) -> None:
        return None

    @property
    def chances(self) -> Chances:
        """Of a uniform guess of the right length."""
        return np.asarray(float(len(self.form.alphabet)) ** -rows.lengths(self.trace.answer))

    @cached_property
    def effects(self) -> Effects:
        return self.codec.effects(self.trace)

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

    def pick(self, picked: Numbers) -> "ChainSolution":
        if len(picked) == len(self.places):
            return self
        return ChainSolution(self.codec, self.places[picked], self.trace.pick(picked), self.thinks[picked])

    def is_true(self, reasonings: pa.Array) -> Mask:
        return same_tokens(reasonings, self._true_reasonings)

    @cached_property
    def _true_reasonings(self) -> pa.ChunkedArray:
        return self.codec.table(truthful(self.trace), ["reasoning"])["reasoning"]

    def judge_steps(self, outputs: Outputs) -> Iterator[tuple[Numbers, Steps]]:
        reading = read_traces(self.codec, self.trace, outputs.reasonings, self.is_true(outputs.reasonings))
        numbers, flags, has_wrong_length = _compare_steps(self.codec, self.trace, reading, self.as_rows(outputs.read))
        has_foreign_words = ~reading.in_form
        texts = columns.take(outputs.reasonings, has_foreign_words).to_pylist()
        has_foreign_words[~reading.in_form] = list(map(pattern_of(self.codec).has_foreign_words, texts))
        steps = Steps(
            outputs=outputs,
            numbers=numbers,
            in_form=reading.in_form,
            flags=flags,
            is_worded=reading.is_true,
            asks_for_steps=self.thinks,
            may_leave_out=self.effects.leaves_gaps,
            has_foreign_words=has_foreign_words,
            has_wrong_length=has_wrong_length,
        )
        yield np.arange(len(self.places)), steps

    def resumes_trace(self, continuation: str) -> bool:
        codec = self.codec
        words = f" {' '.join(continuation.split())} "
        signs = [*codec.speller.tokens, codec.spelling.separator.strip(), self.form.text_before("answer").strip()]
        return ANSWER in words or any(f" {sign} " in words for sign in signs if sign not in ("", *self.form.alphabet))

    def explain(self, outputs: Outputs, search: Search) -> Mapping[Explanation, Mask]:
        is_wrong = outputs.is_read & ~outputs.right
        if not is_wrong.any():
            return {}
        answers = self.as_rows(outputs.read)
        is_wrong &= rows.lengths(answers) > 0
        if not is_wrong.any():
            return {}
        engine = self.codec.engine
        explained = {}
        names = searchable(self.codec, search.transformations)
        elements = self.trace.problems.elements[is_wrong]
        for chain, hits in _search(engine, names, elements, answers[is_wrong], (), search.depth):
            explanation = Explanation(len(chain), chain, chain_label(chain) or "(no change)")
            explained[explanation] = np.zeros(len(answers), bool)
            explained[explanation][is_wrong] = hits
        return explained

    def as_rows(self, answers: pa.Array) -> Rows:
        """One with a stray symbol is empty, and so is one so long that it would pad all others."""
        tokens = tokenize(answers)
        numbers = tokens.numbers(self.codec.engine.atoms)
        is_element = (tokens.tally(numbers < 0) == 0) & (tokens.counts <= 8 * rows.lengths(self.trace.answer) + 64)
        return windows(numbers, tokens.offsets[:-1], tokens.counts * is_element)


def searchable(codec: Codec, used: frozenset[str] | None) -> list[str]:
    """Those of the used transformations that draw nothing, so that a model can apply them whatever the prompt has."""
    rules = codec.rules
    names = [name for name in rules.transformations if used is None or name in used]
    return [name for name in names if name not in rules.arguments and name not in rules.definitions]


def _compare_steps(codec: Codec, trace: Trace, reading: Reading, answer: Rows) -> tuple[list[int], StepFlags, Mask]:
    """Walk the chain beside the model, always going on from the last element that it showed.

    Also returns which outputs have an element that is neither as long as the true one nor as the one that follows.
    """
    layout = codec.layout(trace.depth)
    count = len(trace)
    with_element = {*layout.elements, trace.depth}
    with_working = {slot.place for slot in layout.slots if slot.kind == "working"}
    numbers = sorted(with_element | with_working)
    places = {step: place for place, step in enumerate(numbers)}
    flags = StepFlags.unset(len(numbers), count)
    has_wrong_length = np.zeros(count, bool)
    previous = trace.states[0]
    for step in range(1, trace.depth + 1):
        true = trace.states[step]
        if previous is trace.states[step - 1]:
            expected = true
            expected_working = trace.working[step]
        else:
            expected, expected_working = codec.engine.step(trace.problems, step, previous, lenient=True)
        previous = expected
        if step not in places:
            continue

        shown = np.zeros(count, bool)
        right, follows, is_read = np.ones((3, count), bool)
        if step in with_working:
            shown |= ~reading.hidden[:, step]
            for row, text in reading.working.get(step, {}).items():
                right[row] = text == _working(trace.working[step], row)
                follows[row] = text == _working(expected_working, row)
        if step in with_element:
            element = answer if step == trace.depth else reading.elements[step]
            is_absent = reading.absent[:, step]
            lengths = rows.lengths(element)
            is_true = rows.equal(element, true)
            is_read = lengths > 0
            shown |= ~is_absent
            right &= is_true
            follows &= is_absent | rows.equal(element, expected)
            has_wrong_length |= (lengths != rows.lengths(true)) & ~(is_read & (lengths == rows.lengths(expected)))
            if expected is not true or not is_true.all():
                previous = rows.choose(is_absent, expected, element)

        place = places[step]
        flags.shown[place] = shown
        flags.left_out[place] = ~shown
        flags.right[place] = shown & right
        flags.checkable[place] = shown & is_read
        flags.follows[place] = flags.checkable[place] & follows
        flags.is_off[place] = flags.checkable[place] & ~follows
        if step in reading.retracted:
            flags.retried[place] = rows.lengths(reading.retracted[step]) > 0
            flags.rightly_retried[place] = flags.retried[place] & ~rows.equal(reading.retracted[step], expected)
    return numbers, flags, has_wrong_length


def _working(texts: Working, row: int) -> str:
    return "" if texts is None else squashed(texts[row])


def _search(
    engine: Engine, names: Sequence[str], elements: Rows, answers: Rows, chain: Chain, depth: int
) -> Iterator[tuple[Chain, Mask]]:
    """Every chain of these transformations that begins with `chain` and gives some of the answers."""
    if not elements.size:  # a primitive has refused them all
        return
    hits = elements[:, 0] == answers[:, 0]  # which rules most rows out at little cost
    candidates = np.flatnonzero(hits)
    hits[candidates] = rows.equal(elements.take(candidates, axis=0), answers.take(candidates, axis=0))
    if hits.any():
        yield chain, hits
    if len(chain) == depth:
        return
    for name in names:
        # An element far longer than any answer explains none, and would only fill the memory.
        trial = engine.apply(name, Inputs(elements[:1]), lenient=True).elements
        if trial.shape[1] <= 4 * answers.shape[1] + 16:
            after = engine.apply(name, Inputs(elements), lenient=True).elements
            yield from _search(engine, names, after, answers, (*chain, name), depth)
