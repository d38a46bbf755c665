"""Many texts as a matrix of bytes, a row for each, and the ways to join such rows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from alchemy_core.utils.arrays import rows
from alchemy_core.utils.arrays.rows import Mask, Numbers, Picked, as_items

Bytes: TypeAlias = NDArray[np.uint8]

GAP = 0xFF
"""The byte that pads a short text. UTF-8 never holds it."""


@dataclass(frozen=True)
class Text:
    """A batch of texts in UTF-8, one in each row of a matrix."""

    matrix: Bytes
    ragged: Numbers | None = None
    """Where rows may hold GAP, how many other bytes each has."""

    @property
    def widths(self) -> Numbers:
        """How many bytes each text has, without its gaps."""
        if self.ragged is None:
            return np.full(len(self.matrix), self.matrix.shape[1])
        return self.ragged

    def without_first(self, count: int) -> "Text":
        """The texts without their first `count` bytes. An empty one stays empty."""
        ragged = None if self.ragged is None else np.maximum(self.ragged - count, 0)
        return Text(self.matrix[:, count:], ragged)


def packed(columns: Iterable[tuple[NDArray[Any], Numbers]], count: int, max_width: int) -> Text:
    """Join columns of padded cells, each given with its sizes, so that a row has only one gap, at its end."""
    matrix = np.full((count, max_width), GAP, np.uint8)
    starts = np.arange(count) * max_width
    ends = starts.copy()
    for cells, sizes in columns:
        _windows(matrix.reshape(-1), cells.itemsize)[ends] = cells
        ends += sizes

    widths = ends - starts
    return Text(matrix[:, : max(1, widths.max())], widths)


def interleave(count: int, parts: Sequence[tuple[Picked, Text]]) -> Bytes:
    """The bytes of `count` texts end to end, from groups of them, each with its places among all."""
    if any(text.ragged is not None for _, text in parts):
        matrices = [(picked, text.matrix) for picked, text in parts]
        padded: Bytes = rows.gather(count, matrices, GAP).reshape(-1)
        kept: Mask = padded != GAP
        return padded[kept]
    if len(parts) == 1:
        _, text = parts[0]
        return text.matrix.reshape(-1)

    widths = widths_of(count, parts)
    starts = widths.cumsum() - widths
    joined = np.empty(widths.sum(), np.uint8)
    for picked, text in parts:
        if width := text.matrix.shape[1]:
            _windows(joined, width)[starts[picked]] = as_items(text.matrix)
    return joined


def widths_of(count: int, parts: Sequence[tuple[Picked, Text]]) -> Numbers:
    """How many bytes each of the texts of `interleave` has."""
    widths = np.empty(count, np.int64)
    for picked, text in parts:
        widths[picked] = text.widths
    return widths


def _windows(flat: Bytes, width: int) -> NDArray[Any]:
    """A view with an item at every byte, so that one assignment copies each of many items to its place."""
    return np.ndarray(len(flat) - width + 1, f"V{width}", flat, strides=(1,))
