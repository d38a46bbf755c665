"""Rows of token numbers of unequal length: each is filled from the left and padded with PAD."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import chain
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from alchemy_core.utils.arrays import keyed

Rows: TypeAlias = NDArray[np.int64]
"""A matrix with a padded row for each item."""
Numbers: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
Picked: TypeAlias = Numbers | slice
"""Some of the rows of a batch: their indices, or ALL, which copies nothing."""

PAD = -1
ALL = slice(None)

_FEW = 16
"""Up to this many values or columns, a loop over them is quicker than one general call of NumPy."""


def lengths(rows: Rows) -> Numbers:
    """How many numbers each row has before its padding."""
    if is_even(rows):
        return np.full(len(rows), rows.shape[1])
    counts: Numbers = (rows != PAD).sum(axis=1)
    return counts


def is_even(rows: Rows) -> bool:
    """Whether no row is padded."""
    return not rows.size or bool(rows[:, -1].min() != PAD)


def is_constant(rows: Rows) -> bool:
    """Whether all rows are the same."""
    return rows.strides[0] == 0 or bool((rows == rows[:1]).all())


def from_flat(values: NDArray[Any], counts: Numbers) -> Rows:
    """Rows from all their values in order, and the count in each."""
    width = int(counts.max(initial=0))
    if len(values) == len(counts) * width:
        return values.astype(np.int64, copy=False).reshape(len(counts), width)
    rows = np.full((len(counts), width), PAD)
    rows[np.arange(width) < counts[:, None]] = values
    return rows


def compact(rows: Rows, keep: Mask) -> Rows:
    """Only the cells to `keep`, moved to the left of their rows."""
    return from_flat(rows[keep], keep.sum(axis=1))


def from_lists(lists: Sequence[Sequence[int]]) -> Rows:
    counts = np.array([len(row) for row in lists], np.int64)
    return from_flat(np.fromiter(chain.from_iterable(lists), np.int64, counts.sum()), counts)


def to_lists(rows: Rows) -> list[list[int]]:
    return [row[:count] for row, count in zip(rows.tolist(), lengths(rows).tolist(), strict=True)]


def frozen(rows: Rows) -> Rows:
    """A view that cannot be written to."""
    view = rows.view()
    view.flags.writeable = False
    return view


def gather(count: int, parts: Sequence[tuple[Picked, NDArray[Any]]], pad: int = PAD) -> NDArray[Any]:
    """Put rows that were worked on in groups back in their places. Further axes are padded too."""
    if not parts:
        return np.empty((count, 0), np.int64)
    first_picked, first_part = parts[0]
    if len(parts) == 1 and first_picked is ALL:
        return first_part

    shapes = {part.shape[1:] for _, part in parts}
    shape = tuple(map(max, zip(*shapes, strict=True)))
    have_one_width = len(shapes) == 1 and len(shape) == 1 and shape[0] > 0
    if have_one_width and sum(len(part) for _, part in parts) == count:  # then nothing needs padding
        rows = np.empty((count, *shape), first_part.dtype)
        items = as_items(rows)
        for picked, part in parts:
            places = np.arange(count)[picked] if isinstance(picked, slice) else picked
            items.put(places, as_items(np.ascontiguousarray(part)))  # a third quicker than an assignment
        return rows

    rows = np.full((count, *shape), pad, first_part.dtype)
    for picked, part in parts:
        rows[picked, *map(slice, part.shape[1:])] = part
    return rows


def as_items(matrix: NDArray[Any]) -> NDArray[Any]:
    """A view with each row as one item, which NumPy copies whole and not cell by cell."""
    return matrix.view(_item_type(matrix.shape[-1] * matrix.itemsize))[..., 0]


@cache
def _item_type(size: int) -> np.dtype[np.void]:
    return np.dtype((np.void, size))


def stacked(blocks: Sequence[Rows]) -> Rows:
    """The rows of all blocks in one matrix, padded to the widest."""
    width = max((block.shape[1] for block in blocks), default=0)
    no_rows = np.empty((0, width), np.int64)
    return np.vstack([no_rows, *(widened(block, width) for block in blocks)])


def widened(rows: Rows, width: int) -> Rows:
    """The rows, padded along the last axis to at least this width."""
    if rows.shape[-1] >= width:
        return rows
    padding = np.full((*rows.shape[:-1], width - rows.shape[-1]), PAD)
    return np.concatenate([rows, padding], axis=-1)


def choose(mask: Mask, where_true: Rows, where_false: Rows) -> Rows:
    """Each row from the first matrix where `mask` holds, and else from the second."""
    width = max(where_true.shape[1], where_false.shape[1])
    return np.where(mask[:, None], widened(where_true, width), widened(where_false, width))


def shifted(rows: Rows, amount: int) -> Rows:
    """The rows with an amount added to all but their padding."""
    if rows.min(initial=0) > PAD:
        return rows + amount
    return np.where(rows == PAD, PAD, rows + amount)


def look_up(tables: Rows, places: Rows) -> Rows:
    """For each row, the entries of its own table at these places."""
    if not (tables.size and places.size):
        return places[:, :0]
    table_starts = np.arange(len(tables))[:, None] * tables.shape[1]
    found: Rows = np.ascontiguousarray(tables).take(places + table_starts, mode="clip")
    return found if is_even(places) else np.where(places == PAD, PAD, found)


def keys(rows: Rows) -> keyed.Hashes:
    """A hash of each row, whatever its padding."""
    cells = rows.reshape(len(rows), -1) - PAD  # the padding becomes 0, whose hash is 0 too, which is a gap
    return keyed.row_keys(keyed.hashed(0, cells))


def used(rows: Rows) -> Numbers:
    """The distinct numbers in the rows, in order."""
    counts = np.bincount(rows.ravel() - PAD)  # the first is that of the padding
    return np.flatnonzero(counts[1:])


def groups(values: NDArray[Any]) -> Iterator[tuple[int, Picked]]:
    """Each distinct integer, with the places that hold it."""
    if not len(values):
        return
    low = int(values.min())
    high = int(values.max())
    if low == high:
        yield low, ALL
    elif high - low < _FEW:
        for value in range(low, high + 1):
            (places,) = (values == value).nonzero()
            if len(places):
                yield value, places
    else:
        order = values.argsort(kind="stable")
        changes = np.flatnonzero(np.diff(values[order])) + 1
        for places in np.split(order, changes):
            yield int(values[places[0]]), places


def pick(rows: NDArray[Any], picked: Picked) -> NDArray[Any]:
    """The picked rows, copied only where they must be."""
    if isinstance(picked, slice):
        return rows if picked is ALL else rows[picked]
    if rows.strides[0] == 0 and len(picked) <= len(rows):  # all are views of one row
        return rows[: len(picked)]
    return rows.take(picked, axis=0)


def take(rows: Rows, numbers: NDArray[Any]) -> Rows:
    """The rows with these indices. A lone row is not copied, so that `is_constant` sees at once that all share it."""
    if len(rows) == 1:
        return np.broadcast_to(rows, (len(numbers), rows.shape[1]))
    return rows.take(numbers.astype(np.int64, copy=False), axis=0)


def within(outer: Picked, inner: Picked) -> Picked:
    """The places that `inner` picks from those that `outer` picked. Each is ALL or an array."""
    return inner if isinstance(outer, slice) else outer[inner]


def by_length(rows: Rows) -> Iterator[tuple[Picked, Rows]]:
    """Groups of rows of one length, without their padding."""
    if is_even(rows):
        yield ALL, rows
    else:
        for length, picked in groups(lengths(rows)):
            yield picked, pick(rows, picked)[:, :length]


def equal(first: Rows, second: Rows) -> Mask:
    """Whether each row equals its counterpart, whatever their padding."""
    narrow, wide = sorted((first, second), key=lambda rows: rows.shape[1])
    width = narrow.shape[1]
    same: Mask = np.ones(len(first), bool) if width == wide.shape[1] else wide[:, width] == PAD

    if width > _FEW:
        same &= (narrow == wide[:, :width]).all(axis=1)
    else:
        for column in range(width):  # NumPy reduces a short axis slowly
            same &= narrow[:, column] == wide[:, column]
    return same
