"""A `random.Random` that gives the same draws under every version of Python.

Stored datasets depend on every algorithm here, so none may change.
"""

import random
from bisect import bisect
from collections.abc import Iterable, Iterator, MutableSequence, Sequence
from itertools import accumulate, chain
from math import floor, inf
from operator import index
from typing import Any, TypeVar

import numpy as np

from alchemy_core.utils.arrays import keyed

T = TypeVar("T")

_PREDRAWN = 32
"""How many draws of each rng `rngs` computes for the whole batch at once."""
_SMALL = 2**24
"""Up to here, one `random()` gives a number below a limit with a bias that no sample could show."""
_UNORDERED = (set, frozenset, dict)


class Rng(random.Random):
    """A `random.Random` whose draws are a function of a key and some indices, under every Python version.

    Python promises to keep only what `random()` gives after a seed, so the methods that draw whole numbers and items
    are written here, on top of it. The continuous distributions, such as `gauss`, are Python's formulas over it.
    """

    def __init__(self, key: int = 0, *indices: int) -> None:
        # Seeding costs ten draws, and from there on this is faster than a hash for each draw.
        pattern = b"%x " * (1 + len(indices))
        self.seed(int.from_bytes(pattern % (key, *indices)))

    def getrandbits(self, k: int, /) -> int:
        if k < 0:
            raise ValueError("the number of bits cannot be negative")
        bits = 0
        for _ in range(0, k, 48):
            bits = (bits << 48) | floor(self.random() * 2**48)
        surplus = -k % 48
        return bits >> surplus

    def randbytes(self, n: int) -> bytes:
        return self.getrandbits(8 * n).to_bytes(n)

    def _randbelow(self, limit: int) -> int:
        if 0 < limit <= _SMALL:
            return floor(self.random() * limit)
        if limit <= 0:
            raise ValueError("the range to draw from is empty")
        bits = limit.bit_length() + 32
        return (self.getrandbits(bits) * limit) >> bits

    def randrange(self, start: int, stop: int | None = None, step: int = 1) -> int:
        if stop is None and step == 1 and type(start) is int and 0 < start <= _SMALL:
            return floor(self.random() * start)  # the usual case, without the time of further calls
        if step != 1:
            if stop is None:
                raise TypeError("randrange needs a stop to go with its step")
            count = -(index(start - stop) // index(step))
            return index(start) + index(step) * self._randbelow(count)
        if stop is None:
            return self._randbelow(index(start))
        return index(start) + self._randbelow(index(stop - start))

    def randint(self, a: int, b: int) -> int:
        return index(a) + self._randbelow(index(b - a) + 1)

    def choice(self, seq: Sequence[T]) -> T:  # type: ignore[override]
        count = len(seq)
        if not count:
            raise IndexError("cannot choose from an empty sequence")
        if count <= _SMALL:
            return seq[floor(self.random() * count)]  # what `_randbelow` does, without the time of a call
        return seq[self._randbelow(count)]

    def shuffle(self, x: MutableSequence[Any]) -> None:
        for last in range(len(x) - 1, 0, -1):
            other = floor(self.random() * (last + 1))
            x[last], x[other] = x[other], x[last]

    def sample(self, population: Sequence[T], k: int, *, counts: Iterable[int] | None = None) -> list[T]:
        if isinstance(population, _UNORDERED):
            raise TypeError("the population must be a sequence; for a set or a dict, use sorted()")
        if counts is not None:
            ends = _checked_totals(accumulate(counts), len(population))
            return [population[bisect(ends, place)] for place in self.sample(range(ends[-1]), k)]

        count = len(population)
        if not 0 <= k <= count:
            raise ValueError(f"cannot take a sample of {k} from {count}")

        moved: dict[int, int] = {}  # a shuffle that stops early, and so need not list the population
        taken = []
        for last in range(count - 1, count - 1 - k, -1):
            place = floor(self.random() * (last + 1)) if last < _SMALL else self._randbelow(last + 1)
            taken.append(population[moved.get(place, place)])
            moved[place] = moved.get(last, last)
        return taken

    def choices(  # type: ignore[override]
        self,
        population: Sequence[T],
        weights: Iterable[float] | None = None,
        *,
        cum_weights: Iterable[float] | None = None,
        k: int = 1,
    ) -> list[T]:
        count = len(population)
        if weights is not None:
            if cum_weights is not None:
                raise TypeError("give weights or cum_weights, and not both")
            cum_weights = accumulate(weights)
        if cum_weights is None:
            return [self.choice(population) for _ in range(k)]

        ends = _checked_totals(cum_weights, count)
        return [population[bisect(ends, self.random() * ends[-1], 0, count - 1)] for _ in range(k)]

    def binomialvariate(self, n: int = 1, p: float = 0.5) -> int:
        if n < 0 or not 0 <= p <= 1:
            raise ValueError("n cannot be negative, and p is from 0 to 1")
        return sum(self.random() < p for _ in range(n))


def rngs(keys: keyed.Hashes) -> Iterator[Rng]:
    """An rng for each key, far cheaper to make than `Rng(key)`, whose draws it gives after `_PREDRAWN` of its own."""
    hashes = keyed.hashed(keys[:, None], np.arange(1, _PREDRAWN + 1))
    draws = (hashes >> np.uint64(11)) / 2**53
    view = draws.ravel().data  # a memoryview makes a Python float only of those that are drawn
    first_draws = (view[start : start + _PREDRAWN] for start in range(0, len(view), _PREDRAWN))
    return map(_PredrawnRng, keys.tolist(), first_draws)


class _PredrawnRng(Rng):
    """An rng whose first draws were made for a whole batch. Once asked about its state, it becomes a plain `Rng`."""

    def __init__(self, key: int = 0, first_draws: Iterable[float] = ()) -> None:
        self.random = chain(first_draws, _later_draws(key)).__next__  # type: ignore[method-assign]
        self.gauss_next = None

    def seed(self, *arguments: Any, **keywords: Any) -> None:
        vars(self).pop("random", None)
        super().seed(*arguments, **keywords)

    def getstate(self) -> tuple[Any, ...]:
        if "random" in vars(self):
            self.seed(self.getrandbits(64))
        return super().getstate()

    def setstate(self, state: tuple[Any, ...]) -> None:
        self.seed(0)
        super().setstate(state)


def _later_draws(key: int) -> Iterator[float]:
    """The endless draws of `Rng(key)`, which is seeded only when the first is needed."""
    yield from iter(Rng(key).random, None)


def _checked_totals(totals: Iterable[Any], count: int) -> list[Any]:
    """The running totals of the weights of `count` items."""
    ends = list(totals)
    if len(ends) != count or not count or not 0 < ends[-1] < inf:
        raise ValueError("give a weight for each item of the population, with a finite total above zero")
    return ends
