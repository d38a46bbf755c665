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
    codec: Codec
    chain: Chain
    key: int = 0


class ChainSet:
    """A chain's hash goes by its names, so it holds between splits. Those with the least hashes are listed."""

    def __init__(self) -> None:
        self.by_codec: dict[Codec, KeySet] = defaultdict(KeySet)
        self.steps: set[tuple[int, str]] = set()
        """Each transformation with the steps at which it stands, counted from 1."""
        self.depths: set[int] = set()
        self._listed: dict[tuple[int, Codec], ListedChain] = {}
        self._cutoff: int | None = None

    def add(self, codec: Codec, chains: Rows) -> tuple[Hashes, Rows, Numbers]:
        """Take in chains of one depth. Returns the distinct ones, with their hashes first and their counts last."""
        names = codec.engine.names
        if rows.is_constant(chains):
            keys, chains, counts = names.keys(chains[:1]), chains[:1], np.array([len(chains)])
        else:
            keys, firsts, counts = np.unique(names.keys(chains), return_index=True, return_counts=True)
            chains = chains[firsts]
        self.by_codec[codec].add(keys)
        self.depths.add(chains.shape[1])
        self.steps |= names.placed(chains)
        for key, chain in zip(keys[: self._limit + 1].tolist(), chains, strict=False):
            if (self._cutoff is None or key < self._cutoff) and (key, codec) not in self._listed:
                self._listed[key, codec] = ListedChain(codec, names.words(chain), key)
        if len(self._listed) > 2 * self._limit:
            self._prune()
        return keys, chains, counts

    @property
    def names(self) -> set[str]:
        return {name for _, name in self.steps}

    def keys(self) -> Hashes:
        """All distinct hashes, in order."""
        return union(self.by_codec.values())

    def listed(self) -> list[ListedChain]:
        self._prune()
        return list(self._listed.values())

    @property
    def lists_all(self) -> bool:
        return self._cutoff is None and len(self._listed) <= self._limit

    @property
    def _limit(self) -> int:
        return min(MOST_LISTED, _MOST_LISTED_STEPS // max(self.depths, default=1))

    def _prune(self) -> None:
        if len(self._listed) > self._limit:
            entries = sorted(self._listed, key=lambda entry: entry[0])
            self._cutoff = entries[self._limit][0]
            self._listed = {entry: self._listed[entry] for entry in entries[: self._limit]}
