"""The original's metrics, with its definitions: exact match, edit distance and BLEU, of an output and of its parts."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cpdist

from alchemy_core.evaluate.judging.arrays import Floats
from alchemy_core.evaluate.scores import bleu
from alchemy_core.evaluate.scores.results import PartScores
from alchemy_core.evaluate.scores.wilson import wilson_interval
from alchemy_core.plugin import ANSWER
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Mask, Numbers, Picked
from alchemy_core.utils.arrays.tokens import Tokens, around_last, tokenize

Parts: TypeAlias = Mapping[str, pa.Array]
"""Texts under each of the names in `PARTS`."""

PARTS = ("full", "reasoning", "answer")
METRICS = ("exact_match", "edit_distance", "bleu")
_ROUNDING_ERROR = 1e-13


class PartFigures(NamedTuple):
    """The metrics of one part. The last axis of each array runs over the records, until `total` sums it away."""

    scores: NDArray[Any]
    """A row for each of `METRICS`."""
    squares: NDArray[Any]
    """The squares of the scores, for their standard deviations."""
    label_words: NDArray[Any]
    label_tokens: NDArray[Any]
    """As corpus BLEU splits them."""
    matches: NDArray[Any]
    """For corpus BLEU, a row for each order: the n-grams that the label has too."""
    ngrams: NDArray[Any]
    """Likewise, all n-grams of the prediction."""

    @property
    def is_exact(self) -> Mask:
        """Whether each text equals its label."""
        return np.asarray(self.values_of("exact_match") == 1)

    def values_of(self, metric: str) -> Floats:
        """Each record's value of one of `METRICS`."""
        return np.asarray(self.scores[METRICS.index(metric)], float)

    def total(self, places: Picked) -> "PartFigures":
        """The sums over some records."""
        return PartFigures(*(values[..., places].sum(axis=-1) for values in self))

    def plus(self, other: "PartFigures") -> "PartFigures":
        """The sum of two totals."""
        return PartFigures(*map(np.add, self, other))

    def suit_bleu(self) -> bool:
        """Whether all labels have four words. Against a shorter one, even a perfect prediction gets under 1."""
        return bool(self.label_words.min() >= max(bleu.ORDERS))

    def summary(self, count: int, trials: float) -> PartScores:
        """The means, from the total of `count` records. `trials` is what the interval counts."""
        means = self.scores / count
        variances = self.squares / count - np.square(means)
        deviations = np.sqrt(np.where(variances > _ROUNDING_ERROR, variances, 0))

        mean = dict(zip(METRICS, means.tolist(), strict=True))
        deviation = dict(zip(METRICS, deviations.tolist(), strict=True))
        return PartScores(
            total_samples=count,
            exact_match_accuracy=mean["exact_match"],
            avg_edit_distance=mean["edit_distance"],
            avg_bleu_score=mean["bleu"],
            exact_match_accuracy_std=deviation["exact_match"],
            edit_distance_std=deviation["edit_distance"],
            bleu_score_std=deviation["bleu"],
            exact_match_interval=wilson_interval(mean["exact_match"], trials),
            corpus_bleu=bleu.corpus_bleu(self.matches.tolist(), self.ngrams.tolist(), int(self.label_tokens)),
        )


def split_parts(texts: pa.Array | pa.ChunkedArray) -> Parts:
    """Each text without white space at its ends, and what stands before and after its last `<answer>`."""
    full = pc.utf8_trim_whitespace(columns.whole(texts))
    reasoning, answer = around_last(full, ANSWER)
    return {"full": full, "reasoning": reasoning, "answer": answer}


def measure(predicted: Parts, wanted: Parts, *, split_at_marker: bool) -> dict[str, PartFigures]:
    """The metrics of each part of each prediction.

    `split_at_marker` says that the parts are those of `split_parts`, whose tokens are then among the whole's.
    """

    def tokens_of(part: str) -> Tokens:
        return tokenize(pa.concat_arrays([predicted[part], wanted[part]]))

    full = tokens_of("full")
    marker_touches_a_word = any(ANSWER in word and word != ANSWER for word in full.words)
    if split_at_marker and not marker_touches_a_word:
        reasoning, answer = _around_last_marker(full)
    else:
        reasoning = tokens_of("reasoning")
        answer = tokens_of("answer")

    tokens = {"full": full, "reasoning": reasoning, "answer": answer}
    return {part: _measure_part(predicted[part], wanted[part], tokens[part]) for part in PARTS}


def _around_last_marker(tokens: Tokens) -> tuple[Tokens, Tokens]:
    """The tokens before each text's last marker, and those after it. Without a marker, all are after it."""
    starts = tokens.offsets[:-1]
    ends = tokens.offsets[1:]
    markers = np.concatenate([[-1], np.flatnonzero(tokens.flags([ANSWER]))])
    last_marker = markers[markers.searchsorted(ends) - 1]  # that of an earlier text, if this one has none

    before = _sliced(tokens, starts, np.maximum(last_marker, starts))
    after = _sliced(tokens, np.maximum(last_marker + 1, starts), ends)
    return before, after


def _sliced(tokens: Tokens, starts: Numbers, stops: Numbers) -> Tokens:
    """New texts, each of which has the tokens from a start to a stop."""
    counts = stops - starts
    offsets = np.concatenate([[0], counts.cumsum()])
    places = (starts - offsets[:-1]).repeat(counts) + np.arange(offsets[-1])
    return Tokens(tokens.words, tokens.codes.take(places), offsets)


def _measure_part(predicted: pa.Array, wanted: pa.Array, words: Tokens) -> PartFigures:
    """The metrics of one part. `words` has those of all predictions, and then those of all labels."""
    is_same = columns.mask(pc.equal(predicted, wanted))
    word_matches = bleu.clipped_matches(words, is_same)
    distances = _edit_distances(predicted, wanted, is_same)
    scores = np.stack([is_same, distances, bleu.sentence_bleu(words, word_matches)])

    tokens = bleu.as_13a(words, pa.concat_arrays([predicted, wanted]))
    token_matches = word_matches if tokens is words else bleu.clipped_matches(tokens, is_same)
    predicted_tokens, label_tokens = np.split(tokens.counts, 2)
    return PartFigures(
        scores=scores,
        squares=np.square(scores),
        label_words=words.counts[len(predicted) :],
        label_tokens=label_tokens,
        matches=token_matches,
        ngrams=bleu.ngram_counts(predicted_tokens),
    )


def _edit_distances(predicted: pa.Array, wanted: pa.Array, is_same: Mask) -> Floats:
    distances = np.zeros(len(is_same))
    if not is_same.all():
        predictions = columns.take(predicted, ~is_same).to_pylist()
        labels = columns.take(wanted, ~is_same).to_pylist()
        distances[~is_same] = cpdist(predictions, labels, scorer=Levenshtein.normalized_distance, dtype=np.float64)
    return distances


def differ_only_in_spacing(predicted: pa.Array, wanted: pa.Array, among: Mask) -> Mask:
    """Which texts, among those flagged, are equal once all white space is taken out."""
    predicted_bytes = columns.numbers(pc.binary_length(predicted))
    wanted_bytes = columns.numbers(pc.binary_length(wanted))
    among = among & (predicted_bytes <= 4 * wanted_bytes + 16)  # a long reply differs in more

    def without_spaces(texts: pa.Array) -> pa.Array:
        return pc.replace_substring_regex(columns.take(texts, among), r"\s+", "")

    are_equal = np.zeros(len(among), bool)
    if among.any():
        are_equal[among] = columns.mask(pc.equal(without_spaces(predicted), without_spaces(wanted)))
    return are_equal
