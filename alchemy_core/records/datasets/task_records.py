"""The records of one task in a split."""

import json
from collections.abc import Iterable, Sequence
from functools import cached_property
from json.encoder import encode_basestring_ascii
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from alchemy_core.errors import PluginError
from alchemy_core.plugin import BACK, MARKERS, Problem, definition_line
from alchemy_core.records.datasets.chain_records import Indices
from alchemy_core.records.tasks.task_edits import edited, task_effects
from alchemy_core.records.tasks.task_engine import Posed, TaskEngine
from alchemy_core.records.tasks.walks import ShownStep, follow
from alchemy_core.records.text.task_text import write_record
from alchemy_core.spec import FIELDS
from alchemy_core.utils.wording import quote

if TYPE_CHECKING:
    import pyarrow as pa

_LINE = json.dumps(dict.fromkeys(FIELDS, 0)).replace("0", "%s") + "\n"
_TRIED_TWICE = 16
_VALUES_TRIED = 8
_READ_FOR_WORDS = 8192
_BYTES_FOR_WORDS = 2**22


class TaskRecords:
    """Making one tries a few of them, so that a task's faults show before any work."""

    def __init__(self, engine: TaskEngine, size: int) -> None:
        self.engine = engine
        self.size = size
        self.shows_reasoning = engine.settings.shows != "nothing"
        self._try_problems()
        task_effects(engine)
        tried = min(size, len(engine.sample))
        self.record_bytes = len(self.jsonl(range(tried))) // tried
        self.estimated_bytes = self.record_bytes * size
        self.shows_reasoning &= any(problem.steps for problem in engine.sample)
        self.plain_primitives = [engine.task.name]

    @cached_property
    def symbols(self) -> set[str]:
        """Only drawing them tells the words of a task, so a very rare one may be missing."""
        read = min(self.size, _READ_FOR_WORDS, 1 + _BYTES_FOR_WORDS // self.record_bytes)
        words = {word for record in self._records(range(read)) for word in f"{record[0]} {record[1]}".split()}
        return {*words, *MARKERS, *([BACK] if self.engine.settings.rules.edits else [])}

    def jsonl(self, numbers: Indices) -> NDArray[np.uint8]:
        lines = [_LINE % (*map(encode_basestring_ascii, record),) for record in self._records(numbers)]
        return np.frombuffer("".join(lines).encode(), np.uint8)

    def table(self, numbers: Indices, names: Sequence[str]) -> "pa.Table":
        import pyarrow as pa  # slow to import

        from alchemy_core.utils.arrays.columns import strings

        records = self._records(numbers)
        for number, record in zip(numbers, records, strict=True):
            self.engine.remember(int(number), record[FIELDS.index("element")])
        return pa.table({name: strings(record[FIELDS.index(name)] for record in records) for name in names})

    def written(self, numbers: Sequence[int], posed: Iterable[Posed]) -> list[tuple[str, ...]]:
        """The fields of these records, from their problems."""
        engine = self.engine
        problems = (one.problem for one in posed)
        if engine.settings.rules.edits and engine.settings.shows == "steps" and numbers:
            problems = (told for told in edited(engine, numbers, list(posed)))
        return [write_record(engine.task.name, problem, engine.settings.shows) for problem in problems]

    def _records(self, indices: Indices) -> list[tuple[str, ...]]:
        numbers = list(map(int, indices))
        return self.written(numbers, self.engine.draws(numbers))

    def _try_problems(self) -> None:
        engine = self.engine
        task = self.engine.task
        for name, values in engine.settings.values.items():
            for value in (*values[:_VALUES_TRIED], values[-1]) if len(values) > 1 else ():
                engine.draw(0, {name: value})
        for number, problem in reversed(list(enumerate(engine.sample[:_TRIED_TWICE]))):
            if _texts(again := engine.draw(number).problem) != _texts(problem):
                raise PluginError(
                    f"the task {task.name} is random outside `rng`, or keeps state: from the same draws, it gave "
                    f"{quote(_texts(problem))} and then {quote(_texts(again))}{definition_line(task)}"
                )
        for posed in engine.draws(range(min(_TRIED_TWICE, len(engine.sample))) if task.rules else ()):
            walk = follow(engine, posed, [ShownStep(step) for step in posed.problem.steps])
            if walk.answer != posed.problem.answer or not all(step.right for step in walk.steps):
                raise PluginError(
                    f"the task {task.name} solves a problem otherwise than its rules allow: "
                    f"{quote(_texts(posed.problem))}{definition_line(task)}"
                )
        by_text: dict[str, Problem] = {}
        for problem in () if task.rules else engine.sample:
            engine.refuse_ambiguity(by_text.setdefault(problem.text, problem), problem)


def _texts(problem: Problem) -> str:
    return " / ".join([problem.text, *problem.steps, problem.answer])
