"""Counting the chains and the distinct elements of a file, in as little memory as can be."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from alchemy_core.check.validation.report import ElementCount, Report
from alchemy_core.records import Codec, Engine, Problems
from alchemy_core.spec import chain_label
from alchemy_core.utils.arrays import rows
from alchemy_core.utils.arrays.keysets import KeySet
from alchemy_core.utils.arrays.rows import Rows
from alchemy_core.utils.arrays.vocabulary import Vocabulary

_MOST_BITS = 2**29
_MOST_LISTED_STEPS = 1_000_000


class Contents:
    def __init__(self, codecs: Sequence[Codec]) -> None:
        self._atoms = Vocabulary(dict.fromkeys(atom for codec in codecs for atom in codec.rules.alphabet))
        self._elements: dict[int, _ElementSet] = {}
        self._labels: dict[int, str] = {}
        self._listed_steps = 0
        self._chains: Counter[str] = Counter()
        self._other_chains = 0

    def add(self, engine: Engine, problems: Problems) -> None:
        self._add_chains(engine, problems.chains)
        for _, elements in rows.by_length(problems.elements):
            length = elements.shape[1]
            if length not in self._elements:
                self._elements[length] = _ElementSet(self._atoms, length)
            if engine.rules.alphabet != self._atoms.tokens:
                elements = self._atoms.lookup(engine.rules.alphabet).take(elements)
            self._elements[length].add(elements)

    def fill(self, report: Report) -> None:
        report.chains = self._chains
        report.other_chains = self._other_chains
        report.elements = {length: self._elements[length].count() for length in sorted(self._elements)}

    def _add_chains(self, engine: Engine, chains: Rows) -> None:
        if rows.is_constant(chains):
            distinct = [(int(engine.names.keys(chains[:1])[0]), 0, len(chains))]
        else:
            keys, firsts, counts = np.unique(engine.names.keys(chains), return_index=True, return_counts=True)
            distinct = list(zip(keys.tolist(), firsts.tolist(), counts.tolist(), strict=True))
        for key, row, count in distinct:
            if key not in self._labels and self._listed_steps < _MOST_LISTED_STEPS:
                chain = engine.names.words(chains[row])
                self._labels[key] = chain_label(chain)
                self._listed_steps += len(chain)
            if key in self._labels:
                self._chains[self._labels[key]] += count
            else:
                self._other_chains += count


class _ElementSet:
    """The elements of one length that were seen: a bit for each possible one or, if too many, their hashes."""

    def __init__(self, atoms: Vocabulary, length: int) -> None:
        self._atoms = atoms
        self._possible: int = len(atoms.tokens) ** length
        self._bits = np.zeros(self._possible // 8 + 1, np.uint8) if self._possible <= _MOST_BITS else None
        self._keys = KeySet()

    def add(self, elements: Rows) -> None:
        if self._bits is None:
            self._keys.add(self._atoms.keys(elements))
        else:
            numbers = elements @ len(self._atoms.tokens) ** np.arange(elements.shape[1])[::-1]
            np.bitwise_or.at(self._bits, numbers >> 3, (1 << (numbers & 7)).astype(np.uint8))

    def count(self) -> ElementCount:
        found = len(self._keys.sorted()) if self._bits is None else int(np.bitwise_count(self._bits).sum())
        return ElementCount(found, self._possible)
