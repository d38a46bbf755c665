"""Arithmetic modulo a number, for `expressions` and `variables`. A change here changes the records of both."""

from collections.abc import Sequence
from math import gcd
from random import Random
from typing import Literal, TypeAlias

from alchemy_core import ParameterError

Operation: TypeAlias = Literal["+", "-", "*", "/"]


def check_arithmetic(operations: Sequence[str], modulus: int) -> None:
    """Refuse parameters with which no problem can be drawn."""
    if modulus < 2 or not operations:
        raise ParameterError("it takes a modulus of 2 or more, and at least one operation")


def read_number(word: str, modulus: int) -> int:
    """The value of a word, which must be a number below the modulus."""
    if not (word.isascii() and word.isdigit() and int(word) < modulus):
        raise ValueError(f"expected a number from 0 to {modulus - 1}, found {word!r}")
    return int(word)


def compute(left: int, operation: str, right: int, modulus: int) -> int:
    """The result of one operation. To divide is to multiply by the inverse."""
    if operation == "+":
        return (left + right) % modulus
    if operation == "-":
        return (left - right) % modulus
    if operation == "*":
        return left * right % modulus
    if gcd(right, modulus) > 1:
        raise ValueError(f"nothing can be divided by {right} modulo {modulus}")
    return left * pow(right, -1, modulus) % modulus


def draw_operands(value: int, operation: str, modulus: int, rng: Random) -> tuple[int, int]:
    """Two numbers that give this value. Drawing a problem from its answer back makes all answers equally likely."""
    right = rng.randrange(modulus)
    if operation == "+":
        return (value - right) % modulus, right
    if operation == "-":
        return (value + right) % modulus, right

    while gcd(right, modulus) > 1:  # it needs an inverse
        right = rng.randrange(modulus)
    if operation == "/":
        return value * right % modulus, right

    left = value * pow(right, -1, modulus) % modulus
    if value == 0 and rng.random() >= 0.5:  # or the factor 0 would always stand on the left
        return right, left
    return left, right


def wrong_values(value: int, modulus: int, rng: Random) -> list[int]:
    """A few numbers other than this value, in a random order."""
    offsets = rng.sample(range(1, modulus), min(modulus - 1, 8))
    return [(value + offset) % modulus for offset in offsets]
