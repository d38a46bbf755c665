"""Numbering the rows that have one of some choices at each position, however many there are."""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from alchemy_core.records.chains.engine import Engine
from alchemy_core.records.sampling.element_file import FileSpace
from alchemy_core.records.sampling.element_source import SourceSpace
from alchemy_core.spec import Elements, Part
from alchemy_core.utils.arrays import keyed
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rows import Numbers, Rows
from alchemy_core.utils.arrays.vocabulary import Vocabulary

MAX_NUMBER = 2**62
_TABLE_ROWS = 20_000
_TABLE_COLUMNS = 16


def cut(part: Part | None, count: int) -> range:
    return range(count) if part is None else range(int(part[0] * count), int(part[1] * count))


def numbered(vocabulary: Vocabulary, positions: Sequence[tuple[str, ...]]) -> list[Numbers]:
    """The tokens of each position as numbers. Positions with the very same tokens share one array."""
    arrays = {id(tokens): vocabulary.lookup(tokens) for tokens in {id(t): t for t in positions}.values()}
    return [arrays[id(tokens)] for tokens in positions]


def space_of(engine: Engine, elements: Elements, seed: int) -> "Space | FileSpace | SourceSpace":
    if elements.own is None:
        return element_space(elements, engine.atoms, seed)
    origin = elements.own.origin
    return FileSpace(engine, elements, origin) if isinstance(origin, Path) else SourceSpace(engine, elements, origin)


def element_space(elements: Elements, atoms: Vocabulary, seed: int) -> "Space":
    order = keyed.key(seed, "elements", len(elements.positions))
    return Space(numbered(atoms, elements.positions), elements.part, order)


class Space:
    """Elements of one length, chains of one depth, or the digits of permutations; perhaps only a part of them.

    The last positions, as many as one integer can number, are the `head`; any before them are the `tail`.
    Parts and permutations act on the head alone, which is enough to keep rows distinct.
    """

    def __init__(self, choices: Sequence[Numbers], part: Part | None, order: int) -> None:
        self.choices = choices
        self.length = len(choices)
        self._tail = self.length
        self._heads = 1
        while self._tail and self._heads * len(choices[self._tail - 1]) <= MAX_NUMBER:
            self._tail -= 1
            self._heads *= len(choices[self._tail])
        self._ranks = cut(part, self._heads)
        self._order = None if part is None else order
        self.drawable = len(self._ranks)

    @cached_property
    def count(self) -> int:
        return self.drawable * math.prod(self._radices.tolist())

    @cached_property
    def _radices(self) -> Hashes:
        return np.array([len(choices) for choices in self.choices[: self._tail]], np.uint64)

    def nth(self, numbers: NDArray[Any]) -> Rows:
        """Rows in alphabetical order or, for a part, in the seeded one. Numbers may be Python integers."""
        tail = np.empty((len(numbers), self._tail), np.int64)
        if self._tail:
            numbers, rest = numbers % self.drawable, numbers // self.drawable
            for position in reversed(range(self._tail)):
                radix = len(self.choices[position])
                tail[:, position] = rest % radix
                rest = rest // radix
        return self._rows(numbers.astype(np.int64, copy=False), tail)

    def draw(self, numbers: Numbers, keys: int | Hashes) -> Rows:
        """Random rows, distinct for distinct numbers under one key."""
        tail = np.empty((len(numbers), 0), np.int64)
        if self._tail:
            streams = keyed.hashed(keys, numbers + 1)[:, None]
            tail = keyed.below(keyed.hashed(streams, np.arange(self._tail)), self._radices)
        return self._rows(keyed.permuted(numbers, self.drawable, keys), tail)

    def _rows(self, heads: Numbers, tail: Rows) -> Rows:
        if self._order is not None:
            # Each tail orders the heads in its own way, so that a part is no pattern of last positions.
            keys = keyed.row_keys(keyed.hashed(self._order, tail + 1)) if self._tail else self._order
            heads = keyed.permuted(heads + self._ranks.start, self._heads, keys)
        drawn = np.empty((len(heads), self.length), np.int64)
        if self._tail and all(choices is self.choices[0] for choices in self.choices[: self._tail]):
            drawn[:, : self._tail] = self.choices[0].take(tail)
        else:
            for position in range(self._tail):
                drawn[:, position] = self.choices[position].take(tail[:, position])
        for start, stop, table in self._head_tables:
            rest = heads // len(table)
            drawn[:, start:stop].view(table.dtype)[:, 0] = table.take(heads - rest * len(table))
            heads = rest
        return drawn

    @cached_property
    def _head_tables(self) -> list[tuple[int, int, NDArray[Any]]]:
        """Runs of positions, from the right, each with all its combinations: one lookup fills a run."""
        tables = []
        stop = self.length
        while stop > self._tail:
            start = stop - 1
            first = max(self._tail, stop - _TABLE_COLUMNS)
            while start > first and math.prod(map(len, self.choices[start - 1 : stop])) <= _TABLE_ROWS:
                start -= 1
            tables.append((start, stop, _combinations(*(choices.tobytes() for choices in self.choices[start:stop]))))
            stop = start
        return tables


@lru_cache(maxsize=64)
def _combinations(*choices: bytes) -> NDArray[Any]:
    """Each combination as one item. Spaces of many lengths or depths share their tables."""
    grid = np.stack(np.meshgrid(*(np.frombuffer(numbers, np.int64) for numbers in choices), indexing="ij"), axis=-1)
    return grid.reshape(-1, len(choices)).view(f"V{8 * len(choices)}")[:, 0]
