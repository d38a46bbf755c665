"""What an objective makes its batches from: a step's records, and the model's own attempts at them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from alchemy_core.evaluate import rewards
from alchemy_core.lab.models.decoding import Sampling, continue_tokens
from alchemy_core.lab.store import StageJob
from alchemy_core.lab.training.batches import Encoded
from alchemy_core.plugin import OWN_REWARDS, Metric, WeightedTokens
from alchemy_core.utils.arrays import columns, keyed, rows
from alchemy_core.utils.arrays.rows import PAD, Mask, Numbers, Rows

Earned: TypeAlias = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Attempts:
    """What the model wrote for some prompts, several times for each.

    texts, cut_off, lengths: by prompt and sample, each output, whether it ran out of tokens, and how many it has.
    rewards(reward): of the same shape, what each earns. Give "answer", "steps", the key `reward`, or a metric itself.
    weighted(weights, **figures): the batch in which all tokens of each output have that output's weight.
    tokens, is_output: for a batch of your own, a row for each sample with its prompt, and which tokens it wrote.
    """

    texts: list[list[str]]
    cut_off: Mask
    temperature: float
    _prompts: Rows
    _outputs: Rows
    _earned: Callable[[str | Metric], Earned]

    @cached_property
    def lengths(self) -> Numbers:
        return rows.lengths(self._outputs).reshape(self.cut_off.shape)

    @cached_property
    def tokens(self) -> Rows:
        joined = np.concatenate([self._prompts, self._outputs], axis=1)
        return rows.compact(joined, joined != PAD)

    @cached_property
    def is_output(self) -> Mask:
        is_later = np.arange(self.tokens.shape[1]) >= rows.lengths(self._prompts)[:, None]
        return np.asarray(is_later & (self.tokens != PAD))

    def rewards(self, reward: str | Metric) -> Earned:
        return self._earned(reward).reshape(self.cut_off.shape).copy()

    def weighted(self, weights: ArrayLike, **figures: float) -> WeightedTokens:
        each = self.one_for_each(weights, "weights").ravel()
        # A row without a weight adds nothing to the gradient. One stays, so that the optimiser still takes its step.
        useful = np.flatnonzero(each) if each.any() else np.arange(1)
        kept = useful, slice(rows.lengths(self.tokens[useful]).max())
        weighted = (self.is_output[kept] * each[useful, None]).astype(np.float32)
        return WeightedTokens(self.tokens[kept], weighted, figures, self.temperature or 1.0)

    def one_for_each(self, values: ArrayLike, name: str) -> NDArray[np.float64]:
        if (shape := np.shape(values)) != self.cut_off.shape:
            raise ValueError(f"the {name} have the shape {shape}, but (prompts, samples) is {self.cut_off.shape}")
        return np.asarray(values, np.float64)


@dataclass(eq=False)
class Examples:
    """The records of one step.

    prompts, labels: their inputs and outputs.
    imitated(**figures): the batch whose loss is the mean over their labels' tokens, by the keys `loss` and `padding`.
    attempts(samples, temperature): the model's `Attempts` at them, as it is now. Temperature 0 is greedy.
    """

    _job: StageJob
    _block: Encoded
    _rows: slice
    _first: int
    """How many prompts the stage has drawn before, so that no two outputs share their randomness."""
    _are_of_split: bool
    _tries: int = 0

    @property
    def prompts(self) -> list[str]:
        return list(self._block.table["input"][self._rows].to_pylist())

    @property
    def labels(self) -> list[str]:
        return list(self._block.table["output"][self._rows].to_pylist())

    def imitated(self, **figures: float) -> WeightedTokens:
        if self._are_of_split and self._job.stage.learns_from != "records":  # the replay baseline would be too low
            raise ValueError('this shows the model the true outputs, so the objective needs learns_from="records"')
        tokens, counted = self._block.labelled(self._rows)
        return WeightedTokens(tokens, counted.astype(np.float32) / max(1, int(counted.sum())), figures)

    def attempts(self, samples: int = 1, temperature: float = 0.0) -> Attempts:
        if not self._are_of_split:
            raise ValueError("only the split's own records can be attempted, and not labels or rehearsed records")
        if samples < 1 or not temperature >= 0:
            raise ValueError("attempts take 1 sample or more, at a temperature of 0 or more")
        job = self._job
        model = self._block.model
        prompts, limits = (each.repeat(samples, axis=0) for each in self._block.prompts(self._rows))
        key = keyed.key(job.seed, "samples", job.lesson.visit, *([self._tries] if self._tries else []))
        self._tries += 1
        streams = keyed.hashed(key, self._first * samples + np.arange(len(prompts)))
        outputs = continue_tokens(model, prompts, limits, Sampling(temperature), streams)
        texts = outputs.texts(model.tokenizer)

        @cache
        def earned(reward: str | Metric) -> Earned:
            asked = columns.take(self._block.table, self._rows.start + np.arange(len(texts)) // samples)
            return rewards(job.lesson.source.rulebook, asked, texts, _known(reward, job))

        by_prompt = [texts[start : start + samples] for start in range(0, len(texts), samples)]
        return Attempts(by_prompt, outputs.cut_off.reshape(-1, samples), temperature, prompts, outputs.tokens, earned)


def _known(reward: str | Metric, job: StageJob) -> str | Metric:
    """An edit of a metric must train the stage again, and only these are part of its key."""
    if isinstance(reward, Metric) or reward in OWN_REWARDS:
        return reward
    if reward != job.stage.keys.get("reward"):
        raise ValueError(f"{reward!r} is not the stage's `reward`; give that key's value, or a metric itself")
    return job.run.registry.metrics[reward]
