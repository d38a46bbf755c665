"""Applying an edit to a task's problems. The edit says which steps change, and the task's rules make the mistakes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from random import Random

import numpy as np

from alchemy_core.plugin import BACK, Change, Problem
from alchemy_core.records.tasks.edit_changes import change_at
from alchemy_core.records.tasks.task_engine import TaskEngine
from alchemy_core.records.tasks.task_problems import PosedProblem, usual_step
from alchemy_core.spec import MAX_DEPTH
from alchemy_core.utils.arrays import keyed
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rng import Rng


def edit_problems(engine: TaskEngine, numbers: Sequence[int], posed: Sequence[PosedProblem]) -> list[Problem]:
    """The problems of these numbers, with the steps and answers that their edited records show."""
    key = keyed.key(engine.key, "edits")
    problems = [one.problem for one in posed]
    streams = keyed.streams(key, np.array(numbers))

    for row, changes in enumerate(_changes_by_record(engine, problems, streams)):
        if changes:
            problems[row] = _edited(engine, posed[row], changes, Rng(key, numbers[row]))
    return problems


def _changes_by_record(engine: TaskEngine, problems: Sequence[Problem], streams: Hashes) -> list[dict[int, Change]]:
    """For each problem, the changes that hit it, by their steps."""
    step_counts = np.array([len(problem.steps) for problem in problems])
    changes: list[dict[int, Change]] = [{} for _ in problems]
    for step in range(1, step_counts.max() + 1):
        change = change_at(engine.spec, engine.split, engine.settings, step, streams)
        for row in np.flatnonzero(change.where & (step <= step_counts)).tolist():
            changes[row][step] = change
    return changes


def _edited(engine: TaskEngine, posed: PosedProblem, changes: Mapping[int, Change], rng: Random) -> Problem:
    problem = posed.problem
    if any(change.swapped for change in changes.values()):
        other = engine.draw(rng.randrange(2**62))
        return replace(problem, steps=other.problem.steps)

    if engine.task.rules:
        with engine.blaming(problem.text):
            return _edited_by_rules(engine, posed, changes, rng)

    # Without rules, a change can only leave its step out.
    kept = [step for number, step in enumerate(problem.steps, 1) if number not in changes]
    return replace(problem, steps=kept)


def _edited_by_rules(engine: TaskEngine, posed: PosedProblem, changes: Mapping[int, Change], rng: Random) -> Problem:
    """Take the problem's steps again, and change some. After a mistake that is carried on, the rules give the rest."""
    problem = posed.problem
    rules = engine.start(problem.text, posed.parameters)
    true_steps = iter(problem.steps)
    has_left_the_truth = False

    shown_steps = []
    for number in range(1, MAX_DEPTH + 1):
        right = usual_step(rules) if has_left_the_truth else next(true_steps, None)
        if right is None:
            break

        change = changes.get(number)
        if change is None:
            shown_steps.append(right)
            rules.take(right)
            continue

        wrong = rules.mistake(right, rng) if change.shown is not None else None
        false_start = rules.false_start(right, rng) if change.retracted is not None else None
        shown = wrong or right
        if not change.hidden:
            shown_steps.append(f"{false_start} {BACK} {shown}" if false_start else shown)

        if wrong and change.carried:
            has_left_the_truth = True
            rules.take(wrong)
        else:
            rules.take(right)

    answer = str(rules.answer()) if has_left_the_truth else problem.answer
    return replace(problem, steps=shown_steps, answer=answer)
