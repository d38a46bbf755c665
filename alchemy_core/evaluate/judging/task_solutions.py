"""The solutions of tasks: following an output's steps in any order that the rules allow."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from alchemy_core.evaluate.judging.answers.atoms import atoms_kind
from alchemy_core.evaluate.judging.answers.kinds import Kind, kind_of_answer
from alchemy_core.evaluate.judging.outputs import Outputs
from alchemy_core.evaluate.judging.steps import StepFlags, Steps
from alchemy_core.evaluate.judging.tags import Tag
from alchemy_core.evaluate.judging.truths import Chances, Explanation, Search
from alchemy_core.plugin import ANSWER, BACK, FILLER, MARKERS, THINK
from alchemy_core.records import (
    ANY_TEXT,
    AnswerForm,
    Described,
    Effects,
    Followed,
    Match,
    TaskBook,
    TaskEngine,
    task_effects,
)
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Mask, Numbers
from alchemy_core.utils.arrays.tokens import same_tokens


@dataclass(frozen=True)
class TaskSolution:
    """Problems of one task, under the rules of one component."""

    book: TaskBook
    engine: TaskEngine
    places: Numbers
    matches: Sequence[Match]
    thinks: Mask
    """The prompt asks for a trace."""

    @property
    def form(self) -> AnswerForm:
        return ANY_TEXT

    @cached_property
    def answers(self) -> pa.Array:
        return columns.strings(match.posed.problem.answer for match in self.matches)

    def kind(self, row: int) -> Kind:
        """An answer in the atoms of the spec's transformations is read as that of a chain."""
        problem = self.matches[row].posed.problem
        form = self._form_of_elements
        if form and form.atoms(problem.answer):
            return atoms_kind(form)
        return kind_of_answer(problem.answer, problem.text)

    @cached_property
    def _form_of_elements(self) -> AnswerForm | None:
        return AnswerForm(self.engine.settings.rules.alphabet) if self.engine.task.takes_transformations else None

    def accepts(self, row: int) -> Callable[[str], bool] | None:
        problem = self.matches[row].posed.problem
        return partial(self.engine.accepts, problem) if problem.accepts else None

    @property
    def chances(self) -> Chances:
        return np.array([math.nan if drawn.chance is None else drawn.chance for drawn in self._described])

    @property
    def effects(self) -> Effects:
        return task_effects(self.engine)

    @cached_property
    def tags(self) -> Mapping[str, Tag]:
        depths = np.array([len(match.posed.problem.steps) + 1 for match in self.matches])
        values, which = np.unique(depths, return_inverse=True)
        name = f"[{self.engine.task.name}]"
        return {"chain": Tag([name], np.zeros(len(depths), np.int64)), "depth": Tag(values.tolist(), which)}

    def own_tags(self) -> Sequence[Mapping[str, Any]]:
        return [drawn.tags for drawn in self._described]

    @cached_property
    def _described(self) -> list[Described]:
        return list(map(self.book.describe, self.matches))

    def pick(self, picked: Numbers) -> "TaskSolution":
        if len(picked) == len(self.places):
            return self
        matches = [self.matches[row] for row in picked.tolist()]
        return TaskSolution(self.book, self.engine, self.places[picked], matches, self.thinks[picked])

    def is_true(self, reasonings: pa.Array) -> Mask:
        return same_tokens(reasonings, columns.strings(match.reasoning for match in self.matches))

    def judge_steps(self, outputs: Outputs) -> Iterator[tuple[Numbers, Steps]]:
        """An output may take more or fewer steps than the record, and they are numbered as it has them."""
        shows_steps = self.engine.settings.shows == "steps"
        judge = partial(_judge_steps, may_leave_out=self.effects.hides) if shows_steps else _judge_as_a_whole
        texts = (outputs.reasonings.to_pylist(), outputs.read.to_pylist(), outputs.right.tolist())
        groups: dict[tuple[int, int], dict[int, _Judged]] = defaultdict(dict)
        for row, (match, *written) in enumerate(zip(self.matches, *texts, strict=True)):
            judged = judge(match, *written)
            last = len(judged.steps) if shows_steps else len(match.posed.problem.steps) + 1
            groups[len(judged.steps), last][row] = judged
        for (count, last), group in groups.items():
            picked = np.array(list(group))
            steps = Steps(
                outputs=outputs.pick(picked),
                numbers=list(range(last - count + 1, last + 1)),
                in_form=np.array([judged.in_form for judged in group.values()]),
                flags=_flags([judged.steps for judged in group.values()]),
                is_worded=np.array([judged.is_worded for judged in group.values()]),
                asks_for_steps=self.thinks[picked],
                may_leave_out=self.effects.hides,
                has_foreign_words=np.array([judged.has_foreign_words for judged in group.values()]),
                has_wrong_length=np.zeros(len(picked), bool),
            )
            yield picked, steps

    def resumes_trace(self, continuation: str) -> bool:
        return THINK in continuation or ANSWER in continuation

    def explain(self, outputs: Outputs, search: Search) -> Mapping[Explanation, Mask]:
        return {}


class _Judged(NamedTuple):
    """One output. Its last step is the answer."""

    steps: tuple[Followed, ...]
    in_form: bool
    is_worded: bool = True
    has_foreign_words: bool = False


def _judge_steps(match: Match, reasoning: str, answer: str, right: bool, *, may_leave_out: bool) -> _Judged:
    walk = match.walk_in_form(reasoning)
    if walk is None:
        unjudged = (Followed(),) * (len(match.posed.problem.steps) + 1)
        return _Judged(unjudged, in_form=False, has_foreign_words=_has_foreign_words(match, reasoning))
    steps_are_due = bool(walk.steps) and not walk.steps[-1].shown
    if not answer:
        fault = None
    elif steps_are_due and not may_leave_out:
        fault = "not_ready"
    elif walk.answer is None or walk.answer == match.posed.problem.answer:
        fault = None if right else "miscomputed"
    else:
        fault = None if answer == walk.answer else "miscomputed"
    checkable = bool(answer) and walk.answer is not None
    return _Judged((*walk.steps, Followed(True, right, checkable, fault)), in_form=True)


def _judge_as_a_whole(match: Match, reasoning: str, answer: str, right: bool) -> _Judged:
    """Under a template that shows filler, or nothing."""
    words = reasoning.split()
    true_words = match.reasoning.split()
    in_form = set(words) <= {FILLER} if true_words else not words
    fault = "miscomputed" if answer and not right else None
    last = Followed(True, right, bool(answer), fault)
    return _Judged((last,), in_form, words == true_words, not in_form and _has_foreign_words(match, reasoning))


def _has_foreign_words(match: Match, reasoning: str) -> bool:
    problem = match.posed.problem
    known = {*" ".join([problem.text, *problem.steps, problem.answer]).split(), *MARKERS, BACK}
    return any(word not in known and not word.isdigit() for word in reasoning.split())


def _flags(outputs: Sequence[tuple[Followed, ...]]) -> StepFlags:
    """Most outputs are alike, so each different one is spelled out once."""
    numbers: dict[tuple[Followed, ...], int] = {}
    which = [numbers.setdefault(steps, len(numbers)) for steps in outputs]
    table = np.array([list(map(_flags_of_step, steps)) for steps in numbers])
    return StepFlags(*table[which].T)


def _flags_of_step(step: Followed) -> tuple[bool, ...]:
    flags = {
        "shown": step.shown,
        "right": step.right,
        "checkable": step.checkable,
        "follows": step.checkable and step.fault is None,
        "is_off": step.fault is not None,
        "retried": step.retried,
        "rightly_retried": step.rightly_retried,
        "left_out": not step.shown,
        "not_ready": step.fault == "not_ready",
        "needless": step.fault == "needless",
    }
    return tuple(flags[name] for name in StepFlags._fields)
