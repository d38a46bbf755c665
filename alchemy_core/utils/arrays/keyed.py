"""All randomness: hashes of a key and a counter, and keyed permutations.

Stored datasets depend on every constant here, so none may change.
"""

import hashlib
import json
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Hashes: TypeAlias = NDArray[np.uint64]
_Words: TypeAlias = NDArray[np.uint32]

_U = np.uint64
_GOLDEN = _U(0x9E3779B97F4A7C15)
_FIRST = _U(0xBF58476D1CE4E5B9)
_SECOND = _U(0x94D049BB133111EB)
_SALTS = [number * 0x9E3779B9 % 2**32 for number in range(1, 7)]


def key(*purpose: Any) -> int:
    """A 64-bit key for JSON values, such as a seed and what it is used for."""
    return int.from_bytes(hashlib.blake2b(json.dumps(purpose).encode(), digest_size=8).digest(), "little")


def hashed(keys: int | Hashes, counters: NDArray[Any]) -> Hashes:
    """The value at each counter of the SplitMix64 stream of each key; the two broadcast."""
    x: Hashes = counters.astype(_U) * _GOLDEN + np.asarray(keys, _U)
    x ^= x >> _U(30)
    x *= _FIRST
    x ^= x >> _U(27)
    x *= _SECOND
    x ^= x >> _U(31)
    return x


def streams(key: int, indices: NDArray[Any]) -> Hashes:
    """A key for each index, which may be a Python integer of any size."""
    return hashed(key, indices % 2**64 if indices.dtype == object else indices)


def below(hashes: Hashes, limits: NDArray[Any]) -> NDArray[np.int64]:
    """A number below each limit; the two broadcast."""
    limits = limits.astype(_U)
    if limits.ndim == 1 and len(limits) and limits.min() == limits.max():
        numbers: Hashes = hashes - hashes // limits[0] * limits[0]  # dividing by one number is several times faster
    else:
        numbers = hashes % limits
    return numbers.view(np.int64)


def chance(hashes: Hashes, p: float) -> NDArray[np.bool_]:
    """True with probability `p`."""
    return hashes >> _U(11) < int(p * 2**53)


def permuted(numbers: NDArray[np.int64], count: int, keys: int | Hashes) -> NDArray[np.int64]:
    """Where a random permutation of `range(count)` sends each number. One key, or one for each number.

    It is a Feistel network on a grid of just over `count` cells, applied again to whatever lands past `count`.
    """
    bits = max(3, (count - 1).bit_length() // 2)
    height = max(8, -(-count >> bits))
    keys = np.atleast_1d(np.asarray(keys, _U))
    result = _feistel(numbers, height, bits, keys)
    outside = np.flatnonzero(result >= count)
    while len(outside):
        again = _feistel(result[outside], height, bits, keys if len(keys) == 1 else keys[outside])
        result[outside] = again
        outside = outside[again >= count]
    return result


def _feistel(numbers: NDArray[np.int64], height: int, bits: int, keys: Hashes) -> NDArray[np.int64]:
    """Move the column by a hash of the row, and the row by a hash of the column, a few times."""
    last = (1 << bits) - 1
    row = (numbers >> bits).astype(np.uint32)
    column = (numbers & last).astype(np.uint32)
    low = keys.astype(np.uint32)
    high = (keys >> _U(32)).astype(np.uint32)
    for salt in _SALTS if bits < 6 else _SALTS[:3]:  # a small grid needs more rounds to shuffle evenly
        column += _mixed(row, low, high + salt) >> 32 - bits
        column &= last
        step = _mixed(column, high, low + salt) >> 1
        step += row
        row = step - step // height * height  # NumPy's % is several times slower
    cells: NDArray[np.int64] = row.astype(np.int64) << bits | column
    return cells


def _mixed(values: _Words, first: _Words, second: _Words) -> _Words:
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
    by_place = hashed(0, np.arange(1, hashes.shape[1] + 1)) | _U(1)
    if hashes.all():
        return hashes @ by_place
    keys: Hashes = (hashes * by_place[np.cumsum(hashes != 0, axis=1) - 1]).sum(axis=1, dtype=_U)
    return keys
