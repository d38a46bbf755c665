"""The counts of a file's chains and distinct elements, kept in as little memory as can be."""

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


class ContentsCounter:
    """Counts the chains and the distinct elements of a file, block by block."""

    def __init__(self, codecs: Sequence[Codec]) -> None:
        self._atoms = Vocabulary(dict.fromkeys(atoms_of(codecs)))
        self._elements_by_length: dict[int, _ElementSet] = {}
        self._labels: dict[int, str] = {}
        """The label of each listed chain, by the chain's hash."""
        self._listed_steps = 0
        self._chains: Counter[str] = Counter()
        self._other_chains = 0

    def add(self, engine: Engine, problems: Problems) -> None:
        self._add_chains(engine, problems.chains)
        for _, elements in rows.by_length(problems.elements):
            self._add_elements(engine, elements)

    def fill(self, report: Report) -> None:
        """Put the counts into a report."""
        report.chains = self._chains
        report.other_chains = self._other_chains
        lengths = sorted(self._elements_by_length)
        report.elements = {length: self._elements_by_length[length].count() for length in lengths}

    def _add_elements(self, engine: Engine, elements: Rows) -> None:
        """Add elements of one length, whose atoms are numbered by the engine's alphabet."""
        if engine.rules.alphabet != self._atoms.tokens:
            elements = self._atoms.lookup(engine.rules.alphabet).take(elements)
        length = elements.shape[1]
        if length not in self._elements_by_length:
            self._elements_by_length[length] = _ElementSet(self._atoms, length)
        self._elements_by_length[length].add(elements)

    def _add_chains(self, engine: Engine, chains: Rows) -> None:
        if rows.is_constant(chains):
            key = int(engine.names.keys(chains[:1])[0])
            self._add_chain(engine, key, chains[0], len(chains))
            return
        keys, first_rows, counts = np.unique(engine.names.keys(chains), return_index=True, return_counts=True)
        for key, row, count in zip(keys.tolist(), first_rows.tolist(), counts.tolist(), strict=True):
            self._add_chain(engine, key, chains[row], count)

    def _add_chain(self, engine: Engine, key: int, chain: Rows, count: int) -> None:
        if key not in self._labels and self._listed_steps < _MOST_LISTED_STEPS:
            names = engine.names.words(chain)
            self._labels[key] = chain_label(names)
            self._listed_steps += len(names)

        if key in self._labels:
            self._chains[self._labels[key]] += count
        else:
            self._other_chains += count


class _ElementSet:
    """A set of elements of one length: a bit for each possible one or, if those are too many, their hashes."""

    def __init__(self, atoms: Vocabulary, length: int) -> None:
        self._atoms = atoms
        self._possible: int = len(atoms.tokens) ** length
        self._hashes = KeySet()
        self._bits = None
        if self._possible <= _MOST_BITS:
            self._bits = np.zeros(self._possible // 8 + 1, np.uint8)

    def add(self, elements: Rows) -> None:
        if self._bits is None:
            self._hashes.add(self._atoms.keys(elements))
            return
        exponents = np.arange(elements.shape[1])[::-1]
        place_values = len(self._atoms.tokens) ** exponents
        numbers = elements @ place_values
        bit_in_byte = (1 << (numbers & 7)).astype(np.uint8)
        np.bitwise_or.at(self._bits, numbers >> 3, bit_in_byte)

    def count(self) -> ElementCount:
        if self._bits is None:
            return ElementCount(len(self._hashes.sorted()), self._possible)
        return ElementCount(int(np.bitwise_count(self._bits).sum()), self._possible)


def atoms_of(codecs: Sequence[Codec]) -> list[str]:
    """The atoms of all these codecs' alphabets."""
    atoms: list[str] = []
    for codec in codecs:
        atoms += codec.rules.alphabet
    return atoms
