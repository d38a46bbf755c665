"""Noise on the prompt. Each token's fate is a hash of the key, the record's index and the token's place."""

from collections.abc import Mapping

import numpy as np

from alchemy_core.plugin import UNKNOWN
from alchemy_core.records.text.codec import Codec
from alchemy_core.spec import NOISE_MODES, Noise
from alchemy_core.utils.arrays import keyed, rows
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.render import Field, Fields, Piece
from alchemy_core.utils.arrays.rows import PAD, Rows
from alchemy_core.utils.arrays.vocabulary import Vocabulary

PROMPT_FIELDS = ("element", "transformation", "instruction")


def with_noise(fields: Fields, codec: Codec, noise: Noise, streams: Hashes) -> Fields:
    """The fields of published records, with noise on their prompts."""
    words = codec.published.words
    prompt = {name: _tokens(fields[name], words, len(streams)) for name in PROMPT_FIELDS}
    return {**fields, **add_noise(prompt, noise, streams, words)}


def _tokens(field: Field, words: Vocabulary, count: int) -> Rows:
    parts = [np.tile(words.lookup(part.split()), (count, 1)) if isinstance(part, str) else part.rows for part in field]
    tokens = np.hstack(parts) if len(parts) > 1 else parts[0]
    return tokens if tokens.min() > PAD else rows.compact(tokens, tokens != PAD)


def add_noise(prompt: Mapping[str, Rows], noise: Noise, streams: Hashes, words: Vocabulary) -> Fields:
    """The fields of the prompt after noise, and the `input` that they make. `streams` has a key for each record."""
    noisy = dict(prompt)
    for number, name in enumerate(PROMPT_FIELDS):
        if noise.domain in (name, "all"):
            noisy[name] = _damage(prompt[name], noise, streams[:, None] + np.uint64(number), words.numbers[UNKNOWN])
    fields = {name: (Piece(tokens, words),) for name, tokens in noisy.items()}
    element, *others = noisy.values()
    if element.size and element[:, 0].min() != PAD:
        return {"input": (*fields["element"], *(Piece(tokens, words, keeps_lead=True) for tokens in others)), **fields}
    joined = np.hstack([element, *others])  # the first field may be empty, and must then leave no space
    return {"input": (Piece(rows.compact(joined, joined != PAD), words),), **fields}


def _damage(tokens: Rows, noise: Noise, streams: keyed.Hashes, unknown: int) -> Rows:
    count, length = tokens.shape
    if not length:
        return tokens
    draws = keyed.hashed(streams, np.arange(1, length + 1)).ravel()
    flat = tokens.ravel()
    hits = np.flatnonzero(keyed.chance(draws, noise.p))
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
