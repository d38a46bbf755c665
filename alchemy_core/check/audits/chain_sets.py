"""The chains of a split, however many: all of them as hashes, and as many as can be compared by name."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from alchemy_core.records import Codec
from alchemy_core.spec import Chain
from alchemy_core.utils.arrays import rows
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.keysets import KeySet, union
from alchemy_core.utils.arrays.rows import Numbers, Rows

MOST_LISTED = 5000
_MOST_LISTED_STEPS = 100_000


class ListedChain(NamedTuple):
    """A chain by its names, with the codec whose rules give them their meanings."""

    codec: Codec
    chain: Chain
    key: int = 0
    """Its hash."""


class DistinctChains(NamedTuple):
    """The distinct chains of a batch, in the order of their hashes."""

    keys: Hashes
    chains: Rows
    counts: Numbers
    """How many records have each."""


def distinct_chains(codec: Codec, chains: Rows) -> DistinctChains:
    """Count the chains of a batch. A chain's hash goes by its names, so it is the same in any split."""
    names = codec.engine.names
    if rows.is_constant(chains):
        return DistinctChains(names.keys(chains[:1]), chains[:1], np.array([len(chains)]))
    keys, firsts, counts = np.unique(names.keys(chains), return_index=True, return_counts=True)
    return DistinctChains(keys, chains[firsts], counts)


class ChainSet:
    """A growing set of chains. All are kept as hashes, and those with the least hashes are also listed by name."""

    def __init__(self) -> None:
        self.by_codec: dict[Codec, KeySet] = defaultdict(KeySet)
        self.steps: set[tuple[int, str]] = set()
        """Each step, counted from 1, with each transformation that stands at it."""
        self.depths: set[int] = set()
        self._listed: dict[tuple[int, Codec], ListedChain] = {}
        self._cutoff: int | None = None
        """Once there are too many chains to list, the least hash that is not listed."""

    def add(self, codec: Codec, batch: DistinctChains) -> None:
        """Add chains of one depth."""
        names = codec.engine.names
        self.by_codec[codec].add(batch.keys)
        self.depths.add(batch.chains.shape[1])
        self.steps |= names.placed(batch.chains)

        least_keys = batch.keys[: self._limit + 1].tolist()
        for key, chain in zip(least_keys, batch.chains, strict=False):
            is_below_cutoff = self._cutoff is None or key < self._cutoff
            if is_below_cutoff and (key, codec) not in self._listed:
                self._listed[key, codec] = ListedChain(codec, names.words(chain), key)
        if len(self._listed) > 2 * self._limit:
            self._prune()

    @property
    def names(self) -> set[str]:
        """The transformations in any of the chains."""
        return {name for _, name in self.steps}

    def keys(self) -> Hashes:
        """All distinct hashes, in order."""
        return union(self.by_codec.values())

    def listed(self) -> list[ListedChain]:
        """The chains that are known by name."""
        self._prune()
        return list(self._listed.values())

    @property
    def lists_all(self) -> bool:
        """Whether every chain is listed."""
        return self._cutoff is None and len(self._listed) <= self._limit

    @property
    def _limit(self) -> int:
        return min(MOST_LISTED, _MOST_LISTED_STEPS // max(self.depths, default=1))

    def _prune(self) -> None:
        """Keep only the listed chains with the least hashes."""
        if len(self._listed) > self._limit:
            entries = sorted(self._listed, key=lambda entry: entry[0])
            self._cutoff, _ = entries[self._limit]
            self._listed = {entry: self._listed[entry] for entry in entries[: self._limit]}
