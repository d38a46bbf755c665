"""Adding noise to the prompts of records that are read from files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from alchemy_core.errors import AlchemyError, DataError
from alchemy_core.files.formats import is_stream
from alchemy_core.files.readers.extra_fields import ExtraFields, common_schema, join_tables, read_with_extra_fields
from alchemy_core.plugin import UNKNOWN
from alchemy_core.records import PROMPT_FIELDS, add_noise
from alchemy_core.spec import Noise
from alchemy_core.utils import parallel
from alchemy_core.utils.arrays import columns, keyed, rows
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.tokens import same_tokens, similar_lengths, tokenize, windows
from alchemy_core.utils.arrays.vocabulary import Vocabulary
from alchemy_core.utils.batches import with_offsets
from alchemy_core.utils.wording import quote

_THREADS = 2


def noisy_tables(
    inputs: Sequence[Path], noise: Noise, seed: int, extra: ExtraFields = ExtraFields.DROPPED
) -> Iterator[pa.Table]:
    """The records of these files, one after the other, with noise on their prompts."""
    if not 0 <= noise.p <= 1:
        raise AlchemyError(f"--p must be from 0 to 1, found {noise.p}")

    def add_to_table(table_and_offset: tuple[pa.Table, int]) -> pa.Table:
        table, offset = table_and_offset
        streams = keyed.streams(keyed.key(seed, "noise", None), offset + np.arange(len(table)))
        return _with_noise(table, noise, streams)

    tables = _read_with_one_schema(inputs) if extra is ExtraFields.AS_COLUMNS else _read_all(inputs, extra)
    yield from parallel.side_by_side(add_to_table, with_offsets(tables), _THREADS)


def _read_all(inputs: Sequence[Path], extra: ExtraFields) -> Iterator[pa.Table]:
    for path in inputs:
        yield from read_with_extra_fields(path, extra)


def _read_with_one_schema(inputs: Sequence[Path]) -> Iterator[pa.Table]:
    """The records, each with the extra fields of all, since Parquet needs those before the first record.

    So files are read twice, and streams are held in memory.
    """
    held = []
    if any(map(is_stream, inputs)):
        held = list(_read_all(inputs, ExtraFields.AS_COLUMNS))

    schema = common_schema(held or _read_all(inputs, ExtraFields.AS_COLUMNS))
    for table in held or _read_all(inputs, ExtraFields.AS_COLUMNS):
        yield table if table.schema == schema else join_tables([schema.empty_table(), table])


def _with_noise(table: pa.Table, noise: Noise, streams: Hashes) -> pa.Table:
    """The table with new prompts. `streams` has a random key for each record."""
    _refuse_other_notations(table)
    fields = {name: tokenize(table[name]) for name in PROMPT_FIELDS}
    words = [word for tokens in fields.values() for word in tokens.words]
    vocabulary = Vocabulary(dict.fromkeys([*words, UNKNOWN]))
    numbers = {name: tokens.numbers(vocabulary) for name, tokens in fields.items()}
    prompt_lengths = np.sum([tokens.counts for tokens in fields.values()], axis=0)

    groups = []
    for places in similar_lengths(prompt_lengths):
        prompt = {}
        for name, tokens in fields.items():
            prompt[name] = windows(numbers[name], tokens.offsets[places], tokens.counts[places])
        picked = rows.ALL if len(places) == len(table) else places
        groups.append((picked, add_noise(prompt, noise, streams[places], vocabulary)))

    changed = columns.to_table(len(table), groups, ("input", *PROMPT_FIELDS))
    for name in changed.column_names:
        table = table.set_column(table.column_names.index(name), name, changed[name])
    return table


def _refuse_other_notations(table: pa.Table) -> None:
    """Refuse an `input` that is not its three fields joined. A noisy one is, so anything else in it would be lost."""
    fields = [table[name] for name in PROMPT_FIELDS]
    joined = pc.binary_join_element_wise(*fields, columns.scalar(" "))
    if joined.equals(table["input"]):
        return

    differing = np.flatnonzero(~same_tokens(joined, table["input"]))
    if len(differing):
        found = quote(table["input"][int(differing[0])].as_py())
        raise DataError(
            "noise needs the published notation, in which `input` is the element, the transformation and the "
            f"instruction; found {found}. Write the records without a `notation`, or see `alchemy validate` on them"
        )
