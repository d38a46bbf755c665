"""Several outputs for each record: pass@k and the majority vote."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from alchemy_core.evaluate.judging.tags import TagValue
from alchemy_core.evaluate.scores.bleu import Floats
from alchemy_core.evaluate.scores.blocks import ScoredBlock
from alchemy_core.evaluate.scores.results import SampleScores
from alchemy_core.utils.arrays import columns, rows
from alchemy_core.utils.arrays.rows import Mask, Numbers, Picked

_USUAL_K = sorted({3, 5, 10, 100, *(2**power for power in range(20))})


class _Outputs(NamedTuple):
    """Hashes stand for records and answers."""

    record: Numbers
    answer: Numbers
    votes: Mask
    right: Mask
    strictly_right: Mask
    guessing: Floats


class ByRecord(NamedTuple):
    """Figures in which each record counts once, however many of its requests were answered."""

    accuracy: float
    strict_accuracy: float
    baselines: dict[str, float]
    scores: SampleScores


@dataclass(frozen=True)
class _Records:
    outputs: Numbers
    accuracy: Floats
    strict_accuracy: Floats
    guessing: Floats
    baselines: dict[str, Mask]
    majority: Floats
    passes: dict[int, Floats]

    def scores(self, picked: Picked) -> ByRecord:
        """Where requests failed, a record may have too few outputs for some k, and is then left out of it."""
        outputs = self.outputs[picked]
        guessing = self.guessing[picked]
        enough = {k: outputs >= k for k in self.passes if k <= outputs.max()}
        scores = SampleScores(
            records=len(outputs),
            pass_at_k={str(k): float(self.passes[k][picked][has].mean()) for k, has in enough.items()},
            guessing_at_k={str(k): _any_of(k, guessing[has]) for k, has in enough.items()},
            majority_accuracy=float(self.majority[picked].mean()),
        )
        baselines = {name: float(right[picked].mean()) for name, right in self.baselines.items()}
        accuracy = float(self.accuracy[picked].mean())
        return ByRecord(accuracy, float(self.strict_accuracy[picked].mean()), baselines, scores)


@dataclass(frozen=True)
class Sampled:
    """All are empty if no record has a second output."""

    overall: ByRecord | None = None
    by_tag: dict[tuple[str, TagValue], ByRecord] = field(default_factory=dict)
    """By a tag's name and value."""


class Samples:
    """Keeps a few numbers of each output, since the samples of a record may stand anywhere in a file."""

    def __init__(self) -> None:
        self._blocks: list[_Outputs] = []
        self._baselines: dict[str, list[Mask]] = {}
        self._values: dict[TagValue, int] = {}
        self._tags: list[dict[str, Numbers]] = []
        """For each block and tag, the number of each row's value, or -1."""

    def add(self, block: ScoredBlock) -> None:
        table = block.table
        judged = block.judgement
        names = [name for name in ("id", "prompt") if name in table.column_names]
        identities = zip(judged.answers.to_pylist(), *(table[name].to_pylist() for name in names), strict=True)
        records = np.fromiter(map(hash, identities), np.int64)
        answers = np.fromiter(map(hash, judged.read.to_pylist()), np.int64)
        self._tags.append({})
        for name, (values, which) in judged.tags.items():
            numbers = [self._values.setdefault(value, len(self._values)) for value in values]
            self._tags[-1][name] = np.array([*numbers, -1])[which]
        for name, right in block.baselines.items():
            self._baselines.setdefault(name, []).append(right)
        votes = ~columns.is_empty(judged.read)
        self._blocks.append(_Outputs(records, answers, votes, judged.right, judged.strictly_right, judged.chances))

    def scores(self) -> Sampled:
        if not self._blocks:
            return Sampled()
        outputs = _Outputs(*map(np.concatenate, zip(*self._blocks, strict=True)))
        _, first, owners, counts = np.unique(outputs.record, return_index=True, return_inverse=True, return_counts=True)
        if counts.max() == 1:
            return Sampled()
        rights = np.bincount(owners, outputs.right).astype(np.int64)
        votes = outputs.votes
        most = int(np.sort(counts)[len(counts) // 2])  # at least half of the records have so many
        records = _Records(
            outputs=counts,
            accuracy=rights / counts,
            strict_accuracy=np.bincount(owners, outputs.strictly_right) / counts,
            guessing=outputs.guessing[first],
            baselines={name: np.concatenate(blocks)[first] for name, blocks in self._baselines.items()},
            majority=_majority(owners[votes], outputs.answer[votes], outputs.right[votes], len(counts)),
            passes={k: pass_at(k, counts, rights) for k in (*(k for k in _USUAL_K if k < most), most)},
        )
        values = list(self._values)
        by_tag = {
            (name, values[number]): records.scores(picked)
            for name in set().union(*self._tags)
            for number, picked in rows.groups(self._numbers(name)[first])
            if number >= 0
        }
        return Sampled(records.scores(rows.ALL), by_tag)

    def _numbers(self, name: str) -> Numbers:
        blocks = zip(self._blocks, self._tags, strict=True)
        return np.concatenate([tags.get(name, np.full(len(block.record), -1)) for block, tags in blocks])


def _any_of(k: int, chances: Floats) -> float | None:
    """How often one of k guesses is right, if the chance of a guess is known."""
    return None if np.isnan(chances).any() else float((1 - (1 - chances) ** k).mean())


def pass_at(k: int, counts: Numbers, rights: Numbers) -> Floats:
    """The chance that k outputs, drawn from a record's without replacement, hold a right one."""
    base = int(counts.max()) + 1
    cases, which = np.unique(counts * base + rights, return_inverse=True)
    pairs = (divmod(case, base) for case in cases.tolist())
    chances = [1 - math.comb(n - right, k) / math.comb(n, k) if n >= k else math.nan for n, right in pairs]
    return np.asarray(np.array(chances)[which])


def _majority(records: Numbers, answers: Numbers, right: Mask, count: int) -> Floats:
    """For each record, the chance that its commonest answer is right, with ties drawn by lot."""
    _, first, votes = np.unique(np.stack([records, answers], axis=1), axis=0, return_index=True, return_counts=True)
    owners = records[first]
    most = np.zeros(count, np.int64)
    np.maximum.at(most, owners, votes)
    leads = votes == most[owners]
    leaders = np.bincount(owners[leads], minlength=count)
    return np.asarray(np.bincount(owners[leads], right[first][leads], count) / np.maximum(leaders, 1))
