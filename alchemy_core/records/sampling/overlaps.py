"""Telling whether two components share chains. They are compared by name, which is all that a prompt shows."""

from collections.abc import Collection, Sequence
from itertools import product

import numpy as np

from alchemy_core.records.chains.engine import Engine
from alchemy_core.records.sampling.chain_sets import Chains
from alchemy_core.records.sampling.pools import is_ordered_by_depth
from alchemy_core.spec import ChainPool, Component, apart


def are_separate_parts(our_engine: Engine, ours: Component, their_engine: Engine, theirs: Component) -> bool:
    """Whether the pools of two components are separate parts of one ordering, and so share no chain."""
    our_pool = ours.chains
    their_pool = theirs.chains
    if not (isinstance(our_pool, ChainPool) and isinstance(their_pool, ChainPool)):
        return False
    if not apart(our_pool.part, their_pool.part):
        return False

    common_steps = min(len(our_pool.steps), len(their_pool.steps))
    if our_pool.steps[:common_steps] != their_pool.steps[:common_steps]:
        return False

    is_by_depth = is_ordered_by_depth(our_engine, our_pool)
    if is_by_depth != is_ordered_by_depth(their_engine, their_pool):
        return False
    return is_by_depth or our_pool.depths == their_pool.depths


def may_share_chains(
    our_engine: Engine,
    our_sets: Sequence[Chains],
    their_engine: Engine,
    their_sets: Sequence[Chains],
    without: Collection[str] = (),
) -> bool:
    """Whether any chain may be in both. A chain that has one of the transformations `without` does not count.

    This is exact for sets that can be listed. Larger ones may share if each step of some depth may.
    """
    for ours, theirs in product(our_sets, their_sets):
        if set(ours.depths).isdisjoint(theirs.depths):
            continue
        are_listed = ours.can_be_listed and theirs.can_be_listed
        compare = _share_a_chain if are_listed else _share_each_step
        if compare(our_engine, ours, their_engine, theirs, without):
            return True
    return False


def _share_a_chain(
    our_engine: Engine, ours: Chains, their_engine: Engine, theirs: Chains, without: Collection[str]
) -> bool:
    left_out = [their_engine.names.numbers[name] for name in without]
    key_blocks = []
    for block in theirs.blocks():
        is_left_out = np.isin(block, left_out).any(axis=1)
        key_blocks.append(their_engine.names.keys(block[~is_left_out]))

    their_keys = np.concatenate(key_blocks)
    return any(np.isin(our_engine.names.keys(block), their_keys).any() for block in ours.blocks())


def _share_each_step(
    our_engine: Engine, ours: Chains, their_engine: Engine, theirs: Chains, without: Collection[str]
) -> bool:
    """Whether both allow some transformation at each step of the least depth that both have."""
    least_depth = min(set(ours.depths) & set(theirs.depths))
    for step in range(least_depth):
        our_names = set(our_engine.names.words(ours.choices(step)))
        their_names = set(their_engine.names.words(theirs.choices(step)))
        if our_names.isdisjoint(their_names.difference(without)):
            return False
    return True
