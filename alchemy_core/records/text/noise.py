"""Noise on the prompt. Each token's fate is a hash of the key, the record's index and the token's place."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from alchemy_core.plugin import UNKNOWN
from alchemy_core.records.text.codec import Codec
from alchemy_core.spec import Noise
from alchemy_core.utils.arrays import keyed, rows
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.render import Field, Fields, Piece
from alchemy_core.utils.arrays.rows import PAD, Numbers, Rows
from alchemy_core.utils.arrays.vocabulary import Vocabulary

PROMPT_FIELDS = ("element", "transformation", "instruction")
"""The fields that make the published `input`, in their order."""


class _Hits(NamedTuple):
    """The tokens that each kind of noise hits, by their places in the rows laid end to end."""

    inserted: Numbers
    """An `<unk>` goes before each of these."""
    deleted: Numbers
    modified: Numbers
    """Each of these becomes `<unk>`."""


def with_noise(fields: Fields, codec: Codec, noise: Noise, streams: Hashes) -> Fields:
    """The fields of published records, with noise on their prompts."""
    words = codec.published.words
    prompt = {name: _as_tokens(fields[name], words, len(streams)) for name in PROMPT_FIELDS}
    return {**fields, **add_noise(prompt, noise, streams, words)}


def add_noise(prompt: Mapping[str, Rows], noise: Noise, streams: Hashes, words: Vocabulary) -> Fields:
    """The fields of the prompt after noise, and the `input` that they make. `streams` has a key for each record."""
    noisy = dict(prompt)
    for number, name in enumerate(PROMPT_FIELDS):
        if noise.domain in (name, "all"):
            field_streams = streams[:, None] + np.uint64(number)
            noisy[name] = _damage(prompt[name], noise, field_streams, words.numbers[UNKNOWN])
    fields = {name: (Piece(tokens, words),) for name, tokens in noisy.items()}

    element, *later_fields = noisy.values()
    no_element_is_empty = element.size and element[:, 0].min() != PAD
    if no_element_is_empty:
        later_pieces = [Piece(tokens, words, keeps_lead=True) for tokens in later_fields]
        return {"input": (*fields["element"], *later_pieces), **fields}

    # An empty first field must leave no space, so all tokens move together.
    joined = np.hstack([element, *later_fields])
    return {"input": (Piece(rows.compact(joined, joined != PAD), words),), **fields}


def _as_tokens(field: Field, words: Vocabulary, count: int) -> Rows:
    """A field of so many records as one row of tokens for each, without gaps."""
    parts = []
    for part in field:
        if isinstance(part, str):
            parts.append(np.tile(words.lookup(part.split()), (count, 1)))
        else:
            parts.append(part.rows)

    tokens = np.hstack(parts) if len(parts) > 1 else parts[0]
    if tokens.min() > PAD:
        return tokens
    return rows.compact(tokens, tokens != PAD)


def _draw_hits(tokens: Rows, noise: Noise, streams: Hashes) -> _Hits:
    draws = keyed.hashed(streams, np.arange(1, tokens.shape[1] + 1)).ravel()
    hits = np.flatnonzero(keyed.chance(draws, noise.p))
    hits = hits[tokens.ravel()[hits] != PAD]

    if noise.mode == "hybrid":
        kinds = draws[hits] % np.uint64(3)
        return _Hits(inserted=hits[kinds == 0], deleted=hits[kinds == 1], modified=hits[kinds == 2])

    none = hits[:0]
    return _Hits(
        inserted=hits if noise.mode == "insert" else none,
        deleted=hits if noise.mode == "delete" else none,
        modified=hits if noise.mode == "modify" else none,
    )


def _damage(tokens: Rows, noise: Noise, streams: Hashes, unknown: int) -> Rows:
    """Rows of tokens after noise. `unknown` is the number of `<unk>`."""
    count, length = tokens.shape
    if not length:
        return tokens

    tokens = np.ascontiguousarray(tokens)  # so that laying the rows end to end copies nothing
    hits = _draw_hits(tokens, noise, streams)
    insertions = np.bincount(hits.inserted // length, minlength=count)
    deletions = np.bincount(hits.deleted // length, minlength=count)
    growth = insertions - deletions
    width = length + int(growth.max())

    # How far each token lies past the one before it, in the damaged rows laid end to end.
    strides = np.ones(tokens.size, np.int64)
    strides[hits.inserted] = 2
    strides[hits.deleted] = 0
    strides[length::length] += width - length - growth[:-1]  # past the padding of the row before

    # A spare cell before the first row takes the deleted tokens.
    places = strides.cumsum()
    places[hits.deleted] = 0
    damaged = np.full(1 + count * width, PAD)
    damaged[places] = tokens.ravel()
    damaged[places[hits.modified]] = unknown
    damaged[places[hits.inserted] - 1] = unknown
    return damaged[1:].reshape(count, width)
