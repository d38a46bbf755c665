"""Noise on the prompt. Each token's fate is a hash of the key, the record's index and the token's place."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from alchemy_core.api.templates import UNKNOWN
from alchemy_core.arrays import keyed, rows
from alchemy_core.arrays.rows import PAD, Rows
from alchemy_core.arrays.vocabulary import Field, Vocabulary
from alchemy_core.spec.model import Noise
from alchemy_core.spec.schema import NOISE_MODES

PROMPT_FIELDS = ("element", "transformation", "instruction")


def add_noise(
    prompt: Mapping[str, Rows], noise: Noise, key: int, indices: NDArray[Any], vocabulary: Vocabulary
) -> dict[str, Field]:
    """The fields of the prompt after noise, and the `input` that they make."""
    streams = keyed.hashed(key, indices % 2**64 if indices.dtype == object else indices)[:, None]
    noisy = {
        name: _damage(prompt[name], noise, streams + np.uint64(number), vocabulary.numbers[UNKNOWN])
        if noise.domain in (name, "all")
        else prompt[name]
        for number, name in enumerate(PROMPT_FIELDS)
    }
    joined = tuple(noisy.values())
    if not (noisy["element"].size and noisy["element"][:, 0].min() != PAD):  # a field's first piece may not be empty
        tokens = np.hstack(joined)
        joined = (rows.compact(tokens, tokens != PAD),)
    return {"input": joined} | {name: (own,) for name, own in noisy.items()}


def _damage(tokens: Rows, noise: Noise, streams: keyed.Hashes, unknown: int) -> Rows:
    count, length = tokens.shape
    if not length:
        return tokens
    draws, flat = keyed.hashed(streams, np.arange(1, length + 1)).ravel(), tokens.ravel()
    hits = np.flatnonzero(draws >> np.uint64(11) < int(noise.p * 2**53))
    hits = hits[flat[hits] != PAD]
    modes = draws[hits] % np.uint64(3) if noise.mode == "hybrid" else NOISE_MODES.index(noise.mode)
    inserted, deleted, modified = (hits[np.broadcast_to(modes == mode, hits.shape)] for mode in range(3))
    gains = np.bincount(inserted // length, minlength=count) - np.bincount(deleted // length, minlength=count)
    width = length + int(gains.max())
    # How far each token lies past the one before it, in the damaged rows laid end to end.
    strides = np.ones(len(flat), np.int64)
    strides[inserted], strides[deleted] = 2, 0
    strides[length::length] += width - length - gains[:-1]
    places = strides.cumsum()
    places[deleted] = 0  # a spare cell before the first row
    damaged = np.full(1 + count * width, PAD)
    damaged[places] = flat
    damaged[places[modified]] = damaged[places[inserted] - 1] = unknown
    return damaged[1:].reshape(count, width)
