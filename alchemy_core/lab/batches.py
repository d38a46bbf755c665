"""Batches of tokens with weights, from records. Each is a pure function of the seed and its step."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from alchemy_core import models
from alchemy_core.arrays import keyed, rows
from alchemy_core.arrays.rows import PAD, Mask, Numbers, Rows
from alchemy_core.files.records import TEXTS, Records
from alchemy_core.lab.store import StageJob
from alchemy_core.spec.stages import Stage

FETCHED = 8192
"""Records are computed and tokenized in blocks of about this many."""


@dataclass(frozen=True)
class WeightedTokens:
    """One batch. A step minimises the sum of `weights * -log p(tokens)`. Both are `(rows, tokens)`."""

    tokens: Rows
    weights: NDArray[np.floating]
    figures: Mapping[str, float] = field(default_factory=dict)
    """What the objective reports beside the loss."""


@dataclass(frozen=True)
class Order:
    """Which records each step gets. Each epoch is a fresh permutation of them."""

    size: int
    batch_size: int
    key: int

    @classmethod
    def of(cls, records: Records, job: StageJob) -> "Order":
        visit = job.lesson.visit
        key = keyed.key(job.seed, "order", visit) if visit else keyed.key(job.seed, "order")
        return cls(records.size, min(job.stage.batch_size, records.size), key)

    def indices(self, steps: range) -> Numbers:
        drawn = np.arange(steps.start * self.batch_size, steps.stop * self.batch_size)
        epochs, places = np.divmod(drawn, self.size)
        return keyed.permuted(places, self.size, keyed.hashed(self.key, epochs))

    def blocks(self, steps: range) -> Iterator[range]:
        """The steps whose records are fetched together."""
        stride = max(1, FETCHED // self.batch_size)
        return (steps[start : start + stride] for start in range(0, len(steps), stride))


def encoded(model: models.Model, records: Records, indices: Numbers) -> tuple[Rows, Numbers]:
    """The tokens of these records, each with its end token, and how many of them are its prompt."""
    table = records.table(indices, TEXTS)
    tokens, prompt_lengths = model.tokenizer.records(table["input"], table["output"])
    counts = rows.lengths(tokens)
    if counts.max() > model.context:
        raise models.too_long(table["input"][int(counts.argmax())].as_py(), int(counts.max()), model.context)
    return tokens, prompt_lengths


def sampled(
    model: models.Model, job: StageJob, tokens: Rows, prompt_lengths: Numbers, first: int
) -> tuple[Rows, models.Continuations]:
    """The prompts of these records, each `samples` times in a row, and what the model writes after them.

    `first` is how many prompts the stage has drawn before, so that no two outputs share their randomness.
    """
    samples = job.stage.samples or 1
    width = prompt_lengths.max()
    prompts = np.where(np.arange(width) < prompt_lengths[:, None], tokens[:, :width], PAD).repeat(samples, axis=0)
    label_lengths = rows.lengths(tokens) - prompt_lengths - 1
    limits = (2 * label_lengths + 16).repeat(samples)
    key = keyed.key(job.seed, "samples", job.lesson.visit)
    streams = keyed.hashed(key, first * samples + np.arange(len(prompts)))
    sampling = models.Sampling(job.stage.temperature or 0.0)
    return prompts, models.continue_tokens(model, prompts, limits, sampling, streams)


def labelled(
    model: models.Model, records: Records, indices: Numbers, stage: Stage, batch_size: int
) -> Iterator[tuple[Rows, Mask]]:
    """These records in batches, each with the mask of the tokens that carry the loss."""
    tokens, prompt_lengths = encoded(model, records, indices)
    counts = rows.lengths(tokens)
    counted = tokens != PAD
    if stage.loss == "output":
        counted &= np.arange(tokens.shape[1]) >= prompt_lengths[:, None]
    for start in range(0, len(indices), batch_size):
        batch = slice(start, start + batch_size)
        width = counts[batch].max()
        batch_tokens, batch_counted = _padded(model, stage, tokens[batch, :width], counted[batch, :width])
        batch_counted[:, 0] = False  # nothing comes before it to predict it from
        yield batch_tokens, batch_counted


def _padded(model: models.Model, stage: Stage, tokens: Rows, counted: Mask) -> tuple[Rows, Mask]:
    """Padding is on the right and carries no loss, so a causal model needs no mask."""
    end, segment = model.tokenizer.end, model.segment
    if stage.padding == "group":
        real = tokens != PAD
        fill = (0, -int(real.sum()) % segment)
        joined = np.pad(tokens[real], fill, constant_values=end)
        return joined.reshape(-1, segment), np.pad(counted[real], fill).reshape(-1, segment)
    if stage.padding == "context":
        fills = ((0, 0), (0, max(0, segment - tokens.shape[1])))
        return np.pad(np.where(tokens == PAD, end, tokens), fills, constant_values=end), np.pad(counted, fills)
    return tokens, counted
