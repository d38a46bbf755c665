"""Numbered tokens, and the tables that spell them."""

import json
from collections.abc import Iterable
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from alchemy_core.engine import keyed
from alchemy_core.engine.keyed import Hashes
from alchemy_core.engine.rows import PAD, Numbers, Rows

Field: TypeAlias = tuple[str | Rows, ...]
"""The text of one field for a batch: constant text and rows of token numbers, with spaces between."""

GAP = 0xFF
"""Pads the bytes of a short token. UTF-8 never holds it."""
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

    def cells(self, rows: Rows, *, escaped: bool) -> tuple[NDArray[np.uint8], bool]:
        """Each token as a space and its bytes, in cells of one width; and whether any cell may hold GAP."""
        if escaped not in self._spellings:
            spellings = [b" " + encode(token, escaped=escaped) for token in self.tokens]
            self._spellings[escaped] = spellings, np.array([len(spelling) for spelling in spellings])
        spellings, widths = self._spellings[escaped]
        low, high = int(rows.min()), int(rows.max())
        widths = widths[max(low, 0) : max(high, 0) + 1]
        width = int(widths.max())
        if (escaped, width) not in self._tables:
            # PAD is -1, so it takes the last cell.
            table = b"".join(cell[:width].ljust(width, bytes([GAP])) for cell in (*spellings, b""))
            self._tables[escaped, width] = np.frombuffer(table, f"V{width}")
        return self._tables[escaped, width].take(rows).view(np.uint8), low == PAD or widths.min() < width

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
