"""New record files from existing ones: with noise, or mixed."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.files.cards.renewal import renewing_cards
from alchemy_core.files.formats import STDIN, format_of
from alchemy_core.files.jobs.table_files import save
from alchemy_core.files.readers.blocks import RECORDS
from alchemy_core.files.readers.extra_fields import Keeping, common_schema, fitting_parquet, joined, read_records
from alchemy_core.files.readers.reader import numbered, read_tables
from alchemy_core.files.writer import Written
from alchemy_core.plugin import UNKNOWN
from alchemy_core.records import PROMPT_FIELDS, add_noise
from alchemy_core.spec import Noise
from alchemy_core.utils import parallel
from alchemy_core.utils.arrays import columns, keyed, rows
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.shares import apportion
from alchemy_core.utils.arrays.tokens import alike, same_tokens, tokenize, windows
from alchemy_core.utils.arrays.vocabulary import Vocabulary
from alchemy_core.utils.wording import quote

MAX_MIXED = 20_000_000
_BLOCK = 8192
_NOISE_THREADS = 2


def write_noisy(inputs: Sequence[Path], output: Path, noise: Noise, seed: int) -> list[Written]:
    """What `alchemy noise` does."""
    how = {"command": "noise", "mode": noise.mode, "p": noise.p, "domain": noise.domain, "seed": seed}
    return _write(noisy_tables(inputs, noise, seed, _keeping(output)), inputs, output, how)


def write_mixed(
    inputs: Sequence[Path], output: Path, weights: Sequence[float] | None, size: int | None, seed: int
) -> list[Written]:
    """What `alchemy mix` does."""
    how = {"command": "mix", "weights": weights, "size": size, "seed": seed}
    return _write(mixed_tables(inputs, weights or (), size, seed, _keeping(output)), inputs, output, how)


def _keeping(output: Path) -> Keeping:
    return "columns" if format_of(output) == "parquet" else "json"


def _write(tables: Iterator[pa.Table], inputs: Sequence[Path], output: Path, how: dict[str, Any]) -> list[Written]:
    """The manifest says where the inputs are, so that `validate` can make the records again."""
    paths = [_path_from(output.resolve().parent, path) for path in inputs]
    refusing = fitting_parquet() if format_of(output) == "parquet" else nullcontext()
    with renewing_cards({output: None}), refusing:
        return save(tables, output, inputs, how | {"paths": paths})


def _path_from(folder: Path, path: Path) -> str:
    if path == STDIN:
        return path.name
    try:
        return Path(os.path.relpath(path.parent.resolve() / path.name, folder)).as_posix()
    except ValueError:  # on another drive
        return path.absolute().as_posix()


def stored_inputs(path: Path, made_from: Mapping[str, Any]) -> list[Path]:
    """Where the inputs of a file should be, by its manifest. One without `paths` gives only their names."""
    folder = path.resolve().parent
    return [Path(os.path.normpath(folder / name)) for name in made_from.get("paths", made_from["inputs"])]


def made_again(inputs: Sequence[Path], made_from: Mapping[str, Any]) -> Iterator[pa.Table]:
    """The records that the command in a manifest makes of these files, without further fields."""
    if made_from["command"] == "noise":
        return noisy_tables(inputs, Noise(made_from["mode"], made_from["p"], made_from["domain"]), made_from["seed"])
    return mixed_tables(inputs, made_from["weights"] or (), made_from["size"], made_from["seed"])


def noisy_tables(inputs: Sequence[Path], noise: Noise, seed: int, keeping: Keeping = None) -> Iterator[pa.Table]:
    """The records of these files, one after the other, with noise on their prompts."""
    if not 0 <= noise.p <= 1:
        raise AlchemyError(f"--p must be from 0 to 1, found {noise.p}")

    def noisy(item: tuple[pa.Table, int]) -> pa.Table:
        table, first = item
        streams = keyed.streams(keyed.key(seed, "noise", None), first + np.arange(len(table)))
        return _with_noise(table, noise, streams)

    tables = _with_one_schema(inputs) if keeping == "columns" else _records(inputs, keeping)
    yield from parallel.side_by_side(noisy, numbered(tables), _NOISE_THREADS)


def _records(inputs: Sequence[Path], keeping: Keeping) -> Iterator[pa.Table]:
    return (table for path in inputs for table in read_records(path, keeping))


def _with_one_schema(inputs: Sequence[Path]) -> Iterator[pa.Table]:
    """Parquet needs all fields before the first record, so files are read twice, and streams are held in memory."""
    held = list(_records(inputs, "columns")) if any(map(_is_stream, inputs)) else None
    schema = common_schema(held or _records(inputs, "columns"))
    for table in held or _records(inputs, "columns"):
        yield table if table.schema == schema else joined([schema.empty_table(), table])


def _is_stream(path: Path) -> bool:
    return path == STDIN or path.is_fifo()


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
    prompts = pc.binary_join_element_wise(*(table[name] for name in PROMPT_FIELDS), columns.scalar(" "))
    if not prompts.equals(table["input"]) and not (is_joined := same_tokens(prompts, table["input"])).all():
        found = quote(table["input"][int(is_joined.argmin())].as_py())
        raise DataError(
            "noise needs the published notation, in which `input` is the element, the transformation and the "
            f"instruction; found {found}. Write the records without a `notation`, or see `alchemy validate` on them"
        )


def mixed_tables(
    inputs: Sequence[Path], weights: Sequence[float], size: int | None, seed: int, keeping: Keeping = None
) -> Iterator[pa.Table]:
    """Distinct lines of each file, in exact shares, shuffled together."""
    if weights and (len(weights) != len(inputs) or not all(0 <= w < np.inf for w in weights) or not any(weights)):
        raise AlchemyError(f"--weights needs {len(inputs)} numbers, one for each input: none negative, not all 0")
    if streams := [path for path in inputs if _is_stream(path)]:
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
    chosen = []
    for number, (path, count, quota) in enumerate(zip(inputs, counts, quotas, strict=True)):
        for table, first in numbered(read_records(path, keeping)):
            ranks = keyed.permuted(first + np.arange(len(table)), count, keyed.key(seed, "mix", number, size))
            chosen.append(_with_texts(columns.take(table, ranks < quota), pa.large_string()))
    mixed = joined(chosen).combine_chunks()
    for start in range(0, size, _BLOCK):
        order = keyed.permuted(np.arange(start, min(start + _BLOCK, size)), size, keyed.key(seed, "mix", size))
        yield _with_texts(columns.take(mixed, order), pa.string())


def _with_texts(table: pa.Table, kind: pa.DataType) -> pa.Table:
    """The seven fields get this type of string. One column of the plain type holds 2 GB at most."""
    for place, name in enumerate(RECORDS.names):
        table = table.set_column(place, name, table[name].cast(kind))
    return table
