"""The functions that a split may draw for one definition: its members of the primitive's family."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from alchemy_core.records.chains.engine import Engine
from alchemy_core.records.chains.families import MAX_TABLE, answers_by_seed, distinct_seeds, probe_elements
from alchemy_core.records.sampling.space import Space, ranks_in
from alchemy_core.utils.arrays import keyed
from alchemy_core.utils.arrays.rows import Numbers, Rows
from alchemy_core.utils.wording import figure

_MOST_KEPT = 4096


class FamilyMembers(NamedTuple):
    """Some distinct functions of one family, which are addressed by number."""

    size: int
    functions: Callable[[Numbers], Rows]
    """The functions of some numbers below `size`. The first ones are the same whatever the size."""


@lru_cache(maxsize=256)
def family_members(engine: Engine, name: str, length: int) -> FamilyMembers:
    """The functions that a definition's `part` and `count` leave, for elements of this length.

    A part cuts one ordering of the family's functions, which only the spec's top-level seed sets.
    """
    keys = ("definitions", name)
    form = engine.form_of(name)
    entries = length if form == "positions" else len(engine.rules.alphabet)
    if entries > MAX_TABLE and form != "seed":
        raise engine.error(keys, f"a function may have {MAX_TABLE:,} entries, but this has {entries:,}")

    seed = engine.spec.document["seed"]
    order = keyed.key(seed, "family")
    key = keyed.key(seed, "members", name)
    (call,) = engine.rules.transformations[name]
    if call.primitive.shuffles:
        in_part = _permutations(engine, name, entries, order, key)
    else:
        in_part = _seeded_members(engine, name, length, order, key)

    count = engine.rules.definitions[name].count or max(1, in_part.size)
    if count > in_part.size:
        wanted = f"asks for {count:,} functions" if in_part.size else "needs a function"
        message = f"{wanted}, but its part of the family has {figure(in_part.size)}; lower count, or widen the part"
        raise engine.error(keys, message)

    if count > _MOST_KEPT:
        return FamilyMembers(count, in_part.functions)
    return _listed(in_part.functions(np.arange(count)))


def _listed(functions: Rows) -> FamilyMembers:
    return FamilyMembers(len(functions), lambda numbers: functions.take(numbers, axis=0))


def _permutations(engine: Engine, name: str, size: int, order: int, key: int) -> FamilyMembers:
    """The part's permutations of so many atoms or positions."""
    digit_choices = [np.arange(place + 1) for place in range(size)]
    digits = Space(digit_choices, engine.rules.definitions[name].part, order)
    return FamilyMembers(digits.drawable, lambda numbers: _shuffle_by(digits.draw(numbers, key)))


def _shuffle_by(digits: Rows) -> Rows:
    """The Fisher-Yates shuffle: item i takes the place that digit i names, and what stood there moves to the end."""
    count, size = digits.shape
    shuffled = np.zeros((count, size), np.int64)
    flat = shuffled.reshape(-1)
    row_starts = np.arange(count) * size

    for item in range(1, size):
        places = row_starts + digits[:, item]
        shuffled[:, item] = flat.take(places)
        flat[places] = item
    return shuffled


def _seeded_members(engine: Engine, name: str, length: int, order: int, key: int) -> FamilyMembers:
    """The part's members of a family that only takes a seed. Each is a table if the prompt shows one, or its seed."""
    all_seeds = distinct_seeds(engine, name, length)
    ranks = ranks_in(engine.rules.definitions[name].part, len(all_seeds))
    shuffled_ranks = keyed.permuted(np.arange(len(ranks)), len(ranks), key) + ranks.start
    seeds = all_seeds[keyed.permuted(shuffled_ranks, len(all_seeds), order)]

    if engine.form_of(name) == "atoms" and len(seeds):
        return _listed(_tables(engine, name, seeds, length))
    return _listed(seeds[:, None])


def _tables(engine: Engine, name: str, seeds: Numbers, length: int) -> Rows:
    """What each seed makes of each atom. Refuses a family of which that is not all there is to know."""
    single_atoms = np.arange(len(engine.rules.alphabet))[:, None]
    answers = answers_by_seed(engine, name, seeds, single_atoms)
    tables = answers[:, :, 0]

    probes = probe_elements(engine, length)
    by_table = tables.take(probes, axis=1)
    by_primitive = answers_by_seed(engine, name, seeds, probes)
    if answers.shape[2] != 1 or not np.array_equal(by_table, by_primitive):
        message = "does not replace atoms one by one, so no table can show it; use `show: examples`"
        raise engine.error(("definitions", name), message)
    return tables
