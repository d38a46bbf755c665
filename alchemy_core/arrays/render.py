"""From fields to bytes: constant text is copied into every row, and slots are filled one column at a time."""

from collections.abc import Iterable, Mapping

import numpy as np

from alchemy_core.arrays.text import Text, as_items
from alchemy_core.arrays.vocabulary import Field, Vocabulary, encode


def json_lines(fields: Mapping[str, Field], vocabulary: Vocabulary, count: int) -> Text:
    """Records as `json.dumps` spells them, one on each line."""
    parts: list[bytes | Field] = []
    for name, field in fields.items():
        parts += [b'", "' if parts else b'{"', f'{name}": "'.encode(), field]
    return fill([*parts, b'"}\n'], vocabulary, count, escaped=True)


def fill(parts: Iterable[bytes | Field], vocabulary: Vocabulary, count: int, *, escaped: bool) -> Text:
    constant = bytearray()
    slots = []
    spelled: dict[int, Text] = {}  # most elements stand in a record twice
    for part in parts:
        if isinstance(part, bytes):
            constant += part
            continue
        for place, piece in enumerate(part):
            if isinstance(piece, str):
                constant += encode(" " + piece if place else piece, escaped=escaped)
            elif piece.size:
                if id(piece) not in spelled:
                    spelled[id(piece)] = vocabulary.spell(piece, escaped=escaped)
                text = spelled[id(piece)] if place else spelled[id(piece)].without_first_byte()  # which is a space
                if text.matrix.size:
                    slots.append((len(constant), text))
                    constant += bytes(text.matrix.shape[1])
    matrix = np.empty((count, len(constant)), np.uint8)
    matrix[:] = np.frombuffer(constant, np.uint8)
    for start, text in slots:
        as_items(matrix[:, start : start + text.matrix.shape[1]])[:] = as_items(text.matrix)
    gaps = [text.matrix.shape[1] - text.ragged for _, text in slots if text.ragged is not None]
    return Text(matrix, len(constant) - np.sum(gaps, axis=0) if gaps else None)
