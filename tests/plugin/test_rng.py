"""The `rng` that plugins draw from."""

import copy
import hashlib
import pickle
import random
from collections import Counter
from itertools import permutations

import numpy as np
import pytest

from alchemy_core.utils.arrays.rng import Rng, rngs


def shuffled(rng):
    items = list("abc")
    rng.shuffle(items)
    return tuple(items)


def every_draw(rng):
    whole = [rng.randrange(10), rng.randrange(3, 50, 7), rng.randint(-5, 10**30), rng.getrandbits(70), rng.randbytes(3)]
    items = [rng.choice("abcdef"), shuffled(rng), rng.sample(range(10**9), 3), rng.sample("ab", 3, counts=[2, 5])]
    items += [rng.choices("abc", k=4), rng.choices("abc", [1, 0.5, 2], k=4), rng.binomialvariate(20, 0.3)]
    reals = [rng.random(), rng.triangular(), rng.expovariate(2), rng.paretovariate(2)]
    for name in ("uniform", "gauss", "normalvariate", "lognormvariate", "vonmisesvariate", "weibullvariate"):
        reals.append(getattr(rng, name)(1, 2))
    reals += [rng.gammavariate(shape, 2) for shape in (0.5, 1, 3)] + [rng.betavariate(2, 3)]
    return whole, items, [f"{real:.6g}" for real in reals]


def test_the_draws_never_change():
    draws = repr([every_draw(Rng(7, number)) for number in range(200)])
    assert hashlib.sha256(draws.encode()).hexdigest()[:16] == "59734cbaa64f64d0"


def test_each_key_and_index_has_its_own_draws():
    names = [(1,), (1, 0), (0, 1), (1, 23), (12, 3), (1, 2, 3), (1, -2, 3), (1, 2**64), (1, 10**5000)]
    assert len({Rng(*name).random() for name in names}) == len(names)
    assert Rng(np.uint64(1), np.int64(23)).randrange(np.int64(99)) == Rng(1, 23).randrange(99)


@pytest.mark.parametrize(
    ("draw", "weights"),
    [
        (lambda rng: rng.randrange(3), dict.fromkeys(range(3), 1)),
        (lambda rng: rng.randrange(9, 0, -4), dict.fromkeys([9, 5, 1], 1)),
        (lambda rng: rng.randrange(2, 8, 3), dict.fromkeys([2, 5], 1)),
        (lambda rng: rng.randint(-1, 1), dict.fromkeys([-1, 0, 1], 1)),
        (lambda rng: rng.randrange(3 * 2**70) >> 70, dict.fromkeys(range(3), 1)),
        (lambda rng: rng.randrange(3 * 2**70) % 2, dict.fromkeys(range(2), 1)),
        (lambda rng: int(rng.random() * 4), dict.fromkeys(range(4), 1)),
        (lambda rng: rng.choice("abc"), dict.fromkeys("abc", 1)),
        (lambda rng: rng.choices("abc")[0], dict.fromkeys("abc", 1)),
        (lambda rng: rng.choices("abc", [1, 0, 3])[0], {"a": 1, "c": 3}),
        (lambda rng: rng.sample("ab", 1, counts=[1, 3])[0], {"a": 1, "b": 3}),
        (lambda rng: tuple(rng.sample("abcd", 3)), dict.fromkeys(permutations("abcd", 3), 1)),
        (lambda rng: rng.binomialvariate(2), {0: 1, 1: 2, 2: 1}),
        (shuffled, dict.fromkeys(permutations("abc"), 1)),
    ],
)
def test_draws_have_the_right_chances(draw, weights):
    counts = Counter(draw(Rng(1, number)) for number in range(6000))
    assert set(counts) == set(weights)
    for value, weight in weights.items():
        expected = 6000 * weight / sum(weights.values())
        assert abs(counts[value] - expected) < 4 * expected**0.5


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.randrange(0),
        lambda rng: rng.randrange(5, 1, 2),
        lambda rng: rng.randint(2, 1),
        lambda rng: rng.choice([]),
        lambda rng: rng.choices([]),
        lambda rng: rng.choices("ab", [1]),
        lambda rng: rng.choices("ab", [0, 0]),
        lambda rng: rng.sample("ab", 3),
        lambda rng: rng.sample({1, 2}, 1),
    ],
)
def test_what_python_refuses_is_refused(draw):
    for rng in (random.Random(0), Rng(0)):
        with pytest.raises((ValueError, TypeError, IndexError)):
            draw(rng)


def test_the_rngs_of_a_batch_go_by_their_keys_alone():
    keys = np.array([5, 2**64 - 1, 5], np.uint64)
    first, second, third = ([rng.random() for _ in range(100)] for rng in rngs(keys))
    assert first == third and len({*first, *second}) == 200
    assert hashlib.sha256(repr(second).encode()).hexdigest()[:16] == "67f2bcd2cfed66ca"


@pytest.mark.parametrize("rng", [Rng(3, 4), next(rngs(np.ones(1, np.uint64)))])
def test_a_copy_goes_on_alike(rng):
    rng.gauss(0, 1)
    copies = [copy.copy(rng), pickle.loads(pickle.dumps(rng))]
    assert [every_draw(other) for other in copies] == [every_draw(rng)] * 2
