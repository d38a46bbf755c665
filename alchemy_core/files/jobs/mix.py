"""Mixing the records of several files, in exact shares."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import numpy as np
import pyarrow as pa

from alchemy_core.errors import AlchemyError
from alchemy_core.files.formats import is_stream
from alchemy_core.files.readers.extra_fields import ExtraFields, join_tables, read_with_extra_fields
from alchemy_core.files.readers.reader import read_tables
from alchemy_core.spec import FIELDS
from alchemy_core.utils.arrays import columns, keyed
from alchemy_core.utils.arrays.shares import apportion
from alchemy_core.utils.batches import with_offsets

_MAX_RECORDS = 20_000_000
_BLOCK_RECORDS = 8192


def mixed_tables(
    inputs: Sequence[Path],
    weights: Sequence[float],
    size: int | None,
    seed: int,
    extra: ExtraFields = ExtraFields.DROPPED,
) -> Iterator[pa.Table]:
    """Distinct lines of each file, shuffled together.

    Without `weights`, a file's weight is its number of records. Without `size`, the mix is as large as they allow.
    """
    _check_arguments(inputs, weights)
    counts = [_count_records(path) for path in inputs]
    quotas = _quotas(inputs, counts, weights, size)
    size = sum(quotas)

    chosen = []
    for number, path in enumerate(inputs):
        key = keyed.key(seed, "mix", number, size)
        for table, offset in with_offsets(read_with_extra_fields(path, extra)):
            ranks = keyed.permuted(offset + np.arange(len(table)), counts[number], key)
            taken = columns.take(table, ranks < quotas[number])
            chosen.append(_cast_fields(taken, pa.large_string()))  # a plain column holds 2 GB at most
    mixed = join_tables(chosen).combine_chunks()

    for start in range(0, size, _BLOCK_RECORDS):
        stop = min(start + _BLOCK_RECORDS, size)
        order = keyed.permuted(np.arange(start, stop), size, keyed.key(seed, "mix", size))
        yield _cast_fields(columns.take(mixed, order), pa.string())


def _check_arguments(inputs: Sequence[Path], weights: Sequence[float]) -> None:
    are_usable = any(weights) and all(0 <= weight < math.inf for weight in weights)
    if weights and (len(weights) != len(inputs) or not are_usable):
        raise AlchemyError(f"--weights needs {len(inputs)} numbers, one for each input: none negative, not all 0")
    for path in inputs:
        if is_stream(path):
            raise AlchemyError(f"{path}: mix reads its inputs twice, so they must be files")


def _count_records(path: Path) -> int:
    return sum(len(table) for table in read_tables(path))


def _quotas(inputs: Sequence[Path], counts: Sequence[int], weights: Sequence[float], size: int | None) -> list[int]:
    """How many records are taken from each file, which has `counts` of them."""
    shares = [Fraction(str(weight)) for weight in weights or counts]
    if size is None:
        size = int(min(count * sum(shares) / share for count, share in zip(counts, shares, strict=True) if share))
    if size > _MAX_RECORDS:
        raise AlchemyError(
            f"{size:,} records are more than the {_MAX_RECORDS:,} that are shuffled in memory; use a spec"
        )

    quotas = apportion(size, shares)
    for path, count, quota in zip(inputs, counts, quotas, strict=True):
        if quota > count:
            raise AlchemyError(f"{path} has {count:,} records, but its share of {size:,} is {quota:,}")
    return quotas


def _cast_fields(table: pa.Table, string_type: pa.DataType) -> pa.Table:
    """Give the standard fields, which come first, this type of string."""
    for index, name in enumerate(FIELDS):
        table = table.set_column(index, name, table[name].cast(string_type))
    return table
