"""Names for `variables` and `paths`. A change here is a change of both their revisions."""

from functools import lru_cache
from itertools import count, islice, product
from random import Random
from string import ascii_lowercase

from alchemy_core import ParameterError

MOST_NAMES = 20_000


def draw_names(rng: Random, needed: int, names: int) -> list[str]:
    """From the first `names` of a, b, ... z, aa, ab and so on; or from as many as are needed, if that is more."""
    if (size := max(names, needed)) > MOST_NAMES:
        raise ParameterError(f"there may be {MOST_NAMES:,} names at most")
    return rng.sample(_first_names(size), needed)


@lru_cache(maxsize=64)
def _first_names(size: int) -> list[str]:
    words = ("".join(letters) for length in count(1) for letters in product(ascii_lowercase, repeat=length))
    return list(islice(words, size))
