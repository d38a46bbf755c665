"""Sets of chains that are addressed by number, so that a pool of any size takes no memory."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from operator import mul
from typing import Any

import numpy as np
from numpy.typing import NDArray

from alchemy_core.records.sampling.space import Space, cut
from alchemy_core.spec import MAX_CHAINS, Part
from alchemy_core.utils.arrays import keyed, rows
from alchemy_core.utils.arrays.rows import Numbers, Rows

_MOST_STEPS = 64 * MAX_CHAINS
_BLOCK_STEPS = 1 << 20


class Chains(ABC):
    depths: Sequence[int]
    drawable: int
    """How many `draw` can tell apart; all, unless they are more than an integer can number."""

    @property
    def count(self) -> int:
        return self.drawable

    @property
    def can_be_listed(self) -> bool:
        return self.drawable <= MAX_CHAINS and self.drawable * max(self.depths) <= _MOST_STEPS

    @abstractmethod
    def choices(self, step: int) -> Numbers:
        """The transformations that may stand at this step, counted from 0."""

    def transformations(self) -> Numbers:
        """Those that may stand at any step."""
        distinct = {id(choices): choices for choices in [self.choices(step) for step in range(max(self.depths))]}
        return rows.used(np.concatenate(list(distinct.values())))

    @abstractmethod
    def nth(self, numbers: NDArray[Any]) -> Rows:
        """Chains in their order."""

    def draw(self, numbers: Numbers, key: int) -> Rows:
        """Random chains, distinct for distinct numbers under one key."""
        return self.nth(keyed.permuted(numbers, self.drawable, key))

    def blocks(self, key: int | None = None, most: int | None = None) -> Iterator[Rows]:
        """All chains or the first `most`: in order, or as `key` draws them."""
        count = min(self.drawable, most or self.drawable)
        size = max(1, _BLOCK_STEPS // max(self.depths))
        for start in range(0, count, size):
            numbers = np.arange(start, min(start + size, count))
            yield self.nth(numbers) if key is None else self.draw(numbers, key)


class Listed(Chains):
    def __init__(self, chains: Rows) -> None:
        self.rows = chains
        self.drawable = len(chains)
        self.depths = [depth for depth, _ in rows.groups(rows.lengths(chains))]

    def choices(self, step: int) -> Numbers:
        return rows.used(self.rows[:, step])

    def nth(self, numbers: NDArray[Any]) -> Rows:
        return rows.take(self.rows, numbers)


def counts_by_depth(steps: Sequence[Numbers], depths: Sequence[int]) -> list[int]:
    totals = list(accumulate(map(len, steps), mul))
    return [totals[depth - 1] for depth in depths]


class Numbered(Chains):
    """The chains of some depths, few enough for an integer to number: by depth, and then as words in a dictionary."""

    def __init__(self, steps: Sequence[Numbers], depths: Sequence[int], part: Part | None, order: int) -> None:
        self._steps = steps[: max(depths)]
        self.depths = depths
        *self._starts, self._total = accumulate(counts_by_depth(self._steps, depths), initial=0)
        self._ranks = cut(part, self._total)
        self._order = None if part is None else order
        self.drawable = len(self._ranks)

    def choices(self, step: int) -> Numbers:
        return self._steps[step]

    def nth(self, numbers: NDArray[Any]) -> Rows:
        numbers = numbers.astype(np.int64, copy=False)
        if self._order is not None:
            numbers = self._sorted.take(numbers) if self.drawable <= MAX_CHAINS else self._in_part(numbers)
        parts = []
        for place, picked in rows.groups(np.searchsorted(self._starts, numbers, "right") - 1):
            rest = numbers[picked] - self._starts[place]
            chains = np.empty((len(rest), self.depths[place]), np.int64)
            for step in reversed(range(self.depths[place])):
                higher = rest // len(self._steps[step])
                chains[:, step] = self._steps[step].take(rest - higher * len(self._steps[step]))
                rest = higher
            parts.append((picked, chains))
        return rows.gather(len(numbers), parts)

    def _in_part(self, numbers: Numbers) -> Numbers:
        assert self._order is not None
        return keyed.permuted(numbers + self._ranks.start, self._total, self._order)

    @cached_property
    def _sorted(self) -> Numbers:
        return np.sort(self._in_part(np.arange(self.drawable)))


class Vast(Chains):
    """The chains of one depth, where they are more than an integer can number."""

    def __init__(self, steps: Sequence[Numbers], part: Part | None, order: int) -> None:
        self._space = Space(steps, part, order)
        self.depths, self.drawable = [len(steps)], self._space.drawable

    @property
    def count(self) -> int:
        return self._space.count

    @property
    def can_be_listed(self) -> bool:
        return False

    def choices(self, step: int) -> Numbers:
        return self._space.choices[step]

    def nth(self, numbers: NDArray[Any]) -> Rows:
        return self._space.nth(numbers)

    def draw(self, numbers: Numbers, key: int) -> Rows:
        return self._space.draw(numbers, key)
