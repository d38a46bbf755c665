"""Numbered tokens, and the tables that spell them."""

import json
from collections.abc import Iterable
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from alchemy_core.arrays import keyed
from alchemy_core.arrays.keyed import Hashes
from alchemy_core.arrays.rows import PAD, Numbers, Rows
from alchemy_core.arrays.text import GAP, Text, packed

Field: TypeAlias = tuple[str | Rows, ...]
"""The text of one field for a batch: constant text and rows of token numbers, with spaces between."""

FOREIGN = -2
"""The number of a token that is not in the vocabulary."""


def encode(text: str, *, escaped: bool) -> bytes:
    return (json.dumps(text)[1:-1] if escaped else text).encode()


class Vocabulary:
    def __init__(self, tokens: Iterable[str]) -> None:
        self.tokens = tuple(tokens)
        self.numbers = {token: number for number, token in enumerate(self.tokens)}
        self._spellings: dict[bool, tuple[list[bytes], Numbers]] = {}
        self._tables: dict[tuple[bool, int], NDArray[Any]] = {}

    def lookup(self, tokens: Iterable[str]) -> Numbers:
        return np.array([self.numbers.get(token, FOREIGN) for token in tokens], np.int64)

    def words(self, row: Numbers) -> tuple[str, ...]:
        return tuple(self.tokens[number] for number in row.tolist() if number != PAD)

    def spell(self, rows: Rows, *, escaped: bool) -> Text:
        """Each token as a space and its bytes."""
        if escaped not in self._spellings:
            # PAD is -1, so it takes the last spelling.
            spellings = [*(b" " + encode(token, escaped=escaped) for token in self.tokens), b""]
            self._spellings[escaped] = spellings, np.array([len(spelling) for spelling in spellings])
        spellings, sizes = self._spellings[escaped]
        low, high = int(rows.min()), int(rows.max())
        used = sizes[max(low, 0) : max(high, 0) + 1]
        size = int(used.max())
        if uneven := used.min() < size:
            size = 1 << (size - 1).bit_length()  # NumPy copies such cells several times faster
        if (escaped, size) not in self._tables:
            cells = b"".join(spelling[:size].ljust(size, bytes([GAP])) for spelling in spellings)
            self._tables[escaped, size] = np.frombuffer(cells, f"V{size}")
        table = self._tables[escaped, size]
        if uneven and len(rows) > rows.shape[1]:
            return packed(((table.take(own), sizes.take(own)) for own in rows.T), len(rows), rows.shape[1] * size)
        return Text(table.take(rows).view(np.uint8), sizes.take(rows).sum(axis=1) if uneven or low == PAD else None)

    @cached_property
    def _hashes(self) -> Hashes:
        return np.array([*map(keyed.key, self.tokens), 0], np.uint64)

    def keys(self, field: Field, count: int) -> Hashes:
        """A hash of each record's tokens. It goes by their spelling, so it holds between vocabularies."""
        hashes = [
            np.tile(np.array([keyed.key(word) for word in piece.split()], np.uint64), (count, 1))
            if isinstance(piece, str)
            else self._hashes.take(piece)
            for piece in field
        ]
        return keyed.row_keys(np.hstack(hashes) if hashes else np.empty((count, 0), np.uint64))
