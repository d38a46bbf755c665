"""From tables of records to tables of predictions, with any model."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from alchemy_core.errors import AlchemyError, PluginError
from alchemy_core.evaluate.predictions.asker import Asker, Questions
from alchemy_core.evaluate.predictions.interventions import Intervention
from alchemy_core.evaluate.prompts.prompts import Prompting
from alchemy_core.evaluate.scores.inputs.replies import Reply
from alchemy_core.records import Rulebook
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Numbers
from alchemy_core.utils.batches import with_offsets
from alchemy_core.utils.parallel import Progress, no_progress

_PLAIN = Prompting()


def prediction_tables(
    asker: Asker,
    tables: Iterable[pa.Table],
    prompting: Prompting = _PLAIN,
    *,
    indices: Numbers | None = None,
    samples: int = 1,
    extras: Sequence[str] = (),
    intervention: tuple[Intervention, Rulebook] | None = None,
    progress: Progress = no_progress,
) -> Iterator[pa.Table]:
    """Ask about each record, and yield rows of `prompt`, `predict` and `label`.

    `indices` are the places of the records in their data, where they are only a part of it. `extras` adds the column
    `id`, or fields of the replies. Several samples add `id` and `sample`.
    """
    if intervention and not asker.can_continue:
        raise AlchemyError("this back end cannot go on from a changed trace; drop --intervene")

    blocks = _resized(tables, max(1, asker.block // samples))
    for records, first in with_offsets(blocks):
        places = first + np.arange(len(records))
        if indices is not None:
            places = indices[places]

        prompting.warn_if_unanswerable(records)
        questions = Questions(prompting.prompts(records), records["output"].to_pylist(), places)
        replies = _ask(asker, questions, samples, progress)
        table = _rows(records, places, replies, samples, extras)
        if intervention:
            table = _with_intervention(table, asker, questions, samples, *intervention)
        yield table


def _ask(asker: Asker, questions: Questions, samples: int, progress: Progress) -> list[Reply]:
    """Ask, and see that a plugin's replies can be matched with their records."""
    replies = asker.ask(questions, samples, progress)
    wanted = len(questions.prompts) * samples
    is_list_of_replies = isinstance(replies, list) and set(map(type, replies)) == {Reply}
    if not is_list_of_replies or len(replies) != wanted:
        name = type(asker).__name__
        raise PluginError(f"{name}.ask must return a list with a Reply for each sample of each prompt, here {wanted:,}")
    return replies


def _with_intervention(
    table: pa.Table, asker: Asker, questions: Questions, samples: int, intervention: Intervention, rulebook: Rulebook
) -> pa.Table:
    """Add the columns of an intervention. Each sample has its own step, and goes on by its own draws."""
    sample_numbers = np.tile(np.arange(samples), len(questions.indices))
    indices = questions.indices.repeat(samples) * samples + sample_numbers

    def go_on(rows: Sequence[int], begun: Sequence[str]) -> list[Reply]:
        prompts = [questions.prompts[row // samples] for row in rows]
        labels = [questions.labels[row // samples] for row in rows]
        return _ask(asker, Questions(prompts, labels, indices[list(rows)], begun), 1, no_progress)

    added = intervention.columns(table, indices, rulebook, go_on, whole_words=asker.reads_whole_words)
    for name, column in added.items():
        table = table.append_column(name, column)
    return table


def _resized(tables: Iterable[pa.Table], size: int) -> Iterator[pa.Table]:
    """Regroup into blocks of `size` records. A small one leaves a server's slots idle until its last reply comes."""
    left_over: list[pa.Table] = []
    for table in tables:
        rest = pa.concat_tables([*left_over, table])
        while len(rest) >= size:
            yield rest.slice(0, size)
            rest = rest.slice(size)
        left_over = [rest] if len(rest) else []
    yield from left_over


def _rows(
    records: pa.Table, indices: Numbers, replies: Sequence[Reply], samples: int, extras: Sequence[str]
) -> pa.Table:
    """A row for each reply, beside its record."""
    repeated = columns.take(records, np.arange(len(records)).repeat(samples))
    by_name = {"prompt": repeated["input"], "predict": _column(replies, "predict"), "label": repeated["output"]}
    if samples > 1 or "id" in extras:
        by_name["id"] = columns.integers(indices.repeat(samples) + 1)
    if samples > 1:
        by_name["sample"] = columns.integers(np.tile(np.arange(1, samples + 1), len(records)))
    by_name |= {name: _column(replies, name) for name in extras if name != "id"}
    return pa.Table.from_arrays(list(by_name.values()), list(by_name))


def _column(replies: Sequence[Reply], name: str) -> pa.Array:
    """One field of all replies."""
    values = [getattr(reply, name) for reply in replies]
    if name.endswith("_tokens"):
        return pa.array(values, pa.int64())
    if None not in values:
        return columns.strings(values)
    # JSON can spell half a character, which UTF-8 cannot.
    encoded = [None if text is None else text.encode(errors="backslashreplace") for text in values]
    return pa.array(encoded, pa.string())
