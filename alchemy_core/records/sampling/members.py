"""The functions that a split may draw for one definition."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from alchemy_core.records.chains.engine import Engine
from alchemy_core.records.chains.families import MAX_TABLE, distinct_seeds, probe_elements, seeded
from alchemy_core.records.sampling.space import Space, cut
from alchemy_core.utils.arrays import keyed
from alchemy_core.utils.arrays.rows import Numbers, Rows
from alchemy_core.utils.wording import figure

_MOST_KEPT = 4096


@dataclass(frozen=True)
class Members:
    count: int
    functions: Callable[[Numbers], Rows]
    """From numbers below `count` to distinct functions. The first ones are the same whatever the count."""


@lru_cache(maxsize=256)
def members(engine: Engine, name: str, length: int) -> Members:
    """A `part` cuts one ordering of the family's functions, which only the spec's top-level seed sets."""
    (call,) = engine.rules.transformations[name]
    size = length if engine.form_of(name) == "positions" else len(engine.rules.alphabet)
    if size > MAX_TABLE and engine.form_of(name) != "seed":
        raise engine.error(("definitions", name), f"a function may have {MAX_TABLE:,} entries, but this has {size:,}")
    seed = engine.spec.document["seed"]
    order = keyed.key(seed, "family")
    key = keyed.key(seed, "members", name)
    if call.primitive.shuffles:
        family = _permutations(engine, name, size, order, key)
    else:
        family = _seeded(engine, name, length, order, key)
    count = engine.rules.definitions[name].count or max(1, family.count)
    if count > family.count:
        wanted = f"asks for {count:,} functions" if family.count else "needs a function"
        message = f"{wanted}, but its part of the family has {figure(family.count)}; lower count, or widen the part"
        raise engine.error(("definitions", name), message)
    if count > _MOST_KEPT:
        return Members(count, family.functions)
    kept = family.functions(np.arange(count))
    return Members(count, lambda numbers: kept.take(numbers, axis=0))


def _permutations(engine: Engine, name: str, size: int, order: int, key: int) -> Members:
    space = Space([np.arange(place + 1) for place in range(size)], engine.rules.definitions[name].part, order)
    return Members(space.drawable, lambda numbers: _shuffled(space.draw(numbers, key)))


def _shuffled(digits: Rows) -> Rows:
    """Fisher and Yates: item i takes the place that digit i names, and what stood there moves to the end."""
    count, size = digits.shape
    shuffled = np.zeros((count, size), np.int64)
    flat = shuffled.reshape(-1)
    starts = np.arange(count) * size
    for item in range(1, size):
        places = starts + digits[:, item]
        shuffled[:, item] = flat.take(places)
        flat[places] = item
    return shuffled


def _seeded(engine: Engine, name: str, length: int, order: int, key: int) -> Members:
    seeds = distinct_seeds(engine, name, length)
    ranks = cut(engine.rules.definitions[name].part, len(seeds))
    drawn = keyed.permuted(np.arange(len(ranks)), len(ranks), key) + ranks.start
    seeds = seeds[keyed.permuted(drawn, len(seeds), order)]
    is_table = engine.form_of(name) == "atoms" and len(seeds) > 0
    functions = _tables(engine, name, seeds, length) if is_table else seeds[:, None]
    return Members(len(seeds), lambda numbers: functions.take(numbers, axis=0))


def _tables(engine: Engine, name: str, seeds: Numbers, length: int) -> Rows:
    """What each seed makes of each atom, if that is all there is to know of it."""
    singles = seeded(engine, name, seeds, np.arange(len(engine.rules.alphabet))[:, None])
    probes = probe_elements(engine, length)
    expected = singles[:, :, 0].take(probes, axis=1)
    found = seeded(engine, name, seeds, probes)
    if singles.shape[2] != 1 or not np.array_equal(expected, found):
        message = "does not replace atoms one by one, so no table can show it; use `show: examples`"
        raise engine.error(("definitions", name), message)
    return singles[:, :, 0]
