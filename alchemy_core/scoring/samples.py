"""Several outputs for each record: pass@k and the majority vote."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from alchemy_core.arrays import columns, rows
from alchemy_core.arrays.rows import Mask, Numbers, Picked
from alchemy_core.scoring.bleu import Floats
from alchemy_core.scoring.blocks import ScoredBlock
from alchemy_core.scoring.results import SampleScores
from alchemy_core.spec.symbols import chain_label

_USUAL_K = sorted({3, 5, 10, 100, *(2**power for power in range(20))})


class _Outputs(NamedTuple):
    """Hashes stand for records and answers. Without a diagnosis, the chain, the length and the depth are 0."""

    record: Numbers
    answer: Numbers
    votes: Mask
    right: Mask
    guessing: Floats
    chain: Numbers
    length: Numbers
    depth: Numbers


@dataclass(frozen=True)
class _Records:
    outputs: Numbers
    guessing: Floats
    majority: Floats
    passes: dict[int, Floats]

    def scores(self, picked: Picked) -> SampleScores:
        """Where requests failed, a record may have too few outputs for some k, and is then left out of it."""
        outputs, guessing = self.outputs[picked], self.guessing[picked]
        enough = {k: outputs >= k for k in self.passes if k <= outputs.max()}
        return SampleScores(
            records=len(outputs),
            pass_at_k={str(k): float(self.passes[k][picked][has].mean()) for k, has in enough.items()},
            guessing_at_k={str(k): float((1 - (1 - guessing[has]) ** k).mean()) for k, has in enough.items()},
            majority_accuracy=float(self.majority[picked].mean()),
        )


@dataclass(frozen=True)
class Sampled:
    """All are empty if no record has a second output."""

    overall: SampleScores = field(default_factory=SampleScores)
    by_chain: dict[str, SampleScores] = field(default_factory=dict)
    by_length: dict[int, SampleScores] = field(default_factory=dict)
    by_depth: dict[int, SampleScores] = field(default_factory=dict)


class Samples:
    """Keeps a few numbers of each output, since the samples of a record may stand anywhere in a file."""

    def __init__(self) -> None:
        self._blocks: list[_Outputs] = []
        self._chains = {"": 0}

    def add(self, block: ScoredBlock) -> None:
        table, judged = block.table, block.judged
        names = [name for name in ("id", "prompt") if name in table.column_names]
        identities = zip(judged.answers.to_pylist(), *(table[name].to_pylist() for name in names), strict=True)
        records = np.fromiter(map(hash, identities), np.int64)
        answers = np.fromiter(map(hash, judged.read.to_pylist()), np.int64)
        chain, length, depth = np.zeros((3, len(table)), np.int64)
        for found in (diagnosis.found for diagnosis in block.diagnoses):
            chains, which = found.chains()
            numbers = [self._chains.setdefault(label, len(self._chains)) for label in map(chain_label, chains)]
            chain[found.places] = np.array(numbers)[which]
            length[found.places], depth[found.places] = found.lengths, found.trace.depth
        votes = columns.numbers(pc.binary_length(judged.read)) > 0
        self._blocks.append(_Outputs(records, answers, votes, judged.right, judged.guessing, chain, length, depth))

    def scores(self) -> Sampled:
        if not self._blocks:
            return Sampled()
        outputs = _Outputs(*map(np.concatenate, zip(*self._blocks, strict=True)))
        _, first, owners, counts = np.unique(outputs.record, return_index=True, return_inverse=True, return_counts=True)
        if counts.max() == 1:
            return Sampled()
        rights, votes = np.bincount(owners, outputs.right).astype(np.int64), outputs.votes
        most = int(np.sort(counts)[len(counts) // 2])  # at least half of the records have so many
        records = _Records(
            outputs=counts,
            guessing=outputs.guessing[first],
            majority=_majority(owners[votes], outputs.answer[votes], outputs.right[votes], len(counts)),
            passes={k: _pass_at(k, counts, rights) for k in (*(k for k in _USUAL_K if k < most), most)},
        )

        def grouped(keys: Numbers) -> dict[int, SampleScores]:
            return {key: records.scores(picked) for key, picked in rows.groups(keys[first])}

        labels = list(self._chains)
        by_chain = {labels[number]: scores for number, scores in grouped(outputs.chain).items()}
        return Sampled(records.scores(rows.ALL), by_chain, grouped(outputs.length), grouped(outputs.depth))


def _pass_at(k: int, counts: Numbers, rights: Numbers) -> Floats:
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
