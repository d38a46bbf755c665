"""Joining predictions with their gold records: by id, by prompt, or by position."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.evaluate.scores.inputs.prediction_files import PredictionsFile
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Mask
from alchemy_core.utils.arrays.tokens import same_tokens
from alchemy_core.utils.runtime import log
from alchemy_core.utils.wording import plural, quote

Tables: TypeAlias = Callable[[], Iterator[pa.Table]]
"""Reads some tables anew at each call."""

MOST_NAMED = 1000


@dataclass(frozen=True)
class Gold:
    """The right records, with the columns prompt and label, and `id` where they have ids."""

    tables: Tables
    has_ids: bool = False
    were_asked: bool = False
    """Whether these are known to be the records behind the predictions, so that a number is enough to join them."""


@dataclass(frozen=True)
class Joined:
    """Predictions with their gold prompts and labels, and the gold records that have no prediction."""

    tables: Iterator[pa.Table]
    missing: int = 0
    missing_records: list[int | str] = field(default_factory=list)


class _Record(NamedTuple):
    id: str
    prompt: str
    label: str


def rereadable(tables: Tables, path: Path) -> Tables:
    """A pipe can be read only once, so it is kept."""
    return tables if path.is_file() else list(tables()).__iter__


def join(file: PredictionsFile, gold: Gold, *, by_position: bool = False) -> Joined:
    """Where nothing shows which record a prediction is for, the user must vouch for their order with `by_position`."""
    predictions = rereadable(file.tables, file.path)
    if file.fields.id:
        is_checked = gold.has_ids or gold.were_asked or _is_given(next(predictions())["prompt"]).any()
        if not (is_checked or by_position):
            log.warning(
                f"{file.path}: joined with the gold records by their numbers alone, which is unchecked; for the "
                "results of `export batch`, give its requests file as --gold"
            )
        return _by_keys(file, predictions, gold, by_id=True)
    unchecked, disagreement = _compare_in_order(file.path, predictions(), gold.tables())
    if disagreement and not unchecked:
        return _by_keys(file, predictions, gold, by_id=False)
    if disagreement:
        raise DataError(f"{disagreement}; without prompts or --id-field, they can only be matched by position")
    if unchecked and not by_position:
        raise AlchemyError(
            f"{file.path}: no prompt or id ties {plural(unchecked, 'prediction')} to the gold records; name their "
            "field with --prompt-field or --id-field, or add --by-position if the predictions are in the records' order"
        )
    return Joined(_with_gold(*pair) for pair in _side_by_side(predictions(), gold.tables()))


def _side_by_side(predictions: Iterable[pa.Table], gold: Iterator[pa.Table]) -> Iterator[tuple[pa.Table, pa.Table]]:
    """Each block of predictions with as many gold records, or with as many as are left. Then any that remain."""
    waiting = next(gold)
    for table in predictions:
        while len(waiting) < len(table) and (more := next(gold, None)) is not None:
            waiting = pa.concat_tables([waiting, more])
        yield table, waiting.slice(0, len(table))
        waiting = waiting.slice(min(len(table), len(waiting)))
    yield from ((rest.slice(0, 0), rest) for rest in chain([waiting], gold) if len(rest))


def _is_given(texts: pa.ChunkedArray) -> Mask:
    return ~columns.is_empty(texts)


def _compare_in_order(path: Path, predictions: Iterable[pa.Table], gold: Iterator[pa.Table]) -> tuple[int, str | None]:
    """How many pairs lack a prompt to compare, and what speaks against pairing by position."""
    predicted = recorded = unchecked = 0
    for table, records in _side_by_side(predictions, gold):
        if len(table) == len(records):
            ours = table["prompt"]
            theirs = records["prompt"]
            # Noise may delete a whole prompt, and then both are empty.
            unchecked += int((_is_given(ours) != _is_given(theirs)).sum()) if _is_given(theirs).any() else len(table)
            differing = np.flatnonzero(_is_given(ours) & _is_given(theirs) & ~same_tokens(ours, theirs))
            for place in differing.tolist():
                asked = ours[place].as_py()
                wanted = theirs[place].as_py()
                if _key(wanted) not in _endings(asked):
                    return unchecked, (
                        f"{path}: prediction {predicted + place + 1:,} is for the prompt {quote(asked)}, "
                        f"but the gold record in that place has {quote(wanted)}"
                    )
        elif len(table) and not _is_given(table["prompt"]).any():
            unchecked += len(table)
        elif not unchecked:
            return 0, "the counts differ"
        predicted = predicted + len(table)
        recorded = recorded + len(records)
    if predicted != recorded:
        return unchecked, f"{path} has {predicted:,} predictions, but the gold data has {recorded:,} records"
    return unchecked, None


def _with_gold(table: pa.Table, records: pa.Table) -> pa.Table:
    prompts = records["prompt"] if _is_given(records["prompt"]).all() else table["prompt"]
    return _replaced(table, prompt=prompts, label=records["label"])


def _replaced(table: pa.Table, **changes: pa.Array | pa.ChunkedArray) -> pa.Table:
    merged = dict(zip(table.column_names, table.columns, strict=True)) | changes
    return pa.Table.from_arrays(list(merged.values()), list(merged))


def _endings(prompt: str) -> list[int]:
    """A hash of the last line, of the last two, and so on: a record's input may follow rules or examples."""
    hashes = [0]
    for line in reversed(prompt.splitlines()):
        if words := line.split():
            hashes.append(hash((hashes[-1], *words)))
    return hashes[1:] or hashes


def _key(prompt: str) -> int:
    return _endings(prompt)[-1]


def _by_keys(file: PredictionsFile, predictions: Tables, gold: Gold, *, by_id: bool) -> Joined:
    """Keeps only the gold records that are asked for, and reads the predictions again to hand them out."""

    def keys_of(table: pa.Table) -> list[Sequence[Hashable]]:
        if by_id:
            return [[identifier] for identifier in table["id"].to_pylist()]
        return [_endings(prompt)[::-1] for prompt in table["prompt"].to_pylist()]

    asked = {key for table in predictions() for keys in keys_of(table) for key in keys}
    found: dict[Hashable, list[_Record]] = defaultdict(list)
    by_key_and_id: dict[tuple[Hashable, str], _Record] = {}
    count = 0
    for record in _records(gold):
        count += 1
        if (key := record.id if by_id else _key(record.prompt)) in asked:
            found[key].append(record)
            by_key_and_id[key, record.id] = record
            if by_id and len(found[key]) > 1:
                raise DataError(f"two gold records have the id {quote(key)}")

    def matched() -> Iterator[tuple[pa.Table, list[_Record]]]:
        turns: Counter[Hashable] = Counter()
        for table in predictions():
            records = []
            ids = table["id"].to_pylist() if "sample" in table.column_names else [""] * len(table)
            for place, keys in enumerate(keys_of(table)):
                if (key := next((key for key in keys if key in found), None)) is None:
                    raise _unmatched(file.path, table.slice(place, 1), gold, count, by_id)
                # Where gold records share a prompt, their predictions take turns, unless an id tells them apart.
                records.append(by_key_and_id.get((key, ids[place])) or found[key][turns[key] % len(found[key])])
                turns[key] += 1
            if by_id:
                _check_prompts(file.path, table, records)
            yield table, records

    uses = Counter(record.id for _, records in matched() for record in records)
    missing = (record.id for record in _records(gold) if record.id not in uses)
    named = [name if gold.has_ids else int(name) for name in islice(missing, min(count - len(uses), MOST_NAMED))]
    has_samples = max(uses.values()) > 1
    tables = (_with_records(table, records, has_samples) for table, records in matched())
    return Joined(tables, count - len(uses), named)


def _records(gold: Gold) -> Iterator[_Record]:
    """Without ids of their own, records have their numbers, from 1."""
    first = 1
    for table in gold.tables():
        ids = table["id"].to_pylist() if gold.has_ids else map(str, range(first, first + len(table)))
        yield from map(_Record, ids, table["prompt"].to_pylist(), table["label"].to_pylist())
        first += len(table)


def _with_records(table: pa.Table, records: list[_Record], has_samples: bool) -> pa.Table:
    ids, prompts, labels = (columns.strings(column) for column in zip(*records, strict=True))
    table = _with_gold(_replaced(table, id=ids), pa.Table.from_arrays([prompts, labels], ["prompt", "label"]))
    return _replaced(table, sample=columns.strings([""] * len(table))) if has_samples else table


def _check_prompts(path: Path, table: pa.Table, records: list[_Record]) -> None:
    for prompt, record in zip(table["prompt"].to_pylist(), records, strict=True):
        if prompt and record.prompt and _key(record.prompt) not in _endings(prompt):
            raise DataError(
                f"{path}: the prediction with the id {record.id} is for the prompt {quote(prompt)}, "
                f"but that gold record has {quote(record.prompt)}"
            )


def _unmatched(path: Path, row: pa.Table, gold: Gold, count: int, by_id: bool) -> DataError:
    if not by_id:
        return DataError(f"{path}: no gold record has the prompt {quote(row['prompt'][0].as_py())}")
    known = "" if gold.has_ids else f"; their ids are their numbers, from 1 to {count}"
    return DataError(f"{path}: no gold record has the id {quote(row['id'][0].as_py())}{known}")
