"""The original's metrics, with its definitions: first for each record, and then from their sums."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias, TypedDict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cpdist

from alchemy_core.evaluate.scores import bleu
from alchemy_core.plugin import ANSWER
from alchemy_core.utils.arrays import columns
from alchemy_core.utils.arrays.rows import Mask, Picked
from alchemy_core.utils.arrays.tokens import Tokens, around_last, tokenize

Parts: TypeAlias = Mapping[str, pa.Array]
"""Texts under each of the names in `PARTS`."""

PARTS = ("full", "reasoning", "answer")
METRICS = ("exact_match", "edit_distance", "bleu")
_Z95 = 1.959963984540054


class PartScores(TypedDict):
    """The keys of the original's results.json, and two more."""

    total_samples: int
    exact_match_accuracy: float
    avg_edit_distance: float
    avg_bleu_score: float
    exact_match_accuracy_std: float
    edit_distance_std: float
    bleu_score_std: float
    exact_match_interval: list[float]
    corpus_bleu: float


class Figures(NamedTuple):
    """Of one part. The last axis runs over records, until `total` sums it away."""

    scores: NDArray[Any]
    """A row for each of `METRICS`."""
    squares: NDArray[Any]
    label_words: NDArray[Any]
    label_tokens: NDArray[Any]
    matches: NDArray[Any]
    """For corpus BLEU, a row for each order: the n-grams that the label has too."""
    ngrams: NDArray[Any]

    def total(self, places: Picked) -> "Figures":
        return Figures(*(values[..., places].sum(axis=-1) for values in self))

    def plus(self, other: "Figures") -> "Figures":
        return Figures(*map(np.add, self, other))

    def suit_bleu(self) -> bool:
        """BLEU counts runs of up to four words, so against a shorter label even a perfect prediction gets under 1."""
        return bool(self.label_words.min() >= max(bleu.ORDERS))

    def summary(self, count: int) -> PartScores:
        """From the total of `count` records."""
        exact, distance, sentence_bleu = means = (self.scores / count).tolist()
        variances = self.squares / count - np.square(means)
        spreads = np.sqrt(np.where(variances > 1e-13, variances, 0)).tolist()  # less is rounding error
        return PartScores(
            total_samples=count,
            exact_match_accuracy=exact,
            avg_edit_distance=distance,
            avg_bleu_score=sentence_bleu,
            exact_match_accuracy_std=spreads[0],
            edit_distance_std=spreads[1],
            bleu_score_std=spreads[2],
            exact_match_interval=wilson_interval(exact, count),
            corpus_bleu=bleu.corpus_bleu(self.matches.tolist(), self.ngrams.tolist(), int(self.label_tokens)),
        )


def split_parts(texts: pa.Array | pa.ChunkedArray) -> Parts:
    """The text without white space at its ends, and what stands before and after its last `<answer>`."""
    full = pc.utf8_trim_whitespace(columns.whole(texts))
    reasoning, answer = around_last(full, ANSWER)
    return {"full": full, "reasoning": reasoning, "answer": answer}


def measure(predicted: Parts, wanted: Parts, *, split_at_marker: bool) -> dict[str, Figures]:
    """`split_at_marker` says that the parts are those of `split_parts`, whose tokens are then among the whole's."""
    full = tokenize(pa.concat_arrays([predicted["full"], wanted["full"]]))
    if split_at_marker and not any(ANSWER in word and word != ANSWER for word in full.words):
        halves = _around_last_marker(full)
    else:
        halves = [tokenize(pa.concat_arrays([predicted[part], wanted[part]])) for part in PARTS[1:]]
    return {
        part: _measure(predicted[part], wanted[part], tokens)
        for part, tokens in zip(PARTS, (full, *halves), strict=True)
    }


def _around_last_marker(tokens: Tokens) -> list[Tokens]:
    """The tokens before each text's last marker, and those after it. Without one, all are after it."""
    starts = tokens.offsets[:-1]
    ends = tokens.offsets[1:]
    markers = np.concatenate([[-1], np.flatnonzero(tokens.flags([ANSWER]))])
    last = markers[markers.searchsorted(ends) - 1]
    halves = []
    for first, stop in ((starts, np.maximum(last, starts)), (np.maximum(last + 1, starts), ends)):
        offsets = np.concatenate([[0], (stop - first).cumsum()])
        places = (first - offsets[:-1]).repeat(stop - first) + np.arange(offsets[-1])
        halves.append(Tokens(tokens.words, tokens.codes.take(places), offsets))
    return halves


def _measure(predicted: pa.Array, wanted: pa.Array, tokens: Tokens) -> Figures:
    """`tokens` are those of all predictions, and then of all labels."""
    same = columns.mask(pc.equal(predicted, wanted))
    distance = np.zeros(len(same))
    if not same.all():
        unequal = [columns.take(texts, ~same).to_pylist() for texts in (predicted, wanted)]
        distance[~same] = cpdist(*unequal, scorer=Levenshtein.normalized_distance, dtype=np.float64)
    both = pa.concat_arrays([predicted, wanted])
    matches = bleu.clipped_matches(tokens, same)
    scores = np.stack([same, distance, bleu.sentence_bleu(tokens, matches)])
    label_words = tokens.counts[len(same) :]

    joined = tokens
    if b"-\n" in columns.text_bytes(both).tobytes():  # 13a joins words that are hyphenated across lines
        joined = tokenize(pc.replace_substring(pc.utf8_rtrim_whitespace(both), "-\n", ""))
    fine = bleu.as_13a(joined)
    if fine is not tokens:
        matches = bleu.clipped_matches(fine, same)
    counts, label_tokens = np.split(fine.counts, 2)
    return Figures(scores, np.square(scores), label_words, label_tokens, matches, bleu.possible(counts))


def differ_only_in_spacing(predicted: pa.Array, wanted: pa.Array, among: Mask) -> Mask:
    """Which texts, among those flagged, are equal once all white space is taken out."""
    flags = np.zeros(len(among), bool)
    lengths = [columns.numbers(pc.binary_length(texts)) for texts in (predicted, wanted)]
    among = among & (lengths[0] <= 4 * lengths[1] + 16)  # a long reply differs in more
    if among.any():
        squeezed = (pc.replace_substring_regex(columns.take(texts, among), r"\s+", "") for texts in (predicted, wanted))
        flags[among] = columns.mask(pc.equal(*squeezed))
    return flags


def wilson_interval(share: float, count: float) -> list[float]:
    """A 95% interval that stays honest at 0% and 100%."""
    z2 = _Z95**2 / count
    half = math.sqrt(z2 * share * (1 - share) + z2**2 / 4)
    low, high = ((share + z2 / 2 + sign * half) / (1 + z2) for sign in (-1, 1))
    return [low if share > 0 else 0.0, high if share < 1 else 1.0]
