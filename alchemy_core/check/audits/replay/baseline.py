"""The replay baseline: the exact match of a model that, for each test chain, applies the training chain that does best.

Picking that chain on a few records and scoring it on the same ones would flatter the baseline. So where not every test
record can meet every training chain, test chains are sampled with all their records, which leaves the figure unbiased.
Of a chain with too many records, some pick and others score. A chain with too few picks on probes: its problems with
the elements of other records. Both can only understate the figure.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from alchemy_core.check.audits.profiles import Tested, Trained
from alchemy_core.check.audits.replay.hits import Exam, hits
from alchemy_core.check.audits.results import Method, Replay
from alchemy_core.records import Codec, Problems
from alchemy_core.spec import Chain
from alchemy_core.utils.arrays import keyed, rows
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.keysets import KeySet, find
from alchemy_core.utils.arrays.rows import Mask, Numbers, Rows

# Pairs of a test record and a training chain, which take some seconds if a record has `_USUAL_CELLS` numbers.
MOST_PAIRS = 10_000_000
_USUAL_CELLS = 64
_MOST_HELD = 1_000_000
_ENOUGH_FOR_A_CHAIN = 512
_PAIRS_AT_ONCE = 32_768
# Among more training chains than this, one will fit so few records by luck.
_MANY_CHAINS = 16
_FEW_RECORDS = 32
_PROBES = 16
_PARTS = 3  # reasoning, answer and both

Shares = NDArray[np.float64]


@dataclass(frozen=True)
class _Plan:
    """The test chains that are replayed, in order of their hashes."""

    keys: Hashes
    weights: Shares
    """How many of the test's records each stands for."""
    kept: Shares
    """The share of its records that are used."""
    is_halved: Mask
    """Whether some of them pick and the others score."""
    probes: Numbers
    """How many probes are made of each of them, which then pick."""

    @property
    def picks_apart(self) -> bool:
        return bool(self.is_halved.any() or self.probes.any())


@dataclass(frozen=True)
class _Held:
    """Test records of one depth and length."""

    exam: Exam
    chains: Numbers
    """The place of each record's chain in the plan."""
    picks: Mask
    scores: Mask


def replay_baseline(train: Trained, test: Tested) -> Replay:
    listed = train.chains.listed()
    if not (listed and test.records):
        return Replay(reasoning=None, answer=None, full=None, method="exact", lower_bound=False)
    cost = max(1, test.cells // test.records // _USUAL_CELLS, max(train.chains.depths) // 16)
    plan = _plan(test, max(1, min(_MOST_HELD, MOST_PAIRS // len(listed)) // cost), len(listed))
    held = _hold(test, plan)
    best = _Best(held, len(plan.keys), train.functions)
    for codec, keys in train.chains.by_codec.items():
        best.try_asked_chains(codec, find(keys.sorted(), plan.keys)[1])
    by_codec: dict[Codec, list[Chain]] = defaultdict(list)
    for codec, chain, _ in listed:
        by_codec[codec].append(chain)
    at_once = max(1, _PAIRS_AT_ONCE // cost // max((len(part.chains) for part in held), default=1))
    for codec, chains in by_codec.items():
        chains.sort(key=len)
        for start in range(0, len(chains), at_once):
            if not best.is_perfect:
                best.try_chains(codec, codec.engine.encode_chains(chains[start : start + at_once]))
    reasoning, answer, full = best.shares(plan.weights)
    is_partial = not train.chains.lists_all or any(reader.is_sample for reader in train.readers)
    is_bound = (is_partial or plan.picks_apart) and full != 1
    is_exact = not (is_partial or plan.picks_apart) and plan.weights.size == len(test.chains.keys())
    method: Method = "exact" if is_exact else "sampled"
    return Replay(reasoning=reasoning, answer=answer, full=full, method=method, lower_bound=is_bound)


def _plan(test: Tested, records: int, candidates: int) -> _Plan:
    """Which chains to take, and how much of each, for about so many records."""
    keys, counts = test.chain_counts()
    may_be_lucky = test.reader.is_sample or (candidates > _MANY_CHAINS and not test.reader.has_every_element)
    probes = np.where(may_be_lucky & (counts < _FEW_RECORDS), -(-_PROBES // counts), 0)
    each = counts.max() if test.records <= records else max(records // len(keys), min(records, _ENOUGH_FOR_A_CHAIN))
    used = np.minimum(counts, each)
    # Priority sampling: a chain with many records is sure to be taken, and a taken one stands for those that were not.
    priorities = counts / _uniform(keyed.key("replayed chains"), keys)
    order = np.argsort(-priorities)
    taken = max(1, int((used * (1 + probes))[order].cumsum().searchsorted(records, "right")))
    threshold = priorities[order[taken]] if taken < len(keys) else 0
    chosen = np.sort(order[:taken])
    kept = used[chosen] / counts[chosen]
    is_halved = ((kept < 1) | test.reader.is_sample) & (probes[chosen] == 0)
    return _Plan(keys[chosen], np.maximum(counts[chosen], threshold), kept, is_halved, probes[chosen])


def _uniform(key: int, counters: Hashes | Numbers) -> Shares:
    """Numbers above 0 and up to 1."""
    return ((keyed.hashed(key, counters) >> np.uint64(11)) + 1) / 2**53


def _hold(test: Tested, plan: _Plan) -> list[_Held]:
    """Read the test again, and keep the records of the plan."""
    shapes: dict[tuple[Codec, int, int], list[tuple[Problems, Numbers, Numbers]]] = defaultdict(list)
    elements: dict[tuple[Codec, int], list[Rows]] = defaultdict(list)
    seen = 0
    for _, codec, trace, _, _ in test.reader.groups():
        numbers = seen + np.arange(len(trace))
        seen += len(trace)
        chains, is_planned = find(plan.keys, codec.engine.names.keys(trace.problems.chains))
        kept = np.flatnonzero(is_planned & (_uniform(keyed.key("replayed records"), numbers) <= plan.kept[chains]))
        for length, picked in rows.groups(rows.lengths(trace.states[0][kept])):
            places = kept[picked]
            shapes[codec, trace.depth, length].append((trace.problems.pick(places), chains[places], numbers[places]))
            elements[codec, length].append(trace.states[0][places, :length])
    stocks = {key: np.vstack(parts) for key, parts in elements.items()}
    joined = (_joined(codec, found, stocks[codec, length], plan) for (codec, _, length), found in shapes.items())
    return [part for parts in joined for part in parts]


def _joined(codec: Codec, found: list[tuple[Problems, Numbers, Numbers]], stock: Rows, plan: _Plan) -> Iterator[_Held]:
    """Records of one shape and their probes, with elements from `stock`, in parts that are quick to work on."""
    problems, chains_of_parts, numbers_of_parts = zip(*found, strict=True)
    ends = np.cumsum([len(part) for part in problems])
    places = [np.arange(end - len(part), end) for part, end in zip(problems, ends, strict=True)]
    whole = Problems.gather(ends[-1], list(zip(places, problems, strict=True)))
    chains = np.concatenate(chains_of_parts)
    numbers = np.concatenate(numbers_of_parts)
    is_first_half = _uniform(keyed.key("halves"), numbers) <= 0.5
    is_halved = plan.is_halved[chains]
    probes = plan.probes[chains]

    probed = np.arange(len(whole)).repeat(probes)
    drawn = keyed.hashed(keyed.key("probes", int(numbers[0])), np.arange(len(probed))) % np.uint64(len(stock))
    sources = np.concatenate([np.arange(len(whole)), probed])
    elements = np.vstack([whole.elements[:, : stock.shape[1]], stock[drawn]])
    picks = np.concatenate([np.where(is_halved, is_first_half, probes == 0), np.ones(len(probed), bool)])
    scores = np.concatenate([~(is_halved & is_first_half), np.zeros(len(probed), bool)])
    for start in range(0, len(sources), _PAIRS_AT_ONCE):
        span = slice(start, start + _PAIRS_AT_ONCE)
        exam = Exam.of(codec, replace(whole.pick(sources[span]), elements=elements[span]))
        yield _Held(exam, chains[sources[span]], picks[span], scores[span])


class _Best:
    """For each test chain and each part of the output, the hits of the training chain that has done best so far."""

    def __init__(self, held: list[_Held], chains: int, functions: Mapping[str, KeySet]) -> None:
        self._held = held
        self._chains = chains
        self._functions = functions
        self._picked = np.full((chains, _PARTS), -1)
        self._scored = np.zeros((chains, _PARTS), np.int64)
        self._picking, self._scoring = np.zeros((2, chains), np.int64)
        for part in held:
            self._picking += np.bincount(part.chains[part.picks], minlength=chains)
            self._scoring += np.bincount(part.chains[part.scores], minlength=chains)

    @property
    def is_perfect(self) -> bool:
        return bool((self._picked == self._picking[:, None]).all())

    def try_asked_chains(self, codec: Codec, is_trained: Mask) -> None:
        """Replay each test chain that these rules were trained on by itself, whether or not it is listed."""
        counts = np.zeros((2, 1, self._chains, _PARTS), np.int64)
        for part in self._held:
            if len(records := np.flatnonzero(is_trained[part.chains])):
                names = codec.engine.names.lookup(part.exam.codec.engine.names.tokens)
                chains = names.take(part.exam.problems.chains[records])
                is_hit = hits(part.exam, records, codec, chains, self._functions)
                self._count(counts, part, records, np.zeros_like(records), is_hit)
        self._keep_best(counts, is_trained)

    def try_chains(self, codec: Codec, chains: Rows) -> None:
        counts = np.zeros((2, len(chains), self._chains, _PARTS), np.int64)
        for part in self._held:
            tried, records = np.divmod(np.arange(len(chains) * len(part.chains)), len(part.chains))
            applied = rows.take(chains, tried)
            self._count(counts, part, records, tried, hits(part.exam, records, codec, applied, self._functions))
        self._keep_best(counts, np.ones(self._chains, bool))

    def shares(self, weights: Shares) -> list[float | None]:
        is_scored = self._scoring > 0
        if not is_scored.any():
            return [None] * _PARTS
        weights = weights[is_scored]
        shares = self._scored[is_scored] / self._scoring[is_scored, None]
        return [float((weights * column).sum() / weights.sum()) for column in shares.T]

    def _count(self, counts: Numbers, part: _Held, records: Numbers, tried: Numbers, is_hit: Mask) -> None:
        """Add to `counts`: (picking or scoring, training chain, test chain, part of the output)."""
        pairs, parts = np.nonzero(is_hit)
        for half, flags in enumerate((part.picks, part.scores)):
            used = flags[records[pairs]]
            np.add.at(counts[half], (tried[pairs[used]], part.chains[records[pairs[used]]], parts[used]), 1)

    def _keep_best(self, counts: Numbers, is_tried: Mask) -> None:
        picked, scored = counts
        winner = picked.argmax(axis=0)[None]
        picked, scored = (np.take_along_axis(half, winner, axis=0)[0] for half in (picked, scored))
        is_better = (picked > self._picked) & is_tried[:, None]
        self._picked[is_better], self._scored[is_better] = picked[is_better], scored[is_better]
