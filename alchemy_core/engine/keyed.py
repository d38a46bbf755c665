"""All randomness: hashes of a key and a counter, and keyed permutations.

Stored datasets depend on every constant here, so none may change.
"""

import hashlib
import json
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Hashes: TypeAlias = NDArray[np.uint64]

_U = np.uint64
_GOLDEN, _FIRST, _SECOND = _U(0x9E3779B97F4A7C15), _U(0xBF58476D1CE4E5B9), _U(0x94D049BB133111EB)
_ROUNDS = 6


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


def permuted(numbers: NDArray[np.int64], count: int, keys: int | Hashes) -> NDArray[np.int64]:
    """Where a random permutation of `range(count)` sends each number. One key, or one for each number.

    It is a Feistel network over the next power of two, applied again to whatever lands past `count`.
    """
    bits = max(6, (count - 1).bit_length())  # narrower halves would shuffle unevenly
    keys = np.atleast_1d(np.asarray(keys, _U))
    round_keys = hashed(keys, np.arange(1, _ROUNDS + 1)[:, None])  # (rounds, 1 or numbers)
    result = _feistel(numbers.astype(_U), bits, round_keys)
    outside = np.flatnonzero(result >= count)
    while len(outside):
        again = _feistel(result[outside], bits, round_keys if len(keys) == 1 else round_keys[:, outside])
        result[outside] = again
        outside = outside[again >= count]
    return result.view(np.int64)


def _feistel(x: Hashes, bits: int, round_keys: Hashes) -> Hashes:
    left_bits, right_bits = bits - bits // 2, bits // 2
    left, right = x >> _U(right_bits), x & _U((1 << right_bits) - 1)
    for round_key in round_keys:
        f = right ^ round_key
        f *= _FIRST
        f ^= f >> _U(32)
        f *= _SECOND
        f >>= _U(64 - left_bits)
        f += left
        f &= _U((1 << left_bits) - 1)
        left, right, left_bits, right_bits = right, f, right_bits, left_bits
    joined: Hashes = (left << _U(right_bits)) | right
    return joined


def row_keys(hashes: Hashes) -> Hashes:
    """One hash for each row of token hashes, in which zeros are gaps."""
    by_place = hashed(0, np.arange(1, hashes.shape[1] + 1)) | _U(1)
    if hashes.all():
        return hashes @ by_place
    keys: Hashes = (hashes * by_place[np.cumsum(hashes != 0, axis=1) - 1]).sum(axis=1, dtype=_U)
    return keys
