"""What edits make of a task's trace. An edit says which steps it changes, and the task's rules make the mistakes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import count
from random import Random

import numpy as np

from alchemy_core.plugin import BACK, Change, Draft, Problem
from alchemy_core.records.chains.engine import Engine
from alchemy_core.records.chains.narration import Effects, call_edit
from alchemy_core.records.tasks.task_engine import Posed, TaskEngine, usual_step
from alchemy_core.spec import MAX_DEPTH
from alchemy_core.utils.arrays import keyed
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rng import Rng


def edited(engine: TaskEngine, numbers: Sequence[int], posed: Sequence[Posed]) -> list[Problem]:
    """These problems as their records tell them."""
    key = keyed.key(engine.key, "edits")
    problems = [one.problem for one in posed]
    streams = keyed.streams(key, np.array(numbers))
    lengths = np.array([len(problem.steps) for problem in problems])
    hits: list[dict[int, Change]] = [{} for _ in problems]
    for step in range(1, lengths.max() + 1):
        change = _change(engine, step, streams)
        for row in np.flatnonzero(change.where & (step <= lengths)).tolist():
            hits[row][step] = change
    for row, changes in enumerate(hits):
        if any(change.swapped for change in changes.values()):
            other = Rng(key, numbers[row]).randrange(2**62)
            problems[row] = replace(problems[row], steps=engine.draw(other).problem.steps)
        elif changes and engine.task.rules:
            with engine.blaming(problems[row].text):
                problems[row] = _retold(engine, posed[row], changes, Rng(key, numbers[row]))
        elif changes:
            shown = [step for number, step in enumerate(problems[row].steps, 1) if number not in changes]
            problems[row] = replace(problems[row], steps=shown)
    return problems


@lru_cache(maxsize=256)
def task_effects(engine: TaskEngine) -> Effects:
    """What the edit of these records declares for their first steps."""
    changes = [_change(engine, step, np.zeros(1, np.uint64)) for step in (1, 2, 3) if engine.settings.rules.edits]
    return Effects(
        shows_wrong=any(change.shown is not None for change in changes),
        carries=any(change.carried for change in changes),
        retracts=any(change.retracted is not None for change in changes),
        hides=any(change.hidden for change in changes),
        swaps=any(change.swapped for change in changes),
    )


def _change(engine: TaskEngine, step: int, streams: Hashes) -> Change:
    """A step of a task is no element, so the edit is shown one atom for the right step and another for a wrong one."""
    edits = engine.settings.rules.edits
    right = np.zeros((len(streams), 1), np.int64)
    assert edits is not None
    hit, record_hit = (keyed.chance(keyed.hashed(streams, np.array([number])), edits.p) for number in (step, 0))
    draft = Draft(step, right, right + 1, hit, record_hit, streams)
    change = call_edit(Engine(engine.spec, engine.split), edits, draft)
    for elements in (change.shown, change.retracted):
        if elements is not None and elements is not draft.wrong:
            raise engine.error(("edits",), f"{edits.edit.name} makes elements of its own, which a task does not have")
        if elements is not None and not engine.task.makes_mistakes:
            message = f"a wrong step takes a task with rules that have `mistake`, and {engine.task.name} has none"
            raise engine.error(("edits",), message)
    return change


def _retold(engine: TaskEngine, posed: Posed, changes: Mapping[int, Change], rng: Random) -> Problem:
    """After a mistake that is carried on, the rules give the further steps."""
    problem = posed.problem
    shown = []
    has_strayed = False
    rules = engine.start(problem.text, posed.parameters)
    true_steps = iter(problem.steps)
    for number in count(1):
        step = usual_step(rules) if has_strayed else next(true_steps, None)
        if step is None or number > MAX_DEPTH:
            break
        text = right = step
        if change := changes.get(number):
            if change.shown is not None and (wrong := rules.mistake(right, rng)):
                text = wrong
                if change.carried:
                    step = wrong
                    has_strayed = True
            if change.retracted is not None and (attempt := rules.false_start(right, rng)):
                text = f"{attempt} {BACK} {text}"
        if not (change and change.hidden):
            shown.append(text)
        rules.take(step)
    return replace(problem, steps=shown, answer=str(rules.answer()) if has_strayed else problem.answer)
