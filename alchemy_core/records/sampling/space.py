"""Numbering the rows that have one of some choices at each position, however many there are."""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from alchemy_core.spec import Part
from alchemy_core.utils.arrays import keyed
from alchemy_core.utils.arrays.indices import MAX_NUMBER
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rows import Numbers, Rows
from alchemy_core.utils.arrays.vocabulary import Vocabulary

_MOST_TABLE_ROWS = 20_000
_MOST_TABLE_COLUMNS = 16


def ranks_in(part: Part | None, count: int) -> range:
    """The ranks that a part takes of `count` things in some order."""
    if part is None:
        return range(count)
    start, end = part
    return range(int(start * count), int(end * count))


def number_choices(vocabulary: Vocabulary, positions: Sequence[tuple[str, ...]]) -> list[Numbers]:
    """The tokens allowed at each position, as numbers. Positions with the very same tokens share one array."""
    arrays = {}
    for tokens in positions:
        if id(tokens) not in arrays:
            arrays[id(tokens)] = vocabulary.lookup(tokens)
    return [arrays[id(tokens)] for tokens in positions]


class _Table(NamedTuple):
    """All combinations of the choices at a run of positions. Each is one item, so one lookup fills the run."""

    positions: slice
    combinations: NDArray[Any]


class Space:
    """All rows with one of some choices at each position, or a part of them.

    The rows are elements of one length, chains of one depth, or the digits of permutations.

    The last positions, as many as one integer can number, are a row's head; any before them are its tail. Parts and
    shuffles act on the head alone, which is enough to keep rows distinct. `order` is the key of the ordering that a
    part cuts.
    """

    def __init__(self, choices: Sequence[Numbers], part: Part | None, order: int) -> None:
        self.choices = choices
        self.length = len(choices)

        self._tail_length = self.length
        self._head_count = 1
        for allowed in reversed(choices):
            if self._head_count * len(allowed) > MAX_NUMBER:
                break
            self._tail_length -= 1
            self._head_count *= len(allowed)

        self._ranks = ranks_in(part, self._head_count)
        self._order = None if part is None else order
        self.drawable = len(self._ranks)
        """How many rows `draw` can keep distinct."""

    @cached_property
    def count(self) -> int:
        """How many rows there are."""
        return self.drawable * math.prod(self._tail_radices.tolist())

    def nth(self, numbers: NDArray[Any]) -> Rows:
        """Rows in alphabetical order or, for a part, in the seeded one. Numbers may be Python integers."""
        heads = numbers
        tails = np.empty((len(numbers), self._tail_length), np.int64)
        if self._tail_length:
            heads = numbers % self.drawable
            rest = numbers // self.drawable
            for position in reversed(range(self._tail_length)):
                radix = len(self.choices[position])
                tails[:, position] = rest % radix
                rest = rest // radix
        return self._rows(heads.astype(np.int64, copy=False), tails)

    def draw(self, numbers: Numbers, keys: int | Hashes) -> Rows:
        """Random rows, distinct for distinct numbers under one key."""
        heads = keyed.permuted(numbers, self.drawable, keys)
        tails = np.empty((len(numbers), 0), np.int64)
        if self._tail_length:
            streams = keyed.hashed(keys, numbers + 1)[:, None]
            tails = keyed.below(keyed.hashed(streams, np.arange(self._tail_length)), self._tail_radices)
        return self._rows(heads, tails)

    def _rows(self, heads: Numbers, tails: Rows) -> Rows:
        """Rows from the number of each head, and the place among its choices of each position of the tail."""
        if self._order is not None:
            # Each tail orders the heads in its own way, so that a part is no pattern of last positions.
            keys = keyed.row_keys(keyed.hashed(self._order, tails + 1)) if self._tail_length else self._order
            heads = keyed.permuted(heads + self._ranks.start, self._head_count, keys)

        drawn = np.empty((len(heads), self.length), np.int64)
        tail_choices = self.choices[: self._tail_length]
        if tail_choices and all(allowed is tail_choices[0] for allowed in tail_choices):
            drawn[:, : self._tail_length] = tail_choices[0].take(tails)
        else:
            for position, allowed in enumerate(tail_choices):
                drawn[:, position] = allowed.take(tails[:, position])

        for positions, combinations in self._head_tables:
            rest = heads // len(combinations)
            remainders = heads - rest * len(combinations)  # NumPy's % is several times slower
            drawn[:, positions].view(combinations.dtype)[:, 0] = combinations.take(remainders)
            heads = rest
        return drawn

    @cached_property
    def _tail_radices(self) -> Hashes:
        """How many choices each position of the tail has."""
        return np.array([len(allowed) for allowed in self.choices[: self._tail_length]], np.uint64)

    @cached_property
    def _head_tables(self) -> list[_Table]:
        """Tables that cover the head, from the right. Each has as many positions as its limits allow."""
        tables = []
        stop = self.length
        while stop > self._tail_length:
            earliest = max(self._tail_length, stop - _MOST_TABLE_COLUMNS)
            start = stop - 1
            while start > earliest and math.prod(map(len, self.choices[start - 1 : stop])) <= _MOST_TABLE_ROWS:
                start -= 1

            hashable_choices = [allowed.tobytes() for allowed in self.choices[start:stop]]
            tables.append(_Table(slice(start, stop), _combinations(*hashable_choices)))
            stop = start
        return tables


@lru_cache(maxsize=64)
def _combinations(*choices: bytes) -> NDArray[Any]:
    """Each combination of these choices as one item. It is cached, as spaces of many lengths share their tables."""
    arrays = [np.frombuffer(allowed, np.int64) for allowed in choices]
    grid = np.stack(np.meshgrid(*arrays, indexing="ij"), axis=-1)
    return grid.reshape(-1, len(choices)).view(f"V{8 * len(choices)}")[:, 0]
