"""The built-in primitives that work on whole batches."""

import hashlib
import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from alchemy_core import Batch, ParameterError, primitive
from alchemy_plugins import explanations

REVISION = "0.1.0", "e005b20d84340ccf"  # change it with any edit that changes a record

_LONGEST_RESULT = 65_536


@primitive(vectorized=True, explain=explanations.rot)
def rot(batch: Batch, alphabet: Sequence[str], *, n: int = 13) -> Batch:
    """Move each atom n places up the alphabet, wrapping; n = 0 is the identity."""
    size = len(alphabet)
    table = (np.arange(size) + n % size) % size
    return table.take(batch)


@primitive(vectorized=True, explain=explanations.shift)
def shift(batch: Batch, alphabet: Sequence[str], *, n: int = 1) -> Batch:
    """Rotate the element n places to the left."""
    length = batch.shape[1]
    order: Batch = (np.arange(length) + n % length) % length
    return batch.take(order, axis=1)


@primitive(vectorized=True)
def reverse(batch: Batch, alphabet: Sequence[str]) -> Batch:
    """Reverse the element."""
    return batch[:, ::-1]


@primitive(vectorized=True, example={"a": -1, "b": -1}, explain=explanations.affine_cipher)
def affine_cipher(batch: Batch, alphabet: Sequence[str], *, a: int, b: int = 0) -> Batch:
    """Map the atom at index i to the one at a * i + b; a = b = -1 is the Atbash cipher."""
    size = len(alphabet)
    if math.gcd(a, size) != 1:
        raise ParameterError(f"a = {a} shares a factor with the alphabet's size, {size}, so it is no cipher")
    factor = a % size  # reduced first, since a spec's number may not fit in 64 bits
    offset = b % size
    table = (factor * np.arange(size) + offset) % size
    return table.take(batch)


@primitive(vectorized=True, example={"key": [1, 2, 3]}, explain=explanations.vigenere)
def vigenere(batch: Batch, alphabet: Sequence[str], *, key: list[int]) -> Batch:
    """Move the atom at position p up the alphabet by key[p], repeating the key."""
    if not key:
        raise ParameterError("key needs at least one number")
    amounts: Batch = np.resize([n % len(alphabet) for n in key], batch.shape[1])
    return (batch + amounts) % len(alphabet)


@primitive(vectorized=True, explain=explanations.running_sum)
def running_sum(batch: Batch, alphabet: Sequence[str]) -> Batch:
    """Replace each atom with the sum of the indices so far, modulo the alphabet."""
    sums: Batch = batch.cumsum(axis=1)
    return sums % len(alphabet)


@primitive(vectorized=True, example={"table": {"A": "Z", "Z": "A"}}, shuffles="atoms", explain=explanations.substitute)
def substitute(
    batch: Batch, alphabet: Sequence[str], *, table: dict[str, str] | None = None, seed: int | None = None
) -> Batch:
    """Replace atoms by a table (atoms that it omits stay), or by a seeded random one."""
    if (table is None) == (seed is None):
        raise ParameterError("give either table or seed")
    if table is None:
        return _shuffled(len(alphabet), f"substitute {seed}").take(batch)

    index_of = {atom: index for index, atom in enumerate(alphabet)}
    foreign = sorted({*table, *table.values()} - index_of.keys())
    if foreign:
        raise ParameterError(f"the table has atoms outside the alphabet: {' '.join(foreign)}")
    replacements = [index_of[table.get(atom, atom)] for atom in alphabet]
    return np.array(replacements).take(batch)


@primitive(vectorized=True, example={"seed": 1}, shuffles="positions", explain=explanations.permute)
def permute(batch: Batch, alphabet: Sequence[str], *, order: list[int] | None = None, seed: int | None = None) -> Batch:
    """Take the positions in the given order, counted from 0, or in a seeded random one."""
    length = batch.shape[1]
    if (order is None) == (seed is None):
        raise ParameterError("give either order or seed")
    if order is None:
        return batch[:, _shuffled(length, f"permute {seed}")]
    if sorted(order) != list(range(length)):
        raise ParameterError(f"at length {length}, order must hold each of 0 to {length - 1} once")
    return batch[:, order]


@primitive(vectorized=True)
def sort(batch: Batch, alphabet: Sequence[str]) -> Batch:
    """Put the atoms in the alphabet's order."""
    return np.sort(batch, axis=1)


@primitive(vectorized=True)
def swap_ends(batch: Batch, alphabet: Sequence[str]) -> Batch:
    """Swap the first atom with the last."""
    order = np.arange(batch.shape[1])
    order[[0, -1]] = order[[-1, 0]]
    return batch[:, order]


@primitive(vectorized=True)
def swap_neighbours(batch: Batch, alphabet: Sequence[str]) -> Batch:
    """Swap the first atom with the second, the third with the fourth, and so on."""
    length = batch.shape[1]
    partners = np.arange(length) ^ 1  # 1, 0, 3, 2, ...
    return batch[:, np.minimum(partners, length - 1)]


@primitive(vectorized=True)
def odd_first(batch: Batch, alphabet: Sequence[str]) -> Batch:
    """Take the first, third, fifth ... atoms, and then the others."""
    return np.hstack([batch[:, ::2], batch[:, 1::2]])


@primitive(vectorized=True)
def mirror(batch: Batch, alphabet: Sequence[str]) -> Batch:
    """Follow the element with its reverse."""
    return np.hstack([batch, batch[:, ::-1]])


@primitive(vectorized=True, explain=explanations.repeat)
def repeat(batch: Batch, alphabet: Sequence[str], *, times: int = 2) -> Batch:
    """Write the whole element several times."""
    if not 1 <= times <= 1024:
        raise ParameterError("times must be from 1 to 1,024")
    length = batch.shape[1] * times
    if length > _LONGEST_RESULT:
        raise ParameterError(f"it would give {length:,} atoms, but an element has at most {_LONGEST_RESULT:,}")
    return np.tile(batch, times)


@primitive(vectorized=True)
def echo(batch: Batch, alphabet: Sequence[str]) -> Batch:
    """Write the last atom once more."""
    return np.hstack([batch, batch[:, -1:]])


@primitive(vectorized=True)
def dedupe(batch: Batch, alphabet: Sequence[str]) -> Batch:
    """Drop repeats: keep the first occurrence of each atom."""
    order = batch.argsort(axis=1, kind="stable")
    sorted_atoms = np.take_along_axis(batch, order, axis=1)
    repeated = np.diff(sorted_atoms, axis=1, prepend=-1) == 0

    dropped = np.empty_like(repeated)
    np.put_along_axis(dropped, order, repeated, axis=1)
    return np.ma.masked_array(batch, dropped)


@cache
def _shuffled(count: int, key: str) -> Batch:
    """A random order that no Python or NumPy version can change."""

    def hash_of(index: int) -> bytes:
        return hashlib.sha256(f"{key} {index}".encode()).digest()

    return np.array(sorted(range(count), key=hash_of))
