"""Arrow columns from NumPy arrays, and back.

Buffers are handed over directly: `pa.array`, `pa.scalar` and `to_numpy` would each import pandas where it
is installed, which takes longer than validating a published file.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from alchemy_core.utils.arrays import render
from alchemy_core.utils.arrays.render import Field, Fields
from alchemy_core.utils.arrays.rows import Mask, Numbers, Picked
from alchemy_core.utils.arrays.text import interleave, widths_of
from alchemy_core.utils.batches import with_offsets


def to_table(count: int, groups: Sequence[tuple[Picked, Fields]], names: Sequence[str]) -> pa.Table:
    """One table of `count` rows that were written in groups, each with its places and its fields."""
    columns = []
    for name in names:
        parts = [(picked, fields[name]) for picked, fields in groups]
        columns.append(to_column(count, parts))
    return pa.Table.from_arrays(columns, names=list(names))


def to_column(count: int, groups: Sequence[tuple[Picked, Field]]) -> pa.Array:
    """One column of `count` texts that were written in groups, each with its places."""
    texts = []
    for picked, field in groups:
        size = count if isinstance(picked, slice) else len(picked)
        text = render.fill(render.merged(field, size), size, escaped=False)
        texts.append((picked, text))
    return from_bytes(interleave(count, texts), widths_of(count, texts))


def strings(texts: Iterable[str]) -> pa.Array:
    """A column of these texts. Half a surrogate pair, which UTF-8 cannot hold, becomes its escape."""
    encoded = [text.encode(errors="backslashreplace") for text in texts]
    widths = np.fromiter(map(len, encoded), np.int64, len(encoded))
    return from_bytes(b"".join(encoded), widths)


def integers(values: NDArray[Any]) -> pa.Array:
    """A column of these integers."""
    data = pa.py_buffer(np.ascontiguousarray(values, np.int64))
    return pa.Array.from_buffers(pa.int64(), len(values), [None, data])


def scalar(text: str) -> pa.Scalar:
    """A text as Arrow's functions take it."""
    return strings([text])[0]


def from_bytes(data: bytes | NDArray[np.uint8], widths: Numbers) -> pa.Array:
    """A column of texts from their UTF-8, end to end, and the size of each."""
    offsets = np.zeros(len(widths) + 1, np.int32)
    np.cumsum(widths, out=offsets[1:])
    return pa.StringArray.from_buffers(len(widths), pa.py_buffer(offsets), pa.py_buffer(data))


def whole(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """A column as one array, and not in chunks."""
    if not isinstance(column, pa.ChunkedArray):
        return column
    if column.num_chunks == 1:
        return column.chunk(0)
    return pa.concat_arrays(column.chunks or [pa.nulls(0, column.type)])


def numbers(column: pa.Array | pa.ChunkedArray) -> Numbers:
    """An integer or boolean column without nulls, as NumPy integers."""
    if not len(column):
        return np.empty(0, np.int64)
    return np.from_dlpack(whole(column).cast(pa.int64())).view(np.int64)


def mask(column: pa.Array | pa.ChunkedArray) -> Mask:
    """A boolean column without nulls, as a NumPy mask."""
    if not len(column):
        return np.empty(0, bool)
    return np.from_dlpack(whole(column).cast(pa.uint8())).astype(bool)


def is_empty(texts: pa.Array | pa.ChunkedArray) -> Mask:
    """Which texts are empty."""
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


def take_across(tables: Iterable[pa.Table], indices: Numbers) -> Iterator[pa.Table]:
    """The rows at these indices of a series of tables, in the order that they have there."""
    indices = np.sort(indices)
    for table, offset in with_offsets(tables):
        start, stop = indices.searchsorted([offset, offset + len(table)])
        if start < stop:
            yield take(table, indices[start:stop] - offset)


def merged(count: int, parts: Sequence[tuple[Numbers, pa.Array]]) -> pa.Array:
    """One column of texts from parts, each with its places. Where they overlap, the later one counts."""
    order = np.zeros(count, np.int64)
    start = 0
    for places, texts in parts:
        order[places] = start + np.arange(len(texts))
        start += len(texts)

    end_to_end = pa.concat_arrays([strings([]), *(texts for _, texts in parts)])
    return take(end_to_end, order)


def text_bytes(column: pa.Array) -> NDArray[np.uint8]:
    """The bytes of all strings of a column, end to end."""
    _, offsets, data = column.buffers()
    bounds = np.frombuffer(offsets, np.int32)
    start = bounds[column.offset]
    stop = bounds[column.offset + len(column)]
    return np.frombuffer(data or b"", np.uint8)[start:stop]
