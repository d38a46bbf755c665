"""Names that other folders still import, on their way to those that replace them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from alchemy_core.errors import AlchemyError
from alchemy_core.files.cards.readme import is_our_card
from alchemy_core.files.jobs.mix import mixed_tables
from alchemy_core.files.jobs.noise import noisy_tables
from alchemy_core.files.readers import extra_fields
from alchemy_core.files.readers.blocks import TEXT_FIELDS, NumberedRow, Portion
from alchemy_core.files.sources.file_records import Records
from alchemy_core.records import MAX_NUMBER
from alchemy_core.spec import Noise
from alchemy_core.utils.arrays import keyed
from alchemy_core.utils.arrays.json_lines import table_as_json_lines
from alchemy_core.utils.arrays.rows import Numbers
from alchemy_core.utils.batches import with_offsets
from alchemy_core.utils.wording import figure

DATES_ADVICE = "write the records as Parquet"
is_ours = is_our_card
json_lines = table_as_json_lines
numbered = with_offsets


def sound_rows(path: Path, portion: Portion) -> Iterator[NumberedRow]:
    return portion.valid_rows(path)


def made_again(inputs: Sequence[Path], made_from: Mapping[str, Any]) -> Iterator[pa.Table]:
    if made_from["command"] == "noise":
        return noisy_tables(inputs, Noise(made_from["mode"], made_from["p"], made_from["domain"]), made_from["seed"])
    return mixed_tables(inputs, made_from["weights"] or (), made_from["size"], made_from["seed"])


def texts(records: Records, indices: Numbers) -> tuple[list[str], list[str]]:
    table = records.table(indices, TEXT_FIELDS)
    return table["input"].to_pylist(), table["output"].to_pylist()


def sample(records: Records, count: int, *purpose: object) -> Numbers:
    if records.size > MAX_NUMBER:
        raise AlchemyError(f"{records.name} has {figure(records.size)} records; give it a size")
    return keyed.permuted(np.arange(min(count, records.size)), records.size, keyed.key(*purpose))


def symbols_of(all_records: Iterable[Records]) -> list[str]:
    return sorted({symbol for records in all_records for symbol in records.symbols})


def read_records(path: Path, keeping: str) -> Iterator[pa.Table]:
    return extra_fields.read_with_extra_fields(path, extra_fields.ExtraFields.AS_JSON)
