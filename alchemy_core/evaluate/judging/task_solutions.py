"""The solutions of tasks, which are judged one output at a time."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa

from alchemy_core.evaluate.judging.answers.atoms import atoms_kind
from alchemy_core.evaluate.judging.answers.kinds import AnswerKind, kind_of_answer
from alchemy_core.evaluate.judging.arrays import Floats
from alchemy_core.evaluate.judging.outputs import Accepts, Outputs
from alchemy_core.evaluate.judging.solutions import ChainSearch, OtherChain
from alchemy_core.evaluate.judging.steps import Steps
from alchemy_core.evaluate.judging.tags import Tag
from alchemy_core.evaluate.judging.task_steps import TaskOutput, as_flags, judge_as_a_whole, judge_each_step
from alchemy_core.plugin import ANSWER, THINK
from alchemy_core.records import ANY_TEXT, AnswerForm, Effects, ProblemDescription, TaskBook, TaskEngine, TaskMatch
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Mask, Numbers
from alchemy_core.utils.arrays.tokens import same_tokens


@dataclass(frozen=True)
class TaskSolution:
    """The `Solution` of problems of one task, under the rules of one component."""

    book: TaskBook
    engine: TaskEngine
    places: Numbers
    matches: Sequence[TaskMatch]
    asks_for_steps: Mask
    """Whether each prompt asks for a trace."""

    @property
    def form(self) -> AnswerForm:
        return ANY_TEXT

    @cached_property
    def answers(self) -> pa.Array:
        return columns.strings(match.posed.problem.answer for match in self.matches)

    def kind(self, row: int) -> AnswerKind:
        """The kind that the answer shows. One in the atoms of the spec's transformations is read like a chain's."""
        problem = self.matches[row].posed.problem
        form = self._form_of_elements
        if form and form.atoms(problem.answer):
            return atoms_kind(form)
        return kind_of_answer(problem.answer, problem.text)

    @cached_property
    def _form_of_elements(self) -> AnswerForm | None:
        if not self.engine.task.takes_transformations:
            return None
        return AnswerForm(self.engine.settings.rules.alphabet)

    def accepts(self, row: int) -> Accepts | None:
        problem = self.matches[row].posed.problem
        return partial(self.engine.accepts, problem) if problem.accepts else None

    @property
    def chances(self) -> Floats:
        return np.array([math.nan if drawn.chance is None else drawn.chance for drawn in self._described])

    @property
    def effects(self) -> Effects:
        return self.engine.effects

    @cached_property
    def tags(self) -> Mapping[str, Tag]:
        depths = np.array([len(match.posed.problem.steps) + 1 for match in self.matches])
        distinct_depths, which_depth = np.unique(depths, return_inverse=True)
        return {
            "chain": Tag([f"[{self.engine.task.name}]"], np.zeros(len(depths), np.int64)),
            "depth": Tag(distinct_depths.tolist(), which_depth),
        }

    def user_tags(self) -> Sequence[Mapping[str, Any]]:
        return [drawn.tags for drawn in self._described]

    @cached_property
    def _described(self) -> list[ProblemDescription]:
        return list(map(self.book.describe, self.matches))

    def problem_texts(self) -> list[str]:
        return [match.posed.problem.text for match in self.matches]

    def true_steps(self) -> list[tuple[str, ...]]:
        return [tuple(match.posed.problem.steps) for match in self.matches]

    def pick(self, picked: Numbers) -> "TaskSolution":
        if len(picked) == len(self.places):
            return self
        matches = [self.matches[row] for row in picked.tolist()]
        return TaskSolution(self.book, self.engine, self.places[picked], matches, self.asks_for_steps[picked])

    def is_true(self, reasonings: pa.Array) -> Mask:
        return same_tokens(reasonings, columns.strings(match.reasoning for match in self.matches))

    def judge_steps(self, outputs: Outputs) -> Iterator[tuple[Numbers, Steps]]:
        """Judge the steps. An output may take more or fewer than the record, and they are numbered as it has them."""
        shows_steps = self.engine.settings.shows == "steps"
        may_leave_out = self.effects.hides
        reasonings = outputs.reasonings.to_pylist()
        answers = outputs.read.to_pylist()
        right = outputs.right.tolist()

        groups: dict[range, dict[int, TaskOutput]] = defaultdict(dict)
        for row, match in enumerate(self.matches):
            if shows_steps:
                judged = judge_each_step(match, reasonings[row], answers[row], right[row], may_leave_out)
                numbers = range(1, len(judged.steps) + 1)
            else:
                judged = judge_as_a_whole(match, reasonings[row], answers[row], right[row])
                depth = len(match.posed.problem.steps) + 1
                numbers = range(depth, depth + 1)
            groups[numbers][row] = judged

        for numbers, group in groups.items():
            picked = np.array(list(group))
            yield picked, self._as_steps(outputs, picked, list(numbers), list(group.values()))

    def _as_steps(self, outputs: Outputs, picked: Numbers, numbers: list[int], judged: list[TaskOutput]) -> Steps:
        """Put outputs whose steps have the same numbers into arrays."""
        return Steps(
            outputs=outputs.pick(picked),
            numbers=numbers,
            in_form=np.array([output.in_form for output in judged]),
            flags=as_flags(judged),
            is_worded=np.array([output.is_worded for output in judged]),
            asks_for_steps=self.asks_for_steps[picked],
            may_leave_out=self.effects.hides,
            has_foreign_words=np.array([output.has_foreign_words for output in judged]),
            has_wrong_length=np.zeros(len(picked), bool),
        )

    def resumes_trace(self, continuation: str) -> bool:
        return THINK in continuation or ANSWER in continuation

    def computed_instead(self, outputs: Outputs, search: ChainSearch) -> Mapping[OtherChain, Mask]:
        return {}
