"""Following the steps that an output shows, by a task's rules or against its one right trace."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from alchemy_core.plugin import Problem, TaskRules
from alchemy_core.records.tasks.task_engine import Posed, TaskEngine, remaining_steps, usual_step

UNREADABLE = "unreadable"
_NO_WAY_ON = "no way on"


class ShownStep(NamedTuple):
    text: str
    taken_back: str | None = None


class Followed(NamedTuple):
    """What is so of one step. `fault` is a `StepFault`, `UNREADABLE`, or None for a step that follows."""

    shown: bool = False
    right: bool = False
    checkable: bool = False
    fault: str | None = None
    retried: bool = False
    rightly_retried: bool = False


RIGHT_STEP = Followed(shown=True, right=True, checkable=True)


@dataclass(frozen=True)
class Walk:
    steps: list[Followed]
    """Those that were shown, and those that the rules still asked for."""
    answer: str | None
    """The one that follows from these steps. None where that is unknown."""


class _OneTrace(TaskRules):
    """Stands in for the rules of a task that has none."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._taken = 0

    def allowed(self) -> Iterable[str]:
        return self._problem.steps[self._taken : self._taken + 1]

    def take(self, step: str) -> None:
        self._taken += 1

    def answer(self) -> str:
        return self._problem.answer


def rules_for(engine: TaskEngine, posed: Posed) -> TaskRules:
    return engine.start(posed.problem.text, posed.parameters) if engine.task.rules else _OneTrace(posed.problem)


def follow(engine: TaskEngine, posed: Posed, shown: Sequence[ShownStep], *, may_skip: bool = False) -> Walk:
    """Always going on from the output's own last step. The walk ends at a step that cannot be read.

    With `may_skip`, in an output with fewer steps than the record, a later true step stands after a gap.
    """
    true_steps = {*posed.problem.steps}
    has_gaps = may_skip and len(shown) < len(posed.problem.steps)
    pending = list(posed.problem.steps) if has_gaps else []
    steps: list[Followed] = []
    has_strayed = has_fault = False
    has_previous = True
    later = iter(pending)
    is_in_order = all(step.text in later for step in shown)
    with engine.blaming(posed.problem.text, [step.text for step in shown]):
        rules = rules_for(engine, posed)
        for text, taken_back in shown:
            if text in pending:
                steps += [Followed() for _ in _skip_to(rules, text, pending, is_in_order)]
            was_wrong = taken_back is not None and _fault(rules, taken_back) is not None
            fault = _take(rules, text, has_fault)
            if fault == _NO_WAY_ON:
                steps.append(Followed(shown=True, right=text in true_steps, retried=taken_back is not None))
                continue
            # After a mistake, a step that follows from it is not right, and one that is true may not follow.
            if has_strayed and engine.task.rules:
                right = text in true_steps and fault in (None, "miscomputed")
            else:
                right = fault is None
            checkable = has_previous and fault != UNREADABLE
            steps.append(Followed(True, right, checkable, fault, taken_back is not None, was_wrong))
            if fault == UNREADABLE:
                return Walk(steps, None)
            has_strayed |= not right and fault != "needless"
            has_fault |= not right
            has_previous = right or engine.task.rules is not None
        answer = None
        with suppress(ValueError):  # a mistake may lead to a state that has no way on
            steps += [Followed() for _ in remaining_steps(rules)]
            answer = str(rules.answer()) if has_previous else None
    return Walk(steps, answer)


def has_true_shape(shown: Sequence[ShownStep], problem: Problem) -> bool:
    """The form of a task without rules: each step has as many words as the true one, or only words that it could have.

    Where steps are missing, the others must be true ones, for nothing else tells which they are.
    """
    if len(shown) != len(problem.steps):
        later = iter(problem.steps)
        return all(step.text in later for step in shown)
    known = set(" ".join([problem.text, *problem.steps]).split())
    for step, true in zip(shown, problem.steps, strict=True):
        words = step.text.split()
        has_known_words = bool(words) and all(word in known or word.isdigit() for word in words)
        if len(words) != len(true.split()) and not has_known_words:
            return False
    return True


def mistake_at(engine: TaskEngine, posed: Posed, shown: Sequence[ShownStep], rng: Random) -> str | None:
    """A typical wrong step in place of the last of these, or of the usual one if that is not allowed."""
    *earlier, last = (step.text for step in shown)
    with engine.blaming(posed.problem.text, [*earlier, last]), suppress(ValueError):
        rules = rules_for(engine, posed)
        for step in earlier:
            rules.take(step)
        right = usual_step(rules) if _fault(rules, last) else last
        return right and rules.mistake(right, rng)
    return None


def _fault(rules: TaskRules, step: str) -> str | None:
    try:
        return rules.fault(step)
    except ValueError:
        return UNREADABLE


def _take(rules: TaskRules, step: str, after_fault: bool) -> str | None:
    """Returns its fault. After a mistake, the rules may be able to read a step, but not to say what should come."""
    fault = _fault(rules, step)
    if fault == UNREADABLE and not after_fault:
        return UNREADABLE
    try:
        rules.take(step)
    except ValueError:
        return UNREADABLE
    return _NO_WAY_ON if fault == UNREADABLE else fault


def _skip_to(rules: TaskRules, step: str, pending: list[str], is_in_order: bool) -> Iterator[str]:
    """Take the true steps that are still to come before this one, unless the output may have another order."""
    for _ in range(pending.index(step) if is_in_order or _fault(rules, step) else 0):
        rules.take(skipped := pending.pop(0))
        yield skipped
    pending.remove(step)
