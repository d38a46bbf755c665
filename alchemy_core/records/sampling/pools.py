"""Choosing the chains of a component, and telling whether two components share any."""

from collections.abc import Collection, Sequence
from itertools import product

import numpy as np

from alchemy_core.records.chains.engine import Engine
from alchemy_core.records.sampling.chain_sets import Chains, Listed, Numbered, Vast, counts_by_depth
from alchemy_core.records.sampling.signatures import probes, signatures
from alchemy_core.records.sampling.space import MAX_NUMBER, numbered
from alchemy_core.spec import MAX_CHAINS, ChainPool, Component, apart
from alchemy_core.utils.arrays import keyed, rows
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rows import Rows
from alchemy_core.utils.arrays.shares import apportion, level
from alchemy_core.utils.wording import figure

_MOST_COUNTED_STEPS = 20_000_000


def select_chains(engine: Engine, component: Component, trail: tuple[str | None, ...] = ()) -> list[Chains]:
    """One set of chains, or one for each depth. `trail` holds the splits whose `unlike` led here."""
    pool = component.chains
    if not isinstance(pool, ChainPool):
        return [Listed(engine.encode_chains(pool))]
    sets = _parts(engine, pool)
    if sets and (pool.unlike is not None or pool.count):
        sieve = _Sieve(engine, component, pool.unlike, trail)
        sets = _counted(engine, pool, sets, sieve) if pool.count else [sieve.sift(chains) for chains in sets]
    if not (sets := [chains for chains in sets if chains.drawable]):
        raise engine.error(("chains",), "no chain is left; widen the part, or add depths or transformations")
    return sets


def _goes_by_depth(engine: Engine, pool: ChainPool) -> bool:
    """Whether each depth has an ordering of its own, or all share one."""
    counts = counts_by_depth(numbered(engine.names, pool.steps), pool.depths)
    return pool.is_balanced or len(counts) == 1 or sum(counts) > MAX_NUMBER


def _parts(engine: Engine, pool: ChainPool) -> list[Chains]:
    steps = numbered(engine.names, pool.steps)
    order = keyed.key(engine.spec.document["seed"], "chains")
    sets: list[Chains] = []
    if _goes_by_depth(engine, pool):
        for depth, count in zip(pool.depths, counts_by_depth(steps, pool.depths), strict=True):
            is_vast = count > MAX_NUMBER
            sets.append(
                Vast(steps[:depth], pool.part, order) if is_vast else Numbered(steps, [depth], pool.part, order)
            )
    else:
        sets.append(Numbered(steps, pool.depths, pool.part, order))
    return [chains for chains in sets if chains.drawable]


class _Sieve:
    """Drops the chains that compute the same function as a chain of the split `unlike`."""

    def __init__(self, engine: Engine, component: Component, unlike: str | None, trail: tuple[str | None, ...]) -> None:
        self._engine = engine
        self._banned: Hashes | None = None
        if unlike is None:
            return
        trail = (*trail, engine.split.name)
        if unlike in trail:
            raise engine.error(("chains",), "unlike leads back to this split; set it on one side only")
        other = Engine(engine.spec, engine.spec.split(unlike))
        theirs = [chains for part in other.split.components for chains in select_chains(other, part, trail)]
        if not (theirs and all(chains.can_be_listed for chains in theirs)):
            raise engine.error(("chains",), f"unlike needs a list of the chains of {unlike}; give that split a count")
        # Chains that are equal agree on any sample, so a sample may drop too many but never too few.
        self._samples = [
            even for elements in component.elements for _, even in rows.by_length(probes(engine, elements))
        ]
        adopted = [other.adopt(sample, engine) for sample in self._samples]
        blocks = (block for chains in theirs for block in chains.blocks())
        self._banned = np.concatenate([signatures(other, block, adopted) for block in blocks])

    def sift(self, chains: Chains, most: int | None = None, key: int | None = None) -> Listed:
        """The chains that pass, or the first `most` of them as `key` draws them."""
        if most is None and not chains.can_be_listed:
            message = (
                f"unlike compares at most {MAX_CHAINS:,} chains, but there are {figure(chains.count)}; add a count"
            )
            raise self._engine.error(("chains",), message)
        kept: list[Rows] = []
        wanted = most or chains.drawable
        for block in chains.blocks(key, MAX_CHAINS):
            while len(block) and wanted > 0:  # a little at a time, since comparing costs far more than drawing
                tried, block = np.split(block, [max(wanted, 64)])
                if self._banned is not None:
                    tried = tried[~np.isin(signatures(self._engine, tried, self._samples), self._banned)]
                kept.append(tried[:wanted])
                wanted -= len(kept[-1])
            if wanted <= 0:
                break
        return Listed(rows.stacked(kept))


def _counted(engine: Engine, pool: ChainPool, sets: list[Chains], sieve: _Sieve) -> list[Chains]:
    """The first `count` chains of one seeded order, so that a smaller count gives a subset of a larger one."""
    assert pool.count is not None
    if pool.count * max(pool.depths) > _MOST_COUNTED_STEPS:
        message = f"the chains may have {_MOST_COUNTED_STEPS:,} steps in all; lower the count, or leave it out"
        raise engine.error(("chains", "count"), message)
    key = keyed.key(engine.spec.document["seed"], "chain count")
    if not pool.is_balanced and len(sets) > 1:
        shares = _drawn_shares(pool.count, [chains.count for chains in sets], key)
    elif not pool.is_balanced:
        shares = [pool.count]
    else:
        # What unlike drops is only known by trying, and no depth needs more than the whole count.
        sets = sets if pool.unlike is None else [sieve.sift(chains, pool.count, key) for chains in sets]
        shares = level(pool.count, [chains.drawable for chains in sets])
    wanted = [(chains, share) for chains, share in zip(sets, shares, strict=True) if share]
    if pool.is_balanced and pool.unlike is not None:
        return _enough(engine, pool, [Listed(chains.nth(np.arange(share))) for chains, share in wanted])
    return _enough(engine, pool, [sieve.sift(chains, share, key) for chains, share in wanted])


def _drawn_shares(count: int, sizes: Sequence[int], key: int) -> list[int]:
    """Each chain draws its depth, by how many chains that has. One more chain then never takes any away."""
    bounds = np.cumsum(apportion(MAX_NUMBER, sizes))
    draws = (keyed.hashed(key, np.arange(1, count + 1)) >> np.uint64(2)).view(np.int64)
    return list(map(int, np.bincount(bounds.searchsorted(draws, "right"), minlength=len(sizes))))


def _enough(engine: Engine, pool: ChainPool, sets: list[Chains]) -> list[Chains]:
    if (found := sum(chains.drawable for chains in sets)) != pool.count:
        message = f"asks for {pool.count:,} chains, but the pool has {found:,}; lower it, or widen the pool"
        raise engine.error(("chains", "count"), message)
    return sets if pool.is_balanced else [Listed(rows.stacked([block for chains in sets for block in chains.blocks()]))]


def are_separate(first: Engine, ours: Component, second: Engine, theirs: Component) -> bool:
    """Whether two pools are separate parts of one ordering."""
    left = ours.chains
    right = theirs.chains
    if not (isinstance(left, ChainPool) and isinstance(right, ChainPool) and apart(left.part, right.part)):
        return False
    by_depth = _goes_by_depth(first, left), _goes_by_depth(second, right)
    same_steps = all(a == b for a, b in zip(left.steps, right.steps, strict=False))
    return same_steps and (all(by_depth) or (not any(by_depth) and left.depths == right.depths))


def may_share_chains(
    first: Engine, ours: Sequence[Chains], second: Engine, theirs: Sequence[Chains], without: Collection[str] = ()
) -> bool:
    """Exact for sets that can be listed. Larger ones may share if each step of some depth may.

    A chain that has one of the transformations `without` does not count.
    """
    left_out = [second.names.numbers[name] for name in without]
    for left, right in product(ours, theirs):
        if not (depths := set(left.depths) & set(right.depths)):
            continue
        if left.can_be_listed and right.can_be_listed:
            counted = (block[~np.isin(block, left_out).any(axis=1)] for block in right.blocks())
            known = np.concatenate([second.names.keys(block) for block in counted])
            if any(np.isin(first.names.keys(block), known).any() for block in left.blocks()):
                return True
        elif all(
            _names_at(first, left, step) & _names_at(second, right, step) - set(without) for step in range(min(depths))
        ):
            return True
    return False


def _names_at(engine: Engine, chains: Chains, step: int) -> set[str]:
    return set(engine.names.words(chains.choices(step)))


def has_like_chains(engine: Engine, component: Component, chains: Sequence[Chains], split: str) -> bool:
    """Whether any of these chains of a component computes the same function as a chain of that split."""
    sieve = _Sieve(engine, component, split, ())
    return any(sieve.sift(some).drawable < some.drawable for some in chains)
