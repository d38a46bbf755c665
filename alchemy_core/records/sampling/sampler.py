"""From the index of a record to its problem."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, combinations, product
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from alchemy_core.records.chains.engine import Engine
from alchemy_core.records.chains.problems import Problems
from alchemy_core.records.sampling.chain_sets import Chains, Listed
from alchemy_core.records.sampling.drawer import AnyLengthDrawer, Drawer
from alchemy_core.records.sampling.element_file import FileSpace
from alchemy_core.records.sampling.element_source import SourceSpace
from alchemy_core.records.sampling.pools import are_separate, may_share_chains, select_chains
from alchemy_core.records.sampling.space import MAX_NUMBER, Space, space_of
from alchemy_core.spec import ChainPool, may_share
from alchemy_core.utils.arrays import keyed, rows
from alchemy_core.utils.arrays.rows import Numbers, Rows
from alchemy_core.utils.arrays.shares import apportion, level
from alchemy_core.utils.wording import figure

AnySpace: TypeAlias = Space | FileSpace | SourceSpace

_MOST_KEPT_STEPS = 1 << 20
_ATOMS_AT_ONCE = 1 << 21
_MOST_COUNTED = 8192


@dataclass(frozen=True)
class Stratum:
    """The records of one set of chains in one space: every chain with every element, or a sample of `count`."""

    component: int
    chains: Chains
    space: AnySpace
    drawer: Drawer
    count: int
    key: int
    is_sample: bool

    def select(self, numbers: NDArray[Any]) -> Problems:
        return self._sampled(numbers) if self.is_sample else self._in_order(numbers)

    def used_chains(self) -> Rows:
        """The chains that its records have. Only for a set that can be listed."""
        return self.chains.draw(np.arange(self._used), keyed.key(self.key, "turns"))

    def depth_counts(self) -> Counter[int]:
        """The records at each depth; an estimate where more than a million steps of chains would have to be read."""
        if len(self.chains.depths) == 1:
            return Counter({self.chains.depths[0]: self.count})
        used = self._used if self.is_sample else self.chains.drawable
        read = min(used, _MOST_KEPT_STEPS // max(self.chains.depths))
        depths = rows.lengths(self.chains.draw(np.arange(read), keyed.key(self.key, "turns")))
        each, extra = divmod(self.count, used)
        tallies = np.bincount(depths), np.bincount(depths[:extra], minlength=depths.max() + 1)
        weights = [each * int(all_) + int(more) for all_, more in zip(*tallies, strict=True)]
        return +Counter(dict(enumerate(apportion(self.count, weights))))

    def length_counts(self) -> Counter[int]:
        """The records at each length; an estimate for more than some thousands from a file or a source."""
        if isinstance(self.space, Space):
            return Counter({self.space.length: self.count})
        read = min(self.count, _MOST_COUNTED, 1 + _ATOMS_AT_ONCE // self.space.length)
        elements = self.select(keyed.permuted(np.arange(read), min(self.count, MAX_NUMBER), self.key)).elements
        return +Counter(dict(enumerate(apportion(self.count, np.bincount(rows.lengths(elements)).tolist()))))

    def _in_order(self, numbers: NDArray[Any]) -> Problems:
        if self.chains.drawable == 1:
            elements = self.space.nth(numbers)
            chains = self.chains.nth(numbers * 0)
        else:
            elements = self.space.nth(numbers % self.space.count)
            chains = self.chains.nth(numbers // self.space.count)
        if not self.drawer.draws:
            return Problems(elements, chains)
        return self.drawer.complete(elements, chains, keyed.streams(keyed.key(self.key, "values"), numbers))

    def _sampled(self, numbers: Numbers) -> Problems:
        """Chains take turns, and each draws its elements with a key of its own.

        Once a chain has had every element, a further round gives each of them other arguments and definitions.
        """
        turns, slots = np.divmod(numbers, self._used) if self._used > 1 else (numbers, np.zeros_like(numbers))
        rounds = None
        if self.count > self._used * self.space.drawable:
            rounds, turns = np.divmod(turns, self.space.drawable)
        elements = self.space.draw(turns, keyed.hashed(self.key, slots) if self._used > 1 else self.key)
        chains = self._kept.nth(slots) if self._kept else self.chains.draw(slots, keyed.key(self.key, "turns"))
        if not self.drawer.draws:
            return Problems(elements, chains)
        streams = keyed.hashed(keyed.hashed(keyed.key(self.key, "values"), slots + 1), turns + 1)
        return self.drawer.complete(elements, chains, streams, rounds)

    @property
    def _used(self) -> int:
        return min(self.chains.drawable, self.count)

    @cached_property
    def _kept(self) -> Listed | None:
        """The chains that take turns, where each has several."""
        if self._used * max(self.chains.depths) > _MOST_KEPT_STEPS or 1 < self._used == self.count:
            return None
        return Listed(self.used_chains())


class Sampler:
    """A record's index leads, through a shuffle if the split has a size, to its place in one of the strata."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        split = engine.split
        self._key = keyed.key(split.seed, "sample", split.name, split.size)
        self.chains = [select_chains(engine, component) for component in split.components]
        self._check_components()
        weights = [component.weight for component in split.components]
        sizes = [None] if split.size is None else apportion(split.size, weights)
        strata = [stratum for number, size in enumerate(sizes) for stratum in self._strata(number, size)]
        self.strata = [stratum for stratum in strata if stratum.count]
        *starts, self.count = accumulate((stratum.count for stratum in self.strata), initial=0)
        self.dtype = np.dtype(np.int64 if self.count <= MAX_NUMBER else object)
        self.starts = np.array(starts, self.dtype)
        self._components = np.array([stratum.component for stratum in self.strata])
        own = [stratum for stratum in self.strata if not isinstance(stratum.space, Space)]
        widest = max((stratum.space.length * max(stratum.chains.depths) for stratum in own), default=0)
        self.most_at_once = max(1, _ATOMS_AT_ONCE // widest) if own else MAX_NUMBER
        """Own elements are padded to the longest among them, which may be far above the mean."""

    def by_content(self, settings: dict[str, Any]) -> dict[str, Any]:
        """A split's keys with a digest in place of each file of elements, which may move, and may be edited."""
        digests = {str(s.space.path): s.space.digest for s in self.strata if isinstance(s.space, FileSpace)}
        text = json.dumps(settings)
        for path, digest in digests.items():
            text = text.replace(json.dumps(path), digest)
        return dict(json.loads(text))

    def places(self, indices: NDArray[Any]) -> NDArray[Any]:
        return indices if self._engine.split.size is None else keyed.permuted(indices, self.count, self._key)

    def components(self, places: NDArray[Any]) -> Numbers:
        return self._components[self._strata_at(places)]

    def problems(self, places: NDArray[Any]) -> Problems:
        if len(self.strata) == 1:
            return self.strata[0].select(places)
        parts = [
            (picked, self.strata[number].select(places[picked] - self.starts[number]))
            for number, picked in rows.groups(self._strata_at(places))
        ]
        return Problems.gather(len(places), parts)

    def others(self, places: NDArray[Any]) -> NDArray[Any]:
        """For each place, another that is drawn from the same component."""
        others = places.copy()
        for component, picked in rows.groups(self.components(places)):
            start = self.starts[self._components == component][0]
            count = sum(stratum.count for stratum in self.strata if stratum.component == component)
            if count < 2:
                raise self._engine.error(("edits",), "there is no other record whose reasoning could be shown")
            draws = keyed.streams(keyed.key(self._key, "others"), places[picked])
            distances = keyed.below(draws, np.array([min(count - 1, MAX_NUMBER)])).astype(self.dtype) + 1
            others[picked] = start + (places[picked] - start + distances) % count
        return others

    def _strata_at(self, places: NDArray[Any]) -> Numbers:
        return self.starts.searchsorted(places, "right") - 1

    def _strata(self, number: int, size: int | None) -> list[Stratum]:
        engine = self._engine
        sets = self.chains[number]
        seed = engine.spec.document["seed"]
        spaces = [space_of(engine, elements, seed) for elements in engine.split.components[number].elements]
        if empty := [space.length for space in spaces if not space.drawable]:
            raise engine.error(("elements", "part"), f"holds no element at length {empty[0]}; widen it")
        drawers = [
            Drawer(engine, space.choices) if isinstance(space, Space) else AnyLengthDrawer(engine, space.shortest)
            for space in spaces
        ]
        if size is None:
            counts = [[chains.count * space.count for space in spaces] for chains in sets]
        else:
            counts = self._shares(number, size, spaces, drawers)
        strata = []
        for place, (space, drawer) in enumerate(zip(spaces, drawers, strict=True)):
            for chains, by_length in zip(sets, counts, strict=True):
                depth = chains.depths if len(sets) > 1 else ()
                key = keyed.key(self._key, number, space.length, *depth)
                strata.append(Stratum(number, chains, space, drawer, by_length[place], key, size is not None))
        return strata

    def _shares(self, number: int, size: int, spaces: Sequence[AnySpace], drawers: Sequence[Drawer]) -> list[list[int]]:
        """For each set of chains of a component, its records at each length."""
        engine = self._engine
        sets = self.chains[number]
        capacities = []
        for chains in sets:
            plain = [chains.drawable * space.drawable for space in spaces]
            # Arguments and definitions add room, which matters only where elements and chains run short.
            varieties = [drawer.least_variety(chains) if min(plain) < size else 1 for drawer in drawers]
            capacities.append([capacity * variety for capacity, variety in zip(plain, varieties, strict=True)])
        totals = [sum(by_length) for by_length in capacities]
        if size > sum(totals):
            owner = f" of mix.{number}" if len(self.chains) > 1 else ""
            exist = "can be drawn with equal shares for the chains" if drawers[0].draws else "exist"
            raise engine.error(
                ("size",), f"asks for {size:,} distinct records{owner}, but only {figure(sum(totals))} {exist}"
            )
        pool = engine.split.components[number].chains
        if isinstance(pool, ChainPool) and not pool.is_balanced and len(sets) > 1:
            shares = apportion(size, [chains.count for chains in sets])
        else:
            shares = level(size, totals)
        turns = accumulate(shares, initial=0)
        return [level(share, by_length, -next(turns)) for share, by_length in zip(shares, capacities, strict=True)]

    def _check_components(self) -> None:
        engine = self._engine
        components = self._engine.split.components
        if len(components) > 1 and engine.split.size is None:
            raise engine.error(("mix",), "a mix needs a size to share out")
        for first, second in combinations(range(len(components)), 2):
            ours = components[first]
            theirs = components[second]
            if (
                ours.rules == theirs.rules
                and any(may_share(a, b) and not (a.own or b.own) for a, b in product(ours.elements, theirs.elements))
                and not are_separate(engine, ours, engine, theirs)
                and may_share_chains(engine, self.chains[first], engine, self.chains[second])
            ):
                mend = "separate their chains or elements"
                if engine.split.name:
                    mend += ", or give the split `mix: null`"
                raise engine.error(("mix",), f"{first} and {second} could draw the same record; {mend}")
