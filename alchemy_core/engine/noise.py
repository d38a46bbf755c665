"""Noise on the prompt. Each token's fate is a hash of the key, the record's index and the token's place."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from alchemy_core.api.templates import UNKNOWN
from alchemy_core.engine import keyed, rows
from alchemy_core.engine.rows import PAD, Rows
from alchemy_core.engine.vocabulary import Field, Vocabulary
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
    joined = np.hstack(list(noisy.values()))
    return {"input": (rows.compact(joined, joined != PAD),)} | {name: (own,) for name, own in noisy.items()}


def _damage(tokens: Rows, noise: Noise, streams: keyed.Hashes, unknown: int) -> Rows:
    draws = keyed.hashed(streams, np.arange(1, tokens.shape[1] + 1))
    hits = np.flatnonzero((draws >> np.uint64(11) < int(noise.p * 2**53)) & (tokens != PAD))
    modes = draws.ravel()[hits] % np.uint64(3) if noise.mode == "hybrid" else NOISE_MODES.index(noise.mode)
    inserted, deleted, modified = (hits[np.broadcast_to(modes == mode, hits.shape)] for mode in range(3))
    flat = tokens.flatten()
    flat[deleted] = PAD
    flat[modified] = unknown
    flat = np.insert(flat, inserted, unknown)
    gained, lost = (np.bincount(own // max(1, tokens.shape[1]), minlength=len(tokens)) for own in (inserted, deleted))
    return rows.from_flat(flat[flat != PAD], rows.lengths(tokens) + gained - lost)
