"""Predictions in each form that is read, as tables of prompt, predict and label."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.api.templates import ANSWER
from alchemy_core.arrays import columns
from alchemy_core.arrays.tokens import same_tokens
from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.files.read import Shape, read_objects, read_tables
from alchemy_core.runtime import log
from alchemy_core.wording import plural, quote

COLUMNS = ("prompt", "predict", "label")
_BLOCK = 8192


def from_rows(rows: Iterable[tuple[str, str | None, str]]) -> Iterator[pa.Table]:
    rows = iter(rows)
    while block := list(islice(rows, _BLOCK)):
        texts = [columns.strings(text or "" for text in column) for column in zip(*block, strict=True)]
        yield pa.Table.from_arrays(texts, COLUMNS)


def shape_of(*names: str, nullable: tuple[str, ...] = (), optional: tuple[str, ...] = ()) -> Shape:
    if len(set(names)) < len(names):
        raise AlchemyError(f"the fields must differ, but they are {', '.join(names)}")
    return Shape(names, nullable, optional)


def _predictions_shape(prompt: str, predict: str, *label: str) -> Shape:
    """Prompts may be absent, unless their field was named."""
    return shape_of(prompt, predict, *label, nullable=(predict,), optional=(prompt,) if prompt == "prompt" else ())


def without_traces(table: pa.Table) -> pa.Table:
    """Against a bare answer as its label, a right output with a trace would count as wrong."""
    predicted, wanted = (columns.mask(pc.match_substring(table[name], ANSWER)) for name in ("predict", "label"))
    if (predicted & ~wanted).any():
        raise DataError(f"the predictions hold {ANSWER}, so take whole outputs as labels; answers are scored too")
    return table


def from_file(path: Path, prompt: str, predict: str, label: str) -> Iterator[pa.Table]:
    """A file that has its own labels: the original's format, or the samples that lm-evaluation-harness logs."""
    if path.is_file():  # a pipe can be read only once
        with closing(read_objects(path)) as objects:
            _, first = next(objects)
        if isinstance(first, dict) and {"doc", "resps"} <= first.keys():
            return from_rows(_harness_rows(path))
        if isinstance(first, dict) and predict in first and label not in first:
            raise DataError(f'{path}: has no field "{label}"; give the right outputs with --gold, or --label-field')
    shape = _predictions_shape(prompt, predict, label)
    return (table.rename_columns(COLUMNS) for table in read_tables(path, shape))


def _harness_rows(path: Path) -> Iterator[tuple[str, str | None, str]]:
    for line, sample in read_objects(path):
        try:
            row = sample["doc"]["input"], sample["resps"][0][0] or "", sample["doc"]["output"]
        except (LookupError, TypeError):
            row = (None, None, None)
        if not all(isinstance(text, str) for text in row):
            raise DataError(f"{path}:{line}: not a sample of a task from `alchemy export lm-eval`")
        yield row


def beside_gold(path: Path, prompt: str, predict: str, gold: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Pair predictions with gold prompts and labels by position."""
    tables = read_tables(path, _predictions_shape(prompt, predict))
    waiting: list[pa.Table] = []
    done = checked = 0
    for table in tables:
        while sum(map(len, waiting)) < len(table) and (more := next(gold, None)) is not None:
            waiting.append(more)
        if (available := sum(map(len, waiting))) < len(table):
            raise _unequal(path, done + len(table) + sum(map(len, tables)), done + available)
        joined = pa.concat_tables(waiting)
        (prompts, labels), waiting = joined.slice(0, len(table)).columns, [joined.slice(len(table))]
        given = [columns.numbers(pc.binary_length(own)) > 0 for own in (table[prompt], prompts)]
        if len(differ := np.flatnonzero(given[0] & given[1] & ~same_tokens(table[prompt], prompts))):
            ours, theirs = (quote(own[int(differ[0])].as_py()) for own in (table[prompt], prompts))
            raise DataError(
                f"{path}: prediction {done + differ[0] + 1:,} is for the prompt {ours}, but the gold record in "
                f"that place has {theirs}; they are matched by position"
            )
        yield pa.Table.from_arrays([prompts if given[1].all() else table[prompt], table[predict], labels], COLUMNS)
        done += len(table)
        checked += int((given[0] & given[1]).sum())
    if left := sum(map(len, waiting)) + sum(map(len, gold)):
        raise _unequal(path, done, done + left)
    if checked < done:
        log.warning(
            f"{path}: the order of {plural(done - checked, 'prediction')} is unchecked, for want of prompts to "
            "compare; if the file has them, name their field with --prompt-field"
        )


def _unequal(path: Path, predictions: int, gold: int) -> DataError:
    return DataError(f"{path} has {predictions:,} predictions, but the gold data has {gold:,} records")
