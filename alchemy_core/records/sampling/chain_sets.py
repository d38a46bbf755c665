"""Sets of chains that are addressed by number, so that a pool of any size takes no memory."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from operator import mul
from typing import Any

import numpy as np
from numpy.typing import NDArray

from alchemy_core.records.sampling.space import Space, ranks_in
from alchemy_core.spec import MAX_CHAINS, ChainPool, Component, Part
from alchemy_core.utils.arrays import keyed, rows
from alchemy_core.utils.arrays.rows import Numbers, Rows

_MOST_LISTED_STEPS = 64 * MAX_CHAINS
_STEPS_IN_A_BLOCK = 1 << 20


class Chains(ABC):
    """Some chains, which can be taken in order or drawn at random."""

    depths: Sequence[int]
    drawable: int
    """How many chains `draw` can keep distinct: all, unless they are more than an integer can number."""

    @property
    def count(self) -> int:
        """How many chains there are."""
        return self.drawable

    @property
    def can_be_listed(self) -> bool:
        """Whether the chains are few enough to go through them all."""
        return self.drawable <= MAX_CHAINS and self.drawable * max(self.depths) <= _MOST_LISTED_STEPS

    @abstractmethod
    def choices(self, step: int) -> Numbers:
        """The transformations that may stand at this step, counted from 0."""

    @abstractmethod
    def nth(self, numbers: NDArray[Any]) -> Rows:
        """Chains in their order."""

    def draw(self, numbers: Numbers, key: int) -> Rows:
        """Random chains, distinct for distinct numbers under one key."""
        return self.nth(keyed.permuted(numbers, self.drawable, key))

    def transformations(self) -> Numbers:
        """The transformations that may stand at any step."""
        by_step = [self.choices(step) for step in range(max(self.depths))]
        distinct = {id(choices): choices for choices in by_step}  # the steps of a deep pool share one array
        return rows.used(np.concatenate(list(distinct.values())))

    def blocks(self, key: int | None = None, most: int | None = None) -> Iterator[Rows]:
        """All chains or the first `most`, a block at a time: in order, or as `key` draws them."""
        count = min(self.drawable, most or self.drawable)
        size = max(1, _STEPS_IN_A_BLOCK // max(self.depths))
        for start in range(0, count, size):
            numbers = np.arange(start, min(start + size, count))
            yield self.nth(numbers) if key is None else self.draw(numbers, key)


class ListedChains(Chains):
    """Chains that are held in an array."""

    def __init__(self, chains: Rows) -> None:
        self.rows = chains
        self.drawable = len(chains)
        self.depths = [depth for depth, _ in rows.groups(rows.lengths(chains))]

    def choices(self, step: int) -> Numbers:
        return rows.used(self.rows[:, step])

    def nth(self, numbers: NDArray[Any]) -> Rows:
        return rows.take(self.rows, numbers)


class NumberedChains(Chains):
    """All chains of some depths, or a part of them, where they are few enough for an integer to number.

    They are numbered by depth, and then as words in a dictionary. `order` is the key of the ordering that a part cuts.
    """

    def __init__(self, steps: Sequence[Numbers], depths: Sequence[int], part: Part | None, order: int) -> None:
        self.depths = depths
        self._steps = steps[: max(depths)]

        bounds = list(accumulate(counts_by_depth(self._steps, depths), initial=0))
        self._starts = bounds[:-1]
        """The number of the first chain of each depth."""
        self._total = bounds[-1]

        self._has_part = part is not None
        self._order = order
        self._ranks = ranks_in(part, self._total)
        self.drawable = len(self._ranks)

    def choices(self, step: int) -> Numbers:
        return self._steps[step]

    def nth(self, numbers: NDArray[Any]) -> Rows:
        numbers = numbers.astype(np.int64, copy=False)
        if self._has_part and self.drawable <= MAX_CHAINS:
            numbers = self._sorted_part.take(numbers)
        elif self._has_part:
            numbers = self._among_all(numbers)

        which_depth = np.searchsorted(self._starts, numbers, "right") - 1
        parts = []
        for place, picked in rows.groups(which_depth):
            chains = self._of_depth(self.depths[place], numbers[picked] - self._starts[place])
            parts.append((picked, chains))
        return rows.gather(len(numbers), parts)

    def _of_depth(self, depth: int, numbers: Numbers) -> Rows:
        """Chains of one depth by their numbers among those, of which each step is a digit."""
        chains = np.empty((len(numbers), depth), np.int64)
        for step in reversed(range(depth)):
            choices = self._steps[step]
            rest = numbers // len(choices)
            chains[:, step] = choices.take(numbers - rest * len(choices))  # NumPy's % is several times slower
            numbers = rest
        return chains

    def _among_all(self, numbers: Numbers) -> Numbers:
        """From numbers within the part to numbers among all chains."""
        return keyed.permuted(numbers + self._ranks.start, self._total, self._order)

    @cached_property
    def _sorted_part(self) -> Numbers:
        return np.sort(self._among_all(np.arange(self.drawable)))


class VastChains(Chains):
    """All chains of one depth, or a part of them, where they are more than an integer can number."""

    def __init__(self, steps: Sequence[Numbers], part: Part | None, order: int) -> None:
        self._space = Space(steps, part, order)
        self.depths = [len(steps)]
        self.drawable = self._space.drawable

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


def counts_by_depth(steps: Sequence[Numbers], depths: Sequence[int]) -> list[int]:
    """How many chains each of these depths has, given the choices at each step."""
    totals = list(accumulate(map(len, steps), mul))
    return [totals[depth - 1] for depth in depths]


def blocks_of(sets: Iterable[Chains]) -> Iterator[Rows]:
    """All chains of these sets in order, a block at a time."""
    for chains in sets:
        yield from chains.blocks()


def named_depths(component: Component) -> Sequence[int]:
    """The depths that a spec names for a component, whether or not a record has them."""
    if isinstance(component.chains, ChainPool):
        return component.chains.depths
    return [len(chain) for chain in component.chains]


def named_transformations(component: Component) -> set[str]:
    """The transformations that a spec names for the chains of a component."""
    chains = component.chains
    groups_of_names = chains.steps if isinstance(chains, ChainPool) else chains
    return set().union(*groups_of_names)
