"""What an objective makes its batches from: a step's records, and the model's own attempts at them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from alchemy_core.evaluate import JudgedCompletions
from alchemy_core.lab.models.decoding import Sampling, continue_tokens
from alchemy_core.lab.settings.objective_keys import stage_metrics
from alchemy_core.lab.training.batches import TokenizedRecords
from alchemy_core.lab.training.jobs import TrainingJob
from alchemy_core.plugin import JUDGE_REWARDS, Metric, WeightedTokens
from alchemy_core.utils.arrays import columns, keyed, rows
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rows import PAD, Mask, Numbers, Rows

Rewards: TypeAlias = NDArray[np.float64]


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
    _reward_outputs: Callable[[str | Metric], Rewards]

    @cached_property
    def lengths(self) -> Numbers:
        return rows.lengths(self._outputs).reshape(self.cut_off.shape)

    @cached_property
    def tokens(self) -> Rows:
        joined = np.concatenate([self._prompts, self._outputs], axis=1)
        return rows.compact(joined, joined != PAD)

    @cached_property
    def is_output(self) -> Mask:
        positions = np.arange(self.tokens.shape[1])
        is_after_prompt = positions >= rows.lengths(self._prompts)[:, None]
        return np.asarray(is_after_prompt & (self.tokens != PAD))

    def rewards(self, reward: str | Metric) -> Rewards:
        return self._reward_outputs(reward).reshape(self.cut_off.shape).copy()

    def weighted(self, weights: ArrayLike, **figures: float) -> WeightedTokens:
        row_weights = self.one_for_each(weights, "weights").ravel()

        # A row without a weight adds nothing to the gradient. One stays, so that the optimiser still takes its step.
        kept = np.flatnonzero(row_weights) if row_weights.any() else np.arange(1)
        width = rows.lengths(self.tokens[kept]).max()

        tokens = self.tokens[kept, :width]
        token_weights = self.is_output[kept, :width] * row_weights[kept, None]
        return WeightedTokens(tokens, token_weights.astype(np.float32), figures, self.temperature or 1.0)

    def one_for_each(self, values: ArrayLike, name: str) -> NDArray[np.float64]:
        """An objective's values as an array, once it is known that there is one for each prompt and sample."""
        shape = np.shape(values)
        if shape != self.cut_off.shape:
            raise ValueError(f"the {name} have the shape {shape}, but (prompts, samples) is {self.cut_off.shape}")
        return np.asarray(values, np.float64)


@dataclass(eq=False)
class Examples:
    """The records of one step.

    prompts, labels: their inputs and outputs.
    imitated(**figures): the batch whose loss is the mean over their labels' tokens, by the keys `loss` and `padding`.
    attempts(samples, temperature): the model's `Attempts` at them, as it is now. Temperature 0 is greedy.
    """

    _job: TrainingJob
    _block: TokenizedRecords
    _rows: slice
    """Where in the block these records are."""
    _first_draw: int
    """How many prompts the stage has drawn before, so that no two outputs share their randomness."""
    _is_the_split: bool
    """Whether they are all from the stage's split, and none is a label or is rehearsed."""
    _times_attempted: int = 0

    @property
    def prompts(self) -> list[str]:
        return list(self._block.table["input"][self._rows].to_pylist())

    @property
    def labels(self) -> list[str]:
        return list(self._block.table["output"][self._rows].to_pylist())

    def imitated(self, **figures: float) -> WeightedTokens:
        if self._is_the_split and self._job.stage.learns_from != "records":  # the replay baseline would be too low
            raise ValueError('this shows the model the true outputs, so the objective needs learns_from="records"')

        tokens, has_loss = self._block.with_loss_mask(self._rows)
        weights = has_loss.astype(np.float32) / max(1, int(has_loss.sum()))
        return WeightedTokens(tokens, weights, figures)

    def attempts(self, samples: int = 1, temperature: float = 0.0) -> Attempts:
        if not self._is_the_split:
            raise ValueError("only the split's own records can be attempted, and not labels or rehearsed records")
        if samples < 1 or not temperature >= 0:
            raise ValueError("attempts take 1 sample or more, at a temperature of 0 or more")

        model = self._block.model
        prompts = self._block.prompts(self._rows).repeat(samples, axis=0)
        limits = self._block.output_limits(self._rows).repeat(samples)
        streams = self._random_streams(len(prompts), samples)
        self._times_attempted += 1

        outputs = continue_tokens(model, prompts, limits, Sampling(temperature), streams)
        texts = outputs.texts(model.tokenizer)
        return Attempts(
            texts=[texts[start : start + samples] for start in range(0, len(texts), samples)],
            cut_off=outputs.cut_off.reshape(-1, samples),
            temperature=temperature,
            _prompts=prompts,
            _outputs=outputs.tokens,
            _reward_outputs=self._rewards_of(texts, samples),
        )

    def _random_streams(self, count: int, samples: int) -> Hashes:
        """A key for the randomness of each output. Attempting the same prompts again gives new ones."""
        purpose = [self._job.data.visit]
        if self._times_attempted:
            purpose.append(self._times_attempted)
        key = keyed.key(self._job.seed, "samples", *purpose)
        return keyed.hashed(key, self._first_draw * samples + np.arange(count))

    def _rewards_of(self, texts: list[str], samples: int) -> Callable[[str | Metric], Rewards]:
        """What these outputs earn, as a function of the reward. They are judged when it is first called."""

        @cache
        def judged() -> JudgedCompletions:
            row_of_text = self._rows.start + np.arange(len(texts)) // samples
            records = columns.take(self._block.table, row_of_text)
            return JudgedCompletions(self._job.data.source.rulebook, records, texts)

        @cache
        def earned(reward: str | Metric) -> Rewards:
            return judged().rewards(_resolve_reward(reward, self._job))

        return earned


def _resolve_reward(reward: str | Metric, job: TrainingJob) -> str | Metric:
    """A built-in reward, or a metric.

    By name, only a metric that the stage's keys name is allowed. No other is in the stage's key, so an edit of it
    would not train the stage again.
    """
    if isinstance(reward, Metric) or reward in JUDGE_REWARDS:
        return reward
    metrics = stage_metrics(job.stage, job.run.registry)
    if reward not in metrics:
        raise ValueError(f"{reward!r} is not the stage's `reward`; give that key's value, or a metric itself")
    return metrics[reward]
