"""A stratum: the records of a split that have one set of chains and one space of elements."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from alchemy_core.records.chains.problems import Problems
from alchemy_core.records.sampling.chain_sets import Chains, ListedChains
from alchemy_core.records.sampling.drawer import Drawer
from alchemy_core.records.sampling.element_spaces import ElementSpace
from alchemy_core.records.sampling.space import Space
from alchemy_core.utils.arrays import keyed, rows
from alchemy_core.utils.arrays.indices import MAX_NUMBER
from alchemy_core.utils.arrays.rows import Numbers, Rows
from alchemy_core.utils.arrays.shares import apportion

MOST_ATOMS_AT_ONCE = 1 << 21

_MOST_KEPT_STEPS = 1 << 20
_MOST_MEASURED_ELEMENTS = 8192


@dataclass
class Stratum:
    """The records of one set of chains in one space: every chain with every element, or a sample of `count`."""

    component: int
    """The number of its component in the split."""
    chains: Chains
    space: ElementSpace
    drawer: Drawer
    count: int
    key: int
    is_sample: bool

    def select(self, numbers: NDArray[Any]) -> Problems:
        """The problems of these numbers, which are below `count`."""
        return self._sampled(numbers) if self.is_sample else self._in_order(numbers)

    def used_chains(self) -> Rows:
        """The chains that its records have. Only for a set that can be listed."""
        return self._draw_chains(np.arange(self._used_count))

    def depth_counts(self) -> Counter[int]:
        """The records at each depth; an estimate where more than a million steps of chains would have to be read."""
        if len(self.chains.depths) == 1:
            return Counter({self.chains.depths[0]: self.count})

        used = self._used_count if self.is_sample else self.chains.drawable
        read = min(used, _MOST_KEPT_STEPS // max(self.chains.depths))
        depths = rows.lengths(self._draw_chains(np.arange(read)))

        # Chains take turns, so the first ones may have one record more than the others.
        records_each, with_one_more = divmod(self.count, used)
        chains_by_depth = np.bincount(depths).tolist()
        extra_by_depth = np.bincount(depths[:with_one_more], minlength=len(chains_by_depth)).tolist()
        weights = [records_each * chains + extra for chains, extra in zip(chains_by_depth, extra_by_depth, strict=True)]
        return self._shared_out(weights)

    def length_counts(self) -> Counter[int]:
        """The records at each length; an estimate for more than some thousands from a file or a source."""
        if isinstance(self.space, Space):
            return Counter({self.space.length: self.count})

        read = min(self.count, _MOST_MEASURED_ELEMENTS, 1 + MOST_ATOMS_AT_ONCE // self.space.length)
        numbers = keyed.permuted(np.arange(read), min(self.count, MAX_NUMBER), self.key)
        lengths = rows.lengths(self.select(numbers).elements)
        return self._shared_out(np.bincount(lengths).tolist())

    def _shared_out(self, weights: Sequence[int]) -> Counter[int]:
        """The records shared out by these weights, for each place in them that gets any."""
        shares = apportion(self.count, weights)
        return Counter({place: share for place, share in enumerate(shares) if share})

    def _in_order(self, numbers: NDArray[Any]) -> Problems:
        """The first chain with each element, then the second, and so on."""
        if self.chains.drawable == 1:
            elements = self.space.nth(numbers)
            chains = self.chains.nth(np.zeros(len(numbers), np.int64))
        else:
            elements = self.space.nth(numbers % self.space.count)
            chains = self.chains.nth(numbers // self.space.count)
        if not self.drawer.draws:
            return Problems(elements, chains)

        streams = keyed.streams(keyed.key(self.key, "values"), numbers)
        return self.drawer.complete(elements, chains, streams)

    def _sampled(self, numbers: Numbers) -> Problems:
        """Chains take turns, and each draws its elements with a key of its own.

        Once a chain has had every element, a further round gives each of them other arguments and definitions.
        """
        element_keys: int | keyed.Hashes
        if self._used_count > 1:
            turns, which_chain = np.divmod(numbers, self._used_count)
            element_keys = keyed.hashed(self.key, which_chain)
        else:
            turns = numbers
            which_chain = np.zeros_like(numbers)
            element_keys = self.key

        rounds = None
        if self.count > self._used_count * self.space.drawable:
            rounds, turns = np.divmod(turns, self.space.drawable)

        elements = self.space.draw(turns, element_keys)
        chains = self._kept_chains.nth(which_chain) if self._kept_chains else self._draw_chains(which_chain)
        if not self.drawer.draws:
            return Problems(elements, chains)

        chain_streams = keyed.hashed(keyed.key(self.key, "values"), which_chain + 1)
        streams = keyed.hashed(chain_streams, turns + 1)
        return self.drawer.complete(elements, chains, streams, rounds)

    def _draw_chains(self, numbers: Numbers) -> Rows:
        """Chains in the order in which they take turns."""
        return self.chains.draw(numbers, keyed.key(self.key, "turns"))

    @property
    def _used_count(self) -> int:
        """How many chains a sample has."""
        return min(self.chains.drawable, self.count)

    @cached_property
    def _kept_chains(self) -> ListedChains | None:
        """The used chains, drawn once and for all. None where they are too many, or each has only one record."""
        are_too_many = self._used_count * max(self.chains.depths) > _MOST_KEPT_STEPS
        have_one_record_each = 1 < self._used_count == self.count
        if are_too_many or have_one_record_each:
            return None
        return ListedChains(self.used_chains())
