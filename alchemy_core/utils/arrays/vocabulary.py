"""Numbered tokens, and the tables that spell them."""

import json
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from alchemy_core.utils.arrays import keyed
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rows import PAD, Numbers, Rows, used
from alchemy_core.utils.arrays.text import GAP, Text, packed

FOREIGN = -2
"""The number of a token that is not in the vocabulary."""


def encode(text: str, *, escaped: bool) -> bytes:
    return (json.dumps(text)[1:-1] if escaped else text).encode()


class Vocabulary:
    """Each token is spelled after its `lead`: the common one, or its own among `leads`.

    Tables have one more entry at the end, which PAD (-1) takes, and which spells nothing.
    """

    def __init__(self, tokens: Iterable[str], lead: str = " ", leads: Sequence[str] | None = None) -> None:
        self.tokens = tuple(tokens)
        self.lead = lead
        leads = [lead] * len(self.tokens) if leads is None else leads
        self.spellings = np.array([*map(str.__add__, leads, self.tokens), ""], object)
        self._encoded: dict[bool, tuple[list[bytes], Numbers]] = {}
        self._cells: dict[tuple[bool, int], NDArray[Any]] = {}

    @cached_property
    def numbers(self) -> dict[str, int]:
        """A token that is there twice has the first of its numbers."""
        return {token: number for number, token in reversed(list(enumerate(self.tokens)))}

    def lookup(self, tokens: Iterable[str]) -> Numbers:
        numbers = self.numbers
        return np.array([numbers.get(token, FOREIGN) for token in tokens], np.int64)

    def words(self, row: Numbers) -> tuple[str, ...]:
        return tuple(self.tokens[number] for number in row.tolist() if number != PAD)

    def used(self, rows: Rows) -> tuple[str, ...]:
        """The distinct tokens of these rows."""
        return self.words(used(rows))

    def placed(self, rows: Rows) -> set[tuple[int, str]]:
        """Each token of these rows with each place at which it stands, counted from 1."""
        return {(place, token) for place, column in enumerate(rows.T, 1) for token in self.used(column)}

    @cached_property
    def hashes(self) -> Hashes:
        """They go by the tokens' text, so they hold between vocabularies."""
        return np.array([*map(keyed.key, self.tokens), 0], np.uint64)

    def keys(self, rows: Rows) -> Hashes:
        """A hash of each row."""
        return keyed.row_keys(self.hashes.take(rows))

    def spell(self, rows: Rows, *, escaped: bool) -> Text:
        """Each row as the bytes of its tokens, each after its lead."""
        if escaped not in self._encoded:
            encoded = [encode(spelling, escaped=escaped) for spelling in self.spellings]
            self._encoded[escaped] = encoded, np.array([len(spelling) for spelling in encoded])
        sizes = self._encoded[escaped][1]
        low = int(rows.min())
        high = int(rows.max())
        used = sizes[max(low, 0) : max(high, 0) + 1]
        if used.min() < used.max() and low != PAD:  # the tokens that differ in size may be absent
            used = sizes.take(rows)
        size = max(1, int(used.max()))
        if used.min() == size:
            cells = self._table(escaped, size).take(rows)
            return Text(cells.view(np.uint8), sizes.take(rows).sum(axis=1) if low == PAD else None)
        if size < 64:
            size = 1 << (size - 1).bit_length()  # NumPy copies such cells several times faster
        table = self._table(escaped, size)
        if len(rows) > rows.shape[1]:
            columns = ((table.take(column), sizes.take(column)) for column in rows.T)
            return packed(columns, len(rows), rows.shape[1] * size)
        return Text(table.take(rows).view(np.uint8), sizes.take(rows).sum(axis=1))

    def _table(self, escaped: bool, size: int) -> NDArray[Any]:
        """Each spelling in a cell of `size` bytes."""
        if (escaped, size) not in self._cells:
            cells = b"".join(spelling[:size].ljust(size, bytes([GAP])) for spelling in self._encoded[escaped][0])
            self._cells[escaped, size] = np.frombuffer(cells, f"V{size}")
        return self._cells[escaped, size]
