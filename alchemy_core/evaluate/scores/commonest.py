"""How often the commonest answer occurs, counted in bounded memory."""

import numpy as np

from alchemy_core.utils.arrays.rows import Numbers

_KEPT = 2**16


class Commonest:
    """Counts hashes of answers. Exact for up to 65,536 different ones; of more, the rarest are forgotten on the way."""

    def __init__(self, keys: Numbers | None = None) -> None:
        self._keys = self._counts = np.empty(0, np.int64)
        self._uncounted = [] if keys is None else [keys]
        self._waiting = 0 if keys is None else len(keys)
        self._most = 0

    def add(self, other: "Commonest") -> None:
        """`other` is that of one block, which has not been counted."""
        self._uncounted += other._uncounted
        self._waiting += other._waiting
        if self._waiting > 2 * _KEPT:
            self.count()

    def count(self) -> int:
        keys, which = np.unique(np.concatenate([self._keys, *self._uncounted]), return_inverse=True)
        weights = np.concatenate([self._counts, np.ones(self._waiting, np.int64)])
        counts = np.bincount(which, weights).astype(np.int64)
        self._most = max(self._most, int(counts.max(initial=0)))
        kept = counts > (np.partition(counts, -_KEPT - 1)[-_KEPT - 1] if len(counts) > _KEPT else 0)
        self._keys = keys[kept]
        self._counts = counts[kept]
        self._uncounted = []
        self._waiting = 0
        return self._most
