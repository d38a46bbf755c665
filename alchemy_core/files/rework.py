"""New record files from existing ones: with noise, or mixed."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from alchemy_core.api.templates import UNKNOWN
from alchemy_core.engine import columns, keyed, rows
from alchemy_core.engine.dataset import Dataset
from alchemy_core.engine.noise import PROMPT_FIELDS, add_noise
from alchemy_core.engine.parse import alike, tokenize, windows
from alchemy_core.engine.sampler import apportion
from alchemy_core.engine.vocabulary import Vocabulary
from alchemy_core.errors import AlchemyError, standard_output
from alchemy_core.files import executors
from alchemy_core.files.atomic import aside, refuse_overwriting
from alchemy_core.files.jobs import STDOUT, Written
from alchemy_core.files.manifest import Manifest, publish, read_manifest, rules_of
from alchemy_core.files.read import RECORDS, numbered, read_tables
from alchemy_core.files.write import format_of, pack_table, write_file, write_stream
from alchemy_core.spec.model import Noise

MAX_MIXED = 20_000_000
_BLOCK = 8192


def save(
    tables: Iterable[pa.Table],
    output: Path,
    inputs: Sequence[Path],
    how: Mapping[str, Any],
    dataset: Dataset | None = None,
) -> list[Written]:
    """Write tables as one file. Its manifest says `how` it was made from `inputs`, or from a spec's `dataset`."""
    refuse_overwriting(output, inputs)
    format, records, fields = format_of(output) or "jsonl", 0, []

    def blocks() -> Iterator[Any]:
        nonlocal records, fields
        for table in tables:
            records, fields = records + len(table), table.column_names
            yield pack_table(table, format)

    if output == STDOUT:
        write_stream(standard_output().buffer, blocks(), format)
        return []
    partial = aside(output)
    try:
        digest = write_file(partial, blocks(), format)
        made_from = {"inputs": [path.name for path in inputs], "fields": fields, **how}
        manifest = Manifest(records, digest.bytes, digest.blake3, made_from=made_from)
        publish(partial, output, _with_rules(manifest, inputs, dataset))
    finally:
        partial.unlink(missing_ok=True)
    return [Written(output, records, digest.bytes)]


def _with_rules(manifest: Manifest, inputs: Sequence[Path], dataset: Dataset | None) -> Manifest:
    """Records follow the rules of the files that they come from, where those have the same."""
    if dataset:
        spec, split = dataset.spec, dataset.split
        return replace(manifest, spec=rules_of(spec.document, split.name), plugins=spec.plugins(split))
    first, *others = map(read_manifest, inputs)
    if first and all(own and own.rules == first.rules for own in others):
        return replace(manifest, spec=first.rules, plugins=first.plugins)
    return manifest


def noisy_tables(inputs: Sequence[Path], noise: Noise, seed: int) -> Iterator[pa.Table]:
    """The records of these files, one after the other, with noise on their prompts."""
    if not 0 <= noise.p <= 1:
        raise AlchemyError(f"--p must be from 0 to 1, found {noise.p}")
    key = keyed.key(seed, "noise", None)
    tables = numbered(table for path in inputs for table in read_tables(path))
    with executors.threads(1) as pool:
        yield from executors.in_order(pool, lambda item: _with_noise(*item, noise, key), tables, 2)


def _with_noise(table: pa.Table, first: int, noise: Noise, key: int) -> pa.Table:
    tokens = {name: tokenize(table[name]) for name in PROMPT_FIELDS}
    vocabulary = Vocabulary(dict.fromkeys([*(word for own in tokens.values() for word in own.words), UNKNOWN]))
    numbers = {name: vocabulary.lookup(own.words).take(own.codes) for name, own in tokens.items()}
    groups = []
    for places in alike(np.sum([own.counts for own in tokens.values()], axis=0)):
        prompt = {name: windows(numbers[name], own.offsets[places], own.counts[places]) for name, own in tokens.items()}
        fields = add_noise(prompt, noise, key, first + places, vocabulary)
        groups.append((rows.ALL if len(places) == len(table) else places, len(places), fields))
    noisy = columns.to_table(groups, vocabulary, ("input", *PROMPT_FIELDS))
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
