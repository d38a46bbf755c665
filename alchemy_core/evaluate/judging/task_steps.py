"""Judging the steps of one output for a task, in any order that the task's rules allow."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from alchemy_core.evaluate.judging.steps import StepFlags
from alchemy_core.plugin import BACK, FILLER, MARKERS
from alchemy_core.records import FollowedStep, TaskMatch


class TaskOutput(NamedTuple):
    """One judged output. The fields mean what those of `Steps` do."""

    steps: tuple[FollowedStep, ...]
    """The last is the answer."""
    in_form: bool
    is_worded: bool = True
    has_foreign_words: bool = False


def judge_each_step(match: TaskMatch, reasoning: str, answer: str, is_right: bool, may_leave_out: bool) -> TaskOutput:
    """Judge an output under a template that shows the steps."""
    problem = match.posed.problem
    walk = match.walk_in_form(reasoning)
    if walk is None:
        unjudged = (FollowedStep(),) * (len(problem.steps) + 1)
        return TaskOutput(unjudged, in_form=False, has_foreign_words=_has_foreign_words(match, reasoning))

    steps_are_due = bool(walk.steps) and not walk.steps[-1].shown
    went_astray = walk.answer is not None and walk.answer != problem.answer
    follows = answer == walk.answer if went_astray else is_right
    if not answer:
        fault = None
    elif steps_are_due and not may_leave_out:
        fault = "not_ready"
    else:
        fault = None if follows else "miscomputed"

    checkable = bool(answer) and walk.answer is not None
    last = FollowedStep(shown=True, right=is_right, checkable=checkable, fault=fault)
    return TaskOutput((*walk.steps, last), in_form=True)


def judge_as_a_whole(match: TaskMatch, reasoning: str, answer: str, is_right: bool) -> TaskOutput:
    """Judge an output under a template that shows filler, or nothing. Its only step is the answer."""
    words = reasoning.split()
    true_words = match.reasoning.split()
    allowed_words = {FILLER} if true_words else set()
    in_form = allowed_words.issuperset(words)
    has_foreign_words = not in_form and _has_foreign_words(match, reasoning)

    fault = "miscomputed" if answer and not is_right else None
    last = FollowedStep(shown=True, right=is_right, checkable=bool(answer), fault=fault)
    return TaskOutput((last,), in_form, is_worded=words == true_words, has_foreign_words=has_foreign_words)


def _has_foreign_words(match: TaskMatch, reasoning: str) -> bool:
    """Whether the reasoning has a word that is no number, and that its record has nowhere."""
    problem = match.posed.problem
    record = " ".join([problem.text, *problem.steps, problem.answer])
    known = {*record.split(), *MARKERS, BACK}
    return any(word not in known and not word.isdigit() for word in reasoning.split())


def as_flags(outputs: Sequence[TaskOutput]) -> StepFlags:
    """The flags of outputs with equally many steps. Most are alike, so each different one is converted only once."""
    distinct: dict[tuple[FollowedStep, ...], int] = {}
    which = [distinct.setdefault(output.steps, len(distinct)) for output in outputs]
    table = np.array([list(map(_flags_of_step, steps)) for steps in distinct])  # (outputs, steps, flags)
    return StepFlags(*table[which].T)


def _flags_of_step(step: FollowedStep) -> list[bool]:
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
    return [flags[name] for name in StepFlags._fields]
