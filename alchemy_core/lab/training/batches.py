"""Which records each step gets, and their tokens. Both are pure functions of the seed and the step."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from alchemy_core.files import TEXT_FIELDS, Records
from alchemy_core.lab.models.model import Model, too_long
from alchemy_core.lab.settings.stages import Stage
from alchemy_core.utils.arrays import columns, keyed, rows
from alchemy_core.utils.arrays.rows import PAD, Mask, Numbers, Rows

BLOCK_RECORDS = 8192
"""Records are computed and tokenized in blocks of about this many."""


@dataclass(frozen=True)
class RecordStream:
    """Records without end. Each epoch is a fresh permutation of them."""

    records: Records
    key: int
    share: float = 1.0
    """Its share of a batch, where several streams are interleaved."""

    def indices(self, draws: Numbers) -> Numbers:
        """The record that each of these draws gets. Draws are counted from 0 through all epochs."""
        epochs, places = np.divmod(draws, self.records.size)
        return keyed.permuted(places, self.records.size, keyed.hashed(self.key, epochs))


def interleave(streams: Sequence[RecordStream], draws: Numbers) -> pa.Table:
    """Deal these draws out so evenly that each batch has nearly each stream's share, and no stream skips a record."""
    tables = []
    taken_places = []
    places = np.arange(len(draws))
    for number, stream in enumerate(streams):
        # A stream takes a draw whenever its share of the draws so far reaches a whole number.
        share = stream.share / sum(later.share for later in streams[number:])
        taken_before = np.floor(draws * share).astype(np.int64)
        taken_after = np.floor((draws + 1) * share).astype(np.int64)
        is_taken = taken_after > taken_before
        if is_taken.any():
            tables.append(stream.records.table(stream.indices(taken_before[is_taken]), TEXT_FIELDS))
            taken_places.append(places[is_taken])

        # The later streams share the other draws, which are numbered anew.
        places = places[~is_taken]
        draws = (draws - taken_before)[~is_taken]

    order = np.argsort(np.concatenate(taken_places))
    return columns.take(pa.concat_tables(tables).combine_chunks(), order)


class TokenizedRecords:
    """A block of records with their tokens. Each record has its end token."""

    def __init__(self, model: Model, stage: Stage, table: pa.Table) -> None:
        self.model = model
        self.table = table
        self._padding = stage.padding
        self._tokens, self._prompt_lengths = model.tokenizer.records(table["input"], table["output"])

        self._lengths = rows.lengths(self._tokens)
        longest = int(self._lengths.argmax())
        if self._lengths[longest] > model.context:
            raise too_long(table["input"][longest].as_py(), int(self._lengths[longest]), model.context)

        self._has_loss = self._tokens != PAD
        if stage.loss == "output":
            positions = np.arange(self._tokens.shape[1])
            self._has_loss &= positions >= self._prompt_lengths[:, None]

    def batches(self, size: int) -> Iterator[slice]:
        """The rows of each batch of this size."""
        return (slice(start, start + size) for start in range(0, len(self.table), size))

    def with_loss_mask(self, batch: slice) -> tuple[Rows, Mask]:
        """The padded tokens of a batch, and which of them carry the loss.

        Padding is on the right and carries no loss, so a causal model needs no attention mask.
        """
        width = self._lengths[batch].max()
        tokens = self._tokens[batch, :width]
        has_loss = self._has_loss[batch, :width]
        if self._padding == "group":
            tokens, has_loss = self._joined_and_cut(tokens, has_loss)
        elif self._padding == "context":
            tokens, has_loss = self._padded_to_context(tokens, has_loss)

        has_loss[:, 0] = False  # nothing comes before it to predict it from
        return tokens, has_loss

    def prompts(self, batch: slice) -> Rows:
        lengths = self._prompt_lengths[batch]
        width = lengths.max()
        is_prompt = np.arange(width) < lengths[:, None]
        return np.where(is_prompt, self._tokens[batch, :width], PAD)

    def output_limits(self, batch: slice) -> Numbers:
        """The most tokens that the model may write after each prompt."""
        label_lengths: Numbers = self._lengths[batch] - self._prompt_lengths[batch] - 1
        return 2 * label_lengths + 16

    def _joined_and_cut(self, tokens: Rows, has_loss: Mask) -> tuple[Rows, Mask]:
        """Join the records, and cut them into rows of the context length."""
        width = self.model.segment
        is_token = tokens != PAD
        missing = -int(is_token.sum()) % width
        joined = np.pad(tokens[is_token], (0, missing), constant_values=self.model.tokenizer.end)
        joined_has_loss = np.pad(has_loss[is_token], (0, missing))
        return joined.reshape(-1, width), joined_has_loss.reshape(-1, width)

    def _padded_to_context(self, tokens: Rows, has_loss: Mask) -> tuple[Rows, Mask]:
        """Fill each row with end tokens, up to the context length."""
        end = self.model.tokenizer.end
        missing = max(0, self.model.segment - tokens.shape[1])
        on_the_right = ((0, 0), (0, missing))
        filled = np.where(tokens == PAD, end, tokens)
        return np.pad(filled, on_the_right, constant_values=end), np.pad(has_loss, on_the_right)
