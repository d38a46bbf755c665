"""Choosing the chains of a component: by its list, or by its pool with `part`, `count` and `unlike`."""

from collections.abc import Sequence

import numpy as np

from alchemy_core.records.chains.engine import Engine
from alchemy_core.records.sampling.chain_sets import (
    Chains,
    ListedChains,
    NumberedChains,
    VastChains,
    blocks_of,
    counts_by_depth,
)
from alchemy_core.records.sampling.signatures import probes, signatures
from alchemy_core.records.sampling.space import number_choices
from alchemy_core.spec import MAX_CHAINS, ChainPool, Component
from alchemy_core.utils.arrays import keyed, rows
from alchemy_core.utils.arrays.indices import MAX_NUMBER
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rows import Rows
from alchemy_core.utils.arrays.shares import apportion, equal_shares
from alchemy_core.utils.wording import figure

_MOST_COUNTED_STEPS = 20_000_000
_FEWEST_COMPARED = 64


def select_chains(engine: Engine, component: Component, trail: tuple[str | None, ...] = ()) -> list[Chains]:
    """The chains of a component: one set, or one for each depth. `trail` holds the splits whose `unlike` led here."""
    pool = component.chains
    if not isinstance(pool, ChainPool):
        return [ListedChains(engine.encode_chains(pool))]

    sets = _sets_in_part(engine, pool)
    if sets and pool.count:
        sets = _first_chains(engine, pool, sets, _Sieve(engine, component, pool.unlike, trail))
    elif sets and pool.unlike is not None:
        sieve = _Sieve(engine, component, pool.unlike, trail)
        sets = [sieve.sift(chains) for chains in sets]

    sets = [chains for chains in sets if chains.drawable]
    if not sets:
        raise engine.error(("chains",), "no chain is left; widen the part, or add depths or transformations")
    return sets


def is_ordered_by_depth(engine: Engine, pool: ChainPool) -> bool:
    """Whether each depth of a pool has an ordering of its own. Otherwise all share one."""
    counts = counts_by_depth(number_choices(engine.names, pool.steps), pool.depths)
    return pool.is_balanced or len(counts) == 1 or sum(counts) > MAX_NUMBER


def has_like_chains(engine: Engine, component: Component, sets: Sequence[Chains], split: str) -> bool:
    """Whether any of these chains of a component computes the same function as a chain of that split."""
    sieve = _Sieve(engine, component, split, ())
    return any(sieve.sift(chains).drawable < chains.drawable for chains in sets)


def _sets_in_part(engine: Engine, pool: ChainPool) -> list[Chains]:
    """The chains in a pool's part, as a set for each ordering. Empty sets are left out."""
    steps = number_choices(engine.names, pool.steps)
    order = keyed.key(engine.spec.document["seed"], "chains")

    sets: list[Chains] = []
    if is_ordered_by_depth(engine, pool):
        for depth, count in zip(pool.depths, counts_by_depth(steps, pool.depths), strict=True):
            if count > MAX_NUMBER:
                sets.append(VastChains(steps[:depth], pool.part, order))
            else:
                sets.append(NumberedChains(steps, [depth], pool.part, order))
    else:
        sets.append(NumberedChains(steps, pool.depths, pool.part, order))
    return [chains for chains in sets if chains.drawable]


class _Sieve:
    """Drops the chains that compute the same function as a chain of the split `unlike`. Without one, it drops none.

    Chains are compared on a sample of elements. Equal ones agree on any, so it may drop too many, but never too few.
    """

    def __init__(self, engine: Engine, component: Component, unlike: str | None, trail: tuple[str | None, ...]) -> None:
        self._engine = engine
        self._samples: list[Rows] = []
        self._banned: Hashes | None = None
        if unlike is None:
            return

        trail = (*trail, engine.split.name)
        if unlike in trail:
            raise engine.error(("chains",), "unlike leads back to this split; set it on one side only")

        other = Engine(engine.spec, engine.spec.split(unlike))
        their_sets = []
        for their_component in other.split.components:
            their_sets += select_chains(other, their_component, trail)
        if not (their_sets and all(chains.can_be_listed for chains in their_sets)):
            raise engine.error(("chains",), f"unlike needs a list of the chains of {unlike}; give that split a count")

        for elements in component.elements:
            self._samples += [sample for _, sample in rows.by_length(probes(engine, elements))]
        their_samples = [other.adopt(sample, engine) for sample in self._samples]
        self._banned = np.concatenate([signatures(other, block, their_samples) for block in blocks_of(their_sets)])

    def sift(self, chains: Chains, most: int | None = None, key: int | None = None) -> ListedChains:
        """The chains that pass, or the first `most` of them as `key` draws them."""
        if most is None and not chains.can_be_listed:
            message = f"unlike compares at most {MAX_CHAINS:,} chains, but there are {figure(chains.count)}"
            raise self._engine.error(("chains",), f"{message}; add a count")

        kept: list[Rows] = []
        missing = most or chains.drawable
        for block in chains.blocks(key, MAX_CHAINS):
            untried = block
            while len(untried) and missing > 0:  # a little at a time, since comparing costs far more than drawing
                tried, untried = np.split(untried, [max(missing, _FEWEST_COMPARED)])
                passed = self._passing(tried)[:missing]
                kept.append(passed)
                missing -= len(passed)
            if missing <= 0:
                break
        return ListedChains(rows.stacked(kept))

    def _passing(self, chains: Rows) -> Rows:
        if self._banned is None:
            return chains
        is_banned = np.isin(signatures(self._engine, chains, self._samples), self._banned)
        return chains[~is_banned]


def _first_chains(engine: Engine, pool: ChainPool, sets: list[Chains], sieve: _Sieve) -> list[Chains]:
    """The first `count` chains of one seeded order, so that a smaller count gives a subset of a larger one."""
    assert pool.count is not None
    if pool.count * max(pool.depths) > _MOST_COUNTED_STEPS:
        message = f"the chains may have {_MOST_COUNTED_STEPS:,} steps in all; lower the count, or leave it out"
        raise engine.error(("chains", "count"), message)

    key = keyed.key(engine.spec.document["seed"], "chain count")
    taken: list[Chains]
    if pool.is_balanced and pool.unlike is not None:
        # What unlike drops is only known by trying, and no depth needs more than the whole count.
        sets = [sieve.sift(chains, pool.count, key) for chains in sets]
        taken = [ListedChains(chains.nth(np.arange(share))) for chains, share in _with_shares(pool, sets, key)]
    else:
        taken = [sieve.sift(chains, share, key) for chains, share in _with_shares(pool, sets, key)]

    found = sum(chains.drawable for chains in taken)
    if found != pool.count:
        message = f"asks for {pool.count:,} chains, but the pool has {found:,}; lower it, or widen the pool"
        raise engine.error(("chains", "count"), message)

    if pool.is_balanced:
        return taken
    return [ListedChains(rows.stacked(list(blocks_of(taken))))]


def _with_shares(pool: ChainPool, sets: list[Chains], key: int) -> list[tuple[Chains, int]]:
    """Each set with its share of the pool's count. Sets that get none are left out."""
    assert pool.count is not None
    if pool.is_balanced:
        shares = equal_shares(pool.count, [chains.drawable for chains in sets])
    elif len(sets) > 1:
        shares = _drawn_shares(pool.count, [chains.count for chains in sets], key)
    else:
        shares = [pool.count]
    return [(chains, share) for chains, share in zip(sets, shares, strict=True) if share]


def _drawn_shares(count: int, sizes: Sequence[int], key: int) -> list[int]:
    """Share out a count by letting each chain draw its set, by their sizes. One more then never takes any away."""
    bounds = np.cumsum(apportion(MAX_NUMBER, sizes))
    hashes = keyed.hashed(key, np.arange(1, count + 1))
    draws = (hashes >> np.uint64(2)).view(np.int64)  # below MAX_NUMBER
    which_set = bounds.searchsorted(draws, "right")
    return [int(share) for share in np.bincount(which_set, minlength=len(sizes))]
