"""Several outputs for each record: pass@k and the majority vote."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from alchemy_core.evaluate.judging.arrays import Floats
from alchemy_core.evaluate.judging.tags import UNTAGGED, Tag
from alchemy_core.evaluate.scores.blocks import ScoredBlock
from alchemy_core.evaluate.scores.results import SampleScores
from alchemy_core.utils.arrays import columns, keyed, rows
from alchemy_core.utils.arrays.rows import Mask, Numbers, Picked
from alchemy_core.utils.arrays.text_hashes import text_keys
from alchemy_core.utils.tag_values import TagValue

_USUAL_K = sorted({3, 5, 10, 100} | {2**power for power in range(20)})


class Accuracies(NamedTuple):
    """Figures in which each record counts once, however many of its requests were answered."""

    accuracy: float
    strict_accuracy: float
    baselines: dict[str, float]
    of_samples: SampleScores


@dataclass(frozen=True)
class SampledAccuracies:
    """The accuracies of a whole file, and of its groups. There are none if no record has a second output."""

    overall: Accuracies | None = None
    by_tag: dict[tuple[str, TagValue], Accuracies] = field(default_factory=dict)
    """By a tag's name and value."""


class _PerOutput(NamedTuple):
    """Arrays with a value for each output. Hashes stand for records and answers."""

    record: Numbers
    answer: Numbers
    has_answer: Mask
    right: Mask
    strictly_right: Mask
    guessing: Floats


@dataclass(frozen=True)
class _PerRecord:
    """Arrays with a value for each record."""

    outputs: Numbers
    accuracy: Floats
    strict_accuracy: Floats
    guessing: Floats
    baselines: dict[str, Mask]
    majority: Floats
    passes: dict[int, Floats]
    """By k."""

    def means(self, picked: Picked) -> Accuracies:
        """The means over some records. One with too few outputs for a k, as requests failed, is left out of that k."""
        outputs = self.outputs[picked]
        pass_at_k = {}
        guessing_at_k = {}
        for k, passes in self.passes.items():
            has_enough = outputs >= k
            if has_enough.any():
                pass_at_k[str(k)] = float(passes[picked][has_enough].mean())
                guessing_at_k[str(k)] = _one_of_k_guesses(k, self.guessing[picked][has_enough])

        of_samples = SampleScores(
            records=len(outputs),
            pass_at_k=pass_at_k,
            guessing_at_k=guessing_at_k,
            majority_accuracy=float(self.majority[picked].mean()),
        )
        return Accuracies(
            accuracy=float(self.accuracy[picked].mean()),
            strict_accuracy=float(self.strict_accuracy[picked].mean()),
            baselines={name: float(right[picked].mean()) for name, right in self.baselines.items()},
            of_samples=of_samples,
        )


class SampleTally:
    """Keeps a few numbers for each output, since the samples of a record may stand anywhere in a file."""

    def __init__(self) -> None:
        self._blocks: list[_PerOutput] = []
        self._baselines: dict[str, list[Mask]] = defaultdict(list)
        self._numbers_of_values: dict[TagValue, int] = {}
        self._tags: list[dict[str, Numbers]] = []
        """For each block and tag, the number of each row's value, or `UNTAGGED`."""

    def add(self, block: ScoredBlock) -> None:
        judgement = block.judgement
        records = text_keys(judgement.answers)
        for name in ("id", "prompt"):
            if name in block.table.column_names:
                records = keyed.hashed(records, text_keys(block.table[name]))

        outputs = _PerOutput(
            record=records.view(np.int64),
            answer=text_keys(judgement.read).view(np.int64),
            has_answer=~columns.is_empty(judgement.read),
            right=judgement.right,
            strictly_right=judgement.strictly_right,
            guessing=judgement.key.chances,
        )
        self._blocks.append(outputs)
        self._tags.append({name: self._numbered(tag) for name, tag in judgement.tags.items()})
        for name, right in block.baselines.items():
            self._baselines[name].append(right)

    def _numbered(self, tag: Tag) -> Numbers:
        """Each row's value, by a number that means the same in all blocks."""
        known = self._numbers_of_values
        numbers = np.array([known.setdefault(value, len(known)) for value in tag.values])
        return np.where(tag.which == UNTAGGED, UNTAGGED, numbers[tag.which])

    def accuracies(self) -> SampledAccuracies:
        if not self._blocks:
            return SampledAccuracies()
        outputs = _PerOutput(*map(np.concatenate, zip(*self._blocks, strict=True)))
        _, first_outputs, record_of = np.unique(outputs.record, return_index=True, return_inverse=True)
        if len(first_outputs) == len(record_of):
            return SampledAccuracies()
        records = self._per_record(outputs, first_outputs, record_of)

        values = list(self._numbers_of_values)
        by_tag = {}
        for name in set().union(*self._tags):
            for number, picked in rows.groups(self._whole_tag(name)[first_outputs]):
                if number != UNTAGGED:
                    by_tag[name, values[number]] = records.means(picked)
        return SampledAccuracies(records.means(rows.ALL), by_tag)

    def _per_record(self, outputs: _PerOutput, first_outputs: Numbers, record_of: Numbers) -> _PerRecord:
        """Gather the outputs by record. `first_outputs` has one for each record, and `record_of` each one's record."""
        counts = np.bincount(record_of)
        rights = np.bincount(record_of, outputs.right).astype(np.int64)
        largest_k = int(np.sort(counts)[len(counts) // 2])  # at least half of the records have so many
        ks = [k for k in _USUAL_K if k < largest_k] + [largest_k]

        votes = outputs.has_answer
        return _PerRecord(
            outputs=counts,
            accuracy=rights / counts,
            strict_accuracy=np.bincount(record_of, outputs.strictly_right) / counts,
            guessing=outputs.guessing[first_outputs],
            baselines={name: np.concatenate(blocks)[first_outputs] for name, blocks in self._baselines.items()},
            majority=_majority(record_of[votes], outputs.answer[votes], outputs.right[votes], len(counts)),
            passes={k: pass_at(k, counts, rights) for k in ks},
        )

    def _whole_tag(self, name: str) -> Numbers:
        """The numbers of one tag's values, for all outputs."""
        parts = []
        for block, tags in zip(self._blocks, self._tags, strict=True):
            untagged = np.full(len(block.record), UNTAGGED)
            parts.append(tags.get(name, untagged))
        return np.concatenate(parts)


def _one_of_k_guesses(k: int, chances: Floats) -> float | None:
    """How often one of k guesses is right, if the chance of a guess is known."""
    if np.isnan(chances).any():
        return None
    return float((1 - (1 - chances) ** k).mean())


def pass_at(k: int, counts: Numbers, rights: Numbers) -> Floats:
    """For each record, the chance that k of its outputs, drawn without replacement, hold a right one.

    It is NaN for a record with fewer. Each different pair of a count and a number of right outputs is worked out once.
    """
    base = int(counts.max()) + 1
    cases, which = np.unique(counts * base + rights, return_inverse=True)
    chances = np.full(len(cases), np.nan)
    for place, case in enumerate(cases.tolist()):
        count, right = divmod(case, base)
        if count >= k:
            chances[place] = 1 - math.comb(count - right, k) / math.comb(count, k)
    return np.asarray(chances[which])


def _majority(records: Numbers, answers: Numbers, right: Mask, record_count: int) -> Floats:
    """For each record, the chance that its commonest answer is right, with ties drawn by lot."""
    pairs = np.stack([records, answers], axis=1)
    _, distinct, votes = np.unique(pairs, axis=0, return_index=True, return_counts=True)
    records = records[distinct]
    right = right[distinct]

    most_votes = np.zeros(record_count, np.int64)
    np.maximum.at(most_votes, records, votes)
    leads = votes == most_votes[records]
    leaders = np.bincount(records[leads], minlength=record_count)
    right_leaders = np.bincount(records[leads], right[leads], minlength=record_count)
    return np.asarray(right_leaders / np.maximum(leaders, 1))
