"""The gold records, which give their labels to predictions that have none."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeAlias

import pyarrow as pa

from alchemy_core.errors import AlchemyError
from alchemy_core.evaluate.scores.inputs.prediction_files import PredictionsFile
from alchemy_core.evaluate.scores.inputs.row_formats import FieldNames, has_field
from alchemy_core.files import FileSource, RowSchema, Source, read_objects

ReadTables: TypeAlias = Callable[[], Iterator[pa.Table]]
"""Reads some tables anew at each call."""


class GoldRecord(NamedTuple):
    """One gold record."""

    id: str
    prompt: str
    label: str


@dataclass(frozen=True)
class Gold:
    """The right records, with the columns `prompt` and `label`, and `id` where they have ids."""

    tables: ReadTables
    has_ids: bool = False
    were_asked: bool = False
    """Whether these are known to be the records behind the predictions, so that a number is enough to join them."""

    def records(self) -> Iterator[GoldRecord]:
        """The records one by one. Without ids of their own, they have their numbers, from 1."""
        first = 1
        for table in self.tables():
            numbers = range(first, first + len(table))
            ids = table["id"].to_pylist() if self.has_ids else map(str, numbers)
            yield from map(GoldRecord, ids, table["prompt"].to_pylist(), table["label"].to_pylist())
            first += len(table)


def rereadable(tables: ReadTables, path: Path) -> ReadTables:
    """The same tables, kept in memory if they come from a pipe, which can be read only once."""
    if path.is_file():
        return tables
    kept = list(tables())
    return lambda: iter(kept)


def read_gold(source: Source, label_field: str, id_field: str | None) -> Gold:
    """The records of a source. `id_field` is that of the predictions, if they are joined by it."""

    def tables() -> Iterator[pa.Table]:
        for table in source.tables(RowSchema(("input", label_field), optional=("input",))):
            yield table.select(["input", label_field]).rename_columns(["prompt", "label"])

    if not isinstance(source, FileSource):
        return Gold(tables)
    first_file = source.files[0]
    if id_field and first_file.is_file():
        with_ids = _gold_with_ids(source, label_field, id_field)
        if with_ids:
            return with_ids
    return Gold(rereadable(tables, first_file))


def _gold_with_ids(source: FileSource, label_field: str, id_field: str) -> Gold | None:
    """The records of files whose rows have the predictions' id field, or `id`. None if they have neither."""
    with closing(read_objects(source.files[0])) as rows:
        _, first_row = next(rows)
    # The ids of a batch are always our numbers, whatever `id` the records have.
    possible_names = [id_field] if id_field == "custom_id" else [id_field, "id"]
    names = [name for name in possible_names if has_field(first_row, name)]
    if not names:
        return None
    if source.sample:
        raise AlchemyError("a size cannot sample gold records that have their own ids")

    # They are read like predictions, whose fields may be dotted paths and chats.
    prompt_field = "input" if has_field(first_row, "input") else None
    fields = FieldNames(prompt=prompt_field, predict=label_field, label=None, id=names[0])

    def tables() -> Iterator[pa.Table]:
        for path in source.files:
            for table in PredictionsFile(path, fields).tables():
                yield table.select(["prompt", "predict", "id"]).rename_columns(["prompt", "label", "id"])

    return Gold(tables, has_ids=True)
