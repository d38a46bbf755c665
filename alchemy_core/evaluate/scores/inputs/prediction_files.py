"""Reading predictions as tables of text: `prompt`, `predict` and `label`, and what else their file says of them.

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
from alchemy_core.evaluate.scores.inputs.replies import Reply, warn_of_unknown
from alchemy_core.evaluate.scores.inputs.row_formats import (
    BadRow,
    FieldNames,
    Prediction,
    RowFormat,
    batch_predictions,
    harness_predictions,
    has_field,
    id_text,
    is_batch_result,
    is_harness_sample,
)
from alchemy_core.files import Portion, RowSchema, in_portions, read_portions
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.parallel import side_by_side
from alchemy_core.utils.wording import quote

_TEXT_COLUMNS = ("prompt", "predict", "label")
_STATUS_COLUMNS = ("finish_reason", "error")
_BLOCK_ROWS = 8192
_BLOCK_BYTES = 2 << 20
_DEFAULT_FIELDS = FieldNames()


def from_lists(
    prompts: Iterable[str | None], predictions: Iterable[str | None], labels: Iterable[str | None]
) -> Iterator[pa.Table]:
    """Tables of a few megabytes each, from lists of one length."""
    lists = []
    for given in (prompts, predictions, labels):
        lists.append([text or "" for text in given])

    row_sizes = sum(np.fromiter(map(len, texts), np.int64) + 1 for texts in lists)
    table_of_row = np.cumsum(row_sizes) // _BLOCK_BYTES
    _, starts = np.unique(table_of_row, return_index=True)
    for start, stop in pairwise([*starts.tolist(), len(table_of_row)]):
        arrays = [columns.strings(texts[start:stop]) for texts in lists]
        yield pa.Table.from_arrays(arrays, _TEXT_COLUMNS)


class PredictionsFile:
    """A file of predictions in any format, which its first row tells. Without `fields.label`, its labels are empty.

    `rows` take the place of the file's, where a plugin has read it.
    """

    def __init__(
        self, path: Path, fields: FieldNames = _DEFAULT_FIELDS, rows: Iterable[Mapping[str, Any]] | None = None
    ) -> None:
        self.path = path
        self._headings = fields.of_texts
        self._warned_of: set[str] = set()
        self._given_portions = None if rows is None else list(in_portions(enumerate(rows, 1)))

        all_portions = self._portions()
        first_portion = next((portion for portion in all_portions if any(portion.rows())), None)
        if first_portion is None:
            raise DataError(f"{path}: there are no predictions")
        self._pipe = None if path.is_file() else chain([first_portion], all_portions)  # it cannot be opened again

        line, row = next(first_portion.valid_rows(path))
        if not isinstance(row, dict):
            raise DataError(f"{path}:{line}: not an object: {quote(row)}")
        self.fields = self._fields_of(row, fields)
        self._format = self._format_of(row)
        self._further_columns = self._further_columns_of(line, row, has_id_field=bool(fields.id))

        may_take_columns = not self._pipe and first_portion.has_columns
        self._plain_shape = self._shape_of_plain_rows() if may_take_columns else None

    def tables(self) -> Iterator[pa.Table]:
        """Read the file. A portion of plain rows is taken as columns, and any other is read row by row."""
        all_portions = self._pipe or self._portions()
        if self._plain_shape is None:
            tables = self._row_by_row(all_portions)
        else:
            read_portion = partial(self._as_columns, self._plain_shape)
            tables = chain.from_iterable(side_by_side(read_portion, all_portions))
        return map(self._apply_finish_reasons, tables)

    def _portions(self) -> Iterator[Portion]:
        if self._given_portions is not None:
            return iter(self._given_portions)
        return read_portions(self.path, self._headings)

    def _fields_of(self, row: Mapping[str, Any], given: FieldNames) -> FieldNames:
        """The fields that are read, given the first row."""
        fields = given.fitted_to(row)
        if fields.predict != given.predict and "output" in row:
            raise AlchemyError(
                f"{self.path}: the field {fields.predict} has the right outputs, as `export trl` writes them, and no "
                "model's; name the field with your model's outputs with --predict-field"
            )
        if is_batch_result(row) and not is_harness_sample(row) and not given.id:
            return replace(fields, id="custom_id")
        return fields

    def _format_of(self, row: Mapping[str, Any]) -> RowFormat:
        """The format of the first row."""
        if is_harness_sample(row):
            return partial(harness_predictions, row.get("filter"))

        fields = self.fields
        is_batch = is_batch_result(row) and fields.predict == "predict" and "predict" not in row
        if fields.label:
            lacks_only_label = has_field(row, fields.predict) and not has_field(row, fields.label)
            if is_batch or lacks_only_label:
                raise DataError(
                    f'{self.path}: has no field "{fields.label}"; give the right outputs with --gold, or --label-field'
                )
        return batch_predictions if is_batch else fields.predictions

    def _further_columns_of(self, line: int, row: Mapping[str, Any], *, has_id_field: bool) -> list[str]:
        """The columns that the tables have beside those of `Prediction`, given the first row."""
        names = []
        if "sample" in row or has_id_field or len(self._predictions(line, row)) > 1:
            names.append("sample")
        if row.keys() >= set(interventions.COLUMNS):
            names += interventions.COLUMNS
            names += [name for name in interventions.FURTHER_COLUMNS if name in row]
        return names

    def _shape_of_plain_rows(self) -> RowSchema | None:
        """The columns to take, if each row is one prediction with its texts in fields of their own."""
        fields = self.fields
        if self._format != fields.predictions or self._further_columns or fields.id:
            return None
        names = (*fields.of_texts, *_STATUS_COLUMNS)
        if len(set(names)) < len(names):
            return None
        optional = (*_STATUS_COLUMNS, "prompt") if fields.prompt == "prompt" else _STATUS_COLUMNS
        return RowSchema(names, (fields.predict,), optional)

    def _as_columns(self, shape: RowSchema, portion: Portion) -> Iterable[pa.Table]:
        block = portion.block(shape)
        if block.faults or not len(block.table):
            return self._row_by_row([portion])
        ours = {self.fields.prompt: "prompt", self.fields.predict: "predict", self.fields.label: "label"}
        return [block.table.rename_columns([ours.get(name, name) for name in shape.names])]

    def _row_by_row(self, some_portions: Iterable[Portion]) -> Iterator[pa.Table]:
        names = [*Prediction._fields, *self._further_columns]
        return _in_tables(self._rows_of_text(some_portions), names)

    def _rows_of_text(self, some_portions: Iterable[Portion]) -> Iterator[Sequence[str]]:
        """Each prediction, followed by the further columns of its row."""
        for portion in some_portions:
            for line, row in portion.valid_rows(self.path):
                predictions = self._predictions(line, row)
                further = [id_text(row.get(name)) for name in self._further_columns]
                for prediction in predictions:
                    yield (*prediction, *further)

    def _predictions(self, line: int, row: Any) -> list[Prediction]:
        if not isinstance(row, dict):
            raise DataError(f"{self.path}:{line}: not an object: {quote(row)}")
        try:
            return list(self._format(row))
        except BadRow as error:
            raise DataError(f"{self.path}:{line}: {error}") from None

    def _apply_finish_reasons(self, table: pa.Table) -> pa.Table:
        """Let `finish_reason` decide which rows have failed and which are cut off, whoever wrote the file."""
        given = table["finish_reason"]
        reasons = pc.unique(given).to_pylist()
        warn_of_unknown(set(reasons), self._warned_of)

        for reason in reasons:
            for name, text in _changes_for(reason).items():
                has_reason = pc.equal(given, columns.scalar(reason))
                column = pc.if_else(has_reason, columns.scalar(text), table[name])
                table = table.set_column(table.column_names.index(name), name, column)
        return table


def _changes_for(finish_reason: str) -> dict[str, str]:
    """What a row with this `finish_reason` gets, by column."""
    reply = Reply("", finish_reason).as_it_ended()
    if reply.error:
        return {"predict": "", "error": reply.error}
    if reply.finish_reason != finish_reason:
        return {"finish_reason": reply.finish_reason or ""}
    return {}


def _in_tables(rows: Iterable[Sequence[str]], names: Sequence[str]) -> Iterator[pa.Table]:
    """Gather rows of texts into tables of a few megabytes at most."""
    block: list[Sequence[str]] = []
    size = 0
    for row in rows:
        block.append(row)
        size += sum(map(len, row))
        if len(block) == _BLOCK_ROWS or size > _BLOCK_BYTES:
            yield table_of_texts(block, names)
            block = []
            size = 0
    if block:
        yield table_of_texts(block, names)


def table_of_texts(rows: Sequence[Sequence[str]], names: Sequence[str]) -> pa.Table:
    arrays = [columns.strings(column) for column in zip(*rows, strict=True)]
    return pa.Table.from_arrays(arrays, list(names))
