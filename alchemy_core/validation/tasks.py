"""Holding the records of tasks to their problems. With rules, their steps may come in any allowed order."""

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
from alchemy_core.validation.edits import EDITED
from alchemy_core.validation.verdicts import Verdicts


def check_tasks(book: TaskBook, verdicts: Verdicts, is_open: Mask) -> Mask:
    """Judge those of the open rows that name a task, and return which they are."""
    is_of_task = np.zeros(len(is_open), bool)
    expected, unsolved, edited = {}, [], []
    places = np.flatnonzero(is_open & bool(book))
    for place, row in zip(places.tolist(), columns.take(verdicts.block.table, places).to_pylist(), strict=True):
        name = row["transformation"].removeprefix("[").removesuffix("]")
        if not book.names(name):
            continue
        is_of_task[place] = True
        verdicts.signs.tasks[name] += 1
        record, may_be_edited = _nearest_record(book, name, row)
        if may_be_edited:
            edited.append(place)
        elif record:
            expected[place] = record
        else:
            unsolved.append(place)
    verdicts.leave_open(EDITED, np.array(edited, np.int64))
    wanted = "a problem that the task's rules can solve or, if it has none, one of the spec's"
    verdicts.blame("cannot be computed", "element", np.array(unsolved, np.int64), wanted)
    if expected:
        fields = map(columns.strings, zip(*expected.values(), strict=True))
        verdicts.compare(np.array(list(expected)), pa.table(dict(zip(FIELDS, fields, strict=True))))
    return is_of_task


def _nearest_record(book: TaskBook, name: str, row: dict[str, str]) -> tuple[tuple[str, ...] | None, bool]:
    """The record that the row should be, if its problem can be solved, and whether an edit may explain a difference."""
    given = tuple(row[field] for field in FIELDS)
    markers = (THINK, ANSWER) if row["reasoning"] else (ANSWER, THINK)
    nearest, may_be_edited = None, False
    for marker in markers:
        for match in book.matches(f"{row['element']} [{name}] {marker}"):
            record = write_record(name, _in_its_order(match, row["reasoning"]), match.engine.settings.shows)
            if record == given:
                return record, False
            nearest = nearest or record
            may_be_edited = may_be_edited or given == _as_edited(match, name, row)
    return nearest, may_be_edited


def _in_its_order(match: Match, reasoning: str) -> Problem:
    """The problem with the record's own steps, if the rules allow each of them and ask for no more."""
    problem = match.posed.problem
    if match.engine.settings.shows != "steps" or reasoning == match.reasoning:
        return problem
    if all(step.shown and step.fault is None and not step.retried for step in match.follow(reasoning).steps):
        return replace(problem, steps=list(map(write_step, read_steps(reasoning))))
    return problem


def _as_edited(match: Match, name: str, row: dict[str, str]) -> tuple[str, ...] | None:
    """The record with the row's own trace. Its answer is the true one, unless the edit carries mistakes on."""
    settings, problem = match.engine.settings, match.posed.problem
    if not settings.rules.edits or settings.shows != "steps":
        return None
    answer = row["answer"] if match.effects.carries else problem.answer
    return write_record(name, replace(problem, steps=[row["reasoning"]], answer=answer), settings.shows)
