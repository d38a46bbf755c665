"""One run of `predict`: which records are asked, how, and where the replies go."""

from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from alchemy_core.errors import AlchemyError
from alchemy_core.evaluate.predictions.asker import Asker
from alchemy_core.evaluate.predictions.interventions import Intervention
from alchemy_core.evaluate.predictions.tables import prediction_tables
from alchemy_core.evaluate.prompts.prompts import Prompting
from alchemy_core.files import DatasetSource, Source, Written, save_tables
from alchemy_core.spec import Decoding
from alchemy_core.utils.arrays import columns, keyed
from alchemy_core.utils.arrays.indices import MAX_NUMBER
from alchemy_core.utils.arrays.rows import Numbers
from alchemy_core.utils.batches import with_offsets
from alchemy_core.utils.parallel import Progress
from alchemy_core.utils.wording import figure, plural

_PICKED_AT_ONCE = 1024


@dataclass(frozen=True)
class PredictionJob:
    """All that `predict` was told, apart from who answers."""

    model: str
    source: Source
    output: Path
    inputs: list[Path]
    """The files that are read, which the output must not replace."""
    prompting: Prompting
    decoding: Decoding
    seed: int
    limit: int | None
    intervention: Intervention | None
    progress: Progress

    def tables(self, asker: Asker, extras: Sequence[str]) -> Iterator[pa.Table]:
        """Ask about the records. `extras` are further columns: `id`, or fields of the replies."""
        chosen = _choose_records(self.source, self.limit, self.seed)
        total = chosen.count * self.decoding.samples
        return prediction_tables(
            asker,
            chosen.tables,
            self.prompting,
            indices=chosen.indices,
            samples=self.decoding.samples,
            extras=("id", *extras) if self.limit else extras,
            intervention=(self.intervention, self.source.rulebook) if self.intervention else None,
            progress=lambda done, _: self.progress(done, total),
        )

    def save(
        self, tables: Iterator[pa.Table], hardware: dict[str, object] | None = None, **more: object
    ) -> list[Written]:
        """Write the predictions. Their manifest says how they were made, and `more` adds to that.

        So does `hardware`, which may be filled in while the tables are made.
        """
        how: dict[str, object] = {
            "command": "predict",
            "model": self.model,
            "decoding": self.decoding.stored(),
            "seed": self.seed,
            "shots": self.prompting.shots,
            "chat": self.prompting.chat,
            "explain": self.prompting.explain,
        }
        if self.limit:
            how["limit"] = self.limit
        if self.intervention:
            how["intervention"] = self.intervention.stored()
        how |= more
        told = how if hardware is None else ChainMap(hardware, how)
        return save_tables(tables, self.output, self.inputs, told, self.source)


@dataclass(frozen=True)
class EndpointOptions:
    """The options of `predict` that only a server has."""

    url: str
    key_variable: str | None
    parameters: Mapping[str, Any]
    mixed_models: bool
    concurrency: int
    timeout: float


@dataclass(frozen=True)
class WrittenReplies(Written):
    """A file of an endpoint's replies, with the requests and tokens that this call spent on it."""

    usage: Mapping[str, int] = field(default_factory=dict)

    def describe_usage(self) -> str:
        """What the call has cost, as a phrase."""
        usage = self.usage
        remarks = []
        if usage["retries"]:
            remarks.append(f"{usage['retries']:,} repeated")
        if usage["timed_out"]:
            remarks.append(f"{usage['timed_out']:,} timed out, whose tokens are unknown")

        phrase = plural(usage["requests"], "request")
        if remarks:
            phrase += f" ({', '.join(remarks)})"
        if usage["prompt_tokens"] or usage["completion_tokens"]:
            phrase += f": {usage['prompt_tokens']:,} tokens in, {usage['completion_tokens']:,} out"
        return phrase


@dataclass(frozen=True)
class _ChosenRecords:
    """The records to ask about."""

    count: int
    """0 if it is not known."""
    tables: Iterator[pa.Table]
    indices: Numbers | None = None
    """Their places in their data, unless they are all of it."""


def _choose_records(source: Source, limit: int | None, seed: int) -> _ChosenRecords:
    """Take all records, or a sample of `limit`. A larger limit keeps the records of a smaller one."""
    dataset = source.dataset if isinstance(source, DatasetSource) else None
    has_pipe = dataset is None and not all(path.is_file() for path in source.files)
    if has_pipe and not limit:  # it can be read only once, so its records are not counted
        return _ChosenRecords(0, source.text_tables())

    # Counting also finds a fault in a file before anything is asked.
    size = dataset.size if dataset else sum(map(len, source.text_tables()))
    if limit is None or limit >= size:
        return _ChosenRecords(size, source.text_tables())
    if size > MAX_NUMBER:
        raise AlchemyError(f"{source.name} has {figure(size)} records; give it a size")

    indices = np.sort(keyed.permuted(np.arange(limit), size, keyed.key(seed, "limit")))
    if dataset:
        parts = np.split(indices, range(_PICKED_AT_ONCE, limit, _PICKED_AT_ONCE))
        return _ChosenRecords(limit, map(dataset.table, parts), indices)
    return _ChosenRecords(limit, _rows_at(indices, source.text_tables()), indices)


def _rows_at(indices: Numbers, tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    for table, first in with_offsets(tables):
        is_chosen = np.isin(first + np.arange(len(table)), indices)
        yield columns.take(table, is_chosen)
