"""Trying training chains one batch after another, and keeping the best for each test chain."""

from collections.abc import Mapping

import numpy as np

from alchemy_core.check.audits.replay.hits import replay_hits
from alchemy_core.check.audits.replay.selection import Floats, HeldRecords
from alchemy_core.records import Codec
from alchemy_core.utils.arrays import rows
from alchemy_core.utils.arrays.keysets import KeySet
from alchemy_core.utils.arrays.rows import Mask, Numbers, Rows

_PARTS = 3  # of an output: its reasoning, its answer, and both


class _HitCounts:
    """The hits of a batch of training chains, by training chain, test chain and part of the output."""

    def __init__(self, training_chains: int, test_chains: int) -> None:
        self.picking = np.zeros((training_chains, test_chains, _PARTS), np.int64)
        """On the records that pick."""
        self.scoring = np.zeros_like(self.picking)
        """On the records that score."""

    def add(self, held: HeldRecords, records: Numbers, tried: Numbers, is_hit: Mask) -> None:
        """Count the hits of some pairs, each of one of the `records` and the training chain `tried` on it."""
        pairs, parts = np.nonzero(is_hit)
        hit_records = records[pairs]
        for counts, is_counted in ((self.picking, held.picks), (self.scoring, held.scores)):
            used = is_counted[hit_records]
            np.add.at(counts, (tried[pairs[used]], held.chains[hit_records[used]], parts[used]), 1)


class Scoreboard:
    """For each test chain and each part of the output, the hits of the training chain that has done best so far."""

    def __init__(self, held: list[HeldRecords], test_chains: int, trained_functions: Mapping[str, KeySet]) -> None:
        self._held = held
        self._test_chains = test_chains
        self._trained_functions = trained_functions
        self._best_picking_hits = np.full((test_chains, _PARTS), -1)
        self._best_scoring_hits = np.zeros((test_chains, _PARTS), np.int64)

        self._picking_records = np.zeros(test_chains, np.int64)
        self._scoring_records = np.zeros(test_chains, np.int64)
        for batch in held:
            self._picking_records += np.bincount(batch.chains[batch.picks], minlength=test_chains)
            self._scoring_records += np.bincount(batch.chains[batch.scores], minlength=test_chains)

    @property
    def is_perfect(self) -> bool:
        """Whether no further training chain could be picked."""
        return bool((self._best_picking_hits == self._picking_records[:, None]).all())

    def try_test_chains(self, codec: Codec, is_trained: Mask) -> None:
        """Try each test chain that was trained on with this codec on its own records, whether or not it is listed."""
        counts = _HitCounts(1, self._test_chains)
        for batch in self._held:
            records = np.flatnonzero(is_trained[batch.chains])
            if not len(records):
                continue

            trained_numbers = codec.engine.names.lookup(batch.solved.codec.engine.names.tokens)
            chains = trained_numbers.take(batch.solved.problems.chains[records])
            is_hit = replay_hits(batch.solved, records, codec, chains, self._trained_functions)
            counts.add(batch, records, np.zeros_like(records), is_hit)
        self._keep_best(counts, is_trained)

    def try_chains(self, codec: Codec, chains: Rows) -> None:
        """Try each of these training chains on every record."""
        counts = _HitCounts(len(chains), self._test_chains)
        for batch in self._held:
            pairs = np.arange(len(chains) * len(batch.chains))
            tried, records = np.divmod(pairs, len(batch.chains))
            is_hit = replay_hits(batch.solved, records, codec, rows.take(chains, tried), self._trained_functions)
            counts.add(batch, records, tried, is_hit)
        self._keep_best(counts, np.ones(self._test_chains, bool))

    def shares(self, weights: Floats) -> list[float | None]:
        """The share of hits for each part of the output, as a weighted mean over the test chains."""
        is_scored = self._scoring_records > 0
        if not is_scored.any():
            return [None] * _PARTS

        weights = weights[is_scored]
        shares = self._best_scoring_hits[is_scored] / self._scoring_records[is_scored, None]
        return [float((weights * column).sum() / weights.sum()) for column in shares.T]

    def _keep_best(self, counts: _HitCounts, is_tried: Mask) -> None:
        """Take the batch's best training chain for each tried test chain, where it beats the best so far."""
        winners = counts.picking.argmax(axis=0, keepdims=True)
        (picking_hits,) = np.take_along_axis(counts.picking, winners, axis=0)
        (scoring_hits,) = np.take_along_axis(counts.scoring, winners, axis=0)

        is_better = (picking_hits > self._best_picking_hits) & is_tried[:, None]
        self._best_picking_hits[is_better] = picking_hits[is_better]
        self._best_scoring_hits[is_better] = scoring_hits[is_better]
