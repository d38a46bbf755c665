"""Sets of 64-bit hashes, kept as sorted arrays."""

from collections.abc import Iterable

import numpy as np

from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rows import Mask, Numbers

_MERGE_AFTER = 1 << 20
"""New hashes are merged into the sorted ones once they are more than this, and more than those."""


def distinct(keys: Hashes) -> Hashes:
    """The distinct keys, in order."""
    ordered = np.sort(keys)
    is_first = np.ones(len(ordered), bool)
    is_first[1:] = ordered[1:] != ordered[:-1]
    return ordered[is_first]


def find(ordered: Hashes, keys: Hashes) -> tuple[Numbers, Mask]:
    """Where each key is among sorted keys, and whether it is there at all."""
    if not len(ordered):
        return np.zeros(len(keys), np.int64), np.zeros(len(keys), bool)
    places = ordered.searchsorted(keys).clip(max=len(ordered) - 1)
    return places, ordered[places] == keys


def are_in(ordered: Hashes, keys: Hashes) -> Mask:
    """Whether each key is among sorted keys."""
    _, is_there = find(ordered, keys)
    return is_there


class KeySet:
    """A growing set of hashes."""

    def __init__(self) -> None:
        self._parts = [np.empty(0, np.uint64)]
        self._unmerged = 0

    def add(self, keys: Hashes) -> None:
        self._parts.append(keys)
        self._unmerged += len(keys)
        if self._unmerged > max(_MERGE_AFTER, len(self._parts[0])):
            self.sorted()

    def sorted(self) -> Hashes:
        """The distinct hashes so far, in order."""
        if len(self._parts) > 1:
            self._parts = [distinct(np.concatenate(self._parts))]
            self._unmerged = 0
        return self._parts[0]


def union(sets: Iterable[KeySet]) -> Hashes:
    """The distinct hashes of all these sets, in order."""
    parts = [keys.sorted() for keys in sets]
    return distinct(np.concatenate([np.empty(0, np.uint64), *parts]))


class KeyCounts:
    """A count of how often each hash has come."""

    def __init__(self) -> None:
        self._keys = [np.empty(0, np.uint64)]
        self._counts = [np.empty(0, np.int64)]
        self._unmerged = 0

    def add(self, keys: Hashes, counts: Numbers | None = None) -> None:
        """Count each key once, or as often as `counts` says."""
        self._keys.append(keys)
        self._counts.append(np.ones(len(keys), np.int64) if counts is None else counts)
        self._unmerged += len(keys)
        if self._unmerged > max(_MERGE_AFTER, len(self._keys[0])):
            self.totals()

    def totals(self) -> tuple[Hashes, Numbers]:
        """The distinct hashes in order, and their counts."""
        if self._unmerged:
            keys, which = np.unique(np.concatenate(self._keys), return_inverse=True)
            counts = np.bincount(which, np.concatenate(self._counts)).astype(np.int64)
            self._keys = [keys]
            self._counts = [counts]
            self._unmerged = 0
        return self._keys[0], self._counts[0]
