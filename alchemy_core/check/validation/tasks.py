"""Writing the records of tasks again from their problems. With rules, their steps may come in any allowed order."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from alchemy_core.check.validation.verdicts import Verdicts
from alchemy_core.plugin import ANSWER, THINK, Problem
from alchemy_core.records import Match, TaskBook, TaskEngine, read_steps, write_record, write_step
from alchemy_core.spec import FIELDS
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Mask, Numbers


@dataclass(frozen=True)
class TaskAttempt:
    """Rows of one task, as one component would write them."""

    engine: TaskEngine
    places: Numbers
    matches: Sequence[Match]
    rows: Sequence[dict[str, str]]

    @cached_property
    def written(self) -> pa.Table:
        records = map(self._record, map(_as_allowed, self.matches, self.rows))
        return pa.table(dict(zip(FIELDS, map(columns.strings, zip(*records, strict=True)), strict=True)))

    @property
    def has_edits(self) -> bool:
        return self.engine.settings.rules.edits is not None and self.engine.settings.shows == "steps"

    def may_be_edited(self, picked: Numbers, given: pa.Table) -> Mask:
        """The trace may be any, and the answer is the true one unless the edit carries mistakes on."""
        is_explained = []
        for match, row in ((self.matches[place], self.rows[place]) for place in picked.tolist()):
            problem = match.posed.problem
            answer = row["answer"] if match.effects.carries else problem.answer
            record = self._record(replace(problem, steps=[row["reasoning"]], answer=answer))
            is_explained.append(record == tuple(row[field] for field in FIELDS))
        return np.array(is_explained, bool)

    def report(self, verdicts: Verdicts, nearest: Numbers, wrong: Numbers) -> None:
        verdicts.signs.tasks[self.engine.task.name] += len(nearest)

    def _record(self, problem: Problem) -> tuple[str, ...]:
        return write_record(self.engine.task.name, problem, self.engine.settings.shows)


def names_a_task(book: TaskBook, records: pa.Table, among: Mask) -> Mask:
    """Which of these rows do."""
    names = np.zeros(len(records), bool)
    tokens = columns.take(records["transformation"], among).to_pylist()
    names[among] = [book.names(_name(token)) for token in tokens]
    return names


def task_attempts(book: TaskBook, records: pa.Table, places: Numbers) -> Iterator[TaskAttempt]:
    """Of the rows at these places. A row is in one attempt for each way in which its problem can be solved."""
    groups: dict[tuple[TaskEngine, int], list[tuple[int, Match, dict[str, str]]]] = defaultdict(list)
    for place, row in zip(places.tolist(), columns.take(records, places).to_pylist(), strict=True):
        question = f"{row['element']} [{_name(row['transformation'])}]"
        usual, other = (THINK, ANSWER) if row["reasoning"] else (ANSWER, THINK)
        matches = list(book.matches(f"{question} {usual}", row["answer"])) or book.matches(f"{question} {other}")
        for number, match in enumerate(matches):
            groups[match.engine, number].append((place, match, row))
    for (engine, _), group in groups.items():
        found, matches, rows = zip(*group, strict=True)
        yield TaskAttempt(engine, np.array(found), matches, rows)


def _name(token: str) -> str:
    return token.removeprefix("[").removesuffix("]")


def _as_allowed(match: Match, row: dict[str, str]) -> Problem:
    """The problem with the record's own answer if the task accepts it, and its own steps if the rules allow them."""
    problem = match.posed.problem
    reasoning = row["reasoning"]
    if problem.accepts and row["answer"] != problem.answer and match.engine.accepts(problem, row["answer"]):
        problem = replace(problem, answer=row["answer"])
    if match.engine.settings.shows != "steps" or reasoning == match.reasoning:
        return problem
    if all(step.shown and step.fault is None and not step.retried for step in match.follow(reasoning).steps):
        return replace(problem, steps=list(map(write_step, read_steps(reasoning))))
    return problem
