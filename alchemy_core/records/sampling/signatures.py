"""Telling which chains compute the same function, by their answers to the same elements."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from alchemy_core.records.chains.engine import Engine
from alchemy_core.records.sampling.drawer import drawer_of_any_atoms
from alchemy_core.records.sampling.element_spaces import open_elements
from alchemy_core.spec import Elements
from alchemy_core.utils.arrays import keyed, rows
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rows import Rows

_PROBES = 256
_ELEMENTS_IN_A_BLOCK = 16_384
_MOST_INPUT_ATOMS = 1 << 16
_MOST_TRACE_ATOMS = 1 << 22


def probes(engine: Engine, elements: Elements, count: int = _PROBES, purpose: str = "probes") -> Rows:
    """A fixed sample of these elements, whatever their part."""
    space = open_elements(engine, replace(elements, part=None), seed=0)
    sample = space.draw(np.arange(min(count, space.drawable)), keyed.key(purpose))
    if not engine.draws:
        return sample

    # A few elements are repeated, so that they meet many arguments and definitions.
    size = max(len(sample), min(count, _PROBES))
    return np.resize(sample, (size, sample.shape[1]))


def elements_of_length(engine: Engine, length: int, count: int | None) -> Iterator[Rows]:
    """Elements of any atoms to compare chains on: a fixed sample of `count`, or else all, a block at a time."""
    elements = Elements((engine.rules.alphabet,) * length, None)
    if count is not None:
        yield probes(engine, elements, count, "equivalents")
        return

    space = open_elements(engine, elements, seed=0)
    for start in range(0, space.count, _ELEMENTS_IN_A_BLOCK):
        stop = min(start + _ELEMENTS_IN_A_BLOCK, space.count)
        yield space.nth(np.arange(start, stop))


def signatures(engine: Engine, chains: Rows, samples: Iterable[Rows]) -> Hashes:
    """For each chain, a hash of its answers to all these elements.

    With an element, every chain gets the same definitions, and the same arguments for the first R, the second R, ...
    """
    depth = max(1, chains.shape[1])
    atoms_at_once = min(_MOST_INPUT_ATOMS, _MOST_TRACE_ATOMS // depth)

    total = np.zeros(len(chains), np.uint64)
    for number, elements in enumerate(samples):
        streams = keyed.hashed(number, np.arange(1, len(elements) + 1))
        chains_at_once = max(1, atoms_at_once // elements.size)
        for start in range(0, len(chains), chains_at_once):
            block = slice(start, start + chains_at_once)
            total[block] += _answer_hashes(engine, chains[block], elements, streams)
    return total


def _answer_hashes(engine: Engine, chains: Rows, elements: Rows, streams: Hashes) -> Hashes:
    """Apply every chain to every element, and add up the hashes of each chain's answers."""
    drawer = drawer_of_any_atoms(engine, elements.shape[1])
    problems = drawer.complete(
        elements=np.tile(elements, (len(chains), 1)),
        chains=rows.take(chains, np.arange(len(chains)).repeat(len(elements))),
        streams=np.tile(streams, len(chains)),
    )

    answer_keys = engine.atoms.keys(engine.answers(problems, lenient=True))
    by_chain = keyed.hashed(answer_keys.reshape(len(chains), -1), streams)
    hashes: Hashes = by_chain.sum(axis=1, dtype=np.uint64)
    return hashes
