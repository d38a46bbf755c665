"""Reading the text of an arithmetic expression into tokens: numbers, operators and brackets."""

import re
from functools import lru_cache

from alchemy_plugins.tasks.arithmetic import read_number

MOST_NESTED = 100
MOST_OPERATORS = 4096
PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2}

_TOKEN = re.compile(r"\d+|\S")
_SMALL_NUMBERS = {str(value): value for value in range(100)}
"""Looking a number up is quicker than reading it."""
_BAD_BRACKETS = f"brackets must match, and nest {MOST_NESTED} deep at most"


@lru_cache(maxsize=16)  # a wrong step is read for each question about it
def read_expression(text: str, modulus: int) -> list[str]:
    """The tokens of a well-formed expression, without brackets around a lone number or a lone operation."""
    tokens: list[str] = []
    depth = 0
    wants_number = True
    for token in _TOKEN.findall(text):
        if wants_number and token == "(":
            depth += 1
            tokens.append(token)
        elif wants_number:
            is_as_written = _SMALL_NUMBERS.get(token, modulus) < modulus
            tokens.append(token if is_as_written else str(read_number(token, modulus)))
            wants_number = False
        elif token in PRECEDENCE:
            tokens.append(token)
            wants_number = True
        elif token == ")":
            _close_bracket(tokens, depth)
            depth -= 1
        else:
            raise ValueError(f"expected an operator, found {token!r}")
        if depth > MOST_NESTED:
            raise ValueError(_BAD_BRACKETS)

    if depth or wants_number:
        raise ValueError("the expression ends too soon")
    _check_length(tokens)
    return without_outer_brackets(tokens)


def _close_bracket(tokens: list[str], depth: int) -> None:
    """Add a closing bracket. Around a lone number, remove the opening one instead."""
    if depth == 0:
        raise ValueError(_BAD_BRACKETS)
    if tokens[-2] == "(":
        del tokens[-2]
    else:
        tokens.append(")")


def _check_length(tokens: list[str]) -> None:
    if len(tokens) <= MOST_OPERATORS:
        return
    number_count = sum(map(str.isdigit, tokens))
    if number_count - 1 > MOST_OPERATORS:
        raise ValueError(f"an expression may have {MOST_OPERATORS:,} operators at most")


def without_outer_brackets(tokens: list[str]) -> list[str]:
    """`1 + 2` for `( ( 1 + 2 ) )`. An expression with more operators stays as it is."""
    if tokens[0] != "(":
        return tokens
    pairs = (len(tokens) - 3) // 2
    is_one_operation = set(tokens[:pairs]) == {"("}
    return tokens[pairs:-pairs] if is_one_operation else tokens
