"""Predictions as tables of text: prompt, predict and label, and what else their file says of them.

The other columns are `finish_reason`, `error`, `id`, `sample` (present only where a record may have several rows), and
those of an intervention.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.evaluate.scores import interventions
from alchemy_core.evaluate.scores.inputs import row_formats as forms
from alchemy_core.evaluate.scores.inputs.inspect_logs import is_log, log_rows
from alchemy_core.evaluate.scores.inputs.replies import Reply, warn_of_unknown
from alchemy_core.evaluate.scores.inputs.row_formats import BadRow, Fields, Form, Prediction
from alchemy_core.files import CHUNK_BYTES, ParsedRows, Portion, Shape, in_portions, portions, sound_rows
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.parallel import side_by_side
from alchemy_core.utils.wording import quote

COLUMNS = ("prompt", "predict", "label")
_STATUS = ("finish_reason", "error")
_BLOCK_ROWS = 8192
_DEFAULT_FIELDS = Fields()


def from_lists(
    prompts: Iterable[str | None], predictions: Iterable[str | None], labels: Iterable[str | None]
) -> Iterator[pa.Table]:
    """Blocks of a few megabytes, from lists of one length."""
    lists = [[text or "" for text in texts] for texts in (prompts, predictions, labels)]
    sizes = sum(np.fromiter(map(len, texts), np.int64) + 1 for texts in lists)
    blocks = np.cumsum(sizes) // CHUNK_BYTES
    for start, stop in pairwise([*np.unique(blocks, return_index=True)[1].tolist(), len(blocks)]):
        yield pa.Table.from_arrays([columns.strings(texts[start:stop]) for texts in lists], COLUMNS)


def _from_rows(rows: Iterable[Sequence[str]], names: Sequence[str]) -> Iterator[pa.Table]:
    block: list[Sequence[str]] = []
    size = 0
    for row in rows:
        block.append(row)
        size += sum(map(len, row))
        if len(block) == _BLOCK_ROWS or size > CHUNK_BYTES:
            yield _table(block, names)
            block = []
            size = 0
    if block:
        yield _table(block, names)


def _table(rows: Sequence[Sequence[str]], names: Sequence[str]) -> pa.Table:
    return pa.Table.from_arrays([columns.strings(column) for column in zip(*rows, strict=True)], list(names))


class PredictionsFile:
    """A file in any form, which its first row tells. Without `fields.label`, its labels are empty."""

    def __init__(self, path: Path, fields: Fields = _DEFAULT_FIELDS) -> None:
        self.path = path
        self._headings = fields.names
        self._warned: set[str] = set()
        self._log = list(in_portions(log_rows(path))) if is_log(path) else None
        opened = self._portions()
        first = next((portion for portion in opened if any(portion.rows())), None)
        if first is None:
            raise DataError(f"{path}: there are no predictions")
        self._pipe = None if path.is_file() else chain([first], opened)  # which cannot be opened again
        line, row = next(sound_rows(path, first))
        if not isinstance(row, dict):
            raise DataError(f"{path}:{line}: not an object: {quote(row)}")
        self.fields = fields.fitted_to(row)
        if self.fields.predict != fields.predict and "output" in row:
            raise AlchemyError(
                f"{path}: the field {self.fields.predict} has the right outputs, as `export trl` writes them, and no "
                "model's; name the field with your model's outputs with --predict-field"
            )
        self._form = self._form_of(row, fields)
        self._carried = ["sample"] if "sample" in row else []
        if row.keys() >= set(interventions.COLUMNS):
            self._carried += interventions.COLUMNS
        has_samples = fields.id or len(list(self._predictions(line, row))) > 1
        if has_samples and "sample" not in self._carried:
            self._carried.append("sample")
        self._plain_shape = None if self._pipe or isinstance(first, ParsedRows) else self._shape_of_plain_rows()

    def _portions(self) -> Iterator[Portion]:
        return portions(self.path, self._headings) if self._log is None else iter(self._log)

    def _form_of(self, row: Mapping[str, Any], given: Fields) -> Form:
        if forms.is_harness_sample(row):
            return forms.harness_form(row)
        if forms.is_batch_result(row) and not given.id:
            self.fields = replace(self.fields, id="custom_id")
        is_batch = forms.is_batch_result(row) and self.fields.predict == "predict" and "predict" not in row
        label = self.fields.label
        if label and (is_batch or (forms.has_field(row, self.fields.predict) and not forms.has_field(row, label))):
            raise DataError(
                f'{self.path}: has no field "{label}"; give the right outputs with --gold, or --label-field'
            )
        return forms.batch_predictions if is_batch else self.fields.predictions

    def _shape_of_plain_rows(self) -> Shape | None:
        """Where each row is one prediction with its texts in fields of their own, whole columns can be taken."""
        fields = self.fields
        wanted = (*self.fields.names, *_STATUS)
        if self._form != fields.predictions or self._carried or fields.id or len(set(wanted)) < len(wanted):
            return None
        return Shape(wanted, (fields.predict,), (*_STATUS, "prompt") if fields.prompt == "prompt" else _STATUS)

    def tables(self) -> Iterator[pa.Table]:
        """A portion of plain rows is taken as columns, and any other is read row by row."""
        found = self._pipe or self._portions()
        if self._plain_shape is None:
            return map(self._as_they_ended, self._row_by_row(found))
        tables = chain.from_iterable(side_by_side(partial(self._as_columns, self._plain_shape), found))
        return map(self._as_they_ended, tables)

    def _as_they_ended(self, table: pa.Table) -> pa.Table:
        """Whoever wrote the file, its `finish_reason` decides which rows have failed and which are cut off."""
        given = table["finish_reason"]
        reasons = pc.unique(given).to_pylist()
        warn_of_unknown(set(reasons), self._warned)
        for reason in reasons:
            ended = Reply("", reason).as_it_ended()
            changes = {"predict": "", "error": ended.error} if ended.error else {"finish_reason": ended.finish_reason}
            for name, text in changes.items() if ended != Reply("", reason) else ():
                column = pc.if_else(pc.equal(given, columns.scalar(reason)), columns.scalar(text or ""), table[name])
                table = table.set_column(table.column_names.index(name), name, column)
        return table

    def _as_columns(self, shape: Shape, portion: Portion) -> Iterable[pa.Table]:
        block = portion.block(shape)
        if block.faults or not len(block.table):
            return self._row_by_row([portion])
        names = {self.fields.prompt: "prompt", self.fields.predict: "predict", self.fields.label: "label"}
        return [block.table.rename_columns([names.get(name, name) for name in shape.names])]

    def _row_by_row(self, found: Iterable[Portion]) -> Iterator[pa.Table]:
        rows = (
            (*prediction, *(forms.id_text(row.get(name)) for name in self._carried))
            for portion in found
            for line, row in sound_rows(self.path, portion)
            for prediction in self._predictions(line, row)
        )
        return _from_rows(rows, [*Prediction._fields, *self._carried])

    def _predictions(self, line: int, row: Any) -> list[Prediction]:
        try:
            if not isinstance(row, dict):
                raise BadRow(f"not an object: {quote(row)}")
            return list(self._form(row))
        except BadRow as error:
            raise DataError(f"{self.path}:{line}: {error}") from None
