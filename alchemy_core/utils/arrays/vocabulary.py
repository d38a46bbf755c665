"""Numbered tokens, and the tables that spell them."""

import json
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from alchemy_core.utils.arrays import keyed
from alchemy_core.utils.arrays.keyed import Hashes
from alchemy_core.utils.arrays.rows import PAD, Numbers, Rows, used
from alchemy_core.utils.arrays.text import GAP, Text, packed

FOREIGN = -2
"""The number of a token that is not in the vocabulary."""


def encode(text: str, *, escaped: bool) -> bytes:
    """A text in UTF-8, or if `escaped`, as it stands between JSON's quotes."""
    if escaped:
        text = json.dumps(text)[1:-1]
    return text.encode()


class _Encoded(NamedTuple):
    """The bytes of each spelling of a vocabulary, and how many they are."""

    spellings: list[bytes]
    sizes: Numbers


class Vocabulary:
    """Tokens numbered from 0, which spells and hashes whole batches of rows of their numbers.

    A token is spelled after its lead, which is usually a space: the common `lead`, or its own among `leads`.
    Tables have one more entry at the end, which PAD (-1) takes, and which spells nothing.
    """

    def __init__(self, tokens: Iterable[str], lead: str = " ", leads: Sequence[str] | None = None) -> None:
        self.tokens = tuple(tokens)
        self.lead = lead
        if leads is None:
            leads = [lead] * len(self.tokens)
        self.spellings = np.array([*map(str.__add__, leads, self.tokens), ""], object)
        self._encoded: dict[bool, _Encoded] = {}
        self._tables: dict[tuple[bool, int], NDArray[Any]] = {}

    @cached_property
    def numbers(self) -> dict[str, int]:
        """The number of each token. One that is there twice has the first of its numbers."""
        return {token: number for number, token in reversed(list(enumerate(self.tokens)))}

    def lookup(self, tokens: Iterable[str]) -> Numbers:
        """The numbers of these tokens, or FOREIGN."""
        numbers = self.numbers
        return np.array([numbers.get(token, FOREIGN) for token in tokens], np.int64)

    def words(self, row: Numbers) -> tuple[str, ...]:
        """The tokens of one row."""
        return tuple(self.tokens[number] for number in row.tolist() if number != PAD)

    def used(self, rows: Rows) -> tuple[str, ...]:
        """The distinct tokens of these rows."""
        return self.words(used(rows))

    def placed(self, rows: Rows) -> set[tuple[int, str]]:
        """Each token of these rows with each place at which it stands, counted from 1."""
        return {(place, token) for place, column in enumerate(rows.T, 1) for token in self.used(column)}

    @cached_property
    def hashes(self) -> Hashes:
        """A hash of each token's text, which is the same in any vocabulary."""
        return np.array([*map(keyed.key, self.tokens), 0], np.uint64)

    def keys(self, rows: Rows) -> Hashes:
        """A hash of each row."""
        return keyed.row_keys(self.hashes.take(rows))

    def spell(self, rows: Rows, *, escaped: bool) -> Text:
        """Each row as the bytes of its tokens, each after its lead."""
        sizes = self._encode(escaped).sizes
        low = int(rows.min())
        high = int(rows.max())
        is_padded = low == PAD

        used_sizes = sizes[max(low, 0) : max(high, 0) + 1]
        if used_sizes.min() < used_sizes.max() and not is_padded:  # the tokens that differ in size may be absent
            used_sizes = sizes.take(rows)
        size = max(1, int(used_sizes.max()))

        if used_sizes.min() == size:  # every token fills its cell
            cells = self._table(escaped, size).take(rows)
            widths = sizes.take(rows).sum(axis=1) if is_padded else None
            return Text(cells.view(np.uint8), widths)

        if size < 64:
            size = 1 << (size - 1).bit_length()  # NumPy copies cells of a power of two several times faster
        table = self._table(escaped, size)
        count, length = rows.shape
        if count > length:
            columns = ((table.take(column), sizes.take(column)) for column in rows.T)
            return packed(columns, count, length * size)
        return Text(table.take(rows).view(np.uint8), sizes.take(rows).sum(axis=1))

    def _encode(self, escaped: bool) -> _Encoded:
        if escaped not in self._encoded:
            spellings = [encode(spelling, escaped=escaped) for spelling in self.spellings]
            sizes = np.array([len(spelling) for spelling in spellings])
            self._encoded[escaped] = _Encoded(spellings, sizes)
        return self._encoded[escaped]

    def _table(self, escaped: bool, size: int) -> NDArray[Any]:
        """Each spelling in a cell of `size` bytes."""
        if (escaped, size) not in self._tables:
            gap = bytes([GAP])
            cells = b"".join(spelling[:size].ljust(size, gap) for spelling in self._encode(escaped).spellings)
            self._tables[escaped, size] = np.frombuffer(cells, f"V{size}")
        return self._tables[escaped, size]
