"""From records to rows of predictions, with any model."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from alchemy_core.evaluate.predictions.asking import Asker, Questions
from alchemy_core.evaluate.predictions.interventions import Intervention
from alchemy_core.evaluate.prompts.prompts import Prompting
from alchemy_core.evaluate.scores.inputs.replies import Reply
from alchemy_core.files import numbered
from alchemy_core.records import Rulebook
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Numbers
from alchemy_core.utils.parallel import Progress, no_progress

REPLY_COLUMNS = ("finish_reason", "reasoning_content", "prompt_tokens", "completion_tokens", "error", "model")
_PLAIN = Prompting()


def indexed(records: pa.Table, indices: Numbers) -> pa.Table:
    """With the place of each record in its data, as the column `index`."""
    return records.append_column("index", columns.integers(indices))


def in_order(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """All records of some data, `indexed`."""
    return (indexed(table, first + np.arange(len(table))) for table, first in numbered(tables))


def prediction_tables(
    asker: Asker,
    blocks: Iterable[pa.Table],
    prompting: Prompting = _PLAIN,
    *,
    samples: int = 1,
    extras: Sequence[str] = (),
    intervention: tuple[Intervention, Rulebook] | None = None,
    progress: Progress = no_progress,
) -> Iterator[pa.Table]:
    """Rows of prompt, predict and label for `indexed` records.

    `extras` adds `id` or some `REPLY_COLUMNS`; samples add `id` and `sample`.
    """
    for records in _resized(blocks, max(1, asker.block // samples)):
        indices = columns.numbers(records["index"])
        prompting.warn_if_unanswerable(records)
        questions = Questions(prompting.prompts(records), records["output"].to_pylist(), indices)
        table = _rows(records, asker.ask(questions, samples, progress), samples, extras)
        yield _intervened(table, asker, questions, samples, *intervention) if intervention else table


def _intervened(
    table: pa.Table, asker: Asker, questions: Questions, samples: int, intervention: Intervention, rulebook: Rulebook
) -> pa.Table:
    """With the columns of an intervention. Each sample has its own step, and goes on by its own draws."""
    indices = questions.indices.repeat(samples) * samples + np.tile(np.arange(samples), len(questions.indices))

    def go_on(rows: Sequence[int], begun: Sequence[str]) -> list[Reply]:
        prompts = [questions.prompts[row // samples] for row in rows]
        labels = [questions.labels[row // samples] for row in rows]
        return asker.ask(Questions(prompts, labels, indices[list(rows)], begun), 1, no_progress)

    for name, column in intervention.columns(table, indices, rulebook, go_on).items():
        table = table.append_column(name, column)
    return table


def _resized(blocks: Iterable[pa.Table], size: int) -> Iterator[pa.Table]:
    """Blocks of `size` records, since a small one leaves a server's slots idle while its last reply comes."""
    held: list[pa.Table] = []
    for block in blocks:
        rest = pa.concat_tables([*held, block])
        while len(rest) >= size:
            yield rest.slice(0, size)
            rest = rest.slice(size)
        held = [rest] if len(rest) else []
    yield from held


def _rows(block: pa.Table, replies: Sequence[Reply], samples: int, extras: Sequence[str]) -> pa.Table:
    records = columns.take(block, np.arange(len(block)).repeat(samples))
    made = {"prompt": records["input"], "predict": _column(replies, "predict"), "label": records["output"]}
    if samples > 1 or "id" in extras:
        made["id"] = columns.integers(columns.numbers(records["index"]) + 1)
    if samples > 1:
        made["sample"] = columns.integers(np.tile(np.arange(1, samples + 1), len(block)))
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
