"""Records that are spelled just as we write them, with nothing escaped. Their quotes alone say where each field is."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from alchemy_core.arrays import columns
from alchemy_core.arrays.rows import Numbers, Rows
from alchemy_core.files.shapes import RECORDS

_FIRST, *_OTHERS = RECORDS.names
_OPENING, _CLOSING = f'{{"{_FIRST}": "'.encode(), b'"}\n'
_BETWEEN = [*(f'", "{name}": "'.encode() for name in _OTHERS), _CLOSING + _OPENING]
"""What follows each value. After the last comes the next record."""
_QUOTES_IN_A_FIELD = 4


@dataclass(frozen=True)
class PlainLines:
    """`data[starts[record, field] : stops[record, field]]` is one value."""

    data: bytes
    starts: Rows
    stops: Rows

    def __len__(self) -> int:
        return len(self.starts)

    def column(self, name: str) -> pa.Array:
        field = RECORDS.names.index(name)
        cuts = np.column_stack([self.starts[:, field], self.stops[:, field]]).ravel()
        return columns.take(cut(self.data, cuts), np.arange(0, len(cuts), 2))

    def table(self) -> pa.Table:
        return pa.Table.from_arrays([self.column(name) for name in RECORDS.names], RECORDS.names)


def plain_lines(data: bytes, count: int) -> PlainLines | None:
    """`count` lines, if all are plain."""
    if not (data.startswith(_OPENING) and data.endswith(_CLOSING)) or b"\\" in data:
        return None
    text = np.frombuffer(data, np.uint8)
    if np.count_nonzero(text - np.uint8(ord(" ")) > ord("~") - ord(" ")) != count:  # all but line ends are printable
        return None
    quotes = np.flatnonzero(text == ord('"'))
    if len(quotes) != count * len(RECORDS.names) * _QUOTES_IN_A_FIELD:
        return None
    by_field = quotes.reshape(count, len(RECORDS.names), _QUOTES_IN_A_FIELD)
    starts, stops = by_field[:, :, 2] + 1, by_field[:, :, 3]
    for field, expected in enumerate(_BETWEEN):
        places = stops[:-1, field] if expected.startswith(_CLOSING) else stops[:, field]
        windows = np.ndarray(len(data) - len(expected) + 1, f"V{len(expected)}", data, strides=(1,))
        if places.max(initial=0) >= len(windows) or windows[places].tobytes() != expected * len(places):
            return None
    return PlainLines(data, starts, stops) if stops[-1, -1] == len(data) - len(_CLOSING) else None


def cut(data: bytes, cuts: Numbers) -> pa.Array:
    """The texts from each cut to the next, without copying them."""
    return pa.StringArray.from_buffers(len(cuts) - 1, pa.py_buffer(cuts.astype(np.int32)), pa.py_buffer(data))
