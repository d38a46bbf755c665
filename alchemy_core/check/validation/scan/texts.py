"""Comparisons and hashes of columns of text."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.spec import FIELDS
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rows import Mask
from alchemy_core.utils.arrays.tokens import tokenize


def same_texts(first: pa.Array | pa.ChunkedArray, second: pa.Array | pa.ChunkedArray) -> Mask:
    """Which rows of two columns are the same."""
    first = columns.whole(first)
    second = columns.whole(second)
    if first.equals(second):
        return np.ones(len(first), bool)
    return columns.mask(pc.equal(first, second))


def has_foreign_tokens(texts: pa.ChunkedArray, allowed: Iterable[str], *, may_be_empty: bool = False) -> Mask:
    """Which texts are not one or more of the allowed tokens."""
    tokens = tokenize(texts)
    is_foreign: Mask = tokens.tally(~tokens.flags(allowed)) > 0
    if not may_be_empty:
        is_foreign |= tokens.counts == 0
    return is_foreign


def hash_rows(table: pa.Table, fields: Sequence[str] = FIELDS) -> Hashes:
    """A hash of these fields of each row. It holds only within this process."""
    texts = [table[name] for name in fields]
    joined = pc.binary_join_element_wise(*texts, columns.scalar("\0"))
    hashes = map(hash, joined.cast(pa.binary()).to_pylist())
    return np.fromiter(hashes, np.int64, len(table)).view(np.uint64)
