"""Random numbers without state: each is a hash of a key and a counter, so any one can be computed alone.

Stored datasets depend on every constant here, so none may change.
"""

import hashlib
import json
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Hashes: TypeAlias = NDArray[np.uint64]
_Words: TypeAlias = NDArray[np.uint32]

# The constants of SplitMix64.
_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MULTIPLIER = np.uint64(0x94D049BB133111EB)

_SMALLEST_GRID = 64
_ROUND_SALTS = [number * 0x9E3779B9 % 2**32 for number in range(1, 7)]


def key(*purpose: Any) -> int:
    """A 64-bit key for JSON values, such as a seed and what it is used for."""
    digest = hashlib.blake2b(json.dumps(purpose).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little")


@lru_cache(maxsize=2**15)
def key_of_number(number: int) -> int:
    """`key(number)`, several times quicker."""
    digest = hashlib.blake2b(b"[%d]" % number, digest_size=8).digest()
    return int.from_bytes(digest, "little")


def hashed(keys: int | Hashes, counters: NDArray[Any]) -> Hashes:
    """The value at each counter of the SplitMix64 stream of each key; the two broadcast."""
    x: Hashes = counters.astype(np.uint64) * _INCREMENT + np.asarray(keys, np.uint64)
    x ^= x >> np.uint64(30)
    x *= _FIRST_MULTIPLIER
    x ^= x >> np.uint64(27)
    x *= _SECOND_MULTIPLIER
    x ^= x >> np.uint64(31)
    return x


def streams(key: int, indices: NDArray[Any]) -> Hashes:
    """A key for each index, which may be a Python integer of any size."""
    if indices.dtype == object:
        indices = indices % 2**64
    return hashed(key, indices)


def below(hashes: Hashes, limits: NDArray[Any]) -> NDArray[np.int64]:
    """A random number below each limit, from a hash; the two broadcast."""
    limits = limits.astype(np.uint64)
    if limits.ndim == 1 and len(limits) and limits.min() == limits.max():
        numbers: Hashes = hashes - hashes // limits[0] * limits[0]  # dividing by one number is several times faster
    else:
        numbers = hashes % limits
    return numbers.view(np.int64)


def chance(hashes: Hashes, p: float) -> NDArray[np.bool_]:
    """For each hash, True with probability `p`."""
    return (hashes >> np.uint64(11)) < int(p * 2**53)


def permuted(numbers: NDArray[np.int64], count: int, keys: int | Hashes) -> NDArray[np.int64]:
    """Where a random permutation of `range(count)` sends each number. One key, or one for each number.

    It is a Feistel network on a grid of just over `count` cells, applied again to whatever lands past `count`.
    """
    bits = max(3, (count - 1).bit_length() // 2)
    height = max(8, -(-count >> bits))  # the count over the width, 2**bits, rounded up
    keys = np.atleast_1d(np.asarray(keys, np.uint64))
    if count <= _SMALLEST_GRID and len(keys) == 1:
        return _small_permutation(count, height, bits, keys).take(numbers)

    result = _feistel(numbers, height, bits, keys)
    outside = np.flatnonzero(result >= count)
    while len(outside):
        their_keys = keys if len(keys) == 1 else keys[outside]
        again = _feistel(result[outside], height, bits, their_keys)
        result[outside] = again
        outside = outside[again >= count]
    return result


def _small_permutation(count: int, height: int, bits: int, key: Hashes) -> NDArray[np.int64]:
    """The whole permutation for one key, from one pass over the grid. Cells past `count` would each cost a pass."""
    next_cell = _feistel(np.arange(_SMALLEST_GRID), height, bits, key).tolist()
    permutation = []
    for number in range(count):
        cell = next_cell[number]
        while cell >= count:
            cell = next_cell[cell]
        permutation.append(cell)
    return np.array(permutation, np.int64)


def _feistel(numbers: NDArray[np.int64], height: int, bits: int, keys: Hashes) -> NDArray[np.int64]:
    """Move the column by a hash of the row, and the row by a hash of the column, a few times."""
    last_column = (1 << bits) - 1
    row = (numbers >> bits).astype(np.uint32)
    column = (numbers & last_column).astype(np.uint32)
    low = keys.astype(np.uint32)
    high = (keys >> np.uint64(32)).astype(np.uint32)

    rounds = 6 if bits < 6 else 3  # a small grid needs more rounds to shuffle evenly
    for salt in _ROUND_SALTS[:rounds]:
        column += _mixed(row, low, high + salt) >> (32 - bits)
        column &= last_column
        step = _mixed(column, high, low + salt) >> 1
        step += row
        row = step - step // height * height  # NumPy's % is several times slower

    cells: NDArray[np.int64] = (row.astype(np.int64) << bits) | column
    return cells


def _mixed(values: _Words, first: _Words, second: _Words) -> _Words:
    """A 32-bit hash of each value, under a key in two halves."""
    x = values ^ first
    x *= 0x85EBCA6B
    x ^= x >> 15
    x += second
    x *= 0xC2B2AE35
    x ^= x >> 13
    x *= 0x27D4EB2F
    return x


def row_keys(hashes: Hashes) -> Hashes:
    """One hash for each row of token hashes, in which zeros are gaps."""
    by_place = hashed(0, np.arange(1, hashes.shape[1] + 1)) | np.uint64(1)  # an odd factor loses no bits
    if hashes.all():
        return hashes @ by_place

    places = np.cumsum(hashes != 0, axis=1) - 1
    keys: Hashes = (hashes * by_place[places]).sum(axis=1, dtype=np.uint64)
    return keys
