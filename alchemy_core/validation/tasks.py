"""Holding the records of tasks to their problems. With rules, their steps may come in any allowed order."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa

from alchemy_core.api.tasks import Problem
from alchemy_core.api.templates import ANSWER, THINK
from alchemy_core.arrays import columns
from alchemy_core.arrays.rows import Mask
from alchemy_core.notations.reading.tasks import Match, TaskBook
from alchemy_core.notations.tasks import read_steps, write_record, write_step
from alchemy_core.spec.schema import FIELDS
from alchemy_core.tasks.following import UNREADABLE
from alchemy_core.validation.verdicts import Verdicts


def check_tasks(book: TaskBook, verdicts: Verdicts, is_open: Mask) -> Mask:
    """Judge those of the open rows that name a task, and return which they are."""
    is_of_task, expected, unsolved = np.zeros(len(is_open), bool), {}, []
    places = np.flatnonzero(is_open & bool(book))
    for place, row in zip(places.tolist(), columns.take(verdicts.block.table, places).to_pylist(), strict=True):
        name = row["transformation"].removeprefix("[").removesuffix("]")
        if not book.names(name):
            continue
        is_of_task[place], given = True, tuple(row[field] for field in FIELDS)
        markers = (THINK, ANSWER) if row["reasoning"] else (ANSWER, THINK)
        matches = (match for marker in markers for match in book.matches(f"{row['element']} [{name}] {marker}"))
        for match in matches:
            told, is_edited = _as_told(match, row["reasoning"], row["answer"])
            written = write_record(name, told, match.engine.settings.shows)
            if place not in expected or written == given:
                expected[place] = written
            if written == given:
                verdicts.signs.tasks[name] += 1
                if is_edited and (edits := match.engine.settings.rules.edits):
                    verdicts.signs.edited += Counter([edits.edit.name])
                break
        if place not in expected:
            unsolved.append(place)
    wanted = "a problem that the task's rules can solve or, if it has none, one of the spec's"
    verdicts.blame("cannot be computed", "element", np.array(unsolved, np.int64), wanted)
    if expected:
        fields = map(columns.strings, zip(*expected.values(), strict=True))
        verdicts.compare(np.array(list(expected)), pa.table(dict(zip(FIELDS, fields, strict=True))))
    return is_of_task


def _as_told(match: Match, reasoning: str, answer: str) -> tuple[Problem, bool]:
    """The problem with the record's own steps if the rules and the edit allow them, and whether they are edited."""
    problem, effects = match.posed.problem, match.effects
    if match.engine.settings.shows != "steps" or reasoning == match.reasoning:
        return problem, False
    shown, walk = read_steps(reasoning), match.follow(reasoning)
    is_retried = any(step.taken_back is not None for step in shown)
    has_gap = any(not step.shown for step in walk.steps)
    faults = {step.fault for step in walk.steps} - {None}
    is_allowed = (
        (effects.retracts or not is_retried)
        and all(step.rightly_retried for step in walk.steps if step.retried)
        and (effects.hides or not has_gap or (effects.shows_wrong and len(shown) == len(problem.steps)))
        and (not faults or (effects.shows_wrong and UNREADABLE not in faults))
    )
    if not (is_allowed or effects.swaps):
        return problem, False
    is_carried = effects.carries and answer == walk.answer
    told = replace(problem, steps=list(map(write_step, shown)), answer=answer if is_carried else problem.answer)
    return told, bool(is_retried or has_gap or faults)
