"""BLEU for whole batches: NLTK's sentence BLEU, and the statistics of sacreBLEU's corpus BLEU.

Throughout, `tokens` holds all predictions and then all labels. A prediction and its label are a pair.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from alchemy_core.evaluate.judging.arrays import Floats
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Mask, Numbers
from alchemy_core.utils.arrays.tokens import Tokens, tokenize

ORDERS = (1, 2, 3, 4)
_BITS = 64


def sentence_bleu(tokens: Tokens, matches: Numbers) -> Floats:
    """NLTK's `sentence_bleu` with smoothing method 1, which counts an order with no match as a tenth."""
    predicted_counts, label_counts = np.split(tokens.counts, 2)
    precisions = np.where(matches > 0, matches, 0.1) / np.maximum(ngram_counts(predicted_counts), 1)
    log_brevity = np.minimum(0, 1 - label_counts / np.maximum(predicted_counts, 1))
    scores = np.exp(log_brevity + np.log(precisions).mean(axis=0))
    return np.where(matches[0] > 0, scores, 0.0)


def corpus_bleu(matches: Sequence[float], totals: Sequence[float], label_tokens: float) -> float:
    """BLEU without smoothing, from sums over all records."""
    if not all(matches):
        return 0.0
    log_precisions = [math.log(match / total) for match, total in zip(matches, totals, strict=True)]
    log_brevity = min(0, 1 - label_tokens / totals[0])
    return math.exp(log_brevity + sum(log_precisions) / len(ORDERS))


def ngram_counts(token_counts: Numbers) -> Numbers:
    """How many n-grams texts of these lengths have, as `(orders, texts)`."""
    ngrams: Numbers = np.maximum(token_counts - np.arange(len(ORDERS))[:, None], 0)
    return ngrams


def clipped_matches(tokens: Tokens, is_identical: Mask) -> Numbers:
    """How many n-grams of each prediction its label has too, as `(orders, pairs)`."""
    predicted_counts, label_counts = np.split(tokens.counts, 2)
    matches = np.where(is_identical, ngram_counts(predicted_counts), 0)
    fits_in_bits = np.maximum(predicted_counts, label_counts) <= _BITS

    short_pairs = np.flatnonzero(~is_identical & fits_in_bits)
    if len(short_pairs):
        matches[:, short_pairs] = _matches_by_bits(tokens, short_pairs)
    is_long = ~is_identical & ~fits_in_bits
    if is_long.any():
        matches += _matches_by_sorting(tokens, is_long)
    return matches


def _matches_by_bits(tokens: Tokens, pairs: Numbers) -> Numbers:
    """The matches of short pairs, in which a set of places in the label fits one integer.

    Each n-gram of the prediction uses up the first place at which the label has it.
    """
    codes = tokens.codes.astype(np.min_scalar_type(-len(tokens.words) - 2))

    def padded(texts: Numbers, pad: int) -> NDArray[Any]:
        """The codes of some texts, as `(tokens, texts)`."""
        counts = tokens.counts[texts]
        places = np.arange(counts.max())[:, None]
        return np.where(places < counts, codes.take(tokens.offsets[texts] + places, mode="clip"), pad)

    predictions = padded(pairs, -1)
    labels = padded(pairs + len(tokens.counts) // 2, -2)

    # For each token of a prediction, the places at which its label has the same.
    same_token = np.zeros(predictions.shape, np.min_scalar_type(2 ** len(labels) - 1))
    for label_token in labels[::-1]:
        same_token += same_token  # a shift by one place, but quicker
        same_token += predictions == label_token

    # From the end, an n-gram matches where its first token does, and the shorter one after it matches one place on.
    same_ngram: NDArray[Any] = np.zeros((len(ORDERS), len(pairs)), same_token.dtype)
    used = same_ngram.copy()
    for places in same_token[::-1]:
        same_ngram[1:] = places & (same_ngram[:-1] >> 1)
        same_ngram[0] = places
        free = same_ngram & ~used
        used |= free & -free  # the lowest bit
    return np.asarray(np.bitwise_count(used), np.int64)


def _matches_by_sorting(tokens: Tokens, is_wanted: Mask) -> Numbers:
    """The matches of pairs of any length. Sorting brings the equal n-grams of a pair together.

    A key has, from its high bits to its low: the pair, the n-gram, and whether it is of the label.
    """
    pair_count = len(is_wanted)
    pair_shift = 63 - pair_count.bit_length()
    code_bits = len(tokens.words).bit_length()

    places = np.flatnonzero(np.tile(is_wanted, 2).repeat(tokens.counts) & _may_match(tokens))
    codes = tokens.codes[places]
    texts = tokens.owners[places]
    of_predictions = np.arange(pair_count) << pair_shift
    text_keys = np.concatenate([of_predictions, of_predictions | 1])[texts]

    matches = np.zeros((len(ORDERS), pair_count), np.int64)
    ngrams = codes
    ngram_bits = code_bits
    for order in ORDERS:
        if order > 1:
            if ngram_bits + code_bits >= pair_shift:  # number them anew, so that one more token fits
                _, ngrams = np.unique(ngrams, return_inverse=True)
                ngram_bits = len(ngrams).bit_length()
            ngrams = (ngrams[:-1] << code_bits) | codes[order - 1 :]
            ngram_bits += code_bits

        firsts = slice(len(ngrams))
        lasts = slice(order - 1, None)
        is_unbroken = (places[lasts] - places[firsts] == order - 1) & (texts[lasts] == texts[firsts])
        keys = (text_keys[firsts] | (ngrams << 1))[is_unbroken]
        if not len(keys):
            break
        shared_keys, counts = _shared_ngrams(keys)
        matches[order - 1] = np.bincount(shared_keys >> pair_shift, counts, pair_count)
    return matches


def _shared_ngrams(keys: Numbers) -> tuple[Numbers, Numbers]:
    """The keys that occur on both sides of a pair, each with the smaller of its two counts."""
    keys.sort(kind="stable")  # the keys come in runs, which this kind makes use of
    bounds = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1], [True]]))
    distinct = keys[bounds[:-1]]
    counts = np.diff(bounds)
    shared = np.flatnonzero((distinct[1:] ^ distinct[:-1]) == 1)
    return distinct[shared], np.minimum(counts[shared], counts[shared + 1])


def _may_match(tokens: Tokens) -> Mask:
    """A quick filter for the tokens that their label lacks, which are most of a long reply. Words may share a bit."""
    pair_count = len(tokens.counts) // 2
    of_labels = slice(tokens.offsets[pair_count], None)
    bits = np.uint64(1) << (tokens.codes & (_BITS - 1)).astype(np.uint64)

    label_bits = np.zeros(pair_count, np.uint64)
    np.bitwise_or.at(label_bits, tokens.owners[of_labels] - pair_count, bits[of_labels])
    return np.asarray((np.tile(label_bits, 2).repeat(tokens.counts) & bits) > 0)


def as_13a(words: Tokens, texts: pa.Array) -> Tokens:
    """Split the words of these texts as the 13a tokenizer does, for which `[F1]` is three tokens.

    If nothing changes, the result is the very same object.
    """
    if b"-\n" in columns.text_bytes(texts).tobytes():  # 13a joins words that are hyphenated across lines
        words = tokenize(pc.replace_substring(pc.utf8_rtrim_whitespace(texts), "-\n", ""))

    splits = [[word] if word.isalnum() else _tokenizer()(word).split() for word in words.words]
    changes = np.array([pieces != [word] for word, pieces in zip(words.words, splits, strict=True)], bool)
    if not changes.take(words.codes).any():
        return words

    codes: dict[str, int] = {}
    coded_splits = []
    for pieces in splits:
        coded_splits.append([codes.setdefault(piece, len(codes)) for piece in pieces])
    return Tokens(list(codes), *words.respelled(coded_splits))


@cache
def _tokenizer() -> Any:
    from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

    return Tokenizer13a()
