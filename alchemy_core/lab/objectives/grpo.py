"""GRPO: several outputs for each prompt, each made likelier by how far its reward is above their mean."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from alchemy_core import models
from alchemy_core.arrays import columns, rows
from alchemy_core.arrays.rows import PAD, Rows
from alchemy_core.judging.reward import rewards
from alchemy_core.lab.batches import Order, WeightedTokens, encoded, sampled
from alchemy_core.lab.store import StageJob


def grpo(model: models.Model, job: StageJob, steps: range) -> Iterator[WeightedTokens]:
    source, training = job.lesson.source, job.stage
    order, samples = Order.of(source.records, job), training.samples or 1
    for block in order.blocks(steps):
        indices = order.indices(block)
        table = source.labelled(indices)
        tokens, prompt_lengths = encoded(model, source.records, indices)
        for step, places in zip(block, np.arange(len(indices)).reshape(len(block), -1), strict=True):
            prompts, outputs = sampled(model, job, tokens[places], prompt_lengths[places], step * order.batch_size)
            asked = columns.take(table, places.repeat(samples))
            earned = rewards(source.rulebook, asked, outputs.texts(model.tokenizer), training.reward or "answer")
            yield policy_batch(prompts, outputs.tokens, earned.reshape(-1, samples))


def policy_batch(prompts: Rows, outputs: Rows, earned: NDArray[np.float64]) -> WeightedTokens:
    """`earned` is `(groups, samples)`; the prompts and outputs have a row for each sample.

    A batch is used for one step, so the policy's ratio is 1 and is never clipped. The gradient is then that of
    the log-probabilities, weighted by the advantage and averaged over all the tokens that were written.
    """
    spread = earned.std(axis=1, ddof=1, keepdims=True)
    varies = earned.max(axis=1) > earned.min(axis=1)
    advantages = np.where(varies[:, None], (earned - earned.mean(axis=1, keepdims=True)) / (spread + 1e-4), 0).ravel()
    written = np.count_nonzero(outputs != PAD)

    # A row without an advantage adds nothing to the gradient. One stays, so that the optimiser still takes its step.
    useful = np.flatnonzero(advantages) if varies.any() else np.arange(1)
    joined = np.concatenate([prompts[useful], outputs[useful]], axis=1)
    tokens = rows.compact(joined, joined != PAD)
    is_output = (np.arange(tokens.shape[1]) >= rows.lengths(prompts[useful])[:, None]) & (tokens != PAD)
    weights = is_output * (advantages[useful, None] / written)
    return WeightedTokens(
        tokens, weights.astype(np.float32), {"reward": float(earned.mean()), "kept": float(varies.mean())}
    )
