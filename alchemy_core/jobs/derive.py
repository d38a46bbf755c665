"""New record files from existing ones: with noise, or mixed."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import numpy as np
import pyarrow as pa

from alchemy_core import parallel
from alchemy_core.api.templates import UNKNOWN
from alchemy_core.arrays import columns, keyed, rows
from alchemy_core.arrays.tokens import alike, tokenize, windows
from alchemy_core.arrays.vocabulary import Vocabulary
from alchemy_core.data.shares import apportion
from alchemy_core.errors import AlchemyError
from alchemy_core.files.read import RECORDS, numbered, read_tables
from alchemy_core.notations.noise import PROMPT_FIELDS, add_noise
from alchemy_core.spec.model import Noise

MAX_MIXED = 20_000_000
_BLOCK = 8192


def noisy_tables(inputs: Sequence[Path], noise: Noise, seed: int) -> Iterator[pa.Table]:
    """The records of these files, one after the other, with noise on their prompts."""
    if not 0 <= noise.p <= 1:
        raise AlchemyError(f"--p must be from 0 to 1, found {noise.p}")
    key = keyed.key(seed, "noise", None)
    tables = numbered(table for path in inputs for table in read_tables(path))
    with parallel.threads(1) as pool:
        yield from parallel.in_order(pool, lambda item: _with_noise(*item, noise, key), tables, 2)


def _with_noise(table: pa.Table, first: int, noise: Noise, key: int) -> pa.Table:
    tokens = {name: tokenize(table[name]) for name in PROMPT_FIELDS}
    vocabulary = Vocabulary(dict.fromkeys([*(word for own in tokens.values() for word in own.words), UNKNOWN]))
    numbers = {name: vocabulary.lookup(own.words).take(own.codes) for name, own in tokens.items()}
    groups = []
    for places in alike(np.sum([own.counts for own in tokens.values()], axis=0)):
        prompt = {name: windows(numbers[name], own.offsets[places], own.counts[places]) for name, own in tokens.items()}
        fields = add_noise(prompt, noise, keyed.streams(key, first + places), vocabulary)
        groups.append((rows.ALL if len(places) == len(table) else places, fields))
    noisy = columns.to_table(len(table), groups, ("input", *PROMPT_FIELDS))
    return pa.Table.from_arrays(
        [(noisy if n in noisy.column_names else table)[n] for n in RECORDS.names], RECORDS.names
    )


def mixed_tables(inputs: Sequence[Path], weights: Sequence[float], size: int | None, seed: int) -> Iterator[pa.Table]:
    """Distinct lines of each file, in exact shares, shuffled together."""
    if weights and (len(weights) != len(inputs) or not all(0 <= w < np.inf for w in weights) or not any(weights)):
        raise AlchemyError(f"--weights needs {len(inputs)} numbers, one for each input: none negative, not all 0")
    counts = [sum(map(len, read_tables(path))) for path in inputs]
    shares = [Fraction(str(weight)) for weight in weights or counts]
    if size is None:
        size = int(min(count * sum(shares) / share for count, share in zip(counts, shares, strict=True) if share))
    if size > MAX_MIXED:
        raise AlchemyError(f"{size:,} records are more than the {MAX_MIXED:,} that are shuffled in memory; use a spec")
    quotas = apportion(size, shares)
    for path, count, quota in zip(inputs, counts, quotas, strict=True):
        if quota > count:
            raise AlchemyError(f"{path} has {count:,} records, but its share of {size:,} is {quota:,}")
    roomy = pa.schema([(name, pa.large_string()) for name in RECORDS.names])
    chosen = []
    for number, (path, count, quota) in enumerate(zip(inputs, counts, quotas, strict=True)):
        for table, first in numbered(read_tables(path)):
            ranks = keyed.permuted(first + np.arange(len(table)), count, keyed.key(seed, "mix", number, size))
            chosen.append(columns.take(table, ranks < quota).cast(roomy))
    mixed = pa.concat_tables(chosen).combine_chunks()
    for start in range(0, size, _BLOCK):
        order = keyed.permuted(np.arange(start, min(start + _BLOCK, size)), size, keyed.key(seed, "mix", size))
        yield columns.take(mixed, order).cast(RECORDS.schema)
