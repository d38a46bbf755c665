"""How often the commonest answer occurs, counted in bounded memory."""

import numpy as np

from alchemy_core.utils.arrays.rows import Numbers

_MOST_KEPT = 2**16


class CommonestAnswer:
    """Counts hashes of answers. Exact for up to 65,536 different ones; of more, the rarest are forgotten on the way."""

    def __init__(self, keys: Numbers | None = None) -> None:
        self._keys: Numbers = np.empty(0, np.int64)
        self._counts: Numbers = np.empty(0, np.int64)
        self._pending = [] if keys is None else [keys]
        self._pending_rows = 0 if keys is None else len(keys)
        self._highest_count = 0

    def add(self, block: "CommonestAnswer") -> None:
        """Take in the answers of one block, which has not been counted itself."""
        self._pending += block._pending
        self._pending_rows += block._pending_rows
        if self._pending_rows > 2 * _MOST_KEPT:
            self._count_pending()

    def count(self) -> int:
        """How often the commonest answer has occurred."""
        self._count_pending()
        return self._highest_count

    def _count_pending(self) -> None:
        keys, which = np.unique(np.concatenate([self._keys, *self._pending]), return_inverse=True)
        weights = np.concatenate([self._counts, np.ones(self._pending_rows, np.int64)])
        counts = np.bincount(which, weights).astype(np.int64)
        self._highest_count = max(self._highest_count, int(counts.max(initial=0)))
        self._pending = []
        self._pending_rows = 0

        too_rare = 0
        if len(counts) > _MOST_KEPT:
            first_dropped = -_MOST_KEPT - 1
            too_rare = np.partition(counts, first_dropped)[first_dropped]
        is_kept = counts > too_rare
        self._keys = keys[is_kept]
        self._counts = counts[is_kept]
