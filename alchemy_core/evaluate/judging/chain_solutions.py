"""The solutions of chains, which are judged in batches."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from alchemy_core.evaluate.judging.answers.atoms import atoms_kind
from alchemy_core.evaluate.judging.answers.kinds import AnswerKind
from alchemy_core.evaluate.judging.arrays import Floats
from alchemy_core.evaluate.judging.chain_search import chains_that_give, searchable
from alchemy_core.evaluate.judging.chain_steps import ChainWalk
from alchemy_core.evaluate.judging.outputs import Outputs, read_outputs
from alchemy_core.evaluate.judging.solutions import ChainSearch, OtherChain
from alchemy_core.evaluate.judging.steps import Steps
from alchemy_core.evaluate.judging.tags import Tag
from alchemy_core.plugin import ANSWER
from alchemy_core.records import AnswerForm, Codec, Effects, Trace, TraceReader
from alchemy_core.spec import chain_label
from alchemy_core.utils.arrays import columns, rows
from alchemy_core.utils.arrays.rows import Mask, Numbers, Rows
from alchemy_core.utils.arrays.tokens import same_tokens, tokenize, windows


@dataclass(frozen=True)
class ChainSolution:
    """The `Solution` of chains of one depth, whose prompts one codec writes."""

    codec: Codec
    places: Numbers
    trace: Trace
    asks_for_steps: Mask
    """Whether each prompt asks for a trace."""

    @cached_property
    def form(self) -> AnswerForm:
        return AnswerForm.of_codec(self.codec)

    @cached_property
    def answers(self) -> pa.Array:
        field = (self.codec.published.element(self.trace.answer),)
        return columns.to_column(len(self.trace), [(rows.ALL, field)])

    def kind(self, row: int) -> AnswerKind:
        return self._kind

    @cached_property
    def _kind(self) -> AnswerKind:
        return atoms_kind(self.form)

    def accepts(self, row: int) -> None:
        return None

    @property
    def chances(self) -> Floats:
        """The chance of a uniform guess of the right length."""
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

    def user_tags(self) -> Sequence[Mapping[str, Any]]:
        return ()

    def problem_texts(self) -> list[str]:
        """Each element with its chain, in the published spelling, whatever the notation."""
        records = self.codec.true_table(self.trace, ["element", "transformation"]).to_pylist()
        return [f"{record['element']} {record['transformation']}" for record in records]

    def true_steps(self) -> list[tuple[str, ...]]:
        """The elements between the input and the answer, whether or not the template shows them."""
        by_step = []
        for elements in self.trace.states[1:-1]:
            field = (self.codec.speller.element(elements),)
            by_step.append(columns.to_column(len(self.trace), [(rows.ALL, field)]).to_pylist())
        return list(zip(*by_step, strict=True)) or [()] * len(self.trace)

    def pick(self, picked: Numbers) -> "ChainSolution":
        if len(picked) == len(self.places):
            return self
        return ChainSolution(self.codec, self.places[picked], self.trace.pick(picked), self.asks_for_steps[picked])

    def is_true(self, reasonings: pa.Array) -> Mask:
        return same_tokens(reasonings, self._true_reasonings)

    @cached_property
    def _true_reasonings(self) -> pa.ChunkedArray:
        return self.codec.true_table(self.trace, ["reasoning"])["reasoning"]

    def judge_steps(self, outputs: Outputs) -> Iterator[tuple[Numbers, Steps]]:
        yield np.arange(len(self.places)), self.steps_of(outputs)

    def steps_of(self, outputs: Outputs) -> Steps:
        """Judge the steps of all rows, which have equally many."""
        reasonings = outputs.reasonings
        reader = TraceReader(self.codec)
        reading = reader.read(self.trace, reasonings, self.is_true(reasonings))
        walk = ChainWalk(self.codec, self.trace, reading, self._as_elements(outputs.read))
        walk.run()

        not_in_form = ~reading.in_form
        texts = columns.take(reasonings, not_in_form).to_pylist()
        has_foreign_words = np.zeros(len(self.places), bool)
        has_foreign_words[not_in_form] = list(map(reader.has_foreign_words, texts))

        return Steps(
            outputs=outputs,
            numbers=walk.numbers,
            in_form=reading.in_form,
            flags=walk.flags,
            is_worded=reading.is_true,
            asks_for_steps=self.asks_for_steps,
            may_leave_out=self.effects.leaves_gaps,
            has_foreign_words=has_foreign_words,
            has_wrong_length=walk.has_wrong_length,
        )

    def resumes_trace(self, continuation: str) -> bool:
        words = f" {' '.join(continuation.split())} "
        if ANSWER in words:
            return True

        separator = self.codec.spelling.separator.strip()
        answer_marker = self.form.text_before("answer").strip()
        signs_of_a_trace = {*self.codec.speller.tokens, separator, answer_marker} - {"", *self.form.alphabet}
        return any(f" {sign} " in words for sign in signs_of_a_trace)

    def computed_instead(self, outputs: Outputs, search: ChainSearch) -> Mapping[OtherChain, Mask]:
        is_wrong = outputs.is_read & ~outputs.right
        if not is_wrong.any():
            return {}
        answers = self._as_elements(outputs.read)
        is_wrong &= rows.lengths(answers) > 0
        if not is_wrong.any():
            return {}

        names = searchable(self.codec, search.transformations)
        elements = self.trace.problems.elements[is_wrong]
        explained = {}
        for chain, hits in chains_that_give(answers[is_wrong], elements, self.codec.engine, names, search.depth):
            is_explained = np.zeros(len(answers), bool)
            is_explained[is_wrong] = hits
            label = chain_label(chain) or "(no change)"
            explained[OtherChain(len(chain), chain, label)] = is_explained
        return explained

    def _as_elements(self, answers: pa.Array) -> Rows:
        """Answers as rows of atoms' numbers. One with a stray symbol is empty, as is one that would pad all others."""
        tokens = tokenize(answers)
        numbers = tokens.numbers(self.codec.engine.atoms)
        has_only_atoms = tokens.tally(numbers < 0) == 0
        is_short = tokens.counts <= 8 * rows.lengths(self.trace.answer) + 64
        lengths = np.where(has_only_atoms & is_short, tokens.counts, 0)
        return windows(numbers, tokens.offsets[:-1], lengths)


def judge_chain_records(codec: Codec, trace: Trace, records: pa.Table) -> Steps:
    """Judge the steps of some records' own outputs, given their true trace."""
    has_reasoning = ~columns.is_empty(records["reasoning"])
    solution = ChainSolution(codec, np.arange(len(trace)), trace, has_reasoning)
    outputs = read_outputs(solution, columns.whole(records["output"]))
    return solution.steps_of(outputs)
