"""BLEU for whole batches: NLTK's sentence BLEU, and the statistics of sacreBLEU's corpus BLEU."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from alchemy_core.utils.arrays.rows import Mask, Numbers
from alchemy_core.utils.arrays.tokens import Tokens

Floats: TypeAlias = NDArray[np.float64]

ORDERS = (1, 2, 3, 4)


def clipped_matches(tokens: Tokens, identical: Mask) -> Numbers:
    """How many n-grams of each prediction its label has too, as `(orders, pairs)`.

    `tokens` holds all predictions and then all labels.
    """
    counts = tokens.counts.reshape(2, -1)
    matches = np.where(identical, possible(counts[0]), 0)
    short = counts.max(axis=0) <= 64
    if len(places := np.flatnonzero(~identical & short)):
        matches[:, places] = _matches_by_bits(tokens, places)
    if (long := ~identical & ~short).any():
        matches += _matches_by_sorting(tokens, long)
    return matches


def _matches_by_bits(tokens: Tokens, places: Numbers) -> Numbers:
    """A set of places in a label fits one integer. Each n-gram of the prediction uses up the first that matches."""
    codes = tokens.codes.astype(np.min_scalar_type(-len(tokens.words) - 2))

    def by_place(texts: Numbers, pad: int) -> NDArray[Any]:
        steps = np.arange(tokens.counts[texts].max())[:, None]
        return np.where(steps < tokens.counts[texts], codes.take(tokens.offsets[texts] + steps, mode="clip"), pad)

    predicted, wanted = by_place(places, -1), by_place(places + len(tokens.counts) // 2, -2)  # (tokens, pairs) each
    equal = np.zeros(predicted.shape, np.min_scalar_type(2 ** len(wanted) - 1))
    for token in wanted[::-1]:
        equal += equal
        equal += predicted == token
    starts: NDArray[Any] = np.zeros((len(ORDERS), len(places)), equal.dtype)
    used = starts.copy()
    for same in equal[::-1]:
        starts[1:] = same & (starts[:-1] >> 1)
        starts[0] = same
        free = starts & ~used
        used |= free & -free
    return np.asarray(np.bitwise_count(used), np.int64)


def _matches_by_sorting(tokens: Tokens, wanted: Mask) -> Numbers:
    """For texts of any length: sorting brings the equal n-grams of a pair together."""
    pairs = len(wanted)
    matches = np.zeros((len(ORDERS), pairs), np.int64)
    places = np.flatnonzero(np.tile(wanted, 2).repeat(tokens.counts) & _may_match(tokens))
    codes = tokens.codes[places]
    texts = tokens.owners[places]
    code_bits = len(tokens.words).bit_length()
    pair_bits = pairs.bit_length()
    # A key is, from its high bits to its low: the pair, the n-gram, and whether it is of the label.
    owners = np.concatenate([np.arange(pairs) << (63 - pair_bits)] * 2)
    owners[pairs:] |= 1
    owners = owners[texts]
    grams = codes
    bits = code_bits
    for order in ORDERS:
        if order > 1:
            if bits + code_bits + pair_bits > 62:
                grams = np.unique(grams, return_inverse=True)[1]
                bits = len(grams).bit_length()
            grams = (grams[:-1] << code_bits) | codes[order - 1 :]
            bits = bits + code_bits
        starts = slice(len(grams))
        ends = slice(order - 1, None)
        is_unbroken = (places[ends] - places[starts] == order - 1) & (texts[ends] == texts[starts])
        keys = (owners[starts] | (grams << 1))[is_unbroken]
        if not len(keys):
            break
        keys.sort(kind="stable")  # the keys come in runs, which this kind makes use of
        bounds = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1], [True]]))
        runs = keys[bounds[:-1]]
        sizes = np.diff(bounds)
        shared = np.flatnonzero(runs[1:] ^ runs[:-1] == 1)
        clipped = np.minimum(sizes[shared], sizes[shared + 1])
        matches[order - 1] += np.bincount(runs[shared] >> (63 - pair_bits), clipped, pairs).astype(np.int64)
    return matches


def _may_match(tokens: Tokens) -> Mask:
    """Leaves out the words that their label lacks, which is most of a long reply. Words may share a bit."""
    pairs = len(tokens.counts) // 2
    first = tokens.offsets[pairs]
    bits = np.uint64(1) << (tokens.codes & 63).astype(np.uint64)
    in_label = np.zeros(pairs, np.uint64)
    np.bitwise_or.at(in_label, tokens.owners[first:] - pairs, bits[first:])
    return np.asarray(np.tile(in_label, 2).repeat(tokens.counts) & bits > 0)


def possible(counts: Numbers) -> Numbers:
    """How many n-grams texts of these lengths have, as `(orders, texts)`."""
    ngrams: Numbers = np.maximum(counts - np.arange(len(ORDERS))[:, None], 0)
    return ngrams


def sentence_bleu(tokens: Tokens, matches: Numbers) -> Floats:
    """NLTK's `sentence_bleu` with smoothing method 1, which counts an order with no match as a tenth."""
    predicted, wanted = np.split(tokens.counts, 2)
    precisions = np.where(matches > 0, matches, 0.1) / np.maximum(possible(predicted), 1)
    brevity = np.minimum(0, 1 - wanted / np.maximum(predicted, 1))
    return np.where(matches[0] > 0, np.exp(brevity + np.log(precisions).mean(axis=0)), 0.0)


def corpus_bleu(matches: Sequence[float], totals: Sequence[float], label_tokens: float) -> float:
    """From sums over all records, with no smoothing."""
    if not all(matches):
        return 0.0
    precision = sum(math.log(match / total) for match, total in zip(matches, totals, strict=True)) / len(ORDERS)
    return math.exp(min(0, 1 - label_tokens / totals[0]) + precision)


def as_13a(tokens: Tokens) -> Tokens:
    """Split words further, as the 13a tokenizer does: `[F1]` is three tokens. If none changes, these same tokens."""
    split = [[word] if word.isalnum() else _tokenizer()(word).split() for word in tokens.words]
    changes = np.array([pieces != [word] for word, pieces in zip(tokens.words, split, strict=True)], bool)
    if not changes.take(tokens.codes).any():
        return tokens
    numbers: dict[str, int] = {}
    pieces = [[numbers.setdefault(piece, len(numbers)) for piece in word] for word in split]
    return Tokens(list(numbers), *tokens.respelled(pieces))


@cache
def _tokenizer() -> Any:
    from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

    return Tokenizer13a()
