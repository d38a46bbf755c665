"""Rows of token numbers of unequal length: each is filled from the left and padded with PAD."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Rows: TypeAlias = NDArray[np.int64]
Numbers: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
Picked: TypeAlias = Numbers | slice

PAD = -1
ALL = slice(None)


def lengths(rows: Rows) -> Numbers:
    if is_even(rows):
        return np.full(len(rows), rows.shape[1])
    counts: Numbers = (rows != PAD).sum(axis=1)
    return counts


def is_even(rows: Rows) -> bool:
    return not rows.size or bool(rows[:, -1].min() != PAD)


def is_constant(rows: Rows) -> bool:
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
    return from_flat(rows[keep], keep.sum(axis=1))


def gather(count: int, parts: Sequence[tuple[Picked, NDArray[Any]]], pad: int = PAD) -> NDArray[Any]:
    """Put rows that were worked on in groups back in their places."""
    if len(parts) == 1 and parts[0][0] is ALL:
        return parts[0][1]
    width = max((part.shape[1] for _, part in parts), default=0)
    rows = np.full((count, width), pad, parts[0][1].dtype if parts else np.int64)
    for picked, part in parts:
        rows[picked, : part.shape[1]] = part
    return rows


def groups(values: NDArray[Any]) -> Iterator[tuple[int, Picked]]:
    """Each distinct integer, with the places that hold it."""
    if not len(values):
        return
    low, high = int(values.min()), int(values.max())
    if low == high:
        yield low, ALL
    elif high - low < 16:
        for value in range(low, high + 1):
            if len(places := np.flatnonzero(values == value)):
                yield value, places
    else:
        order = values.argsort(kind="stable")
        for places in np.split(order, np.flatnonzero(np.diff(values[order])) + 1):
            yield int(values[places[0]]), places


def pick(rows: NDArray[Any], picked: Picked) -> NDArray[Any]:
    return rows if isinstance(picked, slice) else rows.take(picked, axis=0)


def by_length(rows: Rows) -> Iterator[tuple[Picked, Rows]]:
    """Groups of rows of one length, without their padding."""
    if is_even(rows):
        yield ALL, rows
    else:
        for length, picked in groups(lengths(rows)):
            yield picked, pick(rows, picked)[:, :length]


def equal(first: Rows, second: Rows) -> Mask:
    narrow, wide = sorted((first, second), key=lambda rows: rows.shape[1])
    width = narrow.shape[1]
    same: Mask = np.ones(len(first), bool) if width == wide.shape[1] else wide[:, width] == PAD
    if width > 16:
        same &= (narrow == wide[:, :width]).all(axis=1)
    else:
        for column in range(width):  # NumPy reduces a short axis slowly
            same &= narrow[:, column] == wide[:, column]
    return same
