"""The original's metrics, with its definitions: first for each record, and then from their sums."""

import math
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cpdist

from alchemy_core.api.templates import ANSWER
from alchemy_core.arrays import columns
from alchemy_core.arrays.tokens import tokenize
from alchemy_core.scoring import bleu

Figures: TypeAlias = dict[tuple[Any, ...], NDArray[Any]]
"""Named values, one for each record, that mean something when summed."""
Sums: TypeAlias = Mapping[tuple[Any, ...], float]

PARTS = ("full", "reasoning", "answer")
METRICS = ("exact_match", "edit_distance", "bleu")
_Z95 = 1.959963984540054


def split_parts(texts: pa.Array | pa.ChunkedArray) -> dict[str, pa.Array]:
    """The text without white space at its ends, and what stands before and after its last `<answer>`."""
    full = pc.utf8_trim_whitespace(columns.whole(texts))
    halves = pc.split_pattern(full, ANSWER, max_splits=1, reverse=True)
    offsets = columns.numbers(halves.offsets)
    pieces = pa.concat_arrays([halves.values, columns.strings([""])])
    before = np.where(np.diff(offsets) == 2, offsets[:-1], len(pieces) - 1)
    return {"full": full, "reasoning": columns.take(pieces, before), "answer": columns.take(pieces, offsets[1:] - 1)}


def measure(predicted: Mapping[str, pa.Array], wanted: Mapping[str, pa.Array]) -> Figures:
    figures: Figures = {}
    for part in PARTS:
        same = columns.mask(pc.equal(predicted[part], wanted[part]))
        distance = np.zeros(len(same))
        if not same.all():
            texts = [columns.take(own[part], ~same).to_pylist() for own in (predicted, wanted)]
            distance[~same] = cpdist(*texts, scorer=Levenshtein.normalized_distance, dtype=np.float64)
        both = pa.concat_arrays([predicted[part], wanted[part]])
        tokens = tokenize(both)
        for name, values in zip(METRICS, (same, distance, bleu.sentence_bleu(tokens, same)), strict=True):
            figures[part, name] = values
            figures[part, name, "squared"] = np.square(values)
        if (columns.text_bytes(both) == ord("\n")).any():  # 13a joins words that are hyphenated across lines
            tokens = tokenize(pc.replace_substring(pc.utf8_rtrim_whitespace(both), "-\n", ""))
        fine = bleu.as_13a(tokens)
        counts, figures[part, "label_tokens"] = np.split(fine.counts, 2)
        for order, matches, total in zip(
            bleu.ORDERS, bleu.clipped_matches(fine, same), bleu.possible(counts), strict=True
        ):
            figures[part, "matches", order], figures[part, "ngrams", order] = matches, total
    return figures


def summarise(sums: Sums, part: str, count: int) -> dict[str, Any]:
    """One part, under the keys of the original's results.json, with two more."""
    means = [sums[part, name] / count for name in METRICS]
    variances = [sums[part, name, "squared"] / count - mean**2 for name, mean in zip(METRICS, means, strict=True)]
    spreads = [math.sqrt(own) if own > 1e-13 else 0.0 for own in variances]  # less is rounding error
    matches, totals = ([sums[part, name, order] for order in bleu.ORDERS] for name in ("matches", "ngrams"))
    return {
        "total_samples": count,
        **dict(zip(("exact_match_accuracy", "avg_edit_distance", "avg_bleu_score"), means, strict=True)),
        **dict(zip(("exact_match_accuracy_std", "edit_distance_std", "bleu_score_std"), spreads, strict=True)),
        "exact_match_interval": wilson_interval(means[0], count),
        "corpus_bleu": bleu.corpus_bleu(matches, totals, sums[part, "label_tokens"]),
    }


def wilson_interval(share: float, count: int) -> list[float]:
    """A 95% interval that stays honest at 0% and 100%."""
    z2 = _Z95**2 / count
    half = math.sqrt(z2 * share * (1 - share) + z2**2 / 4)
    low, high = ((share + z2 / 2 + sign * half) / (1 + z2) for sign in (-1, 1))
    return [low if share > 0 else 0.0, high if share < 1 else 1.0]
