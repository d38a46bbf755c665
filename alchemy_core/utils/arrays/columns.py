"""Arrow columns from the engine's arrays, and back.

Buffers are handed over directly: `pa.array`, `pa.scalar` and `to_numpy` would each import pandas where it
is installed, which takes longer than validating a published file.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from alchemy_core.utils.arrays import render
from alchemy_core.utils.arrays.render import Field, Fields
from alchemy_core.utils.arrays.rows import Mask, Numbers, Picked
from alchemy_core.utils.arrays.text import interleave, widths_of


def to_table(count: int, groups: Sequence[tuple[Picked, Fields]], names: Sequence[str]) -> pa.Table:
    """One table from records that were written in groups, each with its places and its fields."""
    columns = [to_column(count, [(picked, fields[name]) for picked, fields in groups]) for name in names]
    return pa.Table.from_arrays(columns, names=list(names))


def to_column(count: int, groups: Sequence[tuple[Picked, Field]]) -> pa.Array:
    texts = []
    for picked, field in groups:
        size = count if isinstance(picked, slice) else len(picked)
        texts.append((picked, render.fill(render.merged(field, size), size, escaped=False)))
    return from_bytes(interleave(count, texts), widths_of(count, texts))


def strings(texts: Iterable[str]) -> pa.Array:
    encoded = [text.encode(errors="backslashreplace") for text in texts]
    return from_bytes(b"".join(encoded), np.fromiter(map(len, encoded), np.int64, len(encoded)))


def integers(values: NDArray[Any]) -> pa.Array:
    return pa.Array.from_buffers(pa.int64(), len(values), [None, pa.py_buffer(np.ascontiguousarray(values, np.int64))])


def scalar(text: str) -> pa.Scalar:
    return strings([text])[0]


def from_bytes(data: bytes | NDArray[np.uint8], widths: Numbers) -> pa.Array:
    offsets = np.zeros(len(widths) + 1, np.int32)
    np.cumsum(widths, out=offsets[1:])
    return pa.StringArray.from_buffers(len(widths), pa.py_buffer(offsets), pa.py_buffer(data))


def whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else pa.concat_arrays(column.chunks or [pa.nulls(0, column.type)])


def numbers(column: pa.Array | pa.ChunkedArray) -> Numbers:
    """An integer or boolean column without nulls."""
    return np.from_dlpack(whole(column).cast(pa.int64())).view(np.int64) if len(column) else np.empty(0, np.int64)


def mask(column: pa.Array | pa.ChunkedArray) -> Mask:
    """A boolean column without nulls."""
    return np.from_dlpack(whole(column).cast(pa.uint8())).astype(bool) if len(column) else np.empty(0, bool)


def is_empty(texts: pa.Array | pa.ChunkedArray) -> Mask:
    return np.asarray(numbers(pc.binary_length(texts)) == 0)


def take(values: Any, places: Picked | Mask) -> Any:
    """The rows of a table or column at these places, or under this mask."""
    if isinstance(places, slice):
        return values
    if places.dtype == bool:
        if places.all():
            return values
        places = np.flatnonzero(places)
    return values.take(integers(places))


def merged(count: int, parts: Sequence[tuple[Numbers, pa.Array]]) -> pa.Array:
    """One column of texts from parts, each with its places. Where they overlap, the later one counts."""
    order = np.zeros(count, np.int64)
    start = 0
    for places, texts in parts:
        order[places] = start + np.arange(len(texts))
        start += len(texts)
    return take(pa.concat_arrays([strings([]), *(texts for _, texts in parts)]), order)


def text_bytes(column: pa.Array) -> NDArray[np.uint8]:
    """The bytes of all strings of a column, end to end."""
    _, offsets, data = column.buffers()
    bounds = np.frombuffer(offsets, np.int32)
    return np.frombuffer(data or b"", np.uint8)[bounds[column.offset] : bounds[column.offset + len(column)]]
