"""Arithmetic modulo a number, for `expressions` and `variables`. A change here is a change of both their revisions."""

from collections.abc import Sequence
from math import gcd
from random import Random
from typing import Literal, TypeAlias

from alchemy_core import ParameterError

Operation: TypeAlias = Literal["+", "-", "*", "/"]


def check_arithmetic(operations: Sequence[str], modulus: int) -> None:
    if modulus < 2 or not operations:
        raise ParameterError("it takes a modulus of 2 or more, and at least one operation")


def number(word: str, modulus: int) -> int:
    if not (word.isascii() and word.isdigit() and int(word) < modulus):
        raise ValueError(f"expected a number from 0 to {modulus - 1}, found {word!r}")
    return int(word)


def compute(left: int, operation: str, right: int, modulus: int) -> int:
    if operation == "/":
        if gcd(right, modulus) > 1:
            raise ValueError(f"nothing can be divided by {right} modulo {modulus}")
        right = pow(right, -1, modulus)
    return (left + right if operation == "+" else left - right if operation == "-" else left * right) % modulus


def operands(value: int, operation: str, modulus: int, rng: Random) -> tuple[int, int]:
    """Two numbers that give this value. Drawing a problem from its answer back makes all answers equally likely."""
    right = rng.randrange(modulus)
    if operation in "+-":
        return (value - right if operation == "+" else value + right) % modulus, right
    while gcd(right, modulus) > 1:
        right = rng.randrange(modulus)
    if operation == "/":
        return value * right % modulus, right
    left = value * pow(right, -1, modulus) % modulus
    return (left, right) if value or rng.random() < 0.5 else (right, left)


def wrong_values(value: int, modulus: int, rng: Random) -> list[int]:
    """A few others, in a random order."""
    return [(value + off) % modulus for off in rng.sample(range(1, modulus), min(modulus - 1, 8))]
