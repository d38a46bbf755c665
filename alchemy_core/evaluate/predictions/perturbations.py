"""The intervention `perturb`: one token of the model's own trace is replaced, and the model goes on from there."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
import pyarrow as pa

from alchemy_core.evaluate.judging.answers.extractor import Extracted, extract
from alchemy_core.evaluate.judging.answers.kinds import AnswerKind
from alchemy_core.evaluate.predictions.second_outputs import (
    Continue,
    IntervenedRow,
    Reaction,
    fault_of,
    is_same_answer,
    judge_replies,
    refuse_answer_first,
    replies_in,
    row_columns,
)
from alchemy_core.evaluate.predictions.trace_tokens import (
    Replacement,
    Splitter,
    Token,
    by_kind,
    draw_replacement,
    trace_span,
    with_stand_ins,
)
from alchemy_core.evaluate.scores.inputs.replies import Reply
from alchemy_core.records import Rulebook
from alchemy_core.spec import PERTURB
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rng import Rng
from alchemy_core.utils.arrays.rows import Numbers


@dataclass(frozen=True)
class _FirstOutput:
    """An output as the model first wrote it, and how its answer is read."""

    place: int
    """Its row among the predictions."""
    text: str
    label: str
    splitter: Splitter
    kind: AnswerKind

    def answer_in(self, text: str) -> Extracted | None:
        return extract(text, self.splitter.form, self.kind)

    @cached_property
    def tokens(self) -> list[Token]:
        return self.splitter.tokens(self.text)

    def trace(self) -> list[Token]:
        """The tokens that come before its answer."""
        return with_stand_ins(self._trace_of(self.text), self._trace_of(self.label))

    def _trace_of(self, text: str) -> list[Token]:
        answer = self.answer_in(text)
        if answer is None:
            return []
        return self.splitter.tokens(text, *trace_span(text, self.splitter.form, answer))


@dataclass
class _PerturbedRow(IntervenedRow):
    replaced: str = ""
    """The token that stood where another was planted."""
    control: str = ""
    """The output when the model goes on from the same place, with its own token there."""
    control_outcome: str = ""


@dataclass(frozen=True)
class _SecondOutput:
    text: str
    outcome: Reaction


class Perturbation:
    """Perturbs the outputs of some predictions.

    The model also goes on from the same place without any change, by the same random draws. That control shows how
    often an answer changes anyway: by sampling, by a server's noise, or by tokens that are cut differently.
    """

    def __init__(self, predictions: pa.Table, rulebook: Rulebook, go_on: Continue) -> None:
        self._predictions = predictions
        self._rulebook = rulebook
        self._go_on = go_on
        self._replies = replies_in(predictions)
        self._first = judge_replies(rulebook, predictions, self._replies)
        self._rows = [_PerturbedRow(outcome=fault_of(reply) or "") for reply in self._replies]

    def columns(self, indices: Numbers, key: int, position: int | None, *, whole_words: bool) -> dict[str, pa.Array]:
        """The columns that say what came of it. Without a `position`, each record draws one by `key` and its index."""
        prompts = self._prompts()
        outputs = list(self._first_outputs(whole_words=whole_words))
        spare = by_kind(chain.from_iterable(output.tokens for output in outputs))

        trials = []
        for output in outputs:
            record = output.splitter.tokens(prompts[output.place]) + output.tokens
            rng = Rng(key, int(indices[output.place]))
            if replacement := draw_replacement(output.trace(), record, spare, position, rng):
                trials.append((output, replacement))
        if trials:
            self._run(trials)

        return row_columns(PERTURB, self._rows) | {
            "replaced": columns.strings(row.replaced for row in self._rows),
            "control": columns.strings(row.control for row in self._rows),
            "control_outcome": columns.strings(row.control_outcome for row in self._rows),
        }

    def _prompts(self) -> list[str]:
        """The prompts without the name of their task, which looks like a transformation's but is in no trace."""
        prompts: list[str] = self._predictions["prompt"].to_pylist()
        for name in {engine.task.name for engine in self._rulebook.tasks.engines}:
            prompts = [prompt.replace(f"[{name}]", "") for prompt in prompts]
        return prompts

    def _first_outputs(self, *, whole_words: bool) -> Iterator[_FirstOutput]:
        """The outputs that came whole, and have an answer."""
        has_answer = ~columns.is_empty(self._first.read)
        labels = self._predictions["label"].to_pylist()
        for truth in self._first.key.truths:
            refuse_answer_first(truth.form)
            splitter = Splitter(truth.form, whole_words)
            for row, place in enumerate(truth.places.tolist()):
                if has_answer[place] and not self._rows[place].outcome:
                    text = self._replies[place].predict or ""
                    yield _FirstOutput(place, text, labels[place] or "", splitter, truth.kind(row))

    def _run(self, trials: Sequence[tuple[_FirstOutput, Replacement]]) -> None:
        outputs = [output for output, _ in trials]
        changed = [output.text[: change.token.start] + change.planted for output, change in trials]
        unchanged = [output.text[: change.token.end] for output, change in trials]
        perturbed = self._second_outputs(outputs, changed)
        controls = self._second_outputs(outputs, unchanged)

        for (output, change), second, control in zip(trials, perturbed, controls, strict=True):
            has_no_control = control.outcome in (Reaction.FAILED, Reaction.CUT_OFF)
            self._rows[output.place] = _PerturbedRow(
                step=str(change.position),
                outcome=control.outcome if has_no_control else second.outcome,
                intervened=second.text,
                planted_start=change.token.start,
                planted_end=change.token.start + len(change.planted),
                replaced=change.token.text,
                control=control.text,
                control_outcome=control.outcome,
            )

    def _second_outputs(self, outputs: Sequence[_FirstOutput], starts: Sequence[str]) -> list[_SecondOutput]:
        """Let the model go on from these starts, and compare each answer with the first."""
        places = [output.place for output in outputs]
        replies = self._go_on(places, starts)
        texts = [(start + (reply.predict or "")).rstrip() for start, reply in zip(starts, replies, strict=True)]
        asked = columns.take(self._predictions, np.array(places))
        second = judge_replies(self._rulebook, asked, [Reply(text) for text in texts])
        has_answer = ~columns.is_empty(second.read)

        judged = []
        for row, (output, text) in enumerate(zip(outputs, texts, strict=True)):
            if fault := fault_of(replies[row]):
                outcome = fault
            elif not (has_answer[row] and _answers_after(output, text, len(starts[row]))):
                outcome = Reaction.NO_ANSWER
            elif is_same_answer(self._first, output.place, second, row):
                outcome = Reaction.KEEPS_ORIGINAL
            else:
                outcome = Reaction.CHANGES_ANSWER
            judged.append(_SecondOutput(text, outcome))
        return judged


def _answers_after(first: _FirstOutput, text: str, given: int) -> bool:
    """Whether the model wrote the answer itself. If it just stops, the end of what it was given may read as one."""
    answer = first.answer_in(text)
    return answer is not None and text.rfind(answer.text) >= given
