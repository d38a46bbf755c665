"""How many rows go through a PyTorch model at once, where it does not train."""

import math
from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from alchemy_core.lab import exhausted_memory, release_gpu_memory
from alchemy_core.runtime import log
from alchemy_core.utils.arrays.rows import Numbers
from alchemy_models.gpus import Device

Result = TypeVar("Result")

_NUMBERS_ON_A_CPU = 1 << 22
_SHARE_OF_FREE_MEMORY = 0.5
_SAFELY_FEWER = 0.75
"""A batch with more than this share of the tokens of one that failed is halved without a try."""
_MOST_LOGITS = 1 << 26
"""Sampling takes each token's logits to the CPU, and holds a few copies of them in float64."""

# Estimates, in bytes. Too low a one costs a batch that is tried in vain.
_FOR_A_WEIGHT = 6  # in fp32, and its copy in bf16
_FOR_AN_ACTIVATION = 64  # the feed-forward layer is four times as wide, and holds a few tensors at once
_FOR_A_LOGIT = 16
_FOR_A_CACHED_NUMBER = 4


def rows_to_decode(device: Device, parameters: int, width: int, vocabulary: int, length: int) -> int:
    """How many rows that grow to this length are decoded at once.

    A GPU's whole memory decides, and not what is free just now, so that a command rounds alike each time.
    """
    if not device.is_gpu:
        return max(1, _NUMBERS_ON_A_CPU // (length * width + vocabulary))

    cached_for_a_token = parameters / (6 * width)  # a layer has 12 * width**2 weights, and caches 2 * width numbers
    bytes_of_a_token = _FOR_AN_ACTIVATION * width + _FOR_A_CACHED_NUMBER * cached_for_a_token
    bytes_of_a_row = length * bytes_of_a_token + _FOR_A_LOGIT * vocabulary
    fitting = int(_bytes_for_a_batch(device, parameters) / bytes_of_a_row)
    return max(1, min(fitting, _MOST_LOGITS // vocabulary))


def rows_to_score(device: Device, parameters: int, width: int, vocabulary: int, length: int) -> int:
    """How many rows of this length take one pass at once, with the logits of all their tokens."""
    if not device.is_gpu:
        return max(1, _NUMBERS_ON_A_CPU // (length * (width + vocabulary)))

    bytes_of_a_row = length * (_FOR_AN_ACTIVATION * width + _FOR_A_LOGIT * vocabulary)
    return max(1, int(_bytes_for_a_batch(device, parameters) / bytes_of_a_row))


def _bytes_for_a_batch(device: Device, parameters: int) -> float:
    return _SHARE_OF_FREE_MEMORY * (device.memory - _FOR_A_WEIGHT * parameters)


def even_batches(rows: Numbers, most: int) -> list[Numbers]:
    """Cut these row numbers into as few batches as can be, of about one size."""
    return np.array_split(rows, math.ceil(len(rows) / most))


def full_batches(count: int, most: int) -> list[Numbers]:
    """The numbers of `count` rows, in batches that are full but for the last."""
    return [np.arange(start, min(start + most, count)) for start in range(0, count, most)]


class Halving:
    """Works on batches of rows, and halves those for which the memory runs out. It remembers what was too much."""

    def __init__(self) -> None:
        self._too_many_tokens = math.inf

    def run(
        self, work: Callable[[Numbers], Result], batches: list[Numbers], length: int
    ) -> Iterator[tuple[Numbers, Result]]:
        """Yield each batch, or its parts, in order, with what `work` gives for it. The rows have this length."""
        for batch in batches:
            result = self._attempt(work, batch, length)
            if result is None:
                yield from self.run(work, np.array_split(batch, 2), length)
            else:
                yield batch, result

    def _attempt(self, work: Callable[[Numbers], Result], batch: Numbers, length: int) -> Result | None:
        """What `work` gives, or None if the batch is too large. One row alone is always tried, and may raise."""
        if len(batch) == 1:
            return work(batch)
        if len(batch) * length >= self._too_many_tokens:
            return None

        try:
            return work(batch)
        except Exception as error:
            if not exhausted_memory(error):
                raise

        # Only here is the error gone, whose traceback holds the batch's tensors.
        release_gpu_memory()
        log.info("%s rows at once do not fit in memory; going on with half as many", f"{len(batch):,}")
        self._too_many_tokens = _SAFELY_FEWER * len(batch) * length
        return None
