"""Names for `variables` and `paths`. A change here changes the records of both."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import count, islice, product
from random import Random
from string import ascii_lowercase

from alchemy_core import ParameterError

MOST_NAMES = 20_000


def draw_names(rng: Random, needed: int, names: int) -> list[str]:
    """Draw distinct names from the first `names` of a, b, ... z, aa, ab and so on, or from more if more are needed."""
    size = max(names, needed)
    if size > MOST_NAMES:
        raise ParameterError(f"there may be {MOST_NAMES:,} names at most")
    return rng.sample(_first_names(size), needed)


@lru_cache(maxsize=64)
def _first_names(size: int) -> list[str]:
    return list(islice(_all_names(), size))


def _all_names() -> Iterator[str]:
    for length in count(1):
        for letters in product(ascii_lowercase, repeat=length):
            yield "".join(letters)
