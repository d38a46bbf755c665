"""From fields to bytes: constant text is copied into every row, and slots are filled one column at a time."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from alchemy_core.engine import rows
from alchemy_core.engine.rows import Numbers, Picked
from alchemy_core.engine.vocabulary import GAP, Field, Vocabulary, encode


@dataclass(frozen=True)
class Text:
    """A row of bytes for each record. Where it is `ragged`, rows may hold GAP."""

    matrix: NDArray[np.uint8]
    ragged: bool

    def widths(self) -> Numbers:
        if not self.ragged:
            return np.full(len(self.matrix), self.matrix.shape[1])
        widths: Numbers = (self.matrix != GAP).sum(axis=1)
        return widths

    def squeezed(self) -> NDArray[np.uint8]:
        flat = self.matrix.reshape(-1)
        return flat[flat != GAP] if self.ragged else flat


def json_lines(fields: Mapping[str, Field], vocabulary: Vocabulary, count: int) -> Text:
    """Records as `json.dumps` spells them, one on each line."""
    parts: list[bytes | Field] = []
    for name, field in fields.items():
        parts += [b'", "' if parts else b'{"', f'{name}": "'.encode(), field]
    return fill([*parts, b'"}\n'], vocabulary, count, escaped=True)


def fill(parts: Iterable[bytes | Field], vocabulary: Vocabulary, count: int, *, escaped: bool) -> Text:
    constant = bytearray()
    slots = []
    spelled: dict[int, tuple[NDArray[np.uint8], bool]] = {}  # most elements stand in a record twice
    for part in parts:
        if isinstance(part, bytes):
            constant += part
            continue
        for place, piece in enumerate(part):
            if isinstance(piece, str):
                constant += encode(" " + piece if place else piece, escaped=escaped)
            elif piece.size:
                if id(piece) not in spelled:
                    spelled[id(piece)] = vocabulary.cells(piece, escaped=escaped)
                cells = spelled[id(piece)][0][:, 0 if place else 1 :]  # a field starts with no space
                slots.append((len(constant), cells))
                constant += bytes(cells.shape[1])
    matrix = np.empty((count, len(constant)), np.uint8)
    matrix[:] = np.frombuffer(constant, np.uint8)
    for start, cells in slots:
        _as_items(matrix[:, start : start + cells.shape[1]])[:] = _as_items(cells)
    return Text(matrix, any(ragged for _, ragged in spelled.values()))


def interleave(count: int, parts: Sequence[tuple[Picked, Text]]) -> NDArray[np.uint8]:
    """The bytes of records that were rendered in groups, in their order."""
    if len(parts) == 1:
        return parts[0][1].squeezed()
    if any(text.ragged for _, text in parts):
        return Text(rows.gather(count, [(picked, text.matrix) for picked, text in parts], GAP), True).squeezed()
    widths = np.empty(count, np.int64)
    for picked, text in parts:
        widths[picked] = text.matrix.shape[1]
    starts = widths.cumsum() - widths
    joined = np.empty(widths.sum(), np.uint8)
    for picked, text in parts:
        if width := text.matrix.shape[1]:
            # A view with an item at every byte lets one assignment copy each row to its place.
            windows: NDArray[Any] = np.ndarray(len(joined) - width + 1, f"V{width}", joined, strides=(1,))
            windows[starts[picked]] = _as_items(text.matrix)
    return joined


def _as_items(matrix: NDArray[np.uint8]) -> NDArray[Any]:
    """Each row as one item, which NumPy copies whole and not byte by byte."""
    return matrix.view(f"V{matrix.shape[1]}")[:, 0]
