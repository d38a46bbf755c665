"""The built-in sources of input elements."""

from collections.abc import Sequence
from random import Random

from alchemy_core import ParameterError, elements

REVISION = "0.1.0", "first"  # change it with any edit that changes a record

_LONGEST_INPUT = 4096


@elements(alphabets=["( )", "( ) [ ]"])
def brackets(rng: Random, alphabet: Sequence[str], *, pairs: int = 4) -> list[str]:
    """Balanced brackets, all equally likely. The atoms pair up in order: the first opens, and the second closes."""
    if len(alphabet) % 2 or pairs < 1:
        raise ParameterError("needs an even number of atoms, and at least one pair")
    if 2 * pairs > _LONGEST_INPUT:
        raise ParameterError(
            f"pairs can be {_LONGEST_INPUT // 2:,} at most, since an input has {_LONGEST_INPUT:,} atoms at most"
        )

    kinds = len(alphabet) // 2
    element: list[str] = []
    closers: list[str] = []
    for remaining in range(2 * pairs, 0, -1):
        depth = len(closers)
        # Of all balanced endings, a share of `closing / (2 * remaining * (depth + 1))` close a bracket next.
        closing = depth * (remaining + depth + 2)
        if rng.random() * 2 * remaining * (depth + 1) < closing:
            element.append(closers.pop())
        else:
            opener = 2 * rng.randrange(kinds) if kinds > 1 else 0
            element.append(alphabet[opener])
            closers.append(alphabet[opener + 1])
    return element


@elements
def distinct(rng: Random, alphabet: Sequence[str], *, length: int) -> list[str]:
    """No atom twice; at the alphabet's own length, a permutation of it."""
    if length > len(alphabet):
        raise ParameterError(f"the length can be {len(alphabet)} at most, the number of atoms")
    return rng.sample(alphabet, length)
