"""The records of one task in a split."""

import json
from collections.abc import Iterable, Sequence
from functools import cached_property
from json.encoder import encode_basestring_ascii
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from alchemy_core.plugin import BACK, MARKERS, Problem
from alchemy_core.records.datasets.kept_records import DescribedRecord, KeptRecords, reserve
from alchemy_core.records.datasets.task_trials import try_task
from alchemy_core.records.tasks.task_edits import edit_problems
from alchemy_core.records.tasks.task_engine import TaskEngine
from alchemy_core.records.tasks.task_problems import PosedProblem
from alchemy_core.spec import FIELDS
from alchemy_core.utils.arrays.indices import Indices

if TYPE_CHECKING:
    import pyarrow as pa

_JSON_LINE = "{" + ", ".join(f"{json.dumps(name)}: %s" for name in FIELDS) + "}\n"
"""A record as `json.dumps` spells it. Filling this in is several times quicker."""
_RECORDS_READ_FOR_WORDS = 8192
_BYTES_READ_FOR_WORDS = 2**22


class TaskRecords:
    """The records of one task in a split, by number.

    A few are tried as it is made, so that the task's faults show before any work.
    """

    def __init__(self, engine: TaskEngine, size: int) -> None:
        try_task(engine)
        self.engine = engine
        self.size = size
        self.plain_primitives = [engine.task.name]
        self._kept: KeptRecords | None = None

        drawn = engine.first_drawn[:size]
        first_records = self.written(range(len(drawn)), drawn)
        self.record_bytes = len(_json_lines(first_records)) // len(drawn)
        self.estimated_bytes = self.record_bytes * size

        self.shows_reasoning = engine.shows_reasoning

    @cached_property
    def symbols(self) -> set[str]:
        """The words of these records. Only drawing them tells, so a very rare one may be missing."""
        symbols = set(MARKERS)
        if self.engine.settings.rules.edits:
            symbols.add(BACK)

        count = min(self.size, _RECORDS_READ_FOR_WORDS, 1 + _BYTES_READ_FOR_WORDS // self.record_bytes)
        for prompt, output, *_ in self._records(range(count)):
            symbols.update(prompt.split(), output.split())
        return symbols

    def keep_in_memory(self) -> None:
        """From here on, draw each record only once, if there is room for them all."""
        self._kept = self._kept or reserve(self.size, self.record_bytes)

    def jsonl(self, numbers: Indices) -> NDArray[np.uint8]:
        """These records as lines of JSON."""
        return np.frombuffer(_json_lines(self._records(numbers)), np.uint8)

    def table(self, numbers: Indices, names: Sequence[str]) -> "pa.Table":
        """These records as string columns."""
        import pyarrow as pa  # slow to import

        from alchemy_core.utils.arrays.columns import strings

        records = self._records(numbers)

        def column(name: str) -> list[str]:
            place = FIELDS.index(name)
            return [record[place] for record in records]

        for number, text in zip(numbers, column("element"), strict=True):
            self.engine.index.remember(int(number), text)
        return pa.table({name: strings(column(name)) for name in names})

    def described(self, numbers: list[int]) -> list[DescribedRecord]:
        """These records, with the true answers and the tags of their problems."""
        if self._kept:
            return self._kept.get(numbers, self._draw_described)
        return self._draw_described(numbers)

    def written(self, numbers: Sequence[int], posed: Iterable[PosedProblem]) -> list[tuple[str, ...]]:
        """The fields of the records of these numbers, from their problems."""
        engine = self.engine
        shows = engine.settings.shows

        problems: Iterable[Problem]
        if engine.settings.rules.edits and shows == "steps" and numbers:
            problems = edit_problems(engine, numbers, list(posed))
        else:
            problems = (one.problem for one in posed)
        return [engine.write_record(problem) for problem in problems]

    def _records(self, indices: Indices) -> list[tuple[str, ...]]:
        numbers = list(map(int, indices))
        if self._kept:
            return [record.fields for record in self.described(numbers)]
        return self.written(numbers, self.engine.draws(numbers))

    def _draw_described(self, numbers: list[int]) -> list[DescribedRecord]:
        drawn = list(self.engine.draws(numbers))
        records = []
        for posed, fields in zip(drawn, self.written(numbers, drawn), strict=True):
            tags = self.engine.index.describe(posed).tags if self._kept else posed.tags  # kept ones share equal tags
            records.append(DescribedRecord(fields, posed.problem.answer, tags))
        return records


def _json_lines(records: Iterable[tuple[str, ...]]) -> bytes:
    lines = [_JSON_LINE % tuple(map(encode_basestring_ascii, record)) for record in records]
    return "".join(lines).encode()
