"""The sampler, which leads from the index of a record to its problem."""

import json
from collections.abc import Sequence
from itertools import accumulate, combinations, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from alchemy_core.records.chains.engine import Engine
from alchemy_core.records.chains.problems import Problems
from alchemy_core.records.sampling.chain_sets import Chains
from alchemy_core.records.sampling.drawer import AnyLengthDrawer, Drawer
from alchemy_core.records.sampling.element_file import FileSpace
from alchemy_core.records.sampling.element_spaces import ElementSpace, open_elements
from alchemy_core.records.sampling.overlaps import are_separate_parts, may_share_chains
from alchemy_core.records.sampling.pools import select_chains
from alchemy_core.records.sampling.space import Space
from alchemy_core.records.sampling.strata import MOST_ATOMS_AT_ONCE, Stratum
from alchemy_core.spec import ChainPool, may_share
from alchemy_core.utils.arrays import keyed, rows
from alchemy_core.utils.arrays.indices import MAX_NUMBER
from alchemy_core.utils.arrays.rows import Numbers
from alchemy_core.utils.arrays.shares import apportion, equal_shares
from alchemy_core.utils.wording import figure


class Sampler:
    """Gives each record of a split's chains its problem.

    The records lie in strata, end to end. An index leads to a place in them, through a shuffle if the split has a size.
    """

    def __init__(self, engine: Engine) -> None:
        split = engine.split
        self._engine = engine
        self._key = keyed.key(split.seed, "sample", split.name, split.size)
        self.chains = [select_chains(engine, component) for component in split.components]
        """The sets of chains of each component."""
        self._check_mix()

        weights = [component.weight for component in split.components]
        sizes = [None] if split.size is None else apportion(split.size, weights)
        self.strata: list[Stratum] = []
        for component, size in enumerate(sizes):
            self.strata += [stratum for stratum in self._make_strata(component, size) if stratum.count]
        self._component_of_stratum = np.array([stratum.component for stratum in self.strata])

        bounds = list(accumulate((stratum.count for stratum in self.strata), initial=0))
        self.count = bounds[-1]
        self.dtype = np.dtype(np.int64 if self.count <= MAX_NUMBER else object)
        """The type of arrays of indices and places."""
        self.starts = np.array(bounds[:-1], self.dtype)
        """The first place of each stratum."""

    @property
    def most_at_once(self) -> int:
        """How many records a batch may have.

        Elements of a file or a source are padded to the longest among them, which may be far above the mean.
        """
        padded = [stratum for stratum in self.strata if not isinstance(stratum.space, Space)]
        if not padded:
            return MAX_NUMBER
        most_atoms = max(stratum.space.length * max(stratum.chains.depths) for stratum in padded)
        return max(1, MOST_ATOMS_AT_ONCE // most_atoms)

    def with_file_digests(self, settings: dict[str, Any]) -> dict[str, Any]:
        """A split's keys with a digest in place of each file of elements, which may move, and may be edited."""
        digests = {}
        for stratum in self.strata:
            if isinstance(stratum.space, FileSpace):
                digests[str(stratum.space.path)] = stratum.space.digest

        text = json.dumps(settings)
        for path, digest in digests.items():
            text = text.replace(json.dumps(path), digest)
        return dict(json.loads(text))

    def places(self, indices: NDArray[Any]) -> NDArray[Any]:
        """Where the records of these indices lie in the strata."""
        if self._engine.split.size is None:
            return indices
        return keyed.permuted(indices, self.count, self._key)

    def components(self, places: NDArray[Any]) -> Numbers:
        """The number of the component at each place."""
        return self._component_of_stratum[self._strata_at(places)]

    def problems(self, places: NDArray[Any]) -> Problems:
        """The problems at these places."""
        if len(self.strata) == 1:
            return self.strata[0].select(places)

        parts = []
        for number, picked in rows.groups(self._strata_at(places)):
            problems = self.strata[number].select(places[picked] - self.starts[number])
            parts.append((picked, problems))
        return Problems.gather(len(places), parts)

    def other_places(self, places: NDArray[Any]) -> NDArray[Any]:
        """For each place, another that is drawn from the same component."""
        others = places.copy()
        for component, picked in rows.groups(self.components(places)):
            start = self.starts[self._component_of_stratum == component][0]
            count = sum(stratum.count for stratum in self.strata if stratum.component == component)
            if count < 2:
                raise self._engine.error(("edits",), "there is no other record whose reasoning could be shown")

            draws = keyed.streams(keyed.key(self._key, "others"), places[picked])
            farthest = min(count - 1, MAX_NUMBER)
            distances = keyed.below(draws, np.array([farthest])).astype(self.dtype) + 1
            others[picked] = start + (places[picked] - start + distances) % count
        return others

    def _strata_at(self, places: NDArray[Any]) -> Numbers:
        return self.starts.searchsorted(places, "right") - 1

    def _make_strata(self, component: int, size: int | None) -> list[Stratum]:
        """The strata of a component: one for each of its spaces with each of its sets of chains."""
        sets = self.chains[component]
        spaces = self._open_spaces(component)
        drawers = [self._drawer_for(space) for space in spaces]
        shares = None if size is None else self._shares(component, size, spaces, drawers)

        strata = []
        for space_number, (space, drawer) in enumerate(zip(spaces, drawers, strict=True)):
            for set_number, chains in enumerate(sets):
                count = chains.count * space.count if shares is None else shares[set_number][space_number]
                depths = chains.depths if len(sets) > 1 else ()
                key = keyed.key(self._key, component, space.length, *depths)
                strata.append(Stratum(component, chains, space, drawer, count, key, is_sample=size is not None))
        return strata

    def _open_spaces(self, component: int) -> list[ElementSpace]:
        engine = self._engine
        seed = engine.spec.document["seed"]
        spaces = [open_elements(engine, elements, seed) for elements in engine.split.components[component].elements]
        for space in spaces:
            if not space.drawable:
                raise engine.error(("elements", "part"), f"holds no element at length {space.length}; widen it")
        return spaces

    def _drawer_for(self, space: ElementSpace) -> Drawer:
        if isinstance(space, Space):
            return Drawer(self._engine, space.choices)
        return AnyLengthDrawer(self._engine, space.shortest)

    def _shares(
        self, component: int, size: int, spaces: Sequence[ElementSpace], drawers: Sequence[Drawer]
    ) -> list[list[int]]:
        """Share out a component's records: for each of its sets of chains, how many it has in each space."""
        engine = self._engine
        sets = self.chains[component]
        capacities = [_capacities(chains, spaces, drawers, size) for chains in sets]
        totals = [sum(by_space) for by_space in capacities]
        if size > sum(totals):
            owner = f" of mix.{component}" if len(self.chains) > 1 else ""
            exist = "can be drawn with equal shares for the chains" if engine.draws else "exist"
            message = f"asks for {size:,} distinct records{owner}, but only {figure(sum(totals))} {exist}"
            raise engine.error(("size",), message)

        pool = engine.split.components[component].chains
        if isinstance(pool, ChainPool) and not pool.is_balanced and len(sets) > 1:
            set_shares = apportion(size, [chains.count for chains in sets])
        else:
            set_shares = equal_shares(size, totals)

        # Each set hands out its odd records where the set before it stopped, so that the spaces stay level.
        shares = []
        handed_out = 0
        for share, by_space in zip(set_shares, capacities, strict=True):
            shares.append(equal_shares(share, by_space, -handed_out))
            handed_out += share
        return shares

    def _check_mix(self) -> None:
        """Refuse a mix without a size, or one in which two components could draw the same record."""
        split = self._engine.split
        if len(split.components) > 1 and split.size is None:
            raise self._engine.error(("mix",), "a mix needs a size to share out")

        for first, second in combinations(range(len(split.components)), 2):
            if self._may_share_records(first, second):
                mend = "separate their chains or elements"
                if split.name:
                    mend += ", or give the split `mix: null`"
                raise self._engine.error(("mix",), f"{first} and {second} could draw the same record; {mend}")

    def _may_share_records(self, first: int, second: int) -> bool:
        """Whether two components could draw the same record. The elements of files and sources are not compared."""
        engine = self._engine
        ours = engine.split.components[first]
        theirs = engine.split.components[second]
        if ours.rules != theirs.rules:
            return False

        pairs = product(ours.elements, theirs.elements)
        if not any(may_share(one, other) and not (one.custom or other.custom) for one, other in pairs):
            return False
        if are_separate_parts(engine, ours, engine, theirs):
            return False
        return may_share_chains(engine, self.chains[first], engine, self.chains[second])


def _capacities(chains: Chains, spaces: Sequence[ElementSpace], drawers: Sequence[Drawer], size: int) -> list[int]:
    """How many distinct records these chains can have in each space, as far as that matters for `size` records."""
    pair_counts = [chains.drawable * space.drawable for space in spaces]
    if min(pair_counts) >= size:
        return pair_counts

    # Arguments and definitions add room, where elements and chains run short.
    return [count * drawer.least_variety(chains) for count, drawer in zip(pair_counts, drawers, strict=True)]
