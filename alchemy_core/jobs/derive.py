"""New record files from existing ones: with noise, or mixed."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core import parallel
from alchemy_core.api.templates import UNKNOWN
from alchemy_core.arrays import columns, keyed, rows
from alchemy_core.arrays.keyed import Hashes
from alchemy_core.arrays.shares import apportion
from alchemy_core.arrays.tokens import alike, same_tokens, tokenize, windows
from alchemy_core.arrays.vocabulary import Vocabulary
from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.files.read import numbered, read_tables, sound_blocks
from alchemy_core.files.shapes import RECORDS
from alchemy_core.files.write import STDIN
from alchemy_core.notations.noise import PROMPT_FIELDS, add_noise
from alchemy_core.runtime import log
from alchemy_core.spec.model import Noise
from alchemy_core.wording import listing, quote

MAX_MIXED = 20_000_000
_BLOCK = 8192
_NOISE_THREADS = 2


def noisy_tables(inputs: Sequence[Path], noise: Noise, seed: int) -> Iterator[pa.Table]:
    """The records of these files, one after the other, with noise on their prompts."""
    if not 0 <= noise.p <= 1:
        raise AlchemyError(f"--p must be from 0 to 1, found {noise.p}")

    def noisy(item: tuple[pa.Table, int]) -> pa.Table:
        table, first = item
        streams = keyed.streams(keyed.key(seed, "noise", None), first + np.arange(len(table)))
        return _with_noise(table, noise, streams)

    blocks = numbered(records for path in inputs for records in _records(path))
    yield from parallel.side_by_side(noisy, blocks, _NOISE_THREADS)


def _records(path: Path) -> Iterator[pa.Table]:
    """Blocks of sound records, without any further fields."""
    dropped: set[str] = set()
    for block in sound_blocks(path):
        if fresh := [name for name in block.extra if name not in dropped and len(dropped) < 100]:
            log.warning("%s: only the seven fields of a record are written, and not %s", path, listing(fresh))
            dropped.update(fresh)
        yield block.table


def _with_noise(table: pa.Table, noise: Noise, streams: Hashes) -> pa.Table:
    _refuse_other_prompts(table)
    fields = {name: tokenize(table[name]) for name in PROMPT_FIELDS}
    words = Vocabulary(dict.fromkeys([*(word for tokens in fields.values() for word in tokens.words), UNKNOWN]))
    numbers = {name: tokens.numbers(words) for name, tokens in fields.items()}
    groups = []
    for places in alike(np.sum([tokens.counts for tokens in fields.values()], axis=0)):
        prompt = {
            name: windows(numbers[name], tokens.offsets[places], tokens.counts[places])
            for name, tokens in fields.items()
        }
        noisy = add_noise(prompt, noise, streams[places], words)
        groups.append((rows.ALL if len(places) == len(table) else places, noisy))
    changed = columns.to_table(len(table), groups, ("input", *PROMPT_FIELDS))
    for name in changed.column_names:
        table = table.set_column(RECORDS.names.index(name), name, changed[name])
    return table


def _refuse_other_prompts(table: pa.Table) -> None:
    """A noisy input is joined from the three fields, so anything else in it would be lost."""
    joined = pc.binary_join_element_wise(*(table[name] for name in PROMPT_FIELDS), columns.scalar(" "))
    if not joined.equals(table["input"]) and not (is_joined := same_tokens(joined, table["input"])).all():
        raise DataError(
            "noise needs the published notation, in which `input` is the element, the transformation and the "
            f"instruction; found {quote(table['input'][int(is_joined.argmin())].as_py())}"
        )


def mixed_tables(inputs: Sequence[Path], weights: Sequence[float], size: int | None, seed: int) -> Iterator[pa.Table]:
    """Distinct lines of each file, in exact shares, shuffled together."""
    if weights and (len(weights) != len(inputs) or not all(0 <= w < np.inf for w in weights) or not any(weights)):
        raise AlchemyError(f"--weights needs {len(inputs)} numbers, one for each input: none negative, not all 0")
    if streams := [path for path in inputs if path == STDIN or path.is_fifo()]:
        raise AlchemyError(f"{streams[0]}: mix reads its inputs twice, so they must be files")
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
        for table, first in numbered(_records(path)):
            ranks = keyed.permuted(first + np.arange(len(table)), count, keyed.key(seed, "mix", number, size))
            chosen.append(columns.take(table, ranks < quota).cast(roomy))
    mixed = pa.concat_tables(chosen).combine_chunks()
    for start in range(0, size, _BLOCK):
        order = keyed.permuted(np.arange(start, min(start + _BLOCK, size)), size, keyed.key(seed, "mix", size))
        yield columns.take(mixed, order).cast(RECORDS.schema)
