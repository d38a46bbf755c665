"""Arithmetic expressions, reduced by one operator at each step."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from random import Random

from alchemy_core import ParameterError, Problem, StepFault, TaskRules, task
from alchemy_plugins import explanations
from alchemy_plugins.tasks.arithmetic import Operation, check_arithmetic, compute, number, operands, wrong_values

REVISION = "0.1.0", "3a7c51e0b9d24f68"  # change it with any edit that changes a record

MOST_NESTED = 100
MOST_OPERATORS = 4096
_BINDS = {"+": 1, "-": 1, "*": 2, "/": 2}
_TOKEN = re.compile(r"\d+|\S")
_SMALL = {str(value): value for value in range(100)}


class Reducing(TaskRules):
    def __init__(self, text: str, *, modulus: int) -> None:
        self.modulus = modulus
        self.tokens = self._read(text)
        self._offered = text, self.tokens  # the last allowed step, which need not be read again

    def allowed(self) -> Iterator[str]:
        for place in self._ready() if len(self.tokens) > 3 else ():
            tokens = self._reduced(place, self._value(place))
            self._offered = " ".join(tokens), tokens
            yield self._offered[0]

    def take(self, step: str) -> None:
        self.tokens = self._offered[1] if step == self._offered[0] else self._read(step)

    def answer(self) -> str:
        return str(self._value(1)) if len(self.tokens) > 1 else self.tokens[0]

    def fault(self, step: str) -> StepFault | None:
        if step in self.allowed() or " ".join(self._read(step)) in self.allowed():
            return None
        if len(self.tokens) <= 3:
            return "needless"  # the answer is due
        shape = _shape(self._read(step))
        return "miscomputed" if any(shape == _shape(self._reduced(at, 0)) for at in self._ready()) else "not_ready"

    def tags(self) -> dict[str, int]:
        return {"operators": sum(map(self.tokens.count, _BINDS))}

    def chance(self) -> float:
        return 1 / self.modulus

    def mistake(self, step: str, rng: Random) -> str | None:
        place = next(at for at in self._ready() if " ".join(self._reduced(at, self._value(at))) == step)
        for value in wrong_values(self._value(place), self.modulus, rng):
            wrong = " ".join(self._reduced(place, value))
            with suppress(ValueError):  # it must not lead to a division by zero
                trial = Reducing(wrong, modulus=self.modulus)
                while "/" in trial.tokens:
                    trial.tokens = trial._reduced(at := next(trial._ready()), trial._value(at))
                return wrong
        return None

    def _ready(self) -> Iterator[int]:
        """The places of the operators that stand between two numbers, which no neighbour has a claim on."""
        tokens = ["(", *self.tokens, ")"]
        for at, token in enumerate(tokens):
            if token not in _BINDS or tokens[at - 1] == ")" or tokens[at + 1] == "(":
                continue
            if _BINDS.get(tokens[at - 2], 0) < _BINDS[token] >= _BINDS.get(tokens[at + 2], 0):
                yield at - 1

    def _value(self, place: int) -> int:
        left, operation, right = self.tokens[place - 1 : place + 2]
        return compute(int(left), operation, int(right), self.modulus)

    def _reduced(self, place: int, value: int) -> list[str]:
        start = place - 1
        stop = place + 2
        while start and self.tokens[start - 1] == "(" and self.tokens[stop] == ")":
            start = start - 1
            stop = stop + 1
        return _unbracketed([*self.tokens[:start], str(value), *self.tokens[stop:]])

    def _read(self, text: str) -> list[str]:
        return _tokens(text, self.modulus)


@lru_cache(maxsize=16)  # a wrong step is read for each question about it
def _tokens(text: str, modulus: int) -> list[str]:
    """The tokens of a well-formed expression, without brackets around a lone number or a lone operation."""
    tokens: list[str] = []
    depth = 0
    wants_number = True
    for token in _TOKEN.findall(text):
        if token == ("(" if wants_number else ")"):
            depth += 1 if wants_number else -1
            if not 0 <= depth <= MOST_NESTED:
                raise ValueError(f"brackets must match, and nest {MOST_NESTED} deep at most")
            if token == ")" and tokens[-2] == "(":
                del tokens[-2]
                continue
        elif wants_number:
            if token not in _SMALL or _SMALL[token] >= modulus:
                token = str(number(token, modulus))
            wants_number = False
        elif token in _BINDS:
            wants_number = True
        else:
            raise ValueError(f"expected an operator, found {token!r}")
        tokens.append(token)
    if depth or wants_number:
        raise ValueError("the expression ends too soon")
    if len(tokens) > MOST_OPERATORS and sum(map(str.isdigit, tokens)) > MOST_OPERATORS + 1:
        raise ValueError(f"an expression may have {MOST_OPERATORS:,} operators at most")
    return _unbracketed(tokens)


def _unbracketed(tokens: list[str]) -> list[str]:
    """A last operation needs no brackets."""
    if tokens[0] != "(":
        return tokens
    brackets = (len(tokens) - 3) // 2
    return tokens[brackets:-brackets] if set(tokens[:brackets]) == {"("} else tokens


def _shape(tokens: list[str]) -> list[str]:
    return [token for token in tokens if not token.isdigit()]


@task(rules=Reducing, explain=explanations.expressions)
def expressions(
    rng: Random, *, operators: int = 4, operations: Sequence[Operation] = ("+", "-", "*"), modulus: int = 11
) -> Problem:
    """Work out an expression, where all arithmetic is modulo the modulus.

    Brackets come first, then * and /, then + and -, and otherwise the order is from left to right. At each step, work
    out one operator whose turn it can be, and write the whole expression again. The last operator gives the answer.
    """
    check_arithmetic(operations, modulus)
    if not 1 <= operators <= MOST_OPERATORS:
        raise ParameterError(f"operators must be from 1 to {MOST_OPERATORS:,}")
    # From the answer back: each turn replaces a number by an operation that gives it, the rightmost first.
    tokens = [str(rng.randrange(modulus))]
    texts = []
    waiting = [(0, operators, 0)]  # a number's place, the operators to put there, and how tightly they must bind
    while waiting:
        place, count, tightness = waiting.pop()
        texts.append(" ".join(tokens))
        operation = rng.choice(operations)
        left, right = map(str, operands(int(tokens[place]), operation, modulus, rng))
        if (binds := _BINDS[operation]) < tightness:
            tokens[place : place + 1] = "(", left, operation, right, ")"
            place += 1
        else:
            tokens[place : place + 1] = left, operation, right
        if on_left := count > 1 and rng.randrange(count):
            waiting.append((place, on_left, binds))
        if on_right := count - 1 - on_left:
            waiting.append((place + 2, on_right, binds + 1))
    return Problem(" ".join(tokens), steps=texts[:0:-1], answer=texts[0], chance=1 / modulus)
