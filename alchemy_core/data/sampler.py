"""From the index of a record to its element and chain."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate, combinations, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from alchemy_core.arrays import keyed, rows
from alchemy_core.arrays.rows import Rows
from alchemy_core.data.chains import check_parts, select_chains
from alchemy_core.data.space import MAX_NUMBER, Space
from alchemy_core.engine.core import Engine
from alchemy_core.spec.overlap import may_share
from alchemy_core.wording import figure


def apportion(total: int, weights: Sequence[Fraction]) -> list[int]:
    """Whole shares that add up to `total` exactly; the largest remainders round up."""
    exact = [total * weight / sum(weights) for weight in weights]
    shares = [int(share) for share in exact]
    for place in sorted(range(len(exact)), key=lambda i: shares[i] - exact[i])[: total - sum(shares)]:
        shares[place] += 1
    return shares


def level(total: int, capacities: Sequence[int]) -> list[int]:
    """Shares that are as equal as their capacities allow."""
    shares = [0] * len(capacities)
    for done, place in enumerate(sorted(range(len(capacities)), key=capacities.__getitem__)):
        shares[place] = min(capacities[place], total // (len(capacities) - done))
        total -= shares[place]
    return shares


@dataclass(frozen=True)
class Stratum:
    """The records of one component at one length: all of them, or `count` drawn with `key`."""

    chains: Rows
    space: Space
    count: int
    key: int | None

    def select(self, numbers: NDArray[Any]) -> tuple[Rows, Rows]:
        if len(self.chains) == 1:
            elements = self.space.nth(numbers) if self.key is None else self.space.draw(numbers, self.key)
            return elements, np.broadcast_to(self.chains, (len(numbers), self.chains.shape[1]))
        if self.key is None:
            which, elements = numbers // self.space.count, self.space.nth(numbers % self.space.count)
        else:
            # Chains take turns, and each draws its elements with a key of its own.
            turns, which = np.divmod(numbers, len(self.chains))
            elements = self.space.draw(turns, keyed.hashed(self.key, which))
        return elements, self.chains.take(which.astype(np.int64, copy=False), axis=0)


class Sampler:
    def __init__(self, engine: Engine) -> None:
        self._engine, split = engine, engine.split
        self._key = keyed.key(split.seed, "sample", split.name, split.size)
        self.chains = [select_chains(engine, component) for component in split.components]
        self._check_components()
        weights = [component.weight for component in split.components]
        sizes = [None] if split.size is None else apportion(split.size, weights)
        strata = [stratum for number, size in enumerate(sizes) for stratum in self._strata(number, size)]
        self.strata = [stratum for stratum in strata if stratum.count]
        *self.starts, self.count = accumulate((stratum.count for stratum in self.strata), initial=0)
        self.dtype = np.dtype(np.int64 if self.count <= MAX_NUMBER else object)

    def select(self, indices: NDArray[Any]) -> tuple[Rows, Rows]:
        if self._engine.split.size is not None:
            indices = keyed.permuted(indices, self.count, self._key)
        if len(self.strata) == 1:
            return self.strata[0].select(indices)
        elements, chains = [], []
        for number, picked in rows.groups(np.array(self.starts, self.dtype).searchsorted(indices, "right") - 1):
            selected = self.strata[number].select(indices[picked] - self.starts[number])
            elements.append((picked, selected[0]))
            chains.append((picked, selected[1]))
        return rows.gather(len(indices), elements), rows.gather(len(indices), chains)

    def _strata(self, number: int, size: int | None) -> list[Stratum]:
        spec, split, chains = self._engine.spec, self._engine.split, self.chains[number]
        seed = spec.document["seed"]
        spaces = [Space(own, self._engine.vocabulary, seed) for own in split.components[number].elements]
        if empty := [space.length for space in spaces if not space.count]:
            message = f"elements.part: holds no element at length {empty[0]}; widen it"
            raise spec.error(split, ("elements", "part"), message)
        if size is None:
            return [Stratum(chains, space, len(chains) * space.count, None) for space in spaces]
        capacities = [len(chains) * space.drawable for space in spaces]
        if size > sum(capacities):
            owner = f" of mix.{number}" if len(split.components) > 1 else ""
            message = f"size: asks for {size:,} distinct records{owner}, but only {figure(sum(capacities))} exist"
            raise spec.error(split, ("size",), message)
        strata = []
        for space, count in zip(spaces, level(size, capacities), strict=True):
            key = keyed.key(self._key, number, space.length)
            turns = keyed.permuted(np.arange(min(len(chains), count)), len(chains), keyed.key(key, "turns"))
            strata.append(Stratum(chains[turns], space, count, key))
        return strata

    def _check_components(self) -> None:
        engine, components = self._engine, self._engine.split.components
        if len(components) > 1 and engine.split.size is None:
            raise engine.spec.error(engine.split, ("mix",), "mix: a mix needs a size to share out")
        for component, chains in zip(components, self.chains, strict=True):
            check_parts(engine, component, chains)
        for first, second in combinations(range(len(components)), 2):
            pairs = product(components[first].elements, components[second].elements)
            if (
                any(may_share(*pair) for pair in pairs)
                and np.isin(engine.keys(self.chains[first]), engine.keys(self.chains[second])).any()
            ):
                mend = "separate their chains or elements" + ", or give the split `mix: null`" * bool(engine.split.name)
                message = f"mix: {first} and {second} could draw the same record; {mend}"
                raise engine.spec.error(engine.split, ("mix",), message)
