"""From records to rows of predictions, with any model."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from alchemy_core.arrays import columns
from alchemy_core.arrays.rows import Numbers
from alchemy_core.files.read import numbered
from alchemy_core.notations.rulebook import Rulebook
from alchemy_core.parallel import Progress, no_progress
from alchemy_core.prediction.asking import Asker, Questions
from alchemy_core.prediction.interventions import Intervention
from alchemy_core.prediction.prompts import Prompting
from alchemy_core.scoring.replies import Reply

REPLY_COLUMNS = ("finish_reason", "reasoning_content", "prompt_tokens", "completion_tokens", "error")
_PLAIN = Prompting()


@dataclass(frozen=True)
class Block:
    """Some records, and the place of each in its data."""

    records: pa.Table
    indices: Numbers


def in_order(tables: Iterable[pa.Table]) -> Iterator[Block]:
    """All records of some data."""
    return (Block(table, first + np.arange(len(table))) for table, first in numbered(tables))


def prediction_tables(
    asker: Asker,
    blocks: Iterable[Block],
    prompting: Prompting = _PLAIN,
    *,
    samples: int = 1,
    extras: Sequence[str] = (),
    intervention: tuple[Intervention, Rulebook] | None = None,
    progress: Progress = no_progress,
) -> Iterator[pa.Table]:
    """Rows of prompt, predict and label. `extras` adds `id` or some `REPLY_COLUMNS`; samples add `id` and `sample`."""
    for block in _resized(blocks, max(1, asker.block // samples)):
        questions = Questions(prompting.prompts(block.records), block.records["output"].to_pylist(), block.indices)
        table = _rows(block, asker.ask(questions, samples, progress), samples, extras)
        yield _intervened(table, asker, questions, samples, *intervention) if intervention else table


def _intervened(
    table: pa.Table, asker: Asker, questions: Questions, samples: int, intervention: Intervention, rulebook: Rulebook
) -> pa.Table:
    """With the columns of an intervention. Each sample has its own step, and goes on by its own draws."""
    indices = questions.indices.repeat(samples) * samples + np.tile(np.arange(samples), len(questions.indices))

    def go_on(rows: Sequence[int], begun: Sequence[str]) -> list[str | None]:
        prompts = [questions.prompts[row // samples] for row in rows]
        labels = [questions.labels[row // samples] for row in rows]
        replies = asker.ask(Questions(prompts, labels, indices[list(rows)], begun), 1, no_progress)
        return [reply.predict for reply in replies]

    for name, column in intervention.columns(table, indices, rulebook, go_on).items():
        table = table.append_column(name, column)
    return table


def _resized(blocks: Iterable[Block], size: int) -> Iterator[Block]:
    """Blocks of `size` records, since a small one leaves a server's slots idle while its last reply comes."""
    tables, indices, count = [], [], 0
    for block in blocks:
        start = 0
        while start < len(block.indices):
            tables.append(block.records.slice(start, size - count))
            indices.append(block.indices[start : start + size - count])
            start, count = start + len(tables[-1]), count + len(tables[-1])
            if count == size:
                yield Block(pa.concat_tables(tables), np.concatenate(indices))
                tables, indices, count = [], [], 0
    if count:
        yield Block(pa.concat_tables(tables), np.concatenate(indices))


def _rows(block: Block, replies: Sequence[Reply], samples: int, extras: Sequence[str]) -> pa.Table:
    records = columns.take(block.records, np.arange(len(block.indices)).repeat(samples))
    made = {"prompt": records["input"], "predict": _column(replies, "predict"), "label": records["output"]}
    if samples > 1 or "id" in extras:
        made["id"] = pa.array(block.indices.repeat(samples) + 1)
    if samples > 1:
        made["sample"] = pa.array(np.tile(np.arange(1, samples + 1), len(block.indices)))
    made |= {name: _column(replies, name) for name in REPLY_COLUMNS if name in extras}
    return pa.Table.from_arrays(list(made.values()), list(made))


def _column(replies: Sequence[Reply], name: str) -> pa.Array:
    values = [getattr(reply, name) for reply in replies]
    if name.endswith("_tokens"):
        return pa.array(values, pa.int64())
    if None not in values:
        return columns.strings(values)
    # JSON can spell half a character, which UTF-8 cannot.
    return pa.array([text and text.encode(errors="backslashreplace") for text in values], pa.string())
