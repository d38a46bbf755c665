"""Names that other folders still import, on their way to those that replace them."""

import numpy as np

from alchemy_core.errors import AlchemyError
from alchemy_core.files.cards.readme import is_our_card
from alchemy_core.files.readers.blocks import TEXT_FIELDS
from alchemy_core.files.sources.file_records import Records
from alchemy_core.utils.arrays import keyed
from alchemy_core.utils.arrays.indices import MAX_NUMBER
from alchemy_core.utils.arrays.rows import Numbers
from alchemy_core.utils.batches import with_offsets
from alchemy_core.utils.wording import figure

DATES_ADVICE = "write the records as Parquet"
is_ours = is_our_card
numbered = with_offsets


def texts(records: Records, indices: Numbers) -> tuple[list[str], list[str]]:
    table = records.table(indices, TEXT_FIELDS)
    return table["input"].to_pylist(), table["output"].to_pylist()


def sample(records: Records, count: int, *purpose: object) -> Numbers:
    if records.size > MAX_NUMBER:
        raise AlchemyError(f"{records.name} has {figure(records.size)} records; give it a size")
    return keyed.permuted(np.arange(min(count, records.size)), records.size, keyed.key(*purpose))
