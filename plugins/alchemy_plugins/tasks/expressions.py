"""Arithmetic expressions, reduced by one operator at each step."""

from collections.abc import Iterator, Sequence
from random import Random

from alchemy_core import ParameterError, Problem, StepFault, TaskRules, task
from alchemy_plugins import explanations
from alchemy_plugins.tasks.arithmetic import Operation, check_arithmetic, compute, draw_operands, wrong_values
from alchemy_plugins.tasks.expression_tokens import MOST_OPERATORS, PRECEDENCE, read_expression, without_outer_brackets

REVISION = "0.1.0", "3a7c51e0b9d24f68"  # change it with any edit that changes a record

_ONE_OPERATION = 3
"""The number of tokens in `1 + 2`. Working that out gives the answer, and is no step."""


class ExpressionRules(TaskRules):
    """An expression that is being worked out. Its state is a list of tokens, in which a place is an index."""

    def __init__(self, text: str, *, modulus: int) -> None:
        self.modulus = modulus
        self.tokens = self._read(text)
        # The last step that was allowed, which need not be read again when it is taken.
        self._allowed_text = text
        self._allowed_tokens = self.tokens

    def allowed(self) -> Iterator[str]:
        if len(self.tokens) <= _ONE_OPERATION:
            return
        for place in self._ready_operators():
            self._allowed_tokens = self._reduced(place, self._value(place))
            self._allowed_text = " ".join(self._allowed_tokens)
            yield self._allowed_text

    def take(self, step: str) -> None:
        self.tokens = self._allowed_tokens if step == self._allowed_text else self._read(step)

    def answer(self) -> str:
        if len(self.tokens) == 1:
            return self.tokens[0]
        return str(self._value(1))

    def fault(self, step: str) -> StepFault | None:
        if step in self.allowed():
            return None
        tokens = self._read(step)
        if " ".join(tokens) in self.allowed():
            return None
        if len(self.tokens) <= _ONE_OPERATION:
            return "needless"  # the answer is due

        shape = _shape(tokens)
        for place in self._ready_operators():
            if shape == _shape(self._reduced(place, 0)):
                return "miscomputed"
        return "not_ready"

    def tags(self) -> dict[str, int]:
        return {"operators": sum(map(self.tokens.count, PRECEDENCE))}

    def chance(self) -> float:
        return 1 / self.modulus

    def mistake(self, step: str, rng: Random) -> str | None:
        """The same operator, with a wrong result."""
        place = next(place for place in self._ready_operators() if self._step(place, self._value(place)) == step)
        for value in wrong_values(self._value(place), self.modulus, rng):
            wrong_step = self._step(place, value)
            if ExpressionRules(wrong_step, modulus=self.modulus)._can_divide():
                return wrong_step
        return None

    def _can_divide(self) -> bool:
        """Work out the expression until no division is left, and say whether all were possible."""
        try:
            while "/" in self.tokens:
                place = next(self._ready_operators())
                self.tokens = self._reduced(place, self._value(place))
        except ValueError:
            return False
        return True

    def _ready_operators(self) -> Iterator[int]:
        """The places of the operators that stand between two numbers, which no neighbouring operator takes first."""
        padded = ["(", *self.tokens, ")"]
        for place, token in enumerate(padded):
            if token not in PRECEDENCE or padded[place - 1] == ")" or padded[place + 1] == "(":
                continue
            before = PRECEDENCE.get(padded[place - 2], 0)
            after = PRECEDENCE.get(padded[place + 2], 0)
            if before < PRECEDENCE[token] >= after:
                yield place - 1

    def _value(self, place: int) -> int:
        """The result of the operator at this place."""
        left, operation, right = self.tokens[place - 1 : place + 2]
        return compute(int(left), operation, int(right), self.modulus)

    def _reduced(self, place: int, value: int) -> list[str]:
        """The tokens with a value in place of one operation, and of the brackets around that."""
        start = place - 1
        stop = place + 2
        while start > 0 and self.tokens[start - 1] == "(" and self.tokens[stop] == ")":
            start -= 1
            stop += 1
        return without_outer_brackets([*self.tokens[:start], str(value), *self.tokens[stop:]])

    def _step(self, place: int, value: int) -> str:
        return " ".join(self._reduced(place, value))

    def _read(self, text: str) -> list[str]:
        return read_expression(text, self.modulus)


def _shape(tokens: list[str]) -> list[str]:
    """The operators and brackets alone."""
    return [token for token in tokens if not token.isdigit()]


@task(rules=ExpressionRules, explain=explanations.expressions)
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
    answer = str(rng.randrange(modulus))
    tokens = [answer]
    earlier_texts = []
    waiting = [(0, operators, 0)]
    while waiting:
        place, operator_count, least_precedence = waiting.pop()
        earlier_texts.append(" ".join(tokens))

        operation = rng.choice(operations)
        left, right = draw_operands(int(tokens[place]), operation, modulus, rng)
        precedence = PRECEDENCE[operation]
        if precedence < least_precedence:
            tokens[place : place + 1] = ["(", str(left), operation, str(right), ")"]
            place += 1
        else:
            tokens[place : place + 1] = [str(left), operation, str(right)]

        on_left = rng.randrange(operator_count) if operator_count > 1 else 0
        on_right = operator_count - 1 - on_left
        if on_left:
            waiting.append((place, on_left, precedence))
        if on_right:
            waiting.append((place + 2, on_right, precedence + 1))

    steps = earlier_texts[1:]  # the first is the answer
    steps.reverse()
    return Problem(" ".join(tokens), steps=steps, answer=answer, chance=1 / modulus)
