"""The indices of items in a collection, which may be more than an array of integers can number."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from numpy.typing import NDArray

from alchemy_core.utils.arrays import keyed

Indices: TypeAlias = range | Sequence[int] | NDArray[Any]

MAX_NUMBER = 2**62
"""The most items that are numbered in arrays of int64, with room left to add two such numbers."""


def spread(size: int, count: int) -> list[int]:
    """Up to `count` indices from all over `range(size)`: one from each of as many equal stretches.

    Fingerprints depend on them, so they may not change.
    """
    count = min(size, count)
    stretch = size // max(count, 1)

    indices = []
    for number in range(count):
        offset = stretch * keyed.key_of_number(number) >> 64
        indices.append(number * stretch + offset)
    return indices
