"""Telling which chains compute the same function."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from alchemy_core.records.chains.engine import Engine
from alchemy_core.records.sampling.drawer import drawer_of_any_atoms
from alchemy_core.records.sampling.space import space_of
from alchemy_core.spec import Elements
from alchemy_core.utils.arrays import keyed, rows
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rows import Rows

_PROBES = 256
_BLOCK_ATOMS = 1 << 16
_BLOCK_STATES = 1 << 22


def probes(engine: Engine, elements: Elements, count: int = _PROBES, purpose: str = "probes") -> Rows:
    """A fixed sample of these elements, whatever their part."""
    space = space_of(engine, replace(elements, part=None), 0)
    sample = space.draw(np.arange(min(count, space.drawable)), keyed.key(purpose))
    if engine.draws:  # few elements must meet many values
        return np.resize(sample, (max(len(sample), min(count, _PROBES)), sample.shape[1]))
    return sample


def signatures(engine: Engine, chains: Rows, samples: Iterable[Rows]) -> Hashes:
    """For each chain, a hash of its answers to all these elements.

    With an element, every chain gets the same definitions, and the same arguments for the first R, the second R, ...
    """
    total = np.zeros(len(chains), np.uint64)
    for number, elements in enumerate(samples):
        weights = keyed.hashed(number, np.arange(1, len(elements) + 1))
        drawer = drawer_of_any_atoms(engine, elements.shape[1])
        step = max(1, min(_BLOCK_ATOMS, _BLOCK_STATES // max(1, chains.shape[1])) // elements.size)
        for start in range(0, len(chains), step):
            block = chains[start : start + step]
            which = np.arange(len(block)).repeat(len(elements))
            problems = drawer.complete(
                np.tile(elements, (len(block), 1)), rows.take(block, which), np.tile(weights, len(block))
            )
            answers = engine.atoms.keys(engine.answers(problems, lenient=True))
            keys = keyed.hashed(answers.reshape(len(block), -1), weights)
            total[start : start + step] += keys.sum(axis=1, dtype=np.uint64)
    return total
