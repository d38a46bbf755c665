"""Walking through the steps that an output shows, by a task's rules or against its one right trace."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice
from random import Random
from typing import NamedTuple

from alchemy_core.plugin import Problem, TaskRules
from alchemy_core.records.tasks.task_engine import TaskEngine
from alchemy_core.records.tasks.task_problems import PosedProblem, take_remaining_steps, usual_step
from alchemy_core.records.tasks.task_text import ShownStep

UNREADABLE = "unreadable"
"""The fault of a step on which the rules raise ValueError."""
_DEAD_END = "dead end"
"""After a mistake, the rules may be able to take a step, but not to say what should have come."""
_MOST_LISTED = 1000


class FollowedStep(NamedTuple):
    """What was found of one step of an output. The default is a step that was left out."""

    shown: bool = False
    right: bool = False
    checkable: bool = False
    """Whether it is known what should have followed from the step before."""
    fault: str | None = None
    """A `StepFault` or `UNREADABLE`, or None for a step that follows."""
    retried: bool = False
    rightly_retried: bool = False
    """Whether the attempt that it took back was wrong."""


RIGHT_STEP = FollowedStep(shown=True, right=True, checkable=True)
_LEFT_OUT = FollowedStep()


class Walk(NamedTuple):
    """What was found of all steps of an output."""

    steps: list[FollowedStep]
    """The steps that were shown, and those that the rules still asked for."""
    answer: str | None
    """The answer that follows from these steps. None where that is unknown."""


def follow(engine: TaskEngine, posed: PosedProblem, shown: Sequence[ShownStep], *, may_skip: bool = False) -> Walk:
    """Judge each step, always going on from the output's own last one. The walk ends at a step that cannot be read.

    With `may_skip`, in an output with fewer steps than the record, a later true step stands after a gap.
    """
    true_steps = posed.problem.steps
    has_gaps = may_skip and len(shown) < len(true_steps)
    pending = list(true_steps) if has_gaps else []
    is_in_order = has_gaps and _is_subsequence(shown, true_steps)

    with engine.blaming(posed.problem.text, [step.text for step in shown]):
        walker = _Walker(engine, posed)
        for step in shown:
            if step.text in pending:
                walker.skip_to(step.text, pending, is_in_order)
            if walker.take(step) == UNREADABLE:
                return Walk(walker.steps, None)
        return walker.finish()


class _Walker:
    """Takes the steps of one output in turn, and notes what it finds of each."""

    def __init__(self, engine: TaskEngine, posed: PosedProblem) -> None:
        self.steps: list[FollowedStep] = []
        self._rules = _rules_for(engine, posed)
        self._has_real_rules = engine.task.rules is not None
        self._true_steps = set(posed.problem.steps)

        self._has_fault = False
        """Whether any step so far was not right."""
        self._has_left_the_truth = False
        """The same, but a needless step does not count."""
        self._knows_what_follows = True
        """Without real rules, nothing tells what follows from a wrong step."""

    def take(self, step: ShownStep) -> str | None:
        """Judge one step and go on from it. Returns its fault."""
        text, taken_back = step
        retried = taken_back is not None
        rightly_retried = taken_back is not None and _fault_of(self._rules, taken_back) is not None

        fault = self._advance(text)
        if fault == _DEAD_END:
            self.steps.append(FollowedStep(shown=True, right=text in self._true_steps, retried=retried))
            return fault

        # After a mistake, a step that follows from it is not right, and one that is true may not follow.
        if self._has_left_the_truth and self._has_real_rules:
            right = text in self._true_steps and fault in (None, "miscomputed")
        else:
            right = fault is None
        checkable = self._knows_what_follows and fault != UNREADABLE
        self.steps.append(FollowedStep(True, right, checkable, fault, retried, rightly_retried))

        if not right:
            self._has_fault = True
            self._has_left_the_truth |= fault != "needless"
        self._knows_what_follows = right or self._has_real_rules
        return fault

    def skip_to(self, text: str, pending: list[str], is_in_order: bool) -> None:
        """Take the true steps that are `pending` before this one, unless the output may have another order."""
        if is_in_order or _fault_of(self._rules, text):
            while pending[0] != text:
                self._rules.take(pending.pop(0))
                self.steps.append(_LEFT_OUT)
        pending.remove(text)

    def finish(self) -> Walk:
        """Add the steps that the rules still ask for, and the answer that then follows."""
        answer = None
        with suppress(ValueError):  # a mistake may lead to a state that has no way on
            self.steps += [_LEFT_OUT for _ in take_remaining_steps(self._rules)]
            if self._knows_what_follows:
                answer = str(self._rules.answer())
        return Walk(self.steps, answer)

    def _advance(self, text: str) -> str | None:
        """Have the rules take a step, and return its fault."""
        fault = _fault_of(self._rules, text)
        if fault == UNREADABLE and not self._has_fault:
            return UNREADABLE

        try:
            self._rules.take(text)
        except ValueError:
            return UNREADABLE
        return _DEAD_END if fault == UNREADABLE else fault


def has_true_shape(shown: Sequence[ShownStep], problem: Problem) -> bool:
    """Whether the steps of a task without rules are in form.

    Each must have as many words as the true one, or only words that it could have. Where steps are missing, the
    others must be true ones, for nothing else tells which they are.
    """
    if len(shown) != len(problem.steps):
        return _is_subsequence(shown, problem.steps)

    known_words = set(" ".join([problem.text, *problem.steps]).split())
    for step, true_step in zip(shown, problem.steps, strict=True):
        words = step.text.split()
        has_known_words = bool(words) and all(word in known_words or word.isdigit() for word in words)
        if len(words) != len(true_step.split()) and not has_known_words:
            return False
    return True


def allowed_after(engine: TaskEngine, posed: PosedProblem, steps: Sequence[str]) -> list[str]:
    """The steps that the rules allow after these, or the first of them if they are very many."""
    with engine.blaming(posed.problem.text, steps), suppress(ValueError):
        rules = _rules_for(engine, posed)
        for step in steps:
            rules.take(step)
        return list(islice(rules.allowed(), _MOST_LISTED))
    return []


def mistake_at(engine: TaskEngine, posed: PosedProblem, shown: Sequence[ShownStep], rng: Random) -> str | None:
    """A typical wrong step in place of the last of these, or of the usual one if that is not allowed."""
    texts = [step.text for step in shown]
    *earlier, last = texts

    with engine.blaming(posed.problem.text, texts), suppress(ValueError):
        rules = _rules_for(engine, posed)
        for text in earlier:
            rules.take(text)

        right = usual_step(rules) if _fault_of(rules, last) else last
        if right:
            return rules.mistake(right, rng)
    return None


class _SingleTraceRules(TaskRules):
    """Rules that allow only a problem's own steps. They stand in for those of a task that has none."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._taken = 0

    def allowed(self) -> Iterable[str]:
        return self._problem.steps[self._taken : self._taken + 1]

    def take(self, step: str) -> None:
        self._taken += 1

    def answer(self) -> str:
        return self._problem.answer


def _rules_for(engine: TaskEngine, posed: PosedProblem) -> TaskRules:
    if engine.task.rules:
        return engine.start(posed.problem.text, posed.parameters)
    return _SingleTraceRules(posed.problem)


def _fault_of(rules: TaskRules, step: str) -> str | None:
    try:
        return rules.fault(step)
    except ValueError:
        return UNREADABLE


def _is_subsequence(shown: Sequence[ShownStep], true_steps: Sequence[str]) -> bool:
    """Whether the shown steps are true ones, in their true order."""
    later_steps = iter(true_steps)  # each search with `in` goes on where the last one ended
    return all(step.text in later_steps for step in shown)
