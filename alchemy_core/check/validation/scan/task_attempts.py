"""The records of tasks, written again from their problems. With rules, their steps may come in any allowed order."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from alchemy_core.check.validation.scan.block_result import BlockResult
from alchemy_core.plugin import ANSWER, THINK, Problem
from alchemy_core.records import TaskBook, TaskEngine, TaskMatch
from alchemy_core.spec import FIELDS
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Mask, Numbers


class _TaskRow(NamedTuple):
    """A row of the block, with a problem that its prompt may pose."""

    place: int
    fields: dict[str, str]
    match: TaskMatch


class TaskAttempt:
    """An `Attempt` at rows of one task, as one component of a spec would write them."""

    def __init__(self, engine: TaskEngine, rows: Sequence[_TaskRow]) -> None:
        self._engine = engine
        self._rows = rows
        self.places = np.array([row.place for row in rows])
        self.has_edits = engine.settings.rules.edits is not None and engine.settings.shows == "steps"

        records = [engine.write_record(_closest_allowed_problem(row)) for row in rows]
        texts_by_field = zip(*records, strict=True)
        self.written = pa.table([columns.strings(texts) for texts in texts_by_field], names=FIELDS)

    def may_be_edited(self, positions: Numbers, found: pa.Table) -> Mask:
        return np.array([self._may_be_edited(self._rows[position]) for position in positions.tolist()], bool)

    def observe(self, result: BlockResult, closest: Numbers, wrong: Numbers) -> None:
        result.observations.tasks[self._engine.task.name] += len(closest)

    def _may_be_edited(self, row: _TaskRow) -> bool:
        """The reasoning may be any. The answer is the true one, unless the edit carries mistakes on."""
        problem = row.match.posed.problem
        answer = row.fields["answer"] if row.match.effects.carries else problem.answer
        edited = replace(problem, steps=[row.fields["reasoning"]], answer=answer)
        return self._engine.write_record(edited) == tuple(row.fields[name] for name in FIELDS)


def names_a_task(book: TaskBook, records: pa.Table, among: Mask) -> Mask:
    """Which of these rows have one of the book's tasks as their transformation."""
    is_task = np.zeros(len(records), bool)
    tokens = columns.take(records["transformation"], among).to_pylist()
    is_task[among] = [book.has_task(_task_name(token)) for token in tokens]
    return is_task


def task_attempts(book: TaskBook, records: pa.Table, places: Numbers) -> Iterator[TaskAttempt]:
    """The attempts at the rows in these places. A row is in one for each way in which its problem can be solved."""
    groups: dict[tuple[TaskEngine, int], list[_TaskRow]] = defaultdict(list)
    rows = columns.take(records, places).to_pylist()
    for place, fields in zip(places.tolist(), rows, strict=True):
        for number, match in enumerate(_find_problems(book, fields)):
            groups[match.engine, number].append(_TaskRow(place, fields, match))

    for (engine, _), group in groups.items():
        yield TaskAttempt(engine, group)


def _find_problems(book: TaskBook, fields: dict[str, str]) -> list[TaskMatch]:
    """The problems that a row may pose. Its own instruction may be wrong, so both are tried."""
    question = f"{fields['element']} [{_task_name(fields['transformation'])}]"
    instruction = THINK if fields["reasoning"] else ANSWER
    matches = list(book.matches(f"{question} {instruction}", fields["answer"]))
    if matches:
        return matches
    other_instruction = ANSWER if fields["reasoning"] else THINK
    return list(book.matches(f"{question} {other_instruction}"))


def _task_name(token: str) -> str:
    return token.removeprefix("[").removesuffix("]")


def _closest_allowed_problem(row: _TaskRow) -> Problem:
    """The problem with the row's own answer if the task accepts it, and its own steps if the rules allow them."""
    match = row.match
    problem = match.posed.problem
    answer = row.fields["answer"]
    if problem.accepts and answer != problem.answer and match.engine.accepts(problem, answer):
        problem = replace(problem, answer=answer)

    reasoning = row.fields["reasoning"]
    if match.engine.settings.shows != "steps" or reasoning == match.reasoning:
        return problem
    walk = match.follow(reasoning)
    if all(step.shown and step.fault is None and not step.retried for step in walk.steps):
        return replace(problem, steps=match.steps_in(reasoning))
    return problem
