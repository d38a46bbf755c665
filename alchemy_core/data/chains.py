"""Choosing the chains of a split, and telling which chains compute the same function."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from alchemy_core.arrays import keyed, rows
from alchemy_core.arrays.keyed import Hashes
from alchemy_core.arrays.rows import Rows
from alchemy_core.data.space import MAX_NUMBER, Space, cut
from alchemy_core.engine.core import Engine
from alchemy_core.errors import SpecError
from alchemy_core.spec.model import ChainPool, Component, Elements
from alchemy_core.spec.overlap import apart
from alchemy_core.wording import figure

MAX_CHAINS = 1_000_000
PROBES = 256
_BLOCK_ATOMS = 1 << 17


def select_chains(engine: Engine, component: Component, trail: tuple[str | None, ...] = ()) -> Rows:
    pool = component.chains
    if not isinstance(pool, ChainPool):
        return engine.encode_chains(pool)
    chains = _part_of(engine, pool)
    if pool.unlike is not None and len(chains):
        trail = (*trail, engine.split.name)
        if pool.unlike in trail:
            raise _error(engine, "unlike leads back to this split; set it on one side only")
        other = Engine(engine.spec, engine.spec.split(pool.unlike))
        # Chains that are equal agree on any sample, so a sample may drop too many but never too few.
        samples = probes(engine, component.elements)
        adopted = [other.adopt(sample, engine) for sample in samples]
        theirs = [signatures(other, select_chains(other, own, trail), adopted) for own in other.split.components]
        chains = chains[~np.isin(signatures(engine, chains, samples), np.concatenate(theirs))]
    if not len(chains):
        raise _error(engine, "no chain is left; widen the part, or add depths or transformations")
    return chains


def probes(engine: Engine, lengths: Iterable[Elements]) -> list[Rows]:
    """A fixed sample of elements of each length."""
    spaces = [Space(replace(elements, part=None), engine.vocabulary, 0) for elements in lengths]
    return [space.draw(np.arange(min(PROBES, space.drawable)), keyed.key("probes")) for space in spaces]


def signatures(engine: Engine, chains: Rows, samples: Iterable[Rows]) -> Hashes:
    """For each chain, a hash of its answers to all these elements."""
    total = np.zeros(len(chains), np.uint64)
    for number, elements in enumerate(samples):
        weights = keyed.hashed(number, np.arange(1, len(elements) + 1))
        step = max(1, _BLOCK_ATOMS // elements.size)
        for start in range(0, len(chains), step):
            block = chains[start : start + step]
            answers = engine.answers(np.tile(elements, (len(block), 1)), block.repeat(len(elements), 0), lenient=True)
            keys = keyed.hashed(engine.keys(answers).reshape(len(block), -1), weights)
            total[start : start + step] += keys.sum(axis=1, dtype=np.uint64)
    return total


def _part_of(engine: Engine, pool: ChainPool) -> Rows:
    names = engine.encode_chains([pool.of])[0]
    counts = [len(names) ** depth for depth in pool.depths]
    total = sum(counts)
    if total > MAX_NUMBER:
        raise _error(engine, f"there are {figure(total)} such chains, too many to order; list those you want")
    ranks = cut(pool.part, total)
    if len(ranks) > MAX_CHAINS:
        raise _error(engine, f"there are {len(ranks):,} chains, but at most {MAX_CHAINS:,} may be used; take a part")
    numbers = np.arange(ranks.start, ranks.stop)
    if pool.part is not None:
        numbers = np.sort(keyed.permuted(numbers, total, keyed.key(engine.spec.document["seed"], "chains")))
    parts = []
    for depth, count in zip(pool.depths, counts, strict=True):
        if len(picked := np.flatnonzero((numbers >= 0) & (numbers < count))):
            digits = numbers[picked, None] // len(names) ** np.arange(depth)[::-1] % len(names)
            parts.append((picked, names.take(digits)))
        numbers = numbers - count
    return rows.gather(len(numbers), parts)


def check_parts(engine: Engine, component: Component, chains: Rows) -> None:
    """Refuse parts of two different pools that do not overlap and yet share a chain."""
    pool = component.chains
    for split in engine.spec.splits.values():
        for other in (own.chains for own in split.components):
            if (
                isinstance(pool, ChainPool)
                and isinstance(other, ChainPool)
                and (pool.depths, pool.of) != (other.depths, other.of)
                and pool.unlike is other.unlike is None
                and apart(pool.part, other.part)
            ):
                theirs = Engine(engine.spec, split)
                if np.isin(engine.keys(chains), theirs.keys(_part_of(theirs, other))).any():
                    raise _error(
                        engine,
                        f"its part and that of {split.name} cut different sets of chains, and share some; "
                        f"give both the same depth and of, or add `unlike: {split.name}`",
                    )


def _error(engine: Engine, message: str) -> SpecError:
    return engine.spec.error(engine.split, ("chains",), f"chains: {message}")
