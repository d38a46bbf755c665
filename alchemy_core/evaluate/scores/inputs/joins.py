"""Joining predictions with their gold records: by id, by prompt, or by position."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.evaluate.scores.inputs.gold import Gold, GoldRecord, ReadTables, rereadable
from alchemy_core.evaluate.scores.inputs.prediction_files import PredictionsFile, table_of_texts
from alchemy_core.evaluate.scores.results import MOST_NAMED
from alchemy_core.runtime import log
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Mask
from alchemy_core.utils.arrays.tokens import same_tokens
from alchemy_core.utils.wording import plural, quote


@dataclass(frozen=True)
class MissingRecords:
    """The gold records that have no prediction."""

    count: int = 0
    first_ids: Sequence[int | str] = ()


NONE_MISSING = MissingRecords()


class Joined(NamedTuple):
    """Predictions with their gold prompts and labels."""

    tables: Iterator[pa.Table]
    missing: MissingRecords = NONE_MISSING


def join(file: PredictionsFile, gold: Gold, *, by_position: bool = False) -> Joined:
    """Give each prediction the prompt and the label of its gold record.

    Where nothing shows which record a prediction is for, the user must vouch for their order with `by_position`.
    """
    predictions = rereadable(file.tables, file.path)
    if file.fields.id:
        is_checked = gold.has_ids or gold.were_asked or _has_prompt(next(predictions())).any()
        if not (is_checked or by_position):
            log.warning(
                f"{file.path}: joined with the gold records by their numbers alone, which is unchecked; for the "
                "results of `export batch`, give its requests file as --gold"
            )
        return _KeyedJoin(file.path, predictions, gold, by_id=True).joined()

    unchecked, disagreement = _compare_in_order(file.path, predictions(), gold.tables())
    if disagreement and not unchecked:
        return _KeyedJoin(file.path, predictions, gold, by_id=False).joined()
    if disagreement:
        raise DataError(f"{disagreement}; without prompts or --id-field, they can only be matched by position")
    if unchecked and not by_position:
        raise AlchemyError(
            f"{file.path}: no prompt or id ties {plural(unchecked, 'prediction')} to the gold records; name their "
            "field with --prompt-field or --id-field, or add --by-position if the predictions are in the records' order"
        )
    return Joined(_with_gold(table, records) for table, records in _in_step(predictions(), gold.tables()))


def _in_step(predictions: Iterable[pa.Table], gold: Iterator[pa.Table]) -> Iterator[tuple[pa.Table, pa.Table]]:
    """Each table of predictions with as many gold records, or as many as are left. Then any records that remain."""
    waiting = next(gold)
    for table in predictions:
        while len(waiting) < len(table):
            more = next(gold, None)
            if more is None:
                break
            waiting = pa.concat_tables([waiting, more])
        yield table, waiting.slice(0, len(table))
        waiting = waiting.slice(min(len(table), len(waiting)))

    for records in chain([waiting], gold):
        if len(records):
            yield records.slice(0, 0), records


def _compare_in_order(path: Path, predictions: Iterable[pa.Table], gold: Iterator[pa.Table]) -> tuple[int, str | None]:
    """How many pairs lack a prompt to compare, and what speaks against pairing by position."""
    unchecked = 0
    predictions_seen = 0
    records_seen = 0
    for table, records in _in_step(predictions, gold):
        if len(table) == len(records):
            unchecked += _count_unchecked(table, records)
            place = _first_other_prompt(table, records)
            if place is not None:
                asked = quote(table["prompt"][place].as_py())
                wanted = quote(records["prompt"][place].as_py())
                which = f"{path}: prediction {predictions_seen + place + 1:,}"
                return unchecked, f"{which} is for the prompt {asked}, but the gold record in that place has {wanted}"
        elif len(table) and not _has_prompt(table).any():
            unchecked += len(table)
        elif not unchecked:
            return 0, "the counts differ"
        predictions_seen += len(table)
        records_seen += len(records)

    if predictions_seen != records_seen:
        return unchecked, f"{path} has {predictions_seen:,} predictions, but the gold data has {records_seen:,} records"
    return unchecked, None


def _count_unchecked(table: pa.Table, records: pa.Table) -> int:
    """How many pairs have no two prompts to compare."""
    if not _has_prompt(records).any():
        return len(table)
    # Noise may delete a whole prompt, and then both are empty.
    return int((_has_prompt(table) != _has_prompt(records)).sum())


def _first_other_prompt(table: pa.Table, records: pa.Table) -> int | None:
    """The place of the first prediction whose prompt is not that of the record beside it."""
    differs = _has_prompt(table) & _has_prompt(records) & ~same_tokens(table["prompt"], records["prompt"])
    for place in np.flatnonzero(differs).tolist():
        if not _ends_with(table["prompt"][place].as_py(), records["prompt"][place].as_py()):
            return int(place)
    return None


class _KeyedJoin:
    """A join by id or by prompt. It keeps only the gold records that are asked for, and reads the predictions again."""

    def __init__(self, path: Path, predictions: ReadTables, gold: Gold, *, by_id: bool) -> None:
        self._path = path
        self._predictions = predictions
        self._gold = gold
        self._by_id = by_id
        self._gold_count = 0
        self._by_key: dict[Hashable, list[GoldRecord]] = defaultdict(list)
        self._by_key_and_id: dict[tuple[Hashable, str], GoldRecord] = {}
        self._keep_asked_records()

    def joined(self) -> Joined:
        uses: Counter[str] = Counter()
        for _, records in self._matched():
            uses.update(record.id for record in records)

        has_samples = max(uses.values()) > 1
        tables = (_with_records(table, records, has_samples) for table, records in self._matched())
        return Joined(tables, self._missing(uses))

    def _keys_of(self, table: pa.Table) -> list[Sequence[Hashable]]:
        """For each prediction, the keys that its record may have, the likeliest first."""
        if self._by_id:
            return [[identifier] for identifier in table["id"].to_pylist()]
        return [_ending_hashes(prompt)[::-1] for prompt in table["prompt"].to_pylist()]

    def _keep_asked_records(self) -> None:
        asked: set[Hashable] = set()
        for table in self._predictions():
            asked.update(*self._keys_of(table))

        for record in self._gold.records():
            self._gold_count += 1
            key = record.id if self._by_id else _prompt_hash(record.prompt)
            if key not in asked:
                continue
            if self._by_id and key in self._by_key:
                raise DataError(f"two gold records have the id {quote(key)}")
            self._by_key[key].append(record)
            self._by_key_and_id[key, record.id] = record

    def _matched(self) -> Iterator[tuple[pa.Table, list[GoldRecord]]]:
        """Each table of predictions, with the record of each row."""
        turns: Counter[Hashable] = Counter()
        for table in self._predictions():
            ids = table["id"].to_pylist() if "sample" in table.column_names else [""] * len(table)
            records = []
            for place, keys in enumerate(self._keys_of(table)):
                key = next((key for key in keys if key in self._by_key), None)
                if key is None:
                    raise self._no_record_error(table, place)

                # Where gold records share a prompt, their predictions take turns, unless an id tells them apart.
                sharing = self._by_key[key]
                in_turn = sharing[turns[key] % len(sharing)]
                records.append(self._by_key_and_id.get((key, ids[place]), in_turn))
                turns[key] += 1

            if self._by_id:
                self._check_prompts(table, records)
            yield table, records

    def _check_prompts(self, table: pa.Table, records: list[GoldRecord]) -> None:
        for prompt, record in zip(table["prompt"].to_pylist(), records, strict=True):
            if prompt and record.prompt and not _ends_with(prompt, record.prompt):
                raise DataError(
                    f"{self._path}: the prediction with the id {record.id} is for the prompt {quote(prompt)}, "
                    f"but that gold record has {quote(record.prompt)}"
                )

    def _no_record_error(self, table: pa.Table, place: int) -> DataError:
        if not self._by_id:
            return DataError(f"{self._path}: no gold record has the prompt {quote(table['prompt'][place].as_py())}")
        hint = "" if self._gold.has_ids else f"; their ids are their numbers, from 1 to {self._gold_count}"
        return DataError(f"{self._path}: no gold record has the id {quote(table['id'][place].as_py())}{hint}")

    def _missing(self, uses: Counter[str]) -> MissingRecords:
        count = self._gold_count - len(uses)
        unused = (record.id for record in self._gold.records() if record.id not in uses)
        first_ids = list(islice(unused, min(count, MOST_NAMED)))
        return MissingRecords(count, first_ids if self._gold.has_ids else list(map(int, first_ids)))


def _has_prompt(table: pa.Table) -> Mask:
    return ~columns.is_empty(table["prompt"])


def _ends_with(prompt: str, record_prompt: str) -> bool:
    """Whether the last lines of a prompt are those of a record. Rules or examples may stand before them."""
    return _prompt_hash(record_prompt) in _ending_hashes(prompt)


def _ending_hashes(prompt: str) -> list[int]:
    """A hash of the last line, of the last two, and so on. White space does not count."""
    hashes = []
    so_far = 0
    for line in reversed(prompt.splitlines()):
        if words := line.split():
            so_far = hash((so_far, *words))
            hashes.append(so_far)
    return hashes or [0]


def _prompt_hash(prompt: str) -> int:
    return _ending_hashes(prompt)[-1]


def _with_gold(table: pa.Table, records: pa.Table) -> pa.Table:
    """Predictions with the labels of these records, and with their prompts if all have one."""
    prompts = records["prompt"] if _has_prompt(records).all() else table["prompt"]
    return _with_columns(table, prompt=prompts, label=records["label"])


def _with_records(table: pa.Table, records: list[GoldRecord], has_samples: bool) -> pa.Table:
    gold = table_of_texts(records, GoldRecord._fields)
    table = _with_gold(_with_columns(table, id=gold["id"]), gold)
    if has_samples:
        table = _with_columns(table, sample=columns.strings([""] * len(table)))
    return table


def _with_columns(table: pa.Table, **changes: pa.Array | pa.ChunkedArray) -> pa.Table:
    """A table with these columns added or replaced."""
    merged = dict(zip(table.column_names, table.columns, strict=True)) | changes
    return pa.Table.from_arrays(list(merged.values()), list(merged))
