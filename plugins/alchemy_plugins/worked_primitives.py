"""Primitives that show their working, and a template that places it. Atoms are digits, in the alphabet's order."""

from collections.abc import Generator, Sequence
from functools import lru_cache
from itertools import zip_longest
from typing import TypeAlias

from alchemy_core import ParameterError, Step, primitive, template
from alchemy_plugins import explanations

REVISION = "0.1.0", "4669598595f00ada"  # change it with any edit that changes a record

Worked: TypeAlias = Generator[str, None, list[str]]
"""It yields lines of working, and returns the atoms of its result."""

_LONGEST_SORTED = 1024


@primitive(example={"other": ["B", "Z"]}, explain=explanations.add)
def add(element: list[str], alphabet: Sequence[str], *, other: list[str]) -> Worked:
    """Add the number other to the element, in the alphabet's base; leading zeros stay, and a last carry is kept."""
    value_of = _values(tuple(alphabet))
    if len(alphabet) < 2 or not set(other) <= value_of.keys():
        raise ParameterError("other must hold atoms of the alphabet, which needs two or more")

    digits = []
    carry = 0
    for upper, lower in zip_longest(element[::-1], other[::-1], fillvalue=alphabet[0]):
        column = f"{upper} + {lower} + {alphabet[carry]}"
        carry, digit = divmod(value_of[upper] + value_of[lower] + carry, len(alphabet))
        digits.append(alphabet[digit])
        yield f"{column} = {alphabet[digit]} carry {alphabet[carry]}"
    return _number(digits, carry, alphabet)


@primitive(explain=explanations.multiply)
def multiply(element: list[str], alphabet: Sequence[str], *, n: int = 2) -> Worked:
    """Multiply the element by the digit n, in the alphabet's base; leading zeros stay, and a last carry is kept."""
    if not 0 <= n < len(alphabet):
        raise ParameterError(f"n must be a digit, from 0 to {len(alphabet) - 1}")

    value_of = _values(tuple(alphabet))
    digits = []
    carry = 0
    for atom in reversed(element):
        column = f"{atom} * {alphabet[n]} + {alphabet[carry]}"
        carry, digit = divmod(value_of[atom] * n + carry, len(alphabet))
        digits.append(alphabet[digit])
        yield f"{column} = {alphabet[digit]} carry {alphabet[carry]}"
    return _number(digits, carry, alphabet)


@lru_cache(maxsize=8)
def _values(alphabet: tuple[str, ...]) -> dict[str, int]:
    """The digit that each atom stands for."""
    return {atom: digit for digit, atom in enumerate(alphabet)}


def _number(digits: list[str], carry: int, alphabet: Sequence[str]) -> list[str]:
    """The result, from the digits of its columns, which came from the right."""
    return [alphabet[carry], *reversed(digits)] if carry else digits[::-1]


@primitive
def bubble_sort(element: list[str], alphabet: Sequence[str]) -> Worked:
    """Put the atoms in the alphabet's order by swapping neighbours, in passes from the left."""
    if len(element) > _LONGEST_SORTED:
        raise ParameterError(
            f"its working grows with the square of the length, so it takes {_LONGEST_SORTED:,} atoms at most; "
            "use sort, which shows none"
        )

    value_of = _values(tuple(alphabet))
    ranks = [value_of[atom] for atom in element]
    while ranks != sorted(ranks):
        for place in range(len(ranks) - 1):
            if ranks[place] > ranks[place + 1]:
                ranks[place], ranks[place + 1] = ranks[place + 1], ranks[place]
        yield " ".join(alphabet[rank] for rank in ranks)
    return [alphabet[rank] for rank in ranks]


@template
def worked(steps: Sequence[Step]) -> str:
    """Each step names its transformation, shows its working in brackets, and then gives its element."""
    *earlier, last = steps
    lines = [f"{step.applied} ( {step.working} ) {step.after}" for step in earlier]
    return " <think> ".join([*lines, f"{last.applied} ( {last.working} )"])
