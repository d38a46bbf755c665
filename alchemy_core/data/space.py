"""Numbering the elements of one length, however many there are."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from alchemy_core.arrays import keyed
from alchemy_core.arrays.keyed import Hashes
from alchemy_core.arrays.rows import Numbers, Rows
from alchemy_core.arrays.vocabulary import Vocabulary
from alchemy_core.spec.model import Elements, Part

MAX_NUMBER = 2**62
_TABLE_ROWS = 20_000


def cut(part: Part | None, count: int) -> range:
    return range(count) if part is None else range(int(part[0] * count), int(part[1] * count))


class Space:
    """The elements that a split may use at one length.

    The last positions, as many as one integer can number, are the `head`; any before them are the `tail`.
    Parts and permutations act on the head alone, which is enough to keep elements distinct.
    """

    def __init__(self, elements: Elements, vocabulary: Vocabulary, seed: int) -> None:
        numbered = {atoms: vocabulary.lookup(atoms) for atoms in {id(p): p for p in elements.positions}.values()}
        self.length = len(elements.positions)
        self._atoms = [numbered[atoms] for atoms in elements.positions]
        self._tail, self._heads = self.length, 1
        while self._tail and self._heads * len(self._atoms[self._tail - 1]) <= MAX_NUMBER:
            self._tail -= 1
            self._heads *= len(self._atoms[self._tail])
        self._ranks = cut(elements.part, self._heads)
        self._order = None if elements.part is None else keyed.key(seed, "elements", self.length)
        self.drawable = len(self._ranks)
        self.count = self.drawable * math.prod(len(atoms) for atoms in self._atoms[: self._tail])
        self._tables = self._head_tables()

    def nth(self, numbers: NDArray[Any]) -> Rows:
        """Elements in alphabetical order or, for a part, in the seeded one. Numbers may be Python integers."""
        tail = np.empty((len(numbers), self._tail), np.int64)
        if self._tail:
            numbers, rest = numbers % self.drawable, numbers // self.drawable
            for position in reversed(range(self._tail)):
                tail[:, position], rest = (rest % len(self._atoms[position]), rest // len(self._atoms[position]))
        return self._elements(numbers.astype(np.int64, copy=False), tail)

    def draw(self, numbers: Numbers, keys: int | Hashes) -> Rows:
        """Random elements, distinct for distinct numbers under one key."""
        tail = np.empty((len(numbers), 0), np.int64)
        if self._tail:
            radices = np.array([len(atoms) for atoms in self._atoms[: self._tail]], np.uint64)
            streams = keyed.hashed(keys, numbers + 1)[:, None]
            tail = (keyed.hashed(streams, np.arange(self._tail)) % radices).view(np.int64)
        return self._elements(keyed.permuted(numbers, self.drawable, keys), tail)

    def _elements(self, heads: Numbers, tail: Rows) -> Rows:
        if self._order is not None:
            # Each tail orders the heads in its own way, so that a part is no pattern of last atoms.
            keys = self._order
            if self._tail:
                keys = keyed.row_keys(keyed.hashed(self._order, tail + 1))  # type: ignore[assignment]
            heads = keyed.permuted(heads + self._ranks.start, self._heads, keys)
        elements = np.empty((len(heads), self.length), np.int64)
        for position in range(self._tail):
            elements[:, position] = self._atoms[position].take(tail[:, position])
        for start, stop, table in self._tables:
            rest = heads // len(table)
            elements[:, start:stop].view(table.dtype)[:, 0] = table.take(heads - rest * len(table))
            heads = rest
        return elements

    def _head_tables(self) -> list[tuple[int, int, NDArray[Any]]]:
        """Runs of positions, from the right, each with all its combinations: one lookup fills a run."""
        tables = []
        stop = self.length
        while stop > self._tail:
            start = stop - 1
            while start > self._tail and math.prod(map(len, self._atoms[start - 1 : stop])) <= _TABLE_ROWS:
                if stop - start == 16:
                    break
                start -= 1
            grid = np.stack(np.meshgrid(*self._atoms[start:stop], indexing="ij"), axis=-1)
            tables.append((start, stop, grid.reshape(-1, stop - start).view(f"V{8 * (stop - start)}")[:, 0]))
            stop = start
        return tables
