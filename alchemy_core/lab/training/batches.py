"""Which records each step gets, and their tokens. Both are pure functions of the seed and the step."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from alchemy_core.files import TEXTS, Records
from alchemy_core.lab.models.model import Model, too_long
from alchemy_core.lab.settings.stages import Stage
from alchemy_core.utils.arrays import columns, keyed, rows
from alchemy_core.utils.arrays.rows import PAD, Mask, Numbers, Rows

FETCHED = 8192
"""Records are computed and tokenized in blocks of about this many."""


@dataclass(frozen=True)
class Supply:
    """Records without end. Each epoch is a fresh permutation of them."""

    records: Records
    key: int
    share: float = 1.0
    """Of a batch, where several supplies are mixed."""

    def indices(self, drawn: Numbers) -> Numbers:
        epochs, places = np.divmod(drawn, self.records.size)
        return keyed.permuted(places, self.records.size, keyed.hashed(self.key, epochs))


def mixed(supplies: Sequence[Supply], drawn: Numbers) -> pa.Table:
    """These draws, dealt out so evenly that each batch has nearly each supply's share, and none skips a record."""
    parts = []
    places = np.arange(len(drawn))
    for number, supply in enumerate(supplies):
        share = supply.share / sum(other.share for other in supplies[number:])
        before, after = (np.floor(count * share).astype(np.int64) for count in (drawn, drawn + 1))
        if (is_taken := after > before).any():
            parts.append((places[is_taken], supply.records.table(supply.indices(before[is_taken]), TEXTS)))
        places = places[~is_taken]
        drawn = (drawn - before)[~is_taken]
    order = np.argsort(np.concatenate([taken for taken, _ in parts]))
    return columns.take(pa.concat_tables(table for _, table in parts).combine_chunks(), order)


class Encoded:
    """The tokens of some records, each with its end token."""

    def __init__(self, model: Model, stage: Stage, table: pa.Table) -> None:
        self.model = model
        self.stage = stage
        self.table = table
        self.tokens, self.prompt_lengths = model.tokenizer.records(table["input"], table["output"])
        self.lengths = lengths = rows.lengths(self.tokens)
        if lengths.max() > model.context:
            raise too_long(table["input"][int(lengths.argmax())].as_py(), int(lengths.max()), model.context)
        self._counted = self.tokens != PAD
        if stage.loss == "output":
            self._counted &= np.arange(self.tokens.shape[1]) >= self.prompt_lengths[:, None]

    def cut(self, size: int) -> Iterator[slice]:
        return (slice(start, start + size) for start in range(0, len(self.table), size))

    def labelled(self, batch: slice) -> tuple[Rows, Mask]:
        """These rows, with the mask of the tokens that carry the loss."""
        width = self.lengths[batch].max()
        tokens, counted = _padded(self.model, self.stage, self.tokens[batch, :width], self._counted[batch, :width])
        counted[:, 0] = False  # nothing comes before it to predict it from
        return tokens, counted

    def prompts(self, batch: slice) -> tuple[Rows, Numbers]:
        """The prompts of these rows, and the most tokens that the model may write after each."""
        lengths = self.prompt_lengths[batch]
        width = lengths.max()
        prompts = np.where(np.arange(width) < lengths[:, None], self.tokens[batch, :width], PAD)
        return prompts, 2 * (self.lengths[batch] - lengths - 1) + 16


def _padded(model: Model, stage: Stage, tokens: Rows, counted: Mask) -> tuple[Rows, Mask]:
    """Padding is on the right and carries no loss, so a causal model needs no mask."""
    end = model.tokenizer.end
    segment = model.segment
    if stage.padding == "group":
        real = tokens != PAD
        fill = (0, -int(real.sum()) % segment)
        joined = np.pad(tokens[real], fill, constant_values=end)
        return joined.reshape(-1, segment), np.pad(counted[real], fill).reshape(-1, segment)
    if stage.padding == "context":
        fills = ((0, 0), (0, max(0, segment - tokens.shape[1])))
        return np.pad(np.where(tokens == PAD, end, tokens), fills, constant_values=end), np.pad(counted, fills)
    return tokens, counted
