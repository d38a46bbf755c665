"""Sets of 64-bit hashes, kept as sorted arrays."""

import numpy as np

from alchemy_core.arrays.keyed import Hashes
from alchemy_core.arrays.rows import Mask, Numbers


def distinct(keys: Hashes) -> Hashes:
    ordered = np.sort(keys)
    firsts: Mask = np.concatenate([ordered[:1] == ordered[:1], ordered[1:] != ordered[:-1]])
    return ordered[firsts]


def find(ordered: Hashes, keys: Hashes) -> tuple[Numbers, Mask]:
    """Where each key is among sorted keys, and whether it is there at all."""
    if not len(ordered):
        return np.zeros(len(keys), np.int64), np.zeros(len(keys), bool)
    places = ordered.searchsorted(keys).clip(max=len(ordered) - 1)
    return places, ordered[places] == keys


class KeySet:
    """A growing set of hashes."""

    def __init__(self) -> None:
        self._parts = [np.empty(0, np.uint64)]
        self._unmerged = 0

    def add(self, keys: Hashes) -> None:
        self._parts.append(keys)
        self._unmerged += len(keys)
        if self._unmerged > max(1 << 20, len(self._parts[0])):
            self.sorted()

    def sorted(self) -> Hashes:
        if len(self._parts) > 1:
            self._parts, self._unmerged = [distinct(np.concatenate(self._parts))], 0
        return self._parts[0]
