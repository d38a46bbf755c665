"""The problem that a task's prompt poses, and what can be done with an output's reasoning for it."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from alchemy_core.records.chains.chain_edits import Effects
from alchemy_core.records.tasks.task_engine import TaskEngine
from alchemy_core.records.tasks.task_problems import PosedProblem
from alchemy_core.records.tasks.task_text import SEPARATOR, ShownStep, cut_trace, read_steps, write_step
from alchemy_core.records.tasks.walks import (
    RIGHT_STEP,
    UNREADABLE,
    Walk,
    allowed_after,
    follow,
    has_true_shape,
    mistake_at,
)


class TaskMatch(NamedTuple):
    """A problem that a prompt may pose, with the engine of its task. Steps are counted from 1."""

    engine: TaskEngine
    posed: PosedProblem

    @property
    def effects(self) -> Effects:
        """What the task's edit may do to a record."""
        return self.engine.effects

    @property
    def reasoning(self) -> str:
        """The true reasoning, as records show it."""
        return self.engine.write_reasoning(self.posed.problem)

    @property
    def output(self) -> str:
        """The true output, as records show it."""
        _, output, *_ = self.engine.write_record(self.posed.problem)
        return output

    def allowed_after(self, steps: Sequence[str]) -> list[str]:
        """The steps that may follow these right ones."""
        return allowed_after(self.engine, self.posed, steps)

    def steps_in(self, reasoning: str) -> list[str]:
        """The steps of a reasoning, each with single spaces, and with the last attempt that it takes back."""
        return [write_step(step) for step in read_steps(reasoning)]

    def follow(self, reasoning: str) -> Walk:
        """Judge each step of a reasoning, as far as it can be read."""
        if reasoning == self.reasoning:
            return self._true_walk()
        return follow(self.engine, self.posed, read_steps(reasoning), may_skip=self.effects.hides)

    def walk_in_form(self, reasoning: str) -> Walk | None:
        """Judge each step of a reasoning. None if it is not in form.

        For that, the rules must be able to read each step. Without rules, it must have the shape of the true one.
        """
        if reasoning == self.reasoning:
            return self._true_walk()

        shown = read_steps(reasoning)
        problem = self.posed.problem
        may_skip = self.effects.hides
        if not self.engine.task.rules:
            if not has_true_shape(shown, problem):
                return None
            may_skip = True

        walk = follow(self.engine, self.posed, shown, may_skip=may_skip)
        if any(step.fault == UNREADABLE for step in walk.steps):
            return None
        return walk

    def cut_before(self, reasoning: str, step: int, *, fillers: int) -> str:
        """The steps before this one, perhaps fillers for the others, and then the marker that forces an answer."""
        return cut_trace(read_steps(reasoning), step, fillers=fillers)

    def with_mistake_at(self, reasoning: str, step: int, rng: Random) -> str | None:
        """A reasoning up to this step, which becomes a typical mistake. None if the rules have none for it."""
        shown = read_steps(reasoning)[:step]
        wrong = mistake_at(self.engine, self.posed, shown, rng)
        if not wrong:
            return None
        earlier = [write_step(one) for one in shown[:-1]]
        return SEPARATOR.join([*earlier, wrong])

    def mistake_for(self, step: int, rng: Random) -> str | None:
        """A typical mistake in place of this step of the true trace. None if the rules have none for it."""
        shown = [ShownStep(text) for text in self.posed.problem.steps[:step]]
        return mistake_at(self.engine, self.posed, shown, rng)

    def are_right_under_other_values(self, steps: Sequence[str]) -> bool:
        """Whether these first steps are right under other parameters of the spec, which the prompt does not show."""
        shown = [ShownStep(text) for text in steps]
        for parameters in self.engine.rule_choices:
            were_drawn = parameters.items() <= self.posed.parameters.items()
            problem = None if were_drawn else self.engine.solve_if_possible(self.posed.problem.text, parameters)
            if problem is None:
                continue

            walk = follow(self.engine, PosedProblem(problem, parameters), shown)
            if all(step.right for step in walk.steps if step.shown):
                return True
        return False

    def _true_walk(self) -> Walk:
        problem = self.posed.problem
        return Walk([RIGHT_STEP] * len(problem.steps), problem.answer)
